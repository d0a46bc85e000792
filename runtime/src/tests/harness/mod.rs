//! Serves a project from a thread of the test's process.

mod approver;

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Parser;
use workgate_base::clock::Clock;
pub use workgate_base::clock::TestClock;
use workgate_base::config::{Config, Home, SettingsLayer};
pub use workgate_test_harness::*;

pub use self::approver::{Approver, ask_runtime};
use crate::call::{Endpoint, Runtime};
use crate::server::{McpHandler, ipc, stdio};

/// Serves a [`Project`] as `workgate serve` does, but in this process.
pub trait InProcess {
    /// Serves with these flags, and connects. No approver can reach this runtime.
    fn serve(&self, flags: &[&str]) -> Server;

    /// The same, and the runtime also listens for approvers.
    fn serve_for_approvers(&self, flags: &[&str]) -> Server {
        self.serve_on_clock(&TestClock::default(), flags)
    }

    /// The same, for a client that declares these capabilities.
    fn serve_with_capabilities(&self, capabilities: Value, flags: &[&str]) -> Server;

    /// The same again, with time-outs that go by the given clock.
    fn serve_on_clock(&self, clock: &TestClock, flags: &[&str]) -> Server;
}

/// The arguments of `workgate serve` that apply to standard input and output.
#[derive(Parser)]
#[command(no_binary_name = true)]
struct Flags {
    folders: Vec<PathBuf>,
    #[command(flatten)]
    settings: SettingsLayer,
}

impl InProcess for Project {
    fn serve(&self, flags: &[&str]) -> Server {
        connect_to(open_runtime(self, Clock::default(), flags), json!({}))
    }

    fn serve_with_capabilities(&self, capabilities: Value, flags: &[&str]) -> Server {
        let runtime = open_runtime(self, Clock::default(), flags);
        ipc::listen(&runtime);
        connect_to(runtime, capabilities)
    }

    fn serve_on_clock(&self, clock: &TestClock, flags: &[&str]) -> Server {
        let runtime = open_runtime(self, clock.clock(), flags);
        ipc::listen(&runtime);
        connect_to(runtime, json!({}))
    }
}

/// Runs before the test program's `main`, while there is only one thread.
///
/// A runtime starts its helpers, shims and decoders by running the present program again, so this
/// program has to take those roles as `workgate` does. Otherwise it gets the environment that the
/// real program gets in the integration tests.
#[ctor::ctor(unsafe)]
fn before_main() {
    if let Some(exit_code) = crate::cli::serve_as_a_child() {
        std::process::exit(exit_code.into());
    }
    #[expect(unsafe_code, reason = "the runtime and its children read these from the environment")]
    for (name, value) in TEST_ENVIRONMENT {
        // SAFETY: No other thread exists yet, so nothing reads the environment meanwhile.
        unsafe { std::env::set_var(name, value) };
    }
}

fn open_runtime(project: &Project, clock: Clock, flags: &[&str]) -> Arc<Runtime> {
    let flags = Flags::try_parse_from(flags).unwrap();
    let mut folders: Vec<_> = flags.folders.iter().map(|folder| project.path(folder)).collect();
    if folders.is_empty() {
        folders.push(project.root.clone());
    }

    let home = Home::at(&project.home).unwrap();
    let config = Config::load(&home, flags.settings).unwrap();
    let settings_for = |root: &_| config.settings_for(root);
    let tools = crate::tools::ALL;
    Arc::new(Runtime::new(tools, home, &folders, settings_for, Endpoint::Stdio, clock).unwrap())
}

fn connect_to(runtime: Arc<Runtime>, capabilities: Value) -> Server {
    let (to_server, input) = UnixStream::pair().unwrap();
    let (output, from_server) = UnixStream::pair().unwrap();
    let thread = std::thread::spawn(move || serve_until_closed(runtime, input, output));

    let mut server = Server::on_thread(thread, to_server, from_server);
    server.initialize(capabilities);
    server
}

fn serve_until_closed(runtime: Arc<Runtime>, input: UnixStream, output: UnixStream) {
    runtime.warm_up();
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    executor.block_on(async {
        let (_closing, is_closing) = tokio::sync::watch::channel(false);
        let [input, output] = [input, output].map(|stream| {
            stream.set_nonblocking(true).unwrap();
            tokio::net::UnixStream::from_std(stream).unwrap()
        });
        let handler = McpHandler { runtime: Arc::clone(&runtime), shutdown: is_closing };
        stdio::serve_streams(handler, input, output).await.unwrap();
    });
    executor.shutdown_background();
    runtime.shut_down();

    // A process takes its threads along when it ends. Here the work in the background has to be
    // waited for, or it would touch the home while the test goes on.
    let stores: Vec<_> =
        runtime.projects.iter().map(|project| Arc::downgrade(&project.store)).collect();
    drop(runtime);
    wait_until(|| stores.iter().all(|store| store.strong_count() == 0));
}
