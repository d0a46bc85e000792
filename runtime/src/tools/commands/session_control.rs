use std::time::Duration;

use workgate_history::store::operations::Status;

use super::exec_command::DEFAULT_WAIT_MS;
use super::run::RunReport;
use crate::exec::{OutputMode, Stream};
use crate::tools::prelude::*;

/// Long enough for a prompt to answer what was typed.
const WRITE_WAIT_MS: u64 = 300;

pub struct SessionControl;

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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Status,
    Wait,
    Read,
    Write,
    Kill,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Output {
    #[serde(flatten)]
    run: Option<RunReport>,
    #[serde(flatten)]
    reading: Option<Reading>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Reading {
    status: Status,
    text: String,
    offset: usize,
    next_offset: usize,
    total_bytes: usize,
    dropped: Option<Gap>,
}

/// The middle of a long stream, which was not kept.
#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Gap {
    offset: usize,
    bytes: usize,
}

impl Tool for SessionControl {
    const NAME: &str = "session_control";
    const DESCRIPTION: &str = "Follow a command that exec_command started: its status, wait for \
        it, read its whole output, write to its stdin, or kill it with all it started.";
    const SCOPE: Scope = Scope::Execution;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let (commands, id) = (&call.project.commands, &arguments.session_id);
        let default_wait = match arguments.action {
            Action::Status | Action::Read => 0,
            Action::Wait => DEFAULT_WAIT_MS,
            Action::Write => {
                if !arguments.close {
                    needed(arguments.data.as_ref(), "data")?;
                }
                commands.write(id, arguments.data, arguments.close)?;
                WRITE_WAIT_MS
            }
            Action::Kill => {
                commands.kill(id)?;
                DEFAULT_WAIT_MS
            }
        };
        commands.wait(
            id,
            Duration::from_millis(arguments.wait_ms.unwrap_or(default_wait)),
            call.context(),
        )?;

        if let Action::Read = arguments.action {
            let reading = read(call, id, arguments.stream, arguments.offset)?;
            return Ok(Output { run: None, reading: Some(reading) });
        }
        Ok(Output { run: Some(RunReport::new(call, id, arguments.output_mode)?), reading: None })
    }
}

/// The kept start and end of the stream read as one text. A cursor counts kept bytes from
/// `offset`; offsets count the dropped ones too.
fn read(call: &Call<'_>, id: &str, stream: Stream, offset: usize) -> Result<Reading> {
    let record = call.project.commands.record(id)?;
    let kept = call.project.store.read(|db| record.output(db, stream))?;
    let (start, first) = kept.run_from(offset);
    let rest = if start < kept.head.len() { kept.tail.as_str() } else { "" };

    Ok(Reading {
        status: record.operation.status,
        text: [first, rest].concat(),
        offset: start,
        next_offset: start,
        total_bytes: kept.len(),
        dropped: (kept.dropped > 0).then_some(Gap { offset: kept.head.len(), bytes: kept.dropped }),
    })
}

impl Reading {
    fn cut(&mut self, cutter: &mut Cutter) {
        let skipped = cutter.to_skip().min(self.text.len());
        cutter.text(&mut self.text);

        let advance = |from: usize, by: usize| {
            let crossed = self.dropped.filter(|gap| (from + 1..=from + by).contains(&gap.offset));
            from + by + crossed.map_or(0, |gap| gap.bytes)
        };
        self.offset = advance(self.offset, skipped);
        self.next_offset = advance(self.offset, self.text.len());
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let Some(reading) = &self.reading else {
            return self.run.as_ref().map(Report::view).unwrap_or_default();
        };
        let Reading { status, offset, next_offset, total_bytes, .. } = reading;
        let place = format!("bytes {offset}-{next_offset} of {total_bytes}");
        View::default()
            .text(format!("[{status}; {place}; nextOffset: {next_offset}]"))
            .optional(
                "not kept",
                reading.dropped.map(|gap| format!("{} bytes from {}", gap.bytes, gap.offset)),
            )
            .text(&reading.text)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        self.run.iter_mut().for_each(|run| run.cut(cutter));
        self.reading.iter_mut().for_each(|reading| reading.cut(cutter));
    }

    /// Output only grows, so a place in it stays good.
    fn window(&self) -> Option<Window> {
        Some(Window::default())
    }

    fn has_pages(&self) -> bool {
        self.reading.is_some()
    }
}
