//! A command that writes a file only when a test tells it to, so that the order of events is fixed.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Server, Value, json, python, wait_until, with};

const SCRIPT: &str = "import json, os, sys
print('ready')
for order in sys.stdin:
    number, path, content = json.loads(order)
    os.makedirs(os.path.dirname(path) or '.', exist_ok=True)
    with open(path, 'w') as file: file.write(content)
    print(f'did {number}.')";

/// Makes each command line and each order differ from the others.
static NEXT_NUMBER: AtomicUsize = AtomicUsize::new(0);

/// A running command that waits for orders.
pub struct Puppet {
    pub id: Value,
    pub is_in_background: bool,
}

impl Puppet {
    pub fn start(server: &mut Server, is_in_background: bool) -> Self {
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        let options = json!({ "keepStdinOpen": true, "background": is_in_background, "waitMs": 0 });
        let id =
            server.exec(with(python(&format!("{SCRIPT} # {number}")), options))["sessionId"].take();
        let puppet = Self { id, is_in_background };
        puppet.wait_for(server, "ready");
        puppet
    }

    /// Has the command write a file, and waits until it has.
    pub fn write(&self, server: &mut Server, path: &str, content: &str) {
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        let order = format!("{}\n", json!([number, path, content]));
        let write = json!({ "action": "write", "sessionId": self.id, "data": order, "waitMs": 0 });
        server.ok("session_control", write);
        self.wait_for(server, &format!("did {number}."));
    }

    /// Lets the command come to its end, and returns its result.
    pub fn end(&self, server: &mut Server) -> Value {
        let close =
            json!({ "action": "write", "sessionId": self.id, "close": true, "waitMs": 45_000 });
        server.ok("session_control", close)
    }

    fn wait_for(&self, server: &mut Server, output: &str) {
        wait_until(|| server.session("status", &self.id)["stdout"].to_string().contains(output));
    }
}
