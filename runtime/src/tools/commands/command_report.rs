//! The state and output of a command, as `exec_command` and `session_control` return them.

use workgate_base::risk::Category;
use workgate_history::store::operations::OperationStatus;
use workgate_sandbox::Exit;

use super::{OperationRecovery, SessionControl};
use crate::exec::{Excerpt, OutputMode, Server};
use crate::tools::prelude::*;

/// More paths would crowd out the command's output. Its mutation has all the changed ones.
const MAX_PATHS_SHOWN: usize = 50;

/// A report on a command that has ended or is still running.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandReport {
    /// The command's id, which is the same as `operation_id`.
    session_id: String,
    operation_id: String,
    status: OperationStatus,
    /// What the command is waiting to have approved by the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting_for: Option<String>,
    /// Where the person reaches what a background command listens on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ports: Vec<Server>,
    exit_code: Option<i32>,
    signal: Option<i32>,
    duration_ms: Option<i64>,
    stdout: Excerpt,
    stderr: Excerpt,
    risk: CommandRisk,
    changed_files: Vec<String>,
    /// How many files have changed in all, if any have.
    changed_file_count: Option<usize>,
    /// What became of git's refs and index, in a phrase each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    git_changes: Vec<String>,
    /// The paths that an undo of the command does not cover.
    not_covered: Vec<String>,
    /// Whether another command ran at the same time, and so may have made some of the changes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    shared: bool,
    mutation_id: Option<String>,
    checkpoint_id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    next_action: Option<NextAction>,
    /// The mode decides how much of a shortened stream comes from its start.
    #[serde(skip)]
    mode: OutputMode,
}

/// How risky a command was judged to be, and why.
#[derive(Clone, Serialize, JsonSchema)]
struct CommandRisk {
    level: RiskLevel,
    categories: Vec<Category>,
}

/// The level of a command's risk, which is high as soon as any category applies.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum RiskLevel {
    Low,
    High,
}

impl CommandReport {
    /// Reports the command with this id as it stands now.
    pub fn new(call: &Call<'_>, id: &str, mode: OutputMode) -> Result<Self> {
        let record = call.project.commands.record(id)?;
        let [stdout, stderr] = call.project.commands.excerpts(&record, mode)?;
        let operation = record.operation;
        let mut details = record.details;

        let ports = call.project.commands.servers(id);
        let next_action = if ports.is_empty() {
            suggest_next_action(call, id, operation.status, &stdout, &stderr)
        } else {
            // A server does not end, so a wait would only hold its new output back.
            let arguments = json!({ "action": "status", "sessionId": id, "outputMode": "stream" });
            call.suggest::<SessionControl>(arguments)
        };
        if operation.status == OperationStatus::Timeout {
            let note = "It reached its time limit. Raise timeoutMs, or for a server pass \
                background: true.";
            details.notes.push(note.to_owned());
        }

        let (exit_code, signal) = match details.exit {
            Some(Exit::Code(code)) => (Some(code), None),
            Some(Exit::Signal(signal)) => (None, Some(signal)),
            None => (None, None),
        };
        let duration_ms = match operation.status {
            OperationStatus::OutcomeUnknown => None,
            _ => operation.duration_ms(),
        };

        let changed_count = details.changed_files.len();
        details.changed_files.truncate(MAX_PATHS_SHOWN);
        details.git_changes.truncate(MAX_PATHS_SHOWN);
        details.not_covered.truncate(MAX_PATHS_SHOWN);

        Ok(Self {
            session_id: operation.id.clone(),
            operation_id: operation.id,
            status: operation.status,
            waiting_for: call.project.commands.awaited_approval(id),
            ports,
            exit_code,
            signal,
            duration_ms,
            stdout,
            stderr,
            risk: CommandRisk::new(details.categories),
            changed_files: details.changed_files,
            changed_file_count: (changed_count > 0).then_some(changed_count),
            git_changes: details.git_changes,
            not_covered: details.not_covered,
            shared: details.is_shared && changed_count > 0,
            mutation_id: details.mutation_id,
            checkpoint_id: details.checkpoint_id,
            notes: details.notes,
            next_action,
            mode,
        })
    }

    fn heading(&self) -> String {
        let mut outcome = self.status.to_string();
        if let Some(code) = self.exit_code {
            outcome.push_str(&format!(", exit code {code}"));
        }
        if let Some(signal) = self.signal {
            outcome.push_str(&format!(", ended by signal {signal}"));
        }

        // Of a command that has ended by itself and is shown whole, there is nothing more to ask.
        let is_all_told =
            self.exit_code.is_some() && self.stdout.is_whole() && self.stderr.is_whole();
        if is_all_told { outcome } else { format!("{outcome}. sessionId: {}", self.session_id) }
    }

