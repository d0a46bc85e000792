//! Searches files line by line, on all cores and in flat memory: it counts the matches of every
//! file that its sieve lets through, and then fetches only those of the wanted page.

use std::io::{self, Read};
use std::ops::Range;

use bstr::ByteSlice;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkContextKind, SinkMatch};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::context::CallContext;
use workgate_base::error::{Error, Result};
use workgate_base::wording;

use super::Sieves;
use super::trigrams::Need;
use crate::tree::Selected;
use crate::{Workspace, WorkspacePath, text};

/// The most bytes shown of one line, and how many of them come before a match in a longer one.
const LINE_WINDOW: usize = 240;
const LEAD_IN: usize = 60;
const LONGEST_LINE: usize = 256 << 20;
/// This much of a file is read in one piece, which for most is all of it.
const HEAD: usize = 128 << 10;
const FILES_AT_ONCE: usize = 16;

pub struct Query {
    matcher: RegexMatcher,
    need: Option<Need>,
    context_lines: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Match {
    pub path: WorkspacePath,
    pub line: u64,
    pub column: usize,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
}

#[derive(Default)]
pub struct Findings {
    pub matches: Vec<Match>,
    pub total: usize,
    /// Each file that has matches, with how many.
    pub counts: Vec<(WorkspacePath, usize)>,
    /// Of what could not be searched.
    pub caveats: Vec<String>,
}

impl Query {
    pub fn new(
        text: &str,
        is_regex: bool,
        is_case_sensitive: bool,
        context_lines: usize,
    ) -> Result<Self> {
        if text.is_empty() || text.contains('\n') {
            let hint = "Lines are searched one at a time. Give the most telling one.";
            return Err(Error::invalid("`query` must be one line, and not empty", hint));
        }
        let matcher = RegexMatcherBuilder::new()
            .fixed_strings(!is_regex)
            .case_insensitive(!is_case_sensitive)
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(text)
            .map_err(|cause| {
                let hint = "The syntax is Rust's regex, without look-around or backreferences. \
                            For plain text, leave `regex` out.";
                Error::invalid(cause.to_string(), hint)
            })?;
        let need = if is_regex { Need::of(text) } else { Need::of(&regex_syntax::escape(text)) };
        Ok(Self { matcher, need, context_lines })
    }

    /// Finds the matches at the `wanted` places among all, which are ordered by file and line.
    /// Secret files are left out.
    pub fn run(
        &self,
        sieves: &Sieves,
        selected: Selected,
        wanted: Range<usize>,
        context: &CallContext,
    ) -> Result<Findings> {
        let mut findings =
            Findings { caveats: Vec::from_iter(selected.caveat()), ..Findings::default() };
        let (workspace, mut files) = (&*sieves.workspace, selected.into_paths());
        context.report(format!("searching {}", wording::count(files.len(), "file")));
        if let Some(need) = &self.need {
            sieves.sift(&mut files, need, context)?;
        }
        files.retain(|path| !workspace.hides(path));

        let counter =
            || Reader::new(self, workspace, context, SearcherBuilder::new().line_number(false));
        let counts =
            files.par_iter().with_min_len(FILES_AT_ONCE).map_init(counter, |reader, path| {
                let mut counter = Counter(0);
                reader.search(path, &mut counter).map(|()| counter.0)
            });
        let counts: Vec<_> = counts.collect();

        let (mut unreadable, mut page) = (Vec::new(), Vec::new());
        for (path, count) in files.iter().zip(counts) {
            unreadable.extend(count.is_none().then_some(path));
            let places = findings.total..findings.total + count.unwrap_or(0);
            findings.total = places.end;
            findings.counts.extend((!places.is_empty()).then(|| (path.clone(), places.len())));

            let shown = places.start.max(wanted.start)..places.end.min(wanted.end);
            if !shown.is_empty() {
                page.push(Collector::new(self, path, shown.start - places.start, shown.len()));
            }
        }

        let around = self.context_lines;
        let fetcher = || {
            let mut builder = SearcherBuilder::new();
            Reader::new(
                self,
                workspace,
                context,
                builder.before_context(around).after_context(around),
            )
        };
        let failures = page.par_iter_mut().with_min_len(FILES_AT_ONCE).map_init(
            fetcher,
            |reader, collector| {
                let path = collector.path;
                reader.search(path, collector).is_none().then_some(path)
            },
        );
        unreadable.par_extend(failures.flatten_iter());
        context.check()?;

        findings.matches = page.into_iter().flat_map(|collector| collector.matches).collect();
        unreadable.retain(|path| workspace.exists(path));
        findings.caveats.extend(wording::unread(&unreadable));
        Ok(findings)
    }
}

/// One thread's means of searching. Threads that shared a matcher would queue for its scratch
/// space.
struct Reader<'a> {
    workspace: &'a Workspace,
    context: &'a CallContext,
    matcher: RegexMatcher,
    searcher: Searcher,
    head: Vec<u8>,
}

