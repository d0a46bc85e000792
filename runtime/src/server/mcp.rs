//! Handles MCP requests on every transport. rmcp deals with the protocol and its revisions. This
//! file turns a `tools/call` request into an [`Invocation`], and its response into an MCP result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use workgate_base::context::{CALL_DEADLINE, CallContext};
use workgate_base::error::{Error, Result};

use super::elicitation::{self, ElicitationOutcome};
use super::executor::ShutdownReceiver;
use super::following;
use crate::call::{Endpoint, Invocation, Response, Runtime};

const INSTRUCTIONS: &str = include_str!("instructions.txt");
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// The context that rmcp gives each request: who the client is, a handle for sending to it, and the
/// request's cancellation token, `ct`.
pub type McpContext = RequestContext<RoleServer>;

/// The handler that answers a client's MCP requests from a runtime.
pub struct McpHandler {
    pub runtime: Arc<Runtime>,
    pub shutdown: ShutdownReceiver,
}

impl ServerHandler for McpHandler {
    fn get_info(&self) -> ServerConfig {
        server_config(self.runtime.catalog.with_prefix(INSTRUCTIONS))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        mcp: McpContext,
    ) -> Result<ListToolsResult, ErrorData> {
        self.record_client(&mcp);

        let catalog = &self.runtime.catalog;
        let mut tools = Vec::new();
        for offer in &catalog.offered_tools {
            let tool = serde_json::from_value(catalog.describe(offer).into())
                .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?;
            tools.push(tool);
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mcp: McpContext,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut invocation = self.build_invocation(request, &mcp);
        invocation.folder = following::client_folder(&self.runtime, &mcp).await;
        let workspace = invocation.arguments.get("workspace").and_then(|name| name.as_str());
        let mode = self.runtime.project_named(workspace).workspace.settings.confirm;
        let mut result = self.run_call(invocation.clone(), &mcp).await;

        // The error may only ask for a confirmation, which the client can get from its user. A
        // running command can ask several times.
        while let Err(error) = &result {
            match elicitation::elicit(mode, &invocation, error, &mcp).await {
                ElicitationOutcome::NotAsked => break,
                ElicitationOutcome::InputRequired(response) => return Ok(response.into()),
                ElicitationOutcome::Answered(confirmation) => {
                    invocation.confirmation = Some(confirmation);
                    result = self.run_call(invocation.clone(), &mcp).await;
                }
            }
        }
        Ok(to_mcp_result(result.map_err(|error| elicitation::withhold_token(mode, error))).into())
    }
}

impl McpHandler {
    /// Tells the runtime that this client is active, and returns the name that the client gives
    /// itself.
    fn record_client(&self, mcp: &McpContext) -> String {
        let name = mcp.client_info().map(|client| client.name).unwrap_or_default();
        self.runtime.note_client(&name);
        name
    }

    fn build_invocation(&self, request: CallToolRequestParams, mcp: &McpContext) -> Invocation {
        let confirmation = elicitation::confirmation_in(&request);
        let client = self.record_client(mcp);
        let clock = self.runtime.instance.clock.clone();
        let is_remote =
            self.runtime.endpoint == Endpoint::Gateway || super::http::is_from_another_machine(mcp);

        Invocation {
            tool: request.name.into_owned(),
            arguments: request.arguments.unwrap_or_default(),
            client,
            is_remote,
            context: CallContext::with_timeout_on(clock, CALL_DEADLINE),
            can_elicit: elicitation::client_supports_forms(mcp),
            folder: None,
            prompter: None,
            confirmation,
        }
    }

    /// Runs the call on a blocking thread. Meanwhile it passes a cancellation on to the call, and
    /// reports the call's progress to a client that asked for it.
    async fn run_call(&self, invocation: Invocation, mcp: &McpContext) -> Result<Response> {
        let runtime = Arc::clone(&self.runtime);
        let context = invocation.context.clone();
        let mut call = tokio::task::spawn_blocking(move || runtime.call(&invocation));

        let mut shutdown = self.shutdown.clone();
        let started = Instant::now();
        let progress_token = mcp.meta.get_progress_token();
        while !context.is_cancelled() {
            tokio::select! {
                joined = &mut call => return joined.map_err(Error::internal)?,
                () = mcp.ct.cancelled() => context.cancel(),
                _ = shutdown.changed() => context.cancel(),
                () = tokio::time::sleep(PROGRESS_INTERVAL), if progress_token.is_some() => {
                    let Some(token) = progress_token.clone() else { continue };
                    let seconds = started.elapsed().as_secs_f64();
                    let progress = ProgressNotificationParam::new(token, seconds)
                        .with_message(context.activity().unwrap_or_else(|| "working".to_owned()));
                    // If the client is gone, one of the branches above cancels the call.
                    let _ = mcp.peer.notify_progress(progress).await;
                }
            }
        }

        // A blocking thread cannot be aborted, so a cancelled call has to return by itself.
        call.await.map_err(Error::internal)?
    }
}

/// Returns what the server says of itself when a client connects.
pub fn server_config(instructions: String) -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new("workgate", env!("CARGO_PKG_VERSION")))
        .with_instructions(instructions)
}

/// Converts a call's result to MCP's form. An error gets no structured content, because some
/// clients would validate that against the tool's output schema.
pub fn to_mcp_result(result: Result<Response>) -> CallToolResult {
    let response = match result {
        Ok(response) => response,
        Err(error) => return CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
    };

    let mut content = vec![ContentBlock::text(response.text)];
    if let Some(image) = response.image {
        let encoded = base64::prelude::BASE64_STANDARD.encode(&*image.bytes);
        content.push(ContentBlock::image(encoded, image.mime_type));
    }

    let mut mcp_result = CallToolResult::success(content);
    mcp_result.structured_content = response.structured;
    mcp_result
}