    /// Shortens the two streams to the room that is left. They share it equally, and either one
    /// takes what the other does not need.
    fn shorten_streams(&mut self, slicer: &mut PageSlicer) {
        let stdout_length = self.stdout.len();
        let stderr_length = self.stderr.len();
        let are_whole = self.stdout.is_whole() && self.stderr.is_whole();
        let room = slicer.allowance(stdout_length + stderr_length, are_whole);

        let reserved_for_stdout = stdout_length.min(room / 2);
        let stderr_room = stderr_length.min(room - reserved_for_stdout);
        self.stdout.shorten(room - stderr_room, self.mode.start_share());
        self.stderr.shorten(stderr_room, self.mode.start_share());
    }
}

impl Report for CommandReport {
    fn view(&self) -> View {
        let count_if_not_all_listed =
            self.changed_file_count.filter(|count| *count > self.changed_files.len());
        let shared_warning = "shared: another command ran meanwhile, so some changes may be its";

        let servers: Vec<_> =
            self.ports.iter().map(|server| format!("{} at {}", server.port, server.url)).collect();

        View::default()
            .text(self.heading())
            .optional("waiting for the user to approve", self.waiting_for.as_ref())
            .list("ports", &servers)
            .detail(|view| view.optional("durationMs", self.duration_ms))
            .list("high risk", &self.risk.categories)
            .list("changedFiles", &self.changed_files)
            .optional("changedFileCount", count_if_not_all_listed)
            .list("git", &self.git_changes)
            .text_if(self.shared, shared_warning)
            .list("notCovered by undo", &self.not_covered)
            .optional("mutationId", self.mutation_id.as_ref())
            .optional("checkpointId", self.checkpoint_id.as_ref())
            .notes(&self.notes)
            .next(&self.next_action)
            .text(stream_section("stdout", &self.stdout))
            .text(stream_section("stderr", &self.stderr))
    }

    fn failure(&self) -> Option<String> {
        match (self.status, self.exit_code) {
            (OperationStatus::Failed, Some(code)) => {
                Some(format!("the command ended with exit code {code}"))
            }
            (OperationStatus::Failed, None) => Some("the command failed".to_owned()),
            (OperationStatus::Timeout, _) => Some("the command ran out of time".to_owned()),
            _ => None,
        }
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.optional(&mut self.waiting_for);
        slicer.items(&mut self.notes);
        slicer.items(&mut self.ports);
        slicer.optional(&mut self.next_action);
        slicer.items(&mut self.not_covered);
        slicer.items(&mut self.git_changes);
        slicer.items(&mut self.changed_files);
        self.shorten_streams(slicer);
    }
}

impl CommandRisk {
    fn new(categories: Vec<Category>) -> Self {
        let level = if categories.is_empty() { RiskLevel::Low } else { RiskLevel::High };
        Self { level, categories }
    }
}

/// Suggests waiting for a command that is under way, observing one whose outcome is unknown, or
/// reading the rest of the output of one that did not succeed.
fn suggest_next_action(
    call: &Call<'_>,
    id: &str,
    status: OperationStatus,
    stdout: &Excerpt,
    stderr: &Excerpt,
) -> Option<NextAction> {
    let read = |stream: &str| {
        let arguments = json!({ "action": "read", "sessionId": id, "stream": stream });
        call.suggest::<SessionControl>(arguments)
    };
    match status {
        OperationStatus::Queued | OperationStatus::Running => {
            let arguments = json!({ "action": "wait", "sessionId": id, "outputMode": "stream" });
            call.suggest::<SessionControl>(arguments)
        }
        OperationStatus::OutcomeUnknown => {
            call.suggest::<OperationRecovery>(json!({ "action": "reobserve", "operationId": id }))
        }
        OperationStatus::Succeeded => None,
        _ if !stdout.is_whole() => read("stdout"),
        _ if !stderr.is_whole() => read("stderr"),
        _ => None,
    }
}

/// Formats a stream under a heading. An empty stream gets no heading either.
fn stream_section(name: &str, excerpt: &Excerpt) -> String {
    let text = excerpt.to_string();
    if text.is_empty() { text } else { format!("--- {name} ---\n{text}") }
}
