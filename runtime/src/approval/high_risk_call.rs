//! Decides about one high-risk call. A setting or a lasting rule may allow it outright. Otherwise
//! the user is asked: at the terminal, through the agent with a token, or through an approver.

use std::time::Duration;

use workgate_base::clock::Clock;
use workgate_base::config::{Confirm, ConfirmRepeat, NetworkPolicy};
use workgate_base::error::{Code, ConfirmationQuestion, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_base::wording;
use workgate_ipc_proto::{ApprovalAnswer, ApprovalRequest, RequestState, one_line};
use workgate_workspace::Workspace;

use super::approval_store::Action;
use super::pending_requests::RequestOutcome;
use super::token::TokenIssuer;
use super::{APPROVAL_LIFETIME, ApprovalRule, Approvals, Caller, Confirmation, Grounds};

/// How long the user has to answer a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// The longest diff that a request shows to the user.
const MAX_DIFF_BYTES: usize = 512 << 10;

/// This is one high-risk call, with everything that is needed to decide about it.
pub(super) struct HighRiskCall<'a> {
    pub approvals: &'a Approvals,
    pub workspace: &'a Workspace,
    pub caller: &'a Caller,
    pub risk: &'a Risk,
    /// The rule that an answer of "always" would store, or `None` if no rule may cover the call.
    pub rule: Option<&'a ApprovalRule>,
}

/// An approval is the user's yes to one request.
struct Approval {
    request_id: String,
    /// The state of the files that the user was shown.
    files_state: Hash,
    grounds: Grounds,
}

