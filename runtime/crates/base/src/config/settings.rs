//! Declares every setting once. Its flag, its environment variable, its key in `config.toml` and
//! its help are all derived from that declaration.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use serde::Deserialize;

use super::values::*;
use crate::error::{Error, Result};
use crate::host::HostPattern;

/// Generates [`Settings`] and [`SettingsLayer`] from one list. Each entry has a doc comment, which
/// is the flag's help text, then options for clap, then the name, the type and the default.
macro_rules! settings {
    ($(
        $(#[doc = $help:literal])+
        #[arg($($flag:tt)*)]
        $name:ident: $type:ty = $default:expr;
    )+) => {
        /// The settings in force for one workspace.
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(pub $name: $type,)+
            /// Whether the client runs Workgate's tools without asking. Only its entry says that.
            pub is_pre_approved: bool,
        }

        // A layer is `Settings` with every field optional, so that it overrides only what it sets.
        /// What one source of settings says.
        #[derive(Clone, Debug, Default, Deserialize, clap::Args)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        #[command(next_help_heading = "Settings", about = None, long_about = None)]
        pub struct SettingsLayer {
            $(
                $(#[doc = $help])+
                #[arg(long, env = SettingsLayer::variable_name(stringify!($name)), $($flag)*)]
                pub $name: Option<$type>,
            )+
        }

        impl SettingsLayer {
            /// The names of all settings, in snake case.
            pub(crate) const SETTING_NAMES: &[&str] = &[$(stringify!($name)),+];
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: $default,)+ is_pre_approved: false }
            }
        }

        impl Settings {
            /// Overrides each setting that the layer gives a value. Lists are replaced, not joined.
            pub fn apply(&mut self, layer: &SettingsLayer) {
                $(if let Some(value) = &layer.$name {
                    self.$name.clone_from(value);
                })+
            }
        }
    };
}

settings! {
    /// Which tools are offered [default: full]
    #[arg()]
    tier: Tier = Tier::Full;

    /// Offer only the tools that match these comma-separated globs
    #[arg(value_name = "GLOBS", value_delimiter = ',')]
    tools_allow: Vec<NameGlob> = Vec::new();

    /// Hide the tools that match these comma-separated globs; wins over --tools-allow
    #[arg(value_name = "GLOBS", value_delimiter = ',')]
    tools_deny: Vec<NameGlob> = Vec::new();

    /// Put this before every tool's name
    #[arg(value_name = "PREFIX")]
    tool_prefix: ToolPrefix = ToolPrefix::default();

    /// Who confirms a high-risk call [default: local]
    #[arg(value_name = "MODE")]
    confirm: Confirm = Confirm::Local;

    /// Whether an approved call is asked about again within 5 minutes [default: always]
    #[arg(value_name = "MODE")]
    confirm_repeat: ConfirmRepeat = ConfirmRepeat::Always;

    /// Whether commands and downloads reach the network [default: ask]
    #[arg(value_name = "POLICY")]
    network: NetworkPolicy = NetworkPolicy::Ask;

    /// A HOST, *.DOMAIN or HOST:PORT that commands reach unasked; repeatable
    #[arg(value_name = "HOST", value_delimiter = ',')]
    network_host: Vec<HostPattern> = Vec::new();

    /// Whether commands are confined [default: required]
    #[arg(value_name = "POLICY")]
    sandbox: SandboxPolicy = SandboxPolicy::Required;

    /// Run a pre-approved client's commands even without the sandbox, or a person who confirms
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true",
          value_name = "BOOL", value_parser = BoolishValueParser::new())]
    unchecked_commands: bool = false;

    /// Whether shell lines and any program run, or only the allow-list [default: auto]
    #[arg(value_name = "POLICY")]
    commands: CommandPolicy = CommandPolicy::Auto;

    /// Add a program to the allow-list; repeatable
    #[arg(value_name = "NAME", value_delimiter = ',')]
    allow_command: Vec<String> = Vec::new();

    /// The default time limit of a command, up to 600 [default: 30]
    #[arg(value_name = "SECONDS")]
    command_timeout: BoundedNumber<1, 600> = BoundedNumber(30);

    /// The most memory of a command and all it starts; 0 is three quarters of all [default: 0]
    #[arg(value_name = "MIB")]
    command_memory: BoundedNumber<0, 0x100_0000> = BoundedNumber(0);

    /// The most processes that a command has at once [default: 4096]
    #[arg(value_name = "COUNT")]
    command_processes: BoundedNumber<1, 1_000_000> = BoundedNumber(4096);

    /// A loopback port of the host that commands may reach; repeatable
    #[arg(value_name = "PORT", value_delimiter = ',')]
    host_port: Vec<Port> = Vec::new();

    /// A port of a command's server that the host may reach; repeatable
    #[arg(value_name = "PORT", value_delimiter = ',')]
    publish_port: Vec<Port> = Vec::new();

    /// A path outside the workspace that commands may write; repeatable
    #[arg(value_name = "PATH", value_delimiter = ',')]
    writable_path: Vec<UserPath> = Vec::new();

    /// A path that commands may read although it is hidden by default; repeatable
    #[arg(value_name = "PATH", value_delimiter = ',')]
    readable_path: Vec<UserPath> = Vec::new();

    /// A path that commands must not see; repeatable
    #[arg(value_name = "PATH", value_delimiter = ',')]
    hidden_path: Vec<UserPath> = Vec::new();

    /// A variable, or a glob, that commands get although it looks like a secret; repeatable
    #[arg(value_name = "NAME", value_delimiter = ',')]
    pass_env: Vec<NameGlob> = Vec::new();

    /// The server for a language or an extension, as in python='pylsp' or .zig=zls; repeatable
    #[arg(value_name = "LANGUAGE=COMMAND")]
    language_server: Vec<LanguageServerChoice> = Vec::new();

    /// How long an unused language server keeps running [default: 600]
    #[arg(value_name = "SECONDS")]
    language_server_idle: BoundedNumber<1, 86_400> = BoundedNumber(600);

    /// A stage of full validation, as in test='make check', in place of those found; repeatable
    #[arg(value_name = "NAME=COMMAND")]
    validation_stage: Vec<NamedCommand> = Vec::new();

    /// The time limit of a stage of validation, or of a task's criterion [default: 180]
    #[arg(value_name = "SECONDS")]
    stage_timeout: BoundedNumber<1, 7200> = BoundedNumber(180);

    /// How well each changed source file must be checked before a task completes [default: none]
    #[arg()]
    require_evidence: Evidence = Evidence::None;

    /// How results are written [default: text]
    #[arg()]
    format: Format = Format::Text;

    /// How much a result's text says [default: compact]
    #[arg()]
    verbosity: Verbosity = Verbosity::Compact;

    /// Whether results also carry structuredContent [default: on]
    #[arg(value_name = "SWITCH")]
    structured: Switch = Switch::On;

    /// The default size of a result in bytes, 256 to 64000 [default: 4000]
    #[arg(value_name = "BYTES")]
    budget: BoundedNumber<256, 64_000> = BoundedNumber(4000);

    /// The largest file that is edited as text or read whole [default: 2097152]
    #[arg(value_name = "BYTES")]
    max_file_size: BoundedNumber<1024, 0x1000_0000> = BoundedNumber(2 << 20);

    /// Let tools read, search and diff secret files such as .env
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true",
          value_name = "BOOL", value_parser = BoolishValueParser::new())]
    show_secrets: bool = false;

    /// Offer computer_use, with which an agent sees the screen and sends input
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true",
          value_name = "BOOL", value_parser = BoolishValueParser::new())]
    computer_use: bool = false;

    /// Offer computer_use on the gateway too
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true",
          value_name = "BOOL", value_parser = BoolishValueParser::new())]
    computer_use_public: bool = false;

    /// The highest tier of a workspace's route on the gateway [default: readonly]
    #[arg(value_name = "TIER")]
    gateway_tier: Tier = Tier::Readonly;

    /// A name, or a glob, that HTTP requests may give as Host or Origin; repeatable
    #[arg(value_name = "NAME", value_delimiter = ',')]
    allowed_host: Vec<NameGlob> = Vec::new();

    /// What is recorded of each call in trace.ndjson [default: off]
    #[arg(value_name = "LEVEL")]
    trace: TraceLevel = TraceLevel::Off;

    /// One more trusted certificate authority for import_file, as PEM
    #[arg(value_name = "FILE")]
    ca_file: UserPath = UserPath(PathBuf::new());
}

