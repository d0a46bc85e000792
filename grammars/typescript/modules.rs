//! Finds a module as TypeScript does: relative paths, `tsconfig` paths, and the packages of a
//! workspace.

use serde_json::Value;

use crate::layout::{Layout, first_file, folder_of, folders_above, join};

const EXTENSIONS: [&str; 11] =
    ["ts", "tsx", "d.ts", "mts", "cts", "d.mts", "d.cts", "js", "jsx", "mjs", "cjs"];
const LONGEST_EXTENDS_CHAIN: usize = 8;

pub fn locate(from: &str, module: &str, layout: &dyn Layout) -> Vec<String> {
    let bases = match module.starts_with('.') {
        true => vec![join(folder_of(from), module)],
        false => [by_configuration(from, module, layout), in_workspace(module, layout)].concat(),
    };
    first_file(bases.iter().flat_map(|base| spellings(base)), layout)
}

/// `a.js` may name `a.ts`, and a folder its index file.
fn spellings(base: &str) -> impl Iterator<Item = String> {
    let stem = EXTENSIONS
        .iter()
        .find_map(|extension| base.strip_suffix(extension)?.strip_suffix('.'))
        .unwrap_or(base);
    let stems = [stem.to_owned(), join(base, "index")];
    stems.into_iter().flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}.{extension}")))
}

fn by_configuration(from: &str, module: &str, layout: &dyn Layout) -> Vec<String> {
    let candidates = folders_above(from)
        .flat_map(|folder| ["tsconfig.json", "jsconfig.json"].map(|name| join(folder, name)));
    let mut next = candidates.into_iter().find(|path| layout.has_file(path));

    let mut bases = Vec::new();
    for _ in 0..LONGEST_EXTENDS_CHAIN {
        let Some((file, settings)) =
            next.and_then(|file| Some((file.clone(), read(&file, layout)?)))
        else {
            break;
        };
        let options = &settings["compilerOptions"];
        let base_url = options["baseUrl"].as_str();
        let root = join(folder_of(&file), base_url.unwrap_or_default());

        for (pattern, targets) in options["paths"].as_object().into_iter().flatten() {
            let rest = match pattern.split_once('*') {
                Some((start, end)) => {
                    module.strip_prefix(start).and_then(|rest| rest.strip_suffix(end))
                }
                None => (pattern == module).then_some(""),
            };
            let targets = targets.as_array().into_iter().flatten().filter_map(Value::as_str);
            bases.extend(
                targets.filter_map(|target| Some(join(&root, &target.replace('*', rest?)))),
            );
        }
        bases.extend(base_url.map(|_| join(&root, module)));
        next = settings["extends"]
            .as_str()
            .map(|parent| join(folder_of(&file), parent.trim_end_matches(".json")) + ".json");
    }
    bases
}

/// A package's sources come before whatever it builds from them.
fn in_workspace(module: &str, layout: &dyn Layout) -> Vec<String> {
    let entries = layout.files_ending("package.json").into_iter().find_map(|file| {
        // Most modules are asked of most manifests in vain, and parsing is the dear part.
        let name: Vec<_> =
            module.split('/').take(if module.starts_with('@') { 2 } else { 1 }).collect();
        layout.manifest(&file).filter(|text| text.contains(&format!("\"{}\"", name.join("/"))))?;
        let package = read(&file, layout)?;
        let rest = module
            .strip_prefix(package["name"].as_str()?)
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        let (exports, main) = (&package["exports"], &package["main"]);
        let declared = match exports.get(format!(".{rest}")) {
            Some(entry) => targets(entry),
            None if rest.is_empty() => [targets(exports), targets(main)].concat(),
            None => Vec::new(),
        };
        let source = format!("src{rest}");
        let relative = [&source, rest].into_iter().chain(declared);
        Some(relative.map(|path| join(folder_of(&file), path)).collect())
    });
    entries.unwrap_or_default()
}

/// The paths of an entry of `exports`, under whichever conditions.
fn targets(entry: &Value) -> Vec<&str> {
    match entry {
        Value::Object(choices) => {
            let conditions = choices.iter().filter(|(key, _)| !key.starts_with('.'));
            conditions.flat_map(|(_, entry)| targets(entry)).collect()
        }
        other => Vec::from_iter(other.as_str()),
    }
}

fn read(file: &str, layout: &dyn Layout) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(&layout.manifest(file)?, &Default::default()).ok()?
}
