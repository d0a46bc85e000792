//! The only writer of the user's files, and the record by which each change can be undone: the log
//! of operations, stored contents, patches, checkpoints and undo.
//!
//! This crate must not know of commands, tasks, tools or approvers. It asks about a risky change
//! through [`edit::Requester`], and learns what others keep in its database through
//! [`checkpoints::OtherRecords`].

#![warn(unreachable_pub)]

pub mod checkpoints;
pub mod edit;
pub mod store;
