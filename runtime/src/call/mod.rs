//! Takes every tool call through the same steps: check the arguments, run the tool, fit its report
//! into the budget, render it, look for loops, and add the call to the trace.
//!
//! Start at [`Runtime::call`]. The *budget* is the most bytes that a response may have.

mod arguments;
mod catalog;
mod cursor;
mod envelope;
mod loop_detector;
mod page_sizer;
mod page_slicer;
mod project;
mod render;
pub mod roots;
mod runtime;
mod schema;
mod shared_text;
mod tool;
pub mod trace;
mod view;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};
use workgate_base::config::Switch;
use workgate_base::context::CallContext;
use workgate_base::error::{Error, Result};
use workgate_base::hash::Hash;
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_ipc_proto::CallPhase;

use self::arguments::CheckedArguments;
pub use self::catalog::{Catalog, OfferedTool};
use self::cursor::Cursor;
use self::page_sizer::{Advisories, Page, PageSizer};
pub use self::page_slicer::{PageSlicer, ReportWindow};
pub use self::project::Project;
pub use self::runtime::{Endpoint, Runtime};
pub use self::shared_text::SharedText;
pub use self::tool::{Call, NextAction, Paging, Report, Tool, ToolDefinition, ToolScope};
use self::trace::Stopwatch;
pub use self::view::{Image, View};
use crate::approval::{Caller, Confirmation, Prompter};
use crate::review::Message;

/// This is a JSON object, such as a call's arguments or a schema.
pub type Object = Map<String, Value>;

/// An invocation is a call as it arrives from a client, before anything in it is checked.
#[derive(Clone, Default)]
pub struct Invocation {
    /// The tool's name as the client knows it, with the configured prefix if there is one.
    pub tool: String,
    pub arguments: Object,
    pub client: String,
    pub is_remote: bool,
    /// Whether the client can put a question to its user.
    pub can_elicit: bool,
    /// The folder in which the client works, if that is known and is to be followed.
    pub folder: Option<PathBuf>,
    pub context: CallContext,
    /// A way to ask the user directly, if the user made the call at a terminal.
    pub prompter: Option<Arc<dyn Prompter>>,
    /// A confirmation that came through the protocol. It overrides a `confirmToken` argument.
    pub confirmation: Option<Confirmation>,
}

/// A response is the result of a call that succeeded, ready to be sent to the client.
pub struct Response {
    pub text: String,
    /// The same result as JSON, unless the settings turn structured results off.
    pub structured: Option<Value>,
    pub image: Option<Image>,
    /// What has failed, if the result reports a failure of the work that the call asked for.
    failure: Option<String>,
}

impl Runtime {
    /// Runs a call, and blocks until it is done. An error is ready to be shown as it is.
    pub fn call(&self, invocation: &Invocation) -> Result<Response> {
        let mut stopwatch = Stopwatch::start(&invocation.context);
        let mut budget = self.endpoint_settings().budget.0 as usize;

        let run = AssertUnwindSafe(|| self.run(invocation, &mut budget, &mut stopwatch));
        let outcome = match catch_unwind(run) {
            Ok(outcome) => outcome,
            Err(payload) => Err(Error::internal(panic_message(&*payload))),
        };

        let outcome = outcome.map_err(|error| self.finish_error(invocation, error, budget));
        self.trace.record(self, invocation, &outcome, stopwatch);
        outcome
    }

