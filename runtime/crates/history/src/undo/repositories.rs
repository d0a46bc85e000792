//! Plans how the refs, the stash list and the index go back.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::Repository;
use workgate_workspace::git::Git;
use workgate_workspace::git::short_id;

use super::reversal::Reversal;
use crate::History;
use crate::edit::Plan;
use crate::git::{self, HEAD, STASH, objects, read};
use crate::store::changes::{self, Cover};
use crate::store::operations::Operation;
use crate::store::repositories::{self, GitChange, GitItems, GitPart};

impl History {
    /// Adds to the plan the reverse of what the entries did in git.
    pub(super) fn reverse_in_git(
        &self,
        plan: &mut Plan<'_>,
        entries: &[Operation],
        reversal: &mut Reversal,
    ) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<GitChange>>::new();
        for change in self.changes_to_reverse(plan, entries, reversal)?.into_iter().rev() {
            groups.entry((change.repository.clone(), change.part)).or_default().push(change);
        }

        for ((folder, part), changes) in groups {
            let Some(git) = git::open(&self.workspace, &self.file_list, &folder, plan.context)
            else {
                let lost = wording::list(GitChange::describe(&changes));
                plan.note(format!("Not undone, as the repository is gone: {lost}."));
                reversal.is_incomplete = true;
                continue;
            };
            let current = read::items(&git, part)?;
            let mut planned = reverse_all(&changes, &current, reversal);
            if planned.is_empty() {
                continue;
            }

            refuse_while_unfinished(&git)?;
            leave_out_what_is_gone(&git, &mut planned, reversal)?;
            if part == GitPart::Refs {
                keep_checked_out_branch(&git, &changes, &current, &mut planned, reversal);
                keep_branches_of_worktrees(&git, &mut planned, plan);
                note_pushed_commits(&git, &changes, plan);
                name_dropped_commits(&git, &planned, reversal);
            }
            plan.git_changes.extend(planned);
        }
        Ok(())
    }

    /// Returns the entries' changes to git, oldest first. A stash is left out if it took files with
    /// it that undo cannot bring back, since it is then their only copy.
    fn changes_to_reverse(
        &self,
        plan: &mut Plan<'_>,
        entries: &[Operation],
        reversal: &mut Reversal,
    ) -> Result<Vec<GitChange>> {
        let mut all = Vec::new();
        for entry in entries {
            let mut changes = self.store.read(|db| repositories::changes(db, entry.number))?;
            let uncovered =
                self.store.read(|db| changes::with_cover(db, entry.number, Cover::NotCovered))?;
            let makes_a_stash = |change: &GitChange| {
                change.name == STASH && change.after.len() > change.before.len()
            };
            if !uncovered.is_empty() && changes.iter().any(makes_a_stash) {
                changes.retain(|change| !makes_a_stash(change));
                reversal.is_incomplete = true;
                let paths = wording::list_at_most(uncovered.iter().map(|change| &change.path), 10);
                plan.note(format!("The stash stays, as it may have the only copy of {paths}."));
            }
            all.extend(changes);
        }
        Ok(all)
    }
}

/// Returns the changes that lead from the current values to those before `newest_first`.
fn reverse_all(
    newest_first: &[GitChange],
    current: &GitItems,
    reversal: &mut Reversal,
) -> Vec<GitChange> {
    let mut planned = BTreeMap::new();
    for change in newest_first {
        let back = planned.entry(&change.name).or_insert_with(|| {
            let value = current.get(&change.name).cloned().unwrap_or_default();
            GitChange { before: value.clone(), after: value, ..change.clone() }
        });
        if change.part == GitPart::Refs && change.name == STASH {
            back.after = merge_stashes(change, &back.after);
            continue;
        }
        if back.after != change.after && back.after != change.before {
            let reason =
                if change.part == GitPart::Refs { "has moved since" } else { "has changed since" };
            reversal.add_conflict(change, reason.to_owned());
        }
        back.after = change.before.clone();
    }
    planned.into_values().filter(|change| change.before != change.after).collect()
}

/// Takes one change out of the stash list. Stashes that were made or dropped since stay so.
fn merge_stashes(change: &GitChange, current: &BString) -> BString {
    let has = |list: &BString, stash: &[u8]| list.lines().any(|line| line == stash);
    let earlier =
        change.before.lines().filter(|stash| has(current, stash) || !has(&change.after, stash));
    let later =
        current.lines().filter(|stash| !has(&change.before, stash) && !has(&change.after, stash));
    bstr::join("\n", earlier.chain(later)).into()
}

/// A half-done merge or rebase keeps notes of its own, which would no longer fit the repository.
fn refuse_while_unfinished(git: &Git<'_>) -> Result<()> {
    match git.repository.unfinished_operation() {
        None | Some("bisect") => Ok(()),
        Some(command) => Err(Error::new(
            Code::Conflict,
            format!("nothing was changed, because a git {command} is in progress"),
            format!("Finish it, or run `git {command} --abort`, and then try again."),
        )),
    }
}

