//! Lists the validation stages of a Go module.

use super::{PackageFolder, Toolchain};

pub const GO: Toolchain = Toolchain { manifests: &["go.mod"], extensions: &["go"], stages };

fn stages(_: &PackageFolder<'_>) -> Vec<(&'static str, String)> {
    let stages = [("build", "build -o /dev/null"), ("lint", "vet"), ("test", "test")];
    stages.map(|(name, action)| (name, format!("go {action} ./..."))).into()
}
