//! Random patches, outside edits, undos and restores, against a model in memory.
//!
//! A file has a fixed number of lines, and every value that is written is new, so the model needs
//! no diff to know what an undo has to do.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;

use super::harness::*;

const PATHS: [&str; 4] = ["a", "b", "d/c", "d/e/f"];
const LINES: usize = 3;

/// The version of each line of a file, or `None` if the file does not exist.
type File = Option<[usize; LINES]>;
/// The state of every file, in the order of `PATHS`.
type Files = [File; PATHS.len()];

/// One thing that the agent or the user does.
#[derive(Clone, Debug)]
enum Step {
    Patch(Vec<Edit>),
    Outside(Edit),
    Undo(Index),
    Checkpoint,
    Restore(Index),
    Restart,
}

/// Changes a line of the file, or creates the file; without a line, deletes it.
#[derive(Clone, Copy, Debug)]
struct Edit {
    file: usize,
    line: Option<usize>,
}

/// A mutation that Workgate has recorded, as the model remembers it.
struct Mutation {
    id: Value,
    before: Files,
    after: Files,
}

/// What the files and the records should be after the steps so far.
#[derive(Default)]
struct Model {
    files: Files,
    next_value: usize,
    mutations: Vec<Mutation>,
    /// Each with its files, and how many mutations came before it.
    checkpoints: Vec<(Value, Files, usize)>,
}

impl Model {
    fn edit(&mut self, Edit { file, line }: Edit) {
        self.next_value += 1;
        self.files[file] = line.map(|line| {
            let mut lines = self.files[file].unwrap_or([self.next_value; LINES]);
            lines[line] = self.next_value;
            lines
        });
    }

    /// `None` is a conflict.
    fn undone(&self, mutation: &Mutation) -> Option<Files> {
        let mut files = self.files;
        for (now, (before, after)) in
            files.iter_mut().zip(mutation.before.into_iter().zip(mutation.after))
        {
            match (before, after, now.as_mut()) {
                _ if before == after => {}
                (Some(before), Some(after), Some(now)) => {
                    for line in (0..LINES).filter(|&line| before[line] != after[line]) {
                        now[line] = [before[line], after[line]]
                            .contains(&now[line])
                            .then_some(before[line])?;
                    }
                }
                _ => *now = [before, after].contains(now).then_some(before)?,
            }
        }
        Some(files)
    }

    fn restored(&self, saved: Files, since: usize) -> Option<Files> {
        let mut files = self.files;
        for (file, now) in files.iter_mut().enumerate().filter(|(file, now)| saved[*file] != **now)
        {
            let changes =
                self.mutations[since..].iter().map(|each| (each.before[file], each.after[file]));
            let mut history = changes.filter(|(before, after)| before != after).peekable();
            if saved[file].is_none() && history.peek().is_none_or(|(before, _)| before.is_some()) {
                continue;
            }
            let explained = history.try_fold(saved[file], |state, (before, after)| {
                (state == before).then_some(after)
            })?;
            *now = (explained == *now).then_some(saved[file])?;
        }
        Some(files)
    }

    /// Checks a reply against the expected files, and takes them on.
    fn settle(&mut self, reply: &Reply, expected: Option<Files>) {
        let Some(after) = expected else {
            return drop(reply.error("CONFLICT"));
        };
        let id = reply.data()["mutationId"].take();
        let before = std::mem::replace(&mut self.files, after);
        self.mutations.extend(id.is_string().then_some(Mutation { id, before, after }));
    }
}

/// Fixed lines between the values keep each value's place plain to any diff.
fn content(file: usize, lines: [usize; LINES]) -> String {
    lines
        .iter()
        .enumerate()
        .map(|(line, value)| format!("{file}.{line}:\n{file}.{line}={value}\n"))
        .collect()
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let edit = || {
        (0..PATHS.len(), prop::option::weighted(0.85, 0..LINES))
            .prop_map(|(file, line)| Edit { file, line })
    };
    let step = prop_oneof![
        8 => prop::collection::vec(edit(), 1..4).prop_map(Step::Patch),
        3 => edit().prop_map(Step::Outside),
        6 => any::<Index>().prop_map(Step::Undo),
        2 => Just(Step::Checkpoint),
        3 => any::<Index>().prop_map(Step::Restore),
        1 => Just(Step::Restart),
    ];
    prop::collection::vec(step, 20..60)
}

fn play(steps: Vec<Step>) {
    let project = Project::new(&[]);
    let (mut server, mut model) = (project.serve(&[]), Model::default());
    for step in steps {
        match step {
            Step::Patch(edits) => {
                let before = model.files;
                edits.into_iter().for_each(|edit| model.edit(edit));
                let after = std::mem::replace(&mut model.files, before);
                let changed = (0..PATHS.len()).filter(|&file| before[file] != after[file]);
                let operation = |file: usize| {
                    after[file].map_or(delete(PATHS[file]), |lines| {
                        write(PATHS[file], &content(file, lines))
                    })
                };
                let operations: Vec<_> = changed.map(operation).collect();
                if !operations.is_empty() {
                    model.settle(
                        &server.call("apply_patch", json!({ "operations": operations })),
                        Some(after),
                    );
                }
            }
            Step::Outside(edit) => {
                model.edit(edit);
                match model.files[edit.file] {
                    Some(lines) => project.write(PATHS[edit.file], content(edit.file, lines)),
                    None => drop(std::fs::remove_file(project.path(PATHS[edit.file]))),
                }
            }
            Step::Undo(index) if !model.mutations.is_empty() => {
                let mutation = index.get(&model.mutations);
                let (reply, expected) = (server.undo(&mutation.id), model.undone(mutation));
                model.settle(&reply, expected);
            }
            Step::Restore(index) if !model.checkpoints.is_empty() => {
                let (id, saved, since) = index.get(&model.checkpoints).clone();
                let reply = server
                    .call("checkpoint_write", json!({ "action": "restore", "checkpointId": id }));
                model.settle(&reply, model.restored(saved, since));
            }
            Step::Checkpoint => {
                let id =
                    server.ok("checkpoint_write", json!({ "action": "create" }))["checkpointId"]
                        .take();
                model.checkpoints.push((id, model.files, model.mutations.len()));
            }
            Step::Restart => server = project.serve(&[]),
            Step::Undo(_) | Step::Restore(_) => {}
        }

        let files = project.snapshot().into_iter().filter(|(_, (_, bytes))| !bytes.is_empty());
        let on_disk: BTreeMap<_, _> =
            files.map(|(path, (_, bytes))| (path, text(&bytes))).collect();
        let expected = (0..PATHS.len())
            .filter_map(|file| Some((PATHS[file].into(), content(file, model.files[file]?))));
        assert_eq!(on_disk, expected.collect());
    }
}

#[test]
fn no_series_of_patches_edits_undos_and_restores_loses_a_byte() {
    proptest!(seeded(40), |(steps in steps())| play(steps));
}
