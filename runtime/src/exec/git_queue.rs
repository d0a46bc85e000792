//! Lets the commands that write to `.git` take turns, since git gives up if its index is locked.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::Result;

/// After this long a command goes ahead anyway. The one before it may be waiting for input, and
/// git's own locks still hold.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// The queue holds a ticket for each command that writes or waits to, oldest first.
#[derive(Default)]
pub struct GitQueue {
    tickets: Mutex<VecDeque<u64>>,
    shortened: Condvar,
}

/// A turn is a place in the queue, which is given up when it is dropped.
pub struct GitTurn {
    queue: Arc<GitQueue>,
    ticket: u64,
}

impl GitQueue {
    /// Joins the queue, and waits until those before have left it.
    pub fn wait_for_turn(self: &Arc<Self>, context: &CallContext) -> Result<GitTurn> {
        let mut tickets = self.tickets.lock();
        let ticket = tickets.back().map_or(0, |last| last + 1);
        tickets.push_back(ticket);

        let patience = context.within(MAX_WAIT);
        while tickets.front() != Some(&ticket) && !patience.is_over() {
            context.report("waiting for another git command");
            self.shortened.wait_for(&mut tickets, POLL_INTERVAL);
        }
        drop(tickets);

        let turn = GitTurn { queue: Arc::clone(self), ticket };
        context.check().map(|()| turn)
    }
}

impl Drop for GitTurn {
    fn drop(&mut self) {
        self.queue.tickets.lock().retain(|ticket| *ticket != self.ticket);
        self.queue.shortened.notify_all();
    }
}