impl HighRiskCall<'_> {
    /// Returns the grounds on which the call is allowed. Whatever the outcome, the audit record
    /// has it.
    pub fn decide(&self, describe: impl Fn() -> Consequences) -> Result<Grounds> {
        let settings = &self.workspace.settings;
        if self.risk.has(Category::NetworkAccess) && settings.network == NetworkPolicy::Off {
            return self.refuse_unasked(Error::new(
                Code::NetworkDisabled,
                "this needs the network, and the user has turned it off",
                "Work offline, or ask the user to do this or to start Workgate with --network ask.",
            ));
        }
        let store = &self.approvals.store;
        if let Some(grounds) = self.grounds_without_asking()? {
            store.record_decision(&self.action(), &format!("allowed by {grounds}"))?;
            return Ok(grounds);
        }

        let Approval { request_id, files_state, grounds } = if self.is_asked_through_caller() {
            self.confirm_by_token(&describe)?
        } else {
            self.ask_user(&describe())?
        };

        if describe().state_hash != files_state {
            let error = Error::new(
                Code::Conflict,
                "the files changed while this was waiting for approval, so nothing was done",
                "Look at them again. If the call is still right, repeat it to ask anew.",
            );
            return self.refuse_request(&request_id, RequestState::NeverUsed, error);
        }

        store.close_request(&request_id, RequestState::Used, &format!("allowed by {grounds}"))?;
        self.remember_approval();
        Ok(grounds)
    }

    /// Whether the question goes back with the call, to the agent or to the client's own prompt.
    fn is_asked_through_caller(&self) -> bool {
        let Self { approvals, caller, .. } = self;
        if caller.prompter.is_some() || caller.is_person {
            return false;
        }
        match self.workspace.settings.confirm {
            Confirm::Token | Confirm::Elicit => true,
            // A question stays where it was first put, whether an approver has come or gone since.
            Confirm::LocalOrElicit if caller.confirmation.is_some() => true,
            Confirm::LocalOrElicit => {
                caller.can_elicit
                    && !approvals.has_approver()
                    && !approvals.pending_requests.has_request_for(caller.fingerprint)
            }
            Confirm::Local | Confirm::None | Confirm::NoneWithComputerUse => false,
        }
    }

    /// Names the setting or rule that allows the call without asking the user, if there is one.
    fn grounds_without_asking(&self) -> Result<Option<Grounds>> {
        let settings = &self.workspace.settings;
        if settings.confirm == Confirm::NoneWithComputerUse {
            return Ok(Some(Grounds::Setting("--confirm none_with_computer_use")));
        }
        // Nothing but the setting above spares computer use from being asked about.
        if self.risk.has(Category::ComputerUse) {
            return Ok(None);
        }
        if settings.confirm == Confirm::None {
            return Ok(Some(Grounds::Setting("--confirm none")));
        }

        let risks_only_network = self.risk.categories() == [Category::NetworkAccess];
        if settings.network == NetworkPolicy::On && risks_only_network {
            return Ok(Some(Grounds::Setting("--network on")));
        }
        if settings.confirm_repeat == ConfirmRepeat::Auto && self.was_recently_approved() {
            return Ok(Some(Grounds::Setting("--confirm-repeat auto")));
        }
        if let Some(rule) = self.rule
            && self.approvals.store.has_rule_covering(self.workspace.root(), rule)?
        {
            return Ok(Some(Grounds::LastingRule));
        }
        Ok(None)
    }

    fn was_recently_approved(&self) -> bool {
        let recently_approved = self.approvals.recently_approved.lock();
        recently_approved
            .get(&self.caller.fingerprint)
            .is_some_and(|approved_at| self.clock().since(*approved_at) < APPROVAL_LIFETIME)
    }

    fn remember_approval(&self) {
        let clock = self.clock();
        let mut recently_approved = self.approvals.recently_approved.lock();
        recently_approved.retain(|_, approved_at| clock.since(*approved_at) < APPROVAL_LIFETIME);
        recently_approved.insert(self.caller.fingerprint, clock.now());
    }

    /// Redeems the caller's token. A caller that has not confirmed yet gets an error that carries a
    /// new token.
    fn confirm_by_token(&self, describe: impl Fn() -> Consequences) -> Result<Approval> {
        let tokens = &self.approvals.tokens;
        match &self.caller.confirmation {
            Some(Confirmation::Token(token)) => Ok(Approval {
                request_id: TokenIssuer::serial_of(token).to_owned(),
                files_state: tokens
                    .redeem(token, self.caller.fingerprint)
                    .or_else(|error| self.refuse_unasked(error))?,
                grounds: Grounds::Token,
            }),
            Some(Confirmation::Declined) => {
                let error = denied_error("the user declined, or did not answer in time");
                for id in tokens.revoke(self.caller.fingerprint) {
                    self.approvals.store.close_request(
                        &id,
                        RequestState::Denied,
                        &verdict(&error),
                    )?;
                }
                Err(error)
            }
            None => Err(self.issue_token(&describe())?),
        }
    }

    /// Issues a token, and wraps it in the error that tells the agent to ask the user.
    fn issue_token(&self, consequences: &Consequences) -> Result<Error> {
        let token = self.approvals.tokens.issue(self.caller.fingerprint, consequences.state_hash);
        let expires_at = self.clock().timestamp() + APPROVAL_LIFETIME;
        let id = TokenIssuer::serial_of(&token);
        self.approvals.store.open_request(id, &self.action(), expires_at)?;

        let text = self.explain_risk(consequences);
        let mut error = Error::new(
            Code::ConfirmationRequired,
            format!("nothing was done yet. {text}"),
            "Tell the user this. If they agree, repeat the same call with confirmToken.",
        );
        error.question = Some(Box::new(ConfirmationQuestion { text, token }));
        Ok(error)
    }

    fn ask_user(&self, consequences: &Consequences) -> Result<Approval> {
        let asked_at = self.clock().now();
        let (request_id, outcome) = self.send_request(consequences)?;
        self.caller.context.add_approval_wait(self.clock().since(asked_at));

        let refuse = |state, error| self.refuse_request(&request_id, state, error);
        match outcome {
            RequestOutcome::Answered(ApprovalAnswer::Deny, _) => {
                refuse(RequestState::Denied, denied_error("the user said no"))
            }
            RequestOutcome::Answered(answer, files_state) => {
                if let (ApprovalAnswer::Always, Some(rule)) = (answer, self.rule) {
                    self.approvals.store.add_rule(self.workspace.root(), rule)?;
                }
                let is_own_call = self.caller.prompter.is_some();
                let grounds = if is_own_call { Grounds::Caller } else { Grounds::Approver };
                Ok(Approval { request_id, files_state, grounds })
            }
            RequestOutcome::Expired => {
                refuse(RequestState::Expired, denied_error("nobody answered within 60 s"))
            }
            RequestOutcome::StillWaiting
                if !self.approvals.pending_requests.has_request_for(self.caller.fingerprint) =>
            {
                refuse(RequestState::Withdrawn, denied_error("it was withdrawn"))
            }
            RequestOutcome::StillWaiting => Err(Error::new(
                Code::ApprovalPending,
                "the user has not answered yet, and nothing was done",
                "Repeat the very same call: it goes on waiting, or uses an approval given since.",
            )),
            RequestOutcome::UsedByIdenticalCall => Err(Error::new(
                Code::Conflict,
                "an identical call used the approval, so this one did nothing",
                "operation_read with action=list and view=all shows what the other call did.",
            )),
        }
    }

    /// Puts the request to the caller's prompter, or else to the approvers, and waits. Returns the
    /// request's id too.
    fn send_request(&self, consequences: &Consequences) -> Result<(String, RequestOutcome)> {
        let caller = self.caller;
        let request = self.build_request(consequences);
        let record = |request: &ApprovalRequest| {
            self.approvals.store.open_request(&request.id, &self.action(), request.expires_at)
        };
        if let Some(prompter) = &caller.prompter {
            record(&request)?;
            let outcome = RequestOutcome::Answered(prompter.ask(&request), consequences.state_hash);
            return Ok((request.id, outcome));
        }

        // A repeated call may collect its answer even if the approver has quit since giving it.
        let pending = &self.approvals.pending_requests;
        if !pending.has_request_for(caller.fingerprint) && !self.approvals.has_approver() {
            return self.refuse_unasked(no_approver_error(&self.explain_risk(consequences)));
        }

        caller.context.report("waiting for the user's approval");
        pending.submit(
            caller.fingerprint,
            request,
            consequences.state_hash,
            &caller.context,
            record,
        )
    }

    /// Records a refusal about which nobody was asked, and fails with it.
    fn refuse_unasked<T>(&self, error: Error) -> Result<T> {
        self.approvals.store.record_decision(&self.action(), &verdict(&error))?;
        Err(error)
    }

    /// Closes a request with a refusal, and fails with it.
    fn refuse_request<T>(&self, id: &str, state: RequestState, error: Error) -> Result<T> {
        self.approvals.store.close_request(id, state, &verdict(&error))?;
        Err(error)
    }

    fn action(&self) -> Action<'_> {
        Action { root: self.workspace.root(), caller: self.caller, subject: &self.risk.subject }
    }

    fn build_request(&self, consequences: &Consequences) -> ApprovalRequest {
        let effects: Vec<_> = consequences.effects.iter().map(|effect| one_line(effect)).collect();
        ApprovalRequest {
            id: workgate_base::id::new_id("a"),
            workspace: self.workspace.root().display().to_string(),
            client: wording::shorten(&self.caller.client, 80),
            remote: self.caller.is_remote,
            is_own: self.caller.is_person,
            tool: self.caller.tool.to_owned(),
            consequences: effects.join("\n"),
            categories: self.risk.categories().iter().map(ToString::to_string).collect(),
            undoable: consequences.is_undoable,
            command: consequences.command.clone(),
            diff: consequences.diff.as_ref().map(|diff| wording::shorten(diff, MAX_DIFF_BYTES)),
            rule: self.rule.map(ToString::to_string),
            expires_at: self.clock().timestamp() + REQUEST_TIMEOUT,
        }
    }

    /// Says in one sentence why the call is high risk, and what it would do.
    fn explain_risk(&self, consequences: &Consequences) -> String {
        let subject = match &consequences.command {
            Some(command) => format!("`{command}`"),
            None => "This".to_owned(),
        };
        let categories = wording::list(self.risk.categories());
        let effects = consequences.effects.join("; ");
        format!("{subject} is high risk ({categories}): it {effects}.")
    }

    fn clock(&self) -> &Clock {
        &self.approvals.instance.clock
    }
}

/// Returns the error for a call that nobody can be asked about. `risk` says what it would do.
pub fn no_approver_error(risk: &str) -> Error {
    Error::new(
        Code::ApprovalUnavailable,
        format!("no approver is attached. {risk}"),
        "Ask the user to open the Workgate app, or to run `workgate approvals watch` in a \
         terminal, then repeat the call.",
    )
}

fn denied_error(reason: &str) -> Error {
    Error::new(
        Code::ApprovalDenied,
        format!("{reason}, so nothing was done"),
        "Do not try to get the same effect another way. Ask the user how to go on.",
    )
}

/// Words a refusal for the audit record. The rest of its message lists the consequences, which may
/// quote the text that `computer_use` was asked to type.
fn verdict(error: &Error) -> String {
    let first_sentence = error.message.split(". ").next().unwrap_or_default();
    format!("{}: {first_sentence}", error.code.name())
}
