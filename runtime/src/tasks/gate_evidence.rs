//! Gathers the evidence by which the gate decides, without running any check.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::config::Evidence;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_history::range::changes_after;
use workgate_history::store::operations::Author;
use workgate_workspace::search::PathPatterns;
use workgate_workspace::{Workspace, WorkspacePath};

use super::change_set::{ChangeSet, Head};
use super::{
    Criterion, CriterionKind, Remedy, Task, Tasks, ValidationLevel, ValidationOutcome,
    ValidationRun, Weakening,
};
use crate::exec::commits_after;

/// `GateEvidence` is what is known about the active task, its latest validation and the changed
/// files. The gate and `workspace_context` both go by it.
pub struct GateEvidence {
    pub task: Option<Task>,
    /// The validation that counts. A failed command stands for as long as the files are the same,
    /// whatever lesser runs have passed since.
    pub latest_validation: Option<ValidationRun>,
    /// The latest run of the task's command criteria.
    pub(super) latest_criteria: Option<ValidationRun>,
    /// The `diff_hash` of the files as they are now. It is `None` if there is neither a task nor a
    /// validation to compare with.
    pub diff_hash: Option<String>,
    pub changes: ClassifiedChanges,
    pub(super) weakenings: Vec<Weakening>,
    pub(super) required_evidence: Evidence,
    /// For each repository whose head has moved, where the task expects it and where it is now.
    /// Commits that commands made during the task are expected.
    pub(super) moved_heads: Vec<(Head, Head)>,
    /// The files that were uncommitted before the task, have changed since, and are neither
    /// expected nor acknowledged.
    pub(super) disturbed: Vec<String>,
    /// The paths that recorded mutations, such as patches and commands, have changed during the
    /// task.
    pub(super) mutated: BTreeSet<String>,
    /// Whether there is no head to compare, or one of the task's repositories can no longer be
    /// read.
    has_unknown_head: bool,
}

/// `ClassifiedChanges` lists the changed files by how they relate to the task.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassifiedChanges {
    /// The files within the task's expected paths. Without a task or such paths, any change is
    /// expected.
    pub expected: Vec<String>,
    /// The files that were acknowledged, or that were uncommitted before the task and have had no
    /// expected change.
    pub known_external: Vec<String>,
    pub unexpected: Vec<String>,
}

/// A `DriftStatus` says whether a head has moved during a task, or work that was uncommitted at its
/// start has been disturbed.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DriftStatus {
    Current,
    Drifted,
    Unknown,
}

/// A `PathSelector` matches the paths that a task names, each of which is a file, a folder or a
/// glob.
pub struct PathSelector {
    prefixes: Vec<WorkspacePath>,
    globs: PathPatterns,
}

impl Tasks {
    pub fn gate_evidence(&self, context: &CallContext) -> Result<GateEvidence> {
        let task = self.active()?;
        // With neither a task nor a validation to compare with, there is no need to read every
        // file.
        if task.is_none() && self.latest_validation(None)?.is_none() {
            return self.evidence_of_runs(None, None);
        }
        let change_set = self.change_set(context)?;
        let mut evidence = self.evidence_of_runs(task, Some(&change_set.diff_hash))?;

        let (changes, disturbed) = self.classify_changes(evidence.task.as_ref(), &change_set)?;
        evidence.changes = changes;
        evidence.disturbed = disturbed;

        if let Some(task) = &evidence.task {
            let full_run = self.latest_full_run(task, &change_set.diff_hash)?;
            evidence.weakenings =
                self.weakenings(Some(task), &change_set, full_run.as_ref(), context)?;

            let mutations = self
                .store
                .read(|db| changes_after(db, task.follows, |author| author != Author::Outside))?;
            evidence.mutated = mutations.iter().map(|change| change.path.to_string()).collect();
            let commits = self.store.read(|db| commits_after(db, task.heads_follow))?;
            evidence.has_unknown_head = task.heads.is_empty();
            for start in &task.heads {
                let mut expected = start.clone();
                for commit in commits.iter().filter(|commit| commit.folder == start.folder) {
                    if commit.from == expected.commit {
                        expected.commit = Some(commit.to.clone());
                    }
                }
                match change_set.heads.iter().find(|now| now.folder == start.folder) {
                    Some(now) if *now != expected => {
                        evidence.moved_heads.push((expected, now.clone()))
                    }
                    Some(_) => {}
                    None => evidence.has_unknown_head = true,
                }
            }
        }
        Ok(evidence)
    }

    /// Returns the part of the evidence that the stored runs give, for files with this `diff_hash`.
    /// That reads no file, and is enough for [`GateEvidence::next_remedy`].
    pub fn evidence_of_runs(
        &self,
        task: Option<Task>,
        diff_hash: Option<&str>,
    ) -> Result<GateEvidence> {
        let mut latest_validation = self.latest_validation(task.as_ref())?;
        let mut latest_criteria = None;
        if let Some((task, diff_hash)) = task.as_ref().zip(diff_hash) {
            latest_criteria = self.latest_run(Some(&task.id), true)?;
            if !latest_validation.as_ref().is_some_and(ValidationRun::is_under_way) {
                latest_validation = self.standing_failure(task, diff_hash)?.or(latest_validation);
            }
        }

        Ok(GateEvidence {
            task,
            latest_validation,
            latest_criteria,
            diff_hash: diff_hash.map(str::to_owned),
            changes: ClassifiedChanges::default(),
            weakenings: Vec::new(),
            required_evidence: self.workspace.settings.require_evidence,
            moved_heads: Vec::new(),
            disturbed: Vec::new(),
            mutated: BTreeSet::new(),
            has_unknown_head: true,
        })
    }

