//! Finds the new imports of a file that name, by a relative path, a module that is not there.
//!
//! Only the disk is asked, so that this needs no index. Any entry with the module's name counts,
//! whatever its extension, since bundlers and compilers each have their own rules for those.

use std::collections::HashSet;

use workgate_workspace::{Workspace, WorkspacePath};

use super::dangling::{imported_modules, is_tried};
use super::facts_of;
use crate::syntax::Problem;

/// Returns the imports of `present` that `earlier` did not have, and whose module is missing.
pub fn missing_modules(
    workspace: &Workspace,
    path: &WorkspacePath,
    earlier: &str,
    present: &str,
) -> Vec<Problem> {
    let earlier_lines: HashSet<_> = earlier.lines().collect();
    let may_have_new_import = present.lines().any(|line| {
        (line.contains("./") || line.contains("from .")) && !earlier_lines.contains(line)
    });
    let Some(facts) = may_have_new_import.then(|| facts_of(path, present)).flatten() else {
        return Vec::new();
    };

    let earlier_facts = facts_of(path, earlier);
    let mut known: HashSet<_> =
        earlier_facts.iter().flat_map(imported_modules).map(|(_, module)| module).collect();
    let mut problems = Vec::new();
    for (line, module) in imported_modules(&facts) {
        if known.insert(module)
            && place_of(path, module).is_some_and(|place| is_missing(workspace, &place))
            && !is_tried(present, line)
        {
            problems.push(Problem::at(path, line, 1, &format!("there is no module `{module}`")));
        }
    }
    problems
}

/// Returns the path that a relative import names, or `None` for any other import.
fn place_of(importer: &WorkspacePath, module: &str) -> Option<WorkspacePath> {
    let folder = importer.parent()?;
    if importer.name().ends_with(b".py") {
        let names = module.trim_start_matches('.');
        let levels_up = (module.len() - names.len()).checked_sub(1)?;
        let first_name = names.split('.').next()?;
        return folder.join(format!("{}{first_name}", "../".repeat(levels_up)));
    }

    // Frameworks make up modules whose names begin with these, such as `./$types`.
    let is_virtual = module.contains("/$") || module.contains("/+");
    let is_relative = module.starts_with("./") || module.starts_with("../");
    folder.join(module.split(['?', '#']).next()?).filter(|_| is_relative && !is_virtual)
}

fn is_missing(workspace: &Workspace, place: &WorkspacePath) -> bool {
    let stem =
        |path: &WorkspacePath| path.name().split(|byte| *byte == b'.').next().map(<[u8]>::to_vec);
    let Some(folder) = place.parent() else { return false };
    let siblings = workspace.children(&folder).unwrap_or_default();
    siblings.iter().all(|(sibling, _)| stem(sibling) != stem(place))
}
