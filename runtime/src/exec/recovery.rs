//! Handles orphans: commands whose runtime died while they ran. An orphan's outcome is unknown, and
//! Workgate never guesses it.

use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_base::wording;
use workgate_history::store::operations::{Operation, OperationKind, OperationStatus};
use workgate_workspace::WorkspacePath;

use super::record::Observation;
use super::{CommandRecord, CommandRequest, Commands};
use crate::approval::Caller;

impl Commands {
    /// Gives the status `OutcomeUnknown` to the unfinished commands of runtimes that are gone. It
    /// records what has changed since each command began, so that those changes can be undone too.
    pub fn adopt_orphans(&self) -> Result<()> {
        let store = &self.store;
        let unfinished = store.read(Operation::unfinished)?;
        for operation in unfinished.into_iter().filter(|found| found.kind == OperationKind::Command)
        {
            let id = operation.id.clone();
            let mut record = store.read(|db| CommandRecord::of(db, operation))?;
            if self.instance.is_runtime_alive(&record.runtime) {
                continue;
            }
            // The status is set last, so that whoever sees it also sees the changes.
            self.capture_changes(&mut record)?;
            store.write(Durability::Deferred, |db| {
                // If several runtimes notice the orphan at once, only the first finds it still
                // under way.
                let mut record = CommandRecord::get(db, &id)?;
                if record.operation.status.is_under_way() {
                    record.details.notes.extend(notes_on_orphan(&record));
                    record.operation.set_status(db, OperationStatus::OutcomeUnknown)?;
                    record.save(db)?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Looks at what can still be seen of an orphan, and stores that as its observation. The status
    /// stays unknown.
    pub fn reobserve(&self, id: &str) -> Result<CommandRecord> {
        let mut record = self.record(id)?;
        if record.operation.status != OperationStatus::OutcomeUnknown {
            return Ok(record);
        }
        let process = match record.details.pid.map(workgate_base::platform::is_process_gone) {
            None => "it may never have started",
            Some(true) => "its process is gone, and left no exit code",
            Some(false) => "a process has its id, which proves nothing, since ids are reused",
        };
        let changed = wording::count(record.details.changed_files.len(), "file");
        record.details.observation = Some(Observation {
            time: jiff::Timestamp::now(),
            finding: format!("{process}; {changed} changed between its start and the restart"),
        });
        self.store.write(Durability::Synced, |db| record.save(db))?;
        Ok(record)
    }

    /// Gives an orphan the outcome that the caller has worked out, if a person agrees.
    pub fn reconcile(
        &self,
        caller: &Caller,
        id: &str,
        status: OperationStatus,
        reason: &str,
    ) -> Result<CommandRecord> {
        let (record, observation) = self.observed(id)?;
        let summary = record.operation.summary;
        let consequences = Consequences {
            effects: vec![
                format!("records `{summary}` as {status}, although Workgate did not see it end"),
                format!("the agent's reason: {}", wording::shorten(reason, 2000)),
                format!("last observed: {}", observation.finding),
            ],
            ..Consequences::default()
        };
        let risk = Risk::new(format!("reconcile {id} as {status}"), [Category::RecordChange]);
        self.approvals.permit(&self.workspace, caller, &risk, None, || consequences.clone())?;

        // The record may have changed while the person was deciding.
        let (mut record, _) = self.observed(id)?;
        record.details.reconciled_because = Some(reason.to_owned());
        self.store.write(Durability::Synced, |db| {
            record.operation.set_status(db, status)?;
            record.save(db)
        })?;
        Ok(record)
    }

    /// Refuses to repeat an orphan until the caller has looked at it with `reobserve`, because it
    /// may already have done its work. Returns the notes to show with the new run.
    pub(super) fn refuse_silent_rerun(&self, request: &CommandRequest) -> Result<Vec<String>> {
        self.adopt_orphans()?;
        let latest = self.store.read(|db| CommandRecord::latest_with_key(db, request.key()))?;
        let Some(record) =
            latest.filter(|record| record.operation.status == OperationStatus::OutcomeUnknown)
        else {
            return Ok(Vec::new());
        };
        let id = record.operation.id;
        match record.details.observation {
            Some(_) => Ok(vec![format!("This repeats {id}, whose outcome is unknown.")]),
            None => Err(Error::new(
                Code::Conflict,
                format!(
                    "this command was running as {id} when Workgate stopped, and its outcome is \
                     unknown"
                ),
                format!(
                    "Call operation_recovery with action=reobserve and operationId={id} to see \
                     what it did. After that you can run it again."
                ),
            )),
        }
    }

    /// Returns an orphan's record and observation, or an error if it cannot be reconciled.
    fn observed(&self, id: &str) -> Result<(CommandRecord, Observation)> {
        let record = self.record(id)?;
        let (problem, hint) = match (record.operation.status, record.details.observation.clone()) {
            (OperationStatus::OutcomeUnknown, Some(observation)) => {
                return Ok((record, observation));
            }
            (OperationStatus::OutcomeUnknown, None) => {
                ("has not been looked at".to_owned(), "Call action=reobserve first.")
            }
            (status, _) => {
                (format!("is known to be {status}"), "Only an unknown outcome can be reconciled.")
            }
        };
        Err(Error::new(Code::Conflict, format!("{id} {problem}"), hint))
    }
}

/// Returns the warnings about an orphan's changes. By now those may just as well be the user's, so
/// a code hook among them is only named, and is not removed.
fn notes_on_orphan(record: &CommandRecord) -> Vec<String> {
    let files = &record.details.changed_files;
    let paths = files.iter().filter_map(|file| WorkspacePath::root().join(file));
    let hooks = wording::list_at_most(paths.filter(WorkspacePath::runs_code), 10);

    let mut notes = Vec::new();
    if !files.is_empty() {
        notes.push("changedFiles also holds what others changed until the restart.".to_owned());
    }
    if !hooks.is_empty() {
        notes.push(format!("Tell the user that it may have written {hooks}, which runs code."));
    }
    notes
}