    /// Classifies the changed files. It also returns the disturbed files: the user's uncommitted
    /// work that the task was not expected to change.
    pub(super) fn classify_changes(
        &self,
        task: Option<&Task>,
        change_set: &ChangeSet,
    ) -> Result<(ClassifiedChanges, Vec<String>)> {
        let mut classified = ClassifiedChanges::default();
        let mut disturbed = Vec::new();
        let Some(task) = task else {
            classified.expected = change_set.changed.keys().map(ToString::to_string).collect();
            return Ok((classified, disturbed));
        };
        let expected = PathSelector::new(&self.workspace, &task.expected_paths)?;
        let acknowledged = PathSelector::new(&self.workspace, &task.acknowledged_paths)?;

        let paths: BTreeSet<_> = change_set.changed.keys().chain(&change_set.uncommitted).collect();
        for path in paths {
            let name = path.to_string();
            let fingerprint = task.dirty_before.get(&name);
            let is_untouched = fingerprint
                .map_or(!change_set.changed.contains_key(path), |earlier| {
                    *earlier == change_set.fingerprint(path)
                });
            if is_untouched && fingerprint.is_none() {
                continue;
            } else if is_untouched || acknowledged.selects(path) {
                classified.known_external.push(name);
            } else if task.expected_paths.is_empty() || expected.selects(path) {
                classified.expected.push(name);
            } else if fingerprint.is_some() {
                disturbed.push(name.clone());
                classified.known_external.push(name);
            } else {
                classified.unexpected.push(name);
            }
        }
        Ok((classified, disturbed))
    }
}

impl GateEvidence {
    /// Returns whether the latest validation saw all the changes, and saw the files as they are
    /// now.
    pub fn is_validation_fresh(&self) -> bool {
        self.latest_validation.as_ref().is_some_and(|run| {
            !run.is_under_way()
                && !run.is_stale()
                && run.covers_all
                && Some(&run.diff_hash) == self.diff_hash.as_ref()
        })
    }

    /// Returns how far the files, as they are now, have been checked.
    pub fn of_present_files(&self) -> Evidence {
        let run = self.latest_validation.as_ref().filter(|_| self.is_validation_fresh());
        run.map_or(Evidence::None, ValidationRun::evidence)
    }

    pub fn drift_status(&self) -> DriftStatus {
        if !self.moved_heads.is_empty() || !self.disturbed.is_empty() {
            DriftStatus::Drifted
        } else if self.has_unknown_head {
            DriftStatus::Unknown
        } else {
            DriftStatus::Current
        }
    }

    /// Returns the manual criteria that are not satisfied yet. Command criteria are left out,
    /// because the gate runs those itself.
    pub fn pending_criteria(&self) -> Vec<&Criterion> {
        let criteria = self.task.iter().flat_map(|task| &task.criteria);
        criteria
            .filter(|criterion| criterion.kind == CriterionKind::Manual && !criterion.satisfied)
            .collect()
    }

    /// Returns the next step for the agent. It never suggests acknowledging changes: only the gate
    /// offers that, along with its reasons.
    pub fn next_remedy(&self) -> Option<Remedy> {
        match (self.validation_blocker().or_else(|| self.manual_blocker()), &self.task) {
            (Some(blocker), _) => Some(blocker.remedy),
            (None, task) => task.as_ref().map(|_| Remedy::Complete),
        }
    }

    /// Returns the level of validation that is asked for: the task's, or else that of the latest
    /// validation.
    pub(super) fn level(&self) -> ValidationLevel {
        let of_latest = self.latest_validation.as_ref().and_then(ValidationRun::level);
        self.task
            .as_ref()
            .map(|task| task.validation)
            .or(of_latest)
            .unwrap_or(ValidationLevel::Quick)
    }

    /// Returns whether the latest validation is fresh, passed, and was thorough enough.
    pub(super) fn has_passed(&self) -> bool {
        let is_enough = |run: &ValidationRun| {
            run.outcome() == ValidationOutcome::Pass && run.level() >= Some(self.level())
        };
        self.is_validation_fresh() && self.latest_validation.as_ref().is_some_and(is_enough)
    }
}

impl PathSelector {
    pub fn new(workspace: &Workspace, entries: &[String]) -> Result<Self> {
        let globs: Vec<_> =
            entries.iter().filter(|entry| entry.contains(['*', '?', '[', '{'])).cloned().collect();
        let plain = entries.iter().filter(|entry| !globs.contains(entry));
        Ok(Self {
            prefixes: plain.map(|entry| workspace.path(entry)).collect::<Result<_>>()?,
            globs: PathPatterns::new(workspace, &globs)?,
        })
    }

    pub fn selects(&self, path: &WorkspacePath) -> bool {
        self.prefixes.iter().any(|prefix| path.is_within(prefix))
            || self.globs.match_path_or_ancestor(path, &WorkspacePath::root())
    }
}
