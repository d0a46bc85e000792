//! Random patches, overlapping and background commands, the user's edits, git commands, kills and
//! undos of ranges, against the two promises of the history: every state that an operation saw can
//! be brought back, and no undo of a range removes an edit that is known to be the user's.
//!
//! Every line that is written is new, so a line's text says who wrote it and when.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;

use crate::harness::*;

const PATHS: [&str; 3] = ["a", "b", "d/c"];
const LINES: usize = 6;
const GIT_COMMANDS: [&str; 6] = [
    "add -A",
    "commit -qam work",
    "branch -f side",
    "branch -D side",
    "stash -q",
    "reset -q --hard",
];

/// One thing that the agent or the user does.
#[derive(Clone, Debug)]
enum Step {
    Patch(Edit),
    UserEdit(Edit),
    StartCommand {
        is_in_background: bool,
    },
    CommandEdit(Index, Edit),
    EndCommand(Index),
    KillCommand(Index),
    KillRuntime,
    /// Runs one of [`GIT_COMMANDS`], and may undo it at once.
    Git(Index, bool),
    UndoSteps(usize),
    UndoSince(Index),
    UndoTask,
}

/// Changes a line of a file, or creates the file; without a line, deletes it.
#[derive(Clone, Copy, Debug)]
struct Edit {
    file: usize,
    line: Option<usize>,
}

/// A project with its runtime, and what the test remembers of the steps so far.
struct Game {
    project: Project,
    server: Server,
    commands: Vec<Puppet>,
    /// The lines that the user wrote while no foreground command ran, and that no agent has
    /// touched.
    users_lines: BTreeSet<String>,
    /// The id of each operation, with the files as they were when it had been recorded.
    states: Vec<(String, Snapshot)>,
    edits: usize,
    /// How many undos of ranges changed files while there were lines of the user's to keep.
    telling_undos: usize,
}

impl Game {
    fn new() -> Self {
        let project = Project::repository(&[("a", &first_content()), ("b", &first_content())]);
        let server = tasks::start_task(project.serve(&["--confirm", "none"]), json!({}));
        let (commands, users_lines, states) = Default::default();
        Self { project, server, commands, users_lines, states, edits: 0, telling_undos: 0 }
    }

    fn play(&mut self, step: Step) {
        let has_commands = !self.commands.is_empty();
        match step {
            Step::Patch(edit) => self.patch(edit),
            Step::UserEdit(edit) => self.edit_as_user(edit),
            Step::StartCommand { is_in_background } => {
                let command = Puppet::start(&mut self.server, is_in_background);
                self.remember(&command.id);
                self.commands.push(command);
            }
            Step::CommandEdit(index, edit) if has_commands => {
                let content = self.edited(edit).unwrap_or_default();
                index.get(&self.commands).write(&mut self.server, PATHS[edit.file], &content);
            }
            Step::EndCommand(index) if has_commands => {
                self.commands.remove(index.index(self.commands.len())).end(&mut self.server);
            }
            Step::KillCommand(index) if has_commands => {
                let command = self.commands.remove(index.index(self.commands.len()));
                self.server.session("kill", &command.id);
            }
            Step::KillRuntime => {
                let next = self.project.serve(&["--confirm", "none"]);
                std::mem::replace(&mut self.server, next).kill();
                self.commands.clear();
            }
            Step::Git(index, is_undone) => {
                self.run_git(GIT_COMMANDS[index.index(GIT_COMMANDS.len())], is_undone)
            }
            Step::UndoSteps(count) => self.undo(&["--steps", &count.to_string()]),
            Step::UndoSince(index) if !self.states.is_empty() => {
                self.undo(&["--since", &index.get(&self.states).0.clone()]);
            }
            Step::UndoTask => self.undo(&["--task"]),
            _ => {}
        }
        self.forget_overwritten_lines();
    }

    /// Once an agent has overwritten a line, an undo brings it back, and a range that includes that
    /// undo is a redo, which takes it away again.
    fn forget_overwritten_lines(&mut self) {
        self.users_lines = &self.users_lines & &self.lines();
    }

    fn patch(&mut self, edit: Edit) {
        let path = PATHS[edit.file];
        let operation = match self.edited(edit) {
            Some(content) => write(path, &content),
            None if self.project.has(path) => delete(path),
            None => return,
        };
        let id = self.server.patch(&[operation]);
        self.remember(&id);
    }

    fn edit_as_user(&mut self, edit: Edit) {
        let earlier_lines = self.lines();
        match self.edited(edit) {
            Some(content) => self.project.write(PATHS[edit.file], content),
            None => drop(std::fs::remove_file(self.project.path(PATHS[edit.file]))),
        }
        if self.commands.iter().all(|command| command.is_in_background) {
            let new_lines = &self.lines() - &earlier_lines;
            self.users_lines.extend(new_lines.into_iter().filter(|line| line.starts_with("edit")));
        }
    }

