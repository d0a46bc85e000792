//! Serves the runtime's local socket. Approvers use it to see and answer the runtime's requests.
//! The desktop app also uses it to follow the runtime's work, and to fetch `computer_use` jobs.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use workgate_base::error::{About, Result};
use workgate_ipc_proto::{Query, Reply, UnixListener, UnixStream, receive, send};

use super::panel;
use crate::call::Runtime;

/// The longest time for which a peer can have a poll held open.
const MAX_POLL_WAIT: Duration = Duration::from_secs(60);

/// Opens the socket and serves it in the background, with a thread for each connection.
///
/// A failure is only logged. Without the socket everything works except approvals, which then
/// report that no approver is attached.
pub fn listen(runtime: &Arc<Runtime>) {
    let socket = runtime.instance.socket_path();
    match runtime.instance.announce().and_then(|()| accept_on(&socket, runtime, serve_connection)) {
        Ok(()) => runtime.approvals.pending_requests.open(),
        Err(error) => tracing::warn!("approvers cannot attach: {}", error.message),
    }
}

/// Opens a socket that only the user can reach, and calls `serve` on a new thread for each peer.
pub(super) fn accept_on(
    socket: &Path,
    runtime: &Arc<Runtime>,
    serve: impl Fn(UnixStream, &Runtime) -> io::Result<()> + Clone + Send + 'static,
) -> Result<()> {
    let listener = workgate_ipc_proto::with_short_path(socket, |path| UnixListener::bind(path))
        .about(socket.display())?;
    workgate_base::platform::make_private(socket).about(socket.display())?;

    // The thread waits for connections for ever, so a strong reference would leak the runtime.
    let runtime = Arc::downgrade(runtime);
    std::thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            let Some(runtime) = runtime.upgrade() else { return };
            let serve = serve.clone();
            std::thread::spawn(move || serve(connection, &runtime));
        }
    });
    Ok(())
}

/// Answers one peer's queries until it disconnects, which usually shows as an error.
fn serve_connection(mut connection: UnixStream, runtime: &Runtime) -> io::Result<()> {
    if !is_trusted_peer(&connection) {
        let reason = "only the user's own, unconfined programs may approve".to_owned();
        return send(&mut connection, &Reply::Refused { reason });
    }

    loop {
        let query: Query = match receive(&mut connection) {
            Ok(query) => query,
            Err(cause) => {
                return send(&mut connection, &Reply::Refused { reason: cause.to_string() });
            }
        };

        let reply = match query {
            Query::Poll { seen, wait_ms } => {
                let (revision, requests) =
                    runtime.approvals.pending_requests.poll(seen, capped_wait(wait_ms));
                Reply::Requests { revision, requests }
            }
            Query::Answer { id, answer } => match runtime.approvals.answer(&id, answer) {
                Ok(true) => Reply::Answered,
                Ok(false) => Reply::NotWaiting,
                Err(error) => Reply::Refused { reason: error.message },
            },
            Query::Panel { query } => panel::answer(&runtime.instance.home, Some(runtime), query),
            Query::NextJob { wait_ms } => {
                send_next_job(&mut connection, runtime, capped_wait(wait_ms))?;
                continue;
            }
            Query::JobDone { id, outcome } => {
                runtime.screen.finish(&id, outcome);
                Reply::Answered
            }
        };
        send(&mut connection, &reply)?;
    }
}

/// Waits for a `computer_use` job, and sends it to the desktop app.
///
/// If the app has quit during the wait, the job is put back for the next app that connects.
fn send_next_job(connection: &mut UnixStream, runtime: &Runtime, wait: Duration) -> io::Result<()> {
    let job = runtime.screen.next_job(wait);
    let result = send(connection, &Reply::Job { job: job.clone() });
    if result.is_err()
        && let Some(job) = job
    {
        runtime.screen.put_back(&job.id);
    }
    result
}

fn capped_wait(wait_ms: u32) -> Duration {
    Duration::from_millis(wait_ms.into()).min(MAX_POLL_WAIT)
}

/// Returns whether the peer is one of the user's own programs, outside the sandbox.
///
/// A sandboxed command has the same uid as the runtime, but a different user namespace. A command
/// that only Landlock confines cannot be told apart in this way, so the sandbox denies it Unix
/// sockets altogether.
#[cfg(target_os = "linux")]
pub(super) fn is_trusted_peer(connection: &UnixStream) -> bool {
    let Ok(peer) = rustix::net::sockopt::socket_peercred(connection) else { return false };
    let user_namespace_of =
        |process: &str| std::fs::read_link(format!("/proc/{process}/ns/user")).ok();

    peer.uid == rustix::process::geteuid()
        && user_namespace_of(&peer.pid.to_string()) == user_namespace_of("self")
}

/// Trusts every peer. The socket's permissions keep other users out, and the sandbox's profile
/// hides the socket from commands.
#[cfg(not(target_os = "linux"))]
pub(super) fn is_trusted_peer(_: &UnixStream) -> bool {
    true
}
