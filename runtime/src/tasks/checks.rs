//! Workgate's built-in checks, which start no project command: syntax, and language servers'
//! diagnostics. Only the problems that a change introduced count against it.

use std::collections::BTreeMap;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_code::lsp::{LspError, LspResult, Session, Severity, TextDocument};
use workgate_code::syntax;
use workgate_code::syntax::Problem;
use workgate_workspace::WorkspacePath;

use super::change_set::EarlierContent;
use super::gate_evidence::PathSelector;
use super::stages::PlannedStage;
use super::{Stage, StageStatus, Tasks, UncheckedPath, ValidationLevel, ValidationRun};

/// How many files a quick run parses. A full run has no limit.
const MAX_PARSED_FILES: usize = 200;
/// How many files the language servers are asked about in one run, all servers together.
const MAX_DIAGNOSED_FILES: usize = 12;
const DIAGNOSTICS_TIMEOUT: Duration = Duration::from_secs(25);
const MAX_PROBLEMS_PER_FILE: usize = 10;

/// This text is an error in every language for which Workgate has a grammar.
const NONSENSE: &str = "<?php )(}{ ]][[ @@";

/// A `CheckedFile` is a changed file, with what the checks have found in it so far.
struct CheckedFile<'a> {
    path: &'a WorkspacePath,
    earlier_content: &'a EarlierContent,
    text: String,
    /// The syntax errors that the change introduced.
    syntax_errors: Vec<Problem>,
    /// The new errors that a language server found, if it gave a final answer.
    diagnosed: Option<Vec<Problem>>,
    /// The reasons why the file was not fully checked.
    gaps: Vec<String>,
}

impl Tasks {
    /// Checks the files in `scope`, adds the stages `syntax` and `diagnostics` to the run, and
    /// lists what could not be checked.
    ///
    /// The project's own `commands` know better than a language server. So a server is asked about
    /// a file that they check only if the file seems to have syntax errors.
    pub(super) fn run_built_in_checks(
        &self,
        run: &mut ValidationRun,
        scope: &BTreeMap<WorkspacePath, EarlierContent>,
        commands: &[PlannedStage],
        waived: &PathSelector,
        context: &CallContext,
    ) {
        let is_left_to_commands =
            |file: &CheckedFile<'_>| commands.iter().any(|stage| stage.checks(file.path));
        let mut files = Vec::new();
        for (path, earlier_content) in scope.iter().filter(|(path, _)| self.workspace.exists(path))
        {
            let is_covered = syntax::is_checked(path) || self.servers.server_name(path).is_some();
            let reason = match is_covered.then(|| self.workspace.read_text(path)) {
                _ if self.workspace.hides_as_secret(path) => "it is a secret file",
                _ if waived.selects(path) => "the task has waived it",
                None if commands.iter().any(|stage| stage.builds(path)) => continue,
                None => "no checker covers it",
                Some(None) => "it is too large, or not text",
                Some(Some(text)) => {
                    files.push(CheckedFile {
                        path,
                        earlier_content,
                        text,
                        syntax_errors: Vec::new(),
                        diagnosed: None,
                        gaps: Vec::new(),
                    });
                    continue;
                }
            };
            run.unchecked.push(UncheckedPath { path: path.to_string(), reason: reason.to_owned() });
        }

        let limit =
            if run.level() == Some(ValidationLevel::Full) { usize::MAX } else { MAX_PARSED_FILES };
        let parsed = files.iter_mut().filter(|file| syntax::is_checked(file.path));
        let parsed = parsed.enumerate().map(|(index, file)| {
            if index < limit {
                self.parse(file, context);
            } else {
                file.gaps.push(format!("it is past the limit of {MAX_PARSED_FILES} files"));
            }
        });
        // Counting drives the iterator, and so does the parsing.
        let parsable_count = parsed.count();

        let needs_diagnostics = |file: &&mut CheckedFile<'_>| {
            !is_left_to_commands(file) || !file.syntax_errors.is_empty()
        };
        self.diagnose(
            files.iter_mut().filter(needs_diagnostics).collect(),
            &context.within(DIAGNOSTICS_TIMEOUT),
        );

