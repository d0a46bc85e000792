//! Notices an agent that goes round in circles. The agent only gets a warning; no call is blocked.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use workgate_base::error::{Code, Error};

use super::Invocation;

const MAX_REMEMBERED_CALLS: usize = 12;

/// The same call with the same outcome, or the same failed validation, is a loop at this count.
const MIN_REPEATS: usize = 3;

/// Two calls that take turns are a loop once this many calls in a row have done so.
const MIN_ALTERNATING_CALLS: usize = 4;

/// The fields of a result that differ between runs that are otherwise the same.
const VOLATILE_FIELDS: [&str; 7] = [
    "sessionId",
    "operationId",
    "mutationId",
    "checkpointId",
    "durationMs",
    "nextAction",
    "nextActions",
];

/// The detector remembers a runtime's latest calls, and looks for repetition in them.
#[derive(Default)]
pub struct LoopDetector {
    /// A hash of each recent call together with its outcome, newest first.
    recent_calls: VecDeque<u64>,
    /// The `diffHash` of the last validation that failed.
    failed_diff_hash: String,
    /// How many of the latest failed validations had that `diffHash`.
    failed_validations: usize,
}

/// A warning tells the agent that it is repeating itself, and what to do instead.
#[derive(Clone, Serialize, JsonSchema)]
pub struct LoopWarning {
    pattern: LoopPattern,
    attempts: usize,
    hint: &'static str,
}

/// A pattern is the way in which an agent repeats itself. [`LoopWarning::new`] words each one.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LoopPattern {
    RepeatedCall,
    RepeatedFailure,
    Alternating,
    FailedValidation,
}

impl LoopDetector {
    /// Takes note of a call that succeeded with this JSON result, and warns if it is in a loop.
    pub fn observe_result(
        &mut self,
        call: &Invocation,
        result: Option<&Value>,
    ) -> Option<LoopWarning> {
        let result = result?;
        let fields = result.as_object()?;

        // A result may hold a validation, or be one.
        let validation = fields.get("validation").unwrap_or(result);
        if validation["overall"] == "fail" {
            return self.observe_failed_validation(validation["diffHash"].as_str()?);
        }

        // Asking again is how an agent waits for something that is still running.
        let operation = fields.get("operation").unwrap_or(result);
        if operation["status"] == "running" {
            return None;
        }

        let stable_fields: Vec<_> =
            fields.iter().filter(|(name, _)| !VOLATILE_FIELDS.contains(&name.as_str())).collect();
        self.observe(call, stable_fields, LoopPattern::RepeatedCall)
    }

    /// Takes note of a call that failed, and warns if it is in a loop.
    pub fn observe_failure(&mut self, call: &Invocation, error: &Error) -> Option<LoopWarning> {
        // This error itself tells the agent to repeat the call.
        if error.code == Code::ApprovalPending {
            return None;
        }
        self.observe(call, &error.message, LoopPattern::RepeatedFailure)
    }

    fn observe_failed_validation(&mut self, diff_hash: &str) -> Option<LoopWarning> {
        if self.failed_diff_hash != diff_hash {
            self.failed_diff_hash = diff_hash.to_owned();
            self.failed_validations = 0;
        }
        self.failed_validations += 1;

        if self.failed_validations < MIN_REPEATS {
            return None;
        }
        Some(LoopWarning::new(LoopPattern::FailedValidation, self.failed_validations))
    }

    /// Remembers a call with its outcome, and looks for a loop that ends with it.
    fn observe(
        &mut self,
        call: &Invocation,
        outcome: impl Hash,
        pattern_if_repeated: LoopPattern,
    ) -> Option<LoopWarning> {
        let mut hasher = DefaultHasher::new();
        (&call.tool, &call.arguments, outcome).hash(&mut hasher);
        let latest = hasher.finish();
        self.recent_calls.push_front(latest);
        self.recent_calls.truncate(MAX_REMEMBERED_CALLS);

        // Calls alternate for as long as each one equals the call two places from it.
        let recent = &self.recent_calls;
        let alternating_calls =
            2 + (2..recent.len()).take_while(|&index| recent[index] == recent[index - 2]).count();
        let repeats = recent.iter().filter(|earlier| **earlier == latest).count();

        if alternating_calls >= MIN_ALTERNATING_CALLS && recent[1] != latest {
            Some(LoopWarning::new(LoopPattern::Alternating, alternating_calls))
        } else if repeats >= MIN_REPEATS {
            Some(LoopWarning::new(pattern_if_repeated, repeats))
        } else {
            None
        }
    }
}

impl LoopWarning {
    fn new(pattern: LoopPattern, attempts: usize) -> Self {
        let hint = match pattern {
            LoopPattern::FailedValidation => {
                "The same files keep failing validation. Change them before you validate again."
            }
            LoopPattern::RepeatedCall => {
                "This call keeps giving the same result. Use it, or try another way."
            }
            LoopPattern::RepeatedFailure => {
                "This call keeps failing alike. Follow the hint, or ask the user."
            }
            LoopPattern::Alternating => {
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
