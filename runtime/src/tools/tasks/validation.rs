//! A validation as results show it.

use workgate_history::store::operations::Status;

use super::{ValidateChanges, suggestion};
use crate::tasks::{Level, Outcome, Remedy, Run, Sorted, Stage, Unchecked};
use crate::tools::prelude::*;

const NEEDS_EXECUTION: &str = "full-validation-requires-command-execution";

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValidationReport {
    overall: Outcome,
    mode: Option<Level>,
    blocked: Option<bool>,
    policy: Option<&'static str>,
    operation_id: Option<String>,
    status: Option<Status>,
    diff_hash: Option<String>,
    stale: Option<bool>,
    stages: Vec<Stage>,
    changes: Option<Counts>,
    workspace_files: Option<Sorted>,
    unchecked: Vec<Unchecked>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    pub next_action: Option<NextAction>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Counts {
    expected: usize,
    known_external: usize,
    unexpected: usize,
}

impl ValidationReport {
    /// Validates, unless the tier rules it out.
    pub fn of_changes(
        call: &Call<'_>,
        level: Level,
        mutation: Option<&str>,
        names_files: bool,
    ) -> Result<Self> {
        let tasks = &call.project.tasks;
        if level == Level::Full && !tasks.runs_commands() {
            return Ok(Self {
                blocked: Some(true),
                policy: Some(NEEDS_EXECUTION),
                notes: vec!["Full validation runs commands, which needs the full tier.".to_owned()],
                next_action: call.suggest::<ValidateChanges>(json!({ "mode": "quick" })),
                ..Self::without_a_run(level)
            });
        }
        Self::of_run(call, tasks.validate(level, mutation, &call.caller)?, names_files)
    }

    /// For a validation that could not begin after a change that was made.
    pub fn of_error(call: &Call<'_>, level: Level, error: &Error) -> Self {
        Self {
            notes: vec![format!("The change was made, but not validated: {}.", error.message)],
            next_action: suggestion(call, Remedy::Validate(level)),
            ..Self::without_a_run(level)
        }
    }

    pub fn of_run(call: &Call<'_>, run: Run, names_files: bool) -> Result<Self> {
        let mut unvouched = None;
        let remedy = match run.remedy() {
            None if run.level().is_none() => Some(Remedy::Complete),
            None if call.project.tasks.active()?.is_some() => {
                let review = call.project.tasks.review(&call.context().without_deadline())?;
                unvouched = review.manual_blocker().map(|blocker| blocker.summary);
                review.next()
            }
            remedy => remedy,
        };
        let waiting = run.is_under_way().then(|| "It goes on in the background.".to_owned());
        let Sorted { expected, known_external, unexpected } = &run.changes;
        let changes = Counts {
            expected: expected.len(),
            known_external: known_external.len(),
            unexpected: unexpected.len(),
        };
        Ok(Self {
            overall: run.outcome(),
            mode: run.level(),
            stale: run.is_stale().then_some(true),
            changes: run.level().map(|_| changes),
            notes: Vec::from_iter(
                waiting.or(run.is_stale().then(|| run.staleness())).or(unvouched),
            ),
            next_action: remedy.and_then(|remedy| suggestion(call, remedy)),
            operation_id: Some(run.id),
            status: Some(run.status),
            diff_hash: Some(run.diff_hash),
            stages: run.stages,
            unchecked: run.unchecked,
            workspace_files: names_files.then_some(run.changes),
            ..Self::without_a_run(Level::Quick)
        })
    }

    pub fn add_to(&self, view: View) -> View {
        let mode = self.mode.map_or("criteria".to_owned(), |level| {
            format!("{} validation", wording::variant(level))
        });
        let mut view = view
            .text(format!("{mode}: {}", wording::variant(self.overall)))
            .optional("blocked by policy", self.policy);
        for stage in &self.stages {
            let command = stage.command.as_ref().map(|command| format!(" `{command}`"));
            let session = stage.session_id.as_ref().filter(|_| !stage.problems.is_empty());
            let more = [
                command,
                session.map(|id| format!(" (sessionId {id})")),
                stage.reason.as_ref().map(|why| format!(": {why}")),
            ];
            view = view
                .text(format!(
                    "{} {}{}",
                    stage.name,
                    wording::variant(stage.status),
                    more.into_iter().flatten().collect::<String>()
                ))
                .text(
                    stage
                        .problems
                        .iter()
                        .map(|problem| format!("  {problem}\n"))
                        .collect::<String>(),
                );
        }
        let counts = self.changes.map(|Counts { expected, known_external, unexpected }| {
            format!("{expected} expected, {known_external} knownExternal, {unexpected} unexpected")
        });
        view = view.optional("changes", counts);
        if let Some(files) = &self.workspace_files {
            view = view
                .list("expected", &files.expected)
                .list("knownExternal", &files.known_external)
                .list("unexpected", &files.unexpected);
        }
        let unchecked = self.unchecked.chunk_by(|a, b| a.reason == b.reason).map(|alike| {
            let paths = wording::some_of(alike.iter().map(|each| &each.path), 8);
            format!("unchecked {paths}: {}\n", alike[0].reason)
        });
        view.text(unchecked.collect::<String>())
            .optional("diffHash", self.diff_hash.as_ref())
            .detail(|view| view.optional("operationId", self.operation_id.as_ref()))
            .notes(&self.notes)
            .next(&self.next_action)
    }

    fn without_a_run(level: Level) -> Self {
        Self {
            overall: Outcome::Inconclusive,
            mode: Some(level),
            blocked: None,
            policy: None,
            operation_id: None,
            status: None,
            diff_hash: None,
            stale: None,
            stages: Vec::new(),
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

    fn cut(&mut self, cutter: &mut Cutter) {
        self.stages.iter_mut().for_each(|stage| cutter.items(&mut stage.problems));
        if let Some(Sorted { expected, known_external, unexpected }) = &mut self.workspace_files {
            [unexpected, expected, known_external]
                .into_iter()
                .for_each(|paths| cutter.items(paths));
        }
        cutter.items(&mut self.unchecked);
    }
}
