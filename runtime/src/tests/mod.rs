//! Tests of the tools' rules, against a runtime in the test's own process. They speak MCP to it,
//! and it uses real git, SQLite and sandboxes. What needs the real program is in
//! `tests/integration`.

#![expect(clippy::disallowed_methods, reason = "the tests play the user")]

mod approvals;
mod authors;
mod catalogue;
mod checkpoints;
mod commands;
mod edits;
mod gate;
mod git;
mod git_guard;
mod git_undo;
mod harness;
mod history;
mod ignore_rules;
mod index;
mod output;
mod ranges;
mod reading;
mod release;
mod sql_owners;
mod store;
mod symbol_edits;
mod time_limits;
mod undo;
mod undo_model;
mod validation;
