//! Has the MCP client ask its user to allow a risky call, under `--confirm elicit` and
//! `local_or_elicit`.
//!
//! Such a call first fails with an error that carries a confirmation token. The server keeps that
//! error from the model, and sends the client an elicitation request. If the client cannot ask, the
//! error and its token go to the model under `elicit`, and never under `local_or_elicit`.

use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
};
use workgate_base::config::Confirm;
use workgate_base::error::Error;
use workgate_base::redact::redact;

use super::mcp::McpContext;
use crate::approval::{Confirmation, no_approver_error};
use crate::call::Invocation;

/// The key of the question among a result's input requests, and of the answer in the repeated call.
const INPUT_REQUEST_KEY: &str = "approval";

/// The form's one field. Codex accepts a form that has none by itself when its approvals are off.
const FIELD: &str = "allow";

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

/// Has the client ask its user, if `error` asks for a confirmation, the mode allows that, and the
/// client can show a form.
pub async fn elicit(
    mode: Confirm,
    invocation: &Invocation,
    error: &Error,
    mcp: &McpContext,
) -> ElicitationOutcome {
    let is_enabled = matches!(mode, Confirm::Elicit | Confirm::LocalOrElicit);
    let Some(question) = error.question.clone().filter(|_| is_enabled && invocation.can_elicit)
    else {
        return ElicitationOutcome::NotAsked;
    };

    // A stray Enter must not approve. Under `elicit`, programs may fill in the default to accept.
    let default = mode == Confirm::Elicit;
    let schema = ElicitationSchema::builder()
        .optional_bool_with(FIELD, |field| field.title("Allow").with_default(default));
    let form = ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: workgate_ipc_proto::printable(&format!("{} Allow it?", question.text)),
        requested_schema: schema.build_unchecked(),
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

/// Keeps the token of a question that the client could not ask from the model, unless the mode lets
/// the model confirm.
pub fn withhold_token(mode: Confirm, error: Error) -> Error {
    match &error.question {
        Some(question) if mode == Confirm::LocalOrElicit => {
            no_approver_error(&redact(&question.text))
        }
        _ => error,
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
pub fn client_supports_forms(mcp: &McpContext) -> bool {
    let modes = mcp.client_capabilities().and_then(|client| client.elicitation);
    modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

pub fn client_answers_by_repeating_call(mcp: &McpContext) -> bool {
    // Revisions are named by their dates, so they can be compared as text.
    let first_revision = ProtocolVersion::V_2026_07_28;
    mcp.protocol_version().is_some_and(|version| version.as_str() >= first_revision.as_str())
}

fn to_confirmation(answer: &ElicitResult, token: String) -> Confirmation {
    let is_refused = answer.content.as_ref().is_some_and(|content| content[FIELD] == false);
    match answer.action {
        ElicitationAction::Accept if !is_refused => Confirmation::Token(token),
        _ => Confirmation::Declined,
    }
}
