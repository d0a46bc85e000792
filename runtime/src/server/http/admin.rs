//! The read-only admin API of the local listener.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::call::Runtime;
use crate::server::panel::workspace_statuses;

pub fn routes(runtime: &Arc<Runtime>) -> Router {
    Router::new()
        .route("/admin/api/tool-catalog", report(|on| json!({ "tools": on.catalog.with_tiers() })))
        .route(
            "/admin/api/workspaces",
            report(|on| json!({ "workspaces": workspace_statuses(on) })),
        )
        .route("/admin/api/trace-statistics", report(|on| json!({ "statistics": on.statistics() })))
        .with_state(Arc::clone(runtime))
}

fn report(gather: fn(&Runtime) -> Value) -> MethodRouter<Arc<Runtime>> {
    get(async move |State(runtime): State<Arc<Runtime>>| {
        let report = tokio::task::spawn_blocking(move || gather(&runtime)).await;
        report.map(Json).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    })
}
