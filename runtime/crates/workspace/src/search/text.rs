//! Searches files line by line, on all cores and without holding every match in memory. A first
//! pass counts the matches in each file that its trigram filter lets through. A second pass fetches
//! only the matches of the wanted page.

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

use super::excerpt::line_excerpt;
use super::trigrams::RequiredTrigrams;
use super::{TrigramFilters, check_query_length};
use crate::tree::SelectedEntries;
use crate::{Workspace, WorkspacePath, text};

/// The searcher's buffer may grow to this size, so a file with a longer line cannot be searched.
const MAX_LINE_BYTES: usize = 256 << 20;
/// This much of a file is read in one piece, which for most files is all of it.
const FILE_HEAD_BYTES: usize = 128 << 10;
/// Each parallel task sets up a [`FileSearcher`], so it gets at least this many files.
const MIN_FILES_PER_TASK: usize = 16;

/// This is a compiled search for the lines that match a text or a regular expression.
pub struct TextQuery {
    matcher: RegexMatcher,
    /// This is `None` if no file can be ruled out by its trigrams.
    pub(super) required_trigrams: Option<RequiredTrigrams>,
    /// The number of lines to show before and after each match.
    context_lines: usize,
}

/// This is one line that matches a query, with the lines around it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LineMatch {
    pub path: WorkspacePath,
    pub line: u64,
    /// The column of the first match in the line, in characters from 1.
    pub column: usize,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
}

/// These are the results of running a [`TextQuery`].
#[derive(Default)]
pub struct SearchResults {
    /// The matches of the wanted page.
    pub matches: Vec<LineMatch>,
    /// The number of matches on all pages.
    pub total: usize,
    /// Each file that has matches, with their number.
    pub counts: Vec<(WorkspacePath, usize)>,
    /// Warnings about the files and folders that could not be searched.
    pub caveats: Vec<String>,
}

impl TextQuery {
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

        check_query_length(text)?;

        let matcher = RegexMatcherBuilder::new()
            .fixed_strings(!is_regex)
            .case_insensitive(!is_case_sensitive)
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(text)
            .map_err(|error| {
                let hint = "The syntax is Rust's regex, without look-around or backreferences. \
                            For plain text, leave `regex` out.";
                Error::invalid(error.to_string(), hint)
            })?;
        let required_trigrams = if is_regex {
            RequiredTrigrams::of(text)
        } else {
            RequiredTrigrams::of(&regex_syntax::escape(text))
        };
        Ok(Self { matcher, required_trigrams, context_lines })
    }

    /// Searches the selected files, leaving out secret files. The matches are numbered from 0 in
    /// order of file and line. All are counted, and those with the `wanted` numbers are returned.
    pub fn run(
        &self,
        filters: &TrigramFilters,
        selected: SelectedEntries,
        wanted: Range<usize>,
        context: &CallContext,
    ) -> Result<SearchResults> {
        let workspace = &*filters.workspace;
        let mut results = SearchResults::default();
        results.caveats.extend(selected.caveat());

        let mut files = selected.into_paths();
        context.report(format!("searching {}", wording::count(files.len(), "file")));
        if let Some(required) = &self.required_trigrams {
            filters.retain_candidates(&mut files, required, context)?;
        }
        files.retain(|path| !workspace.hides_as_secret(path));

        let counts = self.count_matches(&files, workspace, context);
        let mut unreadable = Vec::new();
        let mut collectors = Vec::new();
        for (path, count) in files.iter().zip(counts) {
            let Some(count) = count else {
                unreadable.push(path);
                continue;
            };
            let in_file = results.total..results.total + count;
            results.total = in_file.end;
            if count > 0 {
                results.counts.push((path.clone(), count));
            }

            let on_page = in_file.start.max(wanted.start)..in_file.end.min(wanted.end);
            if !on_page.is_empty() {
                let to_skip = on_page.start - in_file.start;
                collectors.push(MatchCollector::new(self, path, to_skip, on_page.len()));
            }
        }

        unreadable.extend(self.collect_matches(&mut collectors, workspace, context));
        context.check()?;
        results.matches = collectors.into_iter().flat_map(|collector| collector.matches).collect();

        // A file that was deleted in the meantime does not make the results incomplete.
        unreadable.retain(|path| workspace.exists(path));
        results.caveats.extend(wording::unreadable_caveat(&unreadable));
        Ok(results)
    }

    /// Returns the number of matching lines in each file, or `None` where the search failed.
    fn count_matches(
        &self,
        files: &[WorkspacePath],
        workspace: &Workspace,
        context: &CallContext,
    ) -> Vec<Option<usize>> {
        let new_searcher = || {
            let mut builder = SearcherBuilder::new();
            builder.line_number(false);
            FileSearcher::new(self, workspace, context, &mut builder)
        };
        let files = files.par_iter().with_min_len(MIN_FILES_PER_TASK);
        let counts = files.map_init(new_searcher, |searcher, path| -> Option<usize> {
            let mut counter = MatchCounter(0);
            searcher.search(path, &mut counter)?;
            Some(counter.0)
        });
        counts.collect()
    }

    /// Fills each collector from its file, and returns the files in which the search failed.
    fn collect_matches<'a>(
        &self,
        collectors: &mut [MatchCollector<'a>],
        workspace: &Workspace,
        context: &CallContext,
    ) -> Vec<&'a WorkspacePath> {
        let new_searcher = || {
            let mut builder = SearcherBuilder::new();
            builder.before_context(self.context_lines).after_context(self.context_lines);
            FileSearcher::new(self, workspace, context, &mut builder)
        };
        let collectors = collectors.par_iter_mut().with_min_len(MIN_FILES_PER_TASK);
        let failures = collectors.map_init(new_searcher, |searcher, collector| {
            let path = collector.path;
            let has_failed = searcher.search(path, collector).is_none();
            has_failed.then_some(path)
        });
        failures.flatten_iter().collect()
    }
}

