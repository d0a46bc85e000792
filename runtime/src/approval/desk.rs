//! The requests that wait for a person. Calls leave them here, and approvers poll for them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use workgate_base::clock::Clock;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::hash::Hash;
use workgate_ipc_proto::{Answer, Request};

use super::TRUST_TIME;

#[derive(Default)]
pub struct Desk {
    state: Mutex<State>,
    changed: Condvar,
    is_open: AtomicBool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With the state of the files that the person was shown.
    Answered(Answer, Hash),
    Expired,
    StillWaiting,
    UsedByTwin,
}

#[derive(Default)]
struct State {
    clock: Clock,
    revision: u64,
    next_ticket: u64,
    entries: Vec<Entry>,
}

struct Entry {
    fingerprint: Hash,
    request: Request,
    files: Hash,
    /// The calls that are waiting, oldest first.
    tickets: Vec<u64>,
    /// Once there is one, the request is no longer shown.
    verdict: Option<(Verdict, Instant)>,
}

#[derive(Clone, Copy)]
enum Verdict {
    Answered(Answer),
    Expired,
    Used,
}

impl Desk {
    pub fn new(clock: Clock) -> Self {
        Self { state: Mutex::new(State { clock, ..State::default() }), ..Self::default() }
    }

    /// Says that approvers can now reach the desk.
    pub fn open(&self) {
        self.is_open.store(true, Ordering::Relaxed);
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    /// Whether this call has a request that is waiting, or an answer that it has not heard.
    pub(super) fn knows(&self, fingerprint: Hash) -> bool {
        let mut state = self.state.lock();
        state.expire();
        state.entries.iter().any(|entry| entry.is_for(fingerprint))
    }

    /// Adds the request, unless an identical call has, and waits for the answer.
    pub(super) fn submit(
        &self,
        fingerprint: Hash,
        request: Request,
        files: Hash,
        context: &CallContext,
    ) -> Outcome {
        let mut state = self.state.lock();
        state.expire();
        state.next_ticket += 1;
        let ticket = state.next_ticket;

        if let Some(entry) = state.entries.iter_mut().find(|entry| entry.is_for(fingerprint)) {
            entry.tickets.push(ticket);
        } else {
            state.revision += 1;
            state.entries.push(Entry {
                fingerprint,
                request,
                files,
                tickets: vec![ticket],
                verdict: None,
            });
        }

        loop {
            self.changed.notify_all();
            if let Some(outcome) = state.outcome_for(ticket, context) {
                self.changed.notify_all();
                return outcome;
            }
            let revision = state.revision;
            self.changed.wait_while_for(
                &mut state,
                |state| state.revision == revision,
                POLL_INTERVAL,
            );
            state.expire();
        }
    }

    /// The waiting requests, once their revision differs from `seen` or the time is up.
    pub fn poll(&self, seen: Option<u64>, wait: Duration) -> (u64, Vec<Request>) {
        let until = Instant::now() + wait;
        let mut state = self.state.lock();
        state.expire();
        while Some(state.revision) == seen && Instant::now() < until {
            self.changed.wait_until(&mut state, until.min(Instant::now() + Duration::from_secs(1)));
            state.expire();
        }
        let waiting = state.entries.iter().filter(|entry| entry.verdict.is_none());
        (state.revision, waiting.map(|entry| entry.request.clone()).collect())
    }

    /// The request that was answered; `None` if none with this id is waiting.
    pub fn answer(&self, id: &str, answer: Answer) -> Option<Request> {
        let mut state = self.state.lock();
        state.expire();
        let now = state.clock.now();
        let is_it = |entry: &&mut Entry| entry.request.id == id && entry.verdict.is_none();
        let entry = state.entries.iter_mut().find(is_it)?;
        entry.verdict = Some((Verdict::Answered(answer), now));
        let request = entry.request.clone();

        state.revision += 1;
        self.changed.notify_all();
        Some(request)
    }
}

impl State {
    fn expire(&mut self) {
        let now = self.clock.timestamp();
        for entry in &mut self.entries {
            if entry.verdict.is_none() && entry.request.expires_at <= now {
                entry.verdict = Some((Verdict::Expired, self.clock.now()));
                self.revision += 1;
            }
        }
        self.entries.retain(|entry| {
            !entry.tickets.is_empty()
                || entry.verdict.is_none_or(|(_, at)| self.clock.since(at) < TRUST_TIME)
        });
    }

