//! Carries out a validation run. The run works on a thread of its own, so that it can outlast the
//! call that started it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_base::redact::redact;
use workgate_history::range::{Range, patches_after};
use workgate_history::store::PathState;
use workgate_history::store::operations::{Operation, OperationKind, OperationStatus};
use workgate_workspace::WorkspacePath;
use workgate_workspace::git::Revision;

use super::change_set::{ChangeSet, EarlierContent, earlier_contents};
use super::gate_evidence::PathSelector;
use super::stage_runner::StageRunner;
use super::stages::{PlannedStage, stage_request};
use super::{
    RunPurpose, Stage, StageStatus, Task, Tasks, ValidationLevel, ValidationOutcome, ValidationRun,
    Weakening,
};
use crate::approval::Caller;
use crate::exec::PermittedCommand;

/// A call stops waiting when it has this much time left, which it needs to build its reply.
const REPLY_MARGIN: Duration = Duration::from_secs(2);
/// The pause between looks at a run is this share of the time waited, within these bounds.
const PAUSE_SHARE: u32 = 100;
const MIN_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(100);

/// `BuiltInChecks` is the part of a run that needs no command. It runs before the commands.
pub type BuiltInChecks = Box<dyn FnOnce(&Tasks, &mut ValidationRun, &CallContext) + Send>;

/// `FilesBeforeRun` is the state of the files when a run began. Comparing it with their state at
/// the end shows whether they changed during the run.
struct FilesBeforeRun {
    change_set: ChangeSet,
    /// The fingerprint of each file's metadata, which changes with every write.
    stamps: BTreeMap<WorkspacePath, i64>,
    /// The files that the last run on the same content wrote without changing them.
    rewritten_last_time: Vec<String>,
}

impl Tasks {
    /// Validates the changed files, or only those of one `mutation`. Returns the run when it has
    /// ended, or as it stands when the call's time is up.
    pub fn validate(
        self: &Arc<Self>,
        level: ValidationLevel,
        mutation: Option<&str>,
        caller: &Caller,
    ) -> Result<ValidationRun> {
        let task = self.active()?;
        let change_set = self.change_set(&caller.context)?;
        self.validate_changes(level, task.as_ref(), &change_set, mutation, caller)
    }

    /// Validates the changed files as the gate would, and also returns the checks that they weaken.
    /// With a revision to compare `against`, the active task plays no part.
    pub fn verify(
        self: &Arc<Self>,
        level: ValidationLevel,
        against: Option<&Revision>,
        caller: &Caller,
    ) -> Result<(ValidationRun, Vec<Weakening>)> {
        let context = &caller.context;
        let (task, change_set) = match against {
            Some(revision) => (None, self.change_set_against(revision, context)?),
            None => (self.active()?, self.change_set(context)?),
        };
        let run = self.validate_changes(level, task.as_ref(), &change_set, None, caller)?;
        let weakenings = self.weakenings(task.as_ref(), &change_set, Some(&run), context)?;
        Ok((run, weakenings))
    }

    fn validate_changes(
        self: &Arc<Self>,
        level: ValidationLevel,
        task: Option<&Task>,
        change_set: &ChangeSet,
        mutation: Option<&str>,
        caller: &Caller,
    ) -> Result<ValidationRun> {
        let mut run = ValidationRun::new(RunPurpose::Validation(level), task, change_set);
        let (changes, _disturbed) = self.classify_changes(task, change_set)?;
        run.changes = changes;

        let mut scope = change_set.changed.clone();
        if let Some(id) = mutation {
            let net = self.store.read(|db| Range::Mutation(id.to_owned()).net_change(db))?;
            scope = earlier_contents(&net.changes);
            run.mutation = Some(id.to_owned());
            run.covers_all = change_set.changed.keys().all(|path| scope.contains_key(path));
            // Compare with the task's start, so that what an earlier patch of the task broke does
            // not pass for an older problem.
            for (path, earlier_content) in scope.iter_mut().filter(|_| task.is_some()) {
                let unchanged = || {
                    EarlierContent::Stored(
                        change_set.files.get(path).cloned().unwrap_or(PathState::Absent),
                    )
                };
                *earlier_content = change_set.changed.get(path).cloned().unwrap_or_else(unchanged);
            }
        }

        self.join_or_start(run, change_set, caller, || {
            let stages = match level {
                ValidationLevel::Quick => Vec::new(),
                ValidationLevel::Full => self.stages_for(change_set, scope.keys(), task)?,
            };
            let waived = task.map_or(&[][..], |task| &task.waived);
            let commands = stages.clone();
            let waived = PathSelector::new(&self.workspace, waived)?;
            let checks: BuiltInChecks = Box::new(move |tasks, run, context| {
                tasks.run_built_in_checks(run, &scope, &commands, &waived, context);
            });
            Ok((stages, checks))
        })
    }

