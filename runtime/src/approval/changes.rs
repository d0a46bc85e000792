//! Answers the `history` crate when it asks whether a risky change to the files may go ahead.

use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::risk::{Consequences, Risk};
use workgate_history::edit::Requester;
use workgate_workspace::Workspace;

use super::{Approvals, Caller, Permit};

/// This requester has each risky change decided by the user's policy, or put to the user.
pub struct ChangeRequester<'a> {
    pub approvals: &'a Approvals,
    pub workspace: &'a Workspace,
    pub caller: &'a Caller,
}

/// This requester already holds a permit for its change, so the user is not asked again.
pub struct PermittedRequester<'a>(&'a Caller);

impl<'a> PermittedRequester<'a> {
    /// The request that led to the permit must have named the hazards of the change.
    pub fn new(_: &Permit, caller: &'a Caller) -> Self {
        Self(caller)
    }
}

impl Requester for ChangeRequester<'_> {
    fn context(&self) -> &CallContext {
        &self.caller.context
    }

    fn client(&self) -> &str {
        &self.caller.client
    }

    fn is_agent(&self) -> bool {
        !self.caller.is_person
    }

    fn seek_approval(&self, risk: &Risk, consequences: &Consequences) -> Result<()> {
        // The commit checks the files again, so the consequences need not be worked out twice.
        self.approvals.permit(self.workspace, self.caller, risk, None, || consequences.clone())?;
        Ok(())
    }
}

impl Requester for PermittedRequester<'_> {
    fn context(&self) -> &CallContext {
        &self.0.context
    }

    fn client(&self) -> &str {
        &self.0.client
    }

    fn is_agent(&self) -> bool {
        !self.0.is_person
    }

    fn seek_approval(&self, _: &Risk, _: &Consequences) -> Result<()> {
        Ok(())
    }
}
