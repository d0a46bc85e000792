//! Tests of the tools' rules, against a runtime in the test's own process. They speak MCP to it,
//! and it uses real git, SQLite and sandboxes. What needs the real program is in
//! `tests/integration`.

#![expect(clippy::disallowed_methods, reason = "the tests play the user")]

mod approvals;
mod authors;
mod catalogue;
mod checkpoints;
mod code_hooks;
mod commands;
mod dangling;
mod dev_servers;
mod documents;
mod edits;
mod evidence;
mod fuzzing;
mod gate;
mod git;
mod git_guard;
mod git_undo;
mod harness;
mod history;
mod hosts;
mod ignore_rules;
mod imports;
mod index;
mod mistaken_input;
mod moves;
mod notebooks;
mod old_failures;
mod omissions;
mod output;
mod ranges;
mod ranked_search;
mod reading;
mod release;
mod requests;
mod review;
mod risky_spellings;
mod several_reads;
mod shell_lines;
mod shims;
mod sql_owners;
mod stages;
mod store;
mod symbol_edits;
mod time_limits;
mod undo;
mod undo_model;
mod validation;
mod wide_replace;
