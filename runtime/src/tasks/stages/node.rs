//! Finds the validation stages of a JavaScript or TypeScript package, mostly among its scripts.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::toolchain::{Check, Links, PackageFolder, Reach, Toolchain};

pub const NODE: Toolchain = Toolchain {
    manifests: &["package.json"],
    extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"],
    checks,
    links,
    reach: Reach::SameToolchain,
    ..Toolchain::PLAIN
};

/// The stages in order, each with the names that its script may have.
const SCRIPTS: [(&str, &[&str]); 4] = [
    ("typecheck", &["typecheck", "type-check", "check-types", "check:types"]),
    ("lint", &["lint"]),
    ("build", &["build"]),
    ("test", &["test"]),
];

/// The lock files, each with the package manager that writes it.
const LOCK_FILES: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];

/// This text marks the test script that `npm init` writes, which is not a real test.
const PLACEHOLDER: &str = "no test specified";

/// A `tsconfig.json` may have comments, so it is searched and not parsed.
static NO_FILES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""files"\s*:\s*\[\s*\]"#).expect("the pattern is valid"));
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""path"\s*:\s*"([^"]+)""#).expect("the pattern is valid"));

fn checks(folder: &PackageFolder<'_>) -> Vec<Check> {
    let scripts = manifest_in(folder)["scripts"].take();
    let manager = folder.find_upwards(manager_of).unwrap_or("npm");
    let is_real =
        |name: &&&str| scripts[**name].as_str().is_some_and(|line| !line.contains(PLACEHOLDER));
    let own = SCRIPTS.iter().filter_map(|(stage, names)| {
        Some(Check::own(stage, &format!("{manager} run {}", names.iter().find(is_real)?)))
    });
    let own: Vec<_> = own.collect();

    let has_compiler =
        |ancestor: &PackageFolder<'_>| ancestor.has("node_modules/.bin/tsc").then_some(());
    let checks_types = own.iter().any(|check| check.name == "typecheck");
    if checks_types || !folder.has("tsconfig.json") || folder.find_upwards(has_compiler).is_none() {
        return own;
    }

    let compiler = Check::usual("typecheck", "tsc --noEmit");
    let settings = folder.read("tsconfig.json");
    if !NO_FILES.is_match(&settings) {
        return if own.is_empty() { vec![compiler] } else { own };
    }
    if scripts["build"].as_str().is_some_and(|line| line.contains("tsc")) {
        return own;
    }
    // Such a file only lists the projects to check, as in Vite's templates.
    let projects = REFERENCE.captures_iter(&settings);
    projects.map(|found| compiler.clone().with("-p").with(&found[1])).chain(own).collect()
}

fn links(folder: &PackageFolder<'_>) -> Links {
    let tables = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
    Links::in_json(&manifest_in(folder), &tables)
}

fn manifest_in(folder: &PackageFolder<'_>) -> Value {
    let manifest = serde_json::from_str(&folder.read("package.json"));
    Value::Object(manifest.unwrap_or_default())
}

/// Returns the package manager that the folder's manifest declares, or else the one whose lock file
/// is there.
fn manager_of(folder: &PackageFolder<'_>) -> Option<&'static str> {
    let manifest = manifest_in(folder);
    let declared = manifest["packageManager"].as_str().and_then(|text| text.split('@').next());
    let by_name = LOCK_FILES.iter().find(|(_, name)| declared == Some(name));
    by_name.or_else(|| LOCK_FILES.iter().find(|(file, _)| folder.has(file))).map(|(_, name)| *name)
}
