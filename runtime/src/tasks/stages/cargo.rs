//! Finds the validation stages of a Rust package.

use super::{PackageFolder, Toolchain};

pub const CARGO: Toolchain = Toolchain { manifests: &["Cargo.toml"], extensions: &["rs"], stages };

fn stages(folder: &PackageFolder<'_>) -> Vec<(&'static str, String)> {
    let is_a_workspace =
        folder.read("Cargo.toml").lines().any(|line| line.starts_with("[workspace"));
    let all = if is_a_workspace { " --workspace" } else { "" };
    let uses_clippy = |folder: &PackageFolder<'_>| {
        let has_settings = folder.has("clippy.toml") || folder.has(".clippy.toml");
        (has_settings || folder.read("Cargo.toml").contains("lints.clippy")).then_some(())
    };

    // The stages do not use `--all-targets`, because benchmarks often need a nightly compiler.
    let mut stages = vec![("typecheck", format!("cargo check --tests{all}"))];
    if folder.find_upwards(uses_clippy).is_some() {
        stages.push(("lint", format!("cargo clippy --tests{all}")));
    }
    stages.push(("test", format!("cargo test --no-fail-fast{all}")));
    stages
}
