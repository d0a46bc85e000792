//! Holds the requests that wait for the user's answer. Calls submit them, and approvers poll for
//! them.
//!
//! A call may run out of time before the user answers. Its request then stays here, so that a
//! repeat of the call can go on waiting, or collect an answer that was given in between.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use workgate_base::clock::Clock;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_ipc_proto::{ApprovalAnswer, ApprovalRequest};

use super::APPROVAL_LIFETIME;

/// How often an approver's poll wakes up to look for requests that have expired.
const EXPIRY_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// These are the requests of one runtime that wait for an answer, or whose answer no call has
/// collected yet.
#[derive(Default)]
pub struct PendingRequests {
    queue: Mutex<Queue>,
    changed: Condvar,
    /// Whether the runtime listens on the socket through which approvers reach the requests.
    is_open: AtomicBool,
}

/// An outcome tells a call how its wait for an answer ended.
#[derive(Debug, PartialEq, Eq)]
pub enum RequestOutcome {
    /// The user answered. The hash is the state of the files that the user was shown.
    Answered(ApprovalAnswer, Hash),
    /// Nobody answered before the request expired.
    Expired,
    /// The call was cancelled or ran out of time first.
    StillWaiting,
    /// The user approved, but an approval serves one call, and an identical call took it.
    UsedByIdenticalCall,
}

/// The queue is the part of [`PendingRequests`] that the lock guards.
#[derive(Default)]
struct Queue {
    clock: Clock,
    /// A counter that rises whenever the requests change, so that waiters can tell.
    revision: u64,
    /// The ticket that was handed out last. Each waiting call holds a ticket of its own.
    last_ticket: u64,
    entries: Vec<Entry>,
}

/// An entry is one request, which all identical calls share.
struct Entry {
    fingerprint: Hash,
    request: ApprovalRequest,
    /// The state of the files that the request describes.
    files_state: Hash,
    /// The tickets of the calls that are waiting, oldest first.
    tickets: Vec<u64>,
    /// What became of the request, and when. Once this is set, approvers no longer see it.
    resolution: Option<(Resolution, Instant)>,
}

/// A resolution says why a request no longer waits for the user.
#[derive(Clone, Copy)]
enum Resolution {
    Answered(ApprovalAnswer),
    Expired,
    /// The user approved, and a call has taken the approval.
    Used,
}

impl PendingRequests {
    pub fn new(clock: Clock) -> Self {
        let queue = Queue { clock, ..Queue::default() };
        Self { queue: Mutex::new(queue), ..Self::default() }
    }

