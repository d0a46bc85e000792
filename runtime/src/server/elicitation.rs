//! Implements `--confirm elicit`, where the MCP client asks its user to allow a risky call.
//!
//! Such a call first fails with an error that carries a confirmation token. The server keeps that
//! error from the model, and sends the client an elicitation request. If the client cannot ask, the
//! error and its token go to the model, as with `--confirm token`.

use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
};
use workgate_base::config::Confirm;
use workgate_base::error::Error;

use super::mcp::McpContext;
use crate::approval::Confirmation;
use crate::call::{Invocation, Runtime};

/// The key of the question among a result's input requests, and of the answer in the repeated call.
const INPUT_REQUEST_KEY: &str = "approval";

/// The outcome of trying to ask the client's user about a call.
pub enum ElicitationOutcome {
    /// Nobody was asked, so the call's error goes to the client unchanged.
    NotAsked,
    /// The call should run again with this answer. No answer in time counts as declining.
    Answered(Confirmation),
    /// The question must be returned as the call's result, and the client repeats the call with the
    /// answer. This is how elicitation works from MCP revision 2026-07-28 on.
    InputRequired(InputRequiredResult),
}

/// Has the client ask its user, if `error` asks for a confirmation, the workspace is set to
/// `elicit`, and the client can show a form.
pub async fn elicit(
    runtime: &Runtime,
    invocation: &Invocation,
    error: &Error,
    mcp: &McpContext,
) -> ElicitationOutcome {
    let workspace = invocation.arguments.get("workspace").and_then(|name| name.as_str());
    let is_enabled = runtime.project_named(workspace).workspace.settings.confirm == Confirm::Elicit;
    if !is_enabled || !client_supports_forms(mcp) {
        return ElicitationOutcome::NotAsked;
    }
    let Some(question) = error.question.clone() else { return ElicitationOutcome::NotAsked };

    // The form has no fields, since accepting or declining it is the whole answer.
    let form = ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: workgate_ipc_proto::printable(&format!("{} Allow it?", question.text)),
        requested_schema: ElicitationSchema::new(Default::default()),
    };

    if client_answers_by_repeating_call(mcp) {
        let request = InputRequest::Elicitation(ElicitRequest::new(form));
        let requests = [(INPUT_REQUEST_KEY.to_owned(), request)];
        let result = InputRequiredResult::new(Some(requests.into()), Some(question.token));
        return ElicitationOutcome::InputRequired(result);
    }

    let response = mcp.peer.create_elicitation_with_timeout(form, invocation.context.time_left());
    match mcp.ct.run_until_cancelled(response).await {
        Some(Ok(answer)) => ElicitationOutcome::Answered(to_confirmation(&answer, question.token)),
        // The client replied with a protocol error, so it could not ask after all.
        Some(Err(rmcp::ServiceError::McpError(_))) => ElicitationOutcome::NotAsked,
        _ => ElicitationOutcome::Answered(Confirmation::Declined),
    }
}

/// Returns the user's answer if this request repeats a call that ended in
/// [`ElicitationOutcome::InputRequired`].
pub fn confirmation_in(request: &CallToolRequestParams) -> Option<Confirmation> {
    let response = request.input_responses.as_ref()?.get(INPUT_REQUEST_KEY)?;
    let answer: ElicitResult = serde_json::from_value(response.clone()).ok()?;
    let token = request.request_state.clone()?;
    Some(to_confirmation(&answer, token))
}

/// A client that declares elicitation without naming a mode is taken to support forms.
fn client_supports_forms(mcp: &McpContext) -> bool {
    let modes = mcp.client_capabilities().and_then(|client| client.elicitation);
    modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

fn client_answers_by_repeating_call(mcp: &McpContext) -> bool {
    // Revisions are named by their dates, so they can be compared as text.
    let first_revision = ProtocolVersion::V_2026_07_28;
    mcp.protocol_version().is_some_and(|version| version.as_str() >= first_revision.as_str())
}

fn to_confirmation(answer: &ElicitResult, token: String) -> Confirmation {
    match answer.action {
        ElicitationAction::Accept => Confirmation::Token(token),
        _ => Confirmation::Declined,
    }
}
