//! Finds the validation stages of a Python package, from the tools that it has settings or tests
//! for.

use workgate_workspace::{PathMap, WorkspacePath};

use super::{PackageFolder, Toolchain};

pub const PYTHON: Toolchain = Toolchain {
    manifests: &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"],
    extensions: &["py", "pyi"],
    stages,
};

pub fn is_test(path: &WorkspacePath) -> bool {
    let name = path.name();
    (name.starts_with(b"test_") && name.ends_with(b".py")) || name.ends_with(b"_test.py")
}

fn stages(folder: &PackageFolder<'_>) -> Vec<(&'static str, String)> {
    let project: toml::Table = folder.read("pyproject.toml").parse().unwrap_or_default();
    let settings_of = |tool: &str| project.get("tool").and_then(|tools| tools.get(tool));
    let uses = |tool: &str, files: [&str; 2]| {
        settings_of(tool).is_some() || files.iter().any(|file| folder.has(file))
    };
    let has_tests = folder.change_set.files.inside(folder.path).any(|(path, _)| is_test(path));

    let mut stages = Vec::new();
    if uses("mypy", ["mypy.ini", ".mypy.ini"]) {
        let names_its_files = settings_of("mypy")
            .is_some_and(|mypy| mypy.get("files").or(mypy.get("packages")).is_some());
        let target = if names_its_files { "" } else { " ." };
        stages.push(("typecheck", format!("{}{target}", launcher(folder, "mypy"))));
    }
    if uses("ruff", ["ruff.toml", ".ruff.toml"]) {
        stages.push((
            "lint",
            format!("{} check --no-fix --output-format=concise", launcher(folder, "ruff")),
        ));
    }
    if has_tests || uses("pytest", ["pytest.ini", "conftest.py"]) {
        stages.push(("test", format!("{} -q --tb=short", launcher(folder, "pytest"))));
    }
    stages
}

/// Returns the start of a command line that runs `tool`. The tool runs as a module where it can,
/// because that also puts the package's folder on the import path.
fn launcher(folder: &PackageFolder<'_>, tool: &str) -> String {
    let has_environment = |ancestor: &PackageFolder<'_>| {
        (ancestor.has(".venv/bin") || ancestor.has("venv/bin")).then_some(())
    };
    let bin_of = |name| {
        Some(folder.tasks.commands.find_program(name, folder.path).ok()?.parent()?.to_owned())
    };

    if folder.find_upwards(has_environment).is_some() {
        format!("python3 -m {tool}")
    } else if folder.has("poetry.lock") && bin_of("poetry").is_some() {
        format!("poetry run python -m {tool}")
    } else if bin_of(tool).is_some_and(|bin| Some(bin) != bin_of("python3")) {
        tool.to_owned()
    } else {
        format!("python3 -m {tool}")
    }
}
