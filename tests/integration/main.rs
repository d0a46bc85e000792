//! Tests that drive the real program, with real git, SQLite, toolchains and sandbox.
//! `tests/install` provides the programs and corpora that they need.

#![expect(clippy::disallowed_methods, clippy::unwrap_used, reason = "the tests play the user")]

mod approvals;
mod catalogue;
mod clients;
mod commands;
mod computer_use;
mod confinement;
mod crashes;
mod desktop;
mod edits;
mod gate;
mod guide;
mod harness;
mod history_model;
mod hooks;
mod http;
mod ignore_rules;
mod index;
mod language_servers;
mod logins;
mod oauth;
mod output;
mod protocol;
mod reading;
mod real_projects;
mod recovery;
mod references;
mod release;
mod run;
mod sandbox;
mod sdks;
mod settings;
mod soak;
mod store;
mod symbol_edits;
mod syntax;
mod undo;
mod validation;
mod verify;
mod worktrees;
