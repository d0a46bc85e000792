//! This module is the only way to change the user's files. A change is first built in memory as a
//! [`Plan`], then recorded in a journal, and then committed by renaming files into place.

mod cells;
mod commit;
pub mod diff;
mod entry;
mod hunks;
mod indents;
mod journal;
pub(crate) mod line_diff;
mod line_table;
mod nearest;
mod operation;
pub mod patch;
mod plan;
mod replace;
mod stage;
mod substitution;
mod summary;
#[cfg(test)]
mod tests;
mod wide_replace;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_base::wording;
use workgate_workspace::git::FileDiff;
use workgate_workspace::{Workspace, WorkspacePath};

pub use self::cells::CellEdit;
pub use self::entry::{ContentSource, PlannedEntry};
use self::journal::Journal;
pub use self::operation::{PatchAction, PatchOperation, SHORT_HASH_DIGITS};
pub use self::plan::{Plan, changed_meanwhile};
pub use self::replace::{ExpectedMatches, Replacement};
pub use self::summary::{EditSummary, Sample};
pub use self::wide_replace::{FileSurvey, WideReplacement};
use crate::git;
use crate::git::write::IfMoved;
use crate::record::Recorder;
use crate::store::{Change, GitChange, Store, WriteLock};

/// The party that wants a change to the files. The editor knows nothing of policy or of approvers:
/// it asks through this trait before it commits a risky change.
pub trait Requester {
    /// Returns the deadline and cancellation of the call that wants the change.
    fn context(&self) -> &CallContext;

    /// Returns the name of the program that asks.
    fn client(&self) -> &str;

    /// Whether an agent asks, and not the person.
    fn is_agent(&self) -> bool;

    /// Succeeds if the change may go ahead. It can block until a person has answered.
    fn seek_approval(&self, risk: &Risk, consequences: &Consequences) -> Result<()>;
}

/// The editor changes one workspace's files and records each change. A change happens wholly or not
/// at all.
pub struct Editor {
    workspace: Arc<Workspace>,
    store: Arc<Store>,
    recorder: Arc<Recorder>,
    /// Whether the journals from before this runtime started have been settled. A later commit
    /// that dies leaves a mark on the lock, which only a power cut can lose.
    has_settled_old_journals: AtomicBool,
    /// The journals of this runtime's latest commits, which wait to be deleted.
    complete_journals: Mutex<Vec<Journal>>,
    /// Messages about commits that were rolled back after a crash, kept until a caller takes them.
    recovery_notices: Mutex<Vec<String>>,
}

/// Whether a change is carried out or only previewed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EditMode {
    Apply,
    DryRun,
}

/// A report of what a transaction did, or in a dry run would do.
pub struct Mutation {
    /// The id in the log of operations. It is `None` for a dry run, and when nothing had to change.
    pub id: Option<String>,
    /// The change to each path, folders included, sorted by path.
    pub changes: Vec<Change>,
    /// The diff of each changed file.
    pub files: Vec<FileDiff>,
    /// The changes to git's refs and index, which only an undo or a restore makes.
    pub git: Vec<GitChange>,
    /// Messages for the caller about what the diffs do not show.
    pub notes: Vec<String>,
}

impl EditMode {
    pub fn dry_run_if(is_dry_run: bool) -> Self {
        if is_dry_run { Self::DryRun } else { Self::Apply }
    }
}

impl Editor {
    pub(crate) fn new(
        workspace: Arc<Workspace>,
        store: Arc<Store>,
        recorder: Arc<Recorder>,
    ) -> Self {
        Self {
            workspace,
            store,
            recorder,
            has_settled_old_journals: AtomicBool::new(false),
            complete_journals: Mutex::default(),
            recovery_notices: Mutex::default(),
        }
    }

    /// Whether the journal holds any commit. A power cut may have left that one's temp files.
    pub fn has_journal(&self) -> Result<bool> {
        Ok(!self.store.read(Journal::load_all)?.is_empty())
    }

    /// Whether an incomplete commit changes this path, or a folder above it.
    pub fn is_in_open_commit(&self, path: &WorkspacePath) -> Result<bool> {
        let journals = self.store.read(Journal::load_all)?;
        let open = journals.iter().filter(|journal| !journal.is_complete());
        Ok(open.flat_map(Journal::changes).any(|change| path.is_within(&change.path)))
    }

