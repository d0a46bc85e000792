//! Answers the queries of the desktop app's pages.
//!
//! The tier does not apply here, because it limits agents and these queries come from the user.

mod changes;
mod evidence;
mod operation;
mod settings;
mod setup;
mod status;
mod timeline;
mod undo;
mod work;

use std::path::Path;
use std::sync::Arc;

use workgate_base::clock::Clock;
use workgate_base::config::{BearerToken, Home, editing};
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_ipc_proto::{PanelQuery, PanelReply, Reply};

pub use self::status::workspace_statuses;
use crate::approval::ApprovalStore;
use crate::approval::grants::GrantStore;
use crate::call::trace::Trace;
use crate::call::{Project, Runtime};
use crate::review::viewed;

/// The most approval decisions that one reply lists, and by default the most operations.
const MAX_LISTED_ITEMS: usize = 200;

/// A file whose patch would take a reply's diffs past this size is listed without its lines.
const MAX_DIFF_BYTES: usize = 2 << 20;

/// Answers one query, and turns an error into a refusal. Without a runtime, only the queries that
/// need nothing but the home succeed.
pub fn answer(home: &Home, runtime: Option<&Runtime>, query: PanelQuery) -> Reply {
    match try_answer(home, runtime, query) {
        Ok(reply) => Reply::Panel { reply },
        Err(error) => {
            Reply::Refused { reason: format!("{}: {}", error.code.name(), error.message) }
        }
    }
}

fn try_answer(home: &Home, runtime: Option<&Runtime>, query: PanelQuery) -> Result<PanelReply> {
    if let Some(root) = query.served_workspace() {
        return answer_about_project(&*find_project(runtime, root)?, query);
    }

    let done = |()| PanelReply::Done;
    let reply = match query {
        PanelQuery::Status => {
            let runtime = runtime.ok_or_else(not_served_error)?;
            PanelReply::Status { runtime: status::runtime_status(runtime) }
        }
        PanelQuery::Ledger => {
            let store = ApprovalStore::new(home);
            let decisions = store.decisions(MAX_LISTED_ITEMS, &Clock::default())?;
            let grants = GrantStore::new(home, Clock::default()).list()?;
            PanelReply::Ledger { decisions, rules: store.rules()?, grants }
        }
        PanelQuery::Revoke { id } => {
            ApprovalStore::new(home).revoke(&id)?;
            PanelReply::Done
        }
        PanelQuery::RevokeGrant { id } => {
            GrantStore::new(home, Clock::default()).revoke(&id)?;
            PanelReply::Done
        }
        PanelQuery::Trace { after } => {
            let (calls, position) = Trace::new(home).calls_after(after.as_deref());
            PanelReply::Trace { calls, position }
        }
        PanelQuery::Statistics => {
            PanelReply::Statistics { statistics: Trace::new(home).statistics(|_| true) }
        }
        PanelQuery::SetTrace { level } => done(settings::set_trace_level(home, runtime, level)?),
        PanelQuery::Tools => PanelReply::Tools { tools: settings::tool_summaries() },
        PanelQuery::Settings { workspace } => PanelReply::Settings {
            file: home.settings_file().display().to_string(),
            settings: editing::describe(home, workspace.as_deref())?,
        },
        PanelQuery::ChangeSetting { workspace, key, values, may_be_empty } => {
            let values = (may_be_empty || !values.is_empty()).then_some(&values[..]);
            done(settings::change(home, workspace.as_deref(), &key, values)?)
        }
        PanelQuery::SettingsProblem => PanelReply::SettingsProblem {
            problem: settings::load_config(home).err().map(|error| error.message),
        },
        PanelQuery::FoundClients => PanelReply::FoundClients { clients: setup::found_clients()? },
        PanelQuery::Connect { client, workspace } => setup::connect(home, &client, workspace)?,
        PanelQuery::LanguageServers => {
            PanelReply::LanguageServers { servers: setup::language_servers(home)? }
        }
        PanelQuery::Clients { workspace } => {
            PanelReply::Clients { clients: setup::client_setups(Path::new(&workspace))? }
        }
        PanelQuery::Token => {
            PanelReply::Token { token: BearerToken::of_local_listener(home).value()? }
        }
        _ => return Err(not_served_error()),
    };
    Ok(reply)
}

fn answer_about_project(project: &Project, query: PanelQuery) -> Result<PanelReply> {
    let done = |()| PanelReply::Done;
    match query {
        PanelQuery::Activity { search, limit, .. } => {
            let search = search.as_deref().unwrap_or_default().trim();
            timeline::list(project, search, limit.unwrap_or(MAX_LISTED_ITEMS))
        }
        PanelQuery::Detail { id, .. } => {
            Ok(PanelReply::Detail { detail: operation::detail(project, &id)? })
        }
        PanelQuery::Stop { id, .. } => operation::stop(project, &id).map(done),
        PanelQuery::Undo { id, force, .. } => undo::undo(project, &id, force),
        PanelQuery::Work { .. } => Ok(PanelReply::Work { pieces: work::list(project)? }),
        PanelQuery::Changes { work, path, .. } => {
            Ok(PanelReply::Changes { changes: changes::of_work(project, &work, path.as_deref())? })
        }
        PanelQuery::Review { work, .. } => {
            Ok(PanelReply::Review { review: work::review(project, &work)? })
        }
        PanelQuery::Revert { work, part, force, .. } => undo::revert(project, &work, &part, force),
        PanelQuery::MarkViewed { work, path, version, .. } => {
            let mark = |db: &_| viewed::mark(db, &work, &path, version.as_deref());
            project.store.write(Durability::Deferred, mark).map(done)
        }
        PanelQuery::Comment { work, comment, .. } => {
            project.feedback.add_comment(&work, comment).map(done)
        }
        PanelQuery::WithdrawComment { id, .. } => project.feedback.withdraw_comment(id).map(done),
        _ => Err(Error::internal("the query is about no workspace")),
    }
}

fn find_project(runtime: Option<&Runtime>, root: &str) -> Result<Arc<Project>> {
    let runtime = runtime.ok_or_else(not_served_error)?;
    status::projects_in_place(runtime)
        .find(|project| project.workspace.root() == Path::new(root))
        .ok_or_else(not_served_error)
}

fn not_served_error() -> Error {
    Error::new(Code::NotFound, "this runtime does not serve that folder", "")
}
