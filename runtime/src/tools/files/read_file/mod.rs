//! The `read_file` tool returns a file or a part of it, or several files that share the budget.

mod cells;
mod excerpt;
mod lines;

use std::ops::RangeInclusive;

use self::cells::CellText;
use self::excerpt::{Excerpt, ExcerptFacts, Selection};
use self::lines::numbered;
use crate::call::SharedText;
use crate::tools::prelude::*;
use crate::tools::several::{FailedRead, read_each};

pub struct ReadFile;

/// The arguments name the files and the lines to read.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    path: Option<String>,
    /// Several at once; each may end in lines, as a.py:10-40.
    #[serde(default)]
    paths: Vec<String>,
    #[schemars(range(min = 1))]
    start_line: Option<usize>,
    /// Inclusive.
    #[schemars(range(min = 1))]
    end_line: Option<usize>,
    #[serde(default)]
    line_numbers: bool,
    /// Of a PDF, or cells of a notebook: 3 or 2-5.
    pages: Option<String>,
    /// If not UTF-8, such as windows-1252.
    encoding: Option<String>,
}

/// The result holds one page of the text of `path`, or of the `files` of `paths`.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Output {
    #[serde(flatten)]
    single: Option<SingleFile>,
    files: Option<Vec<OneOfSeveral>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<FailedRead>,
    #[serde(skip)]
    has_line_numbers: bool,
    #[serde(skip)]
    window: ReportWindow,
}

/// This is the file of a call that names one. For a notebook, `text` is its JSON.
#[derive(Clone, Serialize, JsonSchema)]
struct SingleFile {
    text: String,
    #[serde(flatten)]
    facts: ExcerptFacts,
    cells: Option<Vec<CellText>>,
}

/// This is one file of a call that names several. For a notebook, `text` shows its cells.
#[derive(Clone, Serialize, JsonSchema)]
struct OneOfSeveral {
    path: WorkspacePath,
    text: SharedText,
    #[serde(flatten)]
    facts: ExcerptFacts,
    /// The number of the line with which the first page began.
    #[serde(skip)]
    first_line: usize,
}

impl Tool for ReadFile {
    const NAME: &str = "read_file";
    const DESCRIPTION: &str = "Read text files, or ranges of their lines, exactly as they are on \
        disk; a notebook by cell; the text of a PDF or .docx. To find the place first, use \
        search_text.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const IS_PRELOADED: bool = true;
    const READS_ONE_FILE: bool = true;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let selection = Selection {
            lines: arguments.line_range()?,
            pages: arguments.page_range()?,
            encoding: arguments.encoding.as_deref(),
            bytes: call.wanted_range(),
        };
        let output = if arguments.paths.is_empty() {
            read_one(call, required(arguments.path.as_deref(), "path")?, &selection)?
        } else {
            let paths: Vec<_> = arguments.path.iter().chain(&arguments.paths).collect();
            read_several(call, &paths, selection)?
        };
        Ok(Output { has_line_numbers: arguments.line_numbers, ..output })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let shown = |text: &str, facts: &ExcerptFacts| {
            if self.has_line_numbers { numbered(text, facts.start_line) } else { text.to_owned() }
        };

