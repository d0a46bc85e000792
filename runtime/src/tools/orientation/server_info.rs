//! The `server_info` tool describes this runtime: its version, its workspaces and its policy.

use workgate_base::config::{Confirm, NetworkPolicy, SandboxPolicy, Tier};
use workgate_code::index::IndexSummary;
use workgate_ipc_proto::CallStatistics;

use crate::tools::commands::ExecCommand;
use crate::tools::prelude::*;

pub struct ServerInfo;

/// The arguments say how much to show.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(default)]
    detail: DetailLevel,
}

// How much to show. `Full` adds the tools' names, the watched folders and the calls' statistics.
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum DetailLevel {
    #[default]
    Summary,
    Full,
}

/// The result lists all workspaces, and gives the policy and index of the one that was asked.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    version: &'static str,
    endpoint: String,
    workspaces: Vec<WorkspaceSummary>,
    tier: Tier,
    runtime: RuntimePolicy,
    index: IndexSummary,
    tools: Option<Vec<String>>,
    /// How many folders are watched for changes. Even in full detail this is `None` where sizes
    /// and times are compared instead.
    watched_folders: Option<usize>,
    statistics: Option<Vec<CallStatistics>>,
}

/// One of the workspaces that this runtime serves.
#[derive(Clone, Serialize, JsonSchema)]
struct WorkspaceSummary {
    name: String,
    path: String,
    tier: Tier,
}

/// The settings that bound what a call may do, and whether an approver is there to be asked.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RuntimePolicy {
    command_execution_enabled: bool,
    sandbox: SandboxPolicy,
    network: NetworkPolicy,
    confirm: Confirm,
    approver_attached: bool,
    /// The most bytes that a result may have, unless the call gives `maxTokens`.
    budget: u64,
}

impl Tool for ServerInfo {
    const NAME: &str = "server_info";
    const DESCRIPTION: &str = "This server's version, workspaces and policy. For the project's own \
        rules, use workspace_onboarding.";
    const SCOPE: ToolScope = ToolScope::Readonly;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let runtime = call.runtime;
        let settings = &call.workspace().settings;
        // The only workspace may have followed the client into another work tree.
        let projects = match &runtime.projects[..] {
            [_] => vec![call.project],
            several => several.iter().map(|project| &**project).collect(),
        };
        let workspaces = projects.into_iter().map(|project| WorkspaceSummary {
            name: project.workspace.name(),
            path: project.workspace.root().display().to_string(),
            tier: project.workspace.settings.tier,
        });

        let mut output = Output {
            version: env!("CARGO_PKG_VERSION"),
            endpoint: runtime.endpoint.to_string(),
            workspaces: workspaces.collect(),
            tier: settings.tier,
            runtime: RuntimePolicy {
                command_execution_enabled: call.offers::<ExecCommand>(),
                sandbox: settings.sandbox,
                network: settings.network,
                confirm: settings.confirm,
                approver_attached: runtime.approvals.has_approver(),
                budget: settings.budget.0,
            },
            index: call.project.index.summary(),
            tools: None,
            watched_folders: None,
            statistics: None,
        };

        if arguments.detail == DetailLevel::Full {
            let tool_names = runtime.catalog.offered_tools.iter().map(|offer| offer.name.clone());
            output.tools = Some(tool_names.collect());
            output.watched_folders = call.project.file_list.watched_folders();
            output.statistics = Some(runtime.statistics());
        }
        Ok(output)
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let statistics = self.statistics.iter().flatten().map(statistics_row);
        View::default()
            .text(format!("Workgate {} on {}", self.version, self.endpoint))
            .rows(&["workspace", "path", "tier"], self.workspaces.iter().map(WorkspaceSummary::row))
            .field("commandExecutionEnabled", self.runtime.command_execution_enabled)
            .field("sandbox", self.runtime.sandbox)
            .field("network", self.runtime.network)
            .field("confirm", self.runtime.confirm)
            .field("approverAttached", self.runtime.approver_attached)
            .field("index", &self.index)
            .detail(|view| view.field("budget", self.runtime.budget))
            .optional("tools", self.tools.as_ref().map(wording::list))
            .optional("watchedFolders", self.watched_folders)
            .rows(&["tool", "variant", "traced"], statistics)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        if let Some(tools) = &mut self.tools {
            slicer.items(tools);
        }
        if let Some(statistics) = &mut self.statistics {
            slicer.items(statistics);
        }
    }
}

impl WorkspaceSummary {
    fn row(&self) -> [String; 3] {
        [self.name.clone(), self.path.clone(), self.tier.to_string()]
    }
}

fn statistics_row(statistics: &CallStatistics) -> [String; 3] {
    let timing = format!(
        "{} calls, {} failed, p50 {} ms, p95 {} ms",
        statistics.calls, statistics.failures, statistics.p50_ms, statistics.p95_ms
    );
    [statistics.tool.clone(), statistics.variant.clone().unwrap_or_default(), timing]
}