        let are_all_left_to_commands = !files.is_empty() && files.iter().all(is_left_to_commands);
        let mut syntax_problems = Vec::new();
        let mut server_problems = Vec::new();
        let mut diagnosed_files = 0;
        let file_count = files.len();
        for mut file in files {
            // Workgate's grammars lag behind the languages. If the language server sees nothing
            // wrong, the server is right.
            let is_grammar_wrong = file.diagnosed.as_ref().is_some_and(Vec::is_empty)
                && syntax::has_grammar(file.path);
            if let Some(first) = file.syntax_errors.first().filter(|_| is_grammar_wrong) {
                file.gaps.push(format!("only the language server can read it ({first})"));
                file.syntax_errors.clear();
            }
            diagnosed_files += usize::from(file.diagnosed.is_some() && !is_left_to_commands(&file));
            let diagnosed =
                file.diagnosed.filter(|_| file.syntax_errors.is_empty()).unwrap_or_default();
            syntax_problems.extend(file.syntax_errors.into_iter().take(MAX_PROBLEMS_PER_FILE));
            server_problems.extend(diagnosed.into_iter().take(MAX_PROBLEMS_PER_FILE));
            if !file.gaps.is_empty() {
                run.unchecked.push(UncheckedPath {
                    path: file.path.to_string(),
                    reason: file.gaps.join("; "),
                });
            }
        }

        let mut stages = [
            Stage::with_problems("syntax", syntax_problems),
            Stage::with_problems("diagnostics", server_problems),
        ];
        if parsable_count > limit && stages[0].status == StageStatus::Pass {
            let reason = format!(
                "{parsable_count} files have changed, and a quick run reads {MAX_PARSED_FILES}"
            );
            stages[0].give_up(reason);
        }
        if stages[1].status == StageStatus::Pass && diagnosed_files == 0 {
            stages[1].status = StageStatus::Skipped;
            stages[1].reason =
                are_all_left_to_commands.then(|| "left to the project's own checks".to_owned());
        } else if stages[1].status == StageStatus::Pass && diagnosed_files < file_count {
            stages[1].reason = Some(format!("{diagnosed_files} of {file_count} files"));
        }
        run.stages.extend(stages);
        if run.level() == Some(ValidationLevel::Full) && commands.is_empty() {
            let reason = "no typecheck, lint, build or test stage was found; the user can name \
                some with --validation-stage";
            run.unchecked
                .insert(0, UncheckedPath { path: ".".to_owned(), reason: reason.to_owned() });
        }
    }

    /// Finds the syntax errors that the file has now and did not have before.
    fn parse(&self, file: &mut CheckedFile<'_>, context: &CallContext) {
        let Some(verdict) = syntax::compare(file.path, &file.text, || {
            self.earlier_text(file.earlier_content, context)
        }) else {
            return file.gaps.push("it is too slow to parse".to_owned());
        };
        if verdict.has_older_errors {
            file.gaps.push("it has older syntax errors, which can hide new ones".to_owned());
        }
        file.syntax_errors = verdict.introduced;
    }

    /// Asks each file's language server for new errors. A file that gets no answer is given a gap
    /// that says why.
    fn diagnose(&self, files: Vec<&mut CheckedFile<'_>>, context: &CallContext) {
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
            let ask = |session: &mut Session| self.new_errors(session, &shown, asked, context);
            let answer = if asked == 0 {
                Ok(Vec::new())
            } else {
                self.servers.with_session(shown[0].source(), context, ask)
            };
            let (found, gap) = match answer {
                Ok(found) => (found, format!("past the limit of {MAX_DIAGNOSED_FILES} files")),
                Err(LspError::StillLoading) => {
                    (Vec::new(), "the server is still loading".to_owned())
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
