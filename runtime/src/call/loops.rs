//! Notices an agent that goes round in circles. It only advises; nothing is blocked.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use workgate_base::error::{Code, Error};

use super::Invocation;

const CALLS_REMEMBERED: usize = 12;

/// These differ between runs that are otherwise the same.
const FRESH_EACH_TIME: [&str; 7] = [
    "sessionId",
    "operationId",
    "mutationId",
    "checkpointId",
    "durationMs",
    "nextAction",
    "nextActions",
];

#[derive(Default)]
pub struct Loops {
    /// Of each call together with its outcome, newest first.
    recent: VecDeque<u64>,
    /// The `diffHash` of the last validation that failed, and how often that one has.
    failing: (String, usize),
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct LoopWarning {
    pattern: Pattern,
    attempts: usize,
    hint: &'static str,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Pattern {
    RepeatedCall,
    RepeatedFailure,
    Alternating,
    FailedValidation,
}

impl Loops {
    pub fn observe_result(
        &mut self,
        call: &Invocation,
        result: Option<&Value>,
    ) -> Option<LoopWarning> {
        let fields = result?.as_object()?;
        let validation = fields.get("validation").unwrap_or(result?);
        if validation["overall"] == "fail" {
            return self.observe_failed_validation(validation["diffHash"].as_str()?);
        }
        // Asking again is how one waits.
        let status = fields
            .get("operation")
            .map_or(fields.get("status"), |operation| operation.get("status"));
        if status.is_some_and(|status| status == "running") {
            return None;
        }
        let lasting: Vec<_> =
            fields.iter().filter(|(name, _)| !FRESH_EACH_TIME.contains(&name.as_str())).collect();
        self.observe(call, lasting, Pattern::RepeatedCall)
    }

    pub fn observe_failure(&mut self, call: &Invocation, error: &Error) -> Option<LoopWarning> {
        if error.code == Code::ApprovalPending {
            return None;
        }
        self.observe(call, &error.message, Pattern::RepeatedFailure)
    }

    fn observe_failed_validation(&mut self, diff_hash: &str) -> Option<LoopWarning> {
        let earlier = if self.failing.0 == diff_hash { self.failing.1 } else { 0 };
        self.failing = (diff_hash.to_owned(), earlier + 1);
        (earlier >= 2).then(|| LoopWarning::new(Pattern::FailedValidation, earlier + 1))
    }

    fn observe(
        &mut self,
        call: &Invocation,
        outcome: impl Hash,
        repetition: Pattern,
    ) -> Option<LoopWarning> {
        let mut hasher = DefaultHasher::new();
        (&call.tool, &call.arguments, outcome).hash(&mut hasher);
        let latest = hasher.finish();
        self.recent.push_front(latest);
        self.recent.truncate(CALLS_REMEMBERED);

        let recent = &self.recent;
        let alternations =
            2 + (2..recent.len()).take_while(|&at| recent[at] == recent[at - 2]).count();
        let repeats = recent.iter().filter(|earlier| **earlier == latest).count();
        let (pattern, attempts) = match alternations {
            4.. if recent[1] != latest => (Pattern::Alternating, alternations),
            _ if repeats >= 3 => (repetition, repeats),
            _ => return None,
        };

        Some(LoopWarning::new(pattern, attempts))
    }
}

impl LoopWarning {
    fn new(pattern: Pattern, attempts: usize) -> Self {
        let hint = match pattern {
            Pattern::FailedValidation => {
                "The same files keep failing validation. Change them before you validate again."
            }
            Pattern::RepeatedCall => {
                "This call keeps giving the same result. Use it, or try another way."
            }
            Pattern::RepeatedFailure => {
                "This call keeps failing alike. Follow the hint, or ask the user."
            }
            Pattern::Alternating => {
                "Two calls keep taking turns with the same results. Try another way."
            }
        };
        Self { pattern, attempts, hint }
    }
}

impl std::fmt::Display for LoopWarning {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("loopWarning: ")?;
        self.pattern.serialize(&mut *out)?;
        write!(out, ", {} attempts. {}", self.attempts, self.hint)
    }
}
