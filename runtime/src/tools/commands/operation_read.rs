//! The `operation_read` tool lists the recorded mutations, commands and validations, or shows one
//! of them in full.

use std::collections::HashSet;
use std::time::Duration;

use rusqlite::Connection;
use workgate_history::range::{self, NetChange};
use workgate_history::store::operations::{Author, Operation, OperationKind, OperationStatus};
use workgate_history::store::{GitChange, undone_entries};

use crate::exec::CommandRecord;
use crate::tools::prelude::*;
use crate::tools::tasks::{ChangesDetail, ValidationReport};
use crate::tools::{Authorship, format_time};

/// A command that succeeded in less time is of no use to recovery, so that view hides it. Its
/// mutation stays listed.
const SHORT_COMMAND_MS: i64 = 10_000;

pub struct OperationRead;

/// The arguments choose the action, and which operations it applies to.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    operation_id: Option<String>,
    /// For get: wait for it to end.
    #[serde(default)]
    #[schemars(range(max = 45_000))]
    wait_ms: u64,
    /// recovery hides short commands that succeeded.
    #[serde(default)]
    view: OperationFilter,
    /// Only its mutations; outside is the user.
    author: Option<Author>,
    /// Only mutations of it.
    path: Option<String>,
}

// Whether to show one operation or to list them.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Get,
    List,
}

// Which operations `list` shows.
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OperationFilter {
    #[default]
    Recovery,
    All,
}

/// The result has `operation` for `get`, and `operations` for `list`.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    operation: Option<OperationReport>,
    operations: Option<Vec<OperationReport>>,
    total_results: Option<usize>,
    /// The findings of `operation`, if that is a validation.
    validation: Option<ValidationReport>,
    next_action: Option<NextAction>,
}

/// One recorded operation. In a list, the optional fields are left out, but for the authorship.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OperationReport {
    id: String,
    kind: OperationKind,
    status: OperationStatus,
    summary: String,
    started_at: String,
    #[serde(flatten)]
    authorship: Option<Authorship>,
    exit_code: Option<i32>,
    mutation_id: Option<String>,
    checkpoint_id: Option<String>,
    /// What could be seen of a command whose outcome is unknown, and when.
    observation: Option<String>,
    /// The reason with which such a command was reconciled.
    reason: Option<String>,
    /// The paths that a mutation or a command changed.
    paths: Option<Vec<String>>,
    /// The full names of the refs that a mutation changed.
    refs: Option<Vec<String>>,
}

impl Tool for OperationRead {
    const NAME: &str = "operation_read";
    const DESCRIPTION: &str = "The record of mutations, commands and validations, newest first. \
        For a mutation's lines use git_diff; for a command's output, session_control.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        // Work that a dead runtime left unfinished must not be reported as still running.
        call.project.commands.adopt_orphans()?;
        call.project.tasks.adopt_orphans()?;

        match arguments.action {
            Action::Get => {
                let id = required(arguments.operation_id, "operationId")?;
                get_operation(call, &id, Duration::from_millis(arguments.wait_ms))
            }
            Action::List => list_operations(call, &arguments),
        }
    }
}

impl Output {
    /// Reports one operation in full, as the store has it now.
    pub(super) fn of_operation(call: &Call<'_>, id: &str) -> Result<Self> {
        let report = call.project.store.read(|db| {
            let operation = Operation::get(db, id)?;
            let mut report = OperationReport::brief(db, operation.clone(), &undone_entries(db)?)?;
            match operation.kind {
                OperationKind::Mutation => {
                    let net = NetChange::of(db, &operation.entries(db)?)?;
                    report.refs =
                        Some(GitChange::ref_names(&net.git)).filter(|refs| !refs.is_empty());
                    let paths = net.changes.iter().map(|change| change.path.to_string());
                    report.paths = Some(paths.collect());
                }
                OperationKind::Command => {
                    report.add_command_details(CommandRecord::of(db, operation)?)
                }
                OperationKind::Validation => {}
            }
            Ok(report)
        })?;
        Ok(Self { operation: Some(report), ..Self::default() })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let operations = self.operations.iter().flatten().chain(&self.operation);
        let rows = operations.map(OperationReport::row);
        let mut view = View::default()
            .optional("operations", self.total_results)
            .rows(&["id", "kind", "status", "started", "summary", "author"], rows);

        if let Some(validation) = &self.validation {
            view = validation.add_to(view);
        }
        if let Some(operation) = &self.operation {
            view = view
                .optional("exitCode", operation.exit_code)
                .optional("mutationId", operation.mutation_id.as_ref())
                .optional("checkpointId", operation.checkpoint_id.as_ref())
                .optional("observation", operation.observation.as_ref())
                .optional("reason", operation.reason.as_ref())
                .optional(
                    "taskId",
                    operation.authorship.as_ref().and_then(|whose| whose.task_id.as_ref()),
                )
                .list("refs", operation.refs.as_deref().unwrap_or_default())
                .list("paths", operation.paths.as_deref().unwrap_or_default());
        }
        view
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        if let Some(operations) = &mut self.operations {
            slicer.items(operations);
        }
        if let Some(validation) = &mut self.validation {
            validation.slice(slicer);
        }
        if let Some(paths) = self.operation.as_mut().and_then(|report| report.paths.as_mut()) {
            slicer.items(paths);
        }
    }
}

