use std::time::Duration;

use workgate_code::lsp::{Finding, Source, Unanswered};
use workgate_code::refactor::position_of;
use workgate_grammars::Position;
use workgate_workspace::text;

use crate::tools::prelude::*;

pub struct LspQuery;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    path: String,
    operation: Operation,
    /// A name in the file, or on `line`; instead of `column`.
    symbol: Option<String>,
    #[schemars(range(min = 1))]
    line: Option<u32>,
    #[schemars(range(min = 1))]
    column: Option<u32>,
    #[serde(default = "half_a_minute")]
    #[schemars(range(max = 40_000))]
    wait_ms: u64,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Diagnostics,
    Hover,
    Definition,
    SourceDefinition,
    References,
    DocumentSymbols,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    state: State,
    results: Vec<Finding>,
    total_results: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Ready,
    Indexing,
}

fn half_a_minute() -> u64 {
    30_000
}

impl Tool for LspQuery {
    const NAME: &str = "lsp_query";
    const DESCRIPTION: &str = "Ask a language server for a file's errors, or for a name's type, \
        definition or references, libraries included. Exact, but slow to start and not always \
        installed; find_references is instant.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let (workspace, servers) = (call.workspace(), &call.project.language_servers);
        let (path, _) = workspace.readable_file(&arguments.path)?;
        let bytes = workspace.read(&path, workspace.settings.max_file_size.0)?;
        let text = text::readable(&bytes).ok_or_else(|| text::binary(&path))?;
        let source = Source { path: &path, text: &text };
        let at = match arguments.operation {
            Operation::Diagnostics | Operation::DocumentSymbols => Position::default(),
            _ => arguments.position(source)?,
        };

        let context = &call.context().within(Duration::from_millis(arguments.wait_ms));
        let answer = servers.with(source, context, |session| match arguments.operation {
            Operation::Diagnostics => session.diagnostics(source, context),
            Operation::Hover => session.hover(source, at, context),
            Operation::Definition => session.definition(source, at, context),
            Operation::SourceDefinition => session.source_definition(source, at, context),
            Operation::References => session.references(source, at, context),
            Operation::DocumentSymbols => session.document_symbols(source, context),
        });
        let (state, results, note) = match answer {
            Ok(results) => (State::Ready, results, servers.caveat(&path)),
            Err(Unanswered::StillLoading) => (
                State::Indexing,
                Vec::new(),
                Some("No answer yet, which does not mean none. Repeat the call."),
            ),
            Err(Unanswered::Failed(error)) => return Err(error),
        };
        Ok(Output {
            state,
            total_results: results.len(),
            results,
            notes: Vec::from_iter(note.map(str::to_owned)),
        })
    }
}

impl Arguments {
    fn position(&self, source: Source<'_>) -> Result<Position> {
        match (&self.symbol, self.line, self.column) {
            (_, Some(line), Some(column)) => {
                let length =
                    source.text.lines().nth(line as usize - 1).map(|line| line.chars().count());
                match length {
                    Some(length) if column as usize <= length + 1 => Ok(Position { line, column }),
                    _ => Err(Error::invalid(
                        format!("{} has no place {line}:{column}", source.path),
                        "Give `symbol` instead of counting.",
                    )),
                }
            }
            (Some(symbol), line, _) => position_of(source.path, source.text, symbol, line),
            _ => Err(Error::invalid(
                "this operation needs a place",
                "Give `symbol`, or `line` and `column`.",
            )),
        }
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let rows = self.results.iter().map(|found| {
            let label = [
                found.severity.map(wording::variant),
                found.code.clone(),
                found.kind.clone(),
                found.name.clone(),
            ];
            let label: Vec<_> = label.into_iter().flatten().collect();
            let (message, line) =
                (found.message.clone().unwrap_or_default(), found.text.clone().unwrap_or_default());
            [
                format!("{}:{}:{}", found.path, found.line, found.column),
                label.join(" "),
                message,
                line,
            ]
        });
        let heading = match self.state {
            State::Ready => wording::count(self.total_results, "result"),
            State::Indexing => "state: indexing".to_owned(),
        };
        View::default()
            .text(heading)
            .rows(&["place", "what", "message", "text"], rows)
            .notes(&self.notes)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.results);
    }
}
