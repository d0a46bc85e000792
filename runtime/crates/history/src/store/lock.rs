//! The lock that gives one call at a time, in any runtime, the right to change the workspace.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use workgate_base::config::create_private_folder;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{About, Error, Result};

pub(super) struct LockFile {
    path: PathBuf,
    /// Queues this runtime's own calls, which then need not poll.
    turn: Mutex<()>,
}

/// Proof that the lock is held. The system releases it if the process dies.
pub struct WriteLock<'a> {
    file: File,
    _turn: MutexGuard<'a, ()>,
}

impl LockFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, turn: Mutex::default() }
    }

    pub fn acquire(&self, context: &CallContext) -> Result<WriteLock<'_>> {
        let keep_waiting = || {
            context.report("waiting for another change to the workspace");
            context.check()
        };
        let turn = loop {
            match self.turn.try_lock_for(POLL_INTERVAL) {
                Some(turn) => break turn,
                None => keep_waiting()?,
            }
        };

        create_private_folder(self.path.parent().expect("the lock lies in a folder"))?;
        let mut options = workgate_base::platform::private_file();
        options.write(true).create(true);
        let file = options.open(&self.path).about(self.path.display())?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(WriteLock { file, _turn: turn }),
                Err(TryLockError::WouldBlock) => keep_waiting()?,
                Err(TryLockError::Error(cause)) => {
                    return Err(Error::io(self.path.display(), &cause));
                }
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn is_marked(&self) -> bool {
        self.path.metadata().is_ok_and(|file| file.len() > 0)
    }
}

impl WriteLock<'_> {
    /// The file's length tells other runtimes, for the price of one `stat`, that a commit is open.
    /// It is only a shortcut: each start reads the journal itself.
    pub fn mark_commit(&self, is_open: bool) -> Result<()> {
        self.file.set_len(u64::from(is_open)).about("the write lock")
    }
}

impl Drop for WriteLock<'_> {
    fn drop(&mut self) {
        // Closing is not enough while a child that is just being started shares the descriptor.
        let _ = self.file.unlock();
    }
}