        let mut view = View::default().text(FailedRead::describe(&self.errors));
        if let Some(SingleFile { text, facts, cells }) = &self.single {
            view = match cells.as_ref().filter(|cells| !cells.is_empty() || text.is_empty()) {
                Some(cells) => view
                    .text(format!("[{}]", facts.describe_cells()))
                    .text(cells.iter().map(CellText::to_string).collect::<String>()),
                None => view.text(format!("[{}]", facts.describe_lines())).text(shown(text, facts)),
            };
        }
        for OneOfSeveral { path, text, facts, .. } in self.files.iter().flatten() {
            view = if facts.total_cells.is_some() {
                view.text(format!("[{path}: {}]", facts.describe_cells())).text(&text.text)
            } else {
                view.text(format!("[{path}: {}]", facts.describe_lines()))
                    .text(shown(&text.text, facts))
            };
        }
        view
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.errors);
        if let Some(SingleFile { text, facts, cells }) = &mut self.single {
            if let Some(cells) = cells {
                cells.retain_mut(|cell| cell.slice(slicer));
                if !cells.is_empty() {
                    slicer.end_of_view();
                }
            }
            let skipped_lines = slicer.text(text);
            facts.cover(facts.start_line + skipped_lines, text);
        }

        if let Some(files) = &mut self.files {
            slicer.share(files, |file| &mut file.text);
            for OneOfSeveral { text, facts, first_line, .. } in files {
                facts.cover(*first_line + text.skipped_lines, &text.text);
            }
        }
    }

    fn window(&self) -> Option<ReportWindow> {
        Some(self.window)
    }
}

impl Arguments {
    fn line_range(&self) -> Result<Option<RangeInclusive<usize>>> {
        let lines = self.start_line.unwrap_or(1)..=self.end_line.unwrap_or(usize::MAX);
        if lines.is_empty() {
            return Err(Error::invalid("`endLine` is before `startLine`", "Both count from 1."));
        }
        Ok(self.start_line.or(self.end_line).map(|_| lines))
    }

    fn page_range(&self) -> Result<Option<RangeInclusive<usize>>> {
        let Some(pages) = &self.pages else { return Ok(None) };
        let hint = "Give a number or a range, such as 3 or 2-5. They count from 1.";
        parse_range(pages).map(Some).ok_or_else(|| Error::invalid("`pages` is not a range", hint))
    }
}

fn read_one(call: &Call<'_>, path: &str, selection: &Selection<'_>) -> Result<Output> {
    let (path, selection) = with_own_lines(call, path, selection);
    let Excerpt { text, facts, cells, window } = Excerpt::read(call, path, &selection)?;
    Ok(Output { single: Some(SingleFile { text, facts, cells }), window, ..Output::default() })
}

/// How much of each file is on a page depends on the others, so each is read from its start.
fn read_several(
    call: &Call<'_>,
    paths: &[&String],
    mut selection: Selection<'_>,
) -> Result<Output> {
    selection.bytes = 0..call.workspace().settings.max_file_size.0 as usize;

    let mut versions = Vec::new();
    let (files, errors) = read_each(call, paths, |named| {
        let (named, selection) = with_own_lines(call, named, &selection);
        let Excerpt { mut text, facts, cells, window } = Excerpt::read(call, named, &selection)?;
        if let Some(cells) = cells {
            text = cells.iter().map(CellText::to_string).collect();
        }
        versions.push(window.version);
        let path = call.workspace().path(named)?;
        Ok(OneOfSeveral { path, text: text.into(), first_line: facts.start_line, facts })
    })?;

    let window = ReportWindow::versioned_by(versions);
    Ok(Output { files: Some(files), errors, window, ..Output::default() })
}

/// Takes the lines off a place such as `a.py:10-40`, unless a file has just that name.
fn with_own_lines<'p, 's>(
    call: &Call<'_>,
    place: &'p str,
    selection: &Selection<'s>,
) -> (&'p str, Selection<'s>) {
    let workspace = call.workspace();
    if let Some((path, lines)) = place.rsplit_once(':')
        && let Some(lines) = parse_range(lines)
        && !workspace.path(place).is_ok_and(|whole| workspace.exists(&whole))
    {
        return (path, Selection { lines: Some(lines), ..selection.clone() });
    }
    (place, selection.clone())
}

/// Reads `3`, `2-5` or `2-`.
fn parse_range(text: &str) -> Option<RangeInclusive<usize>> {
    let (start, end) = text.split_once(['-', '–']).unwrap_or((text, text));
    let start = start.trim().parse().ok()?;
    let end = if end.trim().is_empty() { usize::MAX } else { end.trim().parse().ok()? };
    (0 < start && start <= end).then_some(start..=end)
}
