//! The queries that a language server can be asked, with its answers converted to Workgate's terms.
//!
//! The protocol counts lines and columns from 0, and columns in UTF-16 units. Workgate counts both
//! from 1, and columns in characters.

use std::collections::HashMap;

use async_lsp::lsp_types::request::{
    DocumentSymbolRequest, ExecuteCommand, GotoDefinition, HoverRequest, References,
};
use async_lsp::lsp_types::{
    self as protocol, DiagnosticSeverity, DocumentSymbol, DocumentSymbolResponse,
    GotoDefinitionResponse, HoverContents, Location, MarkedString, NumberOrString, Url,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use workgate_base::context::CallContext;
use workgate_base::wording;
use workgate_grammars::Position;
use workgate_workspace::search::line_around;
use workgate_workspace::{Workspace, WorkspacePath};

use super::session::{LspResult, Session};

/// The command with which `typescript-language-server` finds the code behind a `.d.ts` file.
const SOURCE_DEFINITION_COMMAND: &str = "_typescript.goToSourceDefinition";

const MAX_MESSAGE_BYTES: usize = 2000;

/// The file that a query is about, with the text that the server is to see in it.
#[derive(Clone, Copy)]
pub struct TextDocument<'a> {
    pub path: &'a WorkspacePath,
    pub text: &'a str,
}

/// One item of a server's answer: a location, with what the server says about it. Which of the
/// optional fields are set depends on the query.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct AnnotatedLocation {
    /// The path within the workspace, or an absolute path for a file outside it.
    pub path: String,
    pub line: u32,
    pub column: u32,
    /// The severity of a diagnostic.
    pub severity: Option<Severity>,
    /// The server's code for a diagnostic.
    pub code: Option<String>,
    /// The text of a diagnostic or a hover.
    pub message: Option<String>,
    /// The name of a symbol, such as `Cart.total`.
    pub name: Option<String>,
    /// The kind of a symbol, such as `method`.
    pub kind: Option<String>,
    /// The line of source at this location. Files outside the workspace are never shown.
    pub text: Option<String>,
}

/// The severity of a diagnostic. The most serious one sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Information,
}

/// A symbol of a document, in a form that both of the protocol's response formats convert to.
struct FlatSymbol {
    name: String,
    kind: protocol::SymbolKind,
    start: protocol::Position,
}

/// A converter from the protocol's locations to Workgate's. It needs the files' text for that, and
/// reads each file only once.
struct LocationConverter<'a> {
    workspace: &'a Workspace,
    /// The lines of each file that was needed so far, or `None` for one that cannot be read.
    lines_by_path: HashMap<WorkspacePath, Option<Vec<String>>>,
}

impl Session {
    /// Returns a document's diagnostics, errors first. Hints, such as that a name is unused, are
    /// left out.
    pub fn diagnostics(
        &mut self,
        document: TextDocument<'_>,
        context: &CallContext,
    ) -> LspResult<Vec<AnnotatedLocation>> {
        let diagnostics = self.protocol_diagnostics(document.path, context)?;
        let uri = self.uri(document.path);
        let mut converter = LocationConverter::new(&self.workspace, document);

        let mut results = Vec::new();
        for diagnostic in diagnostics {
            let severity = match diagnostic.severity {
                Some(DiagnosticSeverity::HINT) => continue,
                Some(DiagnosticSeverity::INFORMATION) => Severity::Information,
                Some(DiagnosticSeverity::WARNING) => Severity::Warning,
                _ => Severity::Error,
            };
            let code = diagnostic.code.map(|code| match code {
                NumberOrString::Number(number) => number.to_string(),
                NumberOrString::String(text) => text,
            });
            results.push(AnnotatedLocation {
                severity: Some(severity),
                code,
                message: Some(wording::shorten(&diagnostic.message, MAX_MESSAGE_BYTES)),
                ..converter.convert(&uri, diagnostic.range.start)
            });
        }
        results.sort_by_key(|result| (result.severity, result.line, result.column));
        Ok(results)
    }

