//! The ways to reach a runtime from another process: MCP on stdio and HTTP for clients, and a local
//! socket for approvers and the desktop app. No other module uses rmcp, the MCP library.

mod elicitation;
mod executor;
pub mod http;
pub mod ipc;
mod mcp;
pub mod panel;
pub mod stdio;

pub use self::executor::{Lifetime, run, run_idle};