impl SettingsLayer {
    /// Reads the `WORKGATE_*` variables alone, for a subcommand that takes no settings as flags.
    pub fn from_environment() -> Result<Self> {
        use clap::{Args, FromArgMatches};

        let command = Self::augment_args(clap::Command::new("workgate"));
        let matches = command.try_get_matches_from(["workgate"]);
        matches.and_then(|matches| Self::from_arg_matches(&matches)).map_err(|cause| {
            let cause = cause.to_string();
            let message = cause.split("\n\n").next().unwrap_or_default();
            let hint = "Correct the WORKGATE_ variable of that name.";
            Error::invalid(message.trim_start_matches("error: "), hint)
        })
    }

    /// The name of the environment variable for a setting.
    pub(crate) fn variable_name(setting: &str) -> String {
        format!("WORKGATE_{}", setting.to_ascii_uppercase())
    }
}

impl Settings {
    /// Tightens the settings for remote callers, who come through the gateway. They can confirm
    /// nothing themselves, and their commands do not see the folders of the gateway's other routes.
    pub fn for_gateway(mut self, other_routes: impl Iterator<Item = PathBuf>) -> Self {
        self.tier = self.tier.min(self.gateway_tier);
        self.commands = CommandPolicy::Listed;
        self.confirm = Confirm::Local;
        self.confirm_repeat = ConfirmRepeat::Always;
        self.computer_use &= self.computer_use_public;
        self.hidden_path.extend(other_routes.map(UserPath));
        self
    }

    /// Whether a tool that needs at least `lowest_tier` is offered. The globs that allow and deny
    /// tools may match its name with or without the prefix.
    pub fn offers(&self, tool: &str, lowest_tier: Tier) -> bool {
        let matches_any = |globs: &[NameGlob]| {
            let prefixed = format!("{}{tool}", self.tool_prefix.0);
            globs.iter().any(|glob| glob.matches(tool) || glob.matches(&prefixed))
        };
        self.tier >= lowest_tier
            && (self.tools_allow.is_empty() || matches_any(&self.tools_allow))
            && !matches_any(&self.tools_deny)
    }
}
