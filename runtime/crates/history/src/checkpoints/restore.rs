//! Brings files back to a checkpoint. Only what recorded mutations did is taken back; what the
//! user did since is a conflict, or, for a file that they created, is left alone.

use std::collections::{BTreeMap, HashMap};

use rusqlite::Connection;
use workgate_base::error::{Code, Error, Result};
use workgate_base::risk::Category;
use workgate_base::wording;
use workgate_workspace::WorkspacePath;

use super::{Checkpoint, Checkpoints, Extent, generations};
use crate::edit::{Content, Mode, Mutation, Plan, Requester, Target};
use crate::store::operations::changes_after;
use crate::store::{Change, Node, blobs};

/// Bounds the search for a file's first name, which equal contents can lead in a circle.
const MOST_MOVES: usize = 100;

/// The states that paths are to go back to.
#[derive(Default)]
pub struct Reversal {
    pub targets: BTreeMap<WorkspacePath, Target>,
    /// Each with why it is one, and the state that `force` would give it.
    conflicts: Vec<(WorkspacePath, String, Node)>,
}

impl Checkpoints {
    /// With `paths`, only what lies under them.
    pub fn restore(
        &self,
        requester: &dyn Requester,
        id: &str,
        paths: &[WorkspacePath],
        force: bool,
        mode: Mode,
    ) -> Result<Mutation> {
        let checkpoint = self.store.read(|db| Checkpoint::get(db, id))?;
        if let Extent::Whole(_) = checkpoint.extent {
            self.refresh(requester.context())?;
        }
        let paths = self.real_paths(paths)?;

        self.editor.transact(requester, &format!("restore {id}"), mode, |plan| {
            // Read again, since it may have been pruned while the lock was free.
            let (saved, histories) =
                plan.store.read(|db| Checkpoint::get(db, id)?.what_may_differ(db))?;
            let is_known = |path: &WorkspacePath| {
                plan.workspace.exists(path) || saved.keys().any(|saved| saved.is_within(path))
            };
            if let Some(unknown) = paths.iter().find(|path| !is_known(path)) {
                return Err(unknown_path(unknown, "the checkpoint or the workspace"));
            }

            let mut reversal = Reversal::default();
            for (path, then) in saved {
                if path.is_selected_by(&paths) && path.is_selected_by(checkpoint.paths()) {
                    let history = histories.get(&path).map_or(&[][..], Vec::as_slice);
                    reversal.consider(plan, &path, then, history)?;
                }
            }
            reversal.move_back_strays(plan, &histories)?;
            reversal.carry_out(plan, force)
        })
    }
}

type Histories = HashMap<WorkspacePath, Vec<Change>>;

impl Checkpoint {
    /// The saved state of each path that may have changed, and the recorded changes to it.
    fn what_may_differ(
        &self,
        db: &Connection,
    ) -> Result<(BTreeMap<WorkspacePath, Node>, Histories)> {
        let mut histories = Histories::new();
        for change in changes_after(db, self.follows)? {
            histories.entry(change.path.clone()).or_default().push(change);
        }

        let mut saved = BTreeMap::new();
        if let Extent::Whole(generation) = self.extent {
            for path in
                generations::paths_changed_since(db, generation)?.iter().chain(histories.keys())
            {
                saved.insert(path.clone(), generations::node_at(db, generation, path)?);
            }
        } else {
            saved.extend(histories.keys().map(|path| (path.clone(), Node::Absent)));
            saved.extend(self.entries(db)?);
        }
        Ok((saved, histories))
    }
}

impl Reversal {
    pub fn conflict(&mut self, path: &WorkspacePath, reason: String, forced: Node) {
        self.conflicts.push((path.clone(), reason, forced));
    }

    pub fn carry_out(mut self, plan: &mut Plan<'_>, force: bool) -> Result<()> {
        if force {
            let paths = wording::some_of(self.conflicts.iter().map(|conflict| &conflict.0), 10);
            let effect = match self.conflicts.len() {
                0 => "goes back by force, although nothing conflicts".to_owned(),
                _ => format!(
                    "overwrites later edits to {paths}; they are kept, so this can be undone"
                ),
            };
            plan.flag(Category::DestructiveChange, effect);
            let forced =
                self.conflicts.drain(..).map(|(path, _, node)| (path, Target::stored(node)));
            self.targets.extend(forced);
        } else if !self.conflicts.is_empty() {
            let reasons = self.conflicts.iter().map(|(path, reason, _)| format!("{path} {reason}"));
            return Err(conflict(&wording::some_of(reasons, 20)));
        }
        self.leave_out_what_is_gone(plan)?;

        // Deepest first, so that a folder is empty by the time that it is looked at.
        for (path, target) in self.targets.iter().rev() {
            let now = plan.node(path)?;
            let is_in_the_way =
                now.is_leaf() || (!target.node.is_folder() && plan.is_empty_folder(path)?);
            if is_in_the_way {
                plan.remove(path)?;
            }
        }
        for (path, target) in self.targets.into_iter().filter(|(_, target)| target.node.exists()) {
            if target.node.is_leaf() && plan.node(&path)?.is_folder() {
                return Err(conflict(&format!("{path} is now a folder with other files in it")));
            }
            plan.set(&path, target).map_err(|error| match error.code {
                Code::AlreadyExists => conflict(&error.message),
                _ => error,
            })?;
        }
        Ok(())
    }

