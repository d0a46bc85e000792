//! Finishes a command after its process has ended. Its changes become a mutation, the guards set
//! aside what it must not leave behind, and its outcome is stored.

use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Result};
use workgate_base::wording;
use workgate_history::store::GitChange;
use workgate_history::store::operations::{Operation, OperationStatus};

use super::record::save_output;
use super::session::Session;
use super::{CommandRecord, Commands};

/// How long the end of a command waits before it is tried again in a store that has failed.
const STORE_RETRY_INTERVAL: Duration = Duration::from_millis(500);

impl Commands {
    /// Records the command's changes, output and final status, and runs the guards if it was
    /// sandboxed. No caller is there to take an error, so a failure becomes a note or is logged.
    pub(super) fn settle(
        &self,
        session: &Session,
        mut record: CommandRecord,
        status: OperationStatus,
    ) {
        let outputs = session.streams.outputs();
        if status != OperationStatus::Succeeded {
            record.details.add_notes(self.notes_on_failure(session, &outputs));
        }
        self.after_git_run(
            &session.id,
            &session.git_before,
            record.details.exit,
            &mut record.details,
        );

        let mut outcome = self.keep_trying(&mut record, Self::capture_changes);
        if outcome.is_ok() && session.prepared.confinement.mechanism.confines() {
            outcome = self.guard_code_hooks(&mut record, &session.hooks_before);
        }
        if let Err(error) = outcome {
            let note = format!("Its changes may not all be on record: {}.", error.message);
            record.details.notes.push(note);
        }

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

    /// Records the command's last changes, and gives all of them one id.
    pub(super) fn capture_changes(&self, record: &mut CommandRecord) -> Result<()> {
        let _lock = self.history.record(&CallContext::default())?;
        let has_entries = self.store.read(Operation::latest_number)? > record.operation.number;
        let durability = if has_entries { Durability::Synced } else { Durability::Deferred };

        self.store.write(durability, |db| {
            let stored = CommandRecord::get(db, &record.operation.id)?;
            if stored.details.is_recorded {
                // Another runtime has adopted the same orphan.
                *record = stored;
                return Ok(());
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
            if !changes.contested.is_empty() {
                details.add_notes([format!(
                    "Another agent's tool ran at the same time, so the author of the changes to {} \
                     is unknown, and they are not among changedFiles.",
                    wording::list_at_most(&changes.contested, 10)
                )]);
            }
            details.mutation_id = changes.mutation_id;
            record.save(db)
        })
    }
}
