//! Writes one line of JSON for each call to a file that all runtimes share, reads the lines back,
//! and computes statistics from them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use workgate_base::config::{Home, TraceLevel, create_private_folder};
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_base::redact::{MASK, is_secret_name, redact, redact_after};
use workgate_base::{platform, wording};
use workgate_ipc_proto::{CallPhase, CallStatistics, TracedCall};

use super::{Invocation, Response, Runtime};

/// A trace file that would grow past this size is rotated: it replaces the previous file, and a
/// new one is begun.
const MAX_FILE_BYTES: u64 = 2 << 20;

/// A detailed trace keeps this much of each text argument.
const MAX_ARGUMENT_BYTES: usize = 300;

/// A detailed trace keeps this many items of each array argument.
const MAX_ARGUMENT_ITEMS: usize = 100;

/// The arguments that make one tool do quite different things. The first that a call has is its
/// *variant*, and statistics are kept for each variant.
const VARIANT_ARGUMENTS: [&str; 4] = ["action", "operation", "mode", "command"];

/// The arguments that hold a file's content or a command's input. That may be a secret of any
/// shape, so only its size is traced.
const CONTENT_ARGUMENTS: [&str; 7] =
    ["content", "search", "replacement", "patch", "stdin", "data", "text"];

/// The trace is the log of the latest calls of all runtimes, in the Workgate home.
pub struct Trace {
    file: PathBuf,
    /// The level that the desktop's switch has put in the place of the `trace` setting.
    level_override: Mutex<Option<TraceLevel>>,
}

/// A stopwatch measures how long a call and each of its phases take. It stands still while the call
/// waits for a person.
pub(super) struct Stopwatch {
    context: CallContext,
    /// The wait of an earlier attempt at the same call, which has had the same context.
    earlier_wait: Duration,
    started: Instant,
    phase_millis: BTreeMap<CallPhase, f64>,
}

/// This is a trace file that is open for reading.
struct TraceFile {
    /// A hash of the file's first line. Unlike the file's name, it survives a rotation.
    id: String,
    reader: BufReader<File>,
}

/// A sample is what the statistics need to know of one call.
struct Sample {
    duration_ms: f64,
    has_failed: bool,
}

impl Stopwatch {
    pub fn start(context: &CallContext) -> Self {
        Self {
            context: context.clone(),
            earlier_wait: context.approval_wait(),
            started: Instant::now(),
            phase_millis: BTreeMap::new(),
        }
    }

    /// Ends a phase, which gets all the time that no earlier phase has, to the microsecond.
    pub fn lap(&mut self, phase: CallPhase) {
        let millis = self.total_millis() - self.phase_millis.values().sum::<f64>();
        self.phase_millis.insert(phase, (millis * 1000.0).round() / 1000.0);
    }

    fn total_millis(&self) -> f64 {
        self.started.elapsed().saturating_sub(self.wait()).as_micros() as f64 / 1000.0
    }

    fn wait(&self) -> Duration {
        self.context.approval_wait() - self.earlier_wait
    }
}

impl Trace {
    pub fn new(home: &Home) -> Self {
        Self { file: home.trace_file(), level_override: Mutex::default() }
    }

    /// Overrides the `trace` setting of all of this runtime's workspaces.
    pub fn set_level(&self, level: TraceLevel) {
        *self.level_override.lock() = Some(level);
    }

    /// Returns the calls since a position, oldest first, and the position after them. A position
    /// is `file id:offset`. Without one, or if its file is gone, all calls are returned.
    pub fn calls_after(&self, position: Option<&str>) -> (Vec<TracedCall>, String) {
        let (seen_id, seen_offset) =
            position.and_then(|text| text.split_once(':')).unwrap_or_default();

        let paths = [self.previous_file(), self.file.clone()];
        let files: Vec<_> = paths.iter().filter_map(|path| TraceFile::open(path)).collect();
        let first_to_read = files.iter().position(|file| file.id == seen_id).unwrap_or(0);

        let mut calls = Vec::new();
        let mut new_position = String::new();
        for mut file in files.into_iter().skip(first_to_read) {
            let start: u64 = if file.id == seen_id { seen_offset.parse().unwrap_or(0) } else { 0 };
            let end = file.read_calls(start, &mut calls);
            new_position = format!("{}:{end}", file.id);
        }
        (calls, new_position)
    }

    /// Returns statistics for each tool and variant, over those calls in the present file and the
    /// previous one for which `is_included` holds.
    pub fn statistics(&self, is_included: impl Fn(&TracedCall) -> bool) -> Vec<CallStatistics> {
        let (calls, _) = self.calls_after(None);

        let mut groups = BTreeMap::<_, Vec<Sample>>::new();
        for call in calls.into_iter().filter(is_included) {
            let sample = Sample { duration_ms: call.duration_ms, has_failed: call.status != "ok" };
            groups.entry((call.tool, call.variant)).or_default().push(sample);
        }

        groups
            .into_iter()
            .map(|((tool, variant), samples)| summarize(tool, variant, samples))
            .collect()
    }

