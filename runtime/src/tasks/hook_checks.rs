//! Tells an agent that works with its client's own tools what it has broken, and what keeps it from
//! being done. Nothing here runs a command or is stored.

use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_code::syntax::{self, Problem};
use workgate_history::store::Change;

use super::change_set::earlier_contents;
use super::gate_evidence::PathSelector;
use super::{TaskStatus, Tasks};

/// A change to more files than this is probably a checkout or generated code, and not an edit.
const MAX_FILES: usize = 200;

impl Tasks {
    /// Returns the syntax errors and dangling imports that the changes have brought, as far as they
    /// are found before the context is over.
    pub fn problems_of(&self, changes: &[Change], context: &CallContext) -> Result<Vec<Problem>> {
        let waived = self.active()?.map(|task| task.waived).unwrap_or_default();
        let waived = PathSelector::new(&self.workspace, &waived)?;
        let mut scope = earlier_contents(changes);
        scope.retain(|path, _| {
            syntax::is_checked(path)
                && !waived.selects(path)
                && !self.workspace.hides_as_secret(path)
        });
        if scope.len() > MAX_FILES {
            return Ok(Vec::new());
        }

        let mut syntax_errors = Vec::new();
        for (path, earlier_content) in scope.iter().take_while(|_| !context.is_over()) {
            let Some(text) = self.workspace.read_text(path) else { continue };
            let earlier = || self.earlier_text(earlier_content, context);
            syntax_errors.extend(syntax::compare(path, &text, earlier).introduced);
        }

        // In a file that does not parse, the definitions may only seem to be gone.
        if !syntax_errors.is_empty() {
            return Ok(syntax_errors);
        }
        let mut dangling = Vec::new();
        // Silence claims nothing here, and a validation looks again.
        let is_excused = |path: &_| waived.selects(path);
        let _ = self.add_dangling_references(&mut dangling, &scope, is_excused, context);
        Ok(dangling)
    }

    /// Returns the active task's goal and what blocks it, unless nothing does or the agent has
    /// declared that it cannot go on.
    pub fn unfinished_task(&self, context: &CallContext) -> Result<Option<(String, Vec<String>)>> {
        let Some(task) = self.active()?.filter(|task| task.status != TaskStatus::Blocked) else {
            return Ok(None);
        };
        let blockers = self.gate_evidence(context)?.blockers();
        let summaries: Vec<_> = blockers.into_iter().map(|blocker| blocker.summary).collect();
        Ok((!summaries.is_empty()).then_some((task.goal, summaries)))
    }
}
