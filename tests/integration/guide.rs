//! Keeps the manual's guide and its page of refusals true.

use std::path::Path;

use regex::Regex;

use crate::harness::*;

/// Splits a page's `console` blocks into pairs of a shell command and the output that is shown.
fn transcript_of(page: &str) -> Vec<(String, String)> {
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let mut steps: Vec<(String, String)> = Vec::new();
    for line in blocks.flat_map(|block| block.split_inclusive('\n')) {
        if let Some(command) = line.strip_prefix("$ ") {
            steps.push((command.to_owned(), String::new()));
            continue;
        }

        let (command, output) = steps.last_mut().unwrap();
        match line.strip_prefix("> ") {
            Some(continuation) => command.push_str(continuation),
            None => output.push_str(line),
        }
    }
    steps
}

#[test]
fn each_command_of_the_guide_prints_what_the_guide_shows() {
    let project = Project::package("inflection");
    project.commit_all_in(".");

    let user = folder_outside();
    let programs = user.path().join("bin");
    std::fs::create_dir(&programs).unwrap();
    std::os::unix::fs::symlink(PROGRAM, programs.join("workgate")).unwrap();
    let path = std::env::join_paths([&programs, Path::new("/usr/bin"), Path::new("/bin")]).unwrap();

    let ids = Regex::new(r"\b([tm])_[0-9a-z]{8}\b").unwrap();
    let comparable = |output: &str| {
        let output = output.replace(user.path().to_str().unwrap(), "~");
        ids.replace_all(&output, "${1}_ID").into_owned()
    };

    let guide = std::fs::read_to_string(repository_file("docs/guide.md")).unwrap();
    let steps = transcript_of(&guide);
    assert!(steps.len() > 10);
    for (command, shown) in steps {
        let mut shell = project.command("sh");
        shell.env("HOME", user.path()).env("PATH", &path).env_remove("CLAUDE_CONFIG_DIR");
        let printed = shell.args(["-c", &format!("exec 2>&1; {command}")]).output().unwrap();
        assert_eq!(comparable(&text(&printed.stdout)), comparable(&shown), "{command}");
    }
}

#[test]
fn the_page_of_refusals_has_every_error_code() {
    let read = |path| std::fs::read_to_string(repository_file(path)).unwrap();
    let (source, page) = (read("runtime/crates/base/src/error.rs"), read("docs/refusals.md"));
    let names = Regex::new(r#"Self::\w+ => "([A-Z_]+)""#).unwrap();
    let codes: Vec<_> = names.captures_iter(&source).map(|found| found[1].to_owned()).collect();

    assert!(codes.iter().any(|code| code == "CONFLICT"));
    codes.iter().for_each(|code| assert_has(&page, &format!("`{code}`")));
}