    /// Returns what an editor would show on hovering over a position, as at most one result.
    pub fn hover(
        &mut self,
        document: TextDocument<'_>,
        position: Position,
        context: &CallContext,
    ) -> LspResult<Vec<AnnotatedLocation>> {
        let parameters = self.position_parameters(document, position);
        let Some(hover) = self.ask::<HoverRequest>(&parameters, context)? else {
            return Ok(Vec::new());
        };
        let text = hover_text(hover.contents);
        let text = text.trim();
        if text.is_empty() {
            return Ok(Vec::new());
        }

        let mut converter = LocationConverter::new(&self.workspace, document);
        let location =
            converter.convert(&self.uri(document.path), to_protocol_position(document, position));
        let message = Some(wording::shorten(text, MAX_MESSAGE_BYTES));
        Ok(vec![AnnotatedLocation { message, ..location }])
    }

    /// Returns the definitions of the name at a position.
    pub fn definition(
        &mut self,
        document: TextDocument<'_>,
        position: Position,
        context: &CallContext,
    ) -> LspResult<Vec<AnnotatedLocation>> {
        let parameters = self.position_parameters(document, position);
        let locations = match self.ask::<GotoDefinition>(&parameters, context)? {
            None => Vec::new(),
            Some(GotoDefinitionResponse::Scalar(location)) => vec![location],
            Some(GotoDefinitionResponse::Array(locations)) => locations,
            Some(GotoDefinitionResponse::Link(links)) => links
                .into_iter()
                .map(|link| Location::new(link.target_uri, link.target_selection_range))
                .collect(),
        };
        Ok(LocationConverter::new(&self.workspace, document).convert_all(&locations))
    }

    /// Returns the code behind a definition in a declaration file, if the server can find it.
    /// Otherwise this is the same as [`Self::definition`].
    pub fn source_definition(
        &mut self,
        document: TextDocument<'_>,
        position: Position,
        context: &CallContext,
    ) -> LspResult<Vec<AnnotatedLocation>> {
        if self.offers_command(SOURCE_DEFINITION_COMMAND) {
            let arguments =
                json!([self.uri(document.path), to_protocol_position(document, position)]);
            let parameters =
                json!({ "command": SOURCE_DEFINITION_COMMAND, "arguments": arguments });
            let answer = self.ask::<ExecuteCommand>(&parameters, context)?.unwrap_or_default();

            let locations: Vec<Location> = serde_json::from_value(answer).unwrap_or_default();
            if !locations.is_empty() {
                let mut converter = LocationConverter::new(&self.workspace, document);
                return Ok(converter.convert_all(&locations));
            }
        }
        self.definition(document, position, context)
    }

    /// Returns the uses of the name at a position, including its declaration.
    pub fn references(
        &mut self,
        document: TextDocument<'_>,
        position: Position,
        context: &CallContext,
    ) -> LspResult<Vec<AnnotatedLocation>> {
        let mut parameters = self.position_parameters(document, position);
        parameters["context"] = json!({ "includeDeclaration": true });
        let locations = self.ask::<References>(&parameters, context)?.unwrap_or_default();
        Ok(LocationConverter::new(&self.workspace, document).convert_all(&locations))
    }

    /// Returns the symbols that a document defines, sorted by position.
    pub fn document_symbols(
        &mut self,
        document: TextDocument<'_>,
        context: &CallContext,
    ) -> LspResult<Vec<AnnotatedLocation>> {
        let uri = self.uri(document.path);
        let parameters = json!({ "textDocument": { "uri": uri } });
        let symbols = match self.ask::<DocumentSymbolRequest>(&parameters, context)? {
            None => Vec::new(),
            Some(DocumentSymbolResponse::Nested(top_level)) => flatten_symbols(top_level),
            Some(DocumentSymbolResponse::Flat(symbols)) => symbols
                .into_iter()
                .map(|symbol| FlatSymbol {
                    name: symbol.name,
                    kind: symbol.kind,
                    start: symbol.location.range.start,
                })
                .collect(),
        };

        let mut converter = LocationConverter::new(&self.workspace, document);
        let mut results = Vec::new();
        for FlatSymbol { name, kind, start } in symbols {
            results.push(AnnotatedLocation {
                name: Some(name),
                kind: Some(format!("{kind:?}").to_lowercase()),
                ..converter.convert(&uri, start)
            });
        }
        results.sort();
        Ok(results)
    }

    /// Returns the parameters with which the protocol's requests name a position in a document.
    fn position_parameters(&self, document: TextDocument<'_>, position: Position) -> Value {
        let position = to_protocol_position(document, position);
        json!({ "textDocument": { "uri": self.uri(document.path) }, "position": position })
    }
}

