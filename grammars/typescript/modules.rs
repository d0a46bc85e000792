//! Finds a module as TypeScript does: by a relative path, by the `paths` and `baseUrl` of a
//! `tsconfig.json`, or among the packages of a workspace.
//!
//! Each way gives *base paths*, such as `src/store`, which may still lack an extension or `/index`.

use serde_json::Value;

use crate::layout::{ProjectLayout, first_existing, folder_of, folders_above, join};

/// The extensions that a module's file can have, in order of preference.
const EXTENSIONS: [&str; 11] =
    ["ts", "tsx", "d.ts", "mts", "cts", "d.mts", "d.cts", "js", "jsx", "mjs", "cjs"];
/// At most this many configuration files are read along a chain of `extends`.
const MAX_CONFIG_FILES: usize = 8;

/// Returns the file of a module such as `./store`, `@/store` or `@scope/package/store`.
pub fn locate(from: &str, module: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let bases = if module.starts_with('.') {
        vec![join(folder_of(from), module)]
    } else {
        [bases_from_config(from, module, layout), bases_from_workspace(module, layout)].concat()
    };
    first_existing(bases.iter().flat_map(|base| candidate_files(base)), layout)
}

/// Returns the files that a base path may mean. `a.js` may mean `a.ts`, and a folder means its
/// index file.
fn candidate_files(base: &str) -> impl Iterator<Item = String> {
    let without_extension = EXTENSIONS
        .iter()
        .find_map(|extension| base.strip_suffix(extension)?.strip_suffix('.'))
        .unwrap_or(base);
    let stems = [without_extension.to_owned(), join(base, "index")];
    stems.into_iter().flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}.{extension}")))
}

/// Returns the base paths that the nearest `tsconfig.json` or `jsconfig.json` gives a module,
/// followed by those from the files that it extends.
fn bases_from_config(from: &str, module: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let mut next_path = folders_above(from)
        .flat_map(|folder| [join(folder, "tsconfig.json"), join(folder, "jsconfig.json")])
        .find(|path| layout.has_file(path));

    let mut bases = Vec::new();
    for _ in 0..MAX_CONFIG_FILES {
        let Some(path) = next_path else { break };
        let Some(config) = read_json(&path, layout) else { break };
        let folder = folder_of(&path);

        bases.extend(bases_from_compiler_options(&config["compilerOptions"], folder, module));
        next_path = config["extends"]
            .as_str()
            .map(|extended| join(folder, extended.trim_end_matches(".json")) + ".json");
    }
    bases
}

/// Applies the `paths` and the `baseUrl` of one configuration file, which lies in `folder`.
fn bases_from_compiler_options(options: &Value, folder: &str, module: &str) -> Vec<String> {
    let base_url = options["baseUrl"].as_str();
    let root = join(folder, base_url.unwrap_or_default());

    let mut bases = Vec::new();
    for (pattern, targets) in options["paths"].as_object().into_iter().flatten() {
        let Some(wildcard_text) = match_path_pattern(pattern, module) else { continue };
        let Some(targets) = targets.as_array() else { continue };
        for target in targets.iter().filter_map(Value::as_str) {
            bases.push(join(&root, &target.replace('*', wildcard_text)));
        }
    }

    if base_url.is_some() {
        bases.push(join(&root, module));
    }
    bases
}

/// Matches a module against a key of `paths`, and returns the text that the key's `*` stands for.
/// For `@/*` and `@/store`, that is `store`.
fn match_path_pattern<'a>(pattern: &str, module: &'a str) -> Option<&'a str> {
    match pattern.split_once('*') {
        Some((prefix, suffix)) => module.strip_prefix(prefix)?.strip_suffix(suffix),
        None => (pattern == module).then_some(""),
    }
}

/// Returns the base paths of a module in the first of the project's packages whose name fits.
fn bases_from_workspace(module: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let name_length = if module.starts_with('@') { 2 } else { 1 };
    let name_components: Vec<_> = module.split('/').take(name_length).collect();
    let quoted_name = format!("\"{}\"", name_components.join("/"));

    for manifest_path in layout.files_ending("package.json") {
        // Most manifests are for other packages, and a search is much cheaper than parsing.
        let has_name =
            layout.manifest(&manifest_path).is_some_and(|text| text.contains(&quoted_name));
        if has_name && let Some(bases) = bases_in_package(&manifest_path, module, layout) {
            return bases;
        }
    }
    Vec::new()
}

/// Returns the base paths of a module in the package that a `package.json` describes, or `None` if
/// the module belongs to another package.
fn bases_in_package(
    manifest_path: &str,
    module: &str,
    layout: &dyn ProjectLayout,
) -> Option<Vec<String>> {
    let package = read_json(manifest_path, layout)?;
    let subpath = module.strip_prefix(package["name"].as_str()?)?;
    if !subpath.is_empty() && !subpath.starts_with('/') {
        return None;
    }

    let exports = &package["exports"];
    let exported = match exports.get(format!(".{subpath}")) {
        Some(entry) => export_targets(entry),
        None if subpath.is_empty() => {
            [export_targets(exports), export_targets(&package["main"])].concat()
        }
        None => Vec::new(),
    };

    // The package's sources are preferred to the files that it builds from them and exports.
    let in_sources = format!("src{subpath}");
    let relative_paths = [in_sources.as_str(), subpath].into_iter().chain(exported);
    Some(relative_paths.map(|path| join(folder_of(manifest_path), path)).collect())
}

/// Returns the paths in an entry of `exports`, under all conditions such as `import` and `types`.
fn export_targets(entry: &Value) -> Vec<&str> {
    match entry {
        Value::Object(choices) => {
            // A key that starts with a dot is another subpath, and not a condition.
            let conditions = choices.iter().filter(|(key, _)| !key.starts_with('.'));
            conditions.flat_map(|(_, entry)| export_targets(entry)).collect()
        }
        other => Vec::from_iter(other.as_str()),
    }
}

/// Reads a manifest as JSON, in which comments are allowed.
fn read_json(path: &str, layout: &dyn ProjectLayout) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(&layout.manifest(path)?, &Default::default()).ok()?
}
