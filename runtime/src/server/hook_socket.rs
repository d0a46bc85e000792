//! Serves the sockets on which clients' hooks hand their work to this runtime, which knows what has
//! changed without a scan. [`crate::hooks::link`] has the messages and the other side.

use std::io;
use std::sync::Arc;

use workgate_ipc_proto::{UnixStream, receive, send};

use super::ipc::{accept_on, is_trusted_peer};
use crate::call::Runtime;
use crate::clients::McpClient;
use crate::hooks::link::{Greeting, Message, Request};

/// Opens a socket for each workspace. `client` is the one that has started this runtime.
///
/// A failure is only logged, since hooks then do the work themselves.
pub fn listen(runtime: &Arc<Runtime>, client: Option<McpClient>) {
    for (index, project) in runtime.projects.iter().enumerate() {
        let serve = move |peer, runtime: &Runtime| serve_hook(peer, runtime, index, client);
        let socket = runtime.instance.hook_socket_path(project.workspace.root());
        if let Err(error) = socket.and_then(|socket| accept_on(&socket, runtime, serve)) {
            tracing::warn!("hooks cannot reach this runtime: {}", error.message);
        }
    }
}

fn serve_hook(
    mut peer: UnixStream,
    runtime: &Runtime,
    project_index: usize,
    client: Option<McpClient>,
) -> io::Result<()> {
    if !is_trusted_peer(&peer) {
        return Ok(());
    }
    send(&mut peer, &Greeting::new(client))?;
    let request: Request = receive(&mut peer)?;

    let mut sink = |stream, text: &str| send(&mut peer, &Message::Output(stream, text.to_owned()));
    let outcome = request.carry_out(runtime, &runtime.projects[project_index], &mut sink);
    send(&mut peer, &Message::of_outcome(outcome))
}
