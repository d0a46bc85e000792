//! How an approver finds the runtimes' sockets and talks to them.

use std::io;
#[cfg(unix)]
pub use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[cfg(windows)]
pub use uds_windows::{UnixListener, UnixStream};

use crate::{PanelQuery, Query, Reply, receive, send};

/// How late a reply may be. A runtime that has been suspended must not hang its approver.
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

/// The extra time that an undo gets, because it may have to wait for a person's approval.
const UNDO_WAIT: Duration = Duration::from_secs(60);

/// An approver's connection to the socket of one runtime.
pub struct RuntimeConnection(UnixStream);

impl RuntimeConnection {
    pub fn connect(socket: &Path) -> io::Result<Self> {
        with_short_path(socket, |path| UnixStream::connect(path)).map(Self)
    }

    /// Sends a query, and blocks until its reply arrives or is overdue.
    pub fn ask(&mut self, query: &Query) -> io::Result<Reply> {
        let expected_wait = match query {
            Query::Poll { wait_ms, .. } | Query::NextJob { wait_ms } => {
                Duration::from_millis(u64::from(*wait_ms))
            }
            Query::Panel { query: PanelQuery::Undo { .. } } => UNDO_WAIT,
            _ => Duration::ZERO,
        };
        self.0.set_read_timeout(Some(expected_wait + REPLY_TIMEOUT))?;

        send(&mut self.0, query)?;
        receive(&mut self.0)
    }
}

/// Calls `use_path` with a path to the socket that is short enough to bind or connect to.
///
/// A socket's address holds about 100 bytes, fewer than a deep home needs. On Linux a longer
/// path is reached through a handle on its folder.
pub fn with_short_path<T>(
    socket: &Path,
    use_path: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    #[cfg(target_os = "linux")]
    if let Some((folder, name)) = socket.parent().zip(socket.file_name())
        && socket.as_os_str().len() > 100
    {
        use std::os::fd::AsRawFd;

        let folder = std::fs::File::open(folder)?;
        let short_folder = format!("/proc/self/fd/{}", folder.as_raw_fd());
        return use_path(&Path::new(&short_folder).join(name));
    }
    use_path(socket)
}

/// Returns the Workgate home: `WORKGATE_HOME`, or else `~/.workgate`. It does not follow XDG,
/// because some clients strip `XDG_*` from a server's environment, and runtimes and approvers must
/// still find each other.
pub fn home_folder() -> Option<PathBuf> {
    let configured = std::env::var_os("WORKGATE_HOME").filter(|folder| !folder.is_empty());
    configured.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".workgate")))
}

/// Lists the runtimes' sockets. Some may be dead: a runtime that was killed leaves its socket
/// behind until the next runtime starts.
pub fn runtime_sockets(run_folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(run_folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "sock"))
        .collect()
}
