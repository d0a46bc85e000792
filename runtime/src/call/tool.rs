//! Defines what a tool is: one declaration, from which its tier, annotations, schemas and
//! documentation are derived.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use workgate_base::config::{Settings, Tier};
use workgate_base::context::CallContext;
use workgate_base::error::{Error, Result};
use workgate_workspace::Workspace;

use super::{Object, PageSlicer, Project, ReportWindow, Runtime, View, schema};
use crate::approval::{Caller, ChangeRequester};

/// A tool is something that a client can call. Implementing this trait declares all of it.
pub trait Tool {
    const NAME: &'static str;
    /// The description is all that a model learns of the tool, so it also says when to use another
    /// tool instead.
    const DESCRIPTION: &'static str;
    /// The most that the tool can do, which decides the lowest tier that offers it.
    const SCOPE: ToolScope;
    /// The scope at the full tier, for a tool that can do more once commands may run.
    const SCOPE_AT_FULL_TIER: ToolScope = Self::SCOPE;
    /// Says whether the tool is on, for a tool that the user has to turn on with a setting.
    const IS_ENABLED: fn(&Settings) -> bool = |_| true;
    const PAGING: Paging = Paging::None;
    /// The arguments in which a client may pass a file that the user attached.
    const FILE_ARGUMENTS: &'static [&'static str] = &[];
    /// Whether the tool looks at no file but the one that its `path` names.
    const READS_ONE_FILE: bool = false;
    /// Whether the tool reaches other machines, as any command may too.
    const USES_NETWORK: bool = false;
    /// Whether the tool belongs to everyday work, so that a client should show it to the model at
    /// once, and not only when that searches for it.
    const IS_PRELOADED: bool = false;

    type Arguments: DeserializeOwned + JsonSchema;
    type Output: Report;

    fn run(call: &Call<'_>, arguments: Self::Arguments) -> Result<Self::Output>;
}

/// A report is what a tool returns: plain data that says how it reads and where it can be cut.
pub trait Report: Clone + Serialize + JsonSchema + 'static {
    /// Describes how the report reads as text. Its JSON comes from `Serialize`.
    fn view(&self) -> View;

    /// Hands the slicer each list and text that may be shortened, the most important first.
    fn slice(&mut self, _: &mut PageSlicer) {}

    /// Says where the report lies in the whole result. A report needs this if it holds only
    /// [`Call::wanted_range`] of a long result, or if its cursors should stay valid when some of
    /// its fields change.
    fn window(&self) -> Option<ReportWindow> {
        None
    }

    /// Whether a cursor can continue this report. It matters only if the tool takes a cursor.
    fn has_pages(&self) -> bool {
        true
    }

    /// Says in a line what has failed, if the report is of a failed command or check. The trace
    /// counts that as a failure, although the call has its result.
    fn failure(&self) -> Option<String> {
        None
    }
}

/// A scope is the most that a tool can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ToolScope {
    /// The tool only reads.
    Readonly,
    /// The tool only checks things, and adds to Workgate's records.
    SafeWrite,
    /// The tool changes tasks or the history.
    TaskWrite,
    /// The tool changes the user's files.
    Write,
    /// The tool runs commands, or acts outside the workspace in another way.
    Execution,
}

/// This says which paging arguments a tool takes besides its own. The `call` module adds them to
/// the tool's schema and handles them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Paging {
    None,
    /// The tool takes `maxTokens`.
    Budget,
    /// The tool takes `maxTokens` and `cursor`.
    Cursor,
    /// The tool takes `maxTokens`, `cursor` and `maxResults`, which has this default.
    Items {
        default: usize,
    },
}

/// A call is what a running tool works with: the services, and who is calling.
pub struct Call<'a> {
    pub runtime: &'a Runtime,
    pub project: &'a Project,
    pub caller: Caller,
    /// The positions of the units that the response could hold at most.
    pub(super) page: Range<usize>,
    /// Whether the caller has said how many items it wants.
    pub has_max_results: bool,
}

/// A next action is a call that is suggested to the agent, and would be valid as it stands.
#[derive(Clone, Serialize, JsonSchema)]
pub struct NextAction {
    tool: String,
    arguments: Object,
}

/// A definition is a [`Tool`] with its types erased, so that all tools fit into one list.
pub struct ToolDefinition {
    pub name: &'static str,
    pub description: &'static str,
    pub scope: ToolScope,
    pub(super) scope_at_full_tier: ToolScope,
    is_enabled: fn(&Settings) -> bool,
    pub paging: Paging,
    pub file_arguments: &'static [&'static str],
    pub(super) reads_one_file: bool,
    pub(super) uses_network: bool,
    pub(super) is_preloaded: bool,
    pub(super) input_schema: fn() -> Object,
    pub(super) output_schema: fn() -> Object,
    pub(super) run: fn(&Call<'_>, Object) -> Result<Box<dyn AnyReport>>,
}

