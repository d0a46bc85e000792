//! Shows changes as git would, so that `git apply` and `apply_patch` can read them back.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use bstr::ByteSlice;
use workgate_base::wording;
use workgate_workspace::git::quoting::{diff_header, quote};
use workgate_workspace::git::{DiffContext, FileDiff, FileStatus};
use workgate_workspace::{Workspace, WorkspacePath, text};

use super::line_diff::compare_lines;
use crate::store::{Change, PathState};

const TOO_LARGE_TO_SHOW: &str = "The change is too large to show.\n";

/// A file as it is before or after a change.
#[derive(Clone, Copy)]
struct Side<'a> {
    path: &'a WorkspacePath,
    state: &'a PathState,
}

/// Returns one diff for each changed file, where the two halves of a rename count as one file.
/// `load` gives the content that a path has in a state, or `None` if that is not available.
pub fn describe(
    workspace: &Workspace,
    changes: &[Change],
    context: DiffContext,
    load: impl Fn(&WorkspacePath, &PathState) -> Option<Vec<u8>>,
) -> Vec<FileDiff> {
    describe_with_moves(workspace, changes, &find_renames(changes), context, load).collect()
}

/// Works like [`describe`], for a caller that knows which files were moved, edited or not. `moves`
/// maps each new path to the old one. Each diff is made when it is asked for.
pub(crate) fn describe_with_moves(
    workspace: &Workspace,
    changes: &[Change],
    moves: &HashMap<&WorkspacePath, &WorkspacePath>,
    context: DiffContext,
    load: impl Fn(&WorkspacePath, &PathState) -> Option<Vec<u8>>,
) -> impl Iterator<Item = FileDiff> {
    let old_names: HashSet<&WorkspacePath> = moves.values().copied().collect();
    let (sources, targets): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| old_names.contains(&change.path));
    let sources: HashMap<_, _> = sources.into_iter().map(|change| (&change.path, change)).collect();
    let is_too_large = move |side: &Side<'_>| {
        side.state.is_opaque() || side.state.size() > Some(workspace.settings.max_file_size.0)
    };

    targets.into_iter().filter(|change| change.affects_a_file()).map(move |change| {
        let source = moves.get(&change.path).and_then(|old| sources.get(old)).unwrap_or(&change);
        let old = Side { path: &source.path, state: &source.before };
        let new = Side { path: &change.path, state: &change.after };
        let moved_from = (old.path != new.path).then(|| old.path.clone());

        let header = diff_header(old.path.as_bytes(), new.path.as_bytes());
        let mut patch = format!("{}\n", header.to_str_lossy());
        let mut status = write_modes(&mut patch, old.state, new.state);
        if moved_from.is_some() {
            let _ = writeln!(patch, "rename from {}", quoted_path("", old.path));
            let _ = writeln!(patch, "rename to {}", quoted_path("", new.path));
            status = FileStatus::Renamed;
        }

        let has_same_content = old.state == new.state
            || (old.state.hash().is_some() && old.state.hash() == new.state.hash());
        if !has_same_content && (is_too_large(&old) || is_too_large(&new)) {
            patch.push_str(TOO_LARGE_TO_SHOW);
        } else if !has_same_content {
            write_hunks(&mut patch, [old, new], context, &load);
        }
        FileDiff::new(workspace, (moved_from, change.path.clone()), status, patch)
    })
}

/// Collects diffs whose patches have about `max_bytes` in all. Each that does not fit keeps only
/// its counts and its first line.
pub(crate) fn abridged(files: impl Iterator<Item = FileDiff>, max_bytes: usize) -> Vec<FileDiff> {
    let mut room = max_bytes;
    let abridge = |mut file: FileDiff| {
        match room.checked_sub(file.patch.len()) {
            Some(rest) => room = rest,
            None => {
                let header = file.patch.lines().next().unwrap_or_default();
                file.patch = format!("{header}\n{TOO_LARGE_TO_SHOW}");
            }
        }
        file
    };
    files.map(abridge).collect()
}

/// Finds the renames among some changes, and maps each new path to the old one. A file counts as
/// renamed if it appeared in exactly the state in which another file disappeared.
pub fn find_renames(changes: &[Change]) -> HashMap<&WorkspacePath, &WorkspacePath> {
    // Each list is in reverse order, so that its earliest path is taken from the end.
    let mut removed = HashMap::<&PathState, Vec<&WorkspacePath>>::new();
    for change in changes.iter().rev() {
        if change.before.is_leaf() && !change.after.is_leaf() {
            removed.entry(&change.before).or_default().push(&change.path);
        }
    }

    let mut renames = HashMap::new();
    for change in changes {
        if !change.before.is_leaf()
            && let Some(candidates) = removed.get_mut(&change.after)
            && !candidates.is_empty()
        {
            // Among equal files, one with the same name is the likeliest source.
            let same_name = candidates.iter().rposition(|path| path.name() == change.path.name());
            let index = same_name.unwrap_or(candidates.len() - 1);
            renames.insert(&change.path, candidates.remove(index));
        }
    }
    renames
}

