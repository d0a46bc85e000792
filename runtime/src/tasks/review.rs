//! The evidence that the gate goes by, gathered without running anything.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_history::store::operations::changes_after;
use workgate_workspace::search::Patterns;
use workgate_workspace::{Workspace, WorkspacePath};

use super::survey::{Head, Survey};
use super::{Criterion, CriterionKind, Level, Outcome, Remedy, Run, Task, Tasks};
use crate::exec::commits_after;

pub struct Review {
    pub task: Option<Task>,
    pub latest: Option<Run>,
    pub diff_hash: Option<String>,
    pub changes: Sorted,
    /// Each with where it stood at the task's start.
    pub(super) moved_heads: Vec<(Head, Head)>,
    /// Uncommitted before the task, changed since, and neither expected nor acknowledged.
    pub(super) disturbed: Vec<String>,
    pub(super) mutated: BTreeSet<String>,
    has_unknown_head: bool,
}

/// The changed files, by how they stand to the task.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sorted {
    pub expected: Vec<String>,
    pub known_external: Vec<String>,
    pub unexpected: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Context {
    Current,
    Drifted,
    Unknown,
}

/// Paths as a task names them: each a file, a folder or a glob.
pub struct Selector {
    prefixes: Vec<WorkspacePath>,
    globs: Patterns,
}

impl Tasks {
    pub fn review(&self, context: &CallContext) -> Result<Review> {
        let task = self.active()?;
        let latest = self.latest_validation(task.as_ref())?;
        // With nothing to compare, there is no call for reading every file.
        let survey =
            (task.is_some() || latest.is_some()).then(|| self.survey(context)).transpose()?;
        let mut review = Review {
            diff_hash: survey.as_ref().map(|survey| survey.diff_hash.clone()),
            changes: Sorted::default(),
            moved_heads: Vec::new(),
            disturbed: Vec::new(),
            mutated: BTreeSet::new(),
            has_unknown_head: true,
            task,
            latest,
        };
        let Some(survey) = survey else { return Ok(review) };

        (review.changes, review.disturbed) = self.sort(review.task.as_ref(), &survey)?;
        if let Some(task) = &review.task {
            let mutations = self.store.read(|db| changes_after(db, task.follows))?;
            review.mutated = mutations.iter().map(|change| change.path.to_string()).collect();
            let commits = self.store.read(|db| commits_after(db, task.heads_follow))?;
            review.has_unknown_head = task.heads.is_empty();
            for start in &task.heads {
                let mut expected = start.clone();
                for commit in commits.iter().filter(|commit| commit.folder == start.folder) {
                    if commit.from == expected.commit {
                        expected.commit = Some(commit.to.clone());
                    }
                }
                match survey.heads.iter().find(|now| now.folder == start.folder) {
                    Some(now) if *now != expected => {
                        review.moved_heads.push((expected, now.clone()))
                    }
                    Some(_) => {}
                    None => review.has_unknown_head = true,
                }
            }
        }
        Ok(review)
    }

    /// Also returns the files of the user's that the task had no business changing.
    pub(super) fn sort(
        &self,
        task: Option<&Task>,
        survey: &Survey,
    ) -> Result<(Sorted, Vec<String>)> {
        let (mut sorted, mut disturbed) = (Sorted::default(), Vec::new());
        let Some(task) = task else {
            sorted.expected = survey.changed.keys().map(ToString::to_string).collect();
            return Ok((sorted, disturbed));
        };
        let expected = Selector::new(&self.workspace, &task.expected_paths)?;
        let acknowledged = Selector::new(&self.workspace, &task.acknowledged_paths)?;

        let paths: BTreeSet<_> = survey.changed.keys().chain(&survey.uncommitted).collect();
        for path in paths {
            let name = path.to_string();
            let fingerprint = task.dirty_before.get(&name);
            let is_untouched = fingerprint.map_or(!survey.changed.contains_key(path), |earlier| {
                *earlier == survey.fingerprint(path)
            });
            if is_untouched && fingerprint.is_none() {
                continue;
            } else if is_untouched || acknowledged.selects(path) {
                sorted.known_external.push(name);
            } else if task.expected_paths.is_empty() || expected.selects(path) {
                sorted.expected.push(name);
            } else if fingerprint.is_some() {
                disturbed.push(name.clone());
                sorted.known_external.push(name);
            } else {
                sorted.unexpected.push(name);
            }
        }
        Ok((sorted, disturbed))
    }
}

impl Review {
    /// Whether the latest validation saw all the changes, and the files as they are now.
    pub fn is_validation_fresh(&self) -> bool {
        self.latest.as_ref().is_some_and(|run| {
            !run.is_under_way()
                && !run.is_stale()
                && run.covers_all
                && Some(&run.diff_hash) == self.diff_hash.as_ref()
        })
    }

    pub fn context(&self) -> Context {
        if !self.moved_heads.is_empty() || !self.disturbed.is_empty() {
            Context::Drifted
        } else if self.has_unknown_head {
            Context::Unknown
        } else {
            Context::Current
        }
    }

    /// Commands are not among them, since the gate runs those itself.
    pub fn pending_criteria(&self) -> Vec<&Criterion> {
        let criteria = self.task.iter().flat_map(|task| &task.criteria);
        criteria.filter(|each| each.kind == CriterionKind::Manual && !each.satisfied).collect()
    }

    pub fn is_ready(&self) -> bool {
        self.task.is_some() && self.blockers().is_empty()
    }

    /// Only the gate offers to acknowledge changes, along with its reasons.
    pub fn next(&self) -> Option<Remedy> {
        match (self.validation_blocker().or_else(|| self.manual_blocker()), &self.task) {
            (Some(blocker), _) => Some(blocker.remedy),
            (None, task) => task.as_ref().map(|_| Remedy::Complete),
        }
    }

    pub(super) fn level(&self) -> Level {
        let of_latest = self.latest.as_ref().and_then(Run::level);
        self.task.as_ref().map(|task| task.validation).or(of_latest).unwrap_or(Level::Quick)
    }

    pub(super) fn has_passed(&self) -> bool {
        let is_enough =
            |run: &Run| run.outcome() == Outcome::Pass && run.level() >= Some(self.level());
        self.is_validation_fresh() && self.latest.as_ref().is_some_and(is_enough)
    }
}

impl Selector {
    pub fn new(workspace: &Workspace, entries: &[String]) -> Result<Self> {
        let globs: Vec<_> =
            entries.iter().filter(|entry| entry.contains(['*', '?', '[', '{'])).cloned().collect();
        let plain = entries.iter().filter(|entry| !globs.contains(entry));
        Ok(Self {
            prefixes: plain.map(|entry| workspace.path(entry)).collect::<Result<_>>()?,
            globs: Patterns::new(workspace, &globs)?,
        })
    }

    pub fn selects(&self, path: &WorkspacePath) -> bool {
        self.prefixes.iter().any(|prefix| path.is_within(prefix))
            || self.globs.cover(path, &WorkspacePath::root())
    }
}
