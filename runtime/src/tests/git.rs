//! The read-only git tools.

use std::sync::atomic::{AtomicBool, Ordering};

use super::harness::*;

fn pairs(list: &Value) -> Vec<String> {
    column(list, "status")
        .iter()
        .zip(column(list, "path"))
        .map(|(status, path)| format!("{status} {path}"))
        .collect()
}

#[test]
fn status_and_diff_cover_every_kind_of_change_and_name() {
    let odd = "sp ace/é\"\t";
    let project = Project::repository(&[
        ("edit", "a\n"),
        ("gone", "b\n"),
        ("old", "moved text\n"),
        ("touched", ""),
        (odd, "x\n"),
    ]);
    project.git("mv old new");
    project.write("edit", "A\nmore\n");
    project.write(odd, "y\n");
    project.write("touched", "");
    project.write("dir/untracked", "u\n");
    project.write("image", b"\0");
    std::fs::remove_file(project.path("gone")).unwrap();
    let (git, mut server) = (snapshot_of(&project.path(".git")), project.serve(&[]));

    let status = server.ok("git_status", json!({}));
    assert_eq!(status["branch"], "main");
    let unstaged = [
        "untracked dir/untracked",
        "modified edit",
        "deleted gone",
        "untracked image",
        "modified sp ace/é\"\\x09",
    ];
    assert_eq!(
        pairs(&status["entries"]),
        [&unstaged[..4], &["renamed new"], &unstaged[4..]].concat()
    );

    let diff = server.ok("git_diff", json!({ "mode": "patch" }));
    assert_eq!(pairs(&diff["files"]), unstaged);
    assert_eq!(
        [column(&diff["files"], "additions"), column(&diff["files"], "deletions")],
        [["1", "2", "0", "0", "1"], ["0", "1", "1", "0", "1"]]
    );
    assert_has(diff["diff"].as_str().unwrap(), "-a\n+A\n+more\n");
    assert_eq!(server.ok("git_diff", json!({ "staged": true }))["files"][0]["from"], "old");
    assert_eq!(
        pairs(&server.ok("git_diff", json!({ "paths": ["edit", "*"] }))["files"]),
        ["modified edit"]
    );
    assert_eq!(snapshot_of(&project.path(".git")), git);
}

#[test]
fn history_is_listed_shown_and_blamed() {
    let project = Project::repository(&[("a", "one\ntwo\n"), ("b", "")]);
    project.write("a", "one\n2\n");
    run(project.command("git").args(["commit", "-qam", "second\n\nWhy."]));
    (0..30)
        .for_each(|number| drop(project.git(&format!("commit -q --allow-empty -m empty{number}"))));
    let mut server = project.serve(&[]);

    let pages = server.pages("git_history", json!({ "action": "log", "maxTokens": 600 }));
    let subjects: Vec<_> =
        pages.iter().flat_map(|page| column(&page.data()["commits"], "subject")).collect();
    assert_eq!(subjects, project.git("log --format=%s").lines().collect::<Vec<_>>());
    assert_eq!(
        column(
            &server.ok("git_history", json!({ "action": "log", "path": "b" }))["commits"],
            "subject"
        ),
        ["first"]
    );

    let shown = server.ok("git_history", json!({ "action": "show", "revision": "HEAD~30" }));
    assert_eq!(shown["commit"]["body"], "Why.");
    assert_has(shown["diff"].as_str().unwrap(), "-two\n+2\n");
    let blamed =
        server.ok("git_history", json!({ "action": "blame", "path": "a", "startLine": 2 }));
    assert_eq!(blamed["entries"][0]["commit"], shown["commit"]["id"]);
    assert_eq!(column(&blamed["entries"], "text"), ["2"]);

    for revision in ["--output=x", "-p", "HEAD:a"] {
        server.fails(
            "INVALID_ARGUMENTS",
            "git_history",
            json!({ "action": "log", "revision": revision }),
        );
    }
    server.fails("NOT_FOUND", "git_history", json!({ "action": "show", "revision": "nothing" }));
    assert!(!project.has("x"));
}

