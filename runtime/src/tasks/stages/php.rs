//! Finds the validation stages of a Composer package: its scripts, or else PHPUnit.

use serde_json::Value;

use super::toolchain::{Check, Links, PackageFolder, Reach, Toolchain};

pub const COMPOSER: Toolchain = Toolchain {
    manifests: &["composer.json"],
    extensions: &["php"],
    checks,
    links: |folder| Links::in_json(&manifest_in(folder), &["require", "require-dev"]),
    reach: Reach::SameToolchain,
    no_tests: &["No tests executed"],
    ..Toolchain::PLAIN
};

fn checks(folder: &PackageFolder<'_>) -> Vec<Check> {
    let manifest = manifest_in(folder);
    let script = |name| {
        let line = format!("composer run-script --no-interaction {name}");
        manifest["scripts"].get(name).map(|_| Check::own(name, &line))
    };
    let phpunit = || {
        let settings = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];
        let has_settings = settings.iter().any(|file| folder.has(file));
        has_settings.then(|| Check::usual("test", "phpunit --do-not-cache-result"))
    };
    script("lint").into_iter().chain(script("test").or_else(phpunit)).collect()
}

fn manifest_in(folder: &PackageFolder<'_>) -> Value {
    serde_json::from_str(&folder.read("composer.json")).unwrap_or_default()
}
