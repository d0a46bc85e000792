//! An approver that speaks to the runtime's socket, with a test in the place of the person.

use std::cell::RefCell;
use std::collections::HashSet;

use workgate_ipc_proto::{
    APPROVER_PREFIX, Presence, UnixStream, receive, runtime_sockets, send, with_short_path,
};

use super::{Project, Reply, Server, Value, json, wait_until};

/// An approver that is attached to the project's home until it is dropped.
pub struct Approver<'a> {
    project: &'a Project,
    /// The ids of the requests that the test has been given.
    seen: RefCell<HashSet<String>>,
    _presence: Presence,
}

impl<'a> Approver<'a> {
    pub fn attach(project: &'a Project) -> Self {
        let run_folder = project.home.join("run");
        std::fs::create_dir_all(&run_folder).unwrap();
        let presence = Presence::announce(&run_folder, APPROVER_PREFIX).unwrap();
        Self { project, seen: RefCell::default(), _presence: presence }
    }

    /// Waits for a request that the test has not been given yet.
    pub fn next_request(&self) -> Value {
        let mut next = None;
        wait_until(|| {
            let reply = ask_runtime(self.project, &json!({ "type": "poll", "waitMs": 0 }));
            let is_new =
                |request: &&Value| self.seen.borrow_mut().insert(request["id"].to_string());
            next = reply["requests"].as_array().unwrap().iter().find(is_new).cloned();
            next.is_some()
        });
        next.unwrap()
    }

    /// `how` is `allow` or `deny`.
    pub fn answer(&self, request: &Value, how: &str) {
        let answer = if how == "allow" { "once" } else { how };
        let query = json!({ "type": "answer", "id": request["id"], "answer": answer });
        assert_eq!(ask_runtime(self.project, &query)["type"], "answered");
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

/// Sends one message to the project's only runtime that listens for approvers. Returns its reply.
pub fn ask_runtime(project: &Project, query: &Value) -> Value {
    let [socket] = &runtime_sockets(&project.home.join("run"))[..] else {
        panic!("exactly one runtime must be served for approvers");
    };
    let mut connection = with_short_path(socket, |path| UnixStream::connect(path)).unwrap();
    send(&mut connection, query).unwrap();
    receive(&mut connection).unwrap()
}