    fn run_git(&mut self, arguments: &str, is_undone: bool) {
        let before = (self.files(), self.git_state());
        let run = self.server.exec(line(&format!("git {arguments}")));
        self.states.push((run["operationId"].as_str().unwrap().to_owned(), before.0.clone()));
        self.forget_overwritten_lines();
        if is_undone && run["mutationId"].is_string() {
            self.server.undo(&run["mutationId"]).data();
            assert_eq!((self.files(), self.git_state()), before, "git {arguments}");
        }
    }

    fn undo(&mut self, range: &[&str]) {
        let before = (self.files(), self.git_state());
        let output = self.project.workgate(&[&["undo"], range].concat());
        let message = text(&output.stdout) + &text(&output.stderr);
        assert!(self.users_lines.is_subset(&self.lines()), "{range:?} removed a line: {message}");

        if let Some((_, rest)) = message.split_once("To redo: workgate undo ") {
            self.telling_undos +=
                usize::from(!self.users_lines.is_empty() && self.files() != before.0);
            self.remember(&json!(rest.lines().next()));
        } else {
            let outcomes = ["Nothing to do", "CONFLICT", "NOT_FOUND"];
            assert!(outcomes.iter().any(|outcome| message.contains(outcome)), "{message}");
            assert_eq!((self.files(), self.git_state()), before, "{message}");
        }
    }

    fn remember(&mut self, id: &Value) {
        self.states.push((id.as_str().unwrap().to_owned(), self.files()));
    }

    /// Returns a file's content after the edit, or `None` if it is to be deleted.
    fn edited(&mut self, Edit { file, line }: Edit) -> Option<String> {
        let present = std::fs::read_to_string(self.project.path(PATHS[file])).ok();
        let content = present.filter(|content| !content.is_empty()).unwrap_or_else(first_content);
        let mut lines: Vec<_> = content.lines().map(str::to_owned).collect();
        self.edits += 1;
        lines[2 * line? + 1] = format!("edit {}", self.edits);
        Some(lines.join("\n") + "\n")
    }

    fn files(&self) -> Snapshot {
        let mut files = self.project.snapshot();
        files.retain(|path, _| !path.starts_with(".git"));
        files
    }

    fn lines(&self) -> BTreeSet<String> {
        let contents =
            PATHS.iter().filter_map(|path| std::fs::read_to_string(self.project.path(path)).ok());
        contents.collect::<String>().lines().map(str::to_owned).collect()
    }

    fn git_state(&self) -> String {
        ["for-each-ref", "stash list", "ls-files --stage"]
            .map(|query| self.project.git(query))
            .concat()
    }

    /// Lays out every state that was seen, and compares it. Returns the number of telling undos.
    fn finish(self) -> usize {
        drop(self.server);
        let history = open_history(&self.project);
        for (id, files) in self.states {
            assert_eq!(history.state_after(&id), files, "the state after {id}");
        }
        self.telling_undos
    }
}

/// Fixed lines between the edited ones keep each edit's place plain to any diff.
fn first_content() -> String {
    (0..LINES).map(|line| format!("{line}:\nfirst {line}\n")).collect()
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let edit = || {
        (0..PATHS.len(), prop::option::weighted(0.93, 0..LINES))
            .prop_map(|(file, line)| Edit { file, line })
    };
    let step = prop_oneof![
        8 => edit().prop_map(Step::Patch),
        8 => edit().prop_map(Step::UserEdit),
        3 => any::<bool>().prop_map(|is_in_background| Step::StartCommand { is_in_background }),
        5 => (any::<Index>(), edit()).prop_map(|(index, edit)| Step::CommandEdit(index, edit)),
        3 => any::<Index>().prop_map(Step::EndCommand),
        1 => any::<Index>().prop_map(Step::KillCommand),
        1 => Just(Step::KillRuntime),
        3 => any::<(Index, bool)>().prop_map(|(index, is_undone)| Step::Git(index, is_undone)),
        4 => (1..5_usize).prop_map(Step::UndoSteps),
        2 => any::<Index>().prop_map(Step::UndoSince),
        1 => Just(Step::UndoTask),
    ];
    prop::collection::vec(step, 30..60)
}

#[test]
fn every_state_can_be_brought_back_and_no_range_undoes_the_users_edits() {
    let cases = std::env::var("HISTORY_CASES").map_or(12, |count| count.parse().unwrap());
    let telling_undos = std::cell::Cell::new(0);
    proptest!(seeded(cases), |(steps in steps())| {
        let mut game = Game::new();
        steps.into_iter().for_each(|step| game.play(step));
        telling_undos.set(telling_undos.get() + game.finish());
    });
    assert!(
        telling_undos.get() >= cases as usize,
        "only {} undos could have failed",
        telling_undos.get()
    );
}