    /// Checks the arguments, runs the tool and builds the response. `budget` is set to the call's
    /// own as soon as that is known, so that an error from a later step can be fitted into it.
    fn run(
        &self,
        invocation: &Invocation,
        budget: &mut usize,
        stopwatch: &mut Stopwatch,
    ) -> Result<Response> {
        let tool = self.catalog.find(&invocation.tool)?;
        let definition = tool.definition;
        let arguments = CheckedArguments::check(tool, invocation.arguments.clone())?;
        let named = self.project_offering(tool, arguments.workspace.as_deref())?;
        let project = &*self.project_following(named, invocation.folder.as_deref())?;
        let settings = &project.workspace.settings;
        *budget = arguments.max_tokens.unwrap_or(settings.budget.0 as usize);
        stopwatch.lap(CallPhase::Arguments);

        let fingerprint = arguments.fingerprint(project.workspace.root(), definition.name);
        let cursor = Cursor::from_argument(arguments.cursor.as_deref(), fingerprint)?;
        let max_items = match definition.paging {
            Paging::Items { default } => arguments.max_results.unwrap_or(default),
            _ => usize::MAX,
        };
        // Each unit takes at least a byte, so no page holds more units than the budget has bytes.
        let max_units = max_items.min(*budget);
        let call = Call {
            runtime: self,
            project,
            caller: invocation.caller(definition.name, fingerprint, arguments.confirm_token),
            page: cursor.position..cursor.position.saturating_add(max_units),
            has_max_results: arguments.max_results.is_some(),
        };

        project.workspace.check_root()?;
        let path = arguments.tool_arguments.get("path").and_then(|path| path.as_str());
        let is_only_file =
            definition.reads_one_file && !arguments.tool_arguments.contains_key("paths");
        project.recover(path.filter(|_| is_only_file), &invocation.context)?;
        let outcome = (definition.run)(&call, arguments.tool_arguments);
        stopwatch.lap(CallPhase::Run);

        let may_have_written = definition.scope != ToolScope::Readonly;
        if may_have_written {
            project.prune_in_background();
        }

        let report = outcome?;
        let failure = report.failure();
        let sizer = PageSizer {
            settings,
            catalog: &self.catalog,
            budget: *budget,
            is_paged: definition.paging.has_cursor() && report.has_pages(),
            sends_structured: self.endpoint_settings().structured == Switch::On,
            must_answer: may_have_written,
        };
        let page = sizer.page_at(report, cursor, call.page.len())?;
        let mut response = Response { failure, ..self.respond(invocation, project, &sizer, &page) };
        stopwatch.lap(CallPhase::Render);

        if !sizer.sends_structured {
            response.structured = None;
        }
        Ok(response)
    }

    /// Fits the page into a response, with the project's notices, the person's feedback and any
    /// warning about a loop.
    fn respond(
        &self,
        invocation: &Invocation,
        project: &Project,
        sizer: &PageSizer<'_>,
        page: &Page,
    ) -> Response {
        let notices = project.take_notices();
        let mut advisories = Advisories { notices: notices.clone(), loop_warning: None };
        let feedback = self.feedback_that_fits(invocation, project, |text| {
            advisories.notices.push(text.to_owned());
            let has_room = sizer.has_room(page, &advisories);
            advisories.notices.pop_if(|_| !has_room);
            has_room
        });
        let mut response = sizer.fit(page, &advisories);

        // A loop shows in the finished result, so a warning means fitting the page a second time.
        advisories.loop_warning =
            self.loop_detector.lock().observe_result(invocation, response.structured.as_ref());
        if advisories.loop_warning.is_some() && sizer.has_room(page, &advisories) {
            response = sizer.fit(page, &advisories);
        }

        let lacks_notices =
            response.structured.as_ref().is_some_and(|fields| fields["notices"].is_null());
        if lacks_notices {
            project.put_back_notices(notices);
        } else {
            project.feedback.mark_as_delivered(&feedback);
        }
        response
    }

    /// Returns the waiting feedback for which `try_to_add` finds room. A cancelled call gets none,
    /// since its result is not sent, and nor does one from the command line, which may be the
    /// person's own.
    fn feedback_that_fits(
        &self,
        invocation: &Invocation,
        project: &Project,
        mut try_to_add: impl FnMut(&str) -> bool,
    ) -> Vec<Message> {
        if invocation.context.is_cancelled() || self.endpoint == Endpoint::CommandLine {
            return Vec::new();
        }
        let waiting = project.feedback.waiting().into_iter();
        waiting.filter(|message| try_to_add(&message.text)).collect()
    }

