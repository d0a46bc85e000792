//! The file list agrees with git, and with the disk.

use std::fs;

use proptest::prelude::*;

use super::harness::*;

fn by_git(project: &Project, folder: &str) -> Vec<String> {
    let listing =
        project.git(&format!("-C {folder} ls-files -z --cached --others --exclude-standard"));
    let exists = |path: &&str| project.path(folder).join(path).is_file();
    let mut paths: Vec<_> = listing.split('\0').filter(exists).map(str::to_owned).collect();
    paths.sort();
    paths
}

#[test]
fn every_source_of_rules_counts_as_it_does_for_git() {
    let project = Project::repository(&[("build/kept.c", ""), ("old.log", "")]);
    project.write(
        ".gitignore",
        "\u{feff}*.log\r\n!keep.log\r\n/top\r\nbuild/\r\n{a,b}\r\nsub/deep/\r\n",
    );
    project.write("sub/.gitignore", "!*.log\n*.tmp\n!deep/x\n");
    project.write(".git/info/exclude", "private\n");
    project.write("../global", "*.bak\n");
    project.git(&format!("config core.excludesFile {}", project.path("../global").display()));
    for path in "a x.log keep.log top private x.bak {a,b} build/new.c sub/top sub/y.log \
        sub/y.tmp sub/z.bak sub/deep/x"
        .split(' ')
    {
        project.write(path, "text");
    }

    let mut server = project.serve(&[]);
    assert_eq!(server.listed_files(), by_git(&project, "."));
    assert_eq!(project.serve(&["sub"]).listed_files(), by_git(&project, "sub"));
    assert_eq!(server.ok("read_file", json!({ "path": "x.log" }))["text"], "text");

    project.git("add -f x.log");
    project.write(".git/info/exclude", "a\n");
    assert_eq!(server.listed_files(), by_git(&project, "."));

    project.git("worktree add -q ../linked");
    project.write("../linked/a", "");
    assert_eq!(project.serve(&["../linked"]).listed_files(), by_git(&project, "../linked"));
}

#[test]
fn without_rules_build_folders_are_skipped_unless_git_tracks_them() {
    let project = Project::repository(&[("build/a.py", ""), ("vendor/b.go", "")]);
    ["build/new.py", "node_modules/x/i.js", "src/__pycache__/c.pyc"]
        .iter()
        .for_each(|path| project.write(path, ""));
    let mut server = project.serve(&[]);

    assert_eq!(server.listed_files(), ["build/a.py", "build/new.py", "vendor/b.go"]);
    assert_eq!(
        server.ok(
            "search_files",
            json!({
                "patterns": "*.js",
                "includeIgnored": true,
            })
        )["totalResults"],
        1
    );
    assert_eq!(
        column(&server.ok("list_dir", json!({ "path": "node_modules" }))["entries"], "path"),
        ["node_modules/x"]
    );
}

#[test]
fn a_workspace_that_a_repository_above_ignores_is_still_listed() {
    let project = Project::repository(&[(".gitignore", "*\n")]);
    project.write("app/main.py", "");
    assert_eq!(project.serve(&["app"]).listed_files(), ["main.py"]);
}

#[test]
fn each_answer_follows_the_disk_through_git_and_a_flood_of_events() {
    let project = Project::repository(&[("a.py", "def old(): pass\n")]);
    let mut server = project.serve(&["--tier", "readonly"]);
    let mut hits =
        |query: &str| server.ok("search_text", json!({ "query": query }))["totalResults"].take();

    assert_eq!(hits("old"), 1);
    project.write("a.py", "def new(): pass\n");
    assert_eq!((hits("old"), hits("new")), (json!(0), json!(1)));
    project.git("restore .");
    assert_eq!(hits("old"), 1);
    (0..9000).for_each(|number| project.write(format!("f{number}"), "old"));
    assert_eq!(hits("old"), 9001);
}

#[test]
fn after_any_changes_the_list_is_what_git_lists() {
    let name = || prop::sample::select(vec!["a", "b", "a/b", "a/b/c", "b/a", "b/x.o", "a/b/x.o"]);
    let rules = || prop::sample::select(vec!["#\n.x", "*.o", "b", "/a/b/", "*\n!*/\n!c", "!x.o"]);
    let change = (0..6_u8, name(), name(), rules(), any::<bool>());

    proptest!(seeded(25), |(changes in prop::collection::vec(change, 1..25))| {
        let project = Project::repository(&[]);
        let mut server = project.serve(&["--tier", "readonly"]);
        server.listed_files();
        for (kind, name, other, rules, looks) in changes {
            // Many of these fail, as a file is where a folder should be. That changes nothing.
            let (path, other) = (project.path(name), project.path(other));
            let _ = match kind {
                0 | 1 => fs::create_dir_all(path.parent().unwrap()).and(fs::write(path, "")),
                2 => fs::remove_dir_all(&path).or_else(|_| fs::remove_file(path)),
                3 => fs::rename(path, other),
                4 => fs::write(path.with_file_name(".gitignore"), rules),
                _ => fs::create_dir_all(path),
            };
            if looks {
                prop_assert_eq!(server.listed_files(), by_git(&project, "."));
            }
        }
        prop_assert_eq!(server.listed_files(), by_git(&project, "."));
    });
}
