//! Changes a repository's refs, stash list and index. No file of the work tree is touched, and no
//! hook or filter runs.

use bstr::{ByteSlice, ByteVec};
use workgate_base::error::{Code, Error, Result};
use workgate_workspace::git::Git;

use super::{HEAD, STASH, read};
use crate::store::repositories::{GitChange, GitPart};

const REFLOG_MESSAGE: &str = "workgate: undo";

/// What to do about a ref or an index entry that has neither its old value nor its new one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfMoved {
    Fail,
    LeaveAlone,
}

/// Carries out changes to one part of one repository. Those that are done already are passed over,
/// so an interrupted run can be repeated.
pub(crate) fn apply(git: &Git<'_>, changes: &[GitChange], if_moved: IfMoved) -> Result<()> {
    let part = changes[0].part;
    let items = read::items(git, part)?;

    let mut due = Vec::new();
    for change in changes {
        let current = items.get(&change.name).cloned().unwrap_or_default();
        if current == change.after {
            continue;
        }
        if current == change.before
            || (if_moved == IfMoved::LeaveAlone && is_half_done(change, &current))
        {
            due.push(GitChange { before: current, ..change.clone() });
        } else if if_moved == IfMoved::Fail {
            let message = format!("{change} was changed just now, so nothing was done");
            return Err(Error::new(
                Code::Conflict,
                message,
                "Look at the repository, and try again.",
            ));
        }
    }

    match part {
        _ if due.is_empty() => Ok(()),
        GitPart::Refs => write_refs(git, &due),
        GitPart::Index => write_index(git, &due),
    }
}

/// Whether this is a stash list on the way from one value to the other, which takes several steps.
fn is_half_done(change: &GitChange, current: &[u8]) -> bool {
    change.name == STASH
        && (change.before.starts_with(current) || change.after.starts_with(current))
}

fn write_refs(git: &Git<'_>, changes: &[GitChange]) -> Result<()> {
    // Deletions are a transaction of their own, as `a/b` cannot be made in the one that deletes
    // `a`.
    let mut deletions = Vec::new();
    let mut updates = Vec::new();
    for change in changes.iter().filter(|change| change.name != HEAD && change.name != STASH) {
        let GitChange { name, before, after, .. } = change;
        let (transaction, words) = match (before.is_empty(), after.is_empty()) {
            (_, true) => (&mut deletions, vec![&b"delete"[..], name, before]),
            (true, _) => (&mut updates, vec![&b"create"[..], name, after]),
            _ => (&mut updates, vec![&b"update"[..], name, after, before]),
        };
        transaction.push_str(bstr::join(" ", words));
        transaction.push(b'\n');
    }
    for transaction in [deletions, updates].iter().filter(|lines| !lines.is_empty()) {
        git.plumbing(&["update-ref", "-m", REFLOG_MESSAGE, "--stdin"], transaction)?;
    }

    for change in changes {
        if change.name == HEAD {
            write_head(git, &change.after.to_str_lossy())?;
        } else if change.name == STASH {
            write_stashes(git, change)?;
        }
    }
    Ok(())
}

fn write_head(git: &Git<'_>, value: &str) -> Result<()> {
    let arguments = match value.strip_prefix("ref: ") {
        Some(branch) => vec!["symbolic-ref", "-m", REFLOG_MESSAGE, HEAD, branch],
        None => vec!["update-ref", "-m", REFLOG_MESSAGE, "--no-deref", HEAD, value],
    };
    git.plumbing(&arguments, b"").map(drop)
}

/// Git can add a stash only at the top, so those above the first difference are stored anew.
fn write_stashes(git: &Git<'_>, change: &GitChange) -> Result<()> {
    let unchanged =
        change.before.lines().zip(change.after.lines()).take_while(|(old, new)| old == new).count();
    for _ in change.before.lines().skip(unchanged) {
        git.plumbing(&["stash", "drop", "-q"], b"")?;
    }
    for stash in change.after.lines().skip(unchanged) {
        let stash = stash.to_str_lossy();
        let (id, message) = stash.split_once(' ').unwrap_or((&stash, ""));
        git.plumbing(&["stash", "store", "-q", "-m", message, id], b"")?;
    }
    Ok(())
}

fn write_index(git: &Git<'_>, changes: &[GitChange]) -> Result<()> {
    let mut removals = Vec::new();
    let mut additions = Vec::new();
    let mut outside_sparse_checkout = Vec::new();
    for GitChange { name, before, after, .. } in changes {
        // The mode 0 removes all of a path's stages. Git wants an id there, but does not use it.
        if let Some(id) = before.fields().nth(2) {
            removals.push_str([b"0 ", id, b"\t", name, b"\0"].concat());
        }
        for (flags, stage) in after.lines().filter_map(|line| line.split_once_str(" ")) {
            additions.push_str([stage, b"\t", name, b"\0"].concat());
            if flags.eq_ignore_ascii_case(b"S") {
                outside_sparse_checkout.push_str([&name[..], b"\0"].concat());
            }
        }
    }

    let entries = [removals, additions].concat();
    git.plumbing_without_filters(&["update-index", "-z", "--index-info"], &entries)?;
    if !outside_sparse_checkout.is_empty() {
        let arguments = ["update-index", "--skip-worktree", "-z", "--stdin"];
        git.plumbing_without_filters(&arguments, &outside_sparse_checkout)?;
    }
    Ok(())
}
