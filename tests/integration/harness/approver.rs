//! `workgate approvals watch --json`, with a test in the place of the person.

use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc::Receiver;

use workgate_ipc_proto::Presence;

use super::{PROGRAM, Project, Reply, Server, TEST_TIMEOUT, Value, run, wait_until};

/// An approver that is attached to the project's home until it is dropped.
pub struct Approver<'a> {
    project: &'a Project,
    program: PathBuf,
    child: Child,
    requests: Receiver<Value>,
}

impl<'a> Approver<'a> {
    pub fn attach(project: &'a Project) -> Self {
        Self::attach_with(PROGRAM.into(), project)
    }

    /// Attaches with another build of the program.
    pub fn attach_with(program: PathBuf, project: &'a Project) -> Self {
        let mut command = project.command(&program);
        command.args(["approvals", "watch", "--json"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let requests = super::json_lines(child.stdout.take().unwrap());
        wait_until(|| Presence::has_approver(&project.home.join("run")));
        Self { project, program, child, requests }
    }

    pub fn next_request(&self) -> Value {
        self.requests.recv_timeout(TEST_TIMEOUT).expect("a request comes")
    }

    /// `how` is the subcommand with its flags.
    pub fn answer(&self, request: &Value, how: &str) {
        run(self
            .project
            .command(&self.program)
            .arg("approvals")
            .args(how.split(' '))
            .arg(request["id"].as_str().unwrap()));
    }

    /// Makes a call that has to ask. Returns the request, and the call's result after the answer.
    pub fn decide(
        &self,
        how: &str,
        server: &mut Server,
        tool: &str,
        arguments: Value,
    ) -> (Value, Reply) {
        let call = server.begin(tool, arguments);
        let request = self.next_request();
        self.answer(&request, how);
        (request, server.finish(call))
    }
}

impl Drop for Approver<'_> {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}
