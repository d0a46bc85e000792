//! The one way to change the user's files: plan in memory, journal, then commit by renames.

mod commit;
pub mod diff;
mod hunks;
mod indents;
mod journal;
mod nearest;
mod operation;
pub mod patch;
mod plan;
mod replace;
mod stage;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use parking_lot::Mutex;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_base::wording;
use workgate_workspace::Workspace;
use workgate_workspace::git::FileDiff;

pub use self::operation::{Action, Operation};
pub use self::plan::{Content, Plan, Target, changed_meanwhile};
use crate::store::{Change, Store, WriteLock};

/// Whoever wants a change to the files. The editor knows nothing of policy or of approvers: it asks
/// through this trait before it commits a risky change.
pub trait Requester {
    /// The deadline and cancellation of the call that wants the change.
    fn context(&self) -> &CallContext;

    /// Succeeds if the change may go ahead. It can block until a person has answered.
    fn seek_approval(&self, risk: &Risk, consequences: &Consequences) -> Result<()>;
}

/// Carries out changes to one workspace's files, each wholly or not at all, and records them.
pub struct Editor {
    workspace: Arc<Workspace>,
    store: Arc<Store>,
    /// What recovery did, until a caller has been told.
    notices: Mutex<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Apply,
    DryRun,
}

/// What a transaction did, or in a dry run would do.
pub struct Mutation {
    /// `None` for a dry run, and when nothing had to change.
    pub id: Option<String>,
    pub changes: Vec<Change>,
    pub files: Vec<FileDiff>,
    pub notes: Vec<String>,
}

impl Mode {
    pub fn dry_if(is_dry_run: bool) -> Self {
        if is_dry_run { Self::DryRun } else { Self::Apply }
    }
}

impl Editor {
    pub fn new(workspace: Arc<Workspace>, store: Arc<Store>) -> Self {
        Self { workspace, store, notices: Mutex::default() }
    }

    /// Takes the write lock, and first settles any commit whose runtime died.
    pub fn lock(&self, context: &CallContext) -> Result<WriteLock<'_>> {
        let lock = self.store.lock(context)?;
        let notices = journal::recover(&self.workspace, &self.store, &lock)?;
        self.notices.lock().extend(notices);
        Ok(lock)
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }

    /// Plans a change with `build` and carries it out, wholly or not at all. Planning happens
    /// under the lock, so two edits of one file both land.
    pub fn transact(
        &self,
        requester: &dyn Requester,
        summary: &str,
        mode: Mode,
        build: impl FnOnce(&mut Plan<'_>) -> Result<()>,
    ) -> Result<Mutation> {
        let mut lock = self.lock(requester.context())?;
        let mut plan = Plan::new(&self.workspace, &self.store, requester.context());
        build(&mut plan)?;

        let mut mutation = plan.preview();
        let hazards = plan.hazards();
        if mode == Mode::DryRun {
            let warnings =
                hazards.iter().map(|(_, effect)| format!("Needs approval: it {effect}."));
            mutation.notes.extend(warnings);
        }
        if mode == Mode::DryRun || mutation.changes.is_empty() {
            return Ok(mutation);
        }

        if !hazards.is_empty() {
            // A person takes their time, and other calls must not wait for that.
            drop(lock);
            ask_for_approval(requester, summary, &plan, &mutation, hazards)?;
            lock = self.lock(requester.context())?;
        }
        let (id, notes) = commit::commit(&plan, summary, &lock)?;
        mutation.id = Some(id);
        mutation.notes.extend(notes);
        Ok(mutation)
    }

    /// Looks at a plan that is then thrown away.
    pub fn rehearse<T>(
        &self,
        context: &CallContext,
        look: impl FnOnce(&mut Plan<'_>) -> Result<T>,
    ) -> Result<T> {
        let _lock = self.lock(context)?;
        look(&mut Plan::new(&self.workspace, &self.store, context))
    }

    /// For a change that takes a danger away, and so asks nobody. Returns the mutation's id.
    pub(crate) fn enforce(
        &self,
        summary: &str,
        build: impl FnOnce(&mut Plan<'_>) -> Result<()>,
    ) -> Result<String> {
        let context = CallContext::default();
        let lock = self.lock(&context)?;
        let mut plan = Plan::new(&self.workspace, &self.store, &context);
        build(&mut plan)?;
        Ok(commit::commit(&plan, summary, &lock)?.0)
    }
}

fn ask_for_approval(
    requester: &dyn Requester,
    summary: &str,
    plan: &Plan<'_>,
    mutation: &Mutation,
    hazards: Vec<(Category, String)>,
) -> Result<()> {
    let (categories, mut effects): (Vec<_>, Vec<_>) = hazards.into_iter().unzip();
    effects.push(format!("changes {}", diff::tally(&mutation.files)));
    let paths = wording::some_of(mutation.files.iter().map(|file| &file.path), 10);
    let risk = Risk::new(format!("{summary}: {paths}"), categories);

    let consequences = Consequences {
        effects,
        state: plan.fingerprint(),
        is_undoable: plan.unkept().is_empty(),
        command: None,
        diff: Some(mutation.files.iter().map(|file| file.patch.as_str()).collect()),
    };
    requester.seek_approval(&risk, &consequences)
}
