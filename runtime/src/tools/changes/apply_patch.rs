//! The `apply_patch` tool applies a list of operations, or a textual patch, as one mutation.

use std::thread::{self, JoinHandle};

use workgate_code::syntax;
use workgate_code::syntax::Problem;
use workgate_history::edit::{EditMode, Plan, patch};
use workgate_workspace::search::TextQuery;

use super::MutationReport;
use super::requested_operation::{PreparedOperation, RequestedOperation};
use crate::tools::prelude::*;

const MAX_OPERATIONS: usize = 100;
/// One slip can set off many syntax errors, and the first ones say the most.
const MAX_SYNTAX_ERRORS_PER_FILE: usize = 3;

/// The `apply_patch` tool.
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
        {path, search, replacement, replaceAll}, where search is exact text that fits once; \
        write {path, content, overwrite}; delete {path, recursive}; move {from, to, overwrite}, \
        which leaves imports as they are; mkdir {path}; replace_symbol (decorators and doc \
        comment too), insert_before_symbol, insert_after_symbol {path, symbol, content}, which \
        indent for you; rename_symbol {path, symbol, newName}, in all files. To copy, use \
        copy_file.";
    const SCOPE: ToolScope = ToolScope::Write;
    const IS_PRELOADED: bool = true;

    type Arguments = Arguments;
    type Output = MutationReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<MutationReport> {
        let patch_text = arguments.patch.filter(|text| !text.is_empty());
        let operations = prepare_operations(call, patch_text.as_deref(), arguments.operations)?;

        let editor = &call.project.editor;
        let mode = EditMode::dry_run_if(arguments.dry_run);
        let mut syntax_check = None;
        let mut mutation = editor.transact(&call.requester(), Self::NAME, mode, |plan| {
            for (index, operation) in operations.iter().enumerate() {
                let outcome = operation.apply(plan, &operations[..index]);
                if patch_text.is_some() {
                    // A patch's errors name the file and the hunk, and so need no number.
                    outcome?;
                } else {
                    outcome.map_err(|error| with_operation_number(error, index))?;
                }
            }
            syntax_check = start_syntax_check(call, plan);
            Ok(())
        })?;

        if mutation.id.is_some() {
            for operation in &operations {
                if let PreparedOperation::Rename { renaming, .. } = operation {
                    mutation.notes.extend(note_on_remaining_uses(call, &renaming.old));
                }
            }
        }

        let mut report = MutationReport::new(call, mutation, mode);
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
                let outcome = operation.prepare(call);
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

/// Says which files still contain a symbol's old name after a rename, if any do.
fn note_on_remaining_uses(call: &Call<'_>, name: &str) -> Option<String> {
    let places = match files_with_word(call, name) {
        Ok(paths) if paths.is_empty() => return None,
        Ok(paths) => wording::list_at_most(paths, 5),
        // The change has been made, and an error would tell the caller that it has not.
        Err(_) => "places that search_text finds".to_owned(),
    };
    Some(format!("`{name}` still stands in {places}. Check that none of that means the symbol."))
}

/// Searches the workspace for the files that contain `word` as a whole word.
fn files_with_word(call: &Call<'_>, word: &str) -> Result<Vec<WorkspacePath>> {
    let files = call.project.tree.files_below(&WorkspacePath::root(), call.context())?;

    let pattern = format!(r"\b{{start-half}}{}\b{{end-half}}", regex::escape(word));
    let is_regex = true;
    let is_case_sensitive = true;
    let query = TextQuery::new(&pattern, is_regex, is_case_sensitive, 0)?;

    // The empty range asks for no lines, only for each file's count of them.
    let findings = query.run(&call.project.trigram_filters, files, 0..0, call.context())?;
    Ok(findings.counts.into_iter().map(|(path, _)| path).collect())
}

/// Starts a thread that finds the syntax errors which the plan introduces, so that the parsing
/// happens while the commit waits for the disk. Returns `None` if no file is to be checked.
fn start_syntax_check(call: &Call<'_>, plan: &Plan<'_>) -> Option<JoinHandle<Vec<Problem>>> {
    let workspace = call.workspace();
    let mut files = Vec::new();
    for (path, text, origin) in plan.written_texts() {
        let is_checked = syntax::is_checked(path)
            && !workspace.hides_as_secret(path)
            && text.len() as u64 <= workspace.settings.max_file_size.0;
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
