//! The write lock gives one call at a time, in any runtime, the right to change the workspace.

use std::fs::{File, TryLockError};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use workgate_base::config::create_private_folder;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{About, Error, Result};

/// The file that all runtimes on a workspace lock in order to write.
pub(super) struct LockFile {
    path: PathBuf,
    /// This runtime's own calls wait on this mutex first, so only one of them polls the file.
    local_lock: Mutex<()>,
}

/// A guard that holds the write lock until it is dropped. The operating system releases the lock if
/// the process dies.
pub struct WriteLock<'a> {
    file: File,
    _local_guard: MutexGuard<'a, ()>,
}

impl LockFile {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, local_lock: Mutex::default() }
    }

    /// Waits for the lock. Fails if the call is cancelled or runs out of time first.
    pub(super) fn acquire(&self, context: &CallContext) -> Result<WriteLock<'_>> {
        let keep_waiting = || {
            context
                .report(format!("waiting for {}, which is changing the workspace", self.holder()));
            context.check()
        };
        let local_guard = loop {
            match self.local_lock.try_lock_for(POLL_INTERVAL) {
                Some(guard) => break guard,
                None => keep_waiting()?,
            }
        };

        create_private_folder(self.path.parent().expect("the lock lies in a folder"))?;
        let mut options = workgate_base::platform::private_file_options();
        options.write(true).create(true);
        let file = options.open(&self.path).about(self.path.display())?;

        loop {
            match file.try_lock() {
                Ok(()) => return Ok(WriteLock { file, _local_guard: local_guard }),
                Err(TryLockError::WouldBlock) => keep_waiting()?,
                Err(TryLockError::Error(error)) => {
                    return Err(Error::io(self.path.display(), &error));
                }
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Names the lock's holder. Its process is known only while it commits.
    pub(super) fn holder(&self) -> String {
        let mark = std::fs::read_to_string(&self.path).unwrap_or_default();
        match mark.parse::<u32>() {
            Ok(id) => format!("Workgate's process {id}"),
            Err(_) => "another call".to_owned(),
        }
    }

    /// Whether the mark of [`WriteLock::mark_commit`] is set.
    pub(crate) fn has_commit_mark(&self) -> bool {
        self.path.metadata().is_ok_and(|file| file.len() > 0)
    }
}

impl WriteLock<'_> {
    /// Sets or clears the mark that says a commit is open. The mark is this process's id in the
    /// lock file, so other runtimes can check it with one `stat`. It is only a shortcut: a runtime
    /// that starts reads the journal itself.
    pub(crate) fn mark_commit(&self, is_open: bool) -> Result<()> {
        let mut file = &self.file;
        let outcome = if is_open {
            file.rewind().and_then(|()| file.write_all(std::process::id().to_string().as_bytes()))
        } else {
            file.set_len(0)
        };
        outcome.about("the write lock")
    }
}

impl Drop for WriteLock<'_> {
    fn drop(&mut self) {
        // Closing the file would not release the lock while a child process that is just being
        // started shares the descriptor.
        let _ = self.file.unlock();
    }
}
