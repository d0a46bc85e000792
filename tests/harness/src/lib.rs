//! What the tests of every lane share: a project in a temp folder, an MCP client, and the arguments
//! of common calls.
//!
//! This crate does not know how a server is started. The quick lane runs one in process, and the
//! other lanes start the real program.

#![expect(clippy::disallowed_methods, clippy::unwrap_used, reason = "the tests play the user")]

mod arguments;
mod assertions;
mod fuzz;
mod processes;
mod project;
mod puppet;
pub mod release;
mod schema;
mod server;
pub mod tasks;
mod web_server;

use std::path::{Path, PathBuf};

pub use serde_json::{Value, json};

pub use self::arguments::*;
pub use self::assertions::*;
pub use self::fuzz::fuzz;
pub use self::processes::*;
pub use self::project::*;
pub use self::puppet::Puppet;
pub use self::server::*;
pub use self::web_server::{WebServer, http_get};

/// A file of Workgate's own repository.
pub fn repository_file(path: &str) -> PathBuf {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    repository.join(path)
}
