//! Finishes a command after its process has ended. Its changes become a mutation, the guards set
//! aside what it must not leave behind, and its outcome is stored.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_history::edit::diff;
use workgate_history::store::Change;
use workgate_history::store::operations::{
    Operation, OperationKind, OperationStatus, changes_after,
};
use workgate_sandbox::Mechanism;
use workgate_workspace::tree::Listing;
use workgate_workspace::{Repository, WorkspacePath};

use super::commits::PendingCommit;
use super::git_guard::GitFiles;
use super::hook_guard::CodeHooks;
use super::preparation::PreparedCommand;
use super::record::save_output;
use super::{CapturedOutput, CommandRecord, CommandRequest, Commands, digest};
use crate::approval::Permit;
use crate::approval::risk::git::GitDirAccess;

/// File times come from a coarse kernel clock, which can lag the system's by one tick.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// `StateBeforeRun` is what the sandbox and the workspace were like when a command started, as far
/// as the guards and the command's record need to know.
pub struct StateBeforeRun {
    mechanism: Mechanism,
    has_network: bool,
    time: SystemTime,
    hooks: CodeHooks,
    repositories: Vec<Repository>,
    /// The repositories' files before the run. It is `None` if mounts keep the run from writing to
    /// the repositories and code hooks that exist.
    git_files: Option<GitFiles>,
    /// The repository that the command commits to, if it makes a commit.
    pending_commit: Option<PendingCommit>,
}

impl StateBeforeRun {
    pub fn new(
        commands: &Commands,
        listing: &Listing,
        request: &CommandRequest,
        prepared: &PreparedCommand,
        permit: &Permit,
    ) -> Self {
        let is_protected = prepared.mechanism.protects_parts_of_the_workspace()
            && prepared.git_need == GitDirAccess::Read;
        Self {
            mechanism: prepared.mechanism,
            has_network: permit.has_network(),
            time: SystemTime::now(),
            pending_commit: commands.before_commit(request, listing),
            hooks: CodeHooks::of(&commands.workspace, listing),
            repositories: listing.repositories.values().cloned().collect(),
            git_files: (!is_protected).then(|| GitFiles::of(listing.repositories.values())),
        }
    }
}

impl Commands {
    /// Records the command's changes, output and final status, and runs the guards if it was
    /// sandboxed. No caller is there to take an error, so a failure becomes a note or is logged.
    pub(super) fn settle(
        &self,
        mut record: CommandRecord,
        status: OperationStatus,
        state_before: &StateBeforeRun,
        outputs: &[CapturedOutput; 2],
    ) {
        if status != OperationStatus::Succeeded {
            record.details.notes.extend(digest::sandbox_notes(
                outputs,
                state_before.mechanism,
                state_before.has_network,
            ));
        }
        let outcome = if state_before.mechanism.confines() {
            self.capture_and_guard(&mut record, state_before)
        } else {
            self.capture_changes(&mut record).map(drop)
        };
        if let Err(error) = outcome {
            record
                .details
                .notes
                .push(format!("Its changes may not all be on record: {}.", error.message));
        }

        let committed =
            state_before.pending_commit.as_ref().filter(|_| status == OperationStatus::Succeeded);
        record.details.commit = committed.and_then(|pending| self.after_commit(pending));
        record.generation = None;
        let saved = self.store.write(Durability::Deferred, |db| {
            for (stream, captured) in
                outputs.iter().enumerate().filter(|(_, captured)| captured.len() > 0)
            {
                save_output(db, record.operation.number, stream, captured)?;
            }
            record.operation.set_status(db, status)?;
            record.save(db)
        });
        if let Err(error) = saved {
            tracing::error!("the end of a command could not be recorded: {}", error.message);
        }
    }

    /// Records what has changed since the command began as one mutation, and returns the changes.
    pub(super) fn capture_changes(&self, record: &mut CommandRecord) -> Result<Vec<Change>> {
        let Some(generation) = record.generation else {
            return Ok(Vec::new());
        };
        let (difference, _lock) = self.checkpoints.difference_since(generation)?;
        let durability =
            if difference.changes.is_empty() { Durability::Deferred } else { Durability::Synced };

        self.store.write(durability, |db| {
            let stored = CommandRecord::get(db, &record.operation.id)?;
            if stored.generation.is_none() {
                // Another runtime has adopted the same orphan.
                *record = stored;
                return Ok(Vec::new());
            }
            let recorded = changes_after(db, record.operation.number)?;
            let mut changes = without_recorded(difference.changes, recorded);
            let mut not_covered = difference.not_covered;
            not_covered.extend(self.take_moved_in(&mut changes, record.operation.started));

            let is_shared =
                record.details.is_shared || record.operation.overlaps_another_command(db)?;
            let details = &mut record.details;
            details.is_shared = is_shared && !changes.is_empty();
            details.not_covered = not_covered.iter().map(ToString::to_string).collect();
            let files = changes.iter().filter(|change| change.affects_a_file());
            details.changed_files = files.map(|change| change.path.to_string()).collect();

            if !changes.is_empty() {
                let mut mutation =
                    Operation::begin(db, OperationKind::Mutation, &record.operation.summary)?;
                mutation.set_changes(db, &changes)?;
                mutation.set_status(db, OperationStatus::Succeeded)?;
                details.mutation_id = Some(mutation.id);
            }
            record.generation = None;
            record.save(db).map(|()| changes)
        })
    }

