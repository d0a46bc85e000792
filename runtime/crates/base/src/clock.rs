//! The clock by which time-outs and expiry are judged. It is passed in, so that a test can let a
//! minute go by without waiting for one. The times that records carry come from the system.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::{Condvar, Mutex};

/// A source of the present time. The default is the system's clock.
#[derive(Clone, Default)]
pub struct Clock {
    test_clock: Option<TestClock>,
}

/// A clock that runs like the system's, but that a test can also move forward at once.
#[derive(Clone)]
pub struct TestClock(Arc<TestTime>);

/// The state that all copies of one [`TestClock`] share.
struct TestTime {
    /// When the clock was made, and the date that it showed then.
    started: Instant,
    start_date: Timestamp,
    skipped: Mutex<Duration>,
    /// Wakes the sleepers when more time is skipped.
    advanced: Condvar,
}

impl Clock {
    /// The present, for measuring how much time goes by.
    pub fn now(&self) -> Instant {
        match &self.test_clock {
            None => Instant::now(),
            Some(TestClock(time)) => Instant::now() + *time.skipped.lock(),
        }
    }

    /// The present, as a date that can be shown, or compared with a stored one.
    pub fn timestamp(&self) -> Timestamp {
        match &self.test_clock {
            None => Timestamp::now(),
            Some(TestClock(time)) => time.start_date + self.since(time.started),
        }
    }

    /// The time that has gone by since `earlier`, which this clock gave.
    pub fn since(&self, earlier: Instant) -> Duration {
        self.now().saturating_duration_since(earlier)
    }

    /// Blocks the thread until this clock has reached `end`.
    pub fn sleep_until(&self, end: Instant) {
        let Some(TestClock(time)) = &self.test_clock else {
            return std::thread::sleep(end.saturating_duration_since(Instant::now()));
        };
        let mut skipped = time.skipped.lock();
        while let Some(left) = end.checked_duration_since(Instant::now() + *skipped) {
            time.advanced.wait_for(&mut skipped, left);
        }
    }
}

impl TestClock {
    pub fn starting_at(start_date: Timestamp) -> Self {
        Self(Arc::new(TestTime {
            started: Instant::now(),
            start_date,
            skipped: Mutex::default(),
            advanced: Condvar::new(),
        }))
    }

    /// The clock to hand to the code under test.
    pub fn clock(&self) -> Clock {
        Clock { test_clock: Some(self.clone()) }
    }

    /// Lets this much time go by at once.
    pub fn advance(&self, time: Duration) {
        *self.0.skipped.lock() += time;
        self.0.advanced.notify_all();
    }
}

impl Default for TestClock {
    fn default() -> Self {
        Self::starting_at(Timestamp::now())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(24 * 60 * 60);

    #[test]
    fn advancing_a_test_clock_moves_its_date_and_wakes_a_sleeper() {
        let test_clock = TestClock::starting_at(Timestamp::UNIX_EPOCH);
        let clock = test_clock.clock();
        let start = clock.now();

        std::thread::scope(|threads| {
            threads.spawn(|| clock.sleep_until(start + DAY));
            test_clock.advance(DAY);
        });
        assert!(clock.since(start) >= DAY);
        assert!(clock.timestamp().to_string().starts_with("1970-01-02"));
    }
}
