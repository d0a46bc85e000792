//! Patches as text, in the two forms that models write. Both become the same operations.

mod envelope;
mod unified;

use workgate_base::error::{Error, Result};
use workgate_workspace::Workspace;

use super::Operation;
use super::hunks::{Hunk, Sign};

pub fn parse(workspace: &Workspace, patch: &str) -> Result<Vec<Operation>> {
    let patch = patch.strip_prefix('\u{feff}').unwrap_or(patch);
    let mut lines: Vec<&str> = patch.strip_suffix('\n').unwrap_or(patch).split('\n').collect();

    // Headers with a CR show that the patch itself was saved with CRLF. Otherwise a CR belongs
    // to the line of the file that it ends.
    let is_header =
        |line: &&&str| ["@@", "*** ", "diff "].iter().any(|start| line.starts_with(start));
    if lines.iter().find(is_header).is_some_and(|header| header.ends_with('\r')) {
        lines.iter_mut().for_each(|line| *line = line.strip_suffix('\r').unwrap_or(line));
    }

    let begins_a_file =
        |line: &&&str| ["*** ", "diff ", "--- "].iter().any(|start| line.starts_with(start));
    let operations = match lines.iter().find(begins_a_file) {
        Some(first) if first.starts_with("*** ") => envelope::parse(workspace, &lines)?,
        _ => unified::parse(workspace, &lines)?,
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

/// Adds a line of a hunk's body. Returns false if it is none.
fn add_line(hunk: &mut Hunk, line: &str) -> bool {
    let sign = match line.bytes().next() {
        // Editors and models drop the space before an empty line of context.
        None | Some(b' ') => Sign::Context,
        Some(b'-') => Sign::Removed,
        Some(b'+') => Sign::Added,
        Some(b'\\') => {
            // "\ No newline at end of file", in whatever language.
            if let Some((_, last)) = hunk.lines.last_mut().filter(|(_, last)| last.ends_with('\n'))
            {
                last.pop();
            }
            return true;
        }
        Some(_) => return false,
    };
    hunk.lines.push((sign, format!("{}\n", line.get(1..).unwrap_or_default())));
    true
}

/// Empty lines after a hunk separate it from what follows, and are no context.
fn without_trailing_blanks<'a, 'b>(lines: &'a [&'b str]) -> &'a [&'b str] {
    let blanks = lines.iter().rev().take_while(|line| line.is_empty()).count();
    &lines[..lines.len() - blanks]
}

fn malformed(line_index: usize, problem: &str) -> Error {
    Error::invalid(
        format!("line {} of the patch: {problem}", line_index + 1),
        "In a hunk, each line begins with a space (context), - (removed) or + (added).",
    )
}
