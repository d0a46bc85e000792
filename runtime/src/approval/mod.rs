//! Decides whether something risky may happen. Assessing risk is separate, in [`risk`].

mod changes;
mod desk;
mod ledger;
pub mod risk;
mod token;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use workgate_base::clock::Clock;
use workgate_base::config::{Confirm, ConfirmRepeat, NetworkPolicy, Settings};
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Question, Result};
use workgate_base::hash::Hash;
use workgate_base::instance::Instance;
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_base::wording;
use workgate_ipc_proto::{Answer, Presence, Request, one_line};
use workgate_workspace::Workspace;

pub use self::changes::{ChangeRequester, PermittedRequester};
pub use self::desk::Desk;
use self::desk::Outcome;
pub use self::ledger::{Ledger, Rule};
use self::token::Tokens;

/// How long a token, an approval that is not yet used, and `--confirm-repeat auto` last.
const TRUST_TIME: Duration = Duration::from_secs(5 * 60);
const REQUEST_TIME: Duration = Duration::from_secs(60);
const LONGEST_DIFF: usize = 512 << 10;

pub struct Approvals {
    instance: Arc<Instance>,
    pub desk: Desk,
    ledger: Ledger,
    tokens: Tokens,
    recently_approved: Mutex<HashMap<Hash, Instant>>,
}

/// Who is asking, and with which call.
#[derive(Clone, Default)]
pub struct Caller {
    pub tool: &'static str,
    pub client: String,
    pub is_remote: bool,
    /// Set where a token would be of no use to the caller.
    pub needs_approver: bool,
    /// Of the workspace, the tool and the canonical arguments. An approval covers exactly this.
    pub fingerprint: Hash,
    pub confirmation: Option<Confirmation>,
    /// Set when the person who made the call is at hand.
    pub person: Option<Arc<dyn Person>>,
    pub context: CallContext,
}

/// The caller's answer to an earlier `CONFIRMATION_REQUIRED`.
#[derive(Clone)]
pub enum Confirmation {
    Token(String),
    Declined,
}

pub trait Person: Send + Sync {
    fn ask(&self, request: &Request) -> Answer;
}

/// Proof that policy, or a person, allows a call. Only this module makes one.
pub struct Permit {
    has_network: bool,
}

impl Permit {
    pub fn has_network(&self) -> bool {
        self.has_network
    }

    /// For one of several commands that were permitted together.
    pub fn for_part(&self, risk: &Risk, settings: &Settings) -> Self {
        Self { has_network: self.has_network && Self::for_risk(risk, settings).has_network }
    }

    fn for_risk(risk: &Risk, settings: &Settings) -> Self {
        let is_open = settings.network == NetworkPolicy::On;
        Self { has_network: is_open || risk.has(Category::NetworkAccess) }
    }
}

impl Approvals {
    pub fn new(instance: Arc<Instance>) -> Self {
        Self {
            ledger: Ledger::new(&instance.home),
            desk: Desk::new(instance.clock.clone()),
            tokens: Tokens::new(instance.clock.clone()),
            instance,
            recently_approved: Mutex::default(),
        }
    }

    pub fn has_approver(&self) -> bool {
        self.desk.is_open() && Presence::has_approver(&self.instance.home.run_folder())
    }

    /// Takes an approver's answer. Returns whether the request was still waiting.
    pub fn answer(&self, id: &str, answer: Answer) -> Result<bool> {
        match self.desk.answer(id, answer) {
            Some(request) => self.ledger.record_answer(&request, answer).map(|()| true),
            None => Ok(false),
        }
    }

    /// `rule` is what an answer of "always" would allow. `describe` is called before a person is
    /// asked and again afterwards, so that what was approved is what happens.
    pub fn permit(
        &self,
        workspace: &Workspace,
        caller: &Caller,
        risk: &Risk,
        rule: Option<&Rule>,
        describe: impl Fn() -> Consequences,
    ) -> Result<Permit> {
        let settings = &workspace.settings;
        let needs_network = risk.has(Category::NetworkAccess);
        let permit = Permit::for_risk(risk, settings);
        if !risk.is_high() {
            return Ok(permit);
        }

        let case = Case {
            approvals: self,
            workspace,
            caller,
            risk,
            // A rule is the user's trust in the agents on their own machine.
            rule: rule.filter(|_| !risk.is_destructive() && !caller.is_remote),
        };
        let decision = if needs_network && settings.network == NetworkPolicy::Off {
            Err(Error::new(
                Code::NetworkDisabled,
                "this needs the network, and the user has turned it off",
                "Work offline, or ask the user to do this or to start Workgate with --network ask.",
            ))
        } else {
            case.decide(describe)
        };

        let verdict = match &decision {
            Ok(grounds) => format!("allowed by {grounds}"),
            // Past its first sentence come the consequences, which may hold what is to be typed.
            Err(Error { code, message, .. }) => {
                format!("{}: {}", code.name(), message.split(". ").next().unwrap_or_default())
            }
        };
        self.ledger.record(workspace.root(), caller, &risk.subject, &verdict)?;
        decision.map(|_| permit)
    }
}

/// One high-risk call.
struct Case<'a> {
    approvals: &'a Approvals,
    workspace: &'a Workspace,
    caller: &'a Caller,
    risk: &'a Risk,
    rule: Option<&'a Rule>,
}

