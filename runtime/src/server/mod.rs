//! The ways to reach a runtime from another process: MCP on stdio and HTTP for clients, and local
//! sockets for their hooks, approvers and the desktop app. No other module uses rmcp, the MCP
//! library.

mod elicitation;
mod executor;
mod following;
pub mod hook_socket;
pub mod http;
pub mod ipc;
mod mcp;
pub mod no_project;
pub mod panel;
mod request_limits;
pub mod stdio;

pub use self::executor::{Lifetime, run, wait_while};
#[cfg(test)]
pub use self::mcp::McpHandler;