    /// Removes from `changes` the files that were moved into view, and returns their paths.
    ///
    /// A new file that is older than the run came from where the baseline does not look, such as an
    /// ignored folder. Undoing its arrival would delete the only copy.
    fn take_moved_in(&self, changes: &mut Vec<Change>, start: Timestamp) -> Vec<WorkspacePath> {
        let start =
            SystemTime::UNIX_EPOCH + Duration::from_millis(start.as_millisecond().unsigned_abs());
        let renames = diff::find_renames(changes);
        let is_moved_in = |change: &&Change| {
            let birth = || self.workspace.absolute(&change.path).metadata()?.created();
            !change.before.exists()
                && change.after.hash().is_some()
                && !renames.contains_key(&change.path)
                && birth().is_ok_and(|birth| birth + CLOCK_LAG < start)
        };
        let moved_in: Vec<_> =
            changes.iter().filter(is_moved_in).map(|change| change.path.clone()).collect();
        changes.retain(|change| moved_in.binary_search(&change.path).is_err());
        moved_in
    }

    /// Records the command's changes, and takes back those that would make git or the user's other
    /// programs run code.
    fn capture_and_guard(
        &self,
        record: &mut CommandRecord,
        state_before: &StateBeforeRun,
    ) -> Result<()> {
        let git_notes = self.guard_git(record, state_before);
        record.details.notes.extend(git_notes);

        let new_hooks = self.new_hooks(record, &state_before.hooks)?;
        let mut edits = self.capture_changes(record)?;
        // Where mounts protect the hooks, only the user can have edited a hook.
        let is_exposed = state_before.git_files.is_some();
        edits.retain(|change| is_exposed && change.path.runs_code() && change.after.is_leaf());
        self.set_aside(record, &new_hooks, &edits)
    }

    /// Runs the git guard on the repositories that the command created or could write to, and
    /// returns the guard's notes.
    fn guard_git(&self, record: &CommandRecord, state_before: &StateBeforeRun) -> Vec<String> {
        let listing = self.tree.listing();
        let is_new = |repository: &&Repository| {
            state_before.repositories.iter().all(|old| old.git_dir != repository.git_dir)
                && !is_older_than(repository, state_before.time)
        };
        let mut suspects: Vec<_> = listing.repositories.values().filter(is_new).collect();
        if state_before.git_files.is_some() {
            suspects.extend(&state_before.repositories);
        }
        // A new worktree of an old repository shares that repository's files. Without a snapshot
        // they would all look new, so the worktree is left out.
        let is_shared = |repository: &&Repository| {
            state_before.repositories.iter().any(|old| old.common_dir == repository.common_dir)
        };
        suspects.retain(|repository| state_before.git_files.is_some() || !is_shared(repository));

        let Some(first_suspect) = suspects.first() else {
            return Vec::new();
        };
        let context = CallContext::default();
        let git = self.tree.git(first_suspect, &context);
        let aside = self.store.folder().join("set-aside").join(&record.operation.id);
        let nothing = GitFiles::default();
        state_before.git_files.as_ref().unwrap_or(&nothing).enforce(
            &GitFiles::of(suspects),
            &git,
            &aside,
        )
    }
}

/// Returns whether the repository was there before `time`. A repository that was only moved, or
/// that came into view, is the user's own.
fn is_older_than(repository: &Repository, time: SystemTime) -> bool {
    let parts = ["HEAD", "config", "hooks"]
        .map(|part| workgate_base::platform::status_at(&repository.git_dir.join(part)));
    parts.into_iter().flatten().all(|part| {
        let changed = Duration::from_nanos(part.changed.unsigned_abs());
        SystemTime::UNIX_EPOCH + changed + CLOCK_LAG < time
    })
}

/// Leaves out of a command's changes what other mutations recorded during its run. Where both
/// changed a path, the command's change begins at the state that the last mutation left.
fn without_recorded(mut changes: Vec<Change>, recorded: Vec<Change>) -> Vec<Change> {
    let mut latest: BTreeMap<_, _> =
        recorded.into_iter().map(|change| (change.path, change.after)).collect();
    changes.retain_mut(|change| {
        if let Some(left) = latest.remove(&change.path) {
            change.before = left;
        }
        change.before != change.after
    });
    changes
}
