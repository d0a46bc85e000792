//! How risky something is. This decides only whether a person is asked: the sandbox holds, and
//! changes to files are recorded, whatever the answer here.

mod command_line;
pub mod git;
mod table;

pub use self::command_line::CommandLine;
pub use self::table::{Assessment, Finding, Preview, Surroundings, assess};

/// The commands that are allowed unless the user adds more. No shell is among them.
pub const DEFAULT_COMMANDS: [&str; 46] = [
    "bun",
    "bundle",
    "cargo",
    "clang",
    "clang++",
    "cmake",
    "composer",
    "deno",
    "dotnet",
    "eslint",
    "g++",
    "gcc",
    "git",
    "go",
    "gradle",
    "gradlew",
    "java",
    "javac",
    "jest",
    "make",
    "mvn",
    "mvnw",
    "mypy",
    "ninja",
    "node",
    "npm",
    "npx",
    "pdm",
    "php",
    "pip",
    "pip3",
    "pnpm",
    "poetry",
    "pytest",
    "python",
    "python3",
    "rake",
    "ruby",
    "ruff",
    "rustc",
    "swift",
    "tsc",
    "uv",
    "vitest",
    "xcodebuild",
    "yarn",
];