    /// Adds a finished call to the trace, unless tracing is off. A failure to write is only logged.
    pub(super) fn record(
        &self,
        runtime: &Runtime,
        call: &Invocation,
        outcome: &Result<Response>,
        stopwatch: Stopwatch,
    ) {
        let text_argument = |name: &str| call.arguments.get(name)?.as_str();
        let workspace = &runtime.project_named(text_argument("workspace")).workspace;

        let arguments = match self.level_override.lock().unwrap_or(workspace.settings.trace) {
            TraceLevel::Off => return,
            TraceLevel::Basic => call.arguments.keys().map(String::as_str).collect(),
            TraceLevel::Detailed => redact_argument("", &Value::Object(call.arguments.clone())),
        };
        let variant = VARIANT_ARGUMENTS.into_iter().find_map(text_argument);
        let (status, failure, bytes) = match outcome {
            Ok(Response { text, failure: None, .. }) => ("ok", None, text.len()),
            Ok(Response { text, failure, .. }) => ("FAILED", failure.as_deref(), text.len()),
            // The further lines of a message may quote a file.
            Err(error) => {
                (error.code.name(), error.message.lines().next(), error.to_string().len())
            }
        };

        let traced_call = TracedCall {
            time: Timestamp::now(),
            workspace: workspace.root().display().to_string(),
            client: wording::shorten(&call.client, 80),
            tool: wording::shorten(&call.tool, 80),
            variant: variant.map(|variant| wording::shorten(&redact(variant), 40)),
            status: status.to_owned(),
            failure: failure.map(|line| wording::shorten(line, MAX_ARGUMENT_BYTES)),
            duration_ms: stopwatch.total_millis(),
            waited_ms: stopwatch.wait().as_micros() as f64 / 1000.0,
            phases: stopwatch.phase_millis,
            bytes,
            arguments,
        };
        if let Err(error) = self.append(&traced_call) {
            tracing::warn!("the trace could not be written: {error}");
        }
    }

    #[expect(clippy::disallowed_methods, reason = "this is Workgate's own file")]
    fn append(&self, call: &TracedCall) -> io::Result<()> {
        let mut line = serde_json::to_vec(call)?;
        line.push(b'\n');

        // The folder's lock keeps two runtimes from both rotating, which would lose a whole file.
        let folder = self.file.parent().expect("the trace lies in the home");
        create_private_folder(folder).map_err(io::Error::other)?;
        let folder_lock = platform::open_folder_lock(folder)?;
        folder_lock.lock()?;

        let is_full = self
            .file
            .metadata()
            .is_ok_and(|metadata| metadata.len() + line.len() as u64 > MAX_FILE_BYTES);
        if is_full {
            std::fs::rename(&self.file, self.previous_file())?;
        }
        platform::private_file_options()
            .append(true)
            .create(true)
            .open(&self.file)?
            .write_all(&line)?;
        folder_lock.unlock()
    }

    fn previous_file(&self) -> PathBuf {
        self.file.with_extension("ndjson.1")
    }
}

impl TraceFile {
    /// Returns `None` if the file is missing or cannot be read.
    fn open(path: &Path) -> Option<Self> {
        let mut reader = BufReader::new(File::open(path).ok()?);
        let mut first_line = Vec::new();
        reader.read_until(b'\n', &mut first_line).ok()?;
        Some(Self { id: Hash::of(first_line).to_string(), reader })
    }

    /// Adds the calls from the offset `start` on to `calls`. Returns the offset after the last
    /// complete line, since another runtime may be writing the next one.
    fn read_calls(&mut self, start: u64, calls: &mut Vec<TracedCall>) -> u64 {
        let _ = self.reader.seek(SeekFrom::Start(start));

        let mut offset = start;
        let mut line = Vec::new();
        while self.reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            offset += line.len() as u64;
            // A line that a crash cut short does not parse, and is passed over.
            if let Ok(call) = serde_json::from_slice::<TracedCall>(&line) {
                calls.push(call);
            }
            line.clear();
        }
        offset
    }
}

/// Computes the statistic of one tool and variant from its samples, of which there is at least one.
fn summarize(tool: String, variant: Option<String>, mut samples: Vec<Sample>) -> CallStatistics {
    samples.sort_by(|a, b| a.duration_ms.total_cmp(&b.duration_ms));
    let percentile = |percent: usize| {
        let rank = (samples.len() * percent).div_ceil(100);
        samples[rank - 1].duration_ms
    };

    CallStatistics {
        tool,
        variant,
        calls: samples.len(),
        failures: samples.iter().filter(|sample| sample.has_failed).count(),
        p50_ms: percentile(50),
        p95_ms: percentile(95),
    }
}

/// Returns a copy of the argument called `name` that is short, and has its secrets masked.
fn redact_argument(name: &str, value: &Value) -> Value {
    if is_secret_name(name) {
        return MASK.into();
    }

    match value {
        Value::String(text) if CONTENT_ARGUMENTS.contains(&name) => {
            format!("[{} bytes]", text.len()).into()
        }
        // The query of a signed URL is a secret.
        Value::String(url) if name == "download_url" => {
            let without_query = url.split('?').next().unwrap_or_default();
            redact(without_query).into()
        }
        Value::String(text) => wording::shorten(&redact(text), MAX_ARGUMENT_BYTES).into(),
        Value::Array(items) => Value::Array(redact_items(name, items)),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| (name.clone(), redact_argument(name, value)))
            .collect(),
        other => other.clone(),
    }
}

/// Redacts the items of the array argument called `name`. A text may be a program's argument, so it
/// is judged together with the one before it.
fn redact_items(name: &str, items: &[Value]) -> Vec<Value> {
    let mut redacted_items = Vec::new();
    let mut previous = "";
    for item in items.iter().take(MAX_ARGUMENT_ITEMS) {
        let in_context = item.as_str().map(|word| Value::from(redact_after(previous, word)));
        redacted_items.push(redact_argument(name, in_context.as_ref().unwrap_or(item)));
        previous = item.as_str().unwrap_or_default();
    }
    redacted_items
}