    /// Returns the run once it has ended, `time` has passed, or the call is nearly out of time.
    pub fn wait(&self, id: &str, time: Duration, context: &CallContext) -> Result<ValidationRun> {
        let started = self.instance.clock.now();
        loop {
            let run = self.load_run(id)?;
            let waited = self.instance.clock.since(started);
            let is_late =
                context.is_over() || context.time_left().is_some_and(|left| left < REPLY_MARGIN);
            if !run.is_under_way() || is_late || waited >= time {
                return Ok(run);
            }
            let pending = run.stages.iter().find(|stage| stage.status == StageStatus::Pending);
            context.report(match pending {
                Some(stage) => format!("running {}", stage.name),
                None if run.stages.is_empty() => "checking the changed files".to_owned(),
                None => "trying any new tests on the earlier code".to_owned(),
            });
            std::thread::sleep((waited / PAUSE_SHARE).clamp(MIN_PAUSE, MAX_PAUSE));
        }
    }

    /// Starts `run` and waits for it. A retry on the same files instead joins the run that is under
    /// way, or takes a conclusive result that its caller never got. `plan` is called only if a new
    /// run starts.
    pub(super) fn join_or_start(
        self: &Arc<Self>,
        run: ValidationRun,
        change_set: &ChangeSet,
        caller: &Caller,
        plan: impl FnOnce() -> Result<(Vec<PlannedStage>, BuiltInChecks)>,
    ) -> Result<ValidationRun> {
        let starting = self.starting.lock();
        let latest = self.latest_run(run.task.as_deref(), run.purpose == RunPurpose::Criteria)?;
        let same_run = latest.filter(|latest| {
            (latest.purpose, &latest.diff_hash, &latest.mutation)
                == (run.purpose, &run.diff_hash, &run.mutation)
        });
        let id = match same_run {
            Some(same_run) if same_run.is_under_way() => same_run.id,
            Some(same_run)
                if !same_run.is_delivered
                    && same_run.outcome() != ValidationOutcome::Inconclusive =>
            {
                same_run.id
            }
            _ => self.start(
                run,
                change_set,
                plan()?,
                same_run.map(|same_run| same_run.rewritten).unwrap_or_default(),
                caller,
            )?,
        };
        drop(starting);

        let mut run = self.wait(&id, Duration::MAX, &caller.context)?;
        if !run.is_under_way() && !caller.context.is_cancelled() {
            run.is_delivered = true;
            self.store.write(Durability::Deferred, |db| run.save(db))?;
        }
        Ok(run)
    }

