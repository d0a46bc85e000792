//! A validation as `validate_changes` returns it, and as other tools include it in their results.

use workgate_base::config::Evidence;
use workgate_history::store::operations::OperationStatus;

use super::{ValidateChanges, suggest_remedy};
use crate::tasks::{
    ClassifiedChanges, FileEvidence, GateEvidence, Remedy, Stage, StageStatus, UncheckedPath,
    ValidationLevel, ValidationOutcome, ValidationRun,
};
use crate::tools::prelude::*;

/// The name of the policy that blocks a full validation below the full tier.
const EXECUTION_REQUIRED_POLICY: &str = "full-validation-requires-command-execution";

/// A report on a validation that has ended, is under way, or could not begin.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValidationReport {
    overall: ValidationOutcome,
    /// `None` for a run of a task's command criteria.
    mode: Option<ValidationLevel>,
    /// Whether a policy kept the validation from running. If so, `policy` names it.
    blocked: Option<bool>,
    policy: Option<&'static str>,
    operation_id: Option<String>,
    status: Option<OperationStatus>,
    diff_hash: Option<String>,
    /// Whether files changed during the run.
    stale: Option<bool>,
    stages: Vec<Stage>,
    /// The weakest evidence over the changed source files. `None` for a run of criteria.
    evidence: Option<Evidence>,
    evidence_by_file: Vec<FileEvidence>,
    /// The new or changed tests that fail on the earlier code and pass now.
    proven_tests: Vec<String>,
    changes: Option<ChangeCounts>,
    /// The files that `changes` counts, for [`ChangesDetail::Paths`].
    workspace_files: Option<ClassifiedChanges>,
    unchecked: Vec<UncheckedPath>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    pub next_action: Option<NextAction>,
}

/// How much a report says about the changed files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChangesDetail {
    /// The report only counts the files.
    Counts,
    /// The report also lists their paths.
    Paths,
}

/// The numbers of changed files, by how they relate to the task.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChangeCounts {
    expected: usize,
    known_external: usize,
    unexpected: usize,
}

impl ValidationReport {
    /// Validates the changed files, or those of one mutation, and reports on that. If the tier
    /// rules the level out, the report says so instead.
    pub fn validate(
        call: &Call<'_>,
        level: ValidationLevel,
        mutation_id: Option<&str>,
        detail: ChangesDetail,
    ) -> Result<Self> {
        let tasks = &call.project.tasks;
        if level == ValidationLevel::Full && !tasks.runs_commands() {
            return Ok(Self {
                blocked: Some(true),
                policy: Some(EXECUTION_REQUIRED_POLICY),
                notes: vec!["Full validation runs commands, which needs the full tier.".to_owned()],
                next_action: call.suggest::<ValidateChanges>(json!({ "mode": "quick" })),
                ..Self::without_a_run(level)
            });
        }

        let run = tasks.validate(level, mutation_id, &call.caller)?;
        // The run has only just seen the files, so they need not be read again.
        let diff_hash = run.diff_hash.clone();
        Self::new(call, run, detail, || tasks.evidence_of_runs(tasks.active()?, Some(&diff_hash)))
    }

    /// Reports that a change was made, but that an error kept it from being validated.
    pub fn of_error(call: &Call<'_>, level: ValidationLevel, error: &Error) -> Self {
        Self {
            notes: vec![format!("The change was made, but not validated: {}.", error.message)],
            next_action: suggest_remedy(call, Remedy::Validate(level)),
            ..Self::without_a_run(level)
        }
    }

    /// Reports a run as it stands, and suggests the call that should follow it.
    pub fn of_run(call: &Call<'_>, run: ValidationRun, detail: ChangesDetail) -> Result<Self> {
        let context = call.context().without_deadline();
        Self::new(call, run, detail, || call.project.tasks.gate_evidence(&context))
    }

