//! The MCP handler. rmcp speaks every revision of the protocol; this turns calls into invocations.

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

use super::elicitation::{self, Elicited};
use super::executor::Closing;
use crate::call::{Endpoint, Invocation, Response, Runtime};

const INSTRUCTIONS: &str = include_str!("instructions.txt");
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

pub type Context = RequestContext<RoleServer>;

pub struct Handler {
    pub runtime: Arc<Runtime>,
    pub is_closing: Closing,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("workgate", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.runtime.catalog.with_prefix(INSTRUCTIONS))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        mcp: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        self.greet(&mcp);
        let catalog = &self.runtime.catalog;
        let tools = catalog
            .offers
            .iter()
            .map(|offer| serde_json::from_value(catalog.describe(offer).into()));
        let tools = tools.collect::<Result<_, _>>();
        tools
            .map(ListToolsResult::with_all_items)
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mcp: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut invocation = Invocation {
            confirmation: elicitation::answer_in(&request),
            tool: request.name.into_owned(),
            arguments: request.arguments.unwrap_or_default(),
            client: self.greet(&mcp),
            context: CallContext::with_timeout_on(
                self.runtime.instance.clock.clone(),
                CALL_DEADLINE,
            ),
            is_remote: self.runtime.endpoint == Endpoint::Gateway
                || super::http::is_from_elsewhere(&mcp),
            person: None,
        };

        let mut outcome = self.run(invocation.clone(), &mcp).await;
        if let Err(error) = &outcome {
            match elicitation::elicit(&self.runtime, &invocation, error, &mcp).await {
                Elicited::NotAsked => {}
                Elicited::ByRetry(response) => return Ok(response.into()),
                Elicited::Answered(confirmation) => {
                    invocation.confirmation = Some(confirmation);
                    outcome = self.run(invocation, &mcp).await;
                }
            }
        }
        Ok(result_of(outcome).into())
    }
}

impl Handler {
    /// Returns the name that the client gives itself.
    fn greet(&self, mcp: &Context) -> String {
        let name = mcp.client_info().map(|client| client.name).unwrap_or_default();
        self.runtime.note_client(&name);
        name
    }

    /// Runs the call on a blocking thread, passing cancellation in and progress out.
    async fn run(&self, invocation: Invocation, mcp: &Context) -> Result<Response> {
        let (runtime, context) = (Arc::clone(&self.runtime), invocation.context.clone());
        let mut work = tokio::task::spawn_blocking(move || runtime.call(&invocation));
        let mut is_closing = self.is_closing.clone();
        let (started, token) = (Instant::now(), mcp.meta.get_progress_token());

        while !context.is_cancelled() {
            tokio::select! {
                outcome = &mut work => return outcome.map_err(Error::internal)?,
                () = mcp.ct.cancelled() => context.cancel(),
                _ = is_closing.changed() => context.cancel(),
                () = tokio::time::sleep(PROGRESS_INTERVAL), if token.is_some() => {
                    let Some(token) = token.clone() else { continue };
                    let seconds = started.elapsed().as_secs_f64();
                    let progress = ProgressNotificationParam::new(token, seconds)
                        .with_message(context.activity().unwrap_or_else(|| "working".to_owned()));
                    // A client that is gone ends the call by the branch above.
                    let _ = mcp.peer.notify_progress(progress).await;
                }
            }
        }
        work.await.map_err(Error::internal)?
    }
}

/// An error is text alone, since some clients hold its structure against the output schema.
fn result_of(outcome: Result<Response>) -> CallToolResult {
    let response = match outcome {
        Ok(response) => response,
        Err(error) => return CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
    };
    let image = response.image.map(|image| {
        ContentBlock::image(base64::prelude::BASE64_STANDARD.encode(&*image.bytes), image.mime_type)
    });
    let mut result = CallToolResult::success(
        [ContentBlock::text(response.text)].into_iter().chain(image).collect(),
    );
    result.structured_content = response.structured;
    result
}
