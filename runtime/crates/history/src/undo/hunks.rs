//! Takes back some hunks of one file's diff.

use bstr::ByteSlice;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::text::Text;
use workgate_workspace::{ByteEdit, WorkspacePath, splice};

use super::files::{self, merge_into};
use super::reversal::Reversal;
use crate::edit::{Plan, line_diff};
use crate::range::{NetChange, moves};
use crate::store::Change;

/// Reverses the hunks with these numbers, which count from 1 in the diff of the one file in
/// `paths`.
pub(super) fn reverse(
    plan: &mut Plan<'_>,
    net: &NetChange,
    paths: &[WorkspacePath],
    numbers: &[usize],
    reversal: &mut Reversal,
) -> Result<()> {
    let (source, change) = only_file(net, paths)?;
    let path = &change.path;
    if net.is_mixed(path) || net.is_mixed(&source.path) {
        reversal.add_conflict(path, "has edits of others in the same lines".to_owned());
    }

    let contents = plan
        .store
        .read(|db| Ok([&source.before, &change.after].map(|state| net.content(db, state))))?;
    let [Some(old), Some(new)] = contents else {
        refuse_unknown_numbers(path, numbers, 1)?;
        return reverse_whole_file(plan, net, change, reversal);
    };

    // The diff shows UTF-8 byte for byte, so a BOM that has come or gone makes a hunk there.
    let without_hunks = if old.is_utf8() && new.is_utf8() && !new.contains(&0) {
        without_hunks(path, &old, &new, numbers)?
    } else {
        let old_text = Text::new(path, &old, None)?;
        let mut text = Text::new(path, &new, None)?;
        text.body = without_hunks(path, &old_text.body, &text.body, numbers)?;
        text.into_bytes()?
    };

    let entry = match merge_into(plan, path, &new, &without_hunks)? {
        Ok(merged) => merged,
        Err(reason) => {
            reversal.add_conflict(path, reason);
            plan.planned_entry(path)?.with_bytes(without_hunks)
        }
    };
    reversal.entries.insert(path.clone(), entry);
    Ok(())
}

fn without_hunks(
    path: &WorkspacePath,
    old: &[u8],
    new: &[u8],
    numbers: &[usize],
) -> Result<Vec<u8>> {
    let hunks = line_diff::hunk_ranges(old, new);
    refuse_unknown_numbers(path, numbers, hunks.len())?;

    let chosen = hunks.into_iter().zip(1..).filter(|(_, number)| numbers.contains(number));
    let edits =
        chosen.map(|(hunk, _)| ByteEdit { range: hunk.new, replacement: old[hunk.old].to_vec() });
    Ok(splice(new, edits.collect::<Vec<_>>()))
}

/// The diff of a file that was created or deleted is a single hunk. If that is half of a move, the
/// other half goes back too.
fn reverse_whole_file(
    plan: &mut Plan<'_>,
    net: &NetChange,
    change: &Change,
    reversal: &mut Reversal,
) -> Result<()> {
    let moves =
        plan.store.read(|db| Ok(moves::find(db, &net.changes, |path| *path == change.path)))?;
    let halves = match moves.into_iter().find(|(new, old)| [*new, *old].contains(&&change.path)) {
        Some((new, old)) => {
            [new, old].into_iter().filter_map(|path| net.change_of(path)).cloned().collect()
        }
        None => vec![change.clone()],
    };
    files::reverse(plan, &halves, reversal)
}

/// Returns the changes to the first and to the last path of the one file that `paths` names. They
/// are the same unless it was moved.
fn only_file<'a>(net: &'a NetChange, paths: &[WorkspacePath]) -> Result<(&'a Change, &'a Change)> {
    let named: Vec<_> = net
        .changes
        .iter()
        .filter(|change| change.affects_a_file() && paths.contains(&change.path))
        .collect();
    match named[..] {
        [change] => {
            let moved =
                net.moves().into_iter().find(|(new, old)| [*new, *old].contains(&&change.path));
            let both = moved.and_then(|(new, old)| net.change_of(old).zip(net.change_of(new)));
            Ok(both.unwrap_or((change, change)))
        }
        _ => Err(Error::invalid(
            "hunks are counted in one changed file, so `paths` must name exactly one",
            format!("The changed files are: {}.", wording::list_at_most(net.files(), 20)),
        )),
    }
}

fn refuse_unknown_numbers(path: &WorkspacePath, numbers: &[usize], count: usize) -> Result<()> {
    let Some(unknown) = numbers.iter().find(|number| !(1..=count).contains(*number)) else {
        return Ok(());
    };
    Err(Error::new(
        Code::NotFound,
        format!(
            "there is no hunk {unknown}: the diff of {path} has {}",
            wording::count(count, "hunk")
        ),
        "Each `@@` line begins a hunk, and they count from 1. `workgate diff` and git_diff with \
         mode=patch show them.",
    ))
}
