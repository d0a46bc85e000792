//! Serves a client that has started Workgate where it cannot work. Clients show nothing of a server
//! that exits, so this one connects, and answers every call with the reason and the remedy.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerConfig,
    Tool, ToolAnnotations,
};
use rmcp::{ErrorData, ServerHandler};
use serde_json::json;
use workgate_base::error::{Error, Result};

use super::executor::{self, Lifetime};
use super::mcp::{McpContext, server_config, to_mcp_result};
use super::stdio::serve_streams;
use crate::call::Object;

/// The one tool on offer, which a model is told to call first.
const TOOL: &str = "workspace_onboarding";

/// The handler holds the error that keeps Workgate from serving.
struct Handler(Error);

pub fn serve(cause: Error) -> Result<()> {
    tracing::warn!("{}", cause.message);
    let hint = format!("Tell the user, as nothing can be undone until then: {}", cause.hint);
    let message = format!("Workgate serves no project, since {}", cause.message);

    executor::run(Lifetime::UntilSignal, async |_| {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        serve_streams(Handler(Error::new(cause.code, message, hint)), input, output).await
    })
}

impl Handler {
    fn explanation(&self) -> String {
        format!("{}. {}", self.0.message, self.0.hint)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        server_config(self.explanation())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: McpContext,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = Object::from_iter([
            ("type".to_owned(), json!("object")),
            ("properties".to_owned(), json!({})),
        ]);
        let tool = Tool::new(TOOL, self.explanation(), schema);
        Ok(ListToolsResult::with_all_items(vec![
            tool.annotate(ToolAnnotations::new().read_only(true)),
        ]))
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: McpContext,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(to_mcp_result(Err(self.0.clone())).into())
    }
}
