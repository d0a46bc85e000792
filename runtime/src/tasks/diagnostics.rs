//! Asks language servers for the errors that a change has brought to its files.

use std::collections::BTreeMap;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_code::lsp::{LspError, LspResult, Session, Severity, TextDocument};
use workgate_code::syntax::Problem;

use super::Tasks;
use super::checks::CheckedFile;

/// How many files the language servers are asked about in one run, all servers together.
const MAX_DIAGNOSED_FILES: usize = 12;
const TIMEOUT: Duration = Duration::from_secs(25);

/// This text is an error in every language for which Workgate has a grammar.
const NONSENSE: &str = "<?php )(}{ ]][[ @@";

impl Tasks {
    /// Asks each file's language server for new errors. A file that gets no answer is given a gap
    /// that says why.
    pub(super) fn diagnose(&self, files: Vec<&mut CheckedFile<'_>>, context: &CallContext) {
        let context = &context.within(TIMEOUT);
        let mut by_server = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            if let Some(server) = self.servers.server_name(file.path) {
                by_server.entry(server).or_default().push(file);
            }
        }

        let mut room = MAX_DIAGNOSED_FILES;
        for mut files in by_server.into_values() {
            let asked = files.len().min(room);
            let shown: Vec<&CheckedFile<'_>> = files.iter().map(|file| &**file).collect();
            let ask = |session: &mut Session, context: &CallContext| {
                self.new_errors(session, &shown, asked, context)
            };
            let answer = if asked == 0 {
                Ok(Vec::new())
            } else {
                self.servers.with_session_unless_silent(shown[0].source(), context, ask)
            };
            let (found, gap) = match answer {
                Ok(found) => (found, format!("past the limit of {MAX_DIAGNOSED_FILES} files")),
                Err(LspError::StillLoading) => {
                    (Vec::new(), "the server is still loading, or does not answer".to_owned())
                }
                Err(LspError::Failed(error)) => (Vec::new(), error.message),
            };
            room -= found.len();

            let mut found = found.into_iter();
            for file in &mut files {
                let answer = found.next();
                let ignored = "the server ignores this file";
                let gap = if answer.is_some() { ignored } else { &gap };
                file.diagnosed = answer.flatten();
                file.gaps
                    .extend(file.diagnosed.is_none().then(|| format!("no diagnostics: {gap}")));
            }
        }
    }

    /// Returns the new errors in each of the first `asked` files, or `None` for a file that the
    /// server ignores. To learn which errors are older, the server is shown all `files` as they
    /// were before the change.
    fn new_errors(
        &self,
        session: &mut Session,
        files: &[&CheckedFile<'_>],
        asked: usize,
        context: &CallContext,
    ) -> LspResult<Vec<Option<Vec<Problem>>>> {
        let errors_of = |session: &mut Session, source: TextDocument<'_>| {
            let findings = session.diagnostics(source, context)?.into_iter();
            let errors = findings.filter(|finding| finding.severity == Some(Severity::Error));
            let problems = errors.map(|error| {
                Problem::at(
                    source.path,
                    error.line,
                    error.column,
                    &error.message.unwrap_or_default(),
                )
            });
            LspResult::Ok(problems.collect::<Vec<_>>())
        };
        files[..asked].iter().for_each(|file| session.sync_document(file.path, &file.text));
        let mut now = Vec::new();
        for file in &files[..asked] {
            let mut errors = Some(errors_of(session, file.source())?);
            // The server's silence overrules the grammar only if the server does object to nonsense
            // in the same file.
            if !file.syntax_errors.is_empty() && errors.as_ref().is_some_and(Vec::is_empty) {
                session.override_document(file.path, NONSENSE);
                if errors_of(session, TextDocument { path: file.path, text: NONSENSE })?.is_empty()
                {
                    errors = None;
                }
                session.sync_document(file.path, &file.text);
            }
            now.push(errors);
        }
        if now.iter().flatten().all(Vec::is_empty) {
            return Ok(now);
        }

        let earlier: Vec<_> =
            files.iter().map(|file| self.earlier_text(file.earlier_content, context)).collect();
        for (file, text) in files.iter().zip(&earlier) {
            session.override_document(file.path, text.as_deref().unwrap_or_default());
        }
        for ((file, text), errors) in files.iter().zip(&earlier).zip(&mut now) {
            let errors = errors.as_mut().filter(|errors| !errors.is_empty());
            if let Some((text, errors)) = text.as_ref().zip(errors) {
                let before = errors_of(session, TextDocument { path: file.path, text })?;
                Problem::subtract(errors, before, [text, &file.text]);
            }
        }
        Ok(now)
    }
}

impl CheckedFile<'_> {
    fn source(&self) -> TextDocument<'_> {
        TextDocument { path: self.path, text: &self.text }
    }
}
