//! Lists a workspace's operations for the Activity page.

use std::collections::HashSet;

use rusqlite::Connection;
use workgate_base::error::Result;
use workgate_history::range;
use workgate_history::store::operations::{Author, Operation, OperationKind};
use workgate_history::store::undone_entries;
use workgate_ipc_proto::{self as proto, PanelReply, WorkId};

use super::undo::PERSONS_CLIENT;
use super::work::{Titles, describe_task};
use crate::call::Project;
use crate::exec::CommandRecord;

/// A row names this many of its files.
const MAX_PATHS_IN_ROW: usize = 3;

/// This is more operations than a history has, and unlike `usize::MAX` it is a number to SQLite.
const NO_LIMIT: usize = i32::MAX as usize;

/// This makes the rows of one reply.
struct RowMaker<'a> {
    db: &'a Connection,
    search: &'a str,
    titles: Titles<'a>,
    undone: HashSet<i64>,
}

/// Returns the active task, and the latest operations that match the search.
pub fn list(project: &Project, search: &str, limit: usize) -> Result<PanelReply> {
    // Reading would create the database, which an empty timeline does not need.
    if !project.store.exists() {
        return Ok(PanelReply::Activity { operations: Vec::new(), task: None, has_more: false });
    }
    project.commands.adopt_orphans()?;
    project.tasks.adopt_orphans()?;

    let mut operations = project.store.read(|db| {
        let mut maker =
            RowMaker { db, search, titles: Titles::new(db), undone: undone_entries(db)? };
        maker.latest_rows(limit.saturating_add(1))
    })?;
    let has_more = operations.len() > limit;
    operations.truncate(limit);

    let task = project.tasks.active()?.map(|task| describe_task(project, task));
    Ok(PanelReply::Activity { operations, task, has_more })
}

impl RowMaker<'_> {
    fn latest_rows(&mut self, limit: usize) -> Result<Vec<proto::Operation>> {
        // A command's mutation is newer than the command, and is shown with that. It gets a row
        // until the command is reached, so there is room for as many rows again.
        let room = limit.saturating_mul(2).min(NO_LIMIT);
        let to_read = if self.search.is_empty() { room } else { NO_LIMIT };

        let mut rows: Vec<proto::Operation> = Vec::new();
        for operation in Operation::latest(self.db, to_read)? {
            if rows.len() == room {
                break;
            }
            let Some(row) = self.row_if_it_matches(operation)? else { continue };
            if let Some(made) = row.mutation_id.as_ref().filter(|id| **id != row.id)
                && let Some(index) = rows.iter().rposition(|later| later.id == *made)
            {
                rows.remove(index);
            }
            rows.push(row);
        }
        Ok(rows)
    }

    fn row_if_it_matches(&mut self, operation: Operation) -> Result<Option<proto::Operation>> {
        let db = self.db;
        let (task, turn) = (&operation.attribution.task, &operation.attribution.turn);
        let task = task.clone().map(|id| self.titles.of(WorkId::Task { id })).transpose()?;
        let turn = turn.clone().map(|id| self.titles.of(WorkId::Turn { id })).transpose()?;
        let mutation = self.mutation_of(&operation)?;
        let author = author_of(&operation);

        let titles = task.iter().chain(&turn).map(|title| &title.text);
        let search = self.search.to_lowercase();
        let has_the_words = titles
            .chain([&operation.summary, &author])
            .any(|text| text.to_lowercase().contains(&search));
        let part_of_path = if has_the_words { "" } else { self.search };
        let paths = match &mutation {
            Some(mutation) => range::first_files(db, mutation, part_of_path, MAX_PATHS_IN_ROW)?,
            None => Vec::new(),
        };
        if !has_the_words && paths.is_empty() {
            return Ok(None);
        }

        let mutation = mutation.as_ref();
        Ok(Some(proto::Operation {
            kind: operation.kind.to_string(),
            status: operation.status.to_string(),
            duration_ms: operation.duration_ms(),
            mutation_id: mutation.map(|mutation| mutation.id.clone()),
            changed_files: mutation.map_or(Ok(0), |mutation| range::count_files(db, mutation))?,
            paths: paths.iter().map(ToString::to_string).collect(),
            may_be_yours: mutation.and_then(Operation::author) == Some(Author::Unknown),
            is_undone: mutation.map_or(Ok(false), |each| each.is_among(db, &self.undone))?,
            id: operation.id,
            summary: operation.summary,
            started: operation.started,
            author,
            task,
            turn,
        }))
    }

    /// Returns the mutation that holds the operation's changes, if it has any that are still kept.
    fn mutation_of(&self, operation: &Operation) -> Result<Option<Operation>> {
        match operation.kind {
            OperationKind::Mutation => Ok(Some(operation.clone())),
            OperationKind::Validation => Ok(None),
            OperationKind::Command => {
                let id = CommandRecord::of(self.db, operation.clone())?.details.mutation_id;
                id.map_or(Ok(None), |id| Operation::find(self.db, &id))
            }
        }
    }
}

fn author_of(operation: &Operation) -> String {
    let client = operation.attribution.client.as_deref().filter(|name| !name.is_empty());
    match (operation.author(), client) {
        (_, Some(PERSONS_CLIENT)) => "You".to_owned(),
        (Some(Author::Unknown), client) => format!("You or {}", client.unwrap_or("an agent")),
        (_, client) => client.unwrap_or("An agent").to_owned(),
    }
}