    /// `None` while the call should go on waiting.
    fn outcome_for(&mut self, ticket: u64, context: &CallContext) -> Option<Outcome> {
        let index = self.entries.iter().position(|entry| entry.tickets.contains(&ticket))?;
        let entry = &mut self.entries[index];
        let is_newest = entry.tickets.last() == Some(&ticket);

        let outcome = match entry.verdict.map(|(verdict, _)| verdict) {
            _ if context.is_cancelled() => Outcome::StillWaiting,
            None if context.is_over() => Outcome::StillWaiting,
            None => return None,
            Some(Verdict::Expired) => Outcome::Expired,
            Some(Verdict::Used) => Outcome::UsedByTwin,
            Some(Verdict::Answered(Answer::Deny)) => Outcome::Answered(Answer::Deny, entry.files),
            // The newest call gets the approval: its client may have given up on the others.
            Some(Verdict::Answered(_)) if !is_newest => return None,
            Some(Verdict::Answered(answer)) => {
                entry.verdict = Some((Verdict::Used, self.clock.now()));
                Outcome::Answered(answer, entry.files)
            }
        };

        entry.tickets.retain(|waiting| *waiting != ticket);
        let stays_for_a_retry = outcome == Outcome::StillWaiting && !context.is_cancelled();
        if entry.tickets.is_empty() && !stays_for_a_retry {
            self.entries.remove(index);
            self.revision += 1;
        }
        Some(outcome)
    }
}

impl Entry {
    fn is_for(&self, fingerprint: Hash) -> bool {
        self.fingerprint == fingerprint && !matches!(self.verdict, Some((Verdict::Used, _)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALL: Hash = Hash([1; 32]);
    const FILES: Hash = Hash([2; 32]);

    fn request(id: &str, lifetime: Duration) -> Request {
        Request {
            id: id.to_owned(),
            workspace: String::new(),
            client: String::new(),
            remote: false,
            tool: String::new(),
            consequences: String::new(),
            categories: Vec::new(),
            undoable: false,
            command: None,
            diff: None,
            rule: None,
            expires_at: jiff::Timestamp::now() + lifetime,
        }
    }

    /// A call whose deadline has come.
    fn call(desk: &Desk, fingerprint: Hash, id: &str) -> Outcome {
        let context = CallContext::with_timeout(Duration::ZERO);
        desk.submit(fingerprint, request(id, TRUST_TIME), FILES, &context)
    }

    #[test]
    fn a_late_approval_serves_one_identical_retry_and_no_other_call() {
        let desk = Desk::default();
        assert_eq!(call(&desk, CALL, "first"), Outcome::StillWaiting);
        assert!(desk.answer("first", Answer::Once).is_some());

        assert_eq!(call(&desk, Hash([9; 32]), "other"), Outcome::StillWaiting);
        assert_eq!(call(&desk, CALL, "retry"), Outcome::Answered(Answer::Once, FILES));
        assert_eq!(call(&desk, CALL, "again"), Outcome::StillWaiting);
    }

    #[test]
    fn identical_requests_merge_and_only_the_newest_call_runs() {
        let desk = Desk::default();
        let wait = |id| desk.submit(CALL, request(id, TRUST_TIME), FILES, &CallContext::default());
        std::thread::scope(|threads| {
            let older = threads.spawn(|| wait("older"));
            desk.poll(Some(0), TRUST_TIME);
            let newer = threads.spawn(|| wait("newer"));
            while desk.state.lock().entries[0].tickets.len() < 2 {
                std::thread::yield_now();
            }

            assert_eq!(desk.poll(None, Duration::ZERO).1.len(), 1);
            desk.answer("older", Answer::Once);
            assert_eq!(older.join().unwrap(), Outcome::UsedByTwin);
            assert_eq!(newer.join().unwrap(), Outcome::Answered(Answer::Once, FILES));
        });
    }

    #[test]
    fn a_request_that_expires_is_refused_and_cannot_be_answered() {
        let desk = Desk::default();
        let outcome =
            desk.submit(CALL, request("late", Duration::ZERO), FILES, &CallContext::default());
        assert_eq!(outcome, Outcome::Expired);
        assert!(desk.answer("late", Answer::Once).is_none());
    }
}
