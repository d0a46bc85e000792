use workgate_base::config::{Confirm, NetworkPolicy};
use workgate_code::lsp::{Readiness, State};
use workgate_sandbox::Mechanism;

use crate::exec::{KEPT_BYTES, MOST_AT_ONCE, allowed_commands};
use crate::tools::prelude::*;

pub struct CheckExecEnvironment;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    command_execution_enabled: bool,
    allowed_commands: Vec<String>,
    not_installed: Vec<String>,
    limits: Limits,
    network: NetworkPolicy,
    confirm: Confirm,
    approver_attached: bool,
    sandbox: Sandbox,
    language_servers: Vec<Readiness>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Limits {
    default_timeout_ms: u64,
    commands_at_once: usize,
    output_kept_bytes: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Sandbox {
    mechanism: Mechanism,
    writes_confined: bool,
    network_confined: bool,
    git_protected: bool,
    private_loopback: bool,
    shortfall: Option<String>,
}

impl Tool for CheckExecEnvironment {
    const NAME: &str = "check_exec_environment";
    const DESCRIPTION: &str = "Which programs exec_command may run and which are installed, its \
        limits, and what the sandbox enforces. For the server itself, use server_info.";
    const SCOPE: Scope = Scope::Readonly;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, _: Arguments) -> Result<Output> {
        let settings = &call.workspace().settings;
        let enforcement = call.runtime.sandbox.enforcement(settings);
        let mechanism = enforcement.mechanism;
        let [writes_confined, network_confined, git_protected, private_loopback] =
            mechanism.guarantees(settings).map(|(_, holds)| holds);
        let allowed: Vec<String> =
            allowed_commands(settings).into_iter().map(str::to_owned).collect();
        let is_missing = |name: &&String| {
            call.project.commands.find_program(name, &WorkspacePath::root()).is_err()
        };

        Ok(Output {
            command_execution_enabled: call.offers::<super::ExecCommand>(),
            not_installed: allowed.iter().filter(is_missing).cloned().collect(),
            allowed_commands: allowed,
            limits: Limits {
                default_timeout_ms: settings.command_timeout.0 * 1000,
                commands_at_once: MOST_AT_ONCE,
                output_kept_bytes: KEPT_BYTES,
            },
            network: settings.network,
            confirm: settings.confirm,
            approver_attached: call.runtime.approvals.has_approver(),
            sandbox: Sandbox {
                mechanism,
                writes_confined,
                network_confined,
                git_protected,
                private_loopback,
                shortfall: enforcement.shortfall,
            },
            language_servers: call.project.language_servers.readiness(),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let Limits { default_timeout_ms, commands_at_once, output_kept_bytes } = self.limits;
        let sandbox = &self.sandbox;
        let languages = |is_missing: bool| {
            let servers = self
                .language_servers
                .iter()
                .filter(|server| (server.state == State::Missing) == is_missing);
            servers.flat_map(|server| server.languages.split(' ')).collect::<Vec<_>>()
        };
        View::default()
            .field("commandExecutionEnabled", self.command_execution_enabled)
            .list("allowedCommands", &self.allowed_commands)
            .list("notInstalled", &self.not_installed)
            .field("defaultTimeoutMs", default_timeout_ms)
            .field("commandsAtOnce", commands_at_once)
            .field("outputKeptBytes", output_kept_bytes)
            .field("network", self.network)
            .field("confirm", self.confirm)
            .field("approverAttached", self.approver_attached)
            .field("sandbox", wording::variant(sandbox.mechanism))
            .field("writesConfined", sandbox.writes_confined)
            .field("networkConfined", sandbox.network_confined)
            .field("gitProtected", sandbox.git_protected)
            .field("privateLoopback", sandbox.private_loopback)
            .optional("shortfall", sandbox.shortfall.as_ref())
            .list("language servers", &languages(false))
            .list("no language server", &languages(true))
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.language_servers);
    }
}
