//! The protocol between a Workgate runtime and its approvers, which are the programs in which a
//! person answers approval requests: the desktop app and `workgate approvals`.
//!
//! Each runtime listens on a socket in the `run` folder of the Workgate home. An approver
//! announces its [`Presence`] there, connects to every socket, and polls for requests. Each
//! [`Query`] gets one [`Reply`].

mod client;
mod frame;
mod messages;
mod overview;
mod panel;
mod presence;
mod screen;
#[cfg(test)]
mod typescript;

pub use self::client::{
    RuntimeConnection, UnixListener, UnixStream, home_folder, runtime_sockets, with_short_path,
};
pub use self::frame::{VERSION, receive, send};
pub use self::messages::*;
pub use self::overview::*;
pub use self::panel::*;
pub use self::presence::{APPROVER_PREFIX, DESKTOP_PREFIX, Presence};
pub use self::screen::*;
