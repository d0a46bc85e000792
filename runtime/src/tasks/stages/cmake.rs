//! Finds the validation stages of a CMake project, whose tests CTest runs.

use workgate_base::hash::Hash;

use super::toolchain::{Check, PackageFolder, Toolchain};

pub const CMAKE: Toolchain = Toolchain {
    manifests: &["CMakeLists.txt"],
    extensions: C_EXTENSIONS,
    checks,
    is_part_of,
    cannot_run: &["Could NOT find", "Could not find a package configuration file"],
    no_tests: &["No tests were found", "No test configuration file found"],
    ..Toolchain::PLAIN
};

pub const C_EXTENSIONS: &[&str] = &["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"];

/// The user's own build folder has the options that the project is meant to be built with. Without
/// one, the build goes to the temp folder, and leaves the project as it is.
fn checks(folder: &PackageFolder<'_>) -> Vec<Check> {
    let build = if folder.has("build/CMakeCache.txt") {
        "build".to_owned()
    } else {
        let key =
            Hash::of(folder.tasks.workspace.absolute(folder.path).as_os_str().as_encoded_bytes());
        format!("\"${{TMPDIR:-/tmp}}/cmake-{:x}\"", key.short())
    };
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    vec![
        Check::in_a_shell(
            "build",
            format!("cmake -S . -B {build} && cmake --build {build} -j {jobs}"),
        ),
        Check::in_a_shell("test", format!("cd {build} && ctest --output-on-failure")),
    ]
}

fn is_part_of(folder: &PackageFolder<'_>, outer: &PackageFolder<'_>) -> bool {
    let arguments_of = |folder: &PackageFolder<'_>, command: &str| -> Vec<String> {
        let text = folder.read("CMakeLists.txt");
        let calls = text.lines().filter_map(|line| line.split_once('('));
        let calls = calls.filter(|(name, _)| name.trim().eq_ignore_ascii_case(command));
        calls.map(|(_, arguments)| arguments.to_owned()).collect()
    };
    let path = folder.path_from(outer);
    arguments_of(folder, "project").is_empty()
        || arguments_of(outer, "add_subdirectory").iter().any(|added| added.contains(&path))
}
