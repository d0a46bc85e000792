//! Mends the imports that a move makes wrong, and names those that a patch leaves so.

use std::collections::BTreeMap;
use std::sync::Arc;

use workgate_code::index::{FileOverlay, FileVersions, OverlaidFile};
use workgate_code::refactor::{FileMoves, StaleFile};
use workgate_grammars::language_of;
use workgate_history::edit::{
    ContentSource, EditSummary, PatchAction, PatchOperation, Plan, Sample, changed_meanwhile,
};
use workgate_workspace::{LastLink, splice};

use crate::tools::prelude::*;

const MAX_PLACES_NAMED: usize = 20;

/// The new path of each file or folder that has moved, under its old one.
pub type NewPaths = BTreeMap<WorkspacePath, WorkspacePath>;

/// Adds a move to the plan, and the edits that keep the imports of and in its files right.
pub fn move_with_imports(
    call: &Call<'_>,
    plan: &mut Plan<'_>,
    operation: &PatchOperation,
) -> Result<EditSummary> {
    let from = plan.locate(&operation.path, LastLink::Keep)?;
    operation.apply(plan)?;
    let PatchAction::Move { to, .. } = &operation.action else { unreachable!("it is a move") };
    let new_paths = NewPaths::from([(from, plan.locate(to, LastLink::Keep)?)]);

    let mut count = 0;
    let mut samples = Vec::new();
    for StaleFile { path, body, edits, mended_count, .. } in stale_files(call, plan, new_paths)? {
        let Some(first) = edits.first() else { continue };
        samples.push(Sample::at(&path, &splice(&body, edits.iter().cloned()), first.range.start));
        count += mended_count;

        plan.edit_bytes(&path, None, |text| {
            edits.iter().try_for_each(|edit| text.check_new_text(&edit.replacement))?;
            if text.body == body { Ok(edits) } else { Err(changed_meanwhile(&path)) }
        })?;
    }
    Ok(EditSummary::new(count, samples))
}

/// Returns the places of the imports that the whole plan's moves leave broken, in the languages
/// whose imports can be mended.
pub fn broken_imports(call: &Call<'_>, plan: &Plan<'_>, moves: &NewPaths) -> Result<Vec<String>> {
    if moves.is_empty() {
        return Ok(Vec::new());
    }
    let files = stale_files(call, plan, moves.clone())?;
    let places = files
        .iter()
        .filter_map(|file| Some(format!("{}:{}", file.path, file.broken_lines.first()?)));
    Ok(places.collect())
}

/// Does the same for the other languages, by the index. The moves must have been made.
pub fn dangling_after(call: &Call<'_>, moves: &NewPaths) -> Vec<String> {
    let is_other_source = |path: &WorkspacePath| {
        language_of(path.as_bytes()).is_some_and(|language| !language.can_mend_imports())
    };
    let versions = moves.iter().filter(|(old, _)| is_other_source(old)).filter_map(|(old, new)| {
        let earlier = call.workspace().read_text(new)?;
        Some(FileVersions { path: old.clone(), earlier, present: call.workspace().read_text(old) })
    });

    let mut found = call.project.index.dangling_references(versions.collect(), call.context());
    found.dedup_by(|a, b| a.0 == b.0);
    found.iter().map(|(path, problem)| format!("{path}:{}", problem.line.unwrap_or(1))).collect()
}

/// Words the note on the places that [`broken_imports`] and [`dangling_after`] have found.
pub fn note_on_imports(places: &[String], advice: &str) -> Option<String> {
    let files = wording::count(places.len(), "file");
    let places = wording::list_at_most(places, MAX_PLACES_NAMED);
    (!places.is_empty()).then(|| format!("Imports now lead nowhere in {files}: {places}. {advice}"))
}

/// Returns the files in which a plan differs from the disk.
pub fn overlay_of(plan: &Plan<'_>) -> FileOverlay {
    let files = plan.changed_entries().map(|(path, entry)| {
        let file = match &entry.content {
            _ if entry.state.hash().is_none() => OverlaidFile::Gone,
            ContentSource::Bytes(bytes) => OverlaidFile::Bytes(Arc::clone(bytes)),
            ContentSource::Disk(original) => OverlaidFile::CopyOf(original.clone()),
            ContentSource::Spooled(_) | ContentSource::Stored => OverlaidFile::Gone,
        };
        (path.clone(), file)
    });
    FileOverlay(files.collect())
}

fn stale_files(call: &Call<'_>, plan: &Plan<'_>, new_paths: NewPaths) -> Result<Vec<StaleFile>> {
    let moves = FileMoves {
        workspace: &call.project.workspace,
        listing: &call.project.tree.listing(),
        overlay: Arc::new(overlay_of(plan)),
        new_paths,
    };
    moves.stale_files(call.context())
}
