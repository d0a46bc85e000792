//! Finds the validation stages of a Rust package. A workspace's members are checked together.

use toml::{Table, Value};

use super::toolchain::{Check, Links, PackageFolder, Toolchain};

pub const CARGO: Toolchain = Toolchain {
    manifests: &["Cargo.toml"],
    extensions: &["rs"],
    checks,
    is_part_of,
    links,
    ..Toolchain::PLAIN
};

fn checks(folder: &PackageFolder<'_>) -> Vec<Check> {
    let all = if manifest_in(folder).contains_key("workspace") { " --workspace" } else { "" };
    let uses_clippy = |folder: &PackageFolder<'_>| {
        let has_settings = folder.has("clippy.toml") || folder.has(".clippy.toml");
        (has_settings || folder.read("Cargo.toml").contains("lints.clippy")).then_some(())
    };

    // The stages do not use `--all-targets`, because benchmarks often need a nightly compiler.
    let mut checks = vec![Check::usual("typecheck", &format!("cargo check --tests{all}"))];
    if folder.find_upwards(uses_clippy).is_some() {
        checks.push(Check::usual("lint", &format!("cargo clippy --tests{all}")));
    }
    checks.push(Check::usual("test", &format!("cargo test --no-fail-fast{all}")));
    checks
}

/// Cargo refuses to build a package below a workspace, unless it is a member, is excluded, or is a
/// workspace itself.
fn is_part_of(folder: &PackageFolder<'_>, outer: &PackageFolder<'_>) -> bool {
    let Some(workspace) = manifest_in(outer).remove("workspace") else { return false };
    let excluded = workspace.get("exclude").and_then(Value::as_array).into_iter().flatten();
    let mut excluded = excluded.filter_map(|path| outer.path.join(path.as_str()?));
    let is_in_another_workspace = |inner: &PackageFolder<'_>| {
        (inner.path == outer.path || manifest_in(inner).contains_key("workspace"))
            .then_some(inner.path != outer.path)
    };
    folder.find_upwards(is_in_another_workspace) == Some(false)
        && !excluded.any(|path| folder.path.is_within(&path))
}

fn links(folder: &PackageFolder<'_>) -> Links {
    let manifest = manifest_in(folder);
    let tables = ["dependencies", "dev-dependencies", "build-dependencies"];
    let entries = tables.iter().filter_map(|name| manifest.get(*name)?.as_table()).flatten();
    let local = entries.filter(|(_, entry)| entry.get("path").or(entry.get("workspace")).is_some());
    let names =
        local.map(|(key, entry)| entry.get("package").and_then(Value::as_str).unwrap_or(key));

    let name = manifest.get("package").and_then(|package| package.get("name")?.as_str());
    Links { name: name.map(str::to_owned), dependencies: names.map(str::to_owned).collect() }
}

fn manifest_in(folder: &PackageFolder<'_>) -> Table {
    folder.read("Cargo.toml").parse().unwrap_or_default()
}