/// Waits up to `wait` for an operation to end, and then reports it in full.
fn get_operation(call: &Call<'_>, id: &str, wait: Duration) -> Result<Output> {
    let operation = call.project.store.read(|db| Operation::get(db, id))?;
    match operation.kind {
        OperationKind::Mutation => Output::of_operation(call, id),
        OperationKind::Command => {
            call.project.commands.wait(id, wait, call.context())?;
            Output::of_operation(call, id)
        }
        OperationKind::Validation => {
            let run = call.project.tasks.wait(id, wait, call.context())?;
            let validation = ValidationReport::of_run(call, run, ChangesDetail::Counts)?;
            Ok(Output {
                next_action: validation.next_action.clone(),
                validation: Some(validation),
                ..Output::of_operation(call, id)?
            })
        }
    }
}

fn list_operations(call: &Call<'_>, arguments: &Arguments) -> Result<Output> {
    let paths = workspace_paths(call.workspace(), arguments.path.as_slice())?;
    if arguments.author.is_some_and(|author| !author.is_agent()) {
        call.project.history.record_if_copied(call.context())?;
    }
    let is_wanted = |operation: &Operation| match arguments.author {
        Some(author) => operation.is_listed && operation.author() == Some(author),
        None => {
            operation.is_listed_by_default()
                && (arguments.view == OperationFilter::All
                    || !is_short_successful_command(operation))
        }
    };

    let reports = call.project.store.read(|db| {
        let undone = undone_entries(db)?;
        let mut reports = Vec::new();
        for operation in Operation::all(db)?.into_iter().filter(is_wanted) {
            if paths.is_empty() || range::touches(db, &operation, &paths)? {
                reports.push(OperationReport::brief(db, operation, &undone)?);
            }
        }
        Ok(reports)
    })?;
    Ok(Output {
        total_results: Some(reports.len()),
        operations: Some(reports),
        ..Output::default()
    })
}

fn is_short_successful_command(operation: &Operation) -> bool {
    operation.kind == OperationKind::Command
        && operation.status == OperationStatus::Succeeded
        && operation.duration_ms().is_none_or(|duration| duration < SHORT_COMMAND_MS)
}

impl OperationReport {
    /// Reports what a list shows. `undone` holds the numbers of the entries that are undone.
    fn brief(db: &Connection, operation: Operation, undone: &HashSet<i64>) -> Result<Self> {
        let is_mutation = operation.kind == OperationKind::Mutation;
        Ok(Self {
            authorship: is_mutation.then(|| Authorship::of(db, &operation, undone)).transpose()?,
            id: operation.id,
            kind: operation.kind,
            status: operation.status,
            summary: operation.summary,
            started_at: format_time(operation.started),
            exit_code: None,
            mutation_id: None,
            checkpoint_id: None,
            observation: None,
            reason: None,
            paths: None,
            refs: None,
        })
    }

    fn add_command_details(&mut self, record: CommandRecord) {
        let details = record.details;
        self.exit_code = details.exit.and_then(|exit| exit.code());
        self.mutation_id = details.mutation_id;
        self.checkpoint_id = details.checkpoint_id;
        self.observation =
            details.observation.map(|seen| format!("{}: {}", format_time(seen.time), seen.finding));
        self.reason = details.reconciled_because;
        self.paths = Some(details.changed_files);
    }

    fn row(&self) -> [String; 6] {
        let author = match &self.authorship {
            Some(Authorship { author, undone: true, .. }) => format!("{author}, undone"),
            Some(Authorship { author, .. }) => author.to_string(),
            None => String::new(),
        };
        [
            self.id.clone(),
            self.kind.to_string(),
            self.status.to_string(),
            self.started_at.clone(),
            self.summary.clone(),
            author,
        ]
    }
}