    /// Records that approvers can now reach the requests.
    pub fn open(&self) {
        self.is_open.store(true, Ordering::Relaxed);
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    /// Waits until the revision differs from `seen_revision`, or for `wait` at most. Returns the
    /// present revision and the requests that wait for an answer.
    pub fn poll(&self, seen_revision: Option<u64>, wait: Duration) -> (u64, Vec<ApprovalRequest>) {
        let deadline = Instant::now() + wait;
        let mut queue = self.queue.lock();
        queue.expire_old_entries();

        while Some(queue.revision) == seen_revision && Instant::now() < deadline {
            let next_check = deadline.min(Instant::now() + EXPIRY_CHECK_INTERVAL);
            self.changed.wait_until(&mut queue, next_check);
            queue.expire_old_entries();
        }

        let unanswered = queue.entries.iter().filter(|entry| entry.is_unresolved());
        let requests = unanswered.map(|entry| entry.request.clone()).collect();
        (queue.revision, requests)
    }

    /// Answers a request. Returns whether a request with this id was waiting.
    pub fn answer(&self, id: &str, answer: ApprovalAnswer) -> bool {
        let mut queue = self.queue.lock();
        queue.expire_old_entries();

        let now = queue.clock.now();
        let is_wanted = |entry: &&mut Entry| entry.request.id == id && entry.is_unresolved();
        let Some(entry) = queue.entries.iter_mut().find(is_wanted) else {
            return false;
        };
        entry.resolution = Some((Resolution::Answered(answer), now));

        queue.revision += 1;
        self.changed.notify_all();
        true
    }

    /// Whether a call has a request that is waiting, or an outcome that it has not collected.
    pub(super) fn has_request_for(&self, fingerprint: Hash) -> bool {
        let mut queue = self.queue.lock();
        queue.expire_old_entries();
        queue.entries.iter().any(|entry| entry.serves(fingerprint))
    }

    /// Adds the request, unless an identical call has done so, and waits for its outcome. That
    /// comes with the id of the request that was waited for. A new one is first given to `record`.
    pub(super) fn submit(
        &self,
        fingerprint: Hash,
        request: ApprovalRequest,
        files_state: Hash,
        context: &CallContext,
        record: impl FnOnce(&ApprovalRequest) -> Result<()>,
    ) -> Result<(String, RequestOutcome)> {
        let mut queue = self.queue.lock();
        queue.expire_old_entries();
        let id = match queue.entries.iter().find(|entry| entry.serves(fingerprint)) {
            Some(entry) => entry.request.id.clone(),
            None => record(&request).map(|()| request.id.clone())?,
        };
        let ticket = queue.add_waiting_call(fingerprint, request, files_state);

        loop {
            self.changed.notify_all();
            if let Some(outcome) = queue.take_outcome(ticket, context) {
                self.changed.notify_all();
                return Ok((id, outcome));
            }

            // Nothing signals a cancellation or a deadline, so the wait has to be short.
            let seen_revision = queue.revision;
            self.changed.wait_while_for(
                &mut queue,
                |queue| queue.revision == seen_revision,
                POLL_INTERVAL,
            );
            queue.expire_old_entries();
        }
    }
}

impl Queue {
    /// Joins a call to the entry of an identical call, or to a new entry. Returns its ticket.
    fn add_waiting_call(
        &mut self,
        fingerprint: Hash,
        request: ApprovalRequest,
        files_state: Hash,
    ) -> u64 {
        self.last_ticket += 1;
        let ticket = self.last_ticket;

        if let Some(entry) = self.entries.iter_mut().find(|entry| entry.serves(fingerprint)) {
            entry.tickets.push(ticket);
        } else {
            self.revision += 1;
            self.entries.push(Entry {
                fingerprint,
                request,
                files_state,
                tickets: vec![ticket],
                resolution: None,
            });
        }
        ticket
    }

    /// Marks the requests whose time is up, and forgets the outcomes that no call came back for.
    fn expire_old_entries(&mut self) {
        let now = self.clock.timestamp();
        for entry in &mut self.entries {
            if entry.is_unresolved() && entry.request.expires_at <= now {
                entry.resolution = Some((Resolution::Expired, self.clock.now()));
                self.revision += 1;
            }
        }

        let clock = &self.clock;
        self.entries.retain(|entry| {
            let has_waiting_calls = !entry.tickets.is_empty();
            has_waiting_calls
                || entry
                    .resolution
                    .is_none_or(|(_, resolved_at)| clock.since(resolved_at) < APPROVAL_LIFETIME)
        });
    }

    /// Ends the wait of the call that holds `ticket`, or returns `None` if it should wait on.
    fn take_outcome(&mut self, ticket: u64, context: &CallContext) -> Option<RequestOutcome> {
        let index = self.entries.iter().position(|entry| entry.tickets.contains(&ticket))?;
        let entry = &mut self.entries[index];
        let is_newest_call = entry.tickets.last() == Some(&ticket);

        let outcome = match entry.resolution.map(|(resolution, _)| resolution) {
            // A cancelled call must not use up an approval.
            _ if context.is_cancelled() => RequestOutcome::StillWaiting,
            None if context.is_over() => RequestOutcome::StillWaiting,
            None => return None,
            Some(Resolution::Expired) => RequestOutcome::Expired,
            Some(Resolution::Used) => RequestOutcome::UsedByIdenticalCall,
            Some(Resolution::Answered(ApprovalAnswer::Deny)) => {
                RequestOutcome::Answered(ApprovalAnswer::Deny, entry.files_state)
            }
            // The newest call gets the approval, since its client may have given up on the others.
            Some(Resolution::Answered(_)) if !is_newest_call => return None,
            Some(Resolution::Answered(answer)) => {
                entry.resolution = Some((Resolution::Used, self.clock.now()));
                RequestOutcome::Answered(answer, entry.files_state)
            }
        };

        entry.tickets.retain(|waiting_ticket| *waiting_ticket != ticket);
        let expects_retry = outcome == RequestOutcome::StillWaiting && !context.is_cancelled();
        if entry.tickets.is_empty() && !expects_retry {
            self.entries.remove(index);
            self.revision += 1;
        }
        Some(outcome)
    }
}

impl Entry {
    fn is_unresolved(&self) -> bool {
        self.resolution.is_none()
    }

