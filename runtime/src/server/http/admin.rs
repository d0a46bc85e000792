//! The read-only admin API, which the local listener offers and the gateway does not.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::call::Runtime;
use crate::server::panel::workspace_statuses;

pub fn routes(runtime: &Arc<Runtime>) -> Router {
    let tools = get_json(|runtime| json!({ "tools": runtime.catalog.describe_all_with_tiers() }));
    let workspaces = get_json(|runtime| json!({ "workspaces": workspace_statuses(runtime) }));
    let statistics = get_json(|runtime| json!({ "statistics": runtime.statistics() }));

    Router::new()
        .route("/admin/api/tool-catalog", tools)
        .route("/admin/api/workspaces", workspaces)
        .route("/admin/api/trace-statistics", statistics)
        .with_state(Arc::clone(runtime))
}

/// Makes a `GET` handler that answers with the JSON from `build_body`. That function may block, so
/// it runs on another thread.
fn get_json(build_body: fn(&Runtime) -> Value) -> MethodRouter<Arc<Runtime>> {
    get(async move |State(runtime): State<Arc<Runtime>>| {
        let body = tokio::task::spawn_blocking(move || build_body(&runtime)).await;
        body.map(Json).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    })
}
