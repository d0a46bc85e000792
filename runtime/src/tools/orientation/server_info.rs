use workgate_base::config::{Confirm, NetworkPolicy, SandboxPolicy, Tier};
use workgate_ipc_proto::Statistic;

use crate::tools::commands::ExecCommand;
use crate::tools::prelude::*;

pub struct ServerInfo;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(default)]
    detail: Detail,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Detail {
    #[default]
    Summary,
    Full,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    version: &'static str,
    endpoint: String,
    workspaces: Vec<Workspace>,
    tier: Tier,
    runtime: Policy,
    index: workgate_code::index::Summary,
    tools: Option<Vec<String>>,
    /// `None` where sizes and times are compared instead.
    watched_folders: Option<usize>,
    statistics: Option<Vec<Statistic>>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Workspace {
    name: String,
    path: String,
    tier: Tier,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Policy {
    command_execution_enabled: bool,
    sandbox: SandboxPolicy,
    network: NetworkPolicy,
    confirm: Confirm,
    approver_attached: bool,
    budget: u64,
}

impl Tool for ServerInfo {
    const NAME: &str = "server_info";
    const DESCRIPTION: &str = "This server's version, workspaces and policy. For the project's own \
        rules, use workspace_onboarding.";
    const SCOPE: Scope = Scope::Readonly;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let (runtime, settings) = (call.runtime, &call.workspace().settings);
        let is_full = arguments.detail == Detail::Full;
        let workspaces = runtime.projects.iter().map(|project| Workspace {
            name: project.workspace.name(),
            path: project.workspace.root().display().to_string(),
            tier: project.workspace.settings.tier,
        });

        Ok(Output {
            version: env!("CARGO_PKG_VERSION"),
            endpoint: runtime.endpoint.to_string(),
            workspaces: workspaces.collect(),
            tier: settings.tier,
            runtime: Policy {
                command_execution_enabled: call.offers::<ExecCommand>(),
                sandbox: settings.sandbox,
                network: settings.network,
                confirm: settings.confirm,
                approver_attached: runtime.approvals.has_approver(),
                budget: settings.budget.0,
            },
            index: call.project.index.summary(),
            tools: is_full
                .then(|| runtime.catalog.offers.iter().map(|offer| offer.name.clone()).collect()),
            watched_folders: is_full.then(|| call.project.tree.watched_folders()).flatten(),
            statistics: is_full.then(|| runtime.statistics()),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let workspaces = self
            .workspaces
            .iter()
            .map(|each| [each.name.clone(), each.path.clone(), each.tier.to_string()]);
        let statistics = self.statistics.iter().flatten().map(|row| {
            let timing = format!(
                "{} calls, {} failed, p50 {} ms, p95 {} ms",
                row.calls, row.failures, row.p50_ms, row.p95_ms
            );
            [row.tool.clone(), row.variant.clone().unwrap_or_default(), timing]
        });
        View::default()
            .text(format!("Workgate {} on {}", self.version, self.endpoint))
            .rows(&["workspace", "path", "tier"], workspaces)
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

    fn cut(&mut self, cutter: &mut Cutter) {
        self.tools.iter_mut().for_each(|tools| cutter.items(tools));
        self.statistics.iter_mut().for_each(|statistics| cutter.items(statistics));
    }
}
