//! This crate holds what every layer of Workgate's runtime needs: errors, ids, deadlines,
//! redaction, settings, the Workgate home, and the code that opens a database.
//!
//! It must not know what a workspace is, and starts no process. Like the runtime's other crates, it
//! promises no API to outsiders.

#![warn(unreachable_pub)]

pub mod address;
pub mod clock;
pub mod config;
pub mod context;
pub mod database;
pub mod error;
pub mod hash;
pub mod host;
pub mod id;
pub mod instance;
pub mod platform;
pub mod redact;
pub mod risk;
pub mod wording;
