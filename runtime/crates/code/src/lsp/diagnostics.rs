//! Gets a file's current diagnostics from a server, in whichever of three ways the server supports:
//! through tsserver's own commands, by a pull request, or by waiting for the server to publish.
//!
//! A server's silence is never taken to mean that a file has no diagnostics.

use std::time::Duration;

use async_lsp::lsp_types::request::{DocumentDiagnosticRequest, ExecuteCommand};
use async_lsp::lsp_types::{
    Diagnostic, DiagnosticSeverity, DocumentDiagnosticReport, DocumentDiagnosticReportResult,
    NumberOrString, Position, Range,
};
use serde::Deserialize;
use serde_json::{Value, json};
use workgate_base::context::CallContext;
use workgate_workspace::WorkspacePath;

use super::connection::PublishedDiagnostics;
use super::session::{LspResult, OpenDocument, Session};

/// The command with which `typescript-language-server` passes a request on to tsserver.
const TSSERVER_REQUEST_COMMAND: &str = "typescript.tsserverRequest";

/// Some servers publish in rounds, first for syntax and then for types. A round counts as the last
/// if no other follows it within this time.
const PUBLISH_QUIET_PERIOD: Duration = Duration::from_millis(250);

/// A diagnostic in tsserver's own format.
#[derive(Deserialize)]
struct TsserverDiagnostic {
    start: TsserverPosition,
    text: String,
    code: Option<i32>,
    category: String,
}

/// A position in tsserver's own format, in which both the line and the offset in it count from 1.
#[derive(Deserialize)]
struct TsserverPosition {
    line: u32,
    offset: u32,
}

impl Session {
    /// Returns a file's diagnostics in the protocol's format. The file must be open in the server.
    pub(super) fn protocol_diagnostics(
        &mut self,
        path: &WorkspacePath,
        context: &CallContext,
    ) -> LspResult<Vec<Diagnostic>> {
        self.wait_until(context, |notifications| !notifications.is_busy())?;
        if self.offers_command(TSSERVER_REQUEST_COMMAND) {
            return self.tsserver_diagnostics(path, context);
        }

        let supports_pull = self.connection.notifications.lock().supports_pull_diagnostics();
        if !supports_pull
            && let Some(published) = self.wait_for_published_diagnostics(path, context)?
        {
            return Ok(published);
        }
        self.pull_diagnostics(path, context)
    }

    /// Returns whether the server's capabilities list a command for `workspace/executeCommand`.
    pub(super) fn offers_command(&self, command: &str) -> bool {
        let notifications = self.connection.notifications.lock();
        let Some(capabilities) = &notifications.capabilities else { return false };
        let commands = capabilities["executeCommandProvider"]["commands"].as_array();
        commands.is_some_and(|commands| commands.iter().any(|offered| offered == command))
    }

    fn pull_diagnostics(
        &mut self,
        path: &WorkspacePath,
        context: &CallContext,
    ) -> LspResult<Vec<Diagnostic>> {
        let parameters = json!({ "textDocument": { "uri": self.uri(path) } });
        match self.ask::<DocumentDiagnosticRequest>(&parameters, context)? {
            DocumentDiagnosticReportResult::Report(DocumentDiagnosticReport::Full(report)) => {
                Ok(report.full_document_diagnostic_report.items)
            }
            _ => Err(self.server_error("gave only part of its diagnostics")),
        }
    }

    /// Waits until the server has published its final diagnostics for the file's current text.
    ///
    /// Returns `None` if the server registers for pull diagnostics meanwhile, and so must be asked.
    fn wait_for_published_diagnostics(
        &mut self,
        path: &WorkspacePath,
        context: &CallContext,
    ) -> LspResult<Option<Vec<Diagnostic>>> {
        // A change to any other file may have changed this file's diagnostics.
        if self.open_documents[path].sent_at < self.last_change {
            self.send_new_version(path);
        }

        let document = &self.open_documents[path];
        let absolute_path = self.workspace.absolute(path);
        self.wait_until(context, |notifications| {
            let published = notifications.published_diagnostics.get(&absolute_path);
            let is_final = published.is_some_and(|published| is_final_for(published, document));
            notifications.supports_pull_diagnostics() || (is_final && !notifications.is_busy())
        })?;

        let notifications = self.connection.notifications.lock();
        if notifications.supports_pull_diagnostics() {
            return Ok(None);
        }
        Ok(Some(notifications.published_diagnostics[&absolute_path].diagnostics.clone()))
    }

    /// Asks tsserver directly. What `typescript-language-server` publishes cannot be waited for,
    /// because it has no versions, and nothing is published if the diagnostics have not changed.
    fn tsserver_diagnostics(
        &mut self,
        path: &WorkspacePath,
        context: &CallContext,
    ) -> LspResult<Vec<Diagnostic>> {
        let mut diagnostics = Vec::new();
        for request in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            let arguments = json!([request, { "file": self.uri(path) }]);
            let parameters = json!({ "command": TSSERVER_REQUEST_COMMAND, "arguments": arguments });
            let mut answer = self.ask::<ExecuteCommand>(&parameters, context)?.unwrap_or_default();

            let body = answer.get_mut("body").map(Value::take).unwrap_or_default();
            let reported: Vec<TsserverDiagnostic> = serde_json::from_value(body)
                .map_err(|_| self.server_error("gave no diagnostics"))?;
            diagnostics.extend(reported.into_iter().map(Diagnostic::from));
        }
        Ok(diagnostics)
    }
}

impl From<TsserverDiagnostic> for Diagnostic {
    fn from(reported: TsserverDiagnostic) -> Self {
        let TsserverPosition { line, offset } = reported.start;
        let start = Position::new(line.saturating_sub(1), offset.saturating_sub(1));
        let severity = if reported.category == "error" {
            DiagnosticSeverity::ERROR
        } else {
            DiagnosticSeverity::WARNING
        };

        Self {
            range: Range::new(start, start),
            severity: Some(severity),
            code: reported.code.map(NumberOrString::Number),
            message: reported.text,
            ..Self::default()
        }
    }
}

/// Returns whether these diagnostics are for the document's current version, and the last round.
fn is_final_for(published: &PublishedDiagnostics, document: &OpenDocument) -> bool {
    published.received_at > document.sent_at
        && published.version.is_none_or(|version| version >= document.version)
        && published.received_at.elapsed() > PUBLISH_QUIET_PERIOD
}
