//! Asks the person whether a remote client may use a workspace. No setting and no rule can answer
//! in their place.

use std::time::Duration;

use workgate_base::config::Tier;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_base::id::new_id;
use workgate_ipc_proto::{ApprovalAnswer, ApprovalRequest, RequestState, one_line};
use workgate_workspace::Workspace;

use super::approval_store::Action;
use super::pending_requests::RequestOutcome;
use super::{Approvals, Caller};

/// How long the person has to answer. They may first have to come over from another device.
pub const CONSENT_TIMEOUT: Duration = Duration::from_secs(3 * 60);

/// This stands where other requests name a tool.
const TOOL: &str = "connect";

/// A consent question is what the person needs to know about a client that wants to connect.
pub struct ConsentQuestion {
    /// The name that the client gives itself.
    pub client: String,
    /// The host that publishes the client's name, if there is one.
    pub publisher: Option<String>,
    /// The host to which the browser will take the answer, and which thereby gets the access.
    pub redirect_host: String,
    /// The browser shows this too. A stranger can connect with the very same client as the person,
    /// so nothing else tells their requests apart.
    pub check_code: String,
}

/// A consent is the outcome of a [`ConsentQuestion`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    Given,
    Denied,
    Unanswered,
}

impl Approvals {
    /// Puts the question to the approvers, and blocks until it is answered or has expired.
    pub fn ask_for_consent(
        &self,
        workspace: &Workspace,
        question: &ConsentQuestion,
    ) -> Result<Consent> {
        let tier = workspace.settings.tier;
        let request = ApprovalRequest {
            id: new_id("a"),
            workspace: workspace.root().display().to_string(),
            client: question.client.clone(),
            remote: true,
            is_own: false,
            tool: TOOL.to_owned(),
            consequences: question.effects(tier).map(|effect| one_line(&effect)).join("\n"),
            categories: vec!["remote_access".to_owned()],
            undoable: false,
            command: None,
            diff: None,
            rule: None,
            expires_at: self.instance.clock.timestamp() + CONSENT_TIMEOUT,
        };

        let caller = Caller { tool: TOOL, client: question.client.clone(), ..Caller::default() };
        let subject = format!("the {tier} tier for {}", question.redirect_host);
        let action = Action { root: workspace.root(), caller: &caller, subject: &subject };
        let (id, outcome) = self.pending_requests.submit(
            Hash::of(&request.id),
            request,
            Hash::default(),
            &CallContext::default(),
            |request| self.store.open_request(&request.id, &action, request.expires_at),
        )?;

        let (consent, state, verdict) = match outcome {
            RequestOutcome::Answered(ApprovalAnswer::Deny, _) => {
                (Consent::Denied, RequestState::Denied, "the person answered deny")
            }
            RequestOutcome::Answered(..) => {
                (Consent::Given, RequestState::Used, "allowed by an approver")
            }
            _ => (Consent::Unanswered, RequestState::Expired, "asked, and nobody answered in time"),
        };
        self.store.close_request(&id, state, verdict)?;
        Ok(consent)
    }
}

impl ConsentQuestion {
    fn effects(&self, tier: Tier) -> [String; 4] {
        let Self { publisher, redirect_host, check_code, .. } = self;
        let rights = match tier {
            Tier::Readonly => "read this folder's files and history",
            Tier::Standard => "read and change this folder's files, and run its checks",
            Tier::Full => "read and change this folder's files, and run commands",
        };
        let source_of_name = match publisher {
            Some(host) => format!("the client's name is the one that {host} publishes"),
            None => "the client has chosen its own name, which proves nothing".to_owned(),
        };
        [
            format!("gives {redirect_host} the {tier} tier, until you revoke it"),
            format!("lets it {rights}"),
            source_of_name,
            format!("allow this only if your own browser shows the code {check_code}"),
        ]
    }
}