/// This is a [`Report`] with its type erased. `Report` itself cannot be a trait object.
pub(super) trait AnyReport {
    fn view(&self) -> View;
    fn slice(&mut self, slicer: &mut PageSlicer);
    fn window(&self) -> Option<ReportWindow>;
    fn has_pages(&self) -> bool;
    fn failure(&self) -> Option<String>;
    /// Returns the report as JSON.
    fn fields(&self) -> Object;
    fn clone_boxed(&self) -> Box<dyn AnyReport>;
}

impl ToolDefinition {
    pub const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            description: T::DESCRIPTION,
            scope: T::SCOPE,
            scope_at_full_tier: T::SCOPE_AT_FULL_TIER,
            is_enabled: T::IS_ENABLED,
            paging: T::PAGING,
            file_arguments: T::FILE_ARGUMENTS,
            reads_one_file: T::READS_ONE_FILE,
            uses_network: T::USES_NETWORK,
            is_preloaded: T::IS_PRELOADED,
            input_schema: schema::of_input::<T::Arguments>,
            output_schema: schema::of_output::<T::Output>,
            run: run_with_json_arguments::<T>,
        }
    }

    /// Whether a workspace with these settings offers the tool.
    pub fn is_offered(&self, settings: &Settings) -> bool {
        (self.is_enabled)(settings) && settings.offers(self.name, self.scope.lowest_tier())
    }

    /// Returns the tiers that include the tool, lowest first.
    pub fn tiers(&self) -> Vec<Tier> {
        let tiers = [Tier::Readonly, Tier::Standard, Tier::Full].into_iter();
        tiers.filter(|tier| *tier >= self.scope.lowest_tier()).collect()
    }
}

impl ToolScope {
    pub fn lowest_tier(self) -> Tier {
        match self {
            Self::Readonly => Tier::Readonly,
            Self::SafeWrite | Self::TaskWrite | Self::Write => Tier::Standard,
            Self::Execution => Tier::Full,
        }
    }

    pub fn is_destructive(self) -> bool {
        matches!(self, Self::Write | Self::Execution)
    }
}

impl Paging {
    pub fn has_cursor(self) -> bool {
        matches!(self, Self::Cursor | Self::Items { .. })
    }
}

impl Call<'_> {
    pub fn workspace(&self) -> &Workspace {
        &self.project.workspace
    }

    pub fn context(&self) -> &CallContext {
        &self.caller.context
    }

    /// Returns this call as the requester of a change to the files.
    pub fn requester(&self) -> ChangeRequester<'_> {
        self.project.requester(&self.caller)
    }

    /// Returns the positions of the items or bytes that this page could use, and one more, which
    /// shows whether the result goes on. A tool with a long result need not compute the rest.
    pub fn wanted_range(&self) -> Range<usize> {
        self.page.start..self.page.end.saturating_add(1)
    }

    /// Whether the call's workspace offers the tool `T`.
    pub fn offers<T: Tool>(&self) -> bool {
        ToolDefinition::of::<T>().is_offered(&self.workspace().settings)
    }

    /// Suggests a call of the tool `T` in this workspace. Returns `None` if the tool is not offered
    /// here, or if `arguments` is not an object.
    pub fn suggest<T: Tool>(&self, arguments: Value) -> Option<NextAction> {
        let Value::Object(mut arguments) = arguments else {
            return None;
        };
        if !self.offers::<T>() {
            return None;
        }

        if self.runtime.projects.len() > 1 {
            arguments.insert("workspace".into(), self.workspace().name().into());
        }
        Some(NextAction { tool: self.runtime.catalog.with_prefix(T::NAME), arguments })
    }
}

impl std::fmt::Display for NextAction {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.tool, Value::Object(self.arguments.clone()))
    }
}

impl<R: Report> AnyReport for R {
    fn view(&self) -> View {
        Report::view(self)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        Report::slice(self, slicer);
    }

    fn window(&self) -> Option<ReportWindow> {
        Report::window(self)
    }

    fn has_pages(&self) -> bool {
        Report::has_pages(self)
    }

    fn failure(&self) -> Option<String> {
        Report::failure(self)
    }

    fn fields(&self) -> Object {
        schema::fields_of(self)
    }

    fn clone_boxed(&self) -> Box<dyn AnyReport> {
        Box::new(self.clone())
    }
}

fn run_with_json_arguments<T: Tool>(
    call: &Call<'_>,
    arguments: Object,
) -> Result<Box<dyn AnyReport>> {
    let arguments: T::Arguments = serde_path_to_error::deserialize(Value::Object(arguments))
        .map_err(|error| Error::invalid(error.to_string(), "Check the tool's schema."))?;
    let report = T::run(call, arguments)?;
    Ok(Box::new(report))
}
