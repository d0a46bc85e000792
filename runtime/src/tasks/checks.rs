//! The checks that start no project command: syntax, and language servers' diagnostics. Only what
//! a change brought counts against it.

use std::collections::BTreeMap;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_code::lsp::{Answer, Session, Severity, Source, Unanswered};
use workgate_code::syntax;
use workgate_code::syntax::Problem;
use workgate_workspace::WorkspacePath;

use super::review::Selector;
use super::stages::Planned;
use super::survey::Former;
use super::{Level, Run, Stage, StageStatus, Tasks, Unchecked};

const MOST_PARSED: usize = 200;
const MOST_DIAGNOSED: usize = 12;
const DIAGNOSIS_TIME: Duration = Duration::from_secs(25);
const MOST_PROBLEMS_OF_A_FILE: usize = 10;

/// An error in every language that has a grammar here.
const NONSENSE: &str = "<?php )(}{ ]][[ @@";

struct File<'a> {
    path: &'a WorkspacePath,
    former: &'a Former,
    text: String,
    syntax_errors: Vec<Problem>,
    /// The new errors that a language server found, if it had a final answer.
    diagnosed: Option<Vec<Problem>>,
    gaps: Vec<String>,
}

impl Tasks {
    /// Of a file that the project's own `commands` check, they know better than a language server.
    pub(super) fn check(
        &self,
        run: &mut Run,
        scope: &BTreeMap<WorkspacePath, Former>,
        commands: &[Planned],
        waived: &Selector,
        context: &CallContext,
    ) {
        let is_left_to_commands =
            |file: &File<'_>| commands.iter().any(|each| each.checks(file.path));
        let mut files = Vec::new();
        for (path, former) in scope.iter().filter(|(path, _)| self.workspace.exists(path)) {
            let is_covered = syntax::is_checked(path) || self.servers.server_name(path).is_some();
            let reason = match is_covered.then(|| self.workspace.read_text(path)) {
                _ if self.workspace.hides(path) => "it is a secret file",
                _ if waived.selects(path) => "the task has waived it",
                None => "no checker covers it",
                Some(None) => "it is too large, or not text",
                Some(Some(text)) => {
                    files.push(File {
                        path,
                        former,
                        text,
                        syntax_errors: Vec::new(),
                        diagnosed: None,
                        gaps: Vec::new(),
                    });
                    continue;
                }
            };
            run.unchecked.push(Unchecked { path: path.to_string(), reason: reason.to_owned() });
        }

        let limit = if run.level() == Some(Level::Full) { usize::MAX } else { MOST_PARSED };
        let parsed = files.iter_mut().filter(|file| syntax::is_checked(file.path));
        let parsed = parsed.enumerate().map(|(place, file)| match place < limit {
            true => self.parse(file, context),
            false => file.gaps.push(format!("it is past the limit of {MOST_PARSED} files")),
        });
        let count = parsed.count();

        let is_wanted =
            |file: &&mut File<'_>| !is_left_to_commands(file) || !file.syntax_errors.is_empty();
        self.diagnose(
            files.iter_mut().filter(is_wanted).collect(),
            &context.within(DIAGNOSIS_TIME),
        );

        let is_all_left = !files.is_empty() && files.iter().all(is_left_to_commands);
        let (mut of_syntax, mut of_servers, mut diagnosed_files) = (Vec::new(), Vec::new(), 0);
        let file_count = files.len();
        for mut file in files {
            // Our grammars lag behind the languages. A compiler that sees nothing wrong is right.
            let is_a_gap = file.diagnosed.as_ref().is_some_and(Vec::is_empty)
                && syntax::has_grammar(file.path);
            if let Some(first) = file.syntax_errors.first().filter(|_| is_a_gap) {
                file.gaps.push(format!("only the language server can read it ({first})"));
                file.syntax_errors.clear();
            }
            diagnosed_files += usize::from(file.diagnosed.is_some() && !is_left_to_commands(&file));
            let diagnosed =
                file.diagnosed.filter(|_| file.syntax_errors.is_empty()).unwrap_or_default();
            of_syntax.extend(file.syntax_errors.into_iter().take(MOST_PROBLEMS_OF_A_FILE));
            of_servers.extend(diagnosed.into_iter().take(MOST_PROBLEMS_OF_A_FILE));
            if !file.gaps.is_empty() {
                run.unchecked
                    .push(Unchecked { path: file.path.to_string(), reason: file.gaps.join("; ") });
            }
        }

        let mut stages = [
            Stage::with_problems("syntax", of_syntax),
            Stage::with_problems("diagnostics", of_servers),
        ];
        if count > limit && stages[0].status == StageStatus::Pass {
            let reason = format!("{count} files have changed, and a quick run reads {MOST_PARSED}");
            stages[0].give_up(reason);
        }
        if stages[1].status == StageStatus::Pass && diagnosed_files == 0 {
            stages[1].status = StageStatus::Skipped;
            stages[1].reason = is_all_left.then(|| "left to the project's own checks".to_owned());
        } else if stages[1].status == StageStatus::Pass && diagnosed_files < file_count {
            stages[1].reason = Some(format!("{diagnosed_files} of {file_count} files"));
        }
        run.stages.extend(stages);
        if run.level() == Some(Level::Full) && commands.is_empty() {
            let reason = "no typecheck, lint, build or test stage was found; the user can name \
                some with --validation-stage";
            run.unchecked.insert(0, Unchecked { path: ".".to_owned(), reason: reason.to_owned() });
        }
    }

