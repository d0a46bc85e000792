//! Recognises in a failed command's output that the sandbox was the cause, and says what would
//! allow the command.

use workgate_base::config::NetworkPolicy;
use workgate_base::wording;
use workgate_sandbox::{Environment, Mechanism};

use super::session::Session;
use super::{CapturedOutput, Commands};

// Several phrases lack their first letter, so that they match whether or not it is a capital.
const DENIED: &[&str] = &["ermission denied", "EACCES", "not permitted"];
const READ_ONLY: &[&str] = &["ead-only file system", "EROFS", "Device or resource busy", "EBUSY"];
const REFUSED: &[&str] = &["onnection refused", "ECONNREFUSED", "n't connect to server"];
const UNREACHABLE: &[&str] = &[
    "etwork is unreachable",
    "ENETUNREACH",
    "EAI_AGAIN",
    "ENOTFOUND",
    "name resolution",
    "ot resolve host",
    "n't resolve host",
    "Name or service not known",
    "UnknownHost",
    "dial tcp",
];

impl Commands {
    pub(super) fn notes_on_failure(
        &self,
        session: &Session,
        outputs: &[CapturedOutput; 2],
    ) -> Vec<String> {
        let settings = &self.workspace.settings;
        let mentions = |phrases: &[&str]| {
            let mut texts = outputs.iter().flat_map(|captured| [&captured.head, &captured.tail]);
            texts.any(|text| phrases.iter().any(|phrase| text.contains(phrase)))
        };

        let mut notes = Vec::new();
        let mut withheld = Environment::withheld_secrets(&settings.pass_env);
        withheld.retain(|name| mentions(&[name]) && !session.spelling.sets(name));
        if !withheld.is_empty() {
            notes.push(format!(
                "Commands do not get {}, which looks like a secret. The user can allow that with \
                 --pass-env.",
                wording::list(withheld)
            ));
        }

        let confinement = session.prepared.confinement;
        if !confinement.mechanism.confines() {
            return notes;
        }
        let mut add = |note: &str| notes.push(note.to_owned());
        let is_denied = confinement.mechanism != Mechanism::Namespaces && mentions(DENIED);
        if is_denied || mentions(READ_ONLY) {
            add("The sandbox refused a write. Commands can write only in the workspace, the temp \
                 folder and toolchain caches. Only git, by its plain name, writes in a .git, and \
                 only the user deletes one or installs its hooks. Editor and agent settings change \
                 through apply_patch. The user can allow an outside path with --writable-path.");
        }

        let has_proxy = confinement.has_proxy(&self.workspace);
        if settings.network == NetworkPolicy::On || session.prepared.needs_whole_network(has_proxy)
        {
            return notes;
        }
        if has_proxy && mentions(UNREACHABLE) {
            add("The sandbox reaches hosts only through the proxy in HTTP_PROXY. If the command \
                 cannot use that, pass network: true, which asks the user.");
        } else if is_denied || mentions(UNREACHABLE) {
            add("The sandbox has no network. If the command needs it, pass network: true, which \
                 asks the user.");
        }
        if mentions(REFUSED) {
            add(
                "The sandbox has a loopback of its own. A server started with background: true is \
                 there, while one started with & ended with its command. The user can pass in one \
                 of the host's with --host-port.",
            );
        }
        notes
    }
}
