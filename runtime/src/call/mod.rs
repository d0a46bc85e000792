//! What every call goes through: check the arguments, run, fit the budget, render, detect loops
//! and trace.

mod arguments;
mod catalog;
mod loops;
mod page;
mod project;
mod render;
mod runtime;
mod schema;
mod tool;
pub mod trace;
mod view;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde_json::{Map, Value};
use workgate_base::config::Switch;
use workgate_base::context::CallContext;
use workgate_base::error::{Error, Result};
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_ipc_proto::Phase;

use self::arguments::Arguments;
pub use self::catalog::{Catalog, Offer};
pub use self::page::{Cutter, Window};
use self::page::{Fitter, Marks};
pub use self::project::Project;
pub use self::runtime::{Endpoint, Runtime};
pub use self::tool::{Call, Definition, NextAction, Paging, Report, Scope, Tool};
use self::trace::Stopwatch;
pub use self::view::{Image, View};
use crate::approval::{Caller, Confirmation, Person};

pub type Object = Map<String, Value>;

/// A call as it arrives.
#[derive(Clone, Default)]
pub struct Invocation {
    /// With the prefix, if there is one.
    pub tool: String,
    pub arguments: Object,
    pub client: String,
    pub is_remote: bool,
    pub context: CallContext,
    pub person: Option<Arc<dyn Person>>,
    /// An answer that came by way of the protocol, not as an argument.
    pub confirmation: Option<Confirmation>,
}

pub struct Response {
    pub text: String,
    pub structured: Option<Value>,
    pub image: Option<Image>,
}

impl Runtime {
    /// Blocks until the call is done. An error is ready to be shown as it is.
    pub fn call(&self, invocation: &Invocation) -> Result<Response> {
        let mut stopwatch = Stopwatch::start();
        let mut budget = self.endpoint_settings().budget.0 as usize;
        let run = AssertUnwindSafe(|| self.run(invocation, &mut budget, &mut stopwatch));
        let outcome = catch_unwind(run).unwrap_or_else(|panic| {
            let cause = panic.downcast_ref::<String>().map(String::as_str);
            Err(Error::internal(
                cause.or(panic.downcast_ref().copied()).unwrap_or("a tool panicked"),
            ))
        });

        let outcome = outcome.map_err(|error| self.finish_error(invocation, error, budget));
        self.trace.record(self, invocation, &outcome, stopwatch);
        outcome
    }

    fn run(
        &self,
        invocation: &Invocation,
        budget: &mut usize,
        stopwatch: &mut Stopwatch,
    ) -> Result<Response> {
        let offer = self.catalog.find(&invocation.tool)?;
        let arguments = Arguments::check(offer, invocation.arguments.clone())?;
        let project = self.project_for(arguments.workspace.as_deref(), offer)?;
        let settings = &project.workspace.settings;
        *budget = arguments.max_tokens.unwrap_or(settings.budget.0 as usize);
        stopwatch.lap(Phase::Arguments);

        let fingerprint = arguments.fingerprint(project.workspace.root(), offer.definition.name);
        let cursor = page::Cursor::read(arguments.cursor.as_deref(), fingerprint)?;
        let most_items = match offer.definition.paging {
            Paging::Items { default } => arguments.max_results.unwrap_or(default),
            _ => usize::MAX,
        };
        let token = arguments.confirm_token.map(Confirmation::Token);
        let call = Call {
            runtime: self,
            project,
            caller: Caller {
                tool: offer.definition.name,
                client: invocation.client.clone(),
                is_remote: invocation.is_remote,
                needs_approver: false,
                fingerprint,
                confirmation: invocation.confirmation.clone().or(token),
                person: invocation.person.clone(),
                context: invocation.context.clone(),
            },
            page: cursor.position..cursor.position.saturating_add(most_items.min(*budget)),
        };

        project.workspace.check_root()?;
        project.recover(&invocation.context);
        let report = (offer.definition.run)(&call, arguments.own);
        stopwatch.lap(Phase::Run);
        if offer.definition.scope != Scope::Readonly {
            project.prune_in_background();
        }

        let report = report?;
        let fitter = Fitter {
            settings,
            budget: *budget,
            is_paged: offer.definition.paging.has_cursor() && report.has_pages(),
            sends_structure: self.endpoint_settings().structured == Switch::On,
            must_answer: offer.definition.scope != Scope::Readonly,
            catalog: &self.catalog,
        };
        let page = fitter.open(report, cursor, call.page.len())?;
        let mut marks = Marks { notices: project.take_notices(), loop_warning: None };
        let mut response = fitter.fit(&page, &marks);
        marks.loop_warning =
            self.loops.lock().observe_result(invocation, response.structured.as_ref());
        if marks.loop_warning.is_some() && fitter.has_room(&page, &marks) {
            response = fitter.fit(&page, &marks);
        }
        if response.structured.as_ref().is_some_and(|fields| fields["notices"].is_null()) {
            project.keep_notices(marks.notices);
        }
        stopwatch.lap(Phase::Render);

        response.structured.take_if(|_| !fitter.sends_structure);
        Ok(response)
    }

    fn finish_error(&self, invocation: &Invocation, mut error: Error, budget: usize) -> Error {
        let warning = self.loops.lock().observe_failure(invocation, &error);
        let hint = self.catalog.with_prefix(&redact(&error.hint));
        error.hint = match warning {
            Some(warning) => format!("{hint}\n{warning}"),
            None => hint,
        };

        // Where both cannot fit, the hint gets half of the room.
        let message = redact(&std::mem::take(&mut error.message));
        let room = budget.saturating_sub(error.to_string().len() - error.hint.len());
        error.hint = wording::shorten(&error.hint, room - message.len().min(room / 2));
        error.message = wording::shorten(&message, room.saturating_sub(error.hint.len()));
        error
    }
}

#[cfg(test)]
mod tests {
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};
    use workgate_base::clock::Clock;
    use workgate_base::config::{Home, Settings};

    use super::*;

    #[derive(Clone, Serialize, Deserialize, JsonSchema)]
    struct Faulty {}

    impl Tool for Faulty {
        const NAME: &str = "faulty";
        const DESCRIPTION: &str = "Panics.";
        const SCOPE: Scope = Scope::Readonly;

        type Arguments = Self;
        type Output = Self;

        fn run(_: &Call<'_>, _: Self) -> Result<Self> {
            panic!("a broken invariant")
        }
    }

    impl Report for Faulty {
        fn view(&self) -> View {
            View::default()
        }
    }

    #[test]
    fn a_panic_in_a_tool_becomes_that_calls_error() {
        const TOOLS: &[Definition] = &[Definition::of::<Faulty>()];
        let (root, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let home = Home::at(home.path()).unwrap();
        let (folders, settings) = ([root.path().into()], |_: &_| Settings::default());
        let runtime =
            Runtime::new(TOOLS, home, &folders, settings, Endpoint::Stdio, Clock::default())
                .unwrap();

        let outcome = runtime.call(&Invocation { tool: "faulty".into(), ..Invocation::default() });
        assert!(outcome.err().unwrap().to_string().starts_with("INTERNAL: a broken invariant"));
    }
}
