//! Puts a question to the user while a command runs. The command's time stands still meanwhile.
//!
//! Under `--confirm token` or `elicit` the question has to go by way of the agent. The call that
//! waits for the command then fails with a token, and its repetition brings the answer.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{Code, ConfirmationQuestion, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::redact::redact;
use workgate_base::risk::{Consequences, Risk};
use workgate_base::wording;

use super::Commands;
use super::launch::Audience;
use super::session::Session;
use crate::approval::{APPROVAL_LIFETIME, ApprovalRule, Caller, Confirmation, Permit};

/// After this many refusals a command's questions are no longer put, so that it cannot wear the
/// user down.
const MAX_REFUSALS: usize = 5;

/// These are the questions of one command, which are put one at a time.
#[derive(Default)]
pub struct Questions {
    /// The number of refusals. Whoever is asking holds this lock.
    refusals: Mutex<usize>,
    state: Mutex<State>,
    confirmed: Condvar,
}

#[derive(Default)]
struct State {
    open: Option<Question>,
    /// The time that the earlier questions took.
    waited: Duration,
}

struct Question {
    subject: String,
    asked_at: Instant,
    /// What the agent has to put to the user, until a call has brought the `confirmation`.
    for_agent: Option<ConfirmationQuestion>,
    confirmation: Option<Confirmation>,
}

impl Commands {
    /// Gets a permit for something that a running command is about to do.
    pub(super) fn ask_meanwhile(
        &self,
        session: &Session,
        risk: &Risk,
        rule: Option<&ApprovalRule>,
        describe: impl Fn() -> Consequences,
        context: &CallContext,
    ) -> Result<Permit> {
        let mut caller = Caller {
            fingerprint: Hash::of(format!("{} {}", session.caller.fingerprint, risk.subject)),
            context: context.clone(),
            ..session.caller.clone()
        };
        let permit =
            |caller: &Caller| self.approvals.permit(&self.workspace, caller, risk, rule, &describe);
        if !risk.is_high() {
            return permit(&caller);
        }

        let questions = &session.questions;
        let mut refusals = questions.refusals.lock();
        if *refusals >= MAX_REFUSALS {
            let message = format!("the user has refused {MAX_REFUSALS} of this command's requests");
            return Err(Error::new(Code::ApprovalDenied, message, "Ask the user how to go on."));
        }

        let clock = &self.instance.clock;
        let asked_at = clock.now();
        let subject = wording::shorten(&redact(&risk.subject), 200);
        questions.state.lock().open =
            Some(Question { subject, asked_at, for_agent: None, confirmation: None });

        let mut outcome = permit(&caller);
        if let Err(error) = &mut outcome
            && let Some(question) = error.question.take()
        {
            if session.audience == Audience::Agent {
                let is_over = || context.is_over() || clock.since(asked_at) >= APPROVAL_LIFETIME;
                caller.confirmation = Some(questions.wait_for_agent(*question, is_over));
                outcome = permit(&caller);
            } else {
                error.hint = "Run it with exec_command, which can confirm it.".to_owned();
            }
        }

        let mut state = questions.state.lock();
        state.open = None;
        state.waited += clock.since(asked_at);
        *refusals +=
            usize::from(outcome.as_ref().is_err_and(|error| error.code == Code::ApprovalDenied));
        outcome
    }

    /// Passes the caller's confirmation on, if the command waits for it.
    pub fn confirm(&self, id: &str, caller: &Caller) {
        if let Some(session) = self.sessions.get(id) {
            session.questions.confirm(caller);
        }
    }

    /// Fails with a token if the command waits for an answer that the agent has to get.
    pub fn pass_question_on(&self, id: &str, context: &CallContext) -> Result<()> {
        let question = self.sessions.get(id).and_then(|session| session.questions.for_agent());
        let Some(question) = question.filter(|_| !context.is_over()) else { return Ok(()) };

        let mut error = Error::new(
            Code::ConfirmationRequired,
            format!("the command {id} is waiting, and has not done this yet. {}", question.text),
            "Tell the user this. If they agree, repeat the same call with confirmToken: the \
             command goes on, and does not start again. If not, kill it with session_control.",
        );
        error.question = Some(Box::new(question));
        Err(error)
    }

    /// Returns what a command is waiting to have approved, if anything.
    pub fn awaited_approval(&self, id: &str) -> Option<String> {
        self.sessions.get(id)?.questions.subject()
    }
}

impl Questions {
    pub fn subject(&self) -> Option<String> {
        Some(self.state.lock().open.as_ref()?.subject.clone())
    }

    pub fn for_agent(&self) -> Option<ConfirmationQuestion> {
        self.state.lock().open.as_ref()?.for_agent.clone()
    }

    /// Returns how long the command has waited for answers so far.
    pub fn time_waited(&self, now: Instant) -> Duration {
        let state = self.state.lock();
        let open = state.open.as_ref().map(|open| now.saturating_duration_since(open.asked_at));
        state.waited + open.unwrap_or_default()
    }

    /// Takes the caller's confirmation, unless it is a token for something else.
    pub fn confirm(&self, caller: &Caller) {
        let mut state = self.state.lock();
        let (Some(open), Some(confirmation)) = (&mut state.open, &caller.confirmation) else {
            return;
        };
        let is_answered = |asked: &mut ConfirmationQuestion| match confirmation {
            Confirmation::Token(token) => token.trim() == asked.token,
            Confirmation::Declined => true,
        };
        if open.for_agent.take_if(is_answered).is_some() {
            open.confirmation = Some(confirmation.clone());
            self.confirmed.notify_all();
        }
    }

    fn wait_for_agent(
        &self,
        question: ConfirmationQuestion,
        is_over: impl Fn() -> bool,
    ) -> Confirmation {
        let mut state = self.state.lock();
        state.open.as_mut().expect("the asker has opened it").for_agent = Some(question);
        while !is_over() {
            if let Some(confirmation) =
                state.open.as_mut().and_then(|open| open.confirmation.take())
            {
                return confirmation;
            }
            self.confirmed.wait_for(&mut state, POLL_INTERVAL);
        }
        Confirmation::Declined
    }
}
