//! Works out which entries are a command's, and gives them one id.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use rusqlite::Connection;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;

use super::batch::list_if_undoable;
use super::{Recorder, RunningCommand};
use crate::History;
use crate::range::{NetChange, moves};
use crate::store::changes::{self, Cover};
use crate::store::operations::{Attribution, Author, Operation, OperationKind, OperationStatus};
use crate::store::{Change, repositories};

/// File times come from a coarse kernel clock, which can lag the system's by one tick.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// What changed while a command ran, and may be its work.
#[derive(Default)]
pub struct CommandChanges {
    /// The id that stands for all the changes, if there are any.
    pub mutation_id: Option<String>,
    pub net: NetChange,
    /// The paths that changed, or may have, in a way that cannot be taken back.
    pub not_covered: Vec<WorkspacePath>,
    /// The files that changed while both this command and another agent's tool ran.
    pub contested: Vec<WorkspacePath>,
}

impl History {
    /// Gathers the entries of a command that has ended. The caller has just recorded its last
    /// changes, and still holds the lock.
    pub fn changes_of_command(
        &self,
        db: &Connection,
        command: &RunningCommand,
    ) -> Result<CommandChanges> {
        let author = if command.is_in_foreground { Author::Command } else { Author::Unknown };
        let since_start = command.operation.number..i64::MAX;
        let mut entries = Vec::new();
        let mut not_covered = Vec::new();
        for entry in command.operation.entries_among(db, since_start.clone(), author)? {
            let uncovered = changes::with_cover(db, entry.number, Cover::NotCovered)?;
            not_covered.extend(uncovered.into_iter().map(|change| change.path));
            if changes::any_within(db, entry.number, &WorkspacePath::root())?
                || !repositories::changes(db, entry.number)?.is_empty()
            {
                entries.push(entry);
            }
        }
        not_covered.sort();
        not_covered.dedup();

        let mutation_id = match &entries[..] {
            [] => None,
            [only] if only.author() == Some(author) => Some(only.id.clone()),
            _ => Some(self.join_entries(db, &command.operation, author, &entries)?),
        };
        let mut contested = Vec::new();
        if command.is_in_foreground {
            let unknown = command.operation.entries_among(db, since_start, Author::Unknown)?;
            let unknown: Vec<_> =
                unknown.into_iter().filter(|entry| !entry.is_by_an_agent()).collect();
            contested.extend(NetChange::of(db, &unknown)?.files().cloned());
        }
        Ok(CommandChanges {
            mutation_id,
            net: NetChange::of(db, &entries)?,
            not_covered,
            contested,
        })
    }

    /// Adds a mutation that stands for a command's entries, and is listed in their place.
    fn join_entries(
        &self,
        db: &Connection,
        command: &Operation,
        author: Author,
        entries: &[Operation],
    ) -> Result<String> {
        let attribution = Attribution {
            author: Some(author),
            task: self.others.active_task(db)?,
            ..command.attribution.clone()
        };
        let mut whole =
            Operation::begin(db, OperationKind::Mutation, &command.summary, &attribution)?;
        whole.set_status(db, OperationStatus::Succeeded)?;
        whole.set_span(db, command.number)?;
        for part in entries.iter().filter(|entry| entry.author() == Some(author)) {
            Operation::set_listed(db, part.number, false)?;
        }
        Ok(whole.id)
    }
}

impl Recorder {
    /// Takes out of undo's reach the files that a command has moved into view.
    ///
    /// A new file that is older than the command came from where the history does not look, such as
    /// an ignored folder. Undoing its arrival would remove it from the project altogether.
    pub(super) fn uncover_files_moved_in(&self, entry: &Operation) -> Result<()> {
        let moved_in = self.store.read(|db| {
            // What arrived before the newest command began is in an earlier entry.
            let Some(newest) = self.others.running_commands(db)?.pop() else {
                return Ok(Vec::new());
            };
            let since_1970 = newest.operation.started.as_millisecond().unsigned_abs();
            let start = SystemTime::UNIX_EPOCH + Duration::from_millis(since_1970);
            let is_old_arrival = |change: &&Change| {
                let birth = || self.workspace.absolute(&change.path).metadata()?.created();
                !change.before.exists()
                    && change.after.hash().is_some()
                    && birth().is_ok_and(|birth| birth + CLOCK_LAG < start)
            };

            let changes = changes::undoable(db, entry.number)?;
            let mut arrivals: Vec<Change> =
                changes.iter().filter(is_old_arrival).cloned().collect();
            if !arrivals.is_empty() {
                let paths: HashSet<_> = arrivals.iter().map(|change| change.path.clone()).collect();
                let moves = moves::find(db, &changes, |path| paths.contains(path));
                arrivals.retain(|change| !moves.contains_key(&change.path));
            }
            Ok(arrivals)
        })?;
        if moved_in.is_empty() {
            return Ok(());
        }

        self.store.write(Durability::Deferred, |db| {
            for change in &moved_in {
                changes::insert(db, entry.number, change, Cover::NotCovered)?;
            }
            list_if_undoable(db, entry)
        })
    }
}
