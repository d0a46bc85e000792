//! Lists the validation stages of a Go module.

use super::toolchain::{Check, Links, PackageFolder, Toolchain};

pub const GO: Toolchain = Toolchain {
    manifests: &["go.mod"],
    extensions: &["go"],
    checks,
    links,
    cannot_run: &["module lookup disabled", ": Forbidden\n", ": dial tcp"],
    no_tests: &["[no test files]", "[no tests to run]", "matched no packages"],
    ..Toolchain::PLAIN
};

fn checks(_: &PackageFolder<'_>) -> Vec<Check> {
    let actions = [("build", "build -o /dev/null"), ("lint", "vet"), ("test", "test -v")];
    actions.map(|(name, action)| Check::usual(name, &format!("go {action} ./..."))).into()
}

/// Any word of `go.mod` after the module's own path may be that of another.
fn links(folder: &PackageFolder<'_>) -> Links {
    let text = folder.read("go.mod");
    let code = text.lines().filter_map(|line| line.split("//").next());
    let words = code.flat_map(str::split_whitespace).map(|word| word.trim_matches('"').to_owned());
    let mut words = words.skip_while(|word| word != "module").skip(1);
    Links { name: words.next(), dependencies: words.collect() }
}