    /// Gets the permits, records the run, and starts its thread. Returns the run's id.
    fn start(
        self: &Arc<Self>,
        mut run: ValidationRun,
        change_set: &ChangeSet,
        (planned, checks): (Vec<PlannedStage>, BuiltInChecks),
        rewritten_last_time: Vec<String>,
        caller: &Caller,
    ) -> Result<String> {
        let commands = self.permit(planned, caller)?;
        let files_before = FilesBeforeRun {
            change_set: change_set.clone(),
            stamps: self.stamps(),
            rewritten_last_time,
        };
        if self.sum_of_stamps() != change_set.sum_of_stamps
            && self.change_set(&caller.context.without_deadline())?.diff_hash != run.diff_hash
        {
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
            Some(level) => format!("{} validation", workgate_base::wording::variant_name(level)),
            None => "the task's command criteria".to_owned(),
        };
        self.store.write(Durability::Deferred, |db| {
            let attribution = self.history.attribute_call(db, &caller.client)?;
            run.id = Operation::begin(db, OperationKind::Validation, &summary, &attribution)?.id;
            run.save(db)
        })?;

        let tasks = Arc::clone(self);
        let id = run.id.clone();
        let caller = Caller { context: caller.context.detached(), ..caller.clone() };
        std::thread::spawn(move || {
            let work = std::panic::AssertUnwindSafe(|| {
                tasks.carry_out(&mut run, checks, commands, &files_before, &caller)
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

    /// Asks for the permits of all stages at once. A stage that may not run gets no permit, and is
    /// marked as inconclusive here.
    fn permit(
        &self,
        planned: Vec<PlannedStage>,
        caller: &Caller,
    ) -> Result<Vec<(Stage, PlannedStage, Option<PermittedCommand>)>> {
        let request_of = |planned_stage: &PlannedStage| {
            stage_request(
                &self.workspace,
                planned_stage.words.clone(),
                planned_stage.folder.clone(),
            )
        };
        let is_runnable =
            |planned_stage: &PlannedStage| self.runs_commands() && !planned_stage.is_gone();
        let requests =
            planned.iter().filter(|planned_stage| is_runnable(planned_stage)).map(request_of);
        let mut permits = self.commands.permit_together(caller, requests.collect())?.into_iter();

        let pair_with_permit = |planned_stage: PlannedStage| {
            let mut stage = Stage::new(&planned_stage.name, StageStatus::Pending);
            stage.command =
                (!planned_stage.is_gone()).then(|| redact(&request_of(&planned_stage).line()));
            let reason = match is_runnable(&planned_stage).then(|| permits.next()).flatten() {
                Some(Ok(permitted)) => return (stage, planned_stage, Some(permitted)),
                Some(Err(error)) => {
                    format!("{}: {}. {}", error.code.name(), error.message, error.hint)
                }
                None if planned_stage.is_gone() => planned_stage.missing_stage_message(),
                None => "commands run only at the full tier".to_owned(),
            };
            stage.give_up(reason);
            (stage, planned_stage, None)
        };
        Ok(planned.into_iter().map(pair_with_permit).collect())
    }

    /// Runs the built-in checks and then the commands.
    fn carry_out(
        self: &Arc<Self>,
        run: &mut ValidationRun,
        checks: BuiltInChecks,
        commands: Vec<(Stage, PlannedStage, Option<PermittedCommand>)>,
        files_before: &FilesBeforeRun,
        caller: &Caller,
    ) -> Result<()> {
        checks(self, run, &caller.context);
        let (stages, planned, permits): (Vec<_>, Vec<_>, Vec<_>) = commands.into_iter().collect();
        run.stages.extend(stages);

        let task = self.active()?.filter(|task| Some(&task.id) == run.task.as_ref());
        let runner = StageRunner {
            tasks: self,
            caller,
            task: task.as_ref(),
            change_set: &files_before.change_set,
            planned: &planned,
            check_changes: OnceCell::new(),
        };
        let has_ended = runner.run_all(run, permits)?;
        run.add_evidence_of(&planned);
        if has_ended {
            self.record_changes_during_run(run, files_before, &caller.context)?;
        } else {
            run.status = OperationStatus::Cancelled;
        }
        Ok(())
    }

    /// Records which files changed during the run, which makes the run stale.
    ///
    /// A file that was changed and changed back has the same content, but not the same stamp. A
    /// build does that to the same files each time, so they are excused from the second run on.
    fn record_changes_during_run(
        &self,
        run: &mut ValidationRun,
        files_before: &FilesBeforeRun,
        context: &CallContext,
    ) -> Result<()> {
        let before = &files_before.change_set;
        let is_untouched = self.sum_of_stamps() == before.sum_of_stamps;
        let read_again = (!is_untouched).then(|| self.change_set(context)).transpose()?;
        let after = read_again.as_ref().unwrap_or(before);
        let stamps = self.stamps();
        let patches = self.store.read(|db| patches_after(db, before.latest_operation))?;
        let mut unsettled: BTreeSet<_> =
            patches.into_iter().map(|change| change.path.to_string()).collect();

        for path in before.files.keys().chain(after.files.keys()).collect::<BTreeSet<_>>() {
            if before.files.get(path) != after.files.get(path) {
                unsettled.insert(path.to_string());
            } else if files_before.stamps.get(path) != stamps.get(path) {
                run.rewritten.push(path.to_string());
            }
        }
        let rewritten_last_time: BTreeSet<_> = files_before.rewritten_last_time.iter().collect();
        unsettled.extend(
            run.rewritten.iter().filter(|path| !rewritten_last_time.contains(path)).cloned(),
        );
        run.unsettled = unsettled.into_iter().collect();
        Ok(())
    }

    fn stamps(&self) -> BTreeMap<WorkspacePath, i64> {
        let listing = self.file_list.listing();
        let files = listing.entries.iter().filter(|(_, entry)| entry.stamp.is_file());
        files.map(|(path, entry)| (path.clone(), entry.stamp.fingerprint())).collect()
    }
}
