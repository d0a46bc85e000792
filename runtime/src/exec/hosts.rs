//! Decides which hosts a program reaches through the proxy. Those of the settings and of its
//! approved install are open, and any other is put to the user by name.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use workgate_base::config::{Confirm, NetworkPolicy};
use workgate_base::error::{Code, Error, Result};
use workgate_base::host::Destination;
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_sandbox::HostPolicy;

use super::Commands;
use super::registries::Registries;
use super::session::Session;
use crate::approval::ApprovalRule;

/// A host grant is what one program may reach.
pub struct HostGrant {
    pub commands: Arc<Commands>,
    pub session: Arc<Session>,
    pub registries: Registries,
}

/// The verdicts on the hosts that a command has asked for hold until it ends.
#[derive(Default)]
pub struct HostVerdicts(Mutex<HashMap<Destination, Result<(), String>>>);

impl HostPolicy for HostGrant {
    fn lists(&self, destination: &Destination) -> bool {
        let settings = &self.commands.workspace.settings;
        let mut listed = settings.network_host.iter().chain(self.registries.all());
        settings.network != NetworkPolicy::Off && listed.any(|host| host.matches(destination))
    }

    fn allow(&self, destination: &Destination) -> Result<(), String> {
        if self.lists(destination) { Ok(()) } else { self.decide(destination, destination) }
    }

    /// A name that anybody may own can point anywhere. So a private address needs a say of its own,
    /// unless it is that of the user's own registry.
    fn allow_private(
        &self,
        destination: &Destination,
        address: &Destination,
    ) -> Result<(), String> {
        let is_own_registry = self.registries.own.iter().any(|host| host.matches(destination));
        if is_own_registry || destination.is_private() || self.lists(address) {
            return Ok(());
        }
        self.decide(destination, address)
    }
}

impl HostGrant {
    /// Decides about `target`, which is the destination itself or the address that it has.
    fn decide(&self, destination: &Destination, target: &Destination) -> Result<(), String> {
        // The lock is held while the user is asked, so that a program's retries share the answer.
        let mut verdicts = self.session.host_verdicts.0.lock();
        let verdict = verdicts.entry(target.clone()).or_insert_with(|| {
            self.ask(destination, target).map_err(|mut error| {
                if error.code == Code::ApprovalUnavailable {
                    "no approver is attached".clone_into(&mut error.message);
                    error.hint += &format!(" Or they can pass --network-host {target}.");
                }
                let refusal = format!("The connection to {destination} was blocked");
                self.session.note_refusal(&self.commands.store, &refusal, &error);
                error.message
            })
        });
        verdict.clone()
    }

    fn ask(&self, destination: &Destination, target: &Destination) -> Result<()> {
        let settings = &self.commands.workspace.settings;
        let asks_nobody = matches!(settings.confirm, Confirm::None | Confirm::NoneWithComputerUse);
        if target.is_private() && asks_nobody && settings.network != NetworkPolicy::Off {
            return Err(Error::new(
                Code::ApprovalDenied,
                format!("{target} is a private address, and is not listed"),
                format!("The user can pass --network-host {target}."),
            ));
        }

        let mut effects =
            vec![format!("connects to {destination}, and can send it any file that it can read")];
        if target.is_private() {
            effects.push(format!("so reaches {target}, on this machine or your private network"));
        }
        let command = Some(self.session.prepared.request.line());
        let consequences = Consequences { effects, command, ..Consequences::default() };

        let session = &self.session;
        let risk = Risk::new(format!("a connection to {target}"), [Category::NetworkAccess]);
        let rule = ApprovalRule::for_host(target);
        let describe = || consequences.clone();
        self.commands.ask_meanwhile(
            session,
            &risk,
            Some(&rule),
            describe,
            &session.caller.context,
        )?;
        session.update(&self.commands.store, |details| details.add_categories(&risk))
    }
}
