//! Where `computer_use` leaves its actions for the desktop, which polls for them and carries them
//! out. The runtime itself never touches the display.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use workgate_base::config::Home;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{Code, Error, Result};
use workgate_ipc_proto::{DESKTOP, Job, Presence, ScreenAction, ScreenOutcome, Sight};

use crate::approval::Permit;

/// A desktop that has not taken an action by then is not listening.
const PICKUP_TIME: Duration = Duration::from_secs(5);

pub struct Screen {
    run_folder: PathBuf,
    jobs: Mutex<Vec<(Job, Progress)>>,
    changed: Condvar,
}

enum Progress {
    Waiting,
    Taken,
    Done(ScreenOutcome),
}

impl Screen {
    pub fn new(home: &Home) -> Self {
        Self { run_folder: home.run_folder(), jobs: Mutex::default(), changed: Condvar::new() }
    }

    /// The size of the screen, or why it cannot be used.
    pub fn status(&self, context: &CallContext) -> Result<Sight> {
        self.submit(ScreenAction::Status, None, context)
    }

    /// Keys go to no other window than the given one.
    pub fn perform(
        &self,
        action: ScreenAction,
        window: Option<u32>,
        _: &Permit,
        context: &CallContext,
    ) -> Result<Sight> {
        self.submit(action, window, context)
    }

    pub fn next_job(&self, wait: Duration) -> Option<Job> {
        let (mut jobs, until) = (self.jobs.lock(), Instant::now() + wait);
        loop {
            let waiting =
                jobs.iter_mut().find(|(_, progress)| matches!(progress, Progress::Waiting));
            if let Some((job, progress)) = waiting {
                *progress = Progress::Taken;
                return Some(job.clone());
            }
            if self.changed.wait_until(&mut jobs, until).timed_out() {
                return None;
            }
        }
    }

    pub fn put_back(&self, id: &str) {
        self.advance(id, Progress::Waiting);
    }

    pub fn finish(&self, id: &str, outcome: ScreenOutcome) {
        self.advance(id, Progress::Done(outcome));
    }

    fn advance(&self, id: &str, next: Progress) {
        if let Some((_, progress)) = self.jobs.lock().iter_mut().find(|(job, _)| job.id == id) {
            *progress = next;
        }
        self.changed.notify_all();
    }

    fn submit(
        &self,
        action: ScreenAction,
        window: Option<u32>,
        context: &CallContext,
    ) -> Result<Sight> {
        if !Presence::has_any(&self.run_folder, DESKTOP) {
            return Err(no_desktop());
        }
        let (id, started) = (workgate_base::id::new_id("j"), Instant::now());
        let mut jobs = self.jobs.lock();
        jobs.push((Job { id: id.clone(), action, window }, Progress::Waiting));
        self.changed.notify_all();

        let progress = loop {
            let place = jobs.iter().position(|(job, _)| job.id == id).expect("only we remove it");
            let goes_on = match jobs[place].1 {
                Progress::Waiting => started.elapsed() < PICKUP_TIME,
                Progress::Taken => Presence::has_any(&self.run_folder, DESKTOP),
                Progress::Done(_) => false,
            };
            if !goes_on || context.is_over() {
                break jobs.remove(place).1;
            }
            self.changed.wait_for(&mut jobs, POLL_INTERVAL);
        };
        let look = "Take a screenshot to see how things stand.";
        match progress {
            Progress::Waiting => context.check().and(Err(no_desktop())),
            Progress::Taken => Err(Error::new(Code::Io, "the action's outcome is unknown", look)),
            Progress::Done(ScreenOutcome::Done(sight)) => Ok(sight),
            Progress::Done(ScreenOutcome::Refused(why)) => {
                Err(Error::new(Code::Conflict, why, look))
            }
            Progress::Done(ScreenOutcome::Failed(why)) => {
                Err(Error::new(Code::Io, why, "Tell the user."))
            }
        }
    }
}

fn no_desktop() -> Error {
    let hint = "Ask the user to open the Workgate app, which carries out the actions.";
    Error::new(Code::ApprovalUnavailable, "the Workgate app is not running", hint)
}
