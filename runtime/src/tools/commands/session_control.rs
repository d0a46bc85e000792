//! The `session_control` tool follows a command that `exec_command` started. It can wait for the
//! command, read its output, write to its stdin, or kill it.

use std::time::Duration;

use workgate_history::store::operations::OperationStatus;

use super::command_report::CommandReport;
use super::exec_command::DEFAULT_WAIT_MS;
use crate::exec::{OutputMode, Stream};
use crate::tools::prelude::*;

/// This wait is long enough for a program at a prompt to answer what was written to it.
const WRITE_WAIT_MS: u64 = 300;

pub struct SessionControl;

/// The arguments name the command and say what to do with it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    session_id: String,
    #[serde(default)]
    stream: Stream,
    /// For read, in bytes.
    #[serde(default)]
    offset: usize,
    data: Option<String>,
    /// For write: then close stdin.
    #[serde(default)]
    close: bool,
    #[schemars(range(max = 45_000))]
    wait_ms: Option<u64>,
    /// stream gives only what is new.
    #[serde(default)]
    output_mode: OutputMode,
}

// What to do with the command. `Status` and `Wait` differ only in how long they wait by default.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Status,
    Wait,
    Read,
    Write,
    Kill,
}

/// The result has `reading` for `read`, and `run` for the other actions.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Output {
    #[serde(flatten)]
    run: Option<CommandReport>,
    #[serde(flatten)]
    reading: Option<StreamPage>,
}

/// A part of a command's stdout or stderr, with its place in that stream.
///
/// Of a long stream only the start and the end are kept, and `text` runs from one into the other.
/// The offsets count the bytes that were dropped in between. A cursor does not: it counts the kept
/// bytes from the call's `offset`.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StreamPage {
    status: OperationStatus,
    text: String,
    offset: usize,
    next_offset: usize,
    total_bytes: usize,
    dropped: Option<DroppedRange>,
    /// The size of stderr, for a caller that reads stdout and might overlook an error.
    #[serde(skip)]
    bytes_in_stderr: Option<usize>,
}

/// The middle of a long stream, which was not kept.
#[derive(Clone, Copy, Serialize, JsonSchema)]
struct DroppedRange {
    offset: usize,
    bytes: usize,
}

impl Tool for SessionControl {
    const NAME: &str = "session_control";
    const DESCRIPTION: &str = "Follow a command that exec_command started: its status, wait for \
        it, read its whole output, write to its stdin, or kill it with all it started.";
    const SCOPE: ToolScope = ToolScope::Execution;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let commands = &call.project.commands;
        let id = &arguments.session_id;

        commands.confirm(id, &call.caller);
        match arguments.action {
            Action::Write => {
                if !arguments.close {
                    required(arguments.data.as_ref(), "data")?;
                }
                commands.write(id, arguments.data, arguments.close)?;
            }
            Action::Kill => commands.kill(id)?,
            Action::Status | Action::Wait | Action::Read => {}
        }

        let wait_ms = arguments.wait_ms.unwrap_or(arguments.action.default_wait_ms());
        commands.wait(id, Duration::from_millis(wait_ms), call.context())?;
        if let Action::Wait = arguments.action {
            commands.pass_question_on(id, call.context())?;
        }

        if let Action::Read = arguments.action {
            let page = StreamPage::read(call, id, arguments.stream, arguments.offset)?;
            Ok(Output { run: None, reading: Some(page) })
        } else {
            let report = CommandReport::new(call, id, arguments.output_mode)?;
            Ok(Output { run: Some(report), reading: None })
        }
    }
}

impl Report for Output {
    fn view(&self) -> View {
        match &self.reading {
            Some(page) => page.view(),
            None => self.run.as_ref().map(Report::view).unwrap_or_default(),
        }
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        if let Some(report) = &mut self.run {
            report.slice(slicer);
        }
        if let Some(page) = &mut self.reading {
            page.slice(slicer);
        }
    }

    /// Gives a version that never changes. Output only grows, so a cursor into it stays valid.
    fn window(&self) -> Option<ReportWindow> {
        Some(ReportWindow::default())
    }

    fn has_pages(&self) -> bool {
        self.reading.is_some()
    }
}

impl Action {
    fn default_wait_ms(&self) -> u64 {
        match self {
            Self::Status | Self::Read => 0,
            Self::Wait | Self::Kill => DEFAULT_WAIT_MS,
            Self::Write => WRITE_WAIT_MS,
        }
    }
}

impl StreamPage {
    /// Reads all that is kept of a stream from `offset` on. [`Self::slice`] then makes a page of
    /// that, and sets `next_offset`.
    fn read(call: &Call<'_>, id: &str, stream: Stream, offset: usize) -> Result<Self> {
        let record = call.project.commands.record(id)?;
        let outputs = call.project.commands.outputs(&record)?;
        let captured = &outputs[stream as usize];
        let stderr_length = outputs[Stream::Stderr as usize].len();
        let overlooks_stderr = matches!(stream, Stream::Stdout) && stderr_length > 0;

        let (start, first_part) = captured.text_from(offset);
        let starts_in_head = start < captured.head.len();
        let second_part = if starts_in_head { captured.tail.as_str() } else { "" };
        let dropped = DroppedRange { offset: captured.head.len(), bytes: captured.dropped };

        Ok(Self {
            status: record.operation.status,
            text: [first_part, second_part].concat(),
            offset: start,
            next_offset: start,
            total_bytes: captured.len(),
            dropped: (dropped.bytes > 0).then_some(dropped),
            bytes_in_stderr: overlooks_stderr.then_some(stderr_length),
        })
    }

    fn view(&self) -> View {
        let Self { status, offset, next_offset, total_bytes, .. } = self;
        let place = format!("bytes {offset}-{next_offset} of {total_bytes}");
        let dropped = self.dropped.map(|gap| format!("{} bytes from {}", gap.bytes, gap.offset));
        View::default()
            .text(format!("[{status}; {place}; nextOffset: {next_offset}]"))
            .optional("not kept", dropped)
            .optional("bytes in stderr", self.bytes_in_stderr)
            .text(&self.text)
    }

    /// Trims the text to the page, and moves the offsets to match.
    fn slice(&mut self, slicer: &mut PageSlicer) {
        let skipped_bytes = slicer.to_skip().min(self.text.len());
        slicer.text(&mut self.text);

        self.offset = self.offset_after(self.offset, skipped_bytes);
        self.next_offset = self.offset_after(self.offset, self.text.len());
    }

    /// Returns the offset that lies `kept_bytes` after `start`, jumping over the dropped range.
    fn offset_after(&self, start: usize, kept_bytes: usize) -> usize {
        let end = start + kept_bytes;
        match self.dropped {
            Some(gap) if start < gap.offset && gap.offset <= end => end + gap.bytes,
            _ => end,
        }
    }
}