/// Sums some diffs up in one line, such as "3 files (+41 −7): a, b, c".
pub fn summarize(files: &[FileDiff]) -> String {
    match wording::list_at_most(files.iter().map(|file| &file.path), 10) {
        paths if paths.is_empty() => tally(files),
        paths => format!("{}: {paths}", tally(files)),
    }
}

/// Counts the files and lines of some diffs, as in "3 files (+41 −7)".
pub fn tally(files: &[FileDiff]) -> String {
    let (additions, deletions) = line_totals(files);
    format!("{} (+{additions} −{deletions})", wording::count(files.len(), "file"))
}

/// Returns the number of added lines and the number of deleted lines in all the diffs.
pub fn line_totals(files: &[FileDiff]) -> (usize, usize) {
    let additions = files.iter().map(|file| file.additions).sum();
    let deletions = files.iter().map(|file| file.deletions).sum();
    (additions, deletions)
}

/// Returns the text that a diff shows for one side of a change. There is none for a file that is
/// binary or not available.
fn text_of(
    path: &WorkspacePath,
    state: &PathState,
    load: &impl Fn(&WorkspacePath, &PathState) -> Option<Vec<u8>>,
) -> Option<String> {
    match state {
        PathState::Absent | PathState::Folder { .. } => Some(String::new()),
        PathState::Link { target } => Some(target.display().to_string()),
        PathState::File { .. } => {
            let bytes = load(path, state)?;
            let decoded = text::readable(&bytes)?.into_owned();
            // UTF-8 is shown byte for byte, with its BOM, or git could not apply the diff.
            Some(String::from_utf8(bytes).unwrap_or(decoded))
        }
        PathState::Opaque { .. } => None,
    }
}

/// Writes the header lines about a file's mode, if any are needed, and returns the file's status.
fn write_modes(patch: &mut String, old: &PathState, new: &PathState) -> FileStatus {
    let (header, status) = match (git_mode(old), git_mode(new)) {
        (None, Some(new)) => (format!("new file mode {new}\n"), FileStatus::Added),
        (Some(old), None) => (format!("deleted file mode {old}\n"), FileStatus::Deleted),
        (Some(old), Some(new)) if old != new => {
            (format!("old mode {old}\nnew mode {new}\n"), FileStatus::Modified)
        }
        _ => (String::new(), FileStatus::Modified),
    };
    patch.push_str(&header);
    status
}

/// Writes the `---` and `+++` lines and the hunks. If either side has no text, it writes git's line
/// for binary files instead.
fn write_hunks(
    patch: &mut String,
    [old, new]: [Side<'_>; 2],
    context: DiffContext,
    load: &impl Fn(&WorkspacePath, &PathState) -> Option<Vec<u8>>,
) {
    let old_label = side_label("a/", old.path, old.state);
    let new_label = side_label("b/", new.path, new.state);
    let [Some(old_text), Some(new_text)] =
        [old, new].map(|side| text_of(side.path, side.state, load))
    else {
        let _ = writeln!(patch, "Binary files {old_label} and {new_label} differ");
        return;
    };

    let old_lines: Vec<_> = old_text.split_inclusive('\n').collect();
    let new_lines: Vec<_> = new_text.split_inclusive('\n').collect();
    let hunks = similar::group_diff_ops(compare_lines(&old_lines, &new_lines), context.0);
    if !hunks.is_empty() {
        let _ = write!(patch, "--- {old_label}\n+++ {new_label}\n");
    }

    for hunk in hunks {
        let _ = writeln!(patch, "{}", similar::udiff::UnifiedHunkHeader::new(&hunk));
        for line in hunk.iter().flat_map(|step| step.iter_changes(&old_lines, &new_lines)) {
            let _ = write!(patch, "{}{}", line.tag(), line.value());
            if !patch.ends_with('\n') {
                patch.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
}

/// Returns the mode that git would record, or `None` where git sees no file.
fn git_mode(state: &PathState) -> Option<&'static str> {
    match state {
        PathState::Absent | PathState::Folder { .. } => None,
        PathState::Link { .. } => Some("120000"),
        PathState::File { mode, .. } if mode & 0o100 != 0 => Some("100755"),
        PathState::File { .. } | PathState::Opaque { .. } => Some("100644"),
    }
}

/// Returns the name that a diff gives to one side of a change.
fn side_label(prefix: &str, path: &WorkspacePath, state: &PathState) -> String {
    if state.is_leaf() { quoted_path(prefix, path) } else { "/dev/null".to_owned() }
}

fn quoted_path(prefix: &str, path: &WorkspacePath) -> String {
    quote(&[prefix.as_bytes(), path.as_bytes()].concat()).to_str_lossy().into_owned()
}
