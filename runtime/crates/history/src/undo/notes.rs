//! Says what an undo leaves as it is, and what else its diff does not show.

use std::collections::BTreeSet;

use rusqlite::Connection;
use workgate_base::error::Result;
use workgate_base::wording;

use super::reversal::Reversal;
use crate::edit::EditMode;
use crate::range::Selection;
use crate::store::changes::{self, Cover};
use crate::store::operations::{Author, Operation};
use crate::store::repositories::{self, GitChange, GitPart};

pub(super) fn on_selection(
    db: &Connection,
    selection: &Selection,
    reversal: &Reversal,
    mode: EditMode,
) -> Result<Vec<String>> {
    let Selection { included, left_alone } = selection;
    let mut notes = Vec::new();

    let mut kept = changed_names(db, left_alone, Cover::Undoable)?;
    kept.retain(|name| !reversal.has_conflict(name));
    if !kept.is_empty() {
        let names = wording::list_at_most(kept, 10);
        notes.push(format!("Other changes to {names} stay, as they are or may be the user's."));
    }

    let uncovered = changed_names(db, included, Cover::NotCovered)?;
    if !uncovered.is_empty() {
        let names = wording::list_at_most(uncovered, 10);
        notes.push(format!("Not undone, as undo does not cover them: changes to {names}."));
    }

    if included.iter().any(|entry| entry.author() == Some(Author::Unknown)) {
        notes.push("This includes whatever the user saved while that command ran.".to_owned());
    }

    // Every command has had a client's name since the history has included git.
    let mut commands = included.iter().filter(|entry| entry.author() == Some(Author::Command));
    if commands.any(|entry| entry.attribution.client.is_none() && entry.summary.contains("git ")) {
        let note = "Release 1 recorded only this command's files, so git's refs and index stay as \
            they are.";
        notes.push(note.to_owned());
    }
    if mode == EditMode::DryRun {
        let has_author = |author| included.iter().any(|entry| entry.author() == Some(author));
        for (author, name) in [(Author::Command, "command"), (Author::Client, "tool")] {
            let note =
                format!("A file that was saved while a {name} ran counts as that {name}'s change.");
            notes.extend(has_author(author).then_some(note));
        }
    }
    Ok(notes)
}

/// Names the files and refs that the entries changed with this cover.
pub(super) fn changed_names(
    db: &Connection,
    entries: &[Operation],
    cover: Cover,
) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for entry in entries {
        let changes = changes::with_cover(db, entry.number, cover)?;
        let files = changes.iter().filter(|change| change.affects_a_file());
        names.extend(files.map(|change| change.path.to_string()));
    }
    if cover == Cover::Undoable {
        let refs =
            git_changes(db, entries)?.into_iter().filter(|change| change.part == GitPart::Refs);
        names.extend(refs.map(|change| change.to_string()));
    }
    Ok(names)
}

/// Returns the entries' changes to git, oldest first.
pub(super) fn git_changes(db: &Connection, entries: &[Operation]) -> Result<Vec<GitChange>> {
    let mut changes = Vec::new();
    for entry in entries {
        changes.extend(repositories::changes(db, entry.number)?);
    }
    Ok(changes)
}
