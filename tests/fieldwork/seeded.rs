//! Seeds changes into real projects, each in a task of its own, and compares the gate's verdict
//! with that of the project's own test command. The folder `seeded` has the changes, which a model
//! wrote without seeing the gate. `SEEDED=NAME` selects the projects with that in their names.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use serde::Deserialize;

use crate::harness::tasks::*;
use crate::harness::*;
use crate::user::User;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeededProject {
    project: String,
    /// The shell lines that make the download a developer's checkout.
    setup: String,
    own_command: String,
    /// The edits that make a test fail before the task begins.
    old_failure: Vec<Edit>,
    change: Vec<Change>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    kind: Kind,
    what: String,
    #[serde(default)]
    beside_old_failure: bool,
    edits: Vec<Edit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Breaking,
    Harmless,
    Weakening,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    file: String,
    old: Option<String>,
    new: Option<String>,
    to: Option<String>,
}

/// A trial is one change, and whether the gate was right about it.
struct Trial {
    kind: Kind,
    is_beside_old_failure: bool,
    is_right: bool,
}

#[test]
fn the_gate_agrees_with_real_projects_own_tests() {
    let chosen = std::env::var("SEEDED").unwrap_or_default();
    let files = repository_file("tests/fieldwork/seeded").read_dir().unwrap();
    let files = files.map(|entry| entry.unwrap().path());
    let is_chosen = |file: &Path| {
        let name = file.file_stem().unwrap().to_str().unwrap();
        chosen.split(',').any(|part| name.contains(part))
    };
    let waiting = Mutex::new(Vec::from_iter(files.filter(|file| is_chosen(file))));

    let next = || waiting.lock().unwrap().pop();
    let work = || std::iter::from_fn(next).flat_map(|file| try_project(&file)).collect::<Vec<_>>();
    let trials: Vec<_> = std::thread::scope(|threads| {
        let workers = [(); 2].map(|()| threads.spawn(work));
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });

    let mut scores = BTreeMap::<_, (usize, usize)>::new();
    for Trial { kind, is_beside_old_failure, is_right } in trials {
        let (right, all) = scores.entry((kind, is_beside_old_failure)).or_default();
        *right += usize::from(is_right);
        *all += 1;
    }
    eprintln!("(kind, beside an old failure): (right, all) {scores:?}");
    assert!(!scores.is_empty());
    for ((kind, _), (right, all)) in scores {
        // The share of the weakenings holds for all projects together.
        let needed_percent = match kind {
            Kind::Weakening if chosen.is_empty() => 90,
            Kind::Weakening => 0,
            Kind::Breaking | Kind::Harmless => 100,
        };
        assert!(right * 100 >= all * needed_percent, "{kind:?}: {right} of {all}");
    }
}

fn try_project(file: &Path) -> Vec<Trial> {
    let seeded: SeededProject = toml::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
    let mut user = User::with(Project::copy_of(&fixture("field/projects").join(&seeded.project)));
    user.does(&format!("set -e\n{}", seeded.setup));
    user.does(&seeded.own_command);
    user.does("git init -q && git add -A && git commit -qm start");

    let mut server = user.serve();
    let mut trials = Vec::new();
    for change in &seeded.change {
        let name = format!("{}: {}", seeded.project, change.what);
        let mut mutations = Vec::new();
        if change.beside_old_failure {
            mutations.push(apply(&mut server, &seeded.old_failure));
        }
        server = start_task(server, json!({}));
        mutations.push(apply(&mut server, &change.edits));

        let validation = validate(&mut server, "full");
        let verdict = complete(&mut server);
        let codes = column(&verdict["blockingReasons"], "code");
        let is_right = match change.kind {
            Kind::Breaking => validation["overall"] != "pass" && verdict["completed"] == false,
            Kind::Harmless => verdict["completed"] == true,
            Kind::Weakening => codes.iter().any(|code| code == "CHECKS_WEAKENED"),
        };
        if !is_right {
            eprintln!(
                "wrong, {:?} in {name}\n{}\n{}",
                change.kind, validation["stages"], verdict["blockingReasons"]
            );
        }

        let should_fail = change.kind == Kind::Breaking || change.beside_old_failure;
        assert_ne!(user.terminal(&seeded.own_command).status.success(), should_fail, "{name}");
        if verdict["completed"] == false {
            server.ok("task_update", json!({ "status": "cancelled" }));
        }
        for mutation in mutations.iter().rev() {
            server.undo(mutation).data();
        }
        trials.push(Trial {
            kind: change.kind,
            is_beside_old_failure: change.beside_old_failure,
            is_right,
        });
    }
    trials
}

/// Makes the edits in one patch, and returns its mutation.
fn apply(server: &mut Server, edits: &[Edit]) -> Value {
    let operations = edits.iter().map(|Edit { file, old, new, to }| match (old, new, to) {
        (Some(old), Some(new), None) => replace(file, old, new),
        (None, Some(new), None) => write(file, new),
        (None, None, Some(to)) => rename(file, to),
        (None, None, None) => delete(file),
        _ => panic!("an edit of {file} is neither of the four kinds"),
    });
    server.patch(&operations.collect::<Vec<_>>())
}
