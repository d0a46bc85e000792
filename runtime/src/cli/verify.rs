//! `workgate verify` gives the gate's verdict on what has changed, with no task and no client.

use std::path::PathBuf;
use std::sync::Arc;

use indicatif::ProgressBar;
use serde::Serialize;
use workgate_base::config::{Evidence, SettingsLayer};
use workgate_base::context::POLL_INTERVAL;
use workgate_base::error::{Error, Result};
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_ipc_proto::printable;
use workgate_workspace::git::Revision;

use super::output::{print_json, print_line};
use super::{CliError, CliResult};
use crate::approval::Caller;
use crate::call::{Endpoint, Project};
use crate::server::{self, ipc};
use crate::tasks::{FileEvidence, Stage, UncheckedPath, ValidationLevel, ValidationOutcome};

const FAILED: u8 = 1;
const INCONCLUSIVE: u8 = 3;

// The arguments of `workgate verify`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Check only syntax and language servers' errors, and run none of the project's commands
    #[arg(long)]
    quick: bool,
    /// Count changes from where HEAD left this commit or branch [default: the last commit]
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
    /// The project's folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsLayer,
}

/// A verdict is a validation's result, which a weakened check fails too, and so does less evidence
/// than the user requires.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    overall: ValidationOutcome,
    mode: ValidationLevel,
    stages: Vec<Stage>,
    evidence: Evidence,
    evidence_by_file: Vec<FileEvidence>,
    proven_tests: Vec<String>,
    weakened: Vec<String>,
    unchecked: Vec<UncheckedPath>,
    notes: Vec<String>,
}

pub fn run(Arguments { quick, against, json, workspace, settings }: Arguments) -> CliResult {
    let against = against.as_deref().map(Revision::new).transpose().map_err(CliError::Usage)?;
    let level = if quick { ValidationLevel::Quick } else { ValidationLevel::Full };
    let runtime = super::open_runtime(workspace.as_slice(), settings, Endpoint::CommandLine)?;
    ipc::listen(&runtime);

    // A signal ends the wait, and shutting down then stops and records the running stage.
    let mut verdict = None;
    let outcome = server::run(server::Lifetime::UntilSignal, async |_| {
        let runtime = Arc::clone(&runtime);
        let work = move || verify(&runtime.projects[0], level, against.as_ref());
        verdict = Some(tokio::task::spawn_blocking(work).await.map_err(Error::internal)??);
        Ok(())
    });
    runtime.shut_down();

    // An error has given no verdict, and must not pass for a failed check.
    outcome.map_err(CliError::Usage)?;
    let Some(verdict) = verdict else { return Err(CliError::Reported(INCONCLUSIVE)) };
    if json {
        print_json(&verdict);
    } else {
        verdict.lines().into_iter().for_each(print_line);
    }
    match verdict.overall {
        ValidationOutcome::Pass => Ok(()),
        ValidationOutcome::Fail => Err(CliError::Reported(FAILED)),
        ValidationOutcome::Inconclusive => Err(CliError::Reported(INCONCLUSIVE)),
    }
}

fn verify(
    project: &Project,
    level: ValidationLevel,
    against: Option<&Revision>,
) -> Result<Verdict> {
    let caller = Caller {
        tool: "verify",
        client: "command line".to_owned(),
        is_person: true,
        ..Caller::default()
    };
    project.recover(None, &caller.context)?;

    let (run, weakenings) = std::thread::scope(|threads| {
        let work = threads.spawn(|| project.tasks.verify(level, against, &caller));
        // The spinner is drawn only on a terminal.
        let spinner = ProgressBar::new_spinner();
        while !work.is_finished() {
            spinner.set_message(printable(&caller.context.activity().unwrap_or_default()));
            spinner.tick();
            std::thread::sleep(POLL_INTERVAL);
        }
        spinner.finish_and_clear();
        work.join().unwrap_or_else(|_| Err(Error::internal("the validation panicked")))
    })?;

    let required = project.workspace.settings.require_evidence;
    let is_too_weak =
        run.outcome() == ValidationOutcome::Pass && !run.files_below(required).is_empty();
    let weakness = is_too_weak.then(|| format!("The evidence `{required}` is required."));
    let staleness = run.is_stale().then(|| run.staleness());

    let mut verdict = Verdict {
        overall: if weakenings.is_empty() && !is_too_weak {
            run.outcome()
        } else {
            ValidationOutcome::Fail
        },
        mode: level,
        notes: run.remarks().chain(staleness).chain(weakness).collect(),
        evidence: run.evidence(),
        evidence_by_file: run.evidence_by_file,
        proven_tests: run.new_tests.proven,
        stages: run.stages,
        weakened: weakenings.iter().map(ToString::to_string).collect(),
        unchecked: run.unchecked,
    };
    for problem in verdict.stages.iter_mut().flat_map(|stage| &mut stage.problems) {
        problem.message = redact(&problem.message);
    }
    Ok(verdict)
}

impl Verdict {
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for stage in &self.stages {
            lines.push(stage.to_string());
            lines.extend(stage.details());
        }
        lines.extend(self.proven_tests.iter().map(|test| format!("proven {test}")));
        lines.extend(self.weakened.iter().map(|weakening| format!("weakened {weakening}")));
        lines.extend(UncheckedPath::describe(&self.unchecked));
        lines.extend(self.notes.iter().cloned());

        lines.push(FileEvidence::describe(self.evidence, &self.evidence_by_file));
        let [mode, overall] =
            [wording::variant_name(self.mode), wording::variant_name(self.overall)];
        lines.push(format!("{mode} validation: {overall}"));
        lines
    }
}
