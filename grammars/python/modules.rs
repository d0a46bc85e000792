//! Finds a module as Python does: relative to the importing file's package, or below a folder that
//! can be on the search path.

use crate::layout::{ProjectLayout, first_existing, folders_above, join};

/// Returns the file of a module such as `app.models` or `..models`.
pub fn locate(from: &str, module: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let dotted_name = module.trim_start_matches('.');
    let leading_dots = module.len() - dotted_name.len();
    let module_path = dotted_name.replace('.', "/");

    // One dot means the folder of `from`, and each further dot goes up one level.
    if leading_dots > 0 {
        return match folders_above(from).nth(leading_dots - 1) {
            Some(package) => first_existing(candidate_files(package, &module_path), layout),
            None => Vec::new(),
        };
    }

    // The search path is unknown. It may have any root above `from`, or that root's `src` folder.
    let search_path = folders_above(from)
        .filter(|folder| is_root(folder, layout))
        .flat_map(|root| [root.to_owned(), join(root, "src")]);
    let candidates = search_path.flat_map(|folder| candidate_files(&folder, &module_path));
    let nearby = first_existing(candidates, layout);
    if !nearby.is_empty() {
        return nearby;
    }

    locate_below_any_root(module, &module_path, layout)
}

/// Finds a module in another package of the same repository, provided that only one file fits. The
/// module must be a package or lie in one, so a lone `utils.py` somewhere does not count.
fn locate_below_any_root(
    module: &str,
    module_path: &str,
    layout: &dyn ProjectLayout,
) -> Vec<String> {
    let mut found = Vec::new();
    for ending in candidate_files("", module_path) {
        let is_in_package = module.contains('.') || ending.ends_with("__init__.py");
        if !is_in_package {
            continue;
        }

        for path in layout.files_ending(&ending) {
            let folder = path[..path.len() - ending.len()].trim_end_matches('/');
            if is_root(folder, layout) {
                found.push(path);
            }
        }
    }

    if found.len() == 1 { found } else { Vec::new() }
}

/// Returns the files that can hold a module below a folder, in order of preference.
pub(super) fn candidate_files(folder: &str, module_path: &str) -> [String; 3] {
    let path = join(folder, module_path);
    [join(&path, "__init__.py"), format!("{path}.py"), format!("{path}.pyi")]
}

/// Whether a folder can be on the search path, which it can unless it is a package itself.
pub(super) fn is_root(folder: &str, layout: &dyn ProjectLayout) -> bool {
    !layout.has_file(&join(folder, "__init__.py"))
}
