//! Workgate's built-in checks, which start no project command: syntax, language servers'
//! diagnostics, and references that lead nowhere. Only the problems that a change introduced count
//! against it.

use std::collections::BTreeMap;

use workgate_base::config::Evidence;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_code::index::{FileVersions, missing_imports};
use workgate_code::syntax;
use workgate_code::syntax::Problem;
use workgate_workspace::WorkspacePath;

use super::change_set::EarlierContent;
use super::gate_evidence::PathSelector;
use super::stages::PlannedStage;
use super::{
    FileEvidence, Stage, StageStatus, Tasks, UncheckedPath, ValidationLevel, ValidationRun,
};

/// How many files a quick run parses. A full run has no limit.
const MAX_PARSED_FILES: usize = 200;
const MAX_PROBLEMS_PER_FILE: usize = 10;

/// The scope of a run is the changed files that it checks.
type Scope = BTreeMap<WorkspacePath, EarlierContent>;

/// A `CheckedFile` is a changed file, with what the checks have found in it so far.
pub struct CheckedFile<'a> {
    pub path: &'a WorkspacePath,
    pub earlier_content: &'a EarlierContent,
    pub text: String,
    /// The syntax errors that the change introduced.
    pub syntax_errors: Vec<Problem>,
    /// Whether a parser has read all of the file, so that it would have found any new error.
    is_parsed: bool,
    /// The new errors that a language server found, if it gave a final answer.
    pub diagnosed: Option<Vec<Problem>>,
    /// The reasons why the file was not fully checked.
    pub gaps: Vec<String>,
}

impl Tasks {
    /// Checks the files in `scope`, adds the stages `syntax` and `diagnostics` to the run, and
    /// lists each file's evidence and what could not be checked.
    ///
    /// The project's own `commands` know better than a language server. So a server is asked about
    /// a file that they check only if the file seems to have syntax errors.
    pub(super) fn run_built_in_checks(
        &self,
        run: &mut ValidationRun,
        scope: &Scope,
        commands: &[PlannedStage],
        waived: &PathSelector,
        context: &CallContext,
    ) {
        let is_left_to_commands =
            |file: &CheckedFile<'_>| commands.iter().any(|stage| stage.checks(file.path));
        let mut files = self.read_checked_files(run, scope, commands, waived);

        let limit =
            if run.level() == Some(ValidationLevel::Full) { usize::MAX } else { MAX_PARSED_FILES };
        let mut parsable_count = 0;
        for file in files.iter_mut().filter(|file| syntax::is_checked(file.path)) {
            parsable_count += 1;
            if parsable_count <= limit {
                self.parse(file, context);
            } else {
                file.gaps.push(format!("it is past the limit of {MAX_PARSED_FILES} files"));
            }
        }

        let needs_diagnostics = |file: &&mut CheckedFile<'_>| {
            !is_left_to_commands(file) || !file.syntax_errors.is_empty()
        };
        self.diagnose(files.iter_mut().filter(needs_diagnostics).collect(), context);
        files.iter_mut().for_each(CheckedFile::believe_the_server);

        let mut syntax =
            Stage::with_problems("syntax", problems_of(&files, |file| &file.syntax_errors));
        if parsable_count > limit && syntax.status == StageStatus::Pass {
            syntax.give_up(format!(
                "{parsable_count} files have changed, and a quick run reads {MAX_PARSED_FILES}"
            ));
        }

        let mut problems = problems_of(&files, CheckedFile::server_errors);
        let mut reference_search = Ok(());
        // In a file that does not parse, the definitions may only seem to be gone.
        if syntax.status == StageStatus::Pass {
            let is_excused = |path: &WorkspacePath| {
                waived.selects(path)
                    || commands.iter().any(|stage| stage.compiles() && stage.builds(path))
            };
            reference_search =
                self.add_dangling_references(&mut problems, scope, is_excused, context);
        }
        let mut diagnostics = Stage::with_problems("diagnostics", problems);
        diagnostics.shorten_lists();

        let is_diagnosed =
            |file: &&CheckedFile<'_>| file.diagnosed.is_some() && !is_left_to_commands(file);
        let diagnosed_count = files.iter().filter(is_diagnosed).count();
        if let (StageStatus::Pass, Err(cause)) = (diagnostics.status, reference_search) {
            let reason = cause.message;
            diagnostics.give_up(format!("the uses of removed names were not checked: {reason}"));
        } else if diagnostics.status == StageStatus::Pass && diagnosed_count == 0 {
            let are_all_left = !files.is_empty() && files.iter().all(is_left_to_commands);
            diagnostics.status = StageStatus::Skipped;
            diagnostics.reason =
                are_all_left.then(|| "left to the project's own checks".to_owned());
        } else if diagnostics.status == StageStatus::Pass && diagnosed_count < files.len() {
            diagnostics.reason = Some(format!("{diagnosed_count} of {} files", files.len()));
        }
        run.stages.extend([syntax, diagnostics]);

