//! Says whether a failure now is the same as one of the start state, although the change may have
//! moved its line, or renamed or moved its test.

use std::collections::HashMap;

use workgate_code::syntax::Problem;

use super::failure::{Comparison, Failure};
use super::stage_runner::StageRunner;
use super::weakening::{CheckChanges, is_test_file};

/// Sameness knows what the change has done to the files in which there are failures.
struct Sameness<'a> {
    changes: &'a CheckChanges,
    /// The present and the earlier text of each such file that has changed.
    texts: HashMap<String, Texts>,
}

struct Texts {
    present: String,
    earlier: String,
}

impl StageRunner<'_> {
    pub fn compare_with_start(&self, now: &[Failure], old: &[Failure]) -> Comparison {
        let mut texts = HashMap::new();
        for (path, earlier) in &self.change_set.changed {
            let name = path.to_string();
            if now.iter().any(|failure| failure.problem.path.as_ref() == Some(&name)) {
                let present = self.tasks.workspace.read_text(path).unwrap_or_default();
                let earlier =
                    self.tasks.earlier_text(earlier, &self.caller.context).unwrap_or_default();
                texts.insert(name, Texts { present, earlier });
            }
        }
        let changes = self.check_changes();
        let sameness = Sameness { changes, texts };

        // What was built from a new test may still lie in a cache, and run at the start too.
        let mut old = old.to_vec();
        old.retain(|failure| !changes.is_of_a_new_test(&failure.problem));

        // The surest pairs are made first, so that of two like failures the right one is left.
        let is_on_same_line = |new: &Problem, old: &Problem| sameness.is_on_same_line(new, old);
        let is_same = |new: &Problem, old: &Problem| sameness.is_same(new, old);
        Comparison::new(now, &old, &[&is_on_same_line, &is_same])
    }
}

impl Sameness<'_> {
    fn is_on_same_line(&self, new: &Problem, old: &Problem) -> bool {
        let is_same_line = || match self.texts_of(new) {
            Some(texts) => new.line_in(&texts.present) == old.line_in(&texts.earlier),
            None => new.line == old.line,
        };
        new.test == old.test && new.path == old.path && is_same_line()
    }

    fn is_same(&self, new: &Problem, old: &Problem) -> bool {
        if new.test.is_none() || old.test.is_none() {
            return new.test == old.test && new.path == old.path;
        }
        let is_same_place = if new.path == old.path {
            !self.fails_sooner(new, old)
        } else {
            // Tests in different files may have the same name.
            new.path.is_none() || old.path.is_none() || self.texts_of(new).is_some()
        };
        is_same_place && (new.test == old.test || self.changes.is_renamed(new, old))
    }

    /// Whether a test now fails before the line that it used to reach.
    fn fails_sooner(&self, new: &Problem, old: &Problem) -> bool {
        let old_line_now = match self.texts_of(new) {
            Some(texts) => {
                let text = old.line_in(&texts.earlier);
                texts
                    .present
                    .lines()
                    .position(|line| line.trim() == text)
                    .map(|index| index as u32 + 1)
            }
            None => old.line,
        };
        new.path.as_deref().is_some_and(is_test_file) && new.line < old_line_now
    }

    fn texts_of(&self, problem: &Problem) -> Option<&Texts> {
        self.texts.get(problem.path.as_ref()?)
    }
}
