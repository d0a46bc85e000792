//! Parses a patch in the envelope form, which runs from `*** Begin Patch` to `*** End Patch` and
//! has one section for each file.

use workgate_base::error::{Error, Result};
use workgate_workspace::Workspace;

use super::unified::HunkHeader;
use super::{add_line, malformed, starts_with_any, without_trailing_blanks};
use crate::edit::hunks::{Hunk, Sign};
use crate::edit::{PatchAction, PatchOperation};

const SECTION_HEADERS: [&str; 3] = ["*** Add File:", "*** Delete File:", "*** Update File:"];

pub(super) fn parse(workspace: &Workspace, lines: &[&str]) -> Result<Vec<PatchOperation>> {
    let Some(end) = lines.iter().position(|line| line.trim_end() == "*** End Patch") else {
        return Err(Error::invalid(
            "the patch has no `*** End Patch` line, so it may have been cut short",
            "Send the whole patch, ending with that line.",
        ));
    };
    let begins_a_section = |&index: &usize| starts_with_any(lines[index], &SECTION_HEADERS);
    if let Some(index) = (end..lines.len()).find(begins_a_section) {
        let problem = "a file follows `*** End Patch`; put all files in one envelope";
        return Err(malformed(index, problem));
    }

    let mut boundaries: Vec<usize> = (0..end).filter(begins_a_section).collect();
    boundaries.push(end);

    let mut operations = Vec::new();
    for &[start, next] in boundaries.array_windows() {
        operations.extend(parse_section(workspace, &lines[start..next], start)?);
    }
    Ok(operations)
}

/// Parses the section about one file. `header_index` is the index of its first line in the patch.
fn parse_section(
    workspace: &Workspace,
    section: &[&str],
    header_index: usize,
) -> Result<Vec<PatchOperation>> {
    let (kind, path) = section[0].split_once(':').expect("each section's header has a colon");
    let path = workspace.path(path.trim())?;
    let mut body = without_trailing_blanks(&section[1..]);
    let mut body_index = header_index + 1;

    let mut destination = None;
    if let Some(to) = body.first().and_then(|line| line.strip_prefix("*** Move to:")) {
        destination = Some(workspace.path(to.trim())?);
        body = &body[1..];
        body_index += 1;
    }

    let mut actions = Vec::new();
    if kind == "*** Add File" {
        let content = parse_new_file(body, body_index)?;
        actions.push(PatchAction::Write { content, overwrite: false });
    } else if kind == "*** Delete File" {
        actions.push(PatchAction::Delete { recursive: false });
    } else if !body.is_empty() {
        actions.push(PatchAction::ApplyHunks(parse_hunks(body, body_index)?));
    } else if destination.is_none() {
        return Err(malformed(header_index, "the update has no hunk"));
    }
    if let Some(to) = destination
        && to != path
    {
        actions.push(PatchAction::Move { to, overwrite: false });
    }
    Ok(actions.into_iter().map(|action| PatchOperation::new(path.clone(), action)).collect())
}

/// Returns the text of an added file. `body_index` is the index of `body` in the patch.
fn parse_new_file(body: &[&str], body_index: usize) -> Result<String> {
    let mut hunk = Hunk::default();
    for (index, line) in (body_index..).zip(body) {
        if line.starts_with([' ', '-']) || !add_line(&mut hunk, line) {
            return Err(malformed(index, "each line of a new file begins with +"));
        }
    }
    Ok(hunk.new_text())
}

/// Returns the hunks of an updated file. `body_index` is the index of `body` in the patch.
fn parse_hunks(body: &[&str], body_index: usize) -> Result<Vec<Hunk>> {
    let mut hunks = vec![Hunk::default()];
    for (offset, line) in body.iter().enumerate() {
        // Several `@@` lines in a row lead to the same hunk.
        let begins_a_hunk =
            line.starts_with("@@") && hunks.last().is_some_and(|hunk| !hunk.lines.is_empty());
        if begins_a_hunk {
            hunks.push(Hunk::default());
        }
        let hunk = hunks.last_mut().expect("there is always a current hunk");

        let separates_hunks =
            line.is_empty() && body.get(offset + 1).is_some_and(|next| next.starts_with("@@"));
        if separates_hunks {
            continue;
        }

        if let Some(header) = HunkHeader::parse(line) {
            hunk.stated_start = Some(header.start);
        } else if let Some(anchor) = line.strip_prefix("@@") {
            let anchor = anchor.trim().trim_end_matches("@@").trim_end();
            if !anchor.is_empty() {
                hunk.anchors.push(anchor.to_owned());
            }
        } else if line.trim_end() == "*** End of File" {
            hunk.ends_the_file = true;
        } else if !add_line(hunk, line) {
            return Err(malformed(body_index + offset, "it is neither a hunk's line nor a header"));
        }
    }

    // A hunk of context alone is allowed, as it narrows down where the next hunk is. But some hunk
    // has to change something.
    let changes_something = |hunk: &Hunk| hunk.lines.iter().any(|line| line.sign != Sign::Context);
    if !hunks.iter().any(changes_something) {
        return Err(malformed(body_index, "the update adds and removes nothing"));
    }
    hunks.retain(|hunk| !hunk.lines.is_empty());
    Ok(hunks)
}
