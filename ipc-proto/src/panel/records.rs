//! The records of past approvals, of standing permissions and of traced calls.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A record of whether a risky action was allowed, and by whom or what.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ApprovalDecision {
    #[cfg_attr(test, ts(type = "string"))]
    pub time: Timestamp,
    pub workspace: String,
    pub client: String,
    pub tool: String,
    /// The action that was decided on, such as a command line.
    pub subject: String,
    /// What was decided: `allowed by …`, `the person answered …`, or an error's code and message.
    pub verdict: String,
    /// How far the request has got, if anybody was asked.
    #[serde(default)]
    pub state: Option<RequestState>,
}

/// The state of a request for approval. The first two give way to one of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum RequestState {
    Asked,
    /// The person has said yes, and no call has acted on that yet.
    Approved,
    Used,
    NeverUsed,
    Denied,
    Expired,
    /// The call or command ended before anybody answered.
    Withdrawn,
}

/// A standing permission that a person gave by answering a request with "always".
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LastingRule {
    pub id: String,
    pub workspace: String,
    pub rule: String,
}

/// A remote client's standing permission to use one route of the gateway.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub id: String,
    pub workspace: String,
    /// The name that the client gives itself.
    pub client: String,
    /// The host to which the grant was handed.
    pub redirect_host: String,
    pub tier: String,
    #[cfg_attr(test, ts(type = "string"))]
    pub created: Timestamp,
    /// When the client last got a token, as it does each hour while it is in use.
    #[cfg_attr(test, ts(type = "string"))]
    pub refreshed: Timestamp,
}

/// The record of one tool call. Each line of the trace file is one of these, as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TracedCall {
    #[cfg_attr(test, ts(type = "string"))]
    pub time: Timestamp,
    pub workspace: String,
    pub client: String,
    pub tool: String,
    /// The value of the argument that selects what the tool does, such as `action` or `mode`.
    pub variant: Option<String>,
    /// Either `ok`, the code of the call's error, or `FAILED` if the call reports a command or a
    /// validation that has failed.
    pub status: String,
    /// The first line of what has gone wrong.
    pub failure: Option<String>,
    /// The call's own time, which like its phases leaves out `waited_ms`.
    pub duration_ms: f64,
    /// How long the call waited for a person's approval.
    #[serde(default)]
    pub waited_ms: f64,
    /// The milliseconds spent in each phase. A call that fails does not reach every phase.
    pub phases: BTreeMap<CallPhase, f64>,
    /// The length of the response's text, or of the error's.
    pub bytes: usize,
    /// The arguments' names, or in a detailed trace the names with their redacted values.
    #[cfg_attr(test, ts(type = "unknown"))]
    pub arguments: serde_json::Value,
}

/// A step of a tool call that the trace times: reading the arguments, running the tool, or
/// rendering its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum CallPhase {
    Arguments,
    Run,
    Render,
}

/// The counts and timings of the traced calls that share a tool and a variant.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CallStatistics {
    pub tool: String,
    pub variant: Option<String>,
    pub calls: usize,
    pub failures: usize,
    pub p50_ms: f64,
    pub p95_ms: f64,
}
