//! Reading a project: confined paths, text and its encodings, the list of files, search, and
//! read-only git.
//!
//! This crate writes none of the user's files, and must not know of history or of the code index.

#![warn(unreachable_pub)]

mod byte_edit;
pub mod git;
mod path;
mod repository;
mod resolve;
pub mod search;
mod sensitive;
mod stamp;
mod suggest;
pub mod text;
pub mod tree;
mod workspace;

pub use self::byte_edit::{ByteEdit, line_ending_at, splice};
pub use self::path::{PathMap, WorkspacePath};
pub use self::repository::Repository;
pub use self::resolve::LastLink;
pub use self::sensitive::RUNS_CODE;
pub use self::stamp::{Kind, Stamp};
pub use self::workspace::Workspace;
