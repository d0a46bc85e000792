//! This crate is the only writer of the user's files, and it keeps the records by which each change
//! can be undone. [`edit`] plans and commits changes, [`store`] holds the log of operations and the
//! files' old contents, and [`checkpoints`] takes changes back.
//!
//! This crate must not know of commands, tasks, tools or approvers. It asks about a risky change
//! through [`edit::Requester`], and learns what others keep in its database through
//! [`checkpoints::OtherRecords`].

#![warn(unreachable_pub)]

pub mod checkpoints;
pub mod edit;
pub mod store;
