//! Learns in which folder the client works at each call, so that the call follows it into another
//! work tree of the served repository.

use std::path::PathBuf;
use std::time::Duration;

use workgate_workspace::Repository;

use super::elicitation::client_answers_by_repeating_call;
use super::mcp::McpContext;
use crate::call::{Endpoint, Runtime, roots};
use crate::hooks;

/// The keys of `_meta` under which clients repeat the id that a call had in its hook.
const CALL_ID_KEYS: [&str; 2] = ["claudecode/toolUseId", "callId"];
const ROOTS_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns the folder that the call's hook has noted, or else the client's first root. Only a hook
/// knows the folder of a subagent.
pub async fn client_folder(runtime: &Runtime, mcp: &McpContext) -> Option<PathBuf> {
    if !may_follow(runtime) {
        return None;
    }
    let call_id = CALL_ID_KEYS.iter().find_map(|key| mcp.meta.get(*key)?.as_str());
    match call_id.and_then(|id| hooks::folder_of_call(&runtime.instance.home, id)) {
        Some(folder) => Some(folder),
        None => first_root(mcp).await,
    }
}

/// A server that was pointed at another work tree than its client's is meant to stay there.
fn may_follow(runtime: &Runtime) -> bool {
    let [project] = &runtime.projects[..] else { return false };
    let root = project.workspace.root();
    let has_worktrees = |repository: Repository| repository.linked_worktrees().next().is_some();
    let is_elsewhere = |start: PathBuf| roots::in_other_work_tree(root, &start).is_some();

    runtime.endpoint == Endpoint::Stdio
        && Repository::owning(root).is_some_and(has_worktrees)
        && !std::env::current_dir().is_ok_and(is_elsewhere)
}

/// Asks anew each time, since Claude Code does not announce that its roots have changed.
#[expect(deprecated, reason = "clients of the revisions before 2026-07-28 have roots")]
async fn first_root(mcp: &McpContext) -> Option<PathBuf> {
    mcp.client_capabilities()?.roots.filter(|_| !client_answers_by_repeating_call(mcp))?;
    let answer = tokio::time::timeout(ROOTS_TIMEOUT, mcp.peer.list_roots()).await.ok()?.ok()?;
    url::Url::parse(&answer.roots.first()?.uri).ok()?.to_file_path().ok()
}