    /// An edit often fails just because the person has reverted something, so an error carries
    /// feedback too.
    fn add_feedback_to(&self, error: &mut Error, invocation: &Invocation, budget: usize) {
        let name = invocation.arguments.get("workspace").and_then(Value::as_str);
        let project =
            self.project_following(self.project_named(name), invocation.folder.as_deref());
        // An error with a question goes to the client's prompt, and the model may never see it.
        let Some(project) = project.ok().filter(|_| error.question.is_none()) else { return };

        let feedback = self.feedback_that_fits(invocation, &project, |text| {
            let line = format!("\nnotice: {text}");
            let has_room = error.to_string().len() + line.len() <= budget;
            error.hint.extend(has_room.then_some(line));
            has_room
        });
        project.feedback.mark_as_delivered(&feedback);
    }

    /// Makes an error ready to be shown: masks its secrets, prefixes the tool names in its hint,
    /// adds any warning about a loop, and fits it into the budget.
    fn finish_error(&self, invocation: &Invocation, mut error: Error, budget: usize) -> Error {
        let loop_warning = self.loop_detector.lock().observe_failure(invocation, &error);
        let hint = self.catalog.with_prefix(&redact(&error.hint));
        error.hint = match loop_warning {
            Some(warning) => format!("{hint}\n{warning}"),
            None => hint,
        };

        // With the message taken out, the error's text is the hint and a fixed frame around it.
        let message = redact(&std::mem::take(&mut error.message));
        let frame_bytes = error.to_string().len() - error.hint.len();
        let room = budget.saturating_sub(frame_bytes);

        // Where the message and the hint cannot both fit, the hint gets at least half of the room.
        let room_for_hint = room - message.len().min(room / 2);
        error.hint = wording::shorten(&error.hint, room_for_hint);
        error.message = wording::shorten(&message, room.saturating_sub(error.hint.len()));
        self.add_feedback_to(&mut error, invocation, budget);
        error
    }
}

impl Invocation {
    /// Describes this invocation for the `approval` module. `tool` is the name without a prefix.
    fn caller(&self, tool: &'static str, fingerprint: Hash, token: Option<String>) -> Caller {
        Caller {
            tool,
            client: self.client.clone(),
            is_remote: self.is_remote,
            is_person: false,
            can_elicit: self.can_elicit,
            fingerprint,
            confirmation: self.confirmation.clone().or(token.map(Confirmation::Token)),
            prompter: self.prompter.clone(),
            context: self.context.clone(),
        }
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> &str {
    if let Some(message) = payload.downcast_ref::<String>() {
        message.as_str()
    } else {
        payload.downcast_ref::<&'static str>().copied().unwrap_or("a tool panicked")
    }
}

#[cfg(test)]
mod tests {
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};
    use workgate_base::clock::Clock;
    use workgate_base::config::{Home, Settings};

    use super::*;

    // This tool serves as its own arguments and its own report.
    #[derive(Clone, Serialize, Deserialize, JsonSchema)]
    struct PanickingTool {}

    impl Tool for PanickingTool {
        const NAME: &str = "faulty";
        const DESCRIPTION: &str = "Panics.";
        const SCOPE: ToolScope = ToolScope::Readonly;

        type Arguments = Self;
        type Output = Self;

        fn run(_: &Call<'_>, _: Self) -> Result<Self> {
            panic!("a broken invariant")
        }
    }

    impl Report for PanickingTool {
        fn view(&self) -> View {
            View::default()
        }
    }

    #[test]
    fn a_panic_in_a_tool_becomes_that_calls_error() {
        const TOOLS: &[ToolDefinition] = &[ToolDefinition::of::<PanickingTool>()];
        let root = tempfile::tempdir().unwrap();
        let home_folder = tempfile::tempdir().unwrap();
        let home = Home::at(home_folder.path()).unwrap();
        let folders = [root.path().into()];
        let settings = |_: &_| Settings::default();
        let runtime =
            Runtime::new(TOOLS, home, &folders, settings, Endpoint::Stdio, Clock::default())
                .unwrap();

        let outcome = runtime.call(&Invocation { tool: "faulty".into(), ..Invocation::default() });
        assert!(outcome.err().unwrap().to_string().starts_with("INTERNAL: a broken invariant"));
    }
}
