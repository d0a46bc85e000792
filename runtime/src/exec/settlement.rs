//! Finishes a command after its process has ended. Its changes become a mutation, the guards set
//! aside what it must not leave behind, and its outcome is stored.

use std::time::{Duration, SystemTime};

use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Result};
use workgate_history::store::operations::{Operation, OperationStatus};
use workgate_history::store::{Change, GitChange};
use workgate_sandbox::Mechanism;
use workgate_workspace::Repository;
use workgate_workspace::tree::Listing;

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

/// How long the end of a command waits before it is tried again in a store that has failed.
const STORE_RETRY_INTERVAL: Duration = Duration::from_millis(500);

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

    /// Whether the run can write to the repositories and code hooks that exist.
    pub fn is_git_exposed(&self) -> bool {
        self.git_files.is_some()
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
            self.keep_trying(&mut record, Self::capture_changes).map(drop)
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
        let saved = self.keep_trying(&mut record, |commands, record| {
            commands.store.write(Durability::Deferred, |db| {
                for (stream, captured) in outputs.iter().enumerate() {
                    if captured.len() > 0 {
                        save_output(db, record.operation.number, stream, captured)?;
                    }
                }
                record.operation.set_status(db, status)?;
                record.save(db)
            })
        });
        if let Err(error) = saved {
            tracing::error!("the end of a command could not be recorded: {}", error.message);
        }
    }

    /// Repeats a step while the store fails, as it does on a full disk, so that the command ends
    /// once there is room again. The record changes only if the step succeeds.
    fn keep_trying<T>(
        &self,
        record: &mut CommandRecord,
        step: impl Fn(&Self, &mut CommandRecord) -> Result<T>,
    ) -> Result<T> {
        loop {
            let mut attempt = record.clone();
            let error = match step(self, &mut attempt) {
                Ok(value) => {
                    *record = attempt;
                    return Ok(value);
                }
                Err(error) => error,
            };

            // The record is gone for good if the store was damaged, and has been set aside.
            let stored = self.store.read(|db| CommandRecord::get(db, &record.operation.id));
            if error.code != Code::Io || stored.is_err_and(|error| error.code == Code::NotFound) {
                return Err(error);
            }
            std::thread::sleep(STORE_RETRY_INTERVAL);
        }
    }

    /// Records the command's last changes, gives all of them one id, and returns them.
    pub(super) fn capture_changes(&self, record: &mut CommandRecord) -> Result<Vec<Change>> {
        let _lock = self.history.record(&CallContext::default())?;
        let has_entries = self.store.read(Operation::latest_number)? > record.operation.number;
        let durability = if has_entries { Durability::Synced } else { Durability::Deferred };

        self.store.write(durability, |db| {
            let stored = CommandRecord::get(db, &record.operation.id)?;
            if stored.details.is_recorded {
                // Another runtime has adopted the same orphan.
                *record = stored;
                return Ok(Vec::new());
            }
            let changes =
                self.history.changes_of_command(db, &record.as_running(&self.instance))?;
            let is_shared =
                record.details.is_shared || record.operation.overlaps_another_command(db)?;

            let details = &mut record.details;
            details.is_recorded = true;
            details.is_shared = is_shared && changes.mutation_id.is_some();
            details.not_covered = changes.not_covered.iter().map(ToString::to_string).collect();
            details.changed_files = changes.net.files().map(ToString::to_string).collect();
            details.git_changes = GitChange::describe(&changes.net.git);
            details.mutation_id = changes.mutation_id;
            record.save(db).map(|()| changes.net.changes)
        })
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

        let mut edits = self.keep_trying(record, Self::capture_changes)?;
        let new_hooks = self.new_hooks(record, &state_before.hooks)?;
        // Where mounts protect the hooks, only the user can have edited a hook.
        let is_exposed = state_before.is_git_exposed();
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
