use std::thread::{self, JoinHandle};

use workgate_code::syntax;
use workgate_code::syntax::Problem;
use workgate_history::edit::{Mode, Plan, patch};
use workgate_workspace::search::Query;

use super::mutation::MutationReport;
use super::step::{Lowered, Step};
use crate::tools::prelude::*;

const MOST_OPERATIONS: usize = 100;
/// One slip can set off many errors, and the first says the most.
const MOST_ERRORS_OF_A_FILE: usize = 3;

pub struct ApplyPatch;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    /// Up to 100, in order; each sees the earlier ones.
    #[serde(default)]
    operations: Vec<Step>,
    /// Instead of operations: a unified diff, or a *** Begin Patch envelope.
    patch: Option<String>,
    #[serde(default)]
    dry_run: bool,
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
    const SCOPE: Scope = Scope::Write;

    type Arguments = Arguments;
    type Output = MutationReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<MutationReport> {
        let numbered =
            |number: usize| move |error: Error| error.within(format!("operation {number}"));
        let text = arguments.patch.filter(|text| !text.is_empty());

        let steps: Vec<Lowered> = match (&text, arguments.operations.len()) {
            (Some(text), 0) => {
                patch::parse(call.workspace(), text)?.into_iter().map(Lowered::Plain).collect()
            }
            (None, 1..=MOST_OPERATIONS) => {
                let steps = arguments.operations.into_iter().zip(1..);
                steps
                    .map(|(step, number)| step.lower(call).map_err(numbered(number)))
                    .collect::<Result<_>>()?
            }
            _ => {
                let message = format!("give either `patch` or 1 to {MOST_OPERATIONS} `operations`");
                return Err(Error::invalid(message, "Split more operations over several calls."));
            }
        };

        let (mode, mut syntax_check) = (Mode::dry_if(arguments.dry_run), None);
        let mut mutation =
            call.project.editor.transact(&call.requester(), Self::NAME, mode, |plan| {
                for (place, step) in steps.iter().enumerate() {
                    let outcome = step.apply(plan, &steps[..place]);
                    // A diff's errors name its file and hunk.
                    if text.is_some() { outcome } else { outcome.map_err(numbered(place + 1)) }?;
                }
                syntax_check = start_syntax_check(call, plan);
                Ok(())
            })?;

        for step in steps.iter().filter(|_| mutation.id.is_some()) {
            if let Lowered::Rename { renaming, .. } = step {
                mutation.notes.extend(leftovers(call, &renaming.old));
            }
        }
        let mut report = MutationReport::new(call, mutation, mode);
        report.syntax_errors = syntax_check.and_then(|check| check.join().ok()).unwrap_or_default();
        Ok(report)
    }
}

/// Says where a name that was renamed still stands.
fn leftovers(call: &Call<'_>, name: &str) -> Option<String> {
    let search = || {
        let files = call.project.tree.files_below(&WorkspacePath::root(), call.context())?;
        let query = Query::new(
            &format!(r"\b{{start-half}}{}\b{{end-half}}", regex::escape(name)),
            true,
            true,
            0,
        )?;
        query.run(&call.project.sieves, files, 0..0, call.context())
    };
    let places = match search() {
        Ok(found) if found.total == 0 => return None,
        Ok(found) => wording::some_of(found.counts.iter().map(|(path, _)| path), 5),
        // An error now would say that nothing was changed.
        Err(_) => "places that search_text finds".to_owned(),
    };
    Some(format!("Comments, strings or other symbols keep `{name}`, in {places}."))
}

/// Finds the errors that the plan brings, on a thread that parses while the commit waits for the
/// disk.
fn start_syntax_check(call: &Call<'_>, plan: &Plan<'_>) -> Option<JoinHandle<Vec<Problem>>> {
    let workspace = call.workspace();
    let checked = plan.written_texts().filter(|(path, text, _)| {
        syntax::is_checked(path)
            && !workspace.hides(path)
            && text.len() as u64 <= workspace.settings.max_file_size.0
    });
    let with_old_text = checked.map(|(path, text, origin)| {
        (path.clone(), text.to_string(), origin.and_then(|origin| workspace.read_text(origin)))
    });
    let files: Vec<_> = with_old_text.collect();

    (!files.is_empty()).then(|| {
        thread::spawn(move || {
            let verdicts = files
                .into_iter()
                .filter_map(|(path, new, old)| syntax::compare(&path, &new, || old));
            let errors = verdicts.map(|verdict| verdict.introduced.into_iter());
            errors.flat_map(|errors| errors.take(MOST_ERRORS_OF_A_FILE)).collect()
        })
    })
}
