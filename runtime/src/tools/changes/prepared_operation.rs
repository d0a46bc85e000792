//! Applies the operations of `apply_patch` to a plan, once their fields have been checked.

use workgate_code::index::FileOverlay;
use workgate_code::refactor::Renaming;
use workgate_history::edit::{
    EditSummary, FileSurvey, PatchOperation, Plan, WideReplacement, changed_meanwhile,
};

use super::moved_imports::{MendedImports, move_with_imports, overlay_of};
use crate::tools::prelude::*;

/// An operation whose fields have been checked, and which is ready to be applied to a plan.
pub enum PreparedOperation {
    /// An operation that the editor carries out by itself.
    Plain(PatchOperation),
    /// A move, after which imports are mended.
    MoveWithImports { operation: PatchOperation, to: WorkspacePath },
    /// A replacement in many files, which have been searched.
    WideReplace(Box<WideReplacement>, FileSurvey),
    /// The rename of a symbol, whose places in all files have been found.
    Rename {
        renaming: Renaming,
        /// The path that the caller named, to which `expected_sha256` applies.
        path: WorkspacePath,
        expected_sha256: Option<String>,
        encoding: Option<String>,
    },
}

/// These are the edits of a patch that the caller did not spell out place by place.
#[derive(Default)]
pub struct WideEdits {
    /// One summary for each `replace` with `patterns`.
    pub replaced: Vec<EditSummary>,
    pub mended_imports: MendedImports,
}

impl PreparedOperation {
    /// Adds the operation to a plan, and to `wide_edits` if it is one of those.
    pub fn apply(
        &self,
        call: &Call<'_>,
        plan: &mut Plan<'_>,
        wide_edits: &mut WideEdits,
    ) -> Result<()> {
        match self {
            Self::Plain(operation) => operation.apply(plan)?,
            Self::MoveWithImports { operation, to } => {
                move_with_imports(call, plan, operation, to, &mut wide_edits.mended_imports)?;
            }
            Self::WideReplace(replacement, survey) => {
                wide_edits.replaced.push(replacement.apply(plan, survey)?);
            }
            Self::Rename { renaming, path, expected_sha256, encoding } => {
                plan.expect_hash(path, expected_sha256.as_deref())?;
                apply_rename(plan, renaming, encoding.as_deref())?;
            }
        }
        Ok(())
    }
}

/// Tries the operations, and returns the files as they leave them.
pub fn overlay_after(call: &Call<'_>, operations: &[PreparedOperation]) -> Result<FileOverlay> {
    call.project.editor.with_trial_plan(call.context(), |plan| {
        for (number, operation) in (1..).zip(operations) {
            let outcome = operation.apply(call, plan, &mut WideEdits::default());
            outcome.map_err(|error| error.within(format!("it follows operation {number}")))?;
        }
        Ok(overlay_of(plan))
    })
}

fn apply_rename(plan: &mut Plan<'_>, renaming: &Renaming, encoding: Option<&str>) -> Result<()> {
    for (path, hash) in renaming.files() {
        // The places were found before the write lock was taken, so the file may have changed.
        let planned_hash = plan.planned_entry(path)?.state.hash();
        if planned_hash != Some(hash) && plan.hash_on_disk(path)? != Some(hash) {
            return Err(changed_meanwhile(path));
        }
        plan.edit_bytes(path, encoding, |text| renaming.edits_in(path, text))?;
    }

    for note in &renaming.notes {
        plan.note(note.clone());
    }
    Ok(())
}
