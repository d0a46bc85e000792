//! Carries out a run on a thread of its own, so that it can outlast the call that wants it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_base::redact::redact;
use workgate_history::store::Node;
use workgate_history::store::operations::{Operation, OperationKind, Status};
use workgate_workspace::WorkspacePath;

use super::review::Selector;
use super::stages::{Planned, check_request};
use super::survey::{Former, Survey, formers_of};
use super::{Level, Outcome, Purpose, Run, Stage, StageStatus, Tasks, problems};
use crate::approval::Caller;
use crate::exec::{OutputMode, Permitted, Record, patches_after};

/// Of a call's time, this much is kept for making its answer.
const TIME_TO_ANSWER: Duration = Duration::from_secs(2);
const NAP: Duration = Duration::from_millis(10);

/// The part of a run that needs no command.
pub type Checks = Box<dyn FnOnce(&Tasks, &mut Run, &CallContext) + Send>;

/// What shows whether the files held still.
struct Watch {
    before: Survey,
    stamps: BTreeMap<WorkspacePath, i64>,
    /// What the last run on the same files wrote without changing it.
    usual: Vec<String>,
}

impl Tasks {
    /// Returns the run when it has ended, or as it stands when the call's time is up.
    pub fn validate(
        self: &Arc<Self>,
        level: Level,
        mutation: Option<&str>,
        caller: &Caller,
    ) -> Result<Run> {
        let (task, survey) = (self.active()?, self.survey(&caller.context)?);
        let mut run = Run::new(Purpose::Validation(level), task.as_ref(), &survey);
        (run.changes, _) = self.sort(task.as_ref(), &survey)?;

        let mut scope = survey.changed.clone();
        if let Some(id) = mutation {
            scope = formers_of(
                &self.store.read(|db| workgate_history::checkpoints::changes_of(db, id))?,
            );
            run.mutation = Some(id.to_owned());
            run.covers_all = survey.changed.keys().all(|path| scope.contains_key(path));
            // What an earlier patch of the task broke is no older problem.
            for (path, former) in scope.iter_mut().filter(|_| task.is_some()) {
                let unchanged =
                    || Former::Stored(survey.files.get(path).cloned().unwrap_or(Node::Absent));
                *former = survey.changed.get(path).cloned().unwrap_or_else(unchanged);
            }
        }

        self.join_or_start(run, caller, || {
            let stages = match level {
                Level::Quick => Vec::new(),
                Level::Full => self.stages_for(&survey, scope.keys(), task.as_ref())?,
            };
            let waived = task.as_ref().map_or(&[][..], |task| &task.waived);
            let (commands, waived) = (stages.clone(), Selector::new(&self.workspace, waived)?);
            let checks: Checks = Box::new(move |tasks, run, context| {
                tasks.check(run, &scope, &commands, &waived, context);
            });
            Ok((stages, checks))
        })
    }

    pub fn wait(&self, id: &str, time: Duration, context: &CallContext) -> Result<Run> {
        let started = self.instance.clock.now();
        loop {
            let run = self.run(id)?;
            let waited = self.instance.clock.since(started);
            let is_late =
                context.is_over() || context.time_left().is_some_and(|left| left < TIME_TO_ANSWER);
            if !run.is_under_way() || is_late || waited >= time {
                return Ok(run);
            }
            let pending = run.stages.iter().find(|stage| stage.status == StageStatus::Pending);
            context.report(pending.map_or("checking the changed files".into(), |stage| {
                format!("running {}", stage.name)
            }));
            std::thread::sleep((waited / 10).clamp(NAP / 10, NAP * 10));
        }
    }

