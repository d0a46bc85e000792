//! Lists the pieces of work that the person can review, and says where each stands.

use std::collections::HashMap;
use std::time::Duration;

use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::wording;
use workgate_history::range::Range;
use workgate_history::store::operations::{Attribution, Operation};
use workgate_history::store::turns::Turn;
use workgate_history::store::undone_entries;
use workgate_ipc_proto::{self as proto, FeedbackContent, Review, Work, WorkId, WorkTitle};

use super::evidence;
use super::undo::PERSONS_CLIENT;
use crate::call::Project;
use crate::review::viewed;
use crate::tasks::Task;

/// Finding out what blocks the task can be slow, and a page must not wait long for it.
const GATE_TIMEOUT: Duration = Duration::from_secs(3);

/// This looks up the titles of tasks and turns, each only once.
pub struct Titles<'a> {
    db: &'a Connection,
    known: HashMap<WorkId, WorkTitle>,
}

/// Returns the pieces of work, the one with the agents' latest change first. The person's own
/// reverts do not count for that, or the list would shift during a review.
pub fn list(project: &Project) -> Result<Vec<Work>> {
    if !project.store.exists() {
        return Ok(Vec::new());
    }
    project.store.read(|db| {
        let mutations = Operation::mutations_after(db, 0)?;
        // An entry becomes a client's without getting a new number.
        let by_agents = mutations.iter().filter(|mutation| mutation.is_by_an_agent());
        let latest = mutations.last().map_or(0, |mutation| mutation.number);
        let revision = format!("{latest}:{}", by_agents.clone().count());

        let mut titles = Titles::new(db);
        let mut pieces = Vec::new();
        for mutation in by_agents.rev().filter(|mutation| mutation.is_listed) {
            let client = &mutation.attribution.client;
            for id in pieces_with(&mutation.attribution) {
                if client.as_deref() != Some(PERSONS_CLIENT) && !titles.known.contains_key(&id) {
                    pieces.push(Work {
                        title: titles.of(id)?,
                        client: client.clone(),
                        latest_change: mutation.started,
                        revision: revision.clone(),
                    });
                }
            }
        }
        Ok(pieces)
    })
}

pub fn review(project: &Project, work: &WorkId) -> Result<Review> {
    let task = match work {
        WorkId::Task { id } => project.store.read(|db| Task::find(db, id))?,
        _ => None,
    };

    let mut feedback = project.feedback.of_work(work)?;
    project.store.read(|db| {
        let undone = undone_entries(db)?;
        for item in &mut feedback {
            if let FeedbackContent::Revert { mutation_id, .. } = &item.content
                && let Some(revert) = Operation::find(db, mutation_id)?
            {
                // The undo that brought it back may have been undone in turn.
                item.is_undone &= revert.is_among(db, &undone)?;
            }
        }
        Ok(())
    })?;

    Ok(Review {
        evidence: evidence::of_work(project, &range_of(work), task.as_ref())?,
        task: task.map(|task| describe_task(project, task)),
        viewed: project.store.read(|db| viewed::versions(db, work))?,
        feedback,
    })
}

pub fn range_of(work: &WorkId) -> Range {
    match work.clone() {
        WorkId::Task { id } => Range::Task(id),
        WorkId::Turn { id } => Range::Turn(id),
        WorkId::Unassigned => Range::Unassigned,
    }
}

/// Describes a task, with what blocks its gate if it is still active.
pub fn describe_task(project: &Project, task: Task) -> proto::Task {
    let gather = || project.tasks.gate_evidence(&CallContext::with_timeout(GATE_TIMEOUT));
    let blockers = match task.is_active().then(gather) {
        Some(Ok(gate)) => gate.blockers().into_iter().map(|blocker| blocker.finding).collect(),
        Some(Err(error)) => vec![format!("Not known just now: {}.", error.message)],
        None => Vec::new(),
    };
    let criteria =
        task.criteria.into_iter().map(|criterion| (criterion.description, criterion.satisfied));

    proto::Task {
        goal: task.goal,
        status: wording::variant_name(task.status),
        criteria: criteria.collect(),
        amendments: task.amendments.iter().map(ToString::to_string).collect(),
        blockers,
    }
}

impl<'a> Titles<'a> {
    pub fn new(db: &'a Connection) -> Self {
        Self { db, known: HashMap::new() }
    }

    /// The text is empty where a goal or a prompt is not on record.
    pub fn of(&mut self, id: WorkId) -> Result<WorkTitle> {
        if let Some(known) = self.known.get(&id) {
            return Ok(known.clone());
        }
        let (text, status) = match &id {
            WorkId::Task { id } => {
                let task = Task::find(self.db, id)?;
                task.map(|task| (task.goal, wording::variant_name(task.status))).unzip()
            }
            WorkId::Turn { id } => (Turn::find(self.db, id)?.map(|turn| turn.prompt), None),
            WorkId::Unassigned => (None, None),
        };
        let title = WorkTitle { id: id.clone(), text: text.unwrap_or_default(), status };
        self.known.insert(id, title.clone());
        Ok(title)
    }
}

/// Returns the pieces of work that a change belongs to, the larger first.
fn pieces_with(attribution: &Attribution) -> Vec<WorkId> {
    if attribution.is_unassigned() {
        return vec![WorkId::Unassigned];
    }
    let task = attribution.task.clone().map(|id| WorkId::Task { id });
    let turn = attribution.turn.clone().map(|id| WorkId::Turn { id });
    task.into_iter().chain(turn).collect()
}