/// Makes a conflict of each change whose objects git has pruned. Force then undoes the others.
fn leave_out_what_is_gone(
    git: &Git<'_>,
    planned: &mut Vec<GitChange>,
    reversal: &mut Reversal,
) -> Result<()> {
    let needs: Vec<(usize, &[u8])> = planned
        .iter()
        .enumerate()
        .flat_map(|(index, change)| needed_objects(change).map(move |id| (index, id)))
        .collect();
    let ids: Vec<_> = needs.iter().map(|(_, id)| *id).collect();

    let mut gone = BTreeMap::new();
    for ((index, id), size) in needs.iter().zip(objects::sizes(git, &ids)?) {
        if size.is_none() {
            gone.insert(
                *index,
                format!("cannot go back, as git's object {} is gone", id.as_bstr()),
            );
        }
    }
    for (index, reason) in gone.into_iter().rev() {
        reversal.add_conflict(planned.remove(index), reason);
        reversal.is_incomplete = true;
    }
    Ok(())
}

fn needed_objects(change: &GitChange) -> impl Iterator<Item = &[u8]> {
    change.after.lines().filter_map(|line| {
        match (change.part, &line.fields().collect::<Vec<_>>()[..]) {
            // The commit of a submodule lies in that submodule's repository.
            (GitPart::Refs, [b"ref:", ..]) | (GitPart::Index, [_, b"160000", ..]) => None,
            (GitPart::Refs, [id, ..]) | (GitPart::Index, [_, _, id, ..]) => Some(*id),
            _ => None,
        }
    })
}

/// Makes a conflict of deleting the branch that stays checked out, which force then leaves. Only
/// the undo of a first commit may do that.
fn keep_checked_out_branch(
    git: &Git<'_>,
    changes: &[GitChange],
    current: &GitItems,
    planned: &mut Vec<GitChange>,
    reversal: &mut Reversal,
) {
    let new_head = planned.iter().find(|change| change.name == HEAD).map(|change| &change.after);
    let head = new_head.or(current.get(HEAD.as_bytes())).cloned().unwrap_or_default();
    let is_checked_out = |change: &GitChange| head.strip_prefix(b"ref: ") == Some(&change.name);

    let creation =
        changes.iter().rfind(|change| is_checked_out(change) && change.before.is_empty());
    if creation.is_some_and(|creation| objects::has_parent(git, &creation.after.to_str_lossy())) {
        for change in
            planned.extract_if(.., |change| is_checked_out(change) && change.after.is_empty())
        {
            reversal.add_conflict(change, "has been checked out since".to_owned());
            reversal.is_incomplete = true;
        }
    }
}

/// Leaves a branch that another worktree has checked out, since git would stumble over that one.
fn keep_branches_of_worktrees(git: &Git<'_>, planned: &mut Vec<GitChange>, plan: &mut Plan<'_>) {
    for top in git.repository.linked_worktrees().filter(|top| *top != git.repository.top) {
        let Some(worktree) = Repository::at(&top) else { continue };
        let head = std::fs::read(worktree.git_dir.join(HEAD)).unwrap_or_default();
        let is_deletion = |change: &mut GitChange| {
            change.after.is_empty() && head.trim().strip_prefix(b"ref: ") == Some(&change.name)
        };
        for change in planned.extract_if(.., is_deletion) {
            plan.note(format!(
                "The worktree {} and its {change} stay. `git worktree remove` takes it away.",
                top.display()
            ));
        }
    }
}

/// Says which commits force would take off the branches that have moved since.
fn name_dropped_commits(git: &Git<'_>, planned: &[GitChange], reversal: &mut Reversal) {
    for change in planned.iter().filter(|change| is_branch(change) && !change.before.is_empty()) {
        let [tip, base] = [&change.before, &change.after].map(|id| id.to_str_lossy());
        if reversal.has_conflict(change)
            && let Ok(subjects) = objects::subjects(git, &base, &tip)
            && !subjects.is_empty()
        {
            let commits =
                wording::list_at_most(subjects.iter().map(|subject| format!("{subject:?}")), 50);
            reversal.effects_of_force.push(format!("takes off {change}: {commits}"));
        }
    }
}

fn is_branch(change: &GitChange) -> bool {
    change.name.starts_with(b"refs/heads/")
}

fn note_pushed_commits(git: &Git<'_>, changes: &[GitChange], plan: &mut Plan<'_>) {
    let is_pushed = |change: &&GitChange| {
        let [base, tip] = [&change.before, &change.after].map(|id| id.to_str_lossy());
        is_branch(change)
            && !tip.is_empty()
            && !(base.is_empty() && objects::has_parent(git, &tip))
            && objects::is_pushed(git, &base, &tip).unwrap_or(false)
    };
    for change in changes.iter().filter(is_pushed) {
        let commit = short_id(&change.after.to_str_lossy()).to_owned();
        plan.note(format!(
            "Commit {commit} of {change} was already pushed, and stays on the remote."
        ));
    }
}
