//! One line of JSON for each call, in a file that all runtimes append to, and statistics from it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::Instant;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use workgate_base::config::{Home, TraceLevel, create_private_folder};
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_base::redact::{MASK, is_secret_name, redact};
use workgate_base::{platform, wording};
use workgate_ipc_proto::{Phase, Statistic, TracedCall};

use super::{Invocation, Response, Runtime};

const ROTATION_SIZE: u64 = 2 << 20;

/// The arguments that make one tool do quite different things.
const VARIANT_ARGUMENTS: [&str; 4] = ["action", "operation", "mode", "command"];

/// These hold a file's content or a command's input, which may be a secret of any shape.
const CONTENT_ARGUMENTS: [&str; 7] =
    ["content", "search", "replacement", "patch", "stdin", "data", "text"];

pub struct Trace {
    file: PathBuf,
    /// What the desktop's switch has put in the place of the setting.
    level: Mutex<Option<TraceLevel>>,
}

pub(super) struct Stopwatch {
    started: Instant,
    /// In milliseconds.
    phases: BTreeMap<Phase, f64>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { started: Instant::now(), phases: BTreeMap::new() }
    }

    pub fn lap(&mut self, phase: Phase) {
        let own = self.total() - self.phases.values().sum::<f64>();
        self.phases.insert(phase, (own * 1000.0).round() / 1000.0);
    }

    fn total(&self) -> f64 {
        self.started.elapsed().as_micros() as f64 / 1000.0
    }
}

impl Trace {
    pub fn new(home: &Home) -> Self {
        Self { file: home.trace_file(), level: Mutex::default() }
    }

    pub fn set_level(&self, level: TraceLevel) {
        *self.level.lock() = Some(level);
    }

    /// The calls since a position, oldest first, and the position after them. A position names a
    /// file by its first line, which a rotation does not change.
    pub fn calls_after(&self, position: Option<&str>) -> (Vec<TracedCall>, String) {
        let (seen_file, seen) = position.and_then(|text| text.split_once(':')).unwrap_or_default();
        let open = |path: &PathBuf| {
            let (mut reader, mut first) = (BufReader::new(File::open(path).ok()?), Vec::new());
            reader.read_until(b'\n', &mut first).ok()?;
            Some((Hash::of(first).to_string(), reader))
        };
        let mut files: Vec<_> =
            [&self.previous_file(), &self.file].into_iter().flat_map(open).collect();
        files.drain(..files.iter().position(|(name, _)| name == seen_file).unwrap_or(0));

        let (mut calls, mut reached, mut line) = (Vec::new(), String::new(), Vec::new());
        for (name, mut reader) in files {
            let mut offset = seen.parse().ok().filter(|_| name == seen_file).unwrap_or(0);
            let _ = reader.seek(SeekFrom::Start(offset));
            line.clear();
            while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                offset += line.len() as u64;
                // A line that a crash cut short is passed over.
                calls.extend(serde_json::from_slice::<TracedCall>(&line));
                line.clear();
            }
            reached = format!("{name}:{offset}");
        }
        (calls, reached)
    }

    /// By tool and variant, over the present file and the one before it.
    pub fn statistics(&self, counts: impl Fn(&TracedCall) -> bool) -> Vec<Statistic> {
        let mut groups = BTreeMap::<_, Vec<(f64, bool)>>::new();
        for call in self.calls_after(None).0.into_iter().filter(counts) {
            let measure = (call.duration_ms, call.status != "ok");
            groups.entry((call.tool, call.variant)).or_default().push(measure);
        }

        let statistics = groups.into_iter().map(|((tool, variant), mut calls)| {
            calls.sort_by(|a, b| a.0.total_cmp(&b.0));
            let percentile = |rank: usize| calls[(calls.len() * rank).div_ceil(100) - 1].0;
            Statistic {
                tool,
                variant,
                calls: calls.len(),
                failures: calls.iter().filter(|call| call.1).count(),
                p50_ms: percentile(50),
                p95_ms: percentile(95),
            }
        });
        statistics.collect()
    }

    pub(super) fn record(
        &self,
        runtime: &Runtime,
        call: &Invocation,
        outcome: &Result<Response>,
        stopwatch: Stopwatch,
    ) {
        let text_of = |name: &str| call.arguments.get(name)?.as_str();
        let workspace = &runtime.project_named(text_of("workspace")).workspace;
        let arguments = match self.level.lock().unwrap_or(workspace.settings.trace) {
            TraceLevel::Off => return,
            TraceLevel::Basic => call.arguments.keys().map(String::as_str).collect(),
            TraceLevel::Detailed => redacted("", &call.arguments.clone().into()),
        };

        let line = TracedCall {
            time: Timestamp::now(),
            workspace: workspace.root().display().to_string(),
            client: wording::shorten(&call.client, 80),
            tool: wording::shorten(&call.tool, 80),
            variant: VARIANT_ARGUMENTS
                .into_iter()
                .find_map(text_of)
                .map(|name| wording::shorten(&redact(name), 40)),
            status: outcome.as_ref().map_or_else(|error| error.code.name(), |_| "ok").to_owned(),
            duration_ms: stopwatch.total(),
            phases: stopwatch.phases,
            bytes: outcome
                .as_ref()
                .map_or_else(|error| error.to_string().len(), |response| response.text.len()),
            arguments,
        };
        if let Err(cause) = self.append(&line) {
            tracing::warn!("the trace could not be written: {cause}");
        }
    }

    #[expect(clippy::disallowed_methods, reason = "this is Workgate's own file")]
    fn append(&self, line: &TracedCall) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(line)?;
        bytes.push(b'\n');

        // The folder's lock keeps two runtimes from both rotating, which would lose a whole file.
        let folder = self.file.parent().expect("the trace lies in the home");
        create_private_folder(folder).map_err(io::Error::other)?;
        let guard = platform::lock_of(folder)?;
        guard.lock()?;
        if self.file.metadata().is_ok_and(|file| file.len() + bytes.len() as u64 > ROTATION_SIZE) {
            std::fs::rename(&self.file, self.previous_file())?;
        }
        platform::private_file().append(true).create(true).open(&self.file)?.write_all(&bytes)?;
        guard.unlock()
    }

    fn previous_file(&self) -> PathBuf {
        self.file.with_extension("ndjson.1")
    }
}

fn redacted(name: &str, value: &Value) -> Value {
    match value {
        _ if is_secret_name(name) => MASK.into(),
        Value::String(text) if CONTENT_ARGUMENTS.contains(&name) => {
            format!("[{} bytes]", text.len()).into()
        }
        Value::String(url) if name == "download_url" => {
            redact(url.split('?').next().unwrap_or_default()).into()
        }
        Value::String(text) => wording::shorten(&redact(text), 300).into(),
        Value::Array(items) => {
            // In `--password hunter2`, the word before names the secret.
            let before = |index: usize| {
                items[..index].last().and_then(Value::as_str).filter(|word| word.starts_with("--"))
            };
            items
                .iter()
                .enumerate()
                .take(100)
                .map(|(index, item)| redacted(before(index).unwrap_or(name), item))
                .collect()
        }
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (name.clone(), redacted(name, value))).collect()
        }
        other => other.clone(),
    }
}
