//! Tells which runtimes and approvers are alive. Each holds a lock on a file in the `run` folder
//! for as long as it lives. A process id would not do, as an unrelated process can reuse it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// Every approver announces itself under a name that begins with this prefix.
pub const APPROVER_PREFIX: &str = "approver";

/// The desktop's name begins with this prefix. It is an approver that can also use the screen.
pub const DESKTOP_PREFIX: &str = "approver_desktop";

/// A locked `NAME.alive` file, which shows other processes that this one is alive. Dropping the
/// value removes the file.
pub struct Presence {
    path: PathBuf,
    _lock: File,
}

#[expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]
impl Presence {
    /// Creates and locks the presence file for `name`.
    pub fn announce(run_folder: &Path, name: &str) -> io::Result<Self> {
        // The file is locked before it gets its real name, so that it never looks abandoned.
        let draft = run_folder.join(format!(".{name}"));
        let lock = File::create(&draft)?;
        lock.lock()?;

        let path = presence_file(run_folder, name);
        fs::rename(draft, &path)?;
        Ok(Self { path, _lock: lock })
    }

    /// Whether the process that announced itself as `name` still holds its lock.
    pub fn is_alive(run_folder: &Path, name: &str) -> bool {
        File::open(presence_file(run_folder, name))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Lists the name of every presence file, whether or not its process is still alive.
    pub fn announced_names(run_folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(run_folder).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".alive")?.into()))
            .collect()
    }

    /// Whether any approver is alive.
    pub fn has_approver(run_folder: &Path) -> bool {
        Self::is_any_alive(run_folder, APPROVER_PREFIX)
    }

    /// Whether any process whose name begins with `prefix` is alive.
    pub fn is_any_alive(run_folder: &Path, prefix: &str) -> bool {
        let names = Self::announced_names(run_folder);
        names.iter().any(|name| name.starts_with(prefix) && Self::is_alive(run_folder, name))
    }

    /// Removes the presence file of a process that is gone.
    pub fn remove_abandoned(run_folder: &Path, name: &str) {
        let _ = fs::remove_file(presence_file(run_folder, name));
    }
}

impl Drop for Presence {
    #[expect(clippy::disallowed_methods, reason = "this is Workgate's own file")]
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn presence_file(run_folder: &Path, name: &str) -> PathBuf {
    run_folder.join(format!("{name}.alive"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approver_is_present_until_it_lets_go() {
        let folder = tempfile::tempdir().unwrap();
        let _runtime = Presence::announce(folder.path(), "r_1").unwrap();
        assert!(!Presence::has_approver(folder.path()));

        let approver = Presence::announce(folder.path(), "approver_1").unwrap();
        assert!(Presence::has_approver(folder.path()));

        drop(approver);
        assert!(!Presence::has_approver(folder.path()));
    }
}
