//! Parses patches that are given as text, in either of the two forms that models write: a unified
//! diff, or an envelope that opens with `*** Begin Patch`. Both become the same operations.

mod envelope;
mod unified;

use workgate_base::error::{Error, Result};
use workgate_workspace::Workspace;

use super::PatchOperation;
use super::hunks::{Hunk, HunkLine, Sign};

/// Returns the operations of a patch, in the order in which they are to be applied.
pub fn parse(workspace: &Workspace, patch: &str) -> Result<Vec<PatchOperation>> {
    let lines = split_lines(patch);

    // The patch may follow some prose, so its first header decides which form it has.
    let first_header = lines.iter().find(|line| starts_with_any(line, &["*** ", "diff ", "--- "]));
    let operations = if first_header.is_some_and(|header| header.starts_with("*** ")) {
        envelope::parse(workspace, &lines)?
    } else {
        unified::parse(workspace, &lines)?
    };

    if operations.is_empty() {
        return Err(Error::invalid(
            "the patch names no file to change",
            "Give a unified diff (--- a/path, +++ b/path, @@ hunks), or an envelope \
             (*** Begin Patch, *** Update File: path, @@ hunks, *** End Patch).",
        ));
    }
    Ok(operations)
}

/// Splits a patch into lines, without its BOM and its own line ends.
fn split_lines(patch: &str) -> Vec<&str> {
    let patch = patch.strip_prefix('\u{feff}').unwrap_or(patch);
    let patch = patch.strip_suffix('\n').unwrap_or(patch);
    let mut lines: Vec<&str> = patch.split('\n').collect();

    // A header that ends with a CR shows that the patch itself was saved with CRLF. Otherwise a CR
    // is part of the file's line, and stays.
    let first_header = lines.iter().find(|line| starts_with_any(line, &["@@", "*** ", "diff "]));
    if first_header.is_some_and(|header| header.ends_with('\r')) {
        for line in &mut lines {
            *line = line.strip_suffix('\r').unwrap_or(line);
        }
    }
    lines
}

/// Adds a line of a hunk's body to the hunk. Returns false if the line cannot be part of a body.
fn add_line(hunk: &mut Hunk, line: &str) -> bool {
    let sign = match line.bytes().next() {
        // Editors and models drop the space before an empty line of context.
        None | Some(b' ') => Sign::Context,
        Some(b'-') => Sign::Removed,
        Some(b'+') => Sign::Added,
        Some(b'\\') => {
            // This is the marker "\ No newline at end of file", whose words may be in any language.
            if let Some(previous) = hunk.lines.last_mut()
                && previous.text.ends_with('\n')
            {
                previous.text.pop();
            }
            return true;
        }
        Some(_) => return false,
    };

    let text = format!("{}\n", line.get(1..).unwrap_or_default());
    hunk.lines.push(HunkLine { sign, text });
    true
}

/// Drops the empty lines after a hunk, which separate it from what follows and are not context.
fn without_trailing_blanks<'a, 'b>(lines: &'a [&'b str]) -> &'a [&'b str] {
    let blanks = lines.iter().rev().take_while(|line| line.is_empty()).count();
    &lines[..lines.len() - blanks]
}

fn starts_with_any(line: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| line.starts_with(prefix))
}

/// Returns the error for a line of the patch. `line_index` counts from 0.
fn malformed(line_index: usize, problem: &str) -> Error {
    Error::invalid(
        format!("line {} of the patch: {problem}", line_index + 1),
        "In a hunk, each line begins with a space (context), - (removed) or + (added).",
    )
}
