//! Limits how many commands a runtime runs at once in one workspace.

use std::sync::Arc;

use parking_lot::Mutex;
use workgate_base::error::{Code, Error, Result};

pub const MAX_RUNNING_COMMANDS: usize = 100;

/// `CommandSlots` is a counting semaphore that refuses, and never waits, when it is full.
#[derive(Default)]
pub struct CommandSlots {
    in_use: Arc<Mutex<usize>>,
}

/// A `CommandSlot` is the right to run one command. Dropping it gives the slot back.
pub struct CommandSlot {
    in_use: Arc<Mutex<usize>>,
}

impl CommandSlots {
    /// Takes a free slot. A command takes its slot before it starts, so that calls that arrive
    /// together cannot exceed the limit.
    pub fn acquire(&self) -> Result<CommandSlot> {
        let mut in_use = self.in_use.lock();
        if *in_use >= MAX_RUNNING_COMMANDS {
            return Err(Error::new(
                Code::TooLarge,
                format!("{MAX_RUNNING_COMMANDS} commands are running, which is the limit"),
                "End some with session_control and action=kill.",
            ));
        }
        *in_use += 1;
        Ok(CommandSlot { in_use: Arc::clone(&self.in_use) })
    }
}

impl Drop for CommandSlot {
    fn drop(&mut self) {
        *self.in_use.lock() -= 1;
    }
}