    /// A retry joins the run that is under way, or takes a result that its caller never got.
    pub(super) fn join_or_start(
        self: &Arc<Self>,
        run: Run,
        caller: &Caller,
        plan: impl FnOnce() -> Result<(Vec<Planned>, Checks)>,
    ) -> Result<Run> {
        let turn = self.starting.lock();
        let latest = self.latest_run(run.task.as_deref(), run.purpose == Purpose::Criteria)?;
        let twin = latest.filter(|latest| {
            (latest.purpose, &latest.diff_hash, &latest.mutation)
                == (run.purpose, &run.diff_hash, &run.mutation)
        });
        let id = match twin {
            Some(twin) if twin.is_under_way() => twin.id,
            Some(twin) if !twin.is_delivered && twin.outcome() != Outcome::Inconclusive => twin.id,
            _ => self.start(
                run,
                plan()?,
                twin.map(|twin| twin.rewritten).unwrap_or_default(),
                caller,
            )?,
        };
        drop(turn);

        let mut run = self.wait(&id, Duration::MAX, &caller.context)?;
        if !run.is_under_way() && !caller.context.is_cancelled() {
            run.is_delivered = true;
            self.store.write(Durability::Deferred, |db| run.save(db))?;
        }
        Ok(run)
    }

    fn start(
        self: &Arc<Self>,
        mut run: Run,
        (planned, checks): (Vec<Planned>, Checks),
        usual: Vec<String>,
        caller: &Caller,
    ) -> Result<String> {
        let commands = self.permit(planned, caller)?;
        let watch = Watch {
            stamps: self.stamps(),
            before: self.survey(&caller.context.without_deadline())?,
            usual,
        };
        if watch.before.diff_hash != run.diff_hash {
            let message = "files changed while the run was being prepared, so nothing ran";
            return Err(Error::new(
                Code::Conflict,
                message,
                "Repeat the call once they hold still.",
            ));
        }

        self.instance.announce()?;
        run.runtime.clone_from(&self.instance.id);
        let summary = match run.level() {
            Some(level) => format!("{} validation", workgate_base::wording::variant(level)),
            None => "the task's command criteria".to_owned(),
        };
        self.store.write(Durability::Deferred, |db| {
            run.id = Operation::begin(db, OperationKind::Validation, &summary)?.id;
            run.save(db)
        })?;

        let (tasks, id) = (Arc::clone(self), run.id.clone());
        std::thread::spawn(move || {
            let work = std::panic::AssertUnwindSafe(|| {
                tasks.carry_out(&mut run, checks, commands, &watch)
            });
            let outcome = std::panic::catch_unwind(work)
                .unwrap_or_else(|_| Err(Error::internal("a check panicked")));
            if let Err(error) = outcome {
                let stage = Stage::new("workgate", StageStatus::Inconclusive);
                run.stages.push(Stage { reason: Some(error.message), ..stage });
            }
            run.conclude();
            if let Err(error) = tasks.store.write(Durability::Deferred, |db| run.save(db)) {
                tracing::error!("the end of a validation could not be recorded: {}", error.message);
            }
        });
        Ok(id)
    }

    /// A stage that may not run is settled here, as inconclusive.
    fn permit(
        &self,
        planned: Vec<Planned>,
        caller: &Caller,
    ) -> Result<Vec<(Stage, Planned, Option<Permitted>)>> {
        let request_of = |each: &Planned| {
            check_request(&self.workspace, each.words.clone(), each.folder.clone())
        };
        let is_runnable = |each: &Planned| self.runs_commands() && !each.is_gone();
        let requests = planned.iter().filter(|each| is_runnable(each)).map(request_of);
        let mut permits = self.commands.permit_together(caller, requests.collect())?.into_iter();

        let settle = |each: Planned| {
            let mut stage = Stage::new(&each.name, StageStatus::Pending);
            stage.command = (!each.is_gone()).then(|| redact(&request_of(&each).line()));
            let permitted = match is_runnable(&each).then(|| permits.next()).flatten() {
                Some(Ok(permitted)) => return (stage, each, Some(permitted)),
                Some(Err(error)) => {
                    format!("{}: {}. {}", error.code.name(), error.message, error.hint)
                }
                None if each.is_gone() => each.why_it_is_missed(),
                None => "commands run only at the full tier".to_owned(),
            };
            stage.give_up(permitted);
            (stage, each, None)
        };
        Ok(planned.into_iter().map(settle).collect())
    }