    fn parse(&self, file: &mut File<'_>, context: &CallContext) {
        let Some(verdict) =
            syntax::compare(file.path, &file.text, || self.former_text(file.former, context))
        else {
            return file.gaps.push("it is too slow to parse".to_owned());
        };
        if verdict.has_older_errors {
            file.gaps.push("it has older syntax errors, which can hide new ones".to_owned());
        }
        file.syntax_errors = verdict.introduced;
    }

    fn diagnose(&self, files: Vec<&mut File<'_>>, context: &CallContext) {
        let mut by_server = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            if let Some(server) = self.servers.server_name(file.path) {
                by_server.entry(server).or_default().push(file);
            }
        }

        let mut room = MOST_DIAGNOSED;
        for mut files in by_server.into_values() {
            let asked = files.len().min(room);
            let shown: Vec<&File<'_>> = files.iter().map(|file| &**file).collect();
            let ask = |session: &mut Session| self.new_errors(session, &shown, asked, context);
            let answer = if asked == 0 {
                Ok(Vec::new())
            } else {
                self.servers.with(shown[0].source(), context, ask)
            };
            let (found, gap) = match answer {
                Ok(found) => (found, format!("past the limit of {MOST_DIAGNOSED} files")),
                Err(Unanswered::StillLoading) => {
                    (Vec::new(), "the server is still loading".to_owned())
                }
                Err(Unanswered::Failed(error)) => (Vec::new(), error.message),
            };
            room -= found.len();

            let mut found = found.into_iter();
            for file in &mut files {
                let (answer, ignored) = (found.next(), "the server ignores this file");
                let gap = if answer.is_some() { ignored } else { &gap };
                file.diagnosed = answer.flatten();
                file.gaps
                    .extend(file.diagnosed.is_none().then(|| format!("no diagnostics: {gap}")));
            }
        }
    }

    /// For the first `asked` files; `None` for one that the server ignores. To tell the older
    /// errors, the server is shown all files as they were.
    fn new_errors(
        &self,
        session: &mut Session,
        files: &[&File<'_>],
        asked: usize,
        context: &CallContext,
    ) -> Answer<Vec<Option<Vec<Problem>>>> {
        let errors_of = |session: &mut Session, source: Source<'_>| {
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
            Answer::Ok(problems.collect::<Vec<_>>())
        };
        files[..asked].iter().for_each(|file| session.show(file.path, &file.text));
        let mut now = Vec::new();
        for file in &files[..asked] {
            let mut errors = Some(errors_of(session, file.source())?);
            // Its silence overrules the grammar only if it would not be silent about nonsense.
            if !file.syntax_errors.is_empty() && errors.as_ref().is_some_and(Vec::is_empty) {
                session.pretend(file.path, NONSENSE);
                if errors_of(session, Source { path: file.path, text: NONSENSE })?.is_empty() {
                    errors = None;
                }
                session.show(file.path, &file.text);
            }
            now.push(errors);
        }
        if now.iter().flatten().all(Vec::is_empty) {
            return Ok(now);
        }

        let earlier: Vec<_> =
            files.iter().map(|file| self.former_text(file.former, context)).collect();
        for (file, text) in files.iter().zip(&earlier) {
            session.pretend(file.path, text.as_deref().unwrap_or_default());
        }
        for ((file, text), errors) in files.iter().zip(&earlier).zip(&mut now) {
            let errors = errors.as_mut().filter(|errors| !errors.is_empty());
            if let Some((text, errors)) = text.as_ref().zip(errors) {
                let before = errors_of(session, Source { path: file.path, text })?;
                Problem::subtract(errors, before, [text, &file.text]);
            }
        }
        Ok(now)
    }
}

impl File<'_> {
    fn source(&self) -> Source<'_> {
        Source { path: self.path, text: &self.text }
    }
}
