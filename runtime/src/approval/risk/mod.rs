//! Works out how risky a command is. This decides only whether the user is asked: whatever the
//! answer here, the sandbox holds and changes to files are recorded.

mod assessment;
mod command_line;
pub mod git;
mod table;

pub use self::assessment::{Assessment, RiskFinding, assess, commands_in_script};
pub use self::command_line::CommandLine;
pub use self::table::{OutsidePath, PreviewKind, Surroundings, shimmed_programs};

/// The commands that `--commands listed` allows unless the user adds more. No shell is among them.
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
