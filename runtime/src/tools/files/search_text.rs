use std::collections::BTreeMap;
use std::fmt::Write;

use workgate_workspace::search::{Match, Patterns, Query};

use super::{LEFT_OUT, Reach};
use crate::tools::prelude::*;

pub struct SearchText;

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
    reach: Reach,
    #[serde(default)]
    #[schemars(range(max = 5))]
    context_lines: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    matches: Vec<Match>,
    total_results: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip)]
    window: Window,
}

impl Tool for SearchText {
    const NAME: &str = "search_text";
    const DESCRIPTION: &str = "Find the lines that hold a text or match a regex, in files as \
        they are now. To find files by name, use search_files.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Items { default: 100 };

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let Arguments { query: text, regex, case_sensitive, context_lines, .. } = &arguments;
        let workspace = call.workspace();
        let query = Query::new(text, *regex, *case_sensitive, *context_lines)?;
        let included = Patterns::new(workspace, &arguments.include_patterns)?;
        workspace.refuse_unsearchable(arguments.reach.path.as_deref())?;

        let files = arguments.reach.files(call, &included, |path, stamp, folder| {
            stamp.is_file() && (included.is_empty() || included.cover(path, folder))
        })?;
        let findings = query.run(&call.project.sieves, files, call.wanted(), call.context())?;

        let mut notes = findings.caveats;
        if findings.total == 0
            && !regex
            && [".*", "|", "\\", "^"].iter().any(|mark| text.contains(mark))
        {
            notes
                .push("The query was taken literally. For a pattern, pass regex: true.".to_owned());
        }
        Ok(Output {
            matches: findings.matches,
            total_results: findings.total,
            notes,
            window: Window { start: call.wanted().start, ..Window::over(findings.counts) },
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let rows = self.matches.iter().map(|found| {
            let lines = found.before.iter().chain([&found.text]).chain(&found.after);
            let text = lines.map(String::as_str).collect::<Vec<_>>().join("\n");
            [found.path.to_string(), found.line.to_string(), found.column.to_string(), text]
        });
        View::default()
            .text(wording::count(self.total_results, "matching line"))
            .rows(&["path", "line", "column", "text"], rows)
            .or_as_text(by_file(&self.matches))
            .text_if(self.total_results == 0, LEFT_OUT)
            .notes(&self.notes)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.matches);
    }

    fn window(&self) -> Option<Window> {
        Some(self.window)
    }
}

/// Each file once, and under it each line once: `12:5:a match`, `13-context`.
fn by_file(matches: &[Match]) -> String {
    let mut text = String::new();
    for matches in matches.chunk_by(|a, b| a.path == b.path) {
        let mut lines = BTreeMap::new();
        for found in matches {
            let before = (found.line - found.before.len() as u64..).zip(&found.before);
            for (number, line) in before.chain((found.line + 1..).zip(&found.after)) {
                lines.entry(number).or_insert_with(|| format!("{number}-{line}"));
            }
            lines.insert(found.line, format!("{}:{}:{}", found.line, found.column, found.text));
        }
        let _ = writeln!(text, "{}", matches[0].path);
        lines.values().for_each(|line| text.extend([line, "\n"]));
    }
    text
}
