//! A tool is data: one declaration, from which its tier, annotations, schemas and documentation
//! are derived.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use workgate_base::config::{Settings, Tier};
use workgate_base::context::CallContext;
use workgate_base::error::{Error, Result};
use workgate_workspace::Workspace;

use super::{Cutter, Object, Project, Runtime, View, Window, schema};
use crate::approval::{Caller, ChangeRequester};

pub trait Tool {
    const NAME: &'static str;
    /// All that a model learns of the tool. It says when to use another one instead.
    const DESCRIPTION: &'static str;
    const SCOPE: Scope;
    /// Where it can do more once commands may run.
    const SCOPE_AT_FULL_TIER: Scope = Self::SCOPE;
    /// For a tool that the user has to turn on.
    const SWITCH: fn(&Settings) -> bool = |_| true;
    const PAGING: Paging = Paging::None;
    /// The arguments in which a client may pass a file that the user attached.
    const FILE_ARGUMENTS: &'static [&'static str] = &[];

    type Arguments: DeserializeOwned + JsonSchema;
    type Output: Report;

    fn run(call: &Call<'_>, arguments: Self::Arguments) -> Result<Self::Output>;
}

/// What a tool returns: plain data, which says how it reads and where it can be cut.
pub trait Report: Clone + Serialize + JsonSchema + 'static {
    fn view(&self) -> View;

    /// Hands the cutter each list and text that may be shortened, the most important first.
    fn cut(&mut self, _: &mut Cutter) {}

    /// For a report that holds only [`Call::wanted`] of a long whole, or whose pages outlast a
    /// change of some of its fields.
    fn window(&self) -> Option<Window> {
        None
    }

    /// False where a tool that takes a cursor gives a report that no cursor can continue.
    fn has_pages(&self) -> bool {
        true
    }
}

/// The most that a tool can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Scope {
    Readonly,
    /// Only checks, and adds to the record.
    SafeWrite,
    /// Changes tasks or the history.
    TaskWrite,
    Write,
    Execution,
}

/// Which of the pipeline's own arguments a tool takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Paging {
    None,
    /// `maxTokens`.
    Budget,
    /// `maxTokens` and `cursor`.
    Cursor,
    /// Those, and `maxResults`.
    Items {
        default: usize,
    },
}

pub struct Call<'a> {
    pub runtime: &'a Runtime,
    pub project: &'a Project,
    pub caller: Caller,
    pub(super) page: Range<usize>,
}

/// A call that would be valid as it stands.
#[derive(Clone, Serialize, JsonSchema)]
pub struct NextAction {
    tool: String,
    arguments: Object,
}

/// A tool with its types erased, for the list of them.
pub struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    pub scope: Scope,
    pub(super) scope_at_full_tier: Scope,
    switch: fn(&Settings) -> bool,
    pub paging: Paging,
    pub file_arguments: &'static [&'static str],
    pub(super) input_schema: fn() -> Object,
    pub(super) output_schema: fn() -> Object,
    pub(super) run: fn(&Call<'_>, Object) -> Result<Box<dyn AnyReport>>,
}

pub(super) trait AnyReport {
    fn view(&self) -> View;
    fn cut(&mut self, cutter: &mut Cutter);
    fn window(&self) -> Option<Window>;
    fn has_pages(&self) -> bool;
    fn fields(&self) -> Object;
    fn duplicate(&self) -> Box<dyn AnyReport>;
}

impl Definition {
    pub const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            description: T::DESCRIPTION,
            scope: T::SCOPE,
            scope_at_full_tier: T::SCOPE_AT_FULL_TIER,
            switch: T::SWITCH,
            paging: T::PAGING,
            file_arguments: T::FILE_ARGUMENTS,
            input_schema: schema::of::<T::Arguments>,
            output_schema: schema::of_output::<T::Output>,
            run: |call, arguments| {
                let arguments = serde_path_to_error::deserialize(Value::Object(arguments))
                    .map_err(|cause| {
                        Error::invalid(cause.to_string(), "Check the tool's schema.")
                    })?;
                Ok(Box::new(T::run(call, arguments)?))
            },
        }
    }

    pub fn is_offered(&self, settings: &Settings) -> bool {
        (self.switch)(settings) && settings.offers(self.name, self.scope.lowest_tier())
    }

    pub fn tiers(&self) -> Vec<Tier> {
        let tiers = [Tier::Readonly, Tier::Standard, Tier::Full].into_iter();
        tiers.filter(|tier| *tier >= self.scope.lowest_tier()).collect()
    }
}

impl Scope {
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

    /// This call, as the one that wants a change to the files.
    pub fn requester(&self) -> ChangeRequester<'_> {
        self.project.requester(&self.caller)
    }

    /// The items or bytes that this page could use, and one more to show that there are more.
    pub fn wanted(&self) -> Range<usize> {
        self.page.start..self.page.end.saturating_add(1)
    }

    pub fn offers<T: Tool>(&self) -> bool {
        Definition::of::<T>().is_offered(&self.workspace().settings)
    }

    /// `None` if the tool is not offered here.
    pub fn suggest<T: Tool>(&self, arguments: Value) -> Option<NextAction> {
        let Value::Object(mut arguments) = arguments else {
            return None;
        };
        if self.runtime.projects.len() > 1 {
            arguments.insert("workspace".into(), self.workspace().name().into());
        }
        self.offers::<T>()
            .then(|| NextAction { tool: self.runtime.catalog.with_prefix(T::NAME), arguments })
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

    fn cut(&mut self, cutter: &mut Cutter) {
        Report::cut(self, cutter);
    }

    fn window(&self) -> Option<Window> {
        Report::window(self)
    }

    fn has_pages(&self) -> bool {
        Report::has_pages(self)
    }

    fn fields(&self) -> Object {
        schema::fields_of(self)
    }

    fn duplicate(&self) -> Box<dyn AnyReport> {
        Box::new(self.clone())
    }
}