        self.record_evidence(run, scope, &files);
        if run.level() == Some(ValidationLevel::Full) && commands.is_empty() {
            let reason = "no typecheck, lint, build or test stage was found; the user can name \
                some with --validation-stage";
            run.unchecked
                .insert(0, UncheckedPath { path: ".".to_owned(), reason: reason.to_owned() });
        }
    }

    /// Reads the files that a parser or a server covers, and lists the others as unchecked.
    fn read_checked_files<'a>(
        &self,
        run: &mut ValidationRun,
        scope: &'a Scope,
        commands: &[PlannedStage],
        waived: &PathSelector,
    ) -> Vec<CheckedFile<'a>> {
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
                        is_parsed: false,
                        diagnosed: None,
                        gaps: Vec::new(),
                    });
                    continue;
                }
            };
            run.unchecked.push(UncheckedPath { path: path.to_string(), reason: reason.to_owned() });
        }
        files
    }

    /// Finds the syntax errors that the file has now and did not have before.
    fn parse(&self, file: &mut CheckedFile<'_>, context: &CallContext) {
        let earlier_text = || self.earlier_text(file.earlier_content, context);
        let comparison = syntax::compare(file.path, &file.text, earlier_text);
        file.is_parsed = comparison.gap.is_none();
        file.gaps.extend(comparison.gap);
        file.syntax_errors = comparison.introduced;
    }

    /// Adds the references that the changes have left without a target, and the new imports that
    /// have none.
    pub(super) fn add_dangling_references(
        &self,
        problems: &mut Vec<Problem>,
        scope: &Scope,
        is_excused: impl Fn(&WorkspacePath) -> bool,
        context: &CallContext,
    ) -> Result<()> {
        let sources = scope.iter().filter(|(path, _)| syntax::is_source(path) && !is_excused(path));

        let mut versions = Vec::new();
        for (path, earlier_content) in sources {
            context.check()?;
            let earlier = self.earlier_text(earlier_content, context);
            let present = self.workspace.read_text(path);
            if let Some(present) = &present {
                let earlier = earlier.as_deref().unwrap_or_default();
                for problem in missing_imports(&self.workspace, path, earlier, present) {
                    add_unless_known(problems, problem);
                }
            }
            if let Some(earlier) = earlier {
                versions.push(FileVersions { path: path.clone(), earlier, present });
            }
        }

        for (path, problem) in self.index.dangling_references(versions, context)? {
            if !is_excused(&path) {
                add_unless_known(problems, problem);
            }
        }
        Ok(())
    }

    fn record_evidence(&self, run: &mut ValidationRun, scope: &Scope, files: &[CheckedFile<'_>]) {
        // A file that is gone has nothing to parse, but the index has looked for its users.
        let at_least = |path: &WorkspacePath| {
            let is_gone = syntax::is_source(path) && !self.workspace.exists(path);
            if is_gone { Evidence::Parsed } else { Evidence::None }
        };
        let mut evidence: BTreeMap<_, _> =
            scope.keys().map(|path| (path, at_least(path))).collect();
        for file in files {
            evidence.insert(file.path, file.evidence());
            if !file.gaps.is_empty() {
                let path = file.path.to_string();
                run.unchecked.push(UncheckedPath { path, reason: file.gaps.join("; ") });
            }
        }

        let of_file = |(path, evidence): (&WorkspacePath, _)| FileEvidence {
            path: path.to_string(),
            evidence,
        };
        run.evidence_by_file = evidence.into_iter().map(of_file).collect();
    }
}

impl CheckedFile<'_> {
    /// Workgate's grammars lag behind the languages. If the language server sees nothing wrong, the
    /// server is right.
    fn believe_the_server(&mut self) {
        let is_grammar_wrong =
            self.diagnosed.as_ref().is_some_and(Vec::is_empty) && syntax::has_grammar(self.path);
        if let Some(first) = self.syntax_errors.first().filter(|_| is_grammar_wrong) {
            self.gaps.push(format!("only the language server can read it ({first})"));
            self.syntax_errors.clear();
        }
    }

    /// Returns the language server's errors, unless they only follow from a syntax error.
    fn server_errors(&self) -> &[Problem] {
        self.diagnosed.as_deref().filter(|_| self.syntax_errors.is_empty()).unwrap_or_default()
    }

    fn evidence(&self) -> Evidence {
        match self.diagnosed {
            Some(_) if syntax::has_checked_types(self.path) => Evidence::Built,
            Some(_) => Evidence::Parsed,
            None if self.is_parsed => Evidence::Parsed,
            None => Evidence::None,
        }
    }
}

/// Returns the first few problems of each file.
fn problems_of<'a>(
    files: &'a [CheckedFile<'a>],
    select: impl Fn(&'a CheckedFile<'a>) -> &'a [Problem],
) -> Vec<Problem> {
    files.iter().flat_map(|file| select(file).iter().take(MAX_PROBLEMS_PER_FILE)).cloned().collect()
}

/// Adds a problem, unless there is one on its line already.
fn add_unless_known(problems: &mut Vec<Problem>, problem: Problem) {
    if !problems.iter().any(|known| known.path == problem.path && known.line == problem.line) {
        problems.push(problem);
    }
}