impl Case<'_> {
    /// Returns the grounds on which the call is allowed.
    fn decide(&self, describe: impl Fn() -> Consequences) -> Result<&'static str> {
        if let Some(grounds) = self.standing_permission()? {
            return Ok(grounds);
        }
        let (grounds, approved_state) = match self.workspace.settings.confirm {
            _ if self.caller.person.is_some() => ("the person who called", self.ask(describe())?),
            Confirm::Token | Confirm::Elicit if !self.caller.needs_approver => {
                ("a token", self.redeem(&describe)?)
            }
            _ => ("an approver", self.ask(describe())?),
        };

        if describe().state != approved_state {
            return Err(Error::new(
                Code::Conflict,
                "the files changed while this was waiting for approval, so nothing was done",
                "Look at them again. If the call is still right, repeat it to ask anew.",
            ));
        }
        let mut recent = self.approvals.recently_approved.lock();
        recent.retain(|_, approved| self.clock().since(*approved) < TRUST_TIME);
        recent.insert(self.caller.fingerprint, self.clock().now());
        Ok(grounds)
    }

    fn standing_permission(&self) -> Result<Option<&'static str>> {
        let settings = &self.workspace.settings;
        let is_recent = || {
            let recent = self.approvals.recently_approved.lock();
            recent
                .get(&self.caller.fingerprint)
                .is_some_and(|time| self.clock().since(*time) < TRUST_TIME)
        };
        let is_only_network = self.risk.categories() == [Category::NetworkAccess];

        Ok(if settings.confirm == Confirm::NoneWithComputerUse {
            Some("--confirm none_with_computer_use")
        } else if self.risk.has(Category::ComputerUse) {
            None
        } else if settings.confirm == Confirm::None {
            Some("--confirm none")
        } else if settings.network == NetworkPolicy::On && is_only_network {
            Some("--network on")
        } else if settings.confirm_repeat == ConfirmRepeat::Auto && is_recent() {
            Some("--confirm-repeat auto")
        } else if let Some(rule) = self.rule {
            self.approvals.ledger.has_rule(self.workspace.root(), rule)?.then_some("a lasting rule")
        } else {
            None
        })
    }

    /// Returns the state that the token was issued for.
    fn redeem(&self, describe: impl Fn() -> Consequences) -> Result<Hash> {
        let tokens = &self.approvals.tokens;
        match &self.caller.confirmation {
            Some(Confirmation::Token(token)) => tokens.redeem(token, self.caller.fingerprint),
            Some(Confirmation::Declined) => {
                Err(denied("the user declined, or did not answer in time"))
            }
            None => {
                let consequences = describe();
                let text = self.explain(&consequences);
                let mut error = Error::new(
                    Code::ConfirmationRequired,
                    format!("nothing was done yet. {text}"),
                    "Tell the user this. If they agree, repeat the same call with confirmToken.",
                );
                let token = tokens.issue(self.caller.fingerprint, consequences.state);
                error.question = Some(Box::new(Question { text, token }));
                Err(error)
            }
        }
    }

    /// Returns the state that the person was shown.
    fn ask(&self, consequences: Consequences) -> Result<Hash> {
        let (desk, caller) = (&self.approvals.desk, self.caller);
        let request = self.request(&consequences);
        let outcome = if let Some(person) = &caller.person {
            Outcome::Answered(person.ask(&request), consequences.state)
        } else if desk.knows(caller.fingerprint) || self.approvals.has_approver() {
            caller.context.report("waiting for the user's approval");
            desk.submit(caller.fingerprint, request, consequences.state, &caller.context)
        } else {
            return Err(Error::new(
                Code::ApprovalUnavailable,
                format!("no approver is attached. {}", self.explain(&consequences)),
                "Ask the user to open the Workgate app, or to run `workgate approvals watch` in a \
                 terminal, then repeat the call.",
            ));
        };

        match outcome {
            Outcome::Answered(Answer::Deny, _) => Err(denied("the user said no")),
            Outcome::Answered(answer, state) => {
                if let (Answer::Always, Some(rule)) = (answer, self.rule) {
                    self.approvals.ledger.add_rule(self.workspace.root(), rule)?;
                }
                Ok(state)
            }
            Outcome::Expired => Err(denied("nobody answered within 60 s")),
            Outcome::StillWaiting => Err(Error::new(
                Code::ApprovalPending,
                "the user has not answered yet, and nothing was done",
                "Repeat the very same call: it goes on waiting, or uses an approval given since.",
            )),
            Outcome::UsedByTwin => Err(Error::new(
                Code::Conflict,
                "an identical call used the approval, so this one did nothing",
                "operation_read with action=list and view=all shows what the other call did.",
            )),
        }
    }

    fn request(&self, consequences: &Consequences) -> Request {
        let effects: Vec<_> = consequences.effects.iter().map(|effect| one_line(effect)).collect();
        Request {
            id: workgate_base::id::new_id("a"),
            workspace: self.workspace.root().display().to_string(),
            client: wording::shorten(&self.caller.client, 80),
            remote: self.caller.is_remote,
            tool: self.caller.tool.to_owned(),
            consequences: effects.join("\n"),
            categories: self.risk.categories().iter().map(ToString::to_string).collect(),
            undoable: consequences.is_undoable,
            command: consequences.command.clone(),
            diff: consequences.diff.as_ref().map(|diff| wording::shorten(diff, LONGEST_DIFF)),
            rule: self.rule.map(ToString::to_string),
            expires_at: self.clock().timestamp() + REQUEST_TIME,
        }
    }

    fn clock(&self) -> &Clock {
        &self.approvals.instance.clock
    }

    fn explain(&self, consequences: &Consequences) -> String {
        let subject =
            consequences.command.as_ref().map_or("This".into(), |line| format!("`{line}`"));
        let categories = wording::list(self.risk.categories());
        format!("{subject} is high risk ({categories}): it {}.", consequences.effects.join("; "))
    }
}

fn denied(reason: &str) -> Error {
    Error::new(
        Code::ApprovalDenied,
        format!("{reason}, so nothing was done"),
        "Do not try to get the same effect another way. Ask the user how to go on.",
    )
}
