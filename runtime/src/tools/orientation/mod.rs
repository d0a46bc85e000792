//! The tools that tell an agent where it is, and what it may do there.

mod guidance_files;
mod server_info;
mod workspace_onboarding;

pub use self::server_info::ServerInfo;
pub use self::workspace_onboarding::WorkspaceOnboarding;
