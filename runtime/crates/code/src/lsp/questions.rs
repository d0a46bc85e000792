//! What can be asked of a server, with its answers in Workgate's terms.

use std::collections::HashMap;

use async_lsp::lsp_types::request::{
    DocumentSymbolRequest, ExecuteCommand, GotoDefinition, HoverRequest, References,
};
use async_lsp::lsp_types::{
    self as protocol, DiagnosticSeverity, DocumentSymbolResponse, GotoDefinitionResponse,
    HoverContents, Location, MarkedString, NumberOrString, Url,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use workgate_base::context::CallContext;
use workgate_base::wording;
use workgate_grammars::Position;
use workgate_workspace::search::line_around;
use workgate_workspace::{Workspace, WorkspacePath};

use super::session::{Answer, Session};

const SOURCE_DEFINITION: &str = "_typescript.goToSourceDefinition";
const LONGEST_MESSAGE: usize = 2000;

/// A file with the text that the server is to see in it.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub path: &'a WorkspacePath,
    pub text: &'a str,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Finding {
    /// Absolute for a file outside the workspace, whose lines are not shown.
    pub path: String,
    pub line: u32,
    pub column: u32,
    pub severity: Option<Severity>,
    pub code: Option<String>,
    pub message: Option<String>,
    pub name: Option<String>,
    pub kind: Option<String>,
    /// The line of source.
    pub text: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Information,
}

/// Turns the protocol's places into ours, reading each file once.
struct Places<'a> {
    workspace: &'a Workspace,
    lines: HashMap<WorkspacePath, Option<Vec<String>>>,
}

impl Session {
    /// The errors first. Hints, such as that a name is unused, are left out.
    pub fn diagnostics(
        &mut self,
        source: Source<'_>,
        context: &CallContext,
    ) -> Answer<Vec<Finding>> {
        let diagnostics = self.raw_diagnostics(source.path, context)?;
        let (uri, mut places) = (self.uri(source.path), Places::new(&self.workspace, source));
        let findings = diagnostics.into_iter().filter_map(|diagnostic| {
            let severity = match diagnostic.severity {
                Some(DiagnosticSeverity::HINT) => return None,
                Some(DiagnosticSeverity::INFORMATION) => Severity::Information,
                Some(DiagnosticSeverity::WARNING) => Severity::Warning,
                _ => Severity::Error,
            };
            Some(Finding {
                severity: Some(severity),
                code: diagnostic.code.map(|code| match code {
                    NumberOrString::Number(number) => number.to_string(),
                    NumberOrString::String(text) => text,
                }),
                message: Some(wording::shorten(&diagnostic.message, LONGEST_MESSAGE)),
                ..places.finding(&uri, diagnostic.range.start)
            })
        });
        let mut findings: Vec<_> = findings.collect();
        findings.sort_by_key(|finding| (finding.severity, finding.line, finding.column));
        Ok(findings)
    }

    pub fn hover(
        &mut self,
        source: Source<'_>,
        at: Position,
        context: &CallContext,
    ) -> Answer<Vec<Finding>> {
        let plain = |marked| match marked {
            MarkedString::String(text) => text,
            MarkedString::LanguageString(code) => code.value,
        };
        let message = self.ask::<HoverRequest>(&self.place(source, at), context)?.map(|hover| {
            match hover.contents {
                HoverContents::Scalar(marked) => plain(marked),
                HoverContents::Array(parts) => {
                    parts.into_iter().map(plain).collect::<Vec<_>>().join("\n")
                }
                HoverContents::Markup(markup) => markup.value,
            }
        });
        let finding = message.filter(|message| !message.trim().is_empty()).map(|message| Finding {
            message: Some(wording::shorten(message.trim(), LONGEST_MESSAGE)),
            ..Places::new(&self.workspace, source)
                .finding(&self.uri(source.path), protocol_position(source, at))
        });
        Ok(Vec::from_iter(finding))
    }

    pub fn definition(
        &mut self,
        source: Source<'_>,
        at: Position,
        context: &CallContext,
    ) -> Answer<Vec<Finding>> {
        let locations = match self.ask::<GotoDefinition>(&self.place(source, at), context)? {
            None => Vec::new(),
            Some(GotoDefinitionResponse::Scalar(location)) => vec![location],
            Some(GotoDefinitionResponse::Array(locations)) => locations,
            Some(GotoDefinitionResponse::Link(links)) => links
                .into_iter()
                .map(|link| Location::new(link.target_uri, link.target_selection_range))
                .collect(),
        };
        Ok(Places::new(&self.workspace, source).findings(locations))
    }

