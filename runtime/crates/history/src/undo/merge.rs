//! Takes one change out of a text that has been edited since. Unlike git's merge, this one lets
//! edits to neighbouring lines stand side by side.

use bstr::ByteSlice;
use workgate_workspace::text::Text;
use workgate_workspace::{ByteEdit, WorkspacePath, splice};

use crate::edit::line_diff::differing_lines;

/// Merges three versions of a file: `base` as the change left it, `undone` as it was before the
/// change, and `current` as it is now. Fails with the number of the first line that both `undone`
/// and `current` change, or with `None` if the files are not text.
pub(crate) fn merge(
    path: &WorkspacePath,
    [base, undone, current]: [&[u8]; 3],
) -> Result<Vec<u8>, Option<usize>> {
    let decode = |bytes| Text::new(path, bytes, None).map_err(|_| None);
    let base = decode(base)?;
    let undone = decode(undone)?;
    let mut current = decode(current)?;

    let mut edits = Vec::new();
    for side in [&undone.body, &current.body] {
        let differences = differing_lines(&base.body, side).into_iter();
        edits.extend(differences.map(|difference| ByteEdit {
            range: difference.old,
            replacement: side[difference.new].to_vec(),
        }));
    }
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    edits.dedup();

    for [first, second] in edits.array_windows() {
        // Two insertions at one place have no right order, and nothing can follow a last line
        // that has no end.
        let is_unterminated = first.replacement.last().is_some_and(|last| *last != b'\n');
        if second.range.start < first.range.end || first.range == second.range || is_unterminated {
            return Err(Some(base.body[..first.range.start].lines().count() + 1));
        }
    }
    current.format = merge_property(base.format, undone.format, current.format);
    current.body = splice(&base.body, edits);
    current.into_bytes().map_err(|_| None)
}

/// Merges a property such as a file's mode. The undo takes it back unless it has changed since.
pub(crate) fn merge_property<T: PartialEq>(base: T, undone: T, current: T) -> T {
    if current == base { undone } else { current }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(base: &str, undone: &str, current: &str) -> Result<String, Option<usize>> {
        let merged =
            merge(&WorkspacePath::root().child("f"), [base, undone, current].map(str::as_bytes))?;
        Ok(String::from_utf8(merged).unwrap())
    }

    #[test]
    fn edits_to_other_lines_survive_even_next_door() {
        assert_eq!(check("A\nb\nc\n", "a\nb\nc\n", "A\nB\nc\n").unwrap(), "a\nB\nc\n");
        assert_eq!(
            check("a\nnew\nb\n", "a\nb\n", "top\na\nnew\nb\nend").unwrap(),
            "top\na\nb\nend"
        );
    }

    #[test]
    fn edits_to_the_same_line_or_place_conflict() {
        assert_eq!(check("a\nB\n", "a\nb\n", "a\nmine\n"), Err(Some(2)));
        assert_eq!(check("a\nc\n", "a\nb\nc\n", "a\nmine\nc\n"), Err(Some(2)));
        assert_eq!(check("a\n", "b", "a\nmine\n"), Err(Some(1)));
        assert_eq!(check("a\0", "b\0", "a\0\nc"), Err(None));
    }
}