    /// Whether a call with this fingerprint belongs to the entry. After an approval has been used,
    /// the same call needs a new request.
    fn serves(&self, fingerprint: Hash) -> bool {
        self.fingerprint == fingerprint && !matches!(self.resolution, Some((Resolution::Used, _)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALL: Hash = Hash([1; 32]);
    const FILES: Hash = Hash([2; 32]);

    fn request(id: &str, lifetime: Duration) -> ApprovalRequest {
        ApprovalRequest {
            id: id.to_owned(),
            workspace: String::new(),
            client: String::new(),
            remote: false,
            is_own: false,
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

    /// Submits a request for a call whose deadline has already come.
    fn submit_without_waiting(
        pending: &PendingRequests,
        fingerprint: Hash,
        id: &str,
    ) -> RequestOutcome {
        let context = CallContext::with_timeout(Duration::ZERO);
        submit(pending, fingerprint, request(id, APPROVAL_LIFETIME), &context)
    }

    fn submit(
        pending: &PendingRequests,
        fingerprint: Hash,
        request: ApprovalRequest,
        context: &CallContext,
    ) -> RequestOutcome {
        pending.submit(fingerprint, request, FILES, context, |_| Ok(())).unwrap().1
    }

    #[test]
    fn a_late_approval_serves_one_identical_retry_and_no_other_call() {
        let pending = PendingRequests::default();
        assert_eq!(submit_without_waiting(&pending, CALL, "first"), RequestOutcome::StillWaiting);
        assert!(pending.answer("first", ApprovalAnswer::Once));

        assert_eq!(
            submit_without_waiting(&pending, Hash([9; 32]), "other"),
            RequestOutcome::StillWaiting
        );
        assert_eq!(
            submit_without_waiting(&pending, CALL, "retry"),
            RequestOutcome::Answered(ApprovalAnswer::Once, FILES)
        );
        assert_eq!(submit_without_waiting(&pending, CALL, "again"), RequestOutcome::StillWaiting);
    }

    #[test]
    fn identical_requests_merge_and_only_the_newest_call_runs() {
        let pending = PendingRequests::default();
        let wait =
            |id| submit(&pending, CALL, request(id, APPROVAL_LIFETIME), &CallContext::default());
        std::thread::scope(|threads| {
            let older = threads.spawn(|| wait("older"));
            pending.poll(Some(0), APPROVAL_LIFETIME);
            let newer = threads.spawn(|| wait("newer"));
            while pending.queue.lock().entries[0].tickets.len() < 2 {
                std::thread::yield_now();
            }

            assert_eq!(pending.poll(None, Duration::ZERO).1.len(), 1);
            pending.answer("older", ApprovalAnswer::Once);
            assert_eq!(older.join().unwrap(), RequestOutcome::UsedByIdenticalCall);
            assert_eq!(
                newer.join().unwrap(),
                RequestOutcome::Answered(ApprovalAnswer::Once, FILES)
            );
        });
    }

    #[test]
    fn a_request_that_expires_is_refused_and_cannot_be_answered() {
        let pending = PendingRequests::default();
        let outcome =
            submit(&pending, CALL, request("late", Duration::ZERO), &CallContext::default());
        assert_eq!(outcome, RequestOutcome::Expired);
        assert!(!pending.answer("late", ApprovalAnswer::Once));
    }
}
