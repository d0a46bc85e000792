//! Workgate: a local MCP server through which coding agents read, patch and run a project.
//!
//! This library is the `workgate` program, and [`main`] is all that it offers. Other programs use
//! Workgate through MCP or its command line. `docs/architecture.md` is the map of the modules.

mod approval;
mod call;
mod cli;
mod clients;
mod decode;
mod download;
mod exec;
mod hooks;
mod json;
mod review;
mod screen;
mod server;
mod tasks;
#[cfg(test)]
mod tests;
mod tools;

pub use self::cli::main;
