//! The `check_exec_environment` tool says which programs may run here, and under which limits.

use workgate_base::config::{CommandPolicy, Confirm, NetworkPolicy};
use workgate_code::lsp::{ServerState, ServerStatus};
use workgate_sandbox::{Limits, Mechanism};

use super::ExecCommand;
use crate::exec::{MAX_CAPTURED_BYTES, MAX_RUNNING_COMMANDS, allowed_commands};
use crate::tools::prelude::*;

pub struct CheckExecEnvironment;

/// The tool takes no arguments.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {}

/// The result describes the programs, the policy, the sandbox and the language servers.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    command_execution_enabled: bool,
    /// Whether shell lines and any program run, or only `allowedCommands`.
    commands: CommandPolicy,
    allowed_commands: Vec<String>,
    /// The allowed programs that could not be found.
    not_installed: Vec<String>,
    limits: CommandLimits,
    network: NetworkPolicy,
    confirm: Confirm,
    approver_attached: bool,
    sandbox: SandboxGuarantees,
    language_servers: Vec<ServerStatus>,
}

/// The limits on a command's time and output, and on how many commands run at once.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CommandLimits {
    default_timeout_ms: u64,
    commands_at_once: usize,
    output_kept_bytes: usize,
    /// These two are absent where they are not enforced.
    memory_mib: Option<u64>,
    processes: Option<u64>,
}

/// What the sandbox enforces on this machine, with these settings.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SandboxGuarantees {
    mechanism: Mechanism,
    writes_confined: bool,
    network_confined: bool,
    git_protected: bool,
    private_loopback: bool,
    shortfall: Option<String>,
}

impl Tool for CheckExecEnvironment {
    const NAME: &str = "check_exec_environment";
    const DESCRIPTION: &str = "Whether exec_command runs anything or only listed programs, which \
        toolchains are installed, its limits, and what the sandbox enforces. For the server \
        itself, use server_info.";
    const SCOPE: ToolScope = ToolScope::Readonly;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, _: Arguments) -> Result<Output> {
        let settings = &call.workspace().settings;
        let sandbox = SandboxGuarantees::in_force(call);

        let allowed: Vec<String> =
            allowed_commands(settings).into_iter().map(str::to_owned).collect();
        let mut not_installed = Vec::new();
        for name in &allowed {
            if call.project.commands.find_program(name, &WorkspacePath::root()).is_err() {
                not_installed.push(name.clone());
            }
        }

        let allows_any = call.project.commands.allows_any_command(call.caller.is_remote);
        let limits = cfg!(target_os = "linux").then(|| Limits::of(settings));
        Ok(Output {
            command_execution_enabled: call.offers::<ExecCommand>(),
            commands: if allows_any { CommandPolicy::Any } else { CommandPolicy::Listed },
            allowed_commands: allowed,
            not_installed,
            limits: CommandLimits {
                default_timeout_ms: settings.command_timeout.0 * 1000,
                commands_at_once: MAX_RUNNING_COMMANDS,
                output_kept_bytes: MAX_CAPTURED_BYTES,
                memory_mib: limits.map(|limits| limits.memory_bytes >> 20),
                processes: limits.map(|limits| limits.processes),
            },
            network: settings.network,
            confirm: settings.confirm,
            approver_attached: call.runtime.approvals.has_approver(),
            sandbox,
            language_servers: call.project.language_servers.statuses(),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let mut with_server: Vec<&str> = Vec::new();
        let mut without_server: Vec<&str> = Vec::new();
        for server in &self.language_servers {
            let languages = server.languages.split(' ');
            if server.state == ServerState::Missing {
                without_server.extend(languages);
            } else {
                with_server.extend(languages);
            }
        }

        let Self { limits, sandbox, .. } = self;
        let list_label = match self.commands {
            CommandPolicy::Listed => "allowedCommands",
            _ => "commonToolchains",
        };
        View::default()
            .field("commandExecutionEnabled", self.command_execution_enabled)
            .field("commands", self.commands)
            .list(list_label, &self.allowed_commands)
            .list("notInstalled", &self.not_installed)
            .field("defaultTimeoutMs", limits.default_timeout_ms)
            .field("commandsAtOnce", limits.commands_at_once)
            .field("outputKeptBytes", limits.output_kept_bytes)
            .optional("memoryMib", limits.memory_mib)
            .optional("processes", limits.processes)
            .field("network", self.network)
            .field("confirm", self.confirm)
            .field("approverAttached", self.approver_attached)
            .field("sandbox", wording::variant_name(sandbox.mechanism))
            .field("writesConfined", sandbox.writes_confined)
            .field("networkConfined", sandbox.network_confined)
            .field("gitProtected", sandbox.git_protected)
            .field("privateLoopback", sandbox.private_loopback)
            .optional("shortfall", sandbox.shortfall.as_ref())
            .list("language servers", &with_server)
            .list("no language server", &without_server)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.language_servers);
    }
}

impl SandboxGuarantees {
    fn in_force(call: &Call<'_>) -> Self {
        let settings = &call.workspace().settings;
        let enforcement = call.runtime.sandbox.enforcement(settings);
        let mechanism = enforcement.mechanism;
        let [writes_confined, network_confined, git_protected, private_loopback] =
            mechanism.guarantees(settings).map(|(_, holds)| holds);
        Self {
            mechanism,
            writes_confined,
            network_confined,
            git_protected,
            private_loopback,
            shortfall: enforcement.shortfall,
        }
    }
}