    fn new(
        call: &Call<'_>,
        run: ValidationRun,
        detail: ChangesDetail,
        gather_evidence: impl FnOnce() -> Result<GateEvidence>,
    ) -> Result<Self> {
        // A run that has passed needs no remedy of its own, so the task's next step is suggested.
        let mut pending_criteria_note = None;
        let remedy = match run.remedy() {
            Some(remedy) => Some(remedy),
            None if run.level().is_none() => Some(Remedy::Complete),
            None if call.project.tasks.active()?.is_some() => {
                let evidence = gather_evidence()?;
                pending_criteria_note = evidence.manual_blocker().map(|blocker| blocker.summary);
                evidence.next_remedy()
            }
            None => None,
        };

        let note = if run.is_under_way() {
            Some("It goes on in the background.".to_owned())
        } else if run.is_stale() {
            Some(run.staleness())
        } else {
            pending_criteria_note
        };

        Ok(Self {
            overall: run.outcome(),
            mode: run.level(),
            blocked: None,
            policy: None,
            stale: run.is_stale().then_some(true),
            changes: run.level().is_some().then(|| ChangeCounts::new(&run.changes)),
            notes: run.remarks().chain(note).collect(),
            evidence: run.level().map(|_| run.evidence()),
            next_action: remedy.and_then(|remedy| suggest_remedy(call, remedy)),
            operation_id: Some(run.id),
            status: Some(run.status),
            diff_hash: Some(run.diff_hash),
            stages: run.stages,
            evidence_by_file: run.evidence_by_file,
            proven_tests: run.new_tests.proven,
            unchecked: run.unchecked,
            workspace_files: (detail == ChangesDetail::Paths).then_some(run.changes),
        })
    }

    /// Appends the report to the view of a result that contains it.
    pub fn add_to(&self, view: View) -> View {
        let mode = match self.mode {
            Some(level) => format!("{} validation", wording::variant_name(level)),
            None => "criteria".to_owned(),
        };
        let mut view = view
            .text(format!("{mode}: {}", wording::variant_name(self.overall)))
            .optional("blocked by policy", self.policy);

        for stage in &self.stages {
            view = view.text(stage.to_string()).text(stage.details().join("\n"));
        }
        if let Some(evidence) = self.evidence {
            view = view.text(FileEvidence::describe(evidence, &self.evidence_by_file));
        }
        view = view.list("provenTests", &self.proven_tests);

        let has_surprises = |counts: &ChangeCounts| counts.known_external + counts.unexpected > 0;
        view = view.optional("changes", self.changes.filter(has_surprises));
        if let Some(files) = &self.workspace_files {
            view = view
                .list("expected", &files.expected)
                .list("knownExternal", &files.known_external)
                .list("unexpected", &files.unexpected);
        }

        view.text(UncheckedPath::describe(&self.unchecked).join("\n"))
            .detail(|view| view.optional("diffHash", self.diff_hash.as_ref()))
            .detail(|view| view.optional("operationId", self.operation_id.as_ref()))
            .notes(&self.notes)
            .next(&self.next_action)
    }

    /// Returns an empty, inconclusive report, for a validation that did not run.
    fn without_a_run(level: ValidationLevel) -> Self {
        Self {
            overall: ValidationOutcome::Inconclusive,
            mode: Some(level),
            blocked: None,
            policy: None,
            operation_id: None,
            status: None,
            diff_hash: None,
            stale: None,
            stages: Vec::new(),
            evidence: Some(Evidence::None),
            evidence_by_file: Vec::new(),
            proven_tests: Vec::new(),
            changes: None,
            workspace_files: None,
            unchecked: Vec::new(),
            notes: Vec::new(),
            next_action: None,
        }
    }
}

impl Report for ValidationReport {
    fn view(&self) -> View {
        self.add_to(View::default())
    }

    fn failure(&self) -> Option<String> {
        let failed = self.stages.iter().find(|stage| stage.status == StageStatus::Fail)?;
        Some(format!("the stage {} failed", failed.name))
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        for stage in &mut self.stages {
            slicer.items(&mut stage.problems);
        }
        slicer.items(&mut self.proven_tests);
        if let Some(files) = &mut self.workspace_files {
            slicer.items(&mut files.unexpected);
            slicer.items(&mut files.expected);
            slicer.items(&mut files.known_external);
        }
        slicer.items(&mut self.unchecked);
        for stage in &mut self.stages {
            slicer.items(&mut stage.preexisting);
        }
        slicer.items(&mut self.evidence_by_file);
    }
}

impl ChangeCounts {
    fn new(files: &ClassifiedChanges) -> Self {
        Self {
            expected: files.expected.len(),
            known_external: files.known_external.len(),
            unexpected: files.unexpected.len(),
        }
    }
}

impl std::fmt::Display for ChangeCounts {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { expected, known_external, unexpected } = self;
        write!(out, "{expected} expected, {known_external} knownExternal, {unexpected} unexpected")
    }
}
