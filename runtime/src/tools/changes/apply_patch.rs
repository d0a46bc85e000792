//! The `apply_patch` tool applies a list of operations, or a textual patch, as one mutation.

use std::thread::{self, JoinHandle};

use workgate_code::syntax;
use workgate_code::syntax::Problem;
use workgate_history::edit::{EditMode, Mutation, Plan, patch};

use super::MutationReport;
use super::moved_imports::{self, NewPaths};
use super::patch_notes::{note_on_old_name, note_on_old_place, note_on_placeholder};
use super::prepared_operation::{PreparedOperation, WideEdits};
use super::requested_operation::RequestedOperation;
use crate::tools::prelude::*;

const MAX_OPERATIONS: usize = 100;
/// One slip can set off many syntax errors, and the first ones say the most.
const MAX_SYNTAX_ERRORS_PER_FILE: usize = 3;

pub struct ApplyPatch;

/// The arguments give the change, either as operations or as a patch.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    /// Up to 100, in order; each sees the earlier ones.
    #[serde(default)]
    operations: Vec<RequestedOperation>,
    /// Instead of operations: a unified diff, or a *** Begin Patch envelope.
    patch: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

/// A file whose syntax is to be checked. It owns its texts, so that it can go to another thread.
struct WrittenFile {
    path: WorkspacePath,
    new_text: String,
    /// `None` if the file is new, or its earlier content could not be read as text.
    old_text: Option<String>,
}

impl Tool for ApplyPatch {
    const NAME: &str = "apply_patch";
    const DESCRIPTION: &str = "Change files: all or nothing, and undoable. Operations: replace \
        {path, search, replacement, replaceAll, regex, expectedCount}, where search is exact text \
        that fits once, or a regex with $1 in replacement; globs in patterns and excludePatterns, \
        in place of path, replace every match in all those files; write {path, content, \
        overwrite}; delete {path, recursive}; move {from, to, overwrite, updateImports}, which can \
        mend the imports of Python, JS, TS and Go; mkdir {path}; replace_symbol (decorators and \
        doc comment too), insert_before_symbol, insert_after_symbol {path, symbol, content}, which \
        indent for you; rename_symbol {path, symbol, newName}, in all files. In a notebook, \
        replace, write and delete take cell; insert_cell {path, cell, content, cellType}. To copy, \
        use copy_file.";
    const SCOPE: ToolScope = ToolScope::Write;
    const IS_PRELOADED: bool = true;

    type Arguments = Arguments;
    type Output = MutationReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<MutationReport> {
        let patch_text = arguments.patch.as_deref();
        let operations = prepare_operations(call, patch_text, arguments.operations)?;

        let mode = EditMode::dry_run_if(arguments.dry_run);
        let mut wide_edits = WideEdits::default();
        let mut moves = NewPaths::new();
        let mut broken_imports = Vec::new();
        let mut syntax_check = None;
        let build = |plan: &mut Plan<'_>| {
            for (index, operation) in operations.iter().enumerate() {
                let outcome = operation.apply(call, plan, &mut wide_edits);
                if patch_text.is_some() {
                    // A patch's errors name the file and the hunk, and so need no number.
                    outcome?;
                } else {
                    outcome.map_err(|error| with_operation_number(error, index))?;
                }
            }
            moves.extend(plan.moves().map(|(old, new)| (old.clone(), new.clone())));
            broken_imports = moved_imports::broken_imports(call, plan, &moves)?;
            syntax_check = start_syntax_check(call, plan);
            Ok(())
        };
        let mut mutation =
            call.project.editor.transact(&call.requester(), Self::NAME, mode, build)?;

