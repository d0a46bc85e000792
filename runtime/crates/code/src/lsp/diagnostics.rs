//! A file's diagnostics as they are now. Silence is never taken to mean that there are none.

use std::time::Duration;

use async_lsp::lsp_types::request::{DocumentDiagnosticRequest, ExecuteCommand};
use async_lsp::lsp_types::{
    Diagnostic, DiagnosticSeverity, DocumentDiagnosticReport, DocumentDiagnosticReportResult,
    NumberOrString, Position, Range,
};
use serde::Deserialize;
use serde_json::json;
use workgate_base::context::CallContext;
use workgate_workspace::WorkspacePath;

use super::connection::Heard;
use super::session::{Answer, Session};

const TSSERVER_REQUEST: &str = "typescript.tsserverRequest";
/// Some servers publish in rounds, first on syntax and then on types.
const LAST_ROUND: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
struct TsserverDiagnostic {
    start: TsserverPlace,
    text: String,
    code: Option<i32>,
    category: String,
}

/// Both count from 1.
#[derive(Deserialize)]
struct TsserverPlace {
    line: u32,
    offset: u32,
}

impl Session {
    /// Of a document that has been shown to the server.
    pub(super) fn raw_diagnostics(
        &mut self,
        path: &WorkspacePath,
        context: &CallContext,
    ) -> Answer<Vec<Diagnostic>> {
        self.wait_until(context, |heard| !heard.is_busy())?;
        if self.offers_command(TSSERVER_REQUEST) {
            return self.asked_of_tsserver(path, context);
        }
        if !self.can_pull()
            && let Some(published) = self.published(path, context)?
        {
            return Ok(published);
        }

        let parameters = json!({ "textDocument": { "uri": self.uri(path) } });
        match self.ask::<DocumentDiagnosticRequest>(&parameters, context)? {
            DocumentDiagnosticReportResult::Report(DocumentDiagnosticReport::Full(report)) => {
                Ok(report.full_document_diagnostic_report.items)
            }
            _ => Err(self.failure("gave only part of its diagnostics")),
        }
    }

    pub(super) fn offers_command(&self, command: &str) -> bool {
        let heard = self.connection.heard.lock();
        let commands = heard
            .capabilities
            .as_ref()
            .and_then(|all| all["executeCommandProvider"]["commands"].as_array());
        commands.is_some_and(|commands| commands.iter().any(|offered| offered == command))
    }

    fn can_pull(&self) -> bool {
        can_pull(&self.connection.heard.lock())
    }

    /// `None` if the server turns out to want to be asked instead.
    fn published(
        &mut self,
        path: &WorkspacePath,
        context: &CallContext,
    ) -> Answer<Option<Vec<Diagnostic>>> {
        // A change to any file may have changed this one's.
        if self.documents[path].sent < self.last_change {
            self.resend(path);
        }
        let (document, file) = (&self.documents[path], self.workspace.absolute(path));
        self.wait_until(context, |heard| {
            let is_final = heard.published.get(&file).is_some_and(|published| {
                published.time > document.sent
                    && published.version.is_none_or(|version| version >= document.version)
                    && published.time.elapsed() > LAST_ROUND
            });
            can_pull(heard) || (is_final && !heard.is_busy())
        })?;
        let heard = self.connection.heard.lock();
        Ok((!can_pull(&heard)).then(|| heard.published[&file].diagnostics.clone()))
    }

    /// That server publishes without versions, and not at all when nothing has changed.
    fn asked_of_tsserver(
        &mut self,
        path: &WorkspacePath,
        context: &CallContext,
    ) -> Answer<Vec<Diagnostic>> {
        let mut diagnostics = Vec::new();
        for request in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            let arguments = json!([request, { "file": self.uri(path) }]);
            let parameters = json!({ "command": TSSERVER_REQUEST, "arguments": arguments });
            let mut answer = self.ask::<ExecuteCommand>(&parameters, context)?.unwrap_or_default();
            let body = answer.get_mut("body").map(serde_json::Value::take).unwrap_or_default();
            let found: Vec<TsserverDiagnostic> =
                serde_json::from_value(body).map_err(|_| self.failure("gave no diagnostics"))?;
            diagnostics.extend(found.into_iter().map(Diagnostic::from));
        }
        Ok(diagnostics)
    }
}

fn can_pull(heard: &Heard) -> bool {
    heard.has_registered_pull
        || heard.capabilities.as_ref().is_some_and(|all| all["diagnosticProvider"].is_object())
}

impl From<TsserverDiagnostic> for Diagnostic {
    fn from(found: TsserverDiagnostic) -> Self {
        let start =
            Position::new(found.start.line.saturating_sub(1), found.start.offset.saturating_sub(1));
        Self {
            range: Range::new(start, start),
            severity: Some(if found.category == "error" {
                DiagnosticSeverity::ERROR
            } else {
                DiagnosticSeverity::WARNING
            }),
            code: found.code.map(NumberOrString::Number),
            message: found.text,
            ..Self::default()
        }
    }
}
