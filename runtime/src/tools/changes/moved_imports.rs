//! Mends the imports that a move makes wrong, and names those that a patch leaves so.

use std::collections::BTreeMap;
use std::sync::Arc;

use workgate_code::index::{FileOverlay, FileVersions, OverlaidFile};
use workgate_code::refactor::{FileMoves, StaleFile};
use workgate_code::syntax::is_source;
use workgate_grammars::{language_of, language_of_imports};
use workgate_history::edit::{
    ContentSource, EditSummary, PatchOperation, Plan, Sample, changed_meanwhile,
};
use workgate_workspace::{LastLink, Workspace, splice};

use crate::tools::prelude::*;

const MAX_PLACES_NAMED: usize = 20;

/// The new path of each file or folder that has moved, under its old one.
pub type NewPaths = BTreeMap<WorkspacePath, WorkspacePath>;

/// These are the imports that all the moves of a patch have mended.
#[derive(Default)]
pub struct MendedImports {
    count: usize,
    samples: BTreeMap<WorkspacePath, Sample>,
}

impl MendedImports {
    /// They are all alike, so one sample shows their style.
    pub fn into_summary(self) -> Option<EditSummary> {
        let mut summary = EditSummary::new(self.count, self.samples.into_values().collect());
        summary.samples.truncate(1);
        (self.count > 0).then_some(summary)
    }
}

/// Adds a move to the plan, and the edits that keep the imports of and in its files right.
pub fn move_with_imports(
    call: &Call<'_>,
    plan: &mut Plan<'_>,
    operation: &PatchOperation,
    to: &WorkspacePath,
    mended: &mut MendedImports,
) -> Result<()> {
    let from = plan.locate(&operation.path, LastLink::Keep)?;
    operation.apply(plan)?;
    let new_paths = NewPaths::from([(from, plan.locate(to, LastLink::Keep)?)]);

    for StaleFile { path, body, edits, mended_count, .. } in stale_files(call, plan, new_paths)? {
        let Some(first) = edits.first() else { continue };
        let sample = Sample::at(&path, &splice(&body, edits.iter().cloned()), first.range.start);
        mended.samples.insert(path.clone(), sample);
        mended.count += mended_count;

        plan.edit_bytes(&path, None, |text| {
            edits.iter().try_for_each(|edit| text.check_new_text(&edit.replacement))?;
            if text.body == body { Ok(edits) } else { Err(changed_meanwhile(&path)) }
        })?;
    }
    Ok(())
}

/// Returns the places of the imports that the whole plan's moves leave broken, in the languages
/// whose imports can be mended.
pub fn broken_imports(call: &Call<'_>, plan: &Plan<'_>, moves: &NewPaths) -> Result<Vec<String>> {
    if moves.is_empty() {
        return Ok(Vec::new());
    }
    let files = stale_files(call, plan, moves.clone())?;
    Ok(files.into_iter().filter_map(|file| file.broken_place).collect())
}

/// Does the same for the other languages, by the index. The moves must have been made.
pub fn dangling_after(call: &Call<'_>, moves: &NewPaths) -> Result<Vec<String>> {
    let is_other_source =
        |path: &WorkspacePath| is_source(path) && language_of_imports(path.as_bytes()).is_none();
    let versions = moves.iter().filter(|(old, _)| is_other_source(old)).filter_map(|(old, new)| {
        let earlier = call.workspace().read_text(new)?;
        Some(FileVersions { path: old.clone(), earlier, present: call.workspace().read_text(old) })
    });

    let mut found = call.project.index.dangling_references(versions.collect(), call.context())?;
    found.dedup_by(|a, b| a.0 == b.0);
    let places = found.iter().map(|(path, found)| format!("{path}:{}", found.line.unwrap_or(1)));
    Ok(places.collect())
}

/// Words the note on the places that [`broken_imports`] and [`dangling_after`] have found.
pub fn note_on_imports(places: &[String], advice: &str) -> Option<String> {
    let files = wording::count(places.len(), "file");
    let places = wording::list_at_most(places, MAX_PLACES_NAMED);
    (!places.is_empty()).then(|| format!("Imports now lead nowhere in {files}: {places}. {advice}"))
}

/// Warns if a move leads from one npm package into another. A relative path between the two works
/// in the workspace, and breaks once they are published.
pub fn note_on_packages(workspace: &Workspace, moves: &NewPaths) -> Option<String> {
    let package_of = |path: &WorkspacePath| {
        path.ancestors().find(|folder| workspace.exists(&folder.child("package.json")))
    };
    let is_script = |path: &WorkspacePath| {
        language_of(path.as_bytes()).is_some_and(|language| language.family == "javascript")
    };
    let moves_a_whole_package = moves.keys().any(|old| old.name() == b"package.json");

    let mut scripts = moves.iter().filter(|(old, _)| is_script(old) && !moves_a_whole_package);
    let (_, new) = scripts.find(|(old, new)| package_of(old) != package_of(new))?;
    Some(format!(
        "{new} is now in another package, and a mended import may cross between the two by a \
         relative path. Import by the package's name there."
    ))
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
        listing: &call.project.file_list.listing(),
        overlay: Arc::new(overlay_of(plan)),
        new_paths,
    };
    moves.stale_files(call.context())
}