    fn carry_out(
        &self,
        run: &mut Run,
        checks: Checks,
        commands: Vec<(Stage, Planned, Option<Permitted>)>,
        watch: &Watch,
    ) -> Result<()> {
        let context = CallContext::default();
        checks(self, run, &context);
        let first = run.stages.len();
        run.stages.extend(commands.iter().map(|(stage, ..)| stage.clone()));

        let mut broken_folders = BTreeSet::new();
        for (place, (mut stage, planned, permitted)) in (first..).zip(commands) {
            let Some(permitted) = permitted else { continue };
            self.store.write(Durability::Deferred, |db| run.save(db))?;
            let mut is_stopped = false;
            if broken_folders.contains(&planned.folder) {
                stage.status = StageStatus::Skipped;
            } else {
                let outcome = self.commands.run_to_end(permitted, |session| {
                    run.stages[place].session_id = Some(session.to_owned());
                    self.store.write(Durability::Deferred, |db| run.save(db))
                });
                is_stopped = self.judge(&mut stage, &planned, outcome, watch)? == Status::Cancelled;
            }
            if stage.status == StageStatus::Fail && planned.is_a_precondition() {
                broken_folders.insert(planned.folder);
            }
            run.stages[place] = stage;
            if is_stopped {
                return Ok(());
            }
        }
        self.note_movement(run, watch, &context)
    }

    fn judge(
        &self,
        stage: &mut Stage,
        planned: &Planned,
        outcome: Result<Record>,
        watch: &Watch,
    ) -> Result<Status> {
        let record = match outcome {
            Ok(record) => record,
            Err(error) => {
                stage.give_up(error.message);
                return Ok(Status::Failed);
            }
        };
        let [stdout, stderr] = self.commands.excerpts(&record, OutputMode::Full)?;
        let output = format!("{stdout}\n{stderr}");
        let (status, code) =
            (record.operation.status, record.details.exit.and_then(|exit| exit.code()));
        stage.session_id = Some(record.operation.id);

        match status {
            Status::Succeeded => {
                (stage.status, stage.reason) = (StageStatus::Pass, problems::tally_in(&output));
            }
            Status::Failed if planned.could_not_run(code, &output) => {
                stage.give_up(problems::last_words(&output))
            }
            Status::Failed => {
                stage.status = StageStatus::Fail;
                stage.problems = problems::in_output(
                    &output,
                    self.workspace.root(),
                    &planned.folder,
                    &watch.before.files,
                );
                stage.reason = record
                    .details
                    .notes
                    .into_iter()
                    .next()
                    .filter(|_| stage.problems[0].path.is_none());
            }
            Status::Timeout => {
                let seconds = self.workspace.settings.stage_timeout.0;
                stage.give_up(format!(
                    "it did not end within {seconds} s; the user can raise --stage-timeout"
                ));
            }
            _ => stage.give_up("it was stopped"),
        }
        Ok(status)
    }

    /// A file that was changed and changed back has the same content, but not the same stamp. A
    /// build does that to the same files each time, and is excused from the second time on.
    fn note_movement(&self, run: &mut Run, watch: &Watch, context: &CallContext) -> Result<()> {
        let (before, after, stamps) = (&watch.before, self.survey(context)?, self.stamps());
        let patches = self.store.read(|db| patches_after(db, before.latest_operation))?;
        let mut unsettled: BTreeSet<_> =
            patches.into_iter().map(|change| change.path.to_string()).collect();

        for path in before.files.keys().chain(after.files.keys()).collect::<BTreeSet<_>>() {
            if before.files.get(path) != after.files.get(path) {
                unsettled.insert(path.to_string());
            } else if watch.stamps.get(path) != stamps.get(path) {
                run.rewritten.push(path.to_string());
            }
        }
        let usual: BTreeSet<_> = watch.usual.iter().collect();
        unsettled.extend(run.rewritten.iter().filter(|path| !usual.contains(path)).cloned());
        run.unsettled = unsettled.into_iter().collect();
        Ok(())
    }

    fn stamps(&self) -> BTreeMap<WorkspacePath, i64> {
        let listing = self.tree.listing();
        let files = listing.entries.iter().filter(|(_, entry)| entry.stamp.is_file());
        files.map(|(path, entry)| (path.clone(), entry.stamp.fingerprint())).collect()
    }
}
