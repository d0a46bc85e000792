//! Says how far each changed file was checked.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::config::Evidence;
use workgate_base::wording;
use workgate_workspace::WorkspacePath;

use super::stages::PlannedStage;
use super::{Stage, StageStatus, ValidationRun};

/// The extensions of documents, data, settings and assets. A file with any other is source code.
const NOT_SOURCE: &str = "adoc cfg conf csproj csv example gif ico in ini jpeg jpg json jsonc lock \
    log md mdx mod otf pdf png po properties rst sln snap sum svg toml tsv ttf txt webp woff woff2 \
    xml yaml yml";

/// A file's evidence is the most thorough check that has looked at it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct FileEvidence {
    pub path: String,
    pub evidence: Evidence,
}

impl ValidationRun {
    /// Returns the weakest evidence over the changed source files. If none has changed, the other
    /// files count.
    pub fn evidence(&self) -> Evidence {
        let weakest = |files: Vec<&FileEvidence>| files.iter().map(|file| file.evidence).min();
        let (sources, others) = self.evidence_by_file.iter().partition(|file| file.is_source());
        weakest(sources).or(weakest(others)).unwrap_or(Evidence::None)
    }

    /// Returns the changed source files that have less evidence than this.
    pub fn files_below(&self, required: Evidence) -> Vec<&FileEvidence> {
        let files = self.evidence_by_file.iter();
        files.filter(|file| file.is_source() && file.evidence < required).collect()
    }

    /// Raises each file's evidence by what the commands have shown. They are the last stages.
    pub(super) fn add_evidence_of(&mut self, planned: &[PlannedStage]) {
        let stages = &self.stages[self.stages.len() - planned.len()..];
        for file in &mut self.evidence_by_file {
            let Some(path) = WorkspacePath::root().join(&file.path) else { continue };
            for (planned, stage) in planned.iter().zip(stages) {
                let shown = evidence_from(planned, stage);
                // Any file in a package may be read by its tests, but only code is built.
                let applies = if file.is_source() {
                    planned.checks(&path)
                } else {
                    shown == Evidence::Tested && path.is_within(&planned.folder)
                };
                if applies {
                    file.evidence = file.evidence.max(shown);
                }
            }
        }
    }
}

impl FileEvidence {
    /// Sums the evidence up in a line, which names the source files only if they differ in it.
    pub fn describe(overall: Evidence, files: &[Self]) -> String {
        let mut by_level = BTreeMap::<_, Vec<_>>::new();
        for file in files.iter().filter(|file| file.is_source()) {
            by_level.entry(file.evidence).or_default().push(&file.path);
        }
        if by_level.len() <= 1 {
            return format!("evidence: {overall}");
        }
        let levels = by_level
            .iter()
            .map(|(level, paths)| format!("{level}: {}", wording::list_at_most(paths, 3)));
        format!("evidence: {overall} ({})", levels.collect::<Vec<_>>().join("; "))
    }

    fn is_source(&self) -> bool {
        let Some(extension) = Path::new(&self.path).extension() else { return false };
        !NOT_SOURCE.split(' ').any(|other| extension.eq_ignore_ascii_case(other))
    }
}

fn evidence_from(planned: &PlannedStage, stage: &Stage) -> Evidence {
    // A build that ends at an old error has not come to the rest.
    let has_ended_early =
        !stage.preexisting.is_empty() && (planned.is_a_precondition() || planned.is_test());
    let has_passed = stage.status == StageStatus::Pass && !has_ended_early;
    let has_found_no_test = stage.status == StageStatus::Skipped && stage.session_id.is_some();

    if stage.tests.is_some_and(|tests| tests.ran() > stage.preexisting.len()) {
        Evidence::Tested
    } else if planned.compiles() && (has_passed || has_found_no_test) {
        Evidence::Built
    } else {
        Evidence::None
    }
}