        if mutation.id.is_some() {
            match moved_imports::dangling_after(call, &moves) {
                Ok(places) => broken_imports.extend(places),
                Err(Error { message, .. }) => mutation
                    .notes
                    .push(format!("Imports of the moved files were not checked: {message}.")),
            }
        }
        let mends = |operation| matches!(operation, &PreparedOperation::MoveWithImports { .. });
        let advice = if operations.iter().any(mends) {
            mutation.notes.extend(moved_imports::note_on_packages(call.workspace(), &moves));
            "These could not be mended."
        } else {
            "Mend them, or undo this and move with updateImports: true."
        };
        mutation.notes.extend(moved_imports::note_on_imports(&broken_imports, advice));
        add_notes(call, &operations, &mut mutation);

        let mut report = MutationReport::new(call, mutation, mode).with_wide_edits(wide_edits);
        if let Some(check) = syntax_check {
            report.syntax_errors = check.join().unwrap_or_default();
        }
        Ok(report)
    }
}

/// Prepares whichever the caller gave: the text of a patch, or a list of operations.
fn prepare_operations(
    call: &Call<'_>,
    patch_text: Option<&str>,
    operations: Vec<RequestedOperation>,
) -> Result<Vec<PreparedOperation>> {
    match (patch_text, operations.len()) {
        (Some(text), 0) => {
            let parsed = patch::parse(call.workspace(), text)?;
            Ok(parsed.into_iter().map(PreparedOperation::Plain).collect())
        }
        (None, 1..=MAX_OPERATIONS) => {
            let mut prepared = Vec::new();
            for (index, operation) in operations.into_iter().enumerate() {
                let outcome = operation.prepare(call, &prepared);
                prepared.push(outcome.map_err(|error| with_operation_number(error, index))?);
            }
            Ok(prepared)
        }
        _ => {
            let message = format!("give either `patch` or 1 to {MAX_OPERATIONS} `operations`");
            Err(Error::invalid(message, "Split more operations over several calls."))
        }
    }
}

/// Says in the error which operation failed. Callers count the operations from 1.
fn with_operation_number(error: Error, index: usize) -> Error {
    let number = index + 1;
    error.within(format!("operation {number}"))
}

/// Adds the notes on placeholders, and once the change is made those on the old names that remain.
fn add_notes(call: &Call<'_>, operations: &[PreparedOperation], mutation: &mut Mutation) {
    mutation.notes.extend(mutation.files.iter().filter_map(note_on_placeholder));

    for operation in operations.iter().filter(|_| mutation.id.is_some()) {
        mutation.notes.extend(match operation {
            PreparedOperation::Rename { renaming, .. } => note_on_old_name(call, &renaming.old),
            PreparedOperation::MoveWithImports { operation, to } => {
                note_on_old_place(call, &operation.path, to)
            }
            _ => None,
        });
    }
}

/// Starts a thread that finds the syntax errors which the plan introduces, so that the parsing
/// happens while the commit waits for the disk. Returns `None` if no file is to be checked.
fn start_syntax_check(call: &Call<'_>, plan: &Plan<'_>) -> Option<JoinHandle<Vec<Problem>>> {
    let workspace = call.workspace();
    let mut files = Vec::new();
    for (path, text, origin) in plan.written_texts() {
        let is_checked = syntax::is_checked(path)
            && !workspace.hides_as_secret(path)
            && text.len() as u64 <= workspace.size_limit_for(path);
        if is_checked {
            files.push(WrittenFile {
                path: path.clone(),
                new_text: text.to_string(),
                old_text: origin.and_then(|origin| workspace.read_text(origin)),
            });
        }
    }

    if files.is_empty() {
        return None;
    }
    Some(thread::spawn(move || introduced_syntax_errors(files)))
}

fn introduced_syntax_errors(files: Vec<WrittenFile>) -> Vec<Problem> {
    let mut errors = Vec::new();
    for WrittenFile { path, new_text, old_text } in files {
        let introduced = syntax::compare(&path, &new_text, || old_text).introduced;
        errors.extend(introduced.into_iter().take(MAX_SYNTAX_ERRORS_PER_FILE));
    }
    errors
}
