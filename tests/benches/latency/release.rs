//! Measures an edit and a command beside release 1. Each side has a Django of its own.

use std::time::Duration;

use crate::changes::{EDITED_FILE, PAUSE, committed_django};
use crate::client::TimedClient;
use crate::harness::*;
use crate::table::{Pair, Row};

/// A side is one release's server, with its project.
struct Side {
    project: Project,
    client: TimedClient,
}

pub fn measure() {
    let mut sides = Pair {
        ours: Side::start(PROGRAM),
        theirs: Side::start(fixture("release-1-optimised/workgate").to_str().unwrap()),
    };
    compare("an edit after someone else's", &mut sides, Side::edit);
    compare("a command that does nothing", &mut sides, Side::run_command);
}

fn compare(name: &str, sides: &mut Pair<Side>, work: fn(&mut Side, usize) -> Duration) {
    Row { name, yardstick: "release 1", target: Some(1.0) }.compare_times(301, |round| {
        // Whoever goes second finds the disk busier, so the sides swap places.
        if round % 2 == 0 {
            Pair { ours: work(&mut sides.ours, round), theirs: work(&mut sides.theirs, round) }
        } else {
            Pair { theirs: work(&mut sides.theirs, round), ours: work(&mut sides.ours, round) }
        }
    });
}

impl Side {
    fn start(program: &str) -> Self {
        let project = committed_django();
        let flags = ["serve", "--allow-command", "true"];
        let client = TimedClient::start(project.command(program).args(flags));
        client.wait_until_idle();
        Self { project, client }
    }

    fn edit(&mut self, round: usize) -> Duration {
        let (theirs, ours) = (format!("# by them in round {round}"), format!("# round {round}"));
        let text = self.project.read(EDITED_FILE);
        self.project.write(EDITED_FILE, format!("{theirs}\n{}", text.split_once('\n').unwrap().1));

        std::thread::sleep(PAUSE);
        let operations = [replace(EDITED_FILE, &theirs, &ours)];
        let (time, _) = self.client.call("apply_patch", json!({ "operations": operations }));
        assert!(self.project.read(EDITED_FILE).starts_with(&ours));
        time
    }

    fn run_command(&mut self, _round: usize) -> Duration {
        std::thread::sleep(PAUSE);
        let (time, reply) =
            self.client.call("exec_command", json!({ "command": "true", "args": [] }));
        assert_eq!(reply.data()["status"], "succeeded");
        time
    }
}
