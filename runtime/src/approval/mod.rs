//! Decides whether a risky call may go ahead, by the user's policy or by asking the user.
//!
//! Start at [`Approvals::permit`]. Working out how risky a command is comes first, and is a
//! separate job: see [`risk`].

mod approval_store;
mod changes;
mod consent;
pub mod grants;
mod high_risk_call;
mod pending_requests;
pub mod risk;
mod rule;
mod token;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use workgate_base::config::{NetworkPolicy, Settings};
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_base::instance::Instance;
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_ipc_proto::{ApprovalAnswer, ApprovalRequest, Presence};
use workgate_workspace::Workspace;

pub use self::approval_store::ApprovalStore;
pub use self::changes::{ChangeRequester, PermittedRequester};
pub use self::consent::{CONSENT_TIMEOUT, Consent, ConsentQuestion};
use self::high_risk_call::HighRiskCall;
pub use self::high_risk_call::no_approver_error;
pub use self::pending_requests::PendingRequests;
pub use self::rule::ApprovalRule;
use self::token::TokenIssuer;

/// How long a token or an unused approval stays valid, and how long `--confirm-repeat auto` lets
/// an approved call be repeated.
pub const APPROVAL_LIFETIME: Duration = Duration::from_secs(5 * 60);

/// The service that decides about the risky calls of one runtime, in all of its workspaces.
///
/// An *approver* is a separate program in which the user answers requests: the desktop app, or
/// `workgate approvals watch`.
pub struct Approvals {
    instance: Arc<Instance>,
    pub pending_requests: PendingRequests,
    store: ApprovalStore,
    tokens: TokenIssuer,
    /// When each call was last approved, by its fingerprint, for `--confirm-repeat auto`.
    recently_approved: Mutex<HashMap<Hash, Instant>>,
}

/// A caller says who is asking for something, and with which call.
#[derive(Clone, Default)]
pub struct Caller {
    pub tool: &'static str,
    pub client: String,
    pub is_remote: bool,
    /// Whether the person makes the call, at the command line or in the desktop app. Such a call
    /// cannot be repeated with a token, so an approver is asked whatever the settings say.
    pub is_person: bool,
    /// Whether the client can put a question to its user.
    pub can_elicit: bool,
    /// A hash of the workspace, the tool and the canonical arguments. An approval covers exactly
    /// the calls that have this fingerprint.
    pub fingerprint: Hash,
    pub confirmation: Option<Confirmation>,
    /// A way to ask the user directly, if the user made the call at a terminal.
    pub prompter: Option<Arc<dyn Prompter>>,
    pub context: CallContext,
}

/// A confirmation is the caller's answer to an earlier `CONFIRMATION_REQUIRED` error.
#[derive(Clone)]
pub enum Confirmation {
    Token(String),
    Declined,
}

/// A prompter puts a request to the user who made the call, and waits for the answer.
pub trait Prompter: Send + Sync {
    fn ask(&self, request: &ApprovalRequest) -> ApprovalAnswer;
}

/// A permit is proof that the policy or the user allows a call. Its fields are private, so only
/// this module can make one.
#[derive(Clone)]
pub struct Permit {
    has_network: bool,
    /// This is `None` for a low-risk call.
    grounds: Option<Grounds>,
}

/// The grounds say who or what has allowed a high-risk call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grounds {
    /// A setting did, which is given as a flag.
    Setting(&'static str),
    LastingRule,
    Token,
    Approver,
    /// The person who made the call did, at their terminal.
    Caller,
}

impl Permit {
    pub fn has_network(&self) -> bool {
        self.has_network
    }

    /// Whether a lasting rule allowed the call, so that nobody has seen its consequences.
    pub fn is_by_lasting_rule(&self) -> bool {
        self.grounds == Some(Grounds::LastingRule)
    }

    /// Narrows the permit to one of several commands that were permitted together, so that a
    /// command does not get the network only because another one needed it.
    pub fn for_part(&self, risk: &Risk, settings: &Settings) -> Self {
        Self {
            has_network: self.has_network && Self::for_risk(risk, settings).has_network,
            ..*self
        }
    }

    fn for_risk(risk: &Risk, settings: &Settings) -> Self {
        let is_network_on = settings.network == NetworkPolicy::On;
        Self { has_network: is_network_on || risk.has(Category::NetworkAccess), grounds: None }
    }
}

impl fmt::Display for Grounds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Setting(flag) => flag,
            Self::LastingRule => "a lasting rule",
            Self::Token => "a token",
            Self::Approver => "an approver",
            Self::Caller => "the person who called",
        })
    }
}

impl Approvals {
    pub fn new(instance: Arc<Instance>) -> Self {
        Self {
            store: ApprovalStore::new(&instance.home),
            pending_requests: PendingRequests::new(instance.clock.clone()),
            tokens: TokenIssuer::new(instance.clock.clone()),
            instance,
            recently_approved: Mutex::default(),
        }
    }

    /// Whether an approver is running and can reach this runtime.
    pub fn has_approver(&self) -> bool {
        self.pending_requests.is_open() && Presence::has_approver(&self.instance.home.run_folder())
    }

    /// Takes an approver's answer. Returns whether the request was still waiting.
    pub fn answer(&self, id: &str, answer: ApprovalAnswer) -> Result<bool> {
        let was_waiting = self.pending_requests.answer(id, answer);
        if was_waiting {
            self.store.record_answer(id, answer, self.instance.clock.timestamp())?;
        }
        Ok(was_waiting)
    }

    /// Decides whether a call may go ahead, and may block while the user is asked. A low-risk call
    /// always may. The decision about a high-risk call goes into the audit record.
    ///
    /// `rule` is what an answer of "always" would allow. `describe` is called before the user is
    /// asked and again afterwards, so that what was approved is what happens.
    pub fn permit(
        &self,
        workspace: &Workspace,
        caller: &Caller,
        risk: &Risk,
        rule: Option<&ApprovalRule>,
        describe: impl Fn() -> Consequences,
    ) -> Result<Permit> {
        let permit = Permit::for_risk(risk, &workspace.settings);
        if !risk.is_high() {
            return Ok(permit);
        }

        // No rule covers a destructive call. Nor does one cover a remote caller, since a rule
        // expresses the user's trust in the agents on their own machine.
        let rule = rule.filter(|_| !risk.is_destructive() && !caller.is_remote);

        let call = HighRiskCall { approvals: self, workspace, caller, risk, rule };
        Ok(Permit { grounds: Some(call.decide(describe)?), ..permit })
    }
}
