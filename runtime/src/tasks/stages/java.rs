//! Finds the validation stages of a Maven or a Gradle build. Its modules are checked together.

use super::toolchain::{Check, PackageFolder, Toolchain};

const EXTENSIONS: &[&str] = &["java", "kt", "scala", "groovy"];

pub const MAVEN: Toolchain = Toolchain {
    manifests: &["pom.xml"],
    extensions: EXTENSIONS,
    checks: |folder| {
        let maven = wrapper_or(folder, "mvnw", "mvn");
        // A failed test must not keep the modules that depend on its own from being tested.
        let options = "--batch-mode --fail-at-end -Dmaven.test.failure.ignore";
        vec![Check::usual("test", &format!("{maven} {options} test"))]
    },
    is_part_of: |folder, outer| {
        outer.read("pom.xml").contains(&format!("<module>{}</module>", folder.path_from(outer)))
    },
    cannot_run: &["Could not transfer", "has not been downloaded from it before"],
    no_tests: &["No tests to run", "Tests are skipped", "Tests run: 0"],
    failed: &["There are test failures", "The forked VM terminated"],
    tests_compile: true,
    junit_folder: Some("target/surefire-reports"),
    ..Toolchain::PLAIN
};

pub const GRADLE: Toolchain = Toolchain {
    manifests: &["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"],
    extensions: EXTENSIONS,
    checks: |folder| {
        let gradle = wrapper_or(folder, "gradlew", "gradle");
        // Tests that are up to date would not run, and would write no report.
        let options = "--no-daemon --console=plain --continue";
        vec![Check::usual("test", &format!("{gradle} {options} cleanTest test"))]
    },
    // Gradle itself looks upwards for a build's settings.
    is_part_of: |folder, outer| has_settings(outer) && !has_settings(folder),
    cannot_run: &["Could not GET", "Could not HEAD", "Unable to tunnel through proxy"],
    no_tests: &["BUILD SUCCESSFUL"],
    tests_compile: true,
    junit_folder: Some("build/test-results/test"),
    ..Toolchain::PLAIN
};

fn wrapper_or<'a>(folder: &PackageFolder<'_>, wrapper: &'a str, program: &'a str) -> &'a str {
    folder.find_upwards(|ancestor| ancestor.has(wrapper).then_some(wrapper)).unwrap_or(program)
}

fn has_settings(folder: &PackageFolder<'_>) -> bool {
    folder.has("settings.gradle") || folder.has("settings.gradle.kts")
}