#[test]
fn unborn_detached_diverged_and_conflicted_repositories_are_described() {
    let project = Project::new(&[("a", "base\n")]);
    let mut server = project.serve(&[]);
    server.fails("NOT_A_REPOSITORY", "git_status", json!({}));

    project.git("init -q -b main");
    project.git("add a");
    assert_has(server.call("git_status", json!({})).text(), "main at no commit yet");
    assert_eq!(pairs(&server.ok("git_diff", json!({ "staged": true }))["files"]), ["added a"]);
    assert_eq!(server.ok("git_history", json!({ "action": "log" }))["commits"], json!([]));

    project.git("commit -qm base");
    for (start, content) in
        [("switch -qc side --track main", "side\n"), ("switch -q main", "main\n")]
    {
        project.git(start);
        project.write("a", content);
        project.git("commit -qam change");
    }
    project.git("switch -q side");
    assert_has(server.call("git_status", json!({})).text(), "1 ahead of and 1 behind main");

    assert!(!project.command("git").args(["rebase", "main"]).output().unwrap().status.success());
    let status = server.ok("git_status", json!({}));
    assert!(status.get("branch").is_none() && status["inProgress"] == "rebase", "{status}");
    let diff = server.ok("git_diff", json!({ "mode": "patch" }));
    assert_eq!([pairs(&status["entries"]), pairs(&diff["files"])], [["conflicted a"]; 2]);
    assert_has(diff["diff"].as_str().unwrap(), "+<<<<<<<");
}

#[test]
fn the_repository_that_owns_a_path_answers_for_it() {
    let project = Project::new(&[
        ("one/a", "hit"),
        ("one/src/b", "hit"),
        ("two/c", "hit"),
        ("../library/d", "hit"),
    ]);
    ["one", "two", "../library"].iter().for_each(|folder| project.commit_all_in(folder));
    project.git(&format!("-C two submodule add -q {} sub", project.path("../library").display()));
    project.git("-C two commit -qm submodule");
    ["one/a", "one/src/b", "two/sub/d"].iter().for_each(|path| project.write(path, "hit again"));
    let mut server = project.serve(&[]);

    assert_eq!(
        column(&server.ok("search_text", json!({ "query": "hit" }))["matches"], "path"),
        ["one/a", "one/src/b", "two/c", "two/sub/d"]
    );
    assert_eq!(
        pairs(&server.ok("git_status", json!({}))["entries"]),
        ["modified one/a", "modified one/src/b", "modified two/sub"]
    );
    assert_has(
        server.call("git_diff", json!({ "paths": "two/sub/d", "mode": "patch" })).text(),
        "+++ b/two/sub/d",
    );
    assert_has(server.fails("AMBIGUOUS", "git_history", json!({ "action": "log" })), "one, two");
    assert_eq!(
        server.ok("git_history", json!({ "action": "log", "path": "two" }))["totalResults"],
        2
    );

    let mut inner = project.serve(&["one/src"]);
    assert_eq!(pairs(&inner.ok("git_status", json!({}))["entries"]), ["modified b"]);
    assert_eq!(pairs(&inner.ok("git_diff", json!({}))["files"]), ["modified b"]);
    assert_eq!(pairs(&inner.ok("git_history", json!({ "action": "show" }))["files"]), ["added b"]);
}

#[test]
fn no_program_that_the_repository_names_runs_outside_the_sandbox() {
    let project = Project::repository(&[("a", "one\n"), (".gitattributes", "* filter=f diff=d\n")]);
    project.script("spy", &format!("touch {}; cat", project.path("ran").display()));
    for key in [
        "core.fsmonitor",
        "filter.f.clean",
        "diff.d.textconv",
        "diff.external",
        "core.pager",
        "gpg.program",
    ] {
        project.git(&format!("config {key} {}", project.path("spy").display()));
    }
    project.write("a", "two\n");

    for sandbox in ["required", "off"] {
        let mut server = project.serve(&["--sandbox", sandbox]);
        server.ok("git_status", json!({}));
        assert_has(server.call("git_diff", json!({ "mode": "patch" })).text(), "+two");
        for action in ["log", "show", "blame"] {
            server.ok("git_history", json!({ "action": action, "path": "a" }));
        }
        assert!(!project.has("ran"), "{sandbox}");
    }
}

#[test]
fn the_user_can_commit_while_the_tools_run_in_a_loop() {
    let project = Project::repository(&[("a", "")]);
    let (mut server, is_done) = (project.serve(&[]), AtomicBool::new(false));
    std::thread::scope(|threads| {
        let user = threads.spawn(|| {
            for number in 0..40 {
                project.write("a", number.to_string());
                project.git("commit -qam again");
            }
            is_done.store(true, Ordering::Relaxed);
        });
        while !user.is_finished() {
            server.ok("git_status", json!({}));
            server.ok("git_diff", json!({}));
        }
    });
    assert!(is_done.into_inner());
}
