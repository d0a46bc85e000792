//! Finds the new imports of a file that name, by a relative path, something that is not there.
//!
//! Only the disk is asked, so that this needs no index. Any entry with the module's name counts,
//! whatever its extension, since bundlers and compilers each have their own rules for those. Only
//! Python and JavaScript's family are covered: elsewhere such a path may begin in other folders.

use std::collections::HashSet;

use workgate_base::error::Code;
use workgate_grammars::{Expr, Facts, Import, language_of};
use workgate_workspace::{Workspace, WorkspacePath};

use super::dangling::{CATCH_ALL_WORDS, is_tried, words_of};
use super::facts_of;
use crate::syntax::Problem;

/// By these words, too, a module can offer names that it does not spell.
const EXPORTING_WORDS: [&str; 6] = ["exports", "globals", "locals", "setattr", "exec", "declare"];

/// This is what one import asks for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Wanted<'a> {
    module: &'a str,
    name: Option<&'a str>,
}

/// Returns the imports of `present` that `earlier` did not have, and whose module is missing or
/// does not have the name.
pub fn missing_imports(
    workspace: &Workspace,
    path: &WorkspacePath,
    earlier: &str,
    present: &str,
) -> Vec<Problem> {
    let earlier_lines: HashSet<_> = earlier.lines().collect();
    let may_have_new_import =
        present.lines().any(|line| may_be_in_an_import(line) && !earlier_lines.contains(line));
    if !may_have_new_import {
        return Vec::new();
    }

    let Some(facts) = facts_of(path, present) else { return Vec::new() };
    let earlier_facts = facts_of(path, earlier).unwrap_or_default();
    let known: HashSet<_> =
        earlier_facts.imports.iter().filter_map(|it| Wanted::by(it, &earlier_facts)).collect();
    // A missing module is reported once, and not at all if the file imported it before.
    let mut seen_modules: HashSet<_> = known.iter().map(|wanted| wanted.module).collect();

    let mut problems = Vec::new();
    for import in &facts.imports {
        let Some(wanted @ Wanted { module, name }) = Wanted::by(import, &facts) else { continue };
        if known.contains(&wanted) || is_allowed_to_fail(present, import.line) {
            continue;
        }
        let Some(place) = place_of(path, module) else { continue };
        let Some(namesakes) = namesakes_of(workspace, &place) else { continue };

        let mut report = |message: &str| problems.push(Problem::at(path, import.line, 1, message));
        // With a query, as in `./a.vue?raw`, a loader decides what the module has.
        let has_query = module.contains('?');

        if namesakes.is_empty() && seen_modules.insert(module) {
            report(&format!("there is no module `{module}`"));
        } else if let ([file], Some(name)) = (&namesakes[..], name)
            && !has_query
            && lacks(workspace, file, name)
        {
            report(&format!("`{module}` has no `{name}`"));
        }
    }
    problems
}

impl<'a> Wanted<'a> {
    fn by(import: &Import, facts: &'a Facts) -> Option<Self> {
        let is_member = !matches!(facts.expression(import.target), Expr::Module(_));
        let name = facts.last_name(import.target).filter(|name| is_member && *name != "default");
        Some(Self { module: facts.module_of(import)?, name })
    }
}

/// Whether a line has a relative path, or is only a list of names. Most edits add no such line, and
/// then nothing need be parsed.
fn may_be_in_an_import(line: &str) -> bool {
    let is_in_a_list = |letter: char| letter.is_alphanumeric() || "_$, \t".contains(letter);
    line.contains("./") || line.contains("from .") || line.chars().all(is_in_a_list)
}

/// Whether the code allows for the import on a line to fail: it is in a `try`, in any block of
/// Python, or below a comment that silences TypeScript.
fn is_allowed_to_fail(text: &str, line: u32) -> bool {
    let lines: Vec<_> = text.lines().take(line as usize).collect();
    let Some(start) = lines.iter().rposition(|it| it.contains("import") || it.contains("require"))
    else {
        return false;
    };

    let is_in_a_python_block = lines[start].find("from .").is_some_and(|column| column > 0);
    let is_silenced = lines[..start].last().is_some_and(|above| above.contains("@ts-"));
    is_tried(text, line) || is_in_a_python_block || is_silenced
}

/// Returns the path that a relative import names, or `None` for any other import.
fn place_of(importer: &WorkspacePath, module: &str) -> Option<WorkspacePath> {
    let (folder, family) = (importer.parent()?, language_of(importer.as_bytes())?.family);
    if family == "python" {
        let names = module.trim_start_matches('.');
        let levels_up = (module.len() - names.len()).checked_sub(1)?;
        let first_name = names.split('.').next()?;
        return folder.join(format!("{}{first_name}", "../".repeat(levels_up)));
    }

    // Frameworks make up modules whose names begin with these, such as `./$types`.
    let is_virtual = module.contains("/$") || module.contains("/+");
    let is_relative =
        family == "javascript" && (module.starts_with("./") || module.starts_with("../"));
    folder.join(module.split(['?', '#']).next()?).filter(|_| is_relative && !is_virtual)
}

/// Returns the entries that have a place's name, with any extension or none. Returns `None` if that
/// cannot be told.
fn namesakes_of(workspace: &Workspace, place: &WorkspacePath) -> Option<Vec<WorkspacePath>> {
    let stem =
        |path: &WorkspacePath| path.name().split(|byte| *byte == b'.').next().map(<[u8]>::to_vec);
    let siblings = match workspace.children(&place.parent()?) {
        Err(error) if error.code == Code::NotFound => Vec::new(),
        siblings => siblings.ok()?,
    };
    let paths = siblings.into_iter().map(|(sibling, _)| sibling);
    Some(paths.filter(|sibling| stem(sibling) == stem(place)).collect())
}

/// Whether it is certain that a source file offers nothing under a name.
fn lacks(workspace: &Workspace, file: &WorkspacePath, name: &str) -> bool {
    let Some(text) = workspace.read_text(file) else { return false };
    let may_give_it =
        |word| word == name || CATCH_ALL_WORDS.contains(&word) || EXPORTING_WORDS.contains(&word);
    let has_no_wildcard = |facts: Facts| facts.imports.iter().all(|import| import.name.is_some());

    // Python gives each module names such as `__file__`, and `export =` offers a value's members.
    !name.starts_with("__")
        && !text.contains("export =")
        && !words_of(&text).any(may_give_it)
        && facts_of(file, &text).is_some_and(has_no_wildcard)
}
