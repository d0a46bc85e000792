//! Works out which call would take a task one step further.

use super::{StageStatus, ValidationLevel, ValidationOutcome, ValidationRun};

/// A `Remedy` is the next thing for the agent to do. The tools turn it into a `nextAction`.
#[derive(Clone)]
pub enum Remedy {
    /// Validate the changes at this level.
    Validate(ValidationLevel),
    /// Wait for a run that is still under way.
    Wait { operation: String },
    /// Read the code around a problem.
    Read { path: String, line: u32 },
    /// Read the output of a stage's command, because no problem has a path and a line.
    ReadOutput { session: String },
    /// Read what the task has done to a file.
    ReadDiff { task: String, path: String },
    /// Find out why a stage's command could not start.
    CheckEnvironment,
    /// Vouch for these manual criteria.
    Satisfy { criteria: Vec<String> },
    /// Add these paths to the task's expected paths.
    Expect { paths: Vec<String> },
    /// Acknowledge that someone else changed these paths.
    Acknowledge { paths: Vec<String> },
    /// Accept the present branch and `HEAD`.
    AcknowledgeHead { reason: String },
    /// Ask the gate to complete the task.
    Complete,
}

impl ValidationRun {
    /// Returns what to do about this run, or `None` if it has passed.
    pub fn remedy(&self) -> Option<Remedy> {
        if self.is_under_way() {
            return Some(Remedy::Wait { operation: self.id.clone() });
        }
        let with_status = |status| self.stages.iter().find(|stage| stage.status == status);
        let stage = with_status(StageStatus::Fail).or(with_status(StageStatus::Inconclusive));
        let again = self.level().map_or(Remedy::Complete, Remedy::Validate);
        let Some(stage) = stage else {
            return (self.outcome() != ValidationOutcome::Pass).then_some(again);
        };

        let location =
            stage.problems.iter().find_map(|problem| problem.path.clone().zip(problem.line));
        Some(match (location, stage.session_id.clone()) {
            // The problem may have been mended while the run went on.
            (Some((path, _)), _) if self.unsettled.contains(&path) => again,
            (Some((path, line)), _) => Remedy::Read { path, line },
            (None, Some(session)) => Remedy::ReadOutput { session },
            _ if stage.command.is_some() => Remedy::CheckEnvironment,
            _ => Remedy::Validate(ValidationLevel::Full),
        })
    }
}
