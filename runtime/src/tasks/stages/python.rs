//! Finds the validation stages of a Python package, from the tools that it has settings or tests
//! for.

use workgate_workspace::WorkspacePath;

use super::toolchain::{Check, Links, PackageFolder, Reach, Toolchain};

pub const PYTHON: Toolchain = Toolchain {
    manifests: &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py"],
    extensions: &["py", "pyi"],
    checks,
    links,
    reach: Reach::SameToolchain,
    cannot_run: &["Couldn't import Django", "NO TESTS RAN"],
    ..Toolchain::PLAIN
};

/// The scripts by which Django, and many apps for it, run their tests.
const RUNNER_SCRIPTS: [&str; 2] = ["runtests.py", "tests/runtests.py"];

pub fn is_test(path: &WorkspacePath) -> bool {
    let name = path.name();
    (name.starts_with(b"test_") && name.ends_with(b".py")) || name.ends_with(b"_test.py")
}

fn checks(folder: &PackageFolder<'_>) -> Vec<Check> {
    let project = manifest_in(folder);
    let settings_of = |tool: &str| project.get("tool").and_then(|tools| tools.get(tool));
    let uses = |tool: &str, files: [&str; 2]| {
        settings_of(tool).is_some() || files.iter().any(|file| folder.has(file))
    };
    let run = |name, tool, arguments: &str| {
        Check::usual(name, &format!("{}{arguments}", launcher(folder, tool)))
    };

    let mut checks = Vec::new();
    if uses("mypy", ["mypy.ini", ".mypy.ini"]) {
        let names_its_files = settings_of("mypy")
            .is_some_and(|mypy| mypy.get("files").or(mypy.get("packages")).is_some());
        checks.push(run("typecheck", "mypy", if names_its_files { "" } else { " ." }));
    }
    if uses("ruff", ["ruff.toml", ".ruff.toml"]) {
        checks.push(run("lint", "ruff", " check --no-fix --output-format=concise"));
    }

    let tests: Vec<_> = folder.files().filter(|path| is_test(path)).collect();
    let pytest = run("test", "pytest", " --tb=short --continue-on-collection-errors");
    if uses("pytest", ["pytest.ini", "conftest.py"])
        || ["setup.cfg", "tox.ini"].iter().any(|file| folder.read(file).contains("pytest"))
    {
        checks.push(pytest);
    } else if let Some(script) = RUNNER_SCRIPTS.into_iter().find(|script| folder.has(script)) {
        checks.push(Check::own("test", &format!("{} {script}", python(folder))));
    } else if folder.read("manage.py").contains("django") {
        checks.push(Check::own("test", &format!("{} manage.py test --noinput", python(folder))));
    } else if !tests.is_empty() {
        checks.push(unittest(folder, &tests).unwrap_or(pytest));
    }
    checks
}

/// Returns the command of Python's own runner, if that would find all the tests.
fn unittest(folder: &PackageFolder<'_>, tests: &[&WorkspacePath]) -> Option<Check> {
    let test_folder = tests.first()?.parent()?;
    let is_found = |path: &&WorkspacePath| {
        let text = folder.tasks.workspace.read_text(path).unwrap_or_default();
        path.parent().as_ref() == Some(&test_folder)
            && path.name().starts_with(b"test")
            && text.contains("unittest")
            && !["pytest", "\ndef test"].iter().any(|sign| text.contains(sign))
    };
    let test_folder = folder.at(&test_folder);
    if !tests.iter().all(is_found) || test_folder.has("conftest.py") {
        return None;
    }

    let check = Check::usual("test", &format!("{} -m unittest discover", python(folder)));
    let start = test_folder.path_from(folder);
    Some(match (start.is_empty(), test_folder.has("__init__.py")) {
        (true, _) => check,
        (false, true) => check.with("-t").with(".").with("-s").with(start),
        (false, false) => check.with("-s").with(start),
    })
}

fn links(folder: &PackageFolder<'_>) -> Links {
    // A requirement begins with a name, in which case and the kind of separator do not count.
    let name_in = |requirement: &toml::Value| {
        let is_end = |letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter);
        let name = requirement.as_str()?.split(is_end).next()?;
        Some(name.to_lowercase().replace(['_', '.'], "-"))
    };
    let Some(project) = manifest_in(folder).remove("project") else { return Links::default() };
    let requirements = project.get("dependencies").and_then(toml::Value::as_array);
    Links {
        name: project.get("name").and_then(name_in),
        dependencies: requirements.into_iter().flatten().filter_map(name_in).collect(),
    }
}

fn manifest_in(folder: &PackageFolder<'_>) -> toml::Table {
    folder.read("pyproject.toml").parse().unwrap_or_default()
}

/// Returns the start of a command line that runs the project's Python.
fn python(folder: &PackageFolder<'_>) -> &'static str {
    let has_poetry = || folder.tasks.commands.find_program("poetry", folder.path).is_ok();
    if !has_environment(folder) && folder.has("poetry.lock") && has_poetry() {
        "poetry run python"
    } else {
        "python3"
    }
}

fn has_environment(folder: &PackageFolder<'_>) -> bool {
    let is_here = |ancestor: &PackageFolder<'_>| {
        (ancestor.has(".venv/bin") || ancestor.has("venv/bin")).then_some(())
    };
    folder.find_upwards(is_here).is_some()
}

/// Returns the start of a command line that runs `tool`. The tool runs as a module where it can,
/// because that also puts the package's folder on the import path.
fn launcher(folder: &PackageFolder<'_>, tool: &str) -> String {
    let bin_of = |name| {
        Some(folder.tasks.commands.find_program(name, folder.path).ok()?.parent()?.to_owned())
    };
    let python = python(folder);
    let is_installed_apart = python == "python3"
        && !has_environment(folder)
        && bin_of(tool).is_some_and(|bin| Some(bin) != bin_of("python3"));
    if is_installed_apart { tool.to_owned() } else { format!("{python} -m {tool}") }
}
