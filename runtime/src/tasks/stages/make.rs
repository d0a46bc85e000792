//! Finds the validation stages among a Makefile's targets.

use super::cmake::C_EXTENSIONS;
use super::toolchain::{Check, PackageFolder, Reach, Toolchain};

pub const MAKE: Toolchain = Toolchain {
    // Where `configure` writes the Makefile, git ignores that.
    manifests: &["GNUmakefile", "makefile", "Makefile", "Makefile.am", "Makefile.in"],
    extensions: C_EXTENSIONS,
    checks,
    is_part_of,
    reach: Reach::Any,
    cannot_run: &["no makefile found"],
    ..Toolchain::PLAIN
};

/// The stages in order, each with the names that its target may have.
const TARGETS: [(&str, &[&str]); 3] =
    [("typecheck", &["typecheck"]), ("lint", &["lint"]), ("test", &["test", "check", "tests"])];

/// Returns the checks for which the folder's Makefile has targets.
pub fn checks_among_targets(folder: &PackageFolder<'_>) -> Vec<Check> {
    let targets = targets_in(folder);
    let checks = TARGETS.iter().filter_map(|(stage, names)| {
        let target = names.iter().find(|name| targets.iter().any(|target| target == *name))?;
        Some(Check::own(stage, &format!("make --keep-going {target}")))
    });
    checks.collect()
}

/// The default target is run only where it compiles something. Elsewhere it may do anything.
fn checks(folder: &PackageFolder<'_>) -> Vec<Check> {
    let other_builds =
        ["CMakeLists.txt", "Cargo.toml", "go.mod", "package.json", "pyproject.toml", "setup.py"];
    let compiles = folder.files().any(|path| MAKE.has_source(path))
        && !other_builds.iter().any(|manifest| folder.has(manifest));
    let default_target =
        targets_in(folder).into_iter().find(|target| !target.starts_with(['.', '%']));
    let is_a_check = |target: String| TARGETS.iter().any(|(_, names)| names.contains(&&*target));
    let builds = compiles && !default_target.is_some_and(is_a_check);
    // `make` alone would be taken for a shell line.
    let build = builds.then(|| Check::own("build", "make --keep-going"));
    build.into_iter().chain(checks_among_targets(folder)).collect()
}

/// A Makefile that the one above does not name is left to itself.
fn is_part_of(folder: &PackageFolder<'_>, outer: &PackageFolder<'_>) -> bool {
    let (text, path) = (makefile_in(outer), folder.path_from(outer));
    let is_end = |letter: char| letter.is_whitespace() || "\"';=".contains(letter);
    !checks(outer).is_empty() && text.split(is_end).any(|word| word.trim_end_matches('/') == path)
}

/// Returns the targets of the folder's Makefile, in their order.
fn targets_in(folder: &PackageFolder<'_>) -> Vec<String> {
    let text = makefile_in(folder);
    let rules = text.lines().filter(|line| !line.starts_with(['\t', '#']));
    let rules = rules.filter_map(|line| line.split_once(':'));
    let rules = rules.filter(|(names, rest)| !names.contains('=') && !rest.starts_with('='));
    rules.flat_map(|(names, _)| names.split_whitespace()).map(str::to_owned).collect()
}

/// Returns the text of the file that `make` would read, unless CMake has written that.
fn makefile_in(folder: &PackageFolder<'_>) -> String {
    let name = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| folder.has(name));
    let name = name.filter(|_| !folder.has("CMakeCache.txt"));
    name.map(|name| folder.read(name)).unwrap_or_default()
}
