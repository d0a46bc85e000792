//! The socket through which approvers see and answer this runtime's requests, and through which
//! the desktop follows its work.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use workgate_base::error::{About, Result};
use workgate_ipc_proto::{Query, Reply, UnixListener, UnixStream, receive, send};

use super::panel;
use crate::call::Runtime;

const LONGEST_POLL: Duration = Duration::from_secs(60);

/// Without the socket everything works but approvals, which then say that nobody is attached.
pub fn listen(runtime: &Arc<Runtime>) {
    let listener = match bind(runtime) {
        Ok(listener) => listener,
        Err(error) => return tracing::warn!("approvers cannot attach: {}", error.message),
    };
    runtime.approvals.desk.open();
    // The thread waits for connections for ever, and must not keep the runtime alive by that.
    let runtime = Arc::downgrade(runtime);
    std::thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            let Some(runtime) = runtime.upgrade() else { return };
            std::thread::spawn(move || converse(connection, &runtime));
        }
    });
}

fn bind(runtime: &Runtime) -> Result<UnixListener> {
    runtime.instance.announce()?;
    let socket = runtime.instance.socket();
    let listener = workgate_ipc_proto::with_short_path(&socket, |path| UnixListener::bind(path))
        .about(socket.display())?;
    workgate_base::platform::make_private(&socket).about(socket.display())?;
    Ok(listener)
}

/// Ends with an error when the approver leaves.
fn converse(mut connection: UnixStream, runtime: &Runtime) -> io::Result<()> {
    let approvals = &runtime.approvals;
    let wait = |wait_ms: u32| Duration::from_millis(wait_ms.into()).min(LONGEST_POLL);
    let refuse = |reason: String| Reply::Refused { reason };
    if !is_the_user(&connection) {
        return send(
            &mut connection,
            &refuse("only the user's own, unconfined programs may approve".into()),
        );
    }
    loop {
        let reply = match receive(&mut connection) {
            Ok(Query::Poll { seen, wait_ms }) => {
                let (revision, requests) = approvals.desk.poll(seen, wait(wait_ms));
                Reply::Requests { revision, requests }
            }
            Ok(Query::Answer { id, answer }) => match approvals.answer(&id, answer) {
                Ok(true) => Reply::Answered,
                Ok(false) => Reply::NotWaiting,
                Err(error) => refuse(error.message),
            },
            Ok(Query::Panel { query }) => {
                panel::answer(&runtime.instance.home, Some(runtime), query)
            }
            Ok(Query::NextJob { wait_ms }) => {
                let job = runtime.screen.next_job(wait(wait_ms));
                // A desktop that has quit meanwhile must not take the job from its successor.
                if let Err(cause) = send(&mut connection, &Reply::Job { job: job.clone() }) {
                    job.iter().for_each(|job| runtime.screen.put_back(&job.id));
                    return Err(cause);
                }
                continue;
            }
            Ok(Query::JobDone { id, outcome }) => {
                runtime.screen.finish(&id, outcome);
                Reply::Answered
            }
            Err(cause) => return send(&mut connection, &refuse(cause.to_string())),
        };
        send(&mut connection, &reply)?;
    }
}

/// A sandboxed command has our uid, but its user namespace tells it apart. One that only Landlock
/// confines looks like us, and so is denied Unix sockets altogether.
#[cfg(target_os = "linux")]
fn is_the_user(connection: &UnixStream) -> bool {
    let namespace = |process: &str| std::fs::read_link(format!("/proc/{process}/ns/user")).ok();
    rustix::net::sockopt::socket_peercred(connection).is_ok_and(|peer| {
        peer.uid == rustix::process::geteuid()
            && namespace(&peer.pid.to_string()) == namespace("self")
    })
}

/// The socket's mode keeps other users out, and the sandbox's profile hides it.
#[cfg(not(target_os = "linux"))]
fn is_the_user(_: &UnixStream) -> bool {
    true
}
