//! Shows changes as git would, so that `git apply` and `apply_patch` can read them back.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp, DiffTag};
use workgate_base::wording;
use workgate_workspace::git::quoting::{diff_header, quote};
use workgate_workspace::git::{DiffContext, FileDiff, FileStatus};
use workgate_workspace::{Workspace, WorkspacePath, text};

use crate::store::{Change, Node};

/// After this, a diff is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// One diff for each file. `load` gives the content of a node, if it is to be had.
pub fn describe(
    workspace: &Workspace,
    changes: &[Change],
    context: DiffContext,
    load: impl Fn(&WorkspacePath, &Node) -> Option<Vec<u8>>,
) -> Vec<FileDiff> {
    let sources = renames(changes);
    let renamed: std::collections::HashSet<_> = sources.values().collect();
    let text_of = |path, node: &Node| match node {
        Node::Absent | Node::Folder { .. } => Some(String::new()),
        Node::Link { target } => Some(target.display().to_string()),
        Node::File { size, .. } if *size <= workspace.settings.max_file_size.0 => {
            Some(text::readable(&load(path, node)?)?.into_owned())
        }
        _ => None,
    };

    let shown =
        changes.iter().filter(|change| change.is_of_a_file() && !renamed.contains(&&change.path));
    let files = shown.map(|Change { path, before, after }| {
        let from = sources.get(path).copied();
        let mut patch = diff_header(from.unwrap_or(path).as_bytes(), path.as_bytes());
        patch.push(b'\n');
        let mut patch = patch.to_str_lossy().into_owned();

        let status = match (from, git_mode(before), git_mode(after)) {
            (Some(from), ..) => {
                let _ =
                    write!(patch, "rename from {}\nrename to {}\n", name("", from), name("", path));
                FileStatus::Renamed
            }
            (None, old_mode, new_mode) => {
                let status = write_modes(&mut patch, old_mode, new_mode);
                let label = |prefix, mode: Option<_>| {
                    mode.map_or("/dev/null".into(), |_| name(prefix, path))
                };
                let labels = [label("a/", old_mode), label("b/", new_mode)];
                if before.hash().is_none() || before.hash() != after.hash() {
                    write_hunks(
                        &mut patch,
                        labels,
                        context,
                        text_of(path, before).zip(text_of(path, after)),
                    );
                }
                status
            }
        };
        FileDiff::new(workspace, (from.cloned(), path.clone()), status, patch)
    });
    files.collect()
}

/// For each path that got the very content which another lost, that other path.
pub fn renames(changes: &[Change]) -> HashMap<&WorkspacePath, &WorkspacePath> {
    let mut gone = HashMap::<&Node, Vec<&WorkspacePath>>::new();
    for change in
        changes.iter().rev().filter(|change| change.before.is_leaf() && !change.after.is_leaf())
    {
        gone.entry(&change.before).or_default().push(&change.path);
    }

    let arrived = changes.iter().filter(|change| !change.before.is_leaf());
    let pairs = arrived.filter_map(|change| {
        let candidates = gone.get_mut(&change.after).filter(|paths| !paths.is_empty())?;
        let namesake = candidates.iter().rposition(|path| path.name() == change.path.name());
        Some((&change.path, candidates.remove(namesake.unwrap_or(candidates.len() - 1))))
    });
    pairs.collect()
}

/// "3 files (+41 −7): a, b, c".
pub fn tally(files: &[FileDiff]) -> String {
    let (additions, deletions) = totals(files);
    let paths = wording::some_of(files.iter().map(|file| &file.path), 10);
    format!("{} (+{additions} −{deletions}): {paths}", wording::count(files.len(), "file"))
}

pub fn totals(files: &[FileDiff]) -> (usize, usize) {
    files.iter().fold((0, 0), |sum, file| (sum.0 + file.additions, sum.1 + file.deletions))
}

/// Each run of lines that differs, as a range of the old bytes and one of the new.
pub fn differing_lines(old: &[u8], new: &[u8]) -> Vec<(Range<usize>, Range<usize>)> {
    let [old, new] = [old, new].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let mut differences: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    let (mut removed, mut added) = (0..0, 0..0);

    for step in compare_lines(&old, &new) {
        let length = |lines: &[&[u8]]| lines.iter().map(|line| line.len()).sum::<usize>();
        removed = removed.end..removed.end + length(&old[step.old_range()]);
        added = added.end..added.end + length(&new[step.new_range()]);
        match differences.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some(last) if last.0.end == removed.start => {
                (last.0.end, last.1.end) = (removed.end, added.end)
            }
            _ => differences.push((removed.clone(), added.clone())),
        }
    }
    differences
}

fn compare_lines<T: Eq + Ord + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        old,
        new,
        Some(Instant::now() + DIFF_TIME),
    )
}

fn write_modes(patch: &mut String, old: Option<&str>, new: Option<&str>) -> FileStatus {
    let (header, status) = match (old, new) {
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

fn write_hunks(
    patch: &mut String,
    [old_label, new_label]: [String; 2],
    context: DiffContext,
    texts: Option<(String, String)>,
) {
    let Some((old, new)) = texts else {
        let _ = writeln!(patch, "Binary files {old_label} and {new_label} differ");
        return;
    };
    let [old, new] = [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let groups = similar::group_diff_ops(compare_lines(&old, &new), context.0);
    if !groups.is_empty() {
        let _ = write!(patch, "--- {old_label}\n+++ {new_label}\n");
    }

    for group in groups {
        let _ = writeln!(patch, "{}", similar::udiff::UnifiedHunkHeader::new(&group));
        for line in group.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let _ = write!(patch, "{}{}", line.tag(), line.value());
            if !patch.ends_with('\n') {
                patch.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
}

fn git_mode(node: &Node) -> Option<&'static str> {
    match node {
        Node::Absent | Node::Folder { .. } => None,
        Node::Link { .. } => Some("120000"),
        Node::File { mode, .. } if mode & 0o100 != 0 => Some("100755"),
        Node::File { .. } | Node::Opaque { .. } => Some("100644"),
    }
}

fn name(prefix: &str, path: &WorkspacePath) -> String {
    quote(&[prefix.as_bytes(), path.as_bytes()].concat()).to_str_lossy().into_owned()
}
