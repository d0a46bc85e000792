//! `--confirm elicit`: the server takes the confirmation token and has the client ask its user.
//! Where the client cannot, the token goes to the model as with `--confirm token`.

use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
};
use workgate_base::config::Confirm;
use workgate_base::error::Error;

use super::mcp::Context;
use crate::approval::Confirmation;
use crate::call::{Invocation, Runtime};

const QUESTION: &str = "approval";

pub enum Elicited {
    NotAsked,
    Answered(Confirmation),
    /// From 2026-07-28 on, the question is the result, and the answer comes with a repeated call.
    ByRetry(InputRequiredResult),
}

pub async fn elicit(
    runtime: &Runtime,
    call: &Invocation,
    error: &Error,
    mcp: &Context,
) -> Elicited {
    let workspace = call.arguments.get("workspace").and_then(|name| name.as_str());
    let is_wanted = runtime.project_named(workspace).workspace.settings.confirm == Confirm::Elicit;
    let elicitation = mcp.client_capabilities().and_then(|client| client.elicitation);
    let has_forms = elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
    let Some(question) = error.question.clone().filter(|_| is_wanted && has_forms) else {
        return Elicited::NotAsked;
    };

    let request = ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: workgate_ipc_proto::printable(&format!("{} Allow it?", question.text)),
        requested_schema: ElicitationSchema::new(Default::default()),
    };
    let newest = ProtocolVersion::V_2026_07_28;
    if mcp.protocol_version().is_some_and(|version| version.as_str() >= newest.as_str()) {
        let requests =
            [(QUESTION.to_owned(), InputRequest::Elicitation(ElicitRequest::new(request)))];
        return Elicited::ByRetry(InputRequiredResult::new(
            Some(requests.into()),
            Some(question.token),
        ));
    }

    let asked = mcp.peer.create_elicitation_with_timeout(request, call.context.time_left());
    match mcp.ct.run_until_cancelled(asked).await {
        Some(Ok(answer)) => Elicited::Answered(confirmation(&answer, question.token)),
        Some(Err(rmcp::ServiceError::McpError(_))) => Elicited::NotAsked,
        _ => Elicited::Answered(Confirmation::Declined),
    }
}

/// The answer that a repeated call carries.
pub fn answer_in(request: &CallToolRequestParams) -> Option<Confirmation> {
    let answer = request.input_responses.as_ref()?.get(QUESTION)?;
    Some(confirmation(
        &serde_json::from_value(answer.clone()).ok()?,
        request.request_state.clone()?,
    ))
}

fn confirmation(answer: &ElicitResult, token: String) -> Confirmation {
    match answer.action {
        ElicitationAction::Accept => Confirmation::Token(token),
        _ => Confirmation::Declined,
    }
}
