//! Runs commands for validation and the gate. They are permitted together, so that a person is
//! asked once, and each is then run to its end.

use std::sync::Arc;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::risk::{Consequences, Risk};
use workgate_base::wording;
use workgate_sandbox::Overlay;

use super::launch::{Audience, ReadyCommand};
use super::preparation::PreparedCommand;
use super::{CommandRecord, CommandRequest, Commands};
use crate::approval::{Caller, Permit};

/// A `PermittedCommand` is a command that has its permit and has not been started yet.
pub struct PermittedCommand {
    prepared: PreparedCommand,
    permit: Permit,
    /// For a high-risk command, a hash of the state of the files when it was approved.
    approved_state: Option<Hash>,
    caller: Caller,
}

/// An ended command has its record, and its output: all of stdout, and then all of stderr.
pub struct EndedCommand {
    pub record: CommandRecord,
    pub output: String,
    /// Whether the output was too long to keep, so that its middle is missing.
    pub has_gap: bool,
}

impl Commands {
    /// Returns a permit or a refusal for each request, in order. A person is asked once, about all
    /// the high-risk commands.
    ///
    /// The call fails as a whole only if the caller has to come back, either with a confirmation
    /// token or for an answer that is still pending.
    pub fn permit_together(
        &self,
        caller: &Caller,
        requests: Vec<CommandRequest>,
    ) -> Result<Vec<Result<PermittedCommand>>> {
        let workspace = &self.workspace;
        let prepare = |request: CommandRequest| {
            let prepared = self.prepare(request, caller)?;
            if prepared.risk.is_high() {
                self.refuse_silent_rerun(&prepared.request)?;
            }
            Ok(prepared)
        };
        let commands: Vec<Result<_>> = requests.into_iter().map(prepare).collect();
        let risky: Vec<_> =
            commands.iter().flatten().filter(|prepared| prepared.risk.is_high()).collect();

        let lines = wording::list(risky.iter().map(|prepared| prepared.request.line()));
        let risk = Risk::new(&lines, risky.iter().flat_map(|prepared| prepared.risk.categories()));
        // The call's own arguments do not say which commands it runs, so the command lines become
        // part of what is approved.
        let fingerprint = Hash::of(format!("{} {lines}", caller.fingerprint));
        let rule = match risky[..] {
            [only] => only.rule(),
            _ => None,
        };
        let describe = || {
            let per_command =
                risky.iter().map(|prepared| self.consequences(prepared, &caller.context));
            per_command.reduce(Consequences::combined_with).unwrap_or_default()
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

        let permit = |prepared: PreparedCommand| {
            let permit = if prepared.risk.is_high() {
                match &decision {
                    Ok(permit) => permit.for_part(&prepared.risk, &workspace.settings),
                    Err(refusal) => return Err(refusal.clone()),
                }
            } else {
                self.approvals.permit(
                    workspace,
                    caller,
                    &prepared.risk,
                    None,
                    Consequences::default,
                )?
            };
            let approved_state = prepared
                .risk
                .is_high()
                .then(|| self.consequences(&prepared, &caller.context).state_hash);
            // The commands run after this call has been answered.
            let caller = Caller { context: CallContext::default(), ..caller.clone() };
            Ok(PermittedCommand { prepared, permit, approved_state, caller })
        };
        Ok(commands.into_iter().map(|command| command.and_then(permit)).collect())
    }

    /// Returns the permit for a command about which nobody has to be asked, and refuses any other.
    pub fn permit_unasked(
        &self,
        caller: &Caller,
        request: CommandRequest,
    ) -> Result<PermittedCommand> {
        let caller = Caller { context: CallContext::default(), ..caller.clone() };
        let prepared = self.prepare(request, &caller)?;
        if prepared.risk.is_high() {
            let message = "the command needs an approval each time that it runs";
            return Err(Error::new(Code::ApprovalUnavailable, message, ""));
        }
        let describe = Consequences::default;
        let permit =
            self.approvals.permit(&self.workspace, &caller, &prepared.risk, None, describe)?;
        Ok(PermittedCommand { prepared, permit, approved_state: None, caller })
    }

    pub fn new_overlay(&self) -> Result<Overlay> {
        self.sandbox.new_overlay(&self.workspace.settings)
    }

    /// Runs the command and waits for its end. `on_start` is given the command's id, by which it
    /// can be stopped. A high-risk command is refused if the work at risk has changed since it was
    /// approved.
    pub fn run_to_end(
        self: &Arc<Self>,
        permitted: PermittedCommand,
        on_start: impl FnOnce(&str) -> Result<()>,
    ) -> Result<EndedCommand> {
        let PermittedCommand { prepared, permit, approved_state, caller } = permitted;
        let context = &caller.context;
        if approved_state
            .is_some_and(|state| state != self.consequences(&prepared, context).state_hash)
        {
            let message = "the files changed after it was approved, so it did not run";
            return Err(Error::new(Code::Conflict, message, "Repeat the call to ask anew."));
        }
        let slot = self.sessions.slots.acquire()?;
        let start =
            ReadyCommand { prepared, permit, slot, notes: Vec::new(), audience: Audience::Gate };
        let session = self.launch(start, &caller)?;
        on_start(&session.id)?;
        self.wait(&session.id, Duration::MAX, context)?;

        let outputs = session.streams.long_outputs();
        let [stdout, stderr] = outputs.each_ref().map(|output| output.excerpt_from(0));
        Ok(EndedCommand {
            record: self.record(&session.id)?,
            output: format!("{stdout}\n{stderr}"),
            has_gap: outputs.iter().any(|output| output.dropped > 0),
        })
    }
}
