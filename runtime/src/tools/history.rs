//! What the tools that look at the history, or go back in it, have in common.

use std::collections::HashSet;

use rusqlite::Connection;
use workgate_history::range::Range;
use workgate_history::store::operations::{Author, Operation};
use workgate_history::store::turns::Turn;

use crate::tools::prelude::*;

/// Says whose a mutation is, what it belongs to, and whether it still stands.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Authorship {
    pub author: Author,
    #[serde(skip_serializing_if = "Option::is_none")]
    client: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<Turn>,
    /// Whether all of it has been undone, and not redone.
    pub undone: bool,
}

impl Authorship {
    /// `undone` holds the numbers of the entries that are undone.
    pub fn of(db: &Connection, mutation: &Operation, undone: &HashSet<i64>) -> Result<Self> {
        let attribution = mutation.attribution.clone();
        Ok(Self {
            author: attribution.author.unwrap_or(Author::Unknown),
            client: attribution.client,
            task_id: attribution.task,
            turn: attribution.turn.map_or(Ok(None), |id| Turn::find(db, &id))?,
            undone: mutation.is_among(db, undone)?,
        })
    }
}

/// Returns the range that a call's `mutationId`, `taskId` or `since` names, if one is given.
pub fn named_range(
    mutation_id: Option<String>,
    task_id: Option<String>,
    since: Option<String>,
) -> Result<Option<Range>> {
    let ranges =
        [mutation_id.map(Range::Mutation), task_id.map(Range::Task), since.map(Range::Since)];
    let mut ranges = ranges.into_iter().flatten();
    match (ranges.next(), ranges.next()) {
        (range, None) => Ok(range),
        _ => Err(Error::invalid(
            "mutationId, taskId and since each name a different set of changes",
            "Give only one of them.",
        )),
    }
}