impl<'a> LocationConverter<'a> {
    /// Locations in `document` are converted with its given text, which may differ from the disk's.
    fn new(workspace: &'a Workspace, document: TextDocument<'_>) -> Self {
        let lines = document.text.lines().map(str::to_owned).collect();
        Self { workspace, lines_by_path: HashMap::from([(document.path.clone(), Some(lines))]) }
    }

    /// Converts the start of each location. The results are sorted, and have no duplicates.
    fn convert_all(&mut self, locations: &[Location]) -> Vec<AnnotatedLocation> {
        let mut results: Vec<_> = locations
            .iter()
            .map(|location| self.convert(&location.uri, location.range.start))
            .collect();
        results.sort();
        results.dedup();
        results
    }

    /// Converts one position, and adds its line of source. If that line cannot be read, the column
    /// stays in UTF-16 units.
    fn convert(&mut self, uri: &Url, position: protocol::Position) -> AnnotatedLocation {
        let without_text = |path: String| AnnotatedLocation {
            path,
            line: position.line + 1,
            column: position.character + 1,
            ..AnnotatedLocation::default()
        };

        let Ok(absolute_path) = uri.to_file_path() else {
            return without_text(uri.to_string());
        };
        let Ok(path) = self.workspace.confine(absolute_path.as_os_str().as_encoded_bytes()) else {
            return without_text(absolute_path.display().to_string());
        };
        let Some(line) = self.line(&path, position.line as usize) else {
            return without_text(path.to_string());
        };

        let units_before = line.encode_utf16().take(position.character as usize);
        let column = char::decode_utf16(units_before).count() as u32 + 1;
        let text = Some(line_around(line, column));
        AnnotatedLocation { column, text, ..without_text(path.to_string()) }
    }

    /// Returns a line of a file, counting from 0.
    fn line(&mut self, path: &WorkspacePath, index: usize) -> Option<&str> {
        let workspace = self.workspace;
        let lines =
            self.lines_by_path.entry(path.clone()).or_insert_with(|| read_lines(workspace, path));
        lines.as_ref()?.get(index).map(String::as_str)
    }
}

/// Reads a file's lines, provided that it is a text file that tools may read.
fn read_lines(workspace: &Workspace, path: &WorkspacePath) -> Option<Vec<String>> {
    let (real_path, _) = workspace.readable_file(&path.to_string()).ok()?;
    let text = workspace.read_text(&real_path)?;
    Some(text.lines().map(str::to_owned).collect())
}

fn to_protocol_position(document: TextDocument<'_>, position: Position) -> protocol::Position {
    let line = document.text.lines().nth(position.line as usize - 1).unwrap_or_default();
    let characters_before = line.chars().take(position.column as usize - 1);
    let units_before: usize = characters_before.map(char::len_utf16).sum();
    protocol::Position::new(position.line - 1, units_before as u32)
}

fn hover_text(contents: HoverContents) -> String {
    let text_of = |marked: MarkedString| match marked {
        MarkedString::String(text) => text,
        MarkedString::LanguageString(code) => code.value,
    };
    match contents {
        HoverContents::Scalar(marked) => text_of(marked),
        HoverContents::Array(parts) => {
            let texts: Vec<String> = parts.into_iter().map(text_of).collect();
            texts.join("\n")
        }
        HoverContents::Markup(markup) => markup.value,
    }
}

/// Flattens a tree of symbols, and prefixes each name with those of its owners: `Cart.total`.
fn flatten_symbols(top_level: Vec<DocumentSymbol>) -> Vec<FlatSymbol> {
    let mut symbols = Vec::new();
    let mut pending: Vec<_> = top_level.into_iter().map(|symbol| (String::new(), symbol)).collect();

    while let Some((prefix, symbol)) = pending.pop() {
        let name = format!("{prefix}{}", symbol.name);

        // The children of a function are its local variables, which are left out.
        let is_function = symbol.kind == protocol::SymbolKind::FUNCTION
            || symbol.kind == protocol::SymbolKind::METHOD;
        if !is_function {
            for child in symbol.children.unwrap_or_default() {
                pending.push((format!("{name}."), child));
            }
        }
        symbols.push(FlatSymbol { name, kind: symbol.kind, start: symbol.selection_range.start });
    }
    symbols
}
