//! The `lsp_query` tool puts one question about a file to the file's language server.

use std::time::Duration;

use workgate_code::lsp::{AnnotatedLocation, LspError, TextDocument};
use workgate_code::refactor::position_of;
use workgate_grammars::Position;
use workgate_workspace::text;

use crate::tools::prelude::*;

pub struct LspQuery;

/// The arguments give the file, the question, and the place that it is about.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    path: String,
    operation: LspOperation,
    /// A name in the file, or on `line`; instead of `column`.
    symbol: Option<String>,
    #[schemars(range(min = 1))]
    line: Option<u32>,
    #[schemars(range(min = 1))]
    column: Option<u32>,
    #[serde(default = "default_wait_ms")]
    #[schemars(range(max = 40_000))]
    wait_ms: u64,
}

// The question for the server. `Diagnostics` and `DocumentSymbols` are about the whole file, and
// the others about one position in it.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LspOperation {
    Diagnostics,
    Hover,
    Definition,
    SourceDefinition,
    References,
    DocumentSymbols,
}

/// The result holds the server's answer, or says that there is none yet.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    state: AnswerState,
    results: Vec<AnnotatedLocation>,
    total_results: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Whether the server answered, or was still loading when the wait ended.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum AnswerState {
    Ready,
    Indexing,
}

impl Tool for LspQuery {
    const NAME: &str = "lsp_query";
    const DESCRIPTION: &str = "Ask a language server for a file's errors, or for a name's type, \
        definition or references, libraries included. Exact, but slow to start and not always \
        installed; find_references is instant.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let workspace = call.workspace();
        let (path, _) = workspace.readable_file(&arguments.path)?;
        let bytes = workspace.read(&path, workspace.settings.max_file_size.0)?;
        let text = text::readable(&bytes).ok_or_else(|| text::binary(&path))?;

        let source = TextDocument { path: &path, text: &text };
        let position = match arguments.operation {
            LspOperation::Diagnostics | LspOperation::DocumentSymbols => Position::default(),
            _ => arguments.position(source)?,
        };

        match ask_server(call, &arguments, source, position) {
            Ok(results) => {
                let caveat = call.project.language_servers.caveat(&path);
                Ok(Output::new(AnswerState::Ready, results, caveat))
            }
            Err(LspError::StillLoading) => {
                let note = "No answer yet, which does not mean none. Repeat the call.";
                Ok(Output::new(AnswerState::Indexing, Vec::new(), Some(note)))
            }
            Err(LspError::Failed(error)) => Err(error),
        }
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let heading = match self.state {
            AnswerState::Ready => wording::count(self.total_results, "result"),
            AnswerState::Indexing => "state: indexing".to_owned(),
        };
        View::default()
            .text(heading)
            .rows(&["place", "what", "message", "text"], self.results.iter().map(finding_row))
            .notes(&self.notes)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.results);
    }
}

impl Output {
    fn new(state: AnswerState, results: Vec<AnnotatedLocation>, note: Option<&str>) -> Self {
        let notes = Vec::from_iter(note.map(str::to_owned));
        Self { state, total_results: results.len(), results, notes }
    }
}

impl Arguments {
    /// Returns the position that `line` and `column` give, or else the one at which `symbol` is.
    fn position(&self, source: TextDocument<'_>) -> Result<Position> {
        match (&self.symbol, self.line, self.column) {
            (_, Some(line), Some(column)) => checked_position(source, line, column),
            (Some(symbol), line, _) => position_of(source.path, source.text, symbol, line),
            _ => Err(Error::invalid(
                "this operation needs a place",
                "Give `symbol`, or `line` and `column`.",
            )),
        }
    }
}

/// Checks that a position lies on a line of the file, or just past that line's last character.
fn checked_position(source: TextDocument<'_>, line: u32, column: u32) -> Result<Position> {
    let line_text = source.text.lines().nth(line as usize - 1);
    let length = line_text.map(|text| text.chars().count());
    match length {
        Some(length) if column as usize <= length + 1 => Ok(Position { line, column }),
        _ => Err(Error::invalid(
            format!("{} has no place {line}:{column}", source.path),
            "Give `symbol` instead of counting.",
        )),
    }
}

/// Asks the file's server, and waits no longer than `waitMs` for it to start and to answer.
fn ask_server(
    call: &Call<'_>,
    arguments: &Arguments,
    source: TextDocument<'_>,
    position: Position,
) -> Result<Vec<AnnotatedLocation>, LspError> {
    let context = &call.context().within(Duration::from_millis(arguments.wait_ms));
    call.project.language_servers.with_session(source, context, |session| {
        match arguments.operation {
            LspOperation::Diagnostics => session.diagnostics(source, context),
            LspOperation::Hover => session.hover(source, position, context),
            LspOperation::Definition => session.definition(source, position, context),
            LspOperation::SourceDefinition => session.source_definition(source, position, context),
            LspOperation::References => session.references(source, position, context),
            LspOperation::DocumentSymbols => session.document_symbols(source, context),
        }
    })
}

fn finding_row(finding: &AnnotatedLocation) -> [String; 4] {
    let labels = [
        finding.severity.map(wording::variant_name),
        finding.code.clone(),
        finding.kind.clone(),
        finding.name.clone(),
    ];
    let labels: Vec<_> = labels.into_iter().flatten().collect();
    [
        format!("{}:{}:{}", finding.path, finding.line, finding.column),
        labels.join(" "),
        finding.message.clone().unwrap_or_default(),
        finding.text.clone().unwrap_or_default(),
    ]
}

fn default_wait_ms() -> u64 {
    30_000
}
