//! Queues the actions of `computer_use` for the desktop app, which polls for them and carries them
//! out. The runtime itself never touches the display.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use workgate_base::config::Home;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{Code, Error, Result};
use workgate_ipc_proto::{
    DESKTOP_PREFIX, Presence, ScreenAction, ScreenJob, ScreenOutcome, ScreenState,
};

use crate::approval::Permit;

/// A desktop that has not taken a job within this time is not listening.
const PICKUP_TIMEOUT: Duration = Duration::from_secs(5);

/// The queue holds the screen actions that calls are waiting for the desktop to carry out.
pub struct ScreenQueue {
    /// The folder in which a running desktop shows its presence.
    run_folder: PathBuf,
    jobs: Mutex<Vec<QueuedJob>>,
    changed: Condvar,
}

/// This is a job in the queue. It stays there until the call that submitted it stops waiting.
struct QueuedJob {
    job: ScreenJob,
    progress: JobProgress,
}

/// This says how far the desktop has come with a job.
enum JobProgress {
    Waiting,
    Taken,
    Done(ScreenOutcome),
}

impl ScreenQueue {
    pub fn new(home: &Home) -> Self {
        Self { run_folder: home.run_folder(), jobs: Mutex::default(), changed: Condvar::new() }
    }

    /// Asks the desktop for the size of the screen and the window that has the focus. An error
    /// says why the screen cannot be used.
    pub fn status(&self, context: &CallContext) -> Result<ScreenState> {
        self.submit(ScreenAction::Status, None, context)
    }

    /// Has the desktop carry out an action, and waits for it. Keys go to no other window than
    /// `window`.
    pub fn perform(
        &self,
        action: ScreenAction,
        window: Option<u32>,
        _: &Permit,
        context: &CallContext,
    ) -> Result<ScreenState> {
        self.submit(action, window, context)
    }

    /// Takes the oldest waiting job for the desktop. Returns `None` if none comes within `wait`.
    pub fn next_job(&self, wait: Duration) -> Option<ScreenJob> {
        let mut jobs = self.jobs.lock();
        let deadline = Instant::now() + wait;
        loop {
            let waiting =
                jobs.iter_mut().find(|queued| matches!(queued.progress, JobProgress::Waiting));
            if let Some(queued) = waiting {
                queued.progress = JobProgress::Taken;
                return Some(queued.job.clone());
            }
            if self.changed.wait_until(&mut jobs, deadline).timed_out() {
                return None;
            }
        }
    }

    /// Makes a job wait again, because it could not be sent to the desktop that took it.
    pub fn put_back(&self, id: &str) {
        self.set_progress(id, JobProgress::Waiting);
    }

    /// Passes the desktop's outcome of a job to the call that waits for it.
    pub fn finish(&self, id: &str, outcome: ScreenOutcome) {
        self.set_progress(id, JobProgress::Done(outcome));
    }

    fn set_progress(&self, id: &str, progress: JobProgress) {
        if let Some(queued) = self.jobs.lock().iter_mut().find(|queued| queued.job.id == id) {
            queued.progress = progress;
        }
        self.changed.notify_all();
    }

    /// Queues a job, and waits until it is done, the desktop is gone or the call is over.
    fn submit(
        &self,
        action: ScreenAction,
        window: Option<u32>,
        context: &CallContext,
    ) -> Result<ScreenState> {
        if !self.is_desktop_running() {
            return Err(no_desktop_error());
        }

        let id = workgate_base::id::new_id("j");
        let started = Instant::now();
        let mut jobs = self.jobs.lock();
        let job = ScreenJob { id: id.clone(), action, window };
        jobs.push(QueuedJob { job, progress: JobProgress::Waiting });
        self.changed.notify_all();

        let last_progress = loop {
            let index =
                jobs.iter().position(|queued| queued.job.id == id).expect("only we remove it");
            let is_worth_waiting = match jobs[index].progress {
                JobProgress::Waiting => started.elapsed() < PICKUP_TIMEOUT,
                JobProgress::Taken => self.is_desktop_running(),
                JobProgress::Done(_) => false,
            };
            if !is_worth_waiting || context.is_over() {
                break jobs.remove(index).progress;
            }
            self.changed.wait_for(&mut jobs, POLL_INTERVAL);
        };
        last_progress.into_result(context)
    }

    fn is_desktop_running(&self) -> bool {
        Presence::is_any_alive(&self.run_folder, DESKTOP_PREFIX)
    }
}

impl JobProgress {
    /// Returns the result for a call that stopped waiting when its job had come this far.
    fn into_result(self, context: &CallContext) -> Result<ScreenState> {
        let screenshot_hint = "Take a screenshot to see how things stand.";
        match self {
            Self::Waiting => {
                context.check()?;
                Err(no_desktop_error())
            }
            Self::Taken => {
                Err(Error::new(Code::Io, "the action's outcome is unknown", screenshot_hint))
            }
            Self::Done(ScreenOutcome::Done(screen_state)) => Ok(screen_state),
            Self::Done(ScreenOutcome::Refused(reason)) => {
                Err(Error::new(Code::Conflict, reason, screenshot_hint))
            }
            Self::Done(ScreenOutcome::Failed(reason)) => {
                Err(Error::new(Code::Io, reason, "Tell the user."))
            }
        }
    }
}

fn no_desktop_error() -> Error {
    let hint = "Ask the user to open the Workgate app, which carries out the actions.";
    Error::new(Code::ApprovalUnavailable, "the Workgate app is not running", hint)
}
