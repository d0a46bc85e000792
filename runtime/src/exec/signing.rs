//! Keeps a repository's hooks from the key while git signs.
//!
//! Git gets the user's signing agent, and a folder of shims in place of its hooks. Each of those
//! has the runtime run the real hook in a sandbox that is like git's, but lacks the agent.

use std::path::Path;

use workgate_base::error::Result;
use workgate_sandbox::shim::ShimCall;
use workgate_sandbox::{Credentials, Environment, LaunchSpec};

use super::Commands;
use super::program::{ProgramLaunch, Rights};

pub const AGENT_VARIABLE: &str = "SSH_AUTH_SOCK";

/// The hooks that a git command can run on its way to a commit or a tag.
pub const GIT_HOOKS: [&str; 15] = [
    "applypatch-msg",
    "commit-msg",
    "post-applypatch",
    "post-checkout",
    "post-commit",
    "post-index-change",
    "post-merge",
    "post-rewrite",
    "pre-applypatch",
    "pre-auto-gc",
    "pre-commit",
    "pre-merge-commit",
    "pre-rebase",
    "prepare-commit-msg",
    "reference-transaction",
];

impl Commands {
    /// Has git find a shim for each hook that is in `hooks`.
    pub(super) fn redirect_git_hooks(
        &self,
        hooks: &Path,
        environment: &mut Environment,
    ) -> Result<()> {
        let present = GIT_HOOKS.into_iter().filter(|name| which::which(hooks.join(name)).is_ok());
        let shims = self.sandbox.shim_folder(&present.map(str::to_owned).collect::<Vec<_>>())?;
        environment.push_git_setting("core.hooksPath", shims);
        Ok(())
    }
}

/// Returns how to start the real hook, if the call is that of a hook's shim. The hook has fewer
/// rights than whoever calls, so it can have all of the call's variables.
pub fn launch_of_hook(git: &Rights, call: &ShimCall) -> Option<ProgramLaunch> {
    let mut rights = git.clone();
    let hooks =
        rights.needs.hooks_beside_signing.take().filter(|_| GIT_HOOKS.contains(&&*call.name))?;
    rights.needs.credentials = Credentials::None;

    let mut environment = call.environment.clone();
    environment.remove(AGENT_VARIABLE);
    environment.pop_git_setting();
    let spec = LaunchSpec {
        program: hooks.join(&call.name).into(),
        args: call.args.clone(),
        cwd: call.cwd.clone(),
        environment,
    };
    Some(ProgramLaunch { spec, rights })
}
