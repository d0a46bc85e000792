//! This crate reads a project. It provides paths that are confined to the workspace, text and its
//! encodings, the file list, search, and read-only git.
//!
//! It writes none of the user's files, and must not know of history or of the code index.

#![warn(unreachable_pub)]

mod byte_edit;
pub mod git;
mod look_alike;
mod misspelt_path;
pub mod notebook;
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
pub use self::sensitive::CODE_HOOKS;
pub use self::stamp::{FileKind, FileStamp};
pub use self::workspace::Workspace;
