//! Compares two texts line by line.

use std::ops::Range;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp, DiffTag};
use workgate_workspace::git::DiffContext;

/// A comparison that takes longer than this still gives a correct diff, but not the shortest one.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// A run of adjacent lines in which two texts differ, as a range of bytes in each text.
pub(crate) struct DifferingLines {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Compares two texts line by line, and returns the runs of lines that differ, in order.
pub(crate) fn differing_lines(old: &[u8], new: &[u8]) -> Vec<DifferingLines> {
    // A replacement calls this for each of its matches, and most are within one line.
    if old != new && !old.contains(&b'\n') && !new.contains(&b'\n') {
        return vec![DifferingLines { old: 0..old.len(), new: 0..new.len() }];
    }

    let old_lines: Vec<_> = old.lines_with_terminator().collect();
    let new_lines: Vec<_> = new.lines_with_terminator().collect();
    let byte_length = |lines: &[&[u8]]| lines.iter().map(|line| line.len()).sum::<usize>();

    let mut differences: Vec<DifferingLines> = Vec::new();
    let mut old_bytes = 0..0;
    let mut new_bytes = 0..0;
    for step in compare_lines(&old_lines, &new_lines) {
        old_bytes = old_bytes.end..old_bytes.end + byte_length(&old_lines[step.old_range()]);
        new_bytes = new_bytes.end..new_bytes.end + byte_length(&new_lines[step.new_range()]);
        if step.tag() == DiffTag::Equal {
            continue;
        }

        if let Some(last) = differences.last_mut()
            && last.old.end == old_bytes.start
        {
            last.old.end = old_bytes.end;
            last.new.end = new_bytes.end;
        } else {
            differences.push(DifferingLines { old: old_bytes.clone(), new: new_bytes.clone() });
        }
    }
    differences
}

/// Returns the lines that each hunk of the usual diff covers in the two texts, in order.
pub(crate) fn hunk_ranges(old: &[u8], new: &[u8]) -> Vec<DifferingLines> {
    let old_lines: Vec<_> = old.lines_with_terminator().collect();
    let new_lines: Vec<_> = new.lines_with_terminator().collect();
    let offset = |lines: &[&[u8]], count: usize| lines[..count].iter().map(|line| line.len()).sum();

    let groups =
        similar::group_diff_ops(compare_lines(&old_lines, &new_lines), DiffContext::USUAL.0);
    let hunks = groups.iter().filter_map(|steps| {
        let (first, last) = steps.first().zip(steps.last())?;
        Some(DifferingLines {
            old: offset(&old_lines, first.old_range().start)
                ..offset(&old_lines, last.old_range().end),
            new: offset(&new_lines, first.new_range().start)
                ..offset(&new_lines, last.new_range().end),
        })
    });
    hunks.collect()
}

pub(super) fn compare_lines<T: Eq + Ord + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    let deadline = Instant::now() + DIFF_TIMEOUT;
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline))
}