    fn consider(
        &mut self,
        plan: &mut Plan<'_>,
        path: &WorkspacePath,
        then: Node,
        history: &[Change],
    ) -> Result<()> {
        let was_made_by_the_user =
            !then.exists() && history.first().is_none_or(|first| first.before.exists());
        if then.is_opaque() || was_made_by_the_user {
            return Ok(());
        }
        let current = plan.target(path)?;
        if current.node == then {
            return Ok(());
        }

        // Each mutation must have found the path as the one before had left it.
        let is_same = |a: &Node, b: &Node| a == b || (a.is_folder() && b.is_folder());
        let explained = history.iter().try_fold(&then, |state, change| {
            is_same(state, &change.before).then_some(&change.after)
        });
        if explained.is_some_and(|state| is_same(state, &current.node)) {
            self.targets
                .insert(path.clone(), Target { origin: current.origin, ..Target::stored(then) });
        } else if then.is_leaf() || current.node.is_leaf() {
            self.conflict(path, "was changed outside Workgate".to_owned(), then);
        }
        Ok(())
    }

    /// A file that was only moved must not vanish because its first name is not restored: the user
    /// may have made it since the checkpoint, or that name may lie outside of what is restored.
    fn move_back_strays(&mut self, plan: &mut Plan<'_>, histories: &Histories) -> Result<()> {
        let removals = histories.values().flatten().filter(|change| !change.after.is_leaf());
        let mut losers = HashMap::<&Node, Vec<&WorkspacePath>>::new();
        for change in removals.filter(|change| change.before.is_leaf()) {
            losers.entry(&change.before).or_default().push(&change.path);
        }
        let is_original = |path: &&WorkspacePath| histories[*path][0].before.is_leaf();
        let earlier_name = |path: &&WorkspacePath| {
            let others = losers.get(&histories[*path][0].after)?.iter().copied();
            others.filter(|other| other != path).max_by_key(|other| (is_original(other), *other))
        };

        let mut strays = Vec::new();
        for (path, _) in self.targets.iter().filter(|(_, target)| !target.node.exists()) {
            let names = std::iter::successors(Some(path), earlier_name);
            if let Some(first) = names.take(MOST_MOVES).find(is_original)
                && !self.targets.contains_key(first)
                && !plan.node(first)?.exists()
            {
                strays.push((first.clone(), plan.target(path)?));
            }
        }
        self.targets.extend(strays);
        Ok(())
    }

    /// What was too large or too special to keep cannot come back, but the rest can.
    fn leave_out_what_is_gone(&mut self, plan: &mut Plan<'_>) -> Result<()> {
        let mut gone = Vec::new();
        for (path, target) in &self.targets {
            let is_available = match (&target.node, &target.content) {
                (Node::Opaque { .. }, Content::Stored) => false,
                (Node::File { hash, .. }, Content::Stored) => {
                    plan.store.read(|db| blobs::contains(db, *hash))?
                }
                _ => true,
            };
            gone.extend((!is_available).then(|| path.clone()));
        }
        if !gone.is_empty() {
            self.targets.retain(|path, _| gone.binary_search(path).is_err());
            plan.note(format!(
                "Not brought back, as it was not kept: {}.",
                wording::some_of(gone, 10)
            ));
        }
        Ok(())
    }
}

pub fn unknown_path(path: &WorkspacePath, place: &str) -> Error {
    Error::new(
        Code::NotFound,
        format!("{path} is not in {place}"),
        "`paths` takes names of files and folders, not patterns.",
    )
}

fn conflict(reasons: &str) -> Error {
    Error::new(
        Code::Conflict,
        format!("nothing was changed, because {reasons}"),
        "If a later mutation made those edits, undo that first; operation_read lists them. Else \
         edit the files by hand, or take back only others with `paths`. \
         force: true overwrites the later edits, and needs the user's approval.",
    )
}
