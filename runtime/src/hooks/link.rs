//! Hands a hook's work to a runtime that serves its workspace, or does it in this process if none
//! is alive. A live runtime knows what has changed without a scan, and its commands share a
//! loopback and outlive the hook.
//!
//! The runtime speaks first. So one that is suspended never gets a request that it would act on
//! hours later.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use workgate_base::clock::Clock;
use workgate_base::config::{Config, Home};
use workgate_base::context::CallContext;
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::instance::Instance;
use workgate_ipc_proto::{UnixStream, receive, send, with_short_path};

use super::step::Step;
use crate::call::{Endpoint, Project, Runtime};
use crate::clients::McpClient;
use crate::exec::{ClientLine, LineEnd, OutputSink, Stream};

const GREETING_TIMEOUT: Duration = Duration::from_millis(500);

/// A greeting is the first message of a runtime to a hook.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    /// These messages are private to one version, so a runtime of another is not used.
    version: String,
    client: Option<McpClient>,
    /// The ids of the processes above the runtime.
    ancestors: Vec<u32>,
}

/// A request is the one message of a hook to a runtime.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub client: McpClient,
    /// Where the client works, which may be in another work tree than the runtime's.
    pub folder: PathBuf,
    pub work: Work,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    Step(Step),
    Line(ClientLine),
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Step(Option<String>),
    Line(LineEnd),
}

/// A message is a part of a runtime's answer. Any but `Output` is the last.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Output(Stream, String),
    Done(Outcome),
    Failed(Code, String, String),
}

impl Greeting {
    pub fn new(client: Option<McpClient>) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            client,
            ancestors: ancestor_processes(),
        }
    }
}

impl Message {
    pub fn of_outcome(outcome: Result<Outcome>) -> Self {
        match outcome {
            Ok(outcome) => Self::Done(outcome),
            Err(Error { code, message, hint, .. }) => Self::Failed(code, message, hint),
        }
    }
}

impl Request {
    /// Has a step carried out for the workspace at `root`, by a live runtime or else by this
    /// process.
    pub(super) fn send(
        self,
        home: &Home,
        config: &Config,
        root: &Path,
        sink: OutputSink<'_>,
    ) -> Result<Outcome> {
        // A step that a dying runtime has half done is safe to do again.
        if let Some(runtime) = self.connect(home, root)
            && let Ok(outcome) = self.exchange(runtime, sink)
        {
            return outcome;
        }

        let settings_for = |root: &Path| config.settings_for(root);
        let (folders, endpoint) = ([root.to_owned()], Endpoint::CommandLine);
        let runtime =
            Runtime::new(&[], home.clone(), &folders, settings_for, endpoint, Clock::default())?;
        let project = &runtime.projects[0];
        project.file_list.expect_one_query();
        let outcome = self.carry_out(&runtime, project, sink);
        runtime.shut_down();
        // The process ends next, and the client waits for that.
        std::mem::forget(runtime);
        outcome
    }

    /// Has a live runtime carry out the request. Returns `None` if there is none.
    pub fn hand_over(
        &self,
        home: &Home,
        root: &Path,
        sink: OutputSink<'_>,
    ) -> Option<Result<Outcome>> {
        let outcome = self.exchange(self.connect(home, root)?, sink);
        Some(outcome.about("the connection to Workgate's server").flatten())
    }

    /// Carries out the request in this process, for `served` or another work tree of it.
    pub fn carry_out(
        self,
        runtime: &Runtime,
        served: &Arc<Project>,
        sink: OutputSink<'_>,
    ) -> Result<Outcome> {
        let project = runtime.project_following(served, Some(&self.folder))?;
        match self.work {
            Work::Step(step) => step.carry_out(&project).map(Outcome::Step),
            Work::Line(line) => {
                project.recover(None, &CallContext::default())?;
                project.commands.run_for_client(&self.client.name(), line, sink).map(Outcome::Line)
            }
        }
    }

    fn connect(&self, home: &Home, root: &Path) -> Option<UnixStream> {
        // A line is held to the settings of its own client's runtime, and ends with that.
        let is_about_a_line =
            matches!(self.work, Work::Line(_) | Work::Step(Step::BeginLine { .. }));

        let sockets = Instance::possible_hook_sockets(home, root).into_iter();
        let mut suitable = sockets.filter_map(|socket| {
            let mut runtime = with_short_path(&socket, |path| UnixStream::connect(path)).ok()?;
            runtime.set_read_timeout(Some(GREETING_TIMEOUT)).ok()?;
            let Greeting { version, client, ancestors } = receive(&mut runtime).ok()?;
            runtime.set_read_timeout(None).ok()?;

            let is_suitable = version == env!("CARGO_PKG_VERSION")
                && (!is_about_a_line || client == Some(self.client));
            is_suitable.then_some((runtime, ancestors))
        });
        if !is_about_a_line {
            return suitable.next().map(|(runtime, _)| runtime);
        }

        // Of several sessions of one client, this one's has started both the runtime and the shell.
        let own = ancestor_processes();
        let kinship = |ancestors: &[u32]| ancestors.iter().filter(|id| own.contains(id)).count();
        suitable.max_by_key(|(_, ancestors)| kinship(ancestors)).map(|(runtime, _)| runtime)
    }

    /// The outer error is that of the connection, and the inner one that of the work.
    fn exchange(
        &self,
        mut runtime: UnixStream,
        sink: OutputSink<'_>,
    ) -> std::io::Result<Result<Outcome>> {
        send(&mut runtime, self)?;
        loop {
            match receive(&mut runtime)? {
                Message::Output(stream, text) => sink(stream, &text)?,
                Message::Done(outcome) => return Ok(Ok(outcome)),
                Message::Failed(code, message, hint) => {
                    return Ok(Err(Error::new(code, message, hint)));
                }
            }
        }
    }
}

/// Returns the ids of this process's parent, its parent, and so on. That needs Linux's `/proc`.
fn ancestor_processes() -> Vec<u32> {
    let parent_of = |id: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    std::iter::successors(parent_of(&std::process::id()), parent_of).collect()
}
