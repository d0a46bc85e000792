//! Finds the validation stages of a Maven or a Gradle build. Its modules are checked together.

use super::toolchain::{Check, PackageFolder, Toolchain};

const EXTENSIONS: &[&str] = &["java", "kt", "scala", "groovy"];

pub const MAVEN: Toolchain = Toolchain {
    manifests: &["pom.xml"],
    extensions: EXTENSIONS,
    checks: |folder| {
        let maven = wrapper_or(folder, "mvnw", "mvn");
        vec![Check::usual("test", &format!("{maven} --batch-mode --fail-at-end test"))]
    },
    is_part_of: |folder, outer| {
        outer.read("pom.xml").contains(&format!("<module>{}</module>", folder.path_from(outer)))
    },
    cannot_run: &["Could not transfer", "has not been downloaded from it before"],
    ..Toolchain::PLAIN
};

pub const GRADLE: Toolchain = Toolchain {
    manifests: &["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"],
    extensions: EXTENSIONS,
    checks: |folder| {
        let gradle = wrapper_or(folder, "gradlew", "gradle");
        vec![Check::usual("test", &format!("{gradle} --no-daemon --console=plain --continue test"))]
    },
    // Gradle itself looks upwards for a build's settings.
    is_part_of: |folder, outer| has_settings(outer) && !has_settings(folder),
    cannot_run: &["Could not GET", "Could not HEAD", "Unable to tunnel through proxy"],
    ..Toolchain::PLAIN
};

fn wrapper_or<'a>(folder: &PackageFolder<'_>, wrapper: &'a str, program: &'a str) -> &'a str {
    folder.find_upwards(|ancestor| ancestor.has(wrapper).then_some(wrapper)).unwrap_or(program)
}

fn has_settings(folder: &PackageFolder<'_>) -> bool {
    folder.has("settings.gradle") || folder.has("settings.gradle.kts")
}