    /// The code behind a declaration file, where the server can tell; else the definition.
    pub fn source_definition(
        &mut self,
        source: Source<'_>,
        at: Position,
        context: &CallContext,
    ) -> Answer<Vec<Finding>> {
        if self.offers_command(SOURCE_DEFINITION) {
            let arguments = json!([self.uri(source.path), protocol_position(source, at)]);
            let parameters = json!({ "command": SOURCE_DEFINITION, "arguments": arguments });
            let answer = self.ask::<ExecuteCommand>(&parameters, context)?.unwrap_or_default();
            let locations: Vec<Location> = serde_json::from_value(answer).unwrap_or_default();
            if !locations.is_empty() {
                return Ok(Places::new(&self.workspace, source).findings(locations));
            }
        }
        self.definition(source, at, context)
    }

    pub fn references(
        &mut self,
        source: Source<'_>,
        at: Position,
        context: &CallContext,
    ) -> Answer<Vec<Finding>> {
        let mut parameters = self.place(source, at);
        parameters["context"] = json!({ "includeDeclaration": true });
        let locations = self.ask::<References>(&parameters, context)?.unwrap_or_default();
        Ok(Places::new(&self.workspace, source).findings(locations))
    }

    pub fn document_symbols(
        &mut self,
        source: Source<'_>,
        context: &CallContext,
    ) -> Answer<Vec<Finding>> {
        let uri = self.uri(source.path);
        let mut symbols = Vec::new();
        match self
            .ask::<DocumentSymbolRequest>(&json!({ "textDocument": { "uri": uri } }), context)?
        {
            None => {}
            Some(DocumentSymbolResponse::Flat(flat)) => {
                symbols.extend(
                    flat.into_iter()
                        .map(|symbol| (symbol.name, symbol.kind, symbol.location.range.start)),
                );
            }
            Some(DocumentSymbolResponse::Nested(top)) => {
                let mut pending: Vec<_> =
                    top.into_iter().map(|symbol| (String::new(), symbol)).collect();
                while let Some((owners, symbol)) = pending.pop() {
                    let name = format!("{owners}{}", symbol.name);
                    // What a function holds are its locals.
                    if ![protocol::SymbolKind::FUNCTION, protocol::SymbolKind::METHOD]
                        .contains(&symbol.kind)
                    {
                        pending.extend(
                            symbol
                                .children
                                .into_iter()
                                .flatten()
                                .map(|member| (format!("{name}."), member)),
                        );
                    }
                    symbols.push((name, symbol.kind, symbol.selection_range.start));
                }
            }
        }
        let mut places = Places::new(&self.workspace, source);
        let mut findings: Vec<_> = symbols
            .into_iter()
            .map(|(name, kind, start)| Finding {
                name: Some(name),
                kind: Some(format!("{kind:?}").to_lowercase()),
                ..places.finding(&uri, start)
            })
            .collect();
        findings.sort();
        Ok(findings)
    }

    fn place(&self, source: Source<'_>, at: Position) -> Value {
        let position = protocol_position(source, at);
        json!({ "textDocument": { "uri": self.uri(source.path) }, "position": position })
    }
}

impl<'a> Places<'a> {
    fn new(workspace: &'a Workspace, source: Source<'_>) -> Self {
        let lines = source.text.lines().map(str::to_owned).collect();
        Self { workspace, lines: [(source.path.clone(), Some(lines))].into() }
    }

    fn findings(&mut self, locations: Vec<Location>) -> Vec<Finding> {
        let mut findings: Vec<_> = locations
            .iter()
            .map(|location| self.finding(&location.uri, location.range.start))
            .collect();
        findings.sort();
        findings.dedup();
        findings
    }

    fn finding(&mut self, uri: &Url, at: protocol::Position) -> Finding {
        let unconverted = |path: String| Finding {
            path,
            line: at.line + 1,
            column: at.character + 1,
            ..Finding::default()
        };
        let Ok(file) = uri.to_file_path() else {
            return unconverted(uri.to_string());
        };
        let Ok(path) = self.workspace.confine(file.as_os_str().as_encoded_bytes()) else {
            return unconverted(file.display().to_string());
        };

        let read = || {
            let (real, _) = self.workspace.readable_file(&path.to_string()).ok()?;
            Some(self.workspace.read_text(&real)?.lines().map(str::to_owned).collect())
        };
        let lines = self.lines.entry(path.clone()).or_insert_with(read);
        let Some(line) = lines.as_ref().and_then(|lines| lines.get(at.line as usize)) else {
            return unconverted(path.to_string());
        };
        // The protocol counts in UTF-16.
        let units = line.encode_utf16().take(at.character as usize);
        let column = char::decode_utf16(units).count() as u32 + 1;
        Finding { column, text: Some(line_around(line, column)), ..unconverted(path.to_string()) }
    }
}

fn protocol_position(source: Source<'_>, at: Position) -> protocol::Position {
    let line = source.text.lines().nth(at.line as usize - 1).unwrap_or_default();
    let units: usize = line.chars().take(at.column as usize - 1).map(char::len_utf16).sum();
    protocol::Position::new(at.line - 1, units as u32)
}
