//! The envelope from `*** Begin Patch` to `*** End Patch`.

use workgate_base::error::{Error, Result};
use workgate_workspace::Workspace;

use super::{add_line, malformed, without_trailing_blanks};
use crate::edit::hunks::{Hunk, Sign};
use crate::edit::{Action, Operation};

const SECTIONS: [&str; 3] = ["*** Add File:", "*** Delete File:", "*** Update File:"];

pub fn parse(workspace: &Workspace, lines: &[&str]) -> Result<Vec<Operation>> {
    let end =
        lines.iter().position(|line| line.trim_end() == "*** End Patch").ok_or_else(|| {
            Error::invalid(
                "the patch has no `*** End Patch` line, so it may have been cut short",
                "Send the whole patch, ending with that line.",
            )
        })?;
    let is_section = |line: &str| SECTIONS.iter().any(|start| line.starts_with(start));
    if let Some(late) = (end..lines.len()).find(|&index| is_section(lines[index])) {
        return Err(malformed(
            late,
            "a file follows `*** End Patch`; put all files in one envelope",
        ));
    }
    let starts: Vec<usize> = (0..end).filter(|&index| is_section(lines[index])).collect();

    let mut operations = Vec::new();
    for (&start, &next) in starts.iter().zip(starts.iter().skip(1).chain([&end])) {
        let (kind, path) = lines[start].split_once(':').expect("each section's mark has a colon");
        let path = workspace.path(path.trim())?;
        let mut body = without_trailing_blanks(&lines[start + 1..next]);
        let mut first = start + 1;

        let mut destination = None;
        if let Some(to) = body.first().and_then(|line| line.strip_prefix("*** Move to:")) {
            destination = Some(workspace.path(to.trim())?);
            (body, first) = (&body[1..], first + 1);
        }

        let action = match kind {
            "*** Add File" => {
                Some(Action::Write { content: new_file(body, first)?, overwrite: false })
            }
            "*** Delete File" => Some(Action::Delete { recursive: false }),
            _ if body.is_empty() && destination.is_some() => None,
            _ if body.is_empty() => return Err(malformed(start, "the update has no hunk")),
            _ => Some(Action::ApplyHunks(hunks(body, first)?)),
        };
        let moved =
            destination.filter(|to| *to != path).map(|to| Action::Move { to, overwrite: false });
        operations.extend(
            action.into_iter().chain(moved).map(|action| Operation::new(path.clone(), action)),
        );
    }
    Ok(operations)
}

fn new_file(body: &[&str], first: usize) -> Result<String> {
    let mut hunk = Hunk::default();
    for (index, line) in (first..).zip(body) {
        if line.starts_with([' ', '-']) || !add_line(&mut hunk, line) {
            return Err(malformed(index, "each line of a new file begins with +"));
        }
    }
    Ok(hunk.new_text())
}

fn hunks(body: &[&str], first: usize) -> Result<Vec<Hunk>> {
    let mut hunks = vec![Hunk::default()];
    for (index, line) in (first..).zip(body) {
        let begins_another =
            line.starts_with("@@") && hunks.last().is_some_and(|hunk| !hunk.lines.is_empty());
        if begins_another {
            hunks.push(Hunk::default());
        }
        let hunk = hunks.last_mut().expect("there is always a current hunk");

        if let Some(range) = super::unified::ranges(line) {
            hunk.stated_start = Some(range.start);
        } else if let Some(anchor) = line.strip_prefix("@@") {
            let anchor = anchor.trim().trim_end_matches("@@").trim_end();
            hunk.anchors.extend((!anchor.is_empty()).then(|| anchor.to_owned()));
        } else if line.trim_end() == "*** End of File" {
            hunk.ends_the_file = true;
        } else if line.is_empty()
            && body.get(index - first + 1).is_some_and(|next| next.starts_with("@@"))
        {
            continue;
        } else if !add_line(hunk, line) {
            return Err(malformed(index, "it is neither a hunk's line nor a header"));
        }
    }

    // A hunk of context alone only says where the next one is.
    let changes_something = |hunk: &Hunk| hunk.lines.iter().any(|(sign, _)| *sign != Sign::Context);
    if !hunks.iter().any(changes_something) {
        return Err(malformed(first, "the update adds and removes nothing"));
    }
    hunks.retain(|hunk| !hunk.lines.is_empty());
    Ok(hunks)
}
