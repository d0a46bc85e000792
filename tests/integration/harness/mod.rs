//! The ways to drive the real program, and the fixtures that `tests/install` provides.

mod agent;
mod approver;
mod desktop;
mod history;
mod http;
mod oauth;
mod pages;

use std::path::PathBuf;
use std::process::{Command, Output};

pub use workgate_test_harness::*;

pub use self::agent::Agent;
pub use self::approver::Approver;
pub use self::desktop::{Running, Screen};
pub use self::history::open_history;
pub use self::http::{Listening, Route};
pub use self::oauth::{Answer, OAuthClient, REDIRECT_URI, VERIFIER};
pub use self::pages::{ENTER, Pages};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_workgate-under-test");

/// Runs the real program on a [`Project`].
pub trait RealProgram {
    /// A project that is a copy of one of the packages in `tests/corpora/packages.txt`.
    fn package(name: &str) -> Self;

    /// Runs the program to its end.
    fn workgate(&self, arguments: &[&str]) -> Output;

    /// Returns the lines of `workgate log --json` with these further flags, as a list.
    fn log(&self, flags: &str) -> Value;

    /// The program, with these system calls missing for it and all that it starts.
    fn workgate_without(&self, calls: &[&str]) -> Command;

    /// Starts `workgate serve`, and connects to it.
    fn serve(&self, flags: &[&str]) -> Server;

    /// Serves with the language servers of `tests/servers` on the PATH.
    fn serve_with_language_servers(&self, flags: &[&str]) -> Server;

    /// Serves with these folders at the start of the PATH.
    fn serve_with_programs(&self, folders: &[PathBuf], flags: &[&str]) -> Server;
}

impl RealProgram for Project {
    fn package(name: &str) -> Self {
        Self::copy_of(&fixture("packages").join(name))
    }

    fn workgate(&self, arguments: &[&str]) -> Output {
        self.command(PROGRAM).args(arguments).output().unwrap()
    }

    fn log(&self, flags: &str) -> Value {
        let lines =
            run(self.command(PROGRAM).args(["log", "--json"]).args(flags.split_whitespace()));
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
    }

    fn workgate_without(&self, calls: &[&str]) -> Command {
        if calls.is_empty() {
            return self.command(PROGRAM);
        }
        let (calls, mut strace) = (calls.join(","), self.command("strace"));
        strace.args(["-f", "-o", "/dev/null", "-e", &format!("trace={calls}")]);
        strace.args(["-e", &format!("inject={calls}:error=ENOSYS"), PROGRAM]);
        strace
    }

    fn serve(&self, flags: &[&str]) -> Server {
        Server::start(self.command(PROGRAM).arg("serve").args(flags))
    }

    fn serve_with_language_servers(&self, flags: &[&str]) -> Server {
        self.serve_with_programs(&[language_server("")], flags)
    }

    fn serve_with_programs(&self, folders: &[PathBuf], flags: &[&str]) -> Server {
        let path = std::env::var_os("PATH").unwrap();
        let folders = folders.iter().cloned().chain(std::env::split_paths(&path));
        let mut command = self.command(PROGRAM);
        command.env("PATH", std::env::join_paths(folders).unwrap());
        Server::start(command.env("RUST_SRC_PATH", rust_library_source()).arg("serve").args(flags))
    }
}

/// Something that `tests/install` has downloaded.
pub fn fixture(name: &str) -> PathBuf {
    let path = repository_file("target/fixtures").join(name);
    assert!(path.exists(), "{} is missing: run tests/run", path.display());
    path
}

/// A program from `tests/servers`.
pub fn language_server(name: &str) -> PathBuf {
    repository_file("tests/servers/node_modules/.bin").join(name)
}

/// The standard library's source from Debian, which rustup's toolchain may lack.
pub fn rust_library_source() -> PathBuf {
    "/usr/lib/rustlib/src/rust/library".into()
}

/// A folder that is neither in the project nor under the temp folder, which the sandbox replaces.
pub fn folder_outside() -> tempfile::TempDir {
    tempfile::Builder::new()
        .prefix(".workgate-test")
        .tempdir_in(std::env::home_dir().unwrap())
        .unwrap()
}
