//! Looks at results, and waits for conditions.

use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

/// How long a test waits before it fails. It only bounds a test that would otherwise hang.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(120);

/// Returns a command's notes as one text.
pub fn notes(run: &Value) -> String {
    let notes = run["notes"].as_array().into_iter().flatten();
    notes.map(|note| note.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < TEST_TIMEOUT, "the condition never came to hold");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// One field of each item of a list.
pub fn column(list: &Value, field: &str) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    list.as_array().unwrap().iter().map(|item| cell(&item[field])).collect()
}

/// The settings of a property test that tries the same cases each time.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}
