//! The `search_text` tool finds the lines that contain a text or match a regex.

use std::collections::BTreeMap;
use std::fmt::Write;

use workgate_workspace::search::{LineMatch, TextQuery};

use super::{HIDDEN_FILES_HINT, SearchReach};
use crate::tools::prelude::*;

pub struct SearchText;

/// The arguments say what to look for, and in which files.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    /// Literal text, unless regex is true.
    query: String,
    #[serde(default)]
    regex: bool,
    #[serde(default)]
    case_sensitive: bool,
    /// Globs, such as *.py or src/**.
    #[serde(default)]
    include_patterns: Vec<String>,
    #[serde(flatten)]
    reach: SearchReach,
    #[serde(default)]
    #[schemars(range(max = 5))]
    context_lines: usize,
}

/// The result holds one page of the matches, sorted by file and line.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    matches: Vec<LineMatch>,
    total_results: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip)]
    window: ReportWindow,
}

impl Tool for SearchText {
    const NAME: &str = "search_text";
    const DESCRIPTION: &str = "Find the lines that hold a text or match a regex, in files as \
        they are now. To find files by name, use search_files.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Items { default: 100 };

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let query = TextQuery::new(
            &arguments.query,
            arguments.regex,
            arguments.case_sensitive,
            arguments.context_lines,
        )?;
        let findings = arguments.reach.search_text(call, &query, &arguments.include_patterns)?;

        let mut notes = findings.caveats;
        if findings.total == 0 && !arguments.regex && looks_like_regex(&arguments.query) {
            let note = "The query was taken literally. For a pattern, pass regex: true.";
            notes.push(note.to_owned());
        }
        Ok(Output {
            matches: findings.matches,
            total_results: findings.total,
            notes,
            window: ReportWindow {
                start: call.wanted_range().start,
                ..ReportWindow::versioned_by(findings.counts)
            },
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        View::default()
            .text(wording::count(self.total_results, "matching line"))
            .rows(&["path", "line", "column", "text"], self.matches.iter().map(match_row))
            .or_as_text(format_by_file(&self.matches))
            .text_if(self.total_results == 0, HIDDEN_FILES_HINT)
            .notes(&self.notes)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.matches);
    }

    fn window(&self) -> Option<ReportWindow> {
        Some(self.window)
    }
}

fn looks_like_regex(query: &str) -> bool {
    [".*", "|", "\\", "^"].iter().any(|syntax| query.contains(syntax))
}

/// Makes a table row of a match. Its last cell holds the line along with its context.
fn match_row(found: &LineMatch) -> [String; 4] {
    let lines = found.before.iter().chain([&found.text]).chain(&found.after);
    let lines: Vec<_> = lines.map(String::as_str).collect();
    [found.path.to_string(), found.line.to_string(), found.column.to_string(), lines.join("\n")]
}

/// Formats the matches for the text format, which names each file once, above its lines.
fn format_by_file(matches: &[LineMatch]) -> String {
    let mut text = String::new();
    for matches_in_file in matches.chunk_by(|a, b| a.path == b.path) {
        let _ = writeln!(text, "{}", matches_in_file[0].path);
        for line in numbered_lines(matches_in_file).values() {
            text.push_str(line);
            text.push('\n');
        }
    }
    text
}

/// Formats one file's lines as `12:5:a match` or `13-context`, keyed by their numbers. Each line
/// appears once, even where the contexts of matches overlap.
fn numbered_lines(matches: &[LineMatch]) -> BTreeMap<u64, String> {
    let mut lines = BTreeMap::new();
    for found in matches {
        let first_number = found.line - found.before.len() as u64;
        let before = (first_number..).zip(&found.before);
        let after = (found.line + 1..).zip(&found.after);
        for (number, line) in before.chain(after) {
            lines.entry(number).or_insert_with(|| format!("{number}-{line}"));
        }
        lines.insert(found.line, format!("{}:{}:{}", found.line, found.column, found.text));
    }
    lines
}
