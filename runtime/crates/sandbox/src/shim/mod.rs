//! Shims let a program get more rights than the command that starts it.
//!
//! A shim is a link to Workgate's own program, under the name of another and ahead of that on the
//! `PATH`. It sends its arguments, folder and streams over a *channel*, which only one confined
//! program can see. The runtime then refuses, runs the program itself, or tells the shim to run it
//! in place. A shim is not trusted: whatever goes round it has no more rights than before.

#[cfg(unix)]
mod connector;
#[cfg(unix)]
mod stand_in;

use std::ffi::OsString;
use std::io::{self, Read};
use std::net::Shutdown;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use workgate_base::config::create_private_folder;
use workgate_base::error::{About, Result};
use workgate_base::hash::Hash;
use workgate_base::platform;
use workgate_ipc_proto::{UnixListener, UnixStream, with_short_path};

#[cfg(unix)]
pub use self::stand_in::{main, requested_name};
use crate::{ACCEPT_RETRY_PAUSE, Access, Environment, Exit, Sandbox, SandboxPlan, Streams};

/// The shim that joins its standard streams to a host, through the proxy. Every folder of shims has
/// it, and is known by it.
pub const CONNECTOR: &str = "workgate-connect";

/// The variable that tells a shim where its channel is.
const CHANNEL_VARIABLE: &str = "WORKGATE_CHANNEL";

/// A shim's call is the program that it stands in for, as that was to be started.
#[derive(Serialize, Deserialize)]
pub struct ShimCall {
    pub name: String,
    pub args: Vec<OsString>,
    /// The working folder, as the confined program sees it.
    pub cwd: OsString,
    pub environment: Environment,
}

/// A shim's reply says what has become of its call.
#[derive(Serialize, Deserialize)]
pub enum ShimReply {
    /// The rights that the shim has will do.
    RunInPlace,
    /// The runtime has run the program, on the shim's streams.
    Exited(Exit),
    /// The program may not run, for the given reason.
    Refused(String),
}

/// A channel is the runtime's end of the socket for one program's shims.
pub struct ShimChannel {
    listener: UnixListener,
    socket: PathBuf,
    /// The connections that have been accepted, or `None` once the channel is closed.
    connections: Mutex<Option<Vec<Weak<UnixStream>>>>,
}

/// A connection is one shim that waits for its reply.
#[derive(Clone)]
pub struct ShimConnection(Arc<UnixStream>);

impl Sandbox {
    /// Returns a folder that holds a shim for each of the names.
    ///
    /// The folder is the same from one runtime to the next, and outside the sandbox a shim just
    /// runs the real program. So a build system may remember where it has found a program.
    pub fn shim_folder(&self, names: &[String]) -> Result<PathBuf> {
        let program = self.own_program()?;
        let key = Hash::of(format!("{program:?} {names:?}")).short();
        let folder = self.instance.home.path().join("shims").join(format!("{key:016x}"));

        if !is_shim_folder(&folder) {
            create_private_folder(&folder)?;
            // The connector comes last, since it marks the folder as complete.
            for name in names.iter().map(String::as_str).chain([CONNECTOR]) {
                let link = folder.join(name);
                match platform::symlink(program, &link) {
                    Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                    outcome => outcome.about(folder.display())?,
                }
            }
        }
        Ok(folder)
    }

    /// Opens a channel for one program, and lets that program see it and all shims.
    pub fn open_shim_channel(
        &self,
        plan: &mut SandboxPlan,
        environment: &mut Environment,
    ) -> Result<ShimChannel> {
        let socket = self.instance.channel_folder()?.join(workgate_base::id::new_id("c"));
        let listener =
            with_short_path(&socket, |path| UnixListener::bind(path)).about(socket.display())?;

        plan.add(&socket, Access::ReadOnly);
        plan.add(self.instance.home.path().join("shims"), Access::ReadOnly);
        let program = self.own_program()?;
        if plan.access(program) == Access::Hidden {
            plan.add(program, Access::ReadOnly);
        }
        plan.keep_visible(program);
        environment.set(CHANNEL_VARIABLE, &socket);
        Ok(ShimChannel { listener, socket, connections: Mutex::new(Some(Vec::new())) })
    }

    /// The path is remembered, because the system forgets it when an upgrade replaces the file.
    fn own_program(&self) -> Result<&Path> {
        let program = self.own_program.as_deref();
        program.ok_or(io::Error::from(io::ErrorKind::NotFound)).about("Workgate's own program")
    }
}

impl ShimChannel {
    /// Waits for the next shim. Returns `None` once the channel is closed.
    pub fn accept(&self) -> Option<ShimConnection> {
        let connection = loop {
            match self.listener.accept() {
                Ok((connection, _)) => break Arc::new(connection),
                Err(_) if self.connections.lock().is_none() => return None,
                Err(_) => std::thread::sleep(ACCEPT_RETRY_PAUSE),
            }
        };
        let mut connections = self.connections.lock();
        let connections = connections.as_mut()?;
        connections.retain(|earlier| earlier.strong_count() > 0);
        connections.push(Arc::downgrade(&connection));
        Some(ShimConnection(connection))
    }

    /// Ends all connections too, since a shim may have handed its own to another command.
    pub fn close(&self) {
        let connections = self.connections.lock().take().unwrap_or_default();
        for connection in connections.iter().filter_map(Weak::upgrade) {
            let _ = connection.shutdown(Shutdown::Both);
        }
        // This wakes the thread that waits for a connection.
        let _ = with_short_path(&self.socket, |path| UnixStream::connect(path));
    }
}

impl Drop for ShimChannel {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.socket);
    }
}

impl ShimConnection {
    #[cfg(unix)]
    pub fn receive_call(&self) -> io::Result<(ShimCall, Streams)> {
        let (call, handles) = crate::channel::receive(&self.0)?;
        let [stdin, stdout, stderr] =
            <[_; 3]>::try_from(handles).map_err(|_| io::ErrorKind::InvalidData)?.map(Some);
        Ok((call, Streams { stdin, stdout, stderr }))
    }

    #[cfg(not(unix))]
    pub fn receive_call(&self) -> io::Result<(ShimCall, Streams)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Blocks until the shim is gone, or has been sent its reply.
    pub fn wait_until_closed(&self) {
        let _ = (&*self.0).read(&mut [0]);
    }

    pub fn reply(&self, reply: &ShimReply) {
        // These fail only if the shim is gone.
        let _ = workgate_ipc_proto::send(&mut &*self.0, reply);
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

pub(crate) fn is_shim_folder(folder: &Path) -> bool {
    folder.join(CONNECTOR).is_symlink()
}
