//! Finds the validation stages of a JavaScript or TypeScript package, mostly among its scripts.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{PackageFolder, Toolchain};

pub const NODE: Toolchain = Toolchain {
    manifests: &["package.json"],
    extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"],
    stages,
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

/// A `Manifest` is the part of a `package.json` that decides the stages.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    scripts: BTreeMap<String, String>,
    package_manager: String,
}

fn stages(folder: &PackageFolder<'_>) -> Vec<(&'static str, String)> {
    let scripts = manifest_in(folder).scripts;
    let manager = folder.find_upwards(manager_of).unwrap_or("npm");
    let is_real =
        |name: &&&str| scripts.get(**name).is_some_and(|line| !line.contains(PLACEHOLDER));
    let stages = SCRIPTS.iter().filter_map(|(stage, names)| {
        Some((*stage, format!("{manager} run {}", names.iter().find(is_real)?)))
    });
    let mut stages: Vec<_> = stages.collect();

    let has_compiler = || {
        folder
            .find_upwards(|ancestor| ancestor.has("node_modules/.bin/tsc").then_some(()))
            .is_some()
    };
    if stages.iter().all(|(name, _)| *name != "typecheck")
        && folder.has("tsconfig.json")
        && has_compiler()
    {
        stages.insert(0, ("typecheck", "tsc --noEmit".to_owned()));
    }
    stages
}

fn manifest_in(folder: &PackageFolder<'_>) -> Manifest {
    serde_json::from_str(&folder.read("package.json")).unwrap_or_default()
}

/// Returns the package manager that the folder's manifest declares, or else the one whose lock file
/// is there.
fn manager_of(folder: &PackageFolder<'_>) -> Option<&'static str> {
    let declared = manifest_in(folder).package_manager;
    let by_name = LOCK_FILES.iter().find(|(_, name)| declared.split('@').next() == Some(name));
    by_name.or_else(|| LOCK_FILES.iter().find(|(file, _)| folder.has(file))).map(|(_, name)| *name)
}
