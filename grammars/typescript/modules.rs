//! Finds a module as Node, TypeScript and the bundlers do: by a relative path, by the options of a
//! `tsconfig.json`, among the project's packages, or by a framework's alias.
//!
//! Each way gives *base paths*, such as `src/store`, which may still lack an extension or `/index`.

use serde_json::Value;

use super::packages::{self, Package};
use super::tsconfig::CompilerOptions;
use crate::layout::{ProjectLayout, folder_of, join};

/// The extensions that a module's file can have, in order of preference.
const EXTENSIONS: [&str; 14] = [
    "ts", "tsx", "d.ts", "mts", "cts", "d.mts", "d.cts", "js", "jsx", "mjs", "cjs", "vue",
    "svelte", "astro",
];

/// Vite's templates, Nuxt and SvelteKit set these up in files that are code, or are generated. Each
/// is given with the folders of a package that it may stand for.
const FRAMEWORK_ALIASES: [(&str, &[&str]); 5] = [
    ("$lib", &["src/lib"]),
    ("@", &["src", "app", ""]),
    ("~", &["src", "app", ""]),
    ("@@", &[""]),
    ("~~", &[""]),
];

/// Returns the file of a module such as `./store`, `@/store`, `#store` or `@scope/package/store`.
pub fn locate(from: &str, module: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let module = module.split('?').next().unwrap_or(module);
    let is_relative = module.starts_with('.');

    // Most imports are settled here, and need no configuration.
    let beside = join(folder_of(from), module);
    if is_relative && let Some(file) = file_of(&beside, &[""], layout) {
        return vec![file];
    }

    let options = CompilerOptions::of_file(from, layout);
    let bases = if is_relative {
        options.bases_in_other_roots(&beside)
    } else {
        let in_packages = packages::bases_of(from, module, layout);
        [options.bases_of(module), in_packages, bases_of_alias(from, module, layout)].concat()
    };
    let suffixes = options.module_suffixes();
    Vec::from_iter(bases.iter().find_map(|base| file_of(base, &suffixes, layout)))
}

/// Finds the entry for a module in a map such as `paths` or `exports`, whose keys may have one `*`.
/// Returns the entry, and the text that the `*` stands for. The longest text before a `*` wins.
pub(super) fn best_match<'a>(map: &'a Value, module: &'a str) -> Option<(&'a Value, &'a str)> {
    if let Some(exact) = map.get(module) {
        return Some((exact, ""));
    }

    let matches = map.as_object()?.iter().filter_map(|(pattern, entry)| {
        let (prefix, suffix) = pattern.split_once('*')?;
        let wildcard = module.strip_prefix(prefix)?.strip_suffix(suffix)?;
        Some(((prefix.len(), pattern.len()), (entry, wildcard)))
    });
    matches.max_by_key(|(precedence, _)| *precedence).map(|(_, found)| found)
}

/// Returns the strings in an entry of a manifest: one, a list, or those under all conditions such
/// as `import` and `types`.
pub(super) fn strings_in(entry: &Value) -> Vec<&str> {
    match entry {
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(choices) => {
            // A key that starts with a dot is another subpath, and not a condition.
            let conditions = choices.iter().filter(|(key, _)| !key.starts_with('.'));
            conditions.flat_map(|(_, entry)| strings_in(entry)).collect()
        }
        other => Vec::from_iter(other.as_str()),
    }
}

/// Returns the file that a base path means. `a.js` may mean `a.ts`, and a folder means the entry
/// point that its `package.json` names, or else its index file. A file that is not code, such as
/// a style sheet, comes last.
fn file_of(base: &str, suffixes: &[&str], layout: &dyn ProjectLayout) -> Option<String> {
    let entry_points = Package::at(base, layout).map(|package| package.entry_points(layout));
    let bases = [base.to_owned()].into_iter().chain(entry_points.unwrap_or_default());

    let (files, folders): (Vec<_>, Vec<_>) =
        bases.map(|base| (without_extension(&base).to_owned(), join(&base, "index"))).unzip();
    let stems = files.into_iter().chain(folders.into_iter().rev());

    let names = stems.flat_map(|stem| suffixes.iter().map(move |suffix| format!("{stem}{suffix}")));
    let candidates = names.flat_map(|name| {
        EXTENSIONS.into_iter().map(move |extension| format!("{name}.{extension}"))
    });
    let component = Some(base.to_owned()).filter(|_| is_component(base));
    let assets = [base.to_owned(), format!("{base}.json")];
    component.into_iter().chain(candidates).chain(assets).find(|path| layout.has_file(path))
}

/// A component keeps its extension, since `store.svelte` may be short for `store.svelte.ts`.
pub(super) fn without_extension(path: &str) -> &str {
    let stems =
        EXTENSIONS.iter().filter_map(|extension| path.strip_suffix(extension)?.strip_suffix('.'));
    stems.min_by_key(|stem| stem.len()).filter(|_| !is_component(path)).unwrap_or(path)
}

fn is_component(path: &str) -> bool {
    crate::language_of(path.as_bytes()).is_some_and(|language| language.is_component())
}

fn bases_of_alias(from: &str, module: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let (alias, rest) = module.split_once('/').unwrap_or((module, ""));
    let Some((_, folders)) = FRAMEWORK_ALIASES.iter().find(|(known, _)| *known == alias) else {
        return Vec::new();
    };
    let top = Package::around(from, layout).map(|package| package.folder).unwrap_or_default();
    folders.iter().map(|folder| join(&join(&top, folder), rest)).collect()
}
