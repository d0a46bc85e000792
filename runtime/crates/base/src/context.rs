//! What long work shares with the call that wants it: a deadline, cancellation and progress.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::clock::Clock;
use crate::error::{Code, Error, Result};

/// The time in which a call must be answered. Clients give up after 60 s, some without saying so.
pub const CALL_DEADLINE: Duration = Duration::from_secs(45);

/// How long a wait may sleep before it looks for a cancellation.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The deadline, cancellation and progress of one call. Clones share them.
///
/// The default has no deadline, which suits a person at a terminal and work in the background.
#[derive(Clone, Default)]
pub struct CallContext(Arc<Shared>);

/// The state that all clones of one [`CallContext`] share.
#[derive(Default)]
struct Shared {
    /// The context of the work of which this is a part. Cancelling that cancels this.
    parent: Option<CallContext>,
    clock: Clock,
    deadline: Option<Instant>,
    is_cancelled: AtomicBool,
    activity: Mutex<Option<String>>,
    approval_wait: Mutex<Duration>,
}

impl CallContext {
    /// A context that runs out after `timeout` by the system's clock.
    pub fn with_timeout(timeout: Duration) -> Self {
        Self::with_timeout_on(Clock::default(), timeout)
    }

    /// A context that runs out after `timeout` by the given clock.
    pub fn with_timeout_on(clock: Clock, timeout: Duration) -> Self {
        let deadline = Some(clock.now() + timeout);
        Self(Arc::new(Shared { clock, deadline, ..Shared::default() }))
    }

    /// A context for a part of the work, which is given up after `timeout` or along with the whole.
    pub fn within(&self, timeout: Duration) -> Self {
        let timeout = self.time_left().map_or(timeout, |left| left.min(timeout));
        self.child(Some(self.0.clock.now() + timeout))
    }

    /// Drops the deadline, so that a call that ran out of time can still build its reply.
    pub fn without_deadline(&self) -> Self {
        self.child(None)
    }

    /// A context on the same clock, for work that goes on after this call has been answered.
    pub fn detached(&self) -> Self {
        Self(Arc::new(Shared { clock: self.0.clock.clone(), ..Shared::default() }))
    }

    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::Relaxed)
            || self.0.parent.as_ref().is_some_and(Self::is_cancelled)
    }

    /// The time until the deadline, or `None` if there is none.
    pub fn time_left(&self) -> Option<Duration> {
        let deadline = self.0.deadline?;
        Some(deadline.saturating_duration_since(self.0.clock.now()))
    }

    /// Whether the call was cancelled or has run out of time.
    pub fn is_over(&self) -> bool {
        self.is_cancelled() || self.time_left() == Some(Duration::ZERO)
    }

    /// Fails once the call is over, so that `?` ends work that nobody waits for any more.
    pub fn check(&self) -> Result<()> {
        if !self.is_over() {
            return Ok(());
        }
        let doing = self.activity().unwrap_or_else(|| "working".to_owned());
        Err(Error::new(
            Code::Io,
            format!("the call was cancelled or ran out of time while {doing}"),
            "Nothing was changed. Repeat the call, on fewer files if you can.",
        ))
    }

    /// Says what the call is busy with, for progress notifications.
    pub fn report(&self, activity: impl Into<String>) {
        match &self.0.parent {
            Some(parent) => parent.report(activity.into()),
            None => *self.0.activity.lock() = Some(activity.into()),
        }
    }

    /// What the call last said that it was busy with.
    pub fn activity(&self) -> Option<String> {
        self.0.activity.lock().clone()
    }

    /// Notes time that was spent waiting for a person, and so is not the call's own.
    pub fn add_approval_wait(&self, time: Duration) {
        match &self.0.parent {
            Some(parent) => parent.add_approval_wait(time),
            None => *self.0.approval_wait.lock() += time,
        }
    }

    pub fn approval_wait(&self) -> Duration {
        *self.0.approval_wait.lock()
    }

    fn child(&self, deadline: Option<Instant>) -> Self {
        let parent = Some(self.clone());
        let clock = self.0.clock.clone();
        Self(Arc::new(Shared { parent, clock, deadline, ..Shared::default() }))
    }
}