impl<'a> Reader<'a> {
    fn new(
        query: &Query,
        workspace: &'a Workspace,
        context: &'a CallContext,
        searcher: &mut SearcherBuilder,
    ) -> Self {
        let searcher = searcher.heap_limit(Some(LONGEST_LINE)).build();
        let head = Vec::with_capacity(HEAD);
        Self { workspace, context, matcher: query.matcher.clone(), searcher, head }
    }

    /// A file is binary by its start alone, as for reading, so a stray NUL hides no later line.
    fn search(&mut self, path: &WorkspacePath, sink: impl Sink<Error = io::Error>) -> Option<()> {
        self.context.check().ok()?;
        let (file, _) = self.workspace.open_file(path).ok()?;
        self.head.clear();
        (&file).take(HEAD as u64).read_to_end(&mut self.head).ok()?;

        if text::is_binary(&self.head) {
            Some(())
        } else if self.head.len() < HEAD {
            self.searcher.search_slice(&self.matcher, &self.head, sink).ok()
        } else {
            let whole = self.head.chain(Interruptible { file, context: self.context });
            self.searcher.search_reader(&self.matcher, whole, sink).ok()
        }
    }
}

struct Interruptible<'a> {
    file: std::fs::File,
    context: &'a CallContext,
}

impl Read for Interruptible<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.context.check().map_err(io::Error::other)?;
        self.file.read(buffer)
    }
}

struct Counter(usize);

impl Sink for Counter {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, _: &SinkMatch<'_>) -> io::Result<bool> {
        self.0 += 1;
        Ok(true)
    }
}

/// Gives each match its own context, so that a page may begin or end at any of them.
struct Collector<'a> {
    query: &'a Query,
    path: &'a WorkspacePath,
    to_skip: usize,
    to_take: usize,
    /// The lines just passed.
    recent: Vec<String>,
    matches: Vec<Match>,
}

impl<'a> Collector<'a> {
    fn new(query: &'a Query, path: &'a WorkspacePath, to_skip: usize, to_take: usize) -> Self {
        Self { query, path, to_skip, to_take, recent: Vec::new(), matches: Vec::new() }
    }

    /// Returns whether more lines are needed.
    fn pass(&mut self, number: u64, line: &[u8]) -> bool {
        let reach = self.query.context_lines;
        let is_near = |found: &&mut Match| number - found.line <= reach as u64;
        let text = window(line, 0);
        for found in self.matches.iter_mut().rev().take_while(is_near) {
            found.after.extend((found.line < number).then(|| text.clone()));
        }
        self.recent.push(text);
        self.recent.drain(..self.recent.len().saturating_sub(reach));

        self.matches.len() < self.to_take
            || self.matches.last().is_some_and(|last| number < last.line + reach as u64)
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let (number, line) = (found.line_number().unwrap_or_default(), found.bytes());
        if self.to_skip > 0 {
            self.to_skip -= 1;
        } else if self.matches.len() < self.to_take {
            let start = self.query.matcher.find(line)?.map_or(0, |place| place.start());
            self.matches.push(Match {
                path: self.path.clone(),
                line: number,
                column: line[..start].chars().count() + 1,
                text: window(line, start),
                before: self.recent.clone(),
                after: Vec::new(),
            });
        }
        Ok(self.pass(number, line))
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        let is_needed = *context.kind() == SinkContextKind::Before;
        Ok(self.pass(context.line_number().unwrap_or_default(), context.bytes()) || is_needed)
    }
}

/// A line of source as results quote it: trimmed, and if it is long, only the part near a column.
pub fn line_around(line: &str, column: u32) -> String {
    let focus = line.char_indices().nth(column.saturating_sub(1) as usize).map_or(0, |(at, _)| at);
    window(line.as_bytes(), focus).trim().to_owned()
}

/// The line, or for a long one the part around byte `focus`.
fn window(line: &[u8], focus: usize) -> String {
    let line = line.trim_end_with(|letter| letter == '\n' || letter == '\r');
    let mut start = if line.len() <= LINE_WINDOW { 0 } else { focus.saturating_sub(LEAD_IN) };
    let is_continuation = |byte: &u8| byte & 0xc0 == 0x80;
    while start > 0 && line.get(start).is_none_or(is_continuation) {
        start -= 1;
    }
    let part = line[start..line.len().min(start + LINE_WINDOW + 4)].to_str_lossy();
    let mark = if start > 0 { "…" } else { "" };
    format!("{mark}{}", wording::shorten(&part, LINE_WINDOW))
}
