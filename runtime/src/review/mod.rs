//! Keeps what the person does while reviewing an agent's work: the `feedback` that is to reach the
//! agent, and the files that have been `viewed`.

mod feedback;
pub mod viewed;

use std::time::Duration;

use workgate_base::database::now_millis;

pub use self::feedback::{FeedbackBox, Message};

/// A review's records are kept for twice as long as the history that they are about.
const RETENTION: Duration = Duration::from_secs(14 * 24 * 3600);

/// Returns the time, in milliseconds, before which a record is no longer needed.
fn retention_limit() -> i64 {
    now_millis() - RETENTION.as_millis() as i64
}
