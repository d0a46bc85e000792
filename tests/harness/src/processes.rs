//! Runs programs as the user would, and looks for running ones.

use std::fs;
use std::process::Command;

/// Returns the standard output of a command that has to succeed.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}{}",
        text(&output.stdout),
        text(&output.stderr)
    );
    text(&output.stdout)
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Whether any process has this word among its arguments.
pub fn is_running(word: &str) -> bool {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    lines.map(|line| text(&line)).any(|line| line.split('\0').any(|argument| argument == word))
}

/// Whether any process has this folder as its current one.
pub fn is_running_in(folder: &std::path::Path) -> bool {
    let mut processes = fs::read_dir("/proc").unwrap().flatten();
    processes.any(|process| process.path().join("cwd").read_link().is_ok_and(|cwd| cwd == folder))
}
