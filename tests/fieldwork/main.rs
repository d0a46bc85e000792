//! Tests that need large toolchains, real clients or large trees. `tests/field` installs what they
//! need, and runs them.

#![expect(clippy::disallowed_methods, clippy::unwrap_used, reason = "the tests play the user")]

mod clients;
mod extremes;
mod git_setups;
#[expect(dead_code, unused_imports, reason = "these tests need only part of it")]
#[path = "../integration/harness/mod.rs"]
mod harness;
mod installs;
mod large_changes;
mod moves;
mod packages;
mod readmes;
mod real_client;
mod remotes;
mod renames;
mod seeded;
mod symbol_edits;
mod upgrade;
mod user;