    /// Takes the write lock, and then cleans up or rolls back any commit whose runtime died.
    pub fn lock(&self, context: &CallContext) -> Result<WriteLock<'_>> {
        let lock = self.store.lock(context)?;
        if self.store.has_open_commit() || !self.has_settled_old_journals.load(Ordering::Relaxed) {
            let notices = journal::settle_all(self, &lock)?;
            self.recovery_notices.lock().extend(notices);
            self.has_settled_old_journals.store(true, Ordering::Relaxed);
        }
        Ok(lock)
    }

    /// Returns the messages about rollbacks that no caller has taken yet.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.recovery_notices.lock())
    }

    /// Plans a change with `build` and carries it out, wholly or not at all. Planning happens
    /// under the lock, so two edits of one file both land.
    pub fn transact(
        &self,
        requester: &dyn Requester,
        summary: &str,
        mode: EditMode,
        build: impl FnOnce(&mut Plan<'_>) -> Result<()>,
    ) -> Result<Mutation> {
        let mut lock = self.lock(requester.context())?;
        let mut plan = Plan::new(&self.workspace, &self.store, requester.context());
        build(&mut plan)?;

        let mut mutation = plan.preview();
        let hazards = plan.hazards();
        if mode == EditMode::DryRun {
            for (_, effect) in &hazards {
                mutation.notes.push(format!("Needs approval: it {effect}."));
            }
            return Ok(mutation);
        }
        if mutation.changes.is_empty() && mutation.git.is_empty() {
            return Ok(mutation);
        }

        if !hazards.is_empty() {
            // A person may take long to answer, and other calls must not wait for that. The commit
            // fails if the planned files have changed in the meantime.
            drop(lock);
            ask_for_approval(requester, summary, &plan, &mutation, hazards)?;
            lock = self.lock(requester.context())?;
        }

        let committed = commit::commit(self, &plan, summary, Some(requester.client()), &lock)?;
        mutation.id = Some(committed.mutation_id);
        mutation.notes.extend(committed.notes);
        Ok(mutation)
    }

    /// Runs `inspect` on a new plan under the lock, and discards the plan. A caller can learn in
    /// this way whether a change would be refused, before it does slow work for that change.
    pub fn with_trial_plan<T>(
        &self,
        context: &CallContext,
        inspect: impl FnOnce(&mut Plan<'_>) -> Result<T>,
    ) -> Result<T> {
        let _lock = self.lock(context)?;
        inspect(&mut Plan::new(&self.workspace, &self.store, context))
    }

    /// Carries out changes to git's refs and index. This cannot be cancelled half-way.
    fn write_to_git(&self, changes: &[GitChange], if_moved: IfMoved) -> Result<()> {
        let context = CallContext::default();
        for group in changes.chunk_by(GitChange::is_beside) {
            let folder = &group[0].repository;
            if let Some(git) =
                git::open(&self.workspace, &self.recorder.file_list, folder, &context)
            {
                git::write::apply(&git, group, if_moved)?;
            }
        }
        Ok(())
    }

    /// Plans and commits a change without asking anyone, whatever its hazards. This is meant for
    /// changes that remove a danger. Returns the mutation's id.
    pub(crate) fn transact_without_approval(
        &self,
        summary: &str,
        build: impl FnOnce(&mut Plan<'_>) -> Result<()>,
    ) -> Result<String> {
        let context = CallContext::default();
        let lock = self.lock(&context)?;
        let mut plan = Plan::new(&self.workspace, &self.store, &context);
        build(&mut plan)?;
        Ok(commit::commit(self, &plan, summary, None, &lock)?.mutation_id)
    }
}

/// Describes a risky plan to the requester, and succeeds if the plan is approved.
fn ask_for_approval(
    requester: &dyn Requester,
    summary: &str,
    plan: &Plan<'_>,
    mutation: &Mutation,
    hazards: Vec<(Category, String)>,
) -> Result<()> {
    let (categories, mut effects): (Vec<_>, Vec<_>) = hazards.into_iter().unzip();
    effects.push(format!("changes {}", diff::summarize(&mutation.files)));
    effects
        .extend(GitChange::describe(&mutation.git).iter().map(|change| format!("sets {change}")));
    let paths = wording::list_at_most(mutation.files.iter().map(|file| &file.path), 10);
    let risk = Risk::new(format!("{summary}: {paths}"), categories);

    let consequences = Consequences {
        effects,
        state_hash: plan.fingerprint(),
        is_undoable: plan.unrecoverable_files().is_empty(),
        command: None,
        diff: Some(mutation.files.iter().map(|file| file.patch.as_str()).collect()),
    };
    requester.seek_approval(&risk, &consequences)
}
