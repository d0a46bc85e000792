//! The result of a command, ended or not.

use workgate_base::risk::Category;
use workgate_history::store::operations::Status;
use workgate_sandbox::Exit;

use super::{OperationRecovery, SessionControl};
use crate::exec::{Excerpt, OutputMode};
use crate::tools::prelude::*;

/// More would crowd the output out; the mutation has them all.
const MOST_PATHS_SHOWN: usize = 50;

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunReport {
    session_id: String,
    operation_id: String,
    status: Status,
    exit_code: Option<i32>,
    signal: Option<i32>,
    duration_ms: Option<i64>,
    stdout: Excerpt,
    stderr: Excerpt,
    risk: Risk,
    changed_files: Vec<String>,
    changed_file_count: Option<usize>,
    not_covered: Vec<String>,
    /// Another command ran at the same time.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    shared: bool,
    mutation_id: Option<String>,
    checkpoint_id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    next_action: Option<NextAction>,
    #[serde(skip)]
    mode: OutputMode,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Risk {
    level: Level,
    categories: Vec<Category>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Level {
    Low,
    High,
}

impl RunReport {
    pub fn new(call: &Call<'_>, id: &str, mode: OutputMode) -> Result<Self> {
        let record = call.project.commands.record(id)?;
        let [stdout, stderr] = call.project.commands.excerpts(&record, mode)?;
        let (operation, mut details) = (record.operation, record.details);

        let unread = [("stdout", &stdout), ("stderr", &stderr)]
            .into_iter()
            .find(|(_, excerpt)| !excerpt.is_whole());
        let next_action = match operation.status {
            Status::Queued | Status::Running => call.suggest::<SessionControl>(
                json!({ "action": "wait", "sessionId": id, "outputMode": "stream" }),
            ),
            Status::OutcomeUnknown => call
                .suggest::<OperationRecovery>(json!({ "action": "reobserve", "operationId": id })),
            Status::Succeeded => None,
            _ => unread.and_then(|(stream, _)| {
                call.suggest::<SessionControl>(
                    json!({ "action": "read", "sessionId": id, "stream": stream }),
                )
            }),
        };
        if operation.status == Status::Timeout {
            details.notes.push(
                "It reached its time limit. Raise timeoutMs, or for a server pass \
                background: true."
                    .into(),
            );
        }

        let (exit_code, signal) = match details.exit {
            Some(Exit::Code(code)) => (Some(code), None),
            Some(Exit::Signal(signal)) => (None, Some(signal)),
            None => (None, None),
        };
        let changed = details.changed_files.len();
        details.changed_files.truncate(MOST_PATHS_SHOWN);
        details.not_covered.truncate(MOST_PATHS_SHOWN);
        let is_timed = operation.status != Status::OutcomeUnknown;
        Ok(Self {
            session_id: operation.id.clone(),
            duration_ms: operation.duration_ms().filter(|_| is_timed),
            operation_id: operation.id,
            status: operation.status,
            exit_code,
            signal,
            stdout,
            stderr,
            risk: Risk {
                level: if details.categories.is_empty() { Level::Low } else { Level::High },
                categories: details.categories,
            },
            changed_files: details.changed_files,
            changed_file_count: (changed > 0).then_some(changed),
            not_covered: details.not_covered,
            shared: details.is_shared && changed > 0,
            mutation_id: details.mutation_id,
            checkpoint_id: details.checkpoint_id,
            notes: details.notes,
            next_action,
            mode,
        })
    }
}

impl Report for RunReport {
    fn view(&self) -> View {
        let mut heading = self.status.to_string();
        heading.extend(self.exit_code.map(|code| format!(", exit code {code}")));
        heading.extend(self.signal.map(|signal| format!(", ended by signal {signal}")));
        let section = |name: &str, excerpt: &Excerpt| match excerpt.to_string() {
            text if text.is_empty() => text,
            text => format!("--- {name} ---\n{text}"),
        };
        let unlisted = self.changed_file_count.filter(|count| *count > self.changed_files.len());

        View::default()
            .text(format!("{heading}. sessionId: {}", self.session_id))
            .detail(|view| view.optional("durationMs", self.duration_ms))
            .list("high risk", &self.risk.categories)
            .list("changedFiles", &self.changed_files)
            .optional("changedFileCount", unlisted)
            .text_if(
                self.shared,
                "shared: another command ran meanwhile, so some changes may be its",
            )
            .list("notCovered by undo", &self.not_covered)
            .optional("mutationId", self.mutation_id.as_ref())
            .optional("checkpointId", self.checkpoint_id.as_ref())
            .notes(&self.notes)
            .next(&self.next_action)
            .text(section("stdout", &self.stdout))
            .text(section("stderr", &self.stderr))
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.notes);
        let mut next_action = Vec::from_iter(self.next_action.take());
        cutter.items(&mut next_action);
        self.next_action = next_action.pop();
        cutter.items(&mut self.not_covered);
        cutter.items(&mut self.changed_files);

        // The streams share the room equally, and one takes what the other does not need.
        let (out, err) = (self.stdout.len(), self.stderr.len());
        let room = cutter.allowance(out + err, self.stdout.is_whole() && self.stderr.is_whole());
        let for_stderr = err.min(room - out.min(room / 2));
        self.stdout.shorten(room - for_stderr, self.mode.start_share());
        self.stderr.shorten(for_stderr, self.mode.start_share());
    }
}
