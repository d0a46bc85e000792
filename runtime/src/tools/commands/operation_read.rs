use std::time::Duration;

use workgate_history::store::operations::{Operation, OperationKind, Status};

use crate::exec::Record;
use crate::tools::prelude::*;
use crate::tools::tasks::ValidationReport;
use crate::tools::time_of;

/// A command that succeeded sooner than this is of no use to recovery. Its mutation stays listed.
const SHORT_MS: i64 = 10_000;

pub struct OperationRead;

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
    view: Selection,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Get,
    List,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Selection {
    #[default]
    Recovery,
    All,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    operation: Option<Described>,
    operations: Option<Vec<Described>>,
    total_results: Option<usize>,
    validation: Option<ValidationReport>,
    next_action: Option<NextAction>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Described {
    id: String,
    kind: OperationKind,
    status: Status,
    summary: String,
    started_at: String,
    exit_code: Option<i32>,
    mutation_id: Option<String>,
    checkpoint_id: Option<String>,
    observation: Option<String>,
    reason: Option<String>,
    paths: Option<Vec<String>>,
}

impl Tool for OperationRead {
    const NAME: &str = "operation_read";
    const DESCRIPTION: &str = "The record of mutations, commands and validations, newest first. \
        For a mutation's lines use git_diff; for a command's output, session_control.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let (commands, store) = (&call.project.commands, &call.project.store);
        let tasks = &call.project.tasks;
        commands.adopt_orphans()?;
        tasks.adopt_orphans()?;

        if let Action::Get = arguments.action {
            let id = needed(arguments.operation_id, "operationId")?;
            let time = Duration::from_millis(arguments.wait_ms);
            match store.read(|db| Operation::get(db, &id))?.kind {
                OperationKind::Command => commands.wait(&id, time, call.context())?,
                OperationKind::Mutation => {}
                OperationKind::Validation => {
                    let validation = ValidationReport::of_run(
                        call,
                        tasks.wait(&id, time, call.context())?,
                        false,
                    )?;
                    let next_action = validation.next_action.clone();
                    return Ok(Output {
                        validation: Some(validation),
                        next_action,
                        ..Output::of(call, &id)?
                    });
                }
            }
            return Output::of(call, &id);
        }

        let is_routine = |operation: &Operation| {
            operation.kind == OperationKind::Command
                && operation.status == Status::Succeeded
                && operation.duration_ms() < Some(SHORT_MS)
        };
        let mut operations = store.read(Operation::all)?;
        operations.retain(|operation| arguments.view == Selection::All || !is_routine(operation));
        Ok(Output {
            total_results: Some(operations.len()),
            operations: Some(operations.into_iter().map(Described::briefly).collect()),
            ..Output::default()
        })
    }
}

impl Output {
    /// One operation in full.
    pub(super) fn of(call: &Call<'_>, id: &str) -> Result<Self> {
        let described = call.project.store.read(|db| {
            let operation = Operation::get(db, id)?;
            let mut described = Described::briefly(operation.clone());
            if operation.kind == OperationKind::Mutation {
                let changes = operation.changes(db)?;
                described.paths =
                    Some(changes.iter().map(|change| change.path.to_string()).collect());
            }
            if operation.kind != OperationKind::Command {
                return Ok(described);
            }
            let details = Record::of(db, operation)?.details;
            Ok(Described {
                exit_code: details.exit.and_then(|exit| exit.code()),
                mutation_id: details.mutation_id,
                checkpoint_id: details.checkpoint_id,
                observation: details
                    .observation
                    .map(|seen| format!("{}: {}", time_of(seen.time), seen.finding)),
                reason: details.reconciled_because,
                paths: Some(details.changed_files),
                ..described
            })
        })?;
        Ok(Self { operation: Some(described), ..Self::default() })
    }
}

impl Described {
    fn briefly(operation: Operation) -> Self {
        Self {
            id: operation.id,
            kind: operation.kind,
            status: operation.status,
            summary: operation.summary,
            started_at: time_of(operation.started),
            exit_code: None,
            mutation_id: None,
            checkpoint_id: None,
            observation: None,
            reason: None,
            paths: None,
        }
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let rows = self.operations.iter().flatten().chain(&self.operation).cloned();
        let rows = rows.map(|each| {
            [each.id, each.kind.to_string(), each.status.to_string(), each.started_at, each.summary]
        });
        let view = View::default()
            .optional("operations", self.total_results)
            .rows(&["id", "kind", "status", "started", "summary"], rows);

        let view = self.validation.iter().fold(view, |view, validation| validation.add_to(view));
        self.operation.iter().fold(view, |view, one| {
            view.optional("exitCode", one.exit_code)
                .optional("mutationId", one.mutation_id.as_ref())
                .optional("checkpointId", one.checkpoint_id.as_ref())
                .optional("observation", one.observation.as_ref())
                .optional("reason", one.reason.as_ref())
                .list("paths", one.paths.as_deref().unwrap_or_default())
        })
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        self.operations.iter_mut().for_each(|operations| cutter.items(operations));
        self.validation.iter_mut().for_each(|validation| validation.cut(cutter));
        self.operation
            .iter_mut()
            .flat_map(|one| &mut one.paths)
            .for_each(|paths| cutter.items(paths));
    }
}