/// This holds what one thread needs to search files. It has its own copy of the matcher, because
/// threads that shared a matcher would queue for its scratch space.
struct FileSearcher<'a> {
    workspace: &'a Workspace,
    context: &'a CallContext,
    matcher: RegexMatcher,
    searcher: Searcher,
    /// The buffer for the start of a file, which is reused from file to file.
    head: Vec<u8>,
}

impl<'a> FileSearcher<'a> {
    fn new(
        query: &TextQuery,
        workspace: &'a Workspace,
        context: &'a CallContext,
        builder: &mut SearcherBuilder,
    ) -> Self {
        let searcher = builder.heap_limit(Some(MAX_LINE_BYTES)).build();
        let head = Vec::with_capacity(FILE_HEAD_BYTES);
        Self { workspace, context, matcher: query.matcher.clone(), searcher, head }
    }

    /// Sends a file's matches to `sink`. Returns `None` if the file could not be read, or the call
    /// is over.
    ///
    /// A binary file has no matches. As in reading, only its start makes a file binary, so a stray
    /// NUL further on hides no later line.
    fn search(&mut self, path: &WorkspacePath, sink: impl Sink<Error = io::Error>) -> Option<()> {
        self.context.check().ok()?;
        let (file, _) = self.workspace.open_file(path).ok()?;
        self.head.clear();
        (&file).take(FILE_HEAD_BYTES as u64).read_to_end(&mut self.head).ok()?;

        if text::is_binary(&self.head) {
            Some(())
        } else if self.head.len() < FILE_HEAD_BYTES {
            self.searcher.search_slice(&self.matcher, &self.head, sink).ok()
        } else {
            let whole = self.head.chain(InterruptibleFile { file, context: self.context });
            self.searcher.search_reader(&self.matcher, whole, sink).ok()
        }
    }
}

/// This is a file whose reads fail once the call is cancelled or out of time.
struct InterruptibleFile<'a> {
    file: std::fs::File,
    context: &'a CallContext,
}

impl Read for InterruptibleFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.context.check().map_err(io::Error::other)?;
        self.file.read(buffer)
    }
}

/// This is the sink of the first pass, which counts the matching lines of one file.
struct MatchCounter(usize);

impl Sink for MatchCounter {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, _: &SinkMatch<'_>) -> io::Result<bool> {
        self.0 += 1;
        Ok(true)
    }
}

/// This is the sink of the second pass, which collects the matches that one file has on the page.
/// Each match gets its own context lines, so that a page may begin or end at any match.
struct MatchCollector<'a> {
    query: &'a TextQuery,
    path: &'a WorkspacePath,
    /// The number of matches still to be skipped, because they come before the page.
    to_skip: usize,
    /// The number of this file's matches that are on the page.
    to_take: usize,
    /// The last lines seen, which become the context before the next match.
    recent_lines: Vec<String>,
    matches: Vec<LineMatch>,
}

impl<'a> MatchCollector<'a> {
    fn new(query: &'a TextQuery, path: &'a WorkspacePath, to_skip: usize, to_take: usize) -> Self {
        Self { query, path, to_skip, to_take, recent_lines: Vec::new(), matches: Vec::new() }
    }

    /// Records a line as context for the matches before it and after it.
    fn record_context(&mut self, line_number: u64, line: &[u8]) {
        let context_lines = self.query.context_lines;
        let text = line_excerpt(line, 0);

        for earlier in self.matches.iter_mut().rev() {
            if line_number - earlier.line > context_lines as u64 {
                break;
            }
            if earlier.line < line_number {
                earlier.after.push(text.clone());
            }
        }

        self.recent_lines.push(text);
        let excess = self.recent_lines.len().saturating_sub(context_lines);
        self.recent_lines.drain(..excess);
    }

    /// Returns whether matches, or the context after the last match, are still to come.
    fn needs_lines_after(&self, line_number: u64) -> bool {
        let context_lines = self.query.context_lines as u64;
        self.matches.len() < self.to_take
            || self.matches.last().is_some_and(|last| line_number < last.line + context_lines)
    }
}

impl Sink for MatchCollector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let line_number = found.line_number().unwrap_or_default();
        let line = found.bytes();

        if self.to_skip > 0 {
            self.to_skip -= 1;
        } else if self.matches.len() < self.to_take {
            let start = self.query.matcher.find(line)?.map_or(0, |span| span.start());
            self.matches.push(LineMatch {
                path: self.path.clone(),
                line: line_number,
                column: line[..start].chars().count() + 1,
                text: line_excerpt(line, start),
                before: self.recent_lines.clone(),
                after: Vec::new(),
            });
        }

        self.record_context(line_number, line);
        Ok(self.needs_lines_after(line_number))
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        let line_number = context.line_number().unwrap_or_default();
        self.record_context(line_number, context.bytes());

        let precedes_a_match = *context.kind() == SinkContextKind::Before;
        Ok(self.needs_lines_after(line_number) || precedes_a_match)
    }
}
