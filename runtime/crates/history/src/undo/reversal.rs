//! Gathers what an undo or a restore does to each path, and the conflicts in its way.

use std::collections::BTreeMap;
use std::fmt::Display;

use workgate_base::error::{Code, Error, Result};
use workgate_base::risk::Category;
use workgate_base::wording;
use workgate_workspace::WorkspacePath;

use crate::edit::{ContentSource, Plan, PlannedEntry};
use crate::store::{PathState, blobs};

/// The work of an undo or a restore. It is planned as if by force, and refused at the end if there
/// were conflicts and no force was asked for.
#[derive(Default)]
pub(super) struct Reversal {
    /// What each path goes back to, until that has been added to the plan.
    pub entries: BTreeMap<WorkspacePath, PlannedEntry>,
    /// What happened to each file or ref that is in conflict, worded to follow its name.
    conflicts: BTreeMap<String, String>,
    /// What force would do that neither the diff nor the conflicts' names show, worded to follow
    /// "it".
    pub effects_of_force: Vec<String>,
    /// Whether something could not go back, so that no entry counts as undone.
    pub is_incomplete: bool,
}

impl Reversal {
    pub(super) fn add_conflict(&mut self, subject: impl Display, reason: String) {
        self.conflicts.entry(subject.to_string()).or_insert(reason);
    }

    pub(super) fn has_conflict(&self, subject: impl Display) -> bool {
        self.conflicts.contains_key(&subject.to_string())
    }

    /// Notes that a path cannot go back to `state` without overwriting a later change.
    pub(super) fn overwrite(&mut self, path: &WorkspacePath, reason: String, state: PathState) {
        self.add_conflict(path, reason);
        self.entries.insert(path.clone(), PlannedEntry::stored(state));
    }

    /// Moves the entries so far into the plan.
    pub(super) fn add_to(&mut self, plan: &mut Plan<'_>) -> Result<()> {
        let mut entries = std::mem::take(&mut self.entries);
        let planned = entries.len();
        leave_out_what_is_gone(&mut entries, plan)?;
        self.is_incomplete |= entries.len() < planned;

        // The deepest paths go first, so that a folder is empty by the time that it is looked at.
        for (path, entry) in entries.iter().rev() {
            let now = plan.planned_state(path)?;
            if now.is_leaf() || (!entry.state.is_folder() && plan.is_empty_folder(path)?) {
                plan.remove(path)?;
            }
        }
        for (path, entry) in entries.into_iter().filter(|(_, entry)| entry.state.exists()) {
            if entry.state.is_leaf() && plan.planned_state(&path)?.is_folder() {
                return Err(conflict(&format!("{path} is now a folder with other files in it")));
            }
            plan.set(&path, entry).map_err(|error| match error.code {
                Code::AlreadyExists => conflict(&error.message),
                _ => error,
            })?;
        }
        Ok(())
    }

    /// Completes the plan. Conflicts are an error, unless `force` is set, which makes the plan need
    /// approval.
    pub(super) fn finish(mut self, plan: &mut Plan<'_>, force: bool) -> Result<()> {
        if force {
            let effect = match wording::list(self.conflicts.keys()) {
                names if names.is_empty() => {
                    "goes back by force, although nothing conflicts".to_owned()
                }
                names => format!(
                    "removes all later changes to {names}, not only those that conflict; they are \
                     kept, so this can be undone"
                ),
            };
            for effect in [effect].into_iter().chain(self.effects_of_force.drain(..)) {
                plan.add_hazard(Category::DestructiveChange, effect);
            }
        } else if !self.conflicts.is_empty() {
            let reasons = self.conflicts.iter().map(|(name, reason)| format!("{name} {reason}"));
            return Err(conflict(&wording::list_at_most(reasons, 20)));
        }
        self.add_to(plan)?;
        if self.is_incomplete {
            plan.undone_entries.clear();
        }
        Ok(())
    }
}

/// Drops the entries whose content was too large or too special to keep, and names them in a note,
/// so that the other paths can still go back.
fn leave_out_what_is_gone(
    entries: &mut BTreeMap<WorkspacePath, PlannedEntry>,
    plan: &mut Plan<'_>,
) -> Result<()> {
    let gone = plan.store.read(|db| {
        let mut gone = Vec::new();
        for (path, entry) in entries.iter() {
            let is_available = match (&entry.state, &entry.content) {
                (PathState::Opaque { .. }, ContentSource::Stored) => false,
                (PathState::File { hash, .. }, ContentSource::Stored) => {
                    blobs::contains(db, *hash)?
                }
                _ => true,
            };
            if !is_available {
                gone.push(path.clone());
            }
        }
        Ok(gone)
    })?;
    if !gone.is_empty() {
        entries.retain(|path, _| gone.binary_search(path).is_err());
        let paths = wording::list_at_most(gone, 10);
        plan.note(format!("Not brought back, as it was not kept: {paths}."));
    }
    Ok(())
}

fn conflict(reasons: &str) -> Error {
    Error::new(
        Code::Conflict,
        format!("nothing was changed, because {reasons}"),
        "If a later mutation made those edits, undo that first; operation_read lists them. Else \
         edit the files by hand, or take back only others with `paths`. \
         force: true removes all later edits to these files, and needs the user's approval.",
    )
}
