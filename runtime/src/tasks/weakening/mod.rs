//! Finds the checks that a change has weakened, by comparing the texts of the changed files: tests
//! that are gone, are skipped or assert less, and settings that let more pass.

mod additions;
mod changed_tests;
mod changes;
mod lines;
mod lost_tests;
mod rules;
mod test_file;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::error::Result;

pub use self::changed_tests::ChangedTest;
pub use self::changes::{CheckChanges, is_test_file};
use self::rules::RULES;
use super::change_set::ChangeSet;
use super::gate_evidence::PathSelector;
use super::{Task, Tasks, ValidationRun};

/// A weakening is one way in which the project's checks now let more pass.
#[derive(Clone, Serialize, Deserialize)]
pub struct Weakening {
    pub path: String,
    /// The name of the test or of the setting.
    subject: String,
    effect: String,
}

/// An edit is a file's text before and after. That of a missing file is empty.
struct Edit {
    path: String,
    before: String,
    after: String,
}

impl Tasks {
    /// Returns the weakenings, apart from those that the task has waived or put down to others.
    /// Those that a `run` on the same files has found are among them.
    pub(super) fn weakenings(
        &self,
        task: Option<&Task>,
        change_set: &ChangeSet,
        run: Option<&ValidationRun>,
        context: &CallContext,
    ) -> Result<Vec<Weakening>> {
        let acknowledged = task.map_or(&[][..], |task| &task.acknowledged_paths);
        let acknowledged = PathSelector::new(&self.workspace, acknowledged)?;
        let is_own = |path: &_| !acknowledged.selects(path);
        let mut found = self.check_changes(change_set, is_own, context).weakenings;

        found.extend(run.into_iter().flat_map(|run| run.weakenings.clone()));
        found.retain(|weakening| task.is_none_or(|task| !task.waived.contains(&weakening.id())));
        Ok(found)
    }
}

impl Weakening {
    pub(super) fn new(path: &str, subject: &str, effect: impl Into<String>) -> Self {
        Self { path: path.to_owned(), subject: subject.to_owned(), effect: effect.into() }
    }

    /// Describes it to a person, who has no use for its id.
    pub(super) fn in_words(&self) -> String {
        format!("{} in {} ({})", self.subject, self.path, self.effect)
    }

    /// Returns the id by which it is waived. That stands among paths, so it must not read as a
    /// glob.
    fn id(&self) -> String {
        let words = self.subject.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        format!("check:{}:{}", self.path.replace(['*', '?', '[', '{'], "_"), words.join("-"))
    }
}

impl fmt::Display for Weakening {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{}` ({})", self.id(), self.effect)
    }
}

fn loosened_settings(edits: &[Edit]) -> Vec<Weakening> {
    let mut found = Vec::new();
    for Edit { path, before, after } in edits {
        // The settings of a package that is new, or is gone, have not been changed.
        let setting = RULES.setting_of(path).filter(|_| !before.is_empty() && !after.is_empty());
        if let Some(setting) = setting.filter(|setting| setting.is_loosened(before, after)) {
            found.push(Weakening::new(path, &setting.name, &setting.effect));
        }
    }
    found
}
