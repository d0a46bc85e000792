//! Commands that one call asks for together, and that run later, one after the other.

use std::sync::Arc;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::risk::{Consequences, Risk};
use workgate_base::wording;

use super::preparation::Prepared;
use super::{Commands, Record, Request};
use crate::approval::{Caller, Permit, Rule};

/// A command that may run.
pub struct Permitted {
    request: Request,
    prepared: Prepared,
    permit: Permit,
    /// For a high-risk one, the state of the files that was approved.
    approved: Option<Hash>,
}

impl Commands {
    /// A person is asked once, about all the high-risk ones. It fails as a whole only where the
    /// caller has to come back with a token, or for an answer.
    pub fn permit_together(
        &self,
        caller: &Caller,
        requests: Vec<Request>,
    ) -> Result<Vec<Result<Permitted>>> {
        let workspace = &self.workspace;
        let prepare = |request: Request| {
            let prepared = self.prepare(&request)?;
            if prepared.risk.is_high() {
                self.refuse_silent_rerun(&request)?;
            }
            Ok((request, prepared))
        };
        let all: Vec<Result<_>> = requests.into_iter().map(prepare).collect();
        let risky: Vec<_> =
            all.iter().flatten().filter(|(_, prepared)| prepared.risk.is_high()).collect();

        let lines = wording::list(risky.iter().map(|(request, _)| request.line()));
        let risk =
            Risk::new(&lines, risky.iter().flat_map(|(_, prepared)| prepared.risk.categories()));
        // The call's own arguments do not say which commands it runs.
        let fingerprint = Hash::of(format!("{} {lines}", caller.fingerprint));
        let rule = match risky[..] {
            [(request, prepared)] => Some(prepared.rule(request)),
            _ => None::<Rule>,
        };
        let describe = || {
            let each = risky
                .iter()
                .map(|(request, prepared)| self.consequences(request, prepared, &caller.context));
            each.reduce(Consequences::and).unwrap_or_default()
        };
        let decision = self.approvals.permit(
            workspace,
            &Caller { fingerprint, ..caller.clone() },
            &risk,
            rule.as_ref(),
            describe,
        );
        if let Err(error @ Error { code: Code::ConfirmationRequired | Code::ApprovalPending, .. }) =
            decision
        {
            return Err(error);
        }

        let permit = |(request, prepared): (Request, Prepared)| {
            let permit = match (prepared.risk.is_high(), &decision) {
                (true, Ok(permit)) => permit.for_part(&prepared.risk, &workspace.settings),
                (true, Err(refusal)) => return Err(refusal.clone()),
                (false, _) => self.approvals.permit(
                    workspace,
                    caller,
                    &prepared.risk,
                    None,
                    Consequences::default,
                )?,
            };
            let approved = prepared
                .risk
                .is_high()
                .then(|| self.consequences(&request, &prepared, &caller.context).state);
            Ok(Permitted { request, prepared, permit, approved })
        };
        Ok(all.into_iter().map(|each| each.and_then(permit)).collect())
    }

    /// `on_start` gets the command's id, by which it can be stopped.
    pub fn run_to_end(
        self: &Arc<Self>,
        permitted: Permitted,
        on_start: impl FnOnce(&str) -> Result<()>,
    ) -> Result<Record> {
        let (Permitted { request, prepared, permit, approved }, context) =
            (permitted, CallContext::default());
        if approved
            .is_some_and(|state| state != self.consequences(&request, &prepared, &context).state)
        {
            let message = "the files changed after it was approved, so it did not run";
            return Err(Error::new(Code::Conflict, message, "Repeat the call to ask anew."));
        }
        let seat = self.sessions.take_seat()?;
        let id = self.launch(request, prepared, &permit, (seat, Vec::new()), &context)?;
        on_start(&id)?;
        self.wait(&id, Duration::MAX, &context)?;
        self.record(&id)
    }
}
