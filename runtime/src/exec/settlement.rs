//! What follows a run: its changes become a mutation, and what it must not leave is set aside.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_history::edit::diff;
use workgate_history::store::Change;
use workgate_history::store::operations::{Operation, OperationKind, Status, changes_after};
use workgate_sandbox::Mechanism;
use workgate_workspace::tree::Listing;
use workgate_workspace::{Repository, WorkspacePath};

use super::commits::Committing;
use super::git_guard::Snapshot;
use super::hook_guard::Hooks;
use super::preparation::Prepared;
use super::record::save_output;
use super::{Commands, Kept, Record, Request, digest};
use crate::approval::Permit;
use crate::approval::risk::git::Need;

/// A file system's clock runs a little behind.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// What the workspace was like before a run, as far as the guards need to know.
pub struct Before {
    mechanism: Mechanism,
    has_network: bool,
    time: SystemTime,
    hooks: Hooks,
    repositories: Vec<Repository>,
    /// `None` where mounts keep the run from writing to the repositories and hooks that exist.
    git_files: Option<Snapshot>,
    committing: Option<Committing>,
}

impl Before {
    pub fn new(
        commands: &Commands,
        listing: &Listing,
        request: &Request,
        prepared: &Prepared,
        permit: &Permit,
    ) -> Self {
        let is_protected =
            prepared.mechanism.protects_parts_of_the_workspace() && prepared.git_need == Need::Read;
        Self {
            mechanism: prepared.mechanism,
            has_network: permit.has_network(),
            time: SystemTime::now(),
            committing: commands.before_commit(request, listing),
            hooks: Hooks::of(&commands.workspace, listing),
            repositories: listing.repositories.values().cloned().collect(),
            git_files: (!is_protected).then(|| Snapshot::of(listing.repositories.values())),
        }
    }
}

impl Commands {
    pub(super) fn settle(
        &self,
        mut record: Record,
        status: Status,
        before: &Before,
        outputs: &[Kept; 2],
    ) {
        if status != Status::Succeeded {
            record.details.notes.extend(digest::sandbox_notes(
                outputs,
                before.mechanism,
                before.has_network,
            ));
        }
        let outcome = match before.mechanism.confines() {
            true => self.capture_and_guard(&mut record, before),
            false => self.capture_changes(&mut record).map(drop),
        };
        if let Err(error) = outcome {
            record
                .details
                .notes
                .push(format!("Its changes may not all be on record: {}.", error.message));
        }

        let committed = before.committing.as_ref().filter(|_| status == Status::Succeeded);
        record.details.commit = committed.and_then(|before| self.after_commit(before));
        record.generation = None;
        let saved = self.store.write(Durability::Deferred, |db| {
            for (stream, kept) in outputs.iter().enumerate().filter(|(_, kept)| kept.len() > 0) {
                save_output(db, record.operation.number, stream, kept)?;
            }
            record.operation.set_status(db, status)?;
            record.save(db)
        });
        if let Err(error) = saved {
            tracing::error!("the end of a command could not be recorded: {}", error.message);
        }
    }

    /// Records as one mutation what has changed since the command began.
    pub(super) fn capture_changes(&self, record: &mut Record) -> Result<Vec<Change>> {
        let Some(generation) = record.generation else {
            return Ok(Vec::new());
        };
        let (difference, _lock) = self.checkpoints.difference_since(generation)?;
        let durability =
            if difference.changes.is_empty() { Durability::Deferred } else { Durability::Synced };

        self.store.write(durability, |db| {
            let stored = Record::get(db, &record.operation.id)?;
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
            let files = changes.iter().filter(|change| change.is_of_a_file());
            details.changed_files = files.map(|change| change.path.to_string()).collect();

            if !changes.is_empty() {
                let mut mutation =
                    Operation::begin(db, OperationKind::Mutation, &record.operation.summary)?;
                mutation.set_changes(db, &changes)?;
                mutation.set_status(db, Status::Succeeded)?;
                details.mutation_id = Some(mutation.id);
            }
            record.generation = None;
            record.save(db).map(|()| changes)
        })
    }

    /// A new file that is older than the run came from where the baseline does not look, such as
    /// an ignored folder. To undo its arrival would be to delete the only copy.
    fn take_moved_in(&self, changes: &mut Vec<Change>, start: Timestamp) -> Vec<WorkspacePath> {
        let start =
            SystemTime::UNIX_EPOCH + Duration::from_millis(start.as_millisecond().unsigned_abs());
        let renames = diff::renames(changes);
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

    fn capture_and_guard(&self, record: &mut Record, before: &Before) -> Result<()> {
        let git_notes = self.guard_git(record, before);
        record.details.notes.extend(git_notes);

        let new_hooks = self.new_hooks(record, &before.hooks)?;
        let mut edits = self.capture_changes(record)?;
        // Where mounts protect the hooks, an edit of one can only be the user's.
        let is_exposed = before.git_files.is_some();
        edits.retain(|change| is_exposed && change.path.runs_code() && change.after.is_leaf());
        self.set_aside(record, &new_hooks, &edits)
    }

    fn guard_git(&self, record: &Record, before: &Before) -> Vec<String> {
        let listing = self.tree.listing();
        let is_new = |repository: &&Repository| {
            before.repositories.iter().all(|old| old.git_dir != repository.git_dir)
                && !is_older_than(repository, before.time)
        };
        let mut suspects: Vec<_> = listing.repositories.values().filter(is_new).collect();
        if before.git_files.is_some() {
            suspects.extend(&before.repositories);
        }
        // A new worktree of an old repository shares files with it, which are not new.
        let is_shared = |repository: &&Repository| {
            before.repositories.iter().any(|old| old.common_dir == repository.common_dir)
        };
        suspects.retain(|repository| before.git_files.is_some() || !is_shared(repository));

        let Some(any) = suspects.first() else {
            return Vec::new();
        };
        let context = CallContext::default();
        let git = self.tree.git(any, &context);
        let aside = self.store.folder().join("set-aside").join(&record.operation.id);
        let nothing = Snapshot::default();
        before.git_files.as_ref().unwrap_or(&nothing).enforce(&Snapshot::of(suspects), &git, &aside)
    }
}

/// A repository that was only moved, or came into view, is the user's own.
fn is_older_than(repository: &Repository, time: SystemTime) -> bool {
    let parts = ["HEAD", "config", "hooks"]
        .map(|part| workgate_base::platform::status_at(&repository.git_dir.join(part)));
    parts.into_iter().flatten().all(|part| {
        let changed = Duration::from_nanos(part.changed.unsigned_abs());
        SystemTime::UNIX_EPOCH + changed + CLOCK_LAG < time
    })
}

/// Where a mutation was recorded during the run, the command's share begins where that left off.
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
