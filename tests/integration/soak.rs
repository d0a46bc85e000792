//! Four runtimes on one workspace, with outside edits, branch switches and kills. `SOAK_ROUNDS`
//! makes it longer, and `--nocapture` shows what the runtime that is never killed holds.

use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::harness::*;

/// Each agent counts in its own line of both files, so a lost edit makes its next one fail.
const TALLIES: [&str; 2] = ["tally", "copy/tally"];
const BRANCHES: [&str; 2] = ["main", "other"];

/// One of the clients that share the workspace, with its own runtime.
struct Agent<'a> {
    project: &'a Project,
    number: u8,
    server: Server,
    count: usize,
}

#[test]
fn four_runtimes_lose_no_edit_and_give_no_stale_answer() {
    let rounds = std::env::var("SOAK_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    let project = Project::repository(&[("branch.py", "def on_main(): pass\n")]);
    project.git("switch -qc other");
    project.write("branch.py", "def on_other(): pass\n");
    project.git("commit -qam other");
    TALLIES.iter().for_each(|path| project.write(path, "0=0;\n1=0;\n2=0;\n3=0;\n"));

    let counts = std::thread::scope(|scope| {
        let agents = [0, 1, 2, 3].map(|number| {
            let (project, server) = (&project, project.serve(&[]));
            scope.spawn(move || Agent { project, number, server, count: 0 }.work(rounds))
        });
        agents.map(|agent| agent.join().unwrap())
    });

    let expected: String = (0..4).map(|agent| format!("{agent}={};\n", counts[agent])).collect();
    TALLIES.iter().for_each(|path| assert_eq!(project.read(path), expected));
    let mut left = project.snapshot().into_keys();
    assert_eq!(left.find(|path| path.to_string_lossy().contains(".workgate-")), None);
}

impl Agent<'_> {
    fn work(mut self, rounds: usize) -> usize {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[self.number; 32]);
        let mut descriptors = Vec::new();
        for round in 0..rounds {
            self.server.patch(&self.next_step());
            self.count += 1;
            self.edit_outside(round);
            self.change_and_undo();

            match self.number {
                0 if round % (rounds / 10) == 0 => descriptors.push(self.report(round)),
                0 => drop(self.server.succeeds(line("make --eval a:;@: a"))),
                1 => self.switch_to(BRANCHES[round % 2]),
                _ if random.next_u32().is_multiple_of(3) => {
                    self.die_in_a_patch(Duration::from_micros(random.next_u64() % 30_000));
                }
                _ => {}
            }
        }
        // A few belong to a command that is just ending.
        assert!(
            descriptors.iter().skip(1).all(|open| *open <= descriptors[1] + 8),
            "{descriptors:?}"
        );
        self.count
    }

    fn line(&self, count: usize) -> String {
        format!("{}={count};", self.number)
    }

    fn next_step(&self) -> [Value; 2] {
        TALLIES.map(|path| replace(path, &self.line(self.count), &self.line(self.count + 1)))
    }

    fn edit_outside(&mut self, round: usize) {
        let name = |round: usize| format!("agent_{}_round_{round}_", self.number);
        let (folder, new, old) = (format!("agent{}", self.number), name(round + 1), name(round));
        let path = format!("{folder}/{new}.py");
        let _ = std::fs::remove_dir_all(self.project.path(&folder));
        self.project.write(&path, format!("def {new}(): pass\n"));
        self.project.write(format!("{folder}.txt"), &new);

        assert_eq!(self.server.ok("read_symbol", json!({ "symbol": new }))["path"], *path);
        self.server.fails("NOT_FOUND", "read_symbol", json!({ "symbol": old }));
        assert_eq!(self.server.ok("search_text", json!({ "query": new }))["totalResults"], 2);
        let listed = self.server.ok("search_files", json!({ "patterns": format!("{folder}/*") }));
        assert_eq!(column(&listed["files"], "path"), [path]);
    }

    fn change_and_undo(&mut self) {
        let path = format!("undone{}", self.number);
        let mutation = self.server.patch(&[write(&path, "for a moment")]);
        self.server.undo(&mutation).data();
        assert!(!self.project.has(&path));
    }

    fn switch_to(&mut self, branch: &str) {
        self.project.git(&format!("switch -q {branch}"));
        let found = self.server.ok("code_search", json!({ "query": "on_", "path": "branch.py" }));
        assert_eq!(column(&found["results"], "name"), [format!("on_{branch}")]);
    }

    /// The patch may land or not, but in both files alike.
    fn die_in_a_patch(&mut self, delay: Duration) {
        self.server.begin("apply_patch", json!({ "operations": self.next_step() }));
        std::thread::sleep(delay);
        self.server.process().kill().unwrap();
        self.server.process().wait().unwrap();
        self.server = self.project.serve(&[]);

        let next = self.line(self.count + 1);
        let has_landed = TALLIES.map(|path| {
            self.server.call("read_file", json!({ "path": path })).text().contains(&next)
        });
        assert_eq!(has_landed[0], has_landed[1]);
        self.count += usize::from(has_landed[0]);
    }

    /// Returns how many descriptors are open.
    fn report(&mut self, round: usize) -> usize {
        let open =
            std::fs::read_dir(format!("/proc/{}/fd", self.server.process().id())).unwrap().count();
        let store = self.project.database().metadata().unwrap().len() / 1024;
        let memory = self.server.peak_memory();
        eprintln!(
            "round {round}: {memory} MiB at most, {open} descriptors, a store of {store} KiB"
        );
        open
    }
}
