//! Measures the hooks around a client's own edit, each from its start as a process to its end.

use std::time::Duration;

use crate::changes::{EDITED_FILE, PAUSE, committed_django};
use crate::harness::*;
use crate::start_workgate;
use crate::table::{DEFAULT_ROUNDS, Pair, Row, timed};

pub fn measure() {
    let django = committed_django();
    let agent = Agent::new(&django, "claude-code");
    agent.prompt("Edit");
    compare(&django, &agent, "with no runtime", 1.5);

    let _workgate = start_workgate(&django);
    compare(&django, &agent, "with a runtime", 0.25);
}

/// The hook after the edit records it, and checks the file.
fn compare(django: &Project, agent: &Agent<'_>, situation: &str, target: f64) {
    let input = json!({ "file_path": EDITED_FILE });
    let time_round = |round| {
        let before = timed(|| agent.before("Edit", input.clone())).0;
        let text = django.read(EDITED_FILE);
        let edited = text.replacen("getLogger(\"", &format!("getLogger(\"x{round}"), 1);
        django.write(EDITED_FILE, edited);
        let (after, feedback) = timed(|| agent.after("Edit", input.clone()));
        assert_eq!(feedback, "");

        std::thread::sleep(PAUSE);
        [before, after, timed(|| django.git("status --porcelain")).0]
    };
    let rounds: Vec<[Duration; 3]> = (0..DEFAULT_ROUNDS).map(time_round).collect();
    assert_eq!(django.log("-n 1")[0]["author"], "client");

    for (index, moment) in ["before", "after"].into_iter().enumerate() {
        let name = &format!("a hook {moment} an edit, {situation}");
        Row { name, yardstick: "`git status`", target: Some(target) }.compare_times(
            DEFAULT_ROUNDS,
            |round| Pair { ours: rounds[round][index], theirs: rounds[round][2] },
        );
    }
}
