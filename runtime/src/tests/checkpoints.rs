//! Checkpoints, with and without git.

use super::harness::*;

fn create(server: &mut Server, paths: &[&str]) -> Value {
    server.ok("checkpoint_write", json!({ "action": "create", "paths": paths, "label": "here" }))
}

fn restore(checkpoint: &Value) -> Value {
    json!({ "action": "restore", "checkpointId": checkpoint["checkpointId"] })
}

#[test]
fn contents_modes_links_and_absence_are_restored_without_git() {
    let project = Project::new(&[("a", "one"), ("d/b", "two"), ("run", "")]);
    project.link("link", "a");
    let (before, mut server) = (project.snapshot(), project.serve(&[]));
    let checkpoint = create(&mut server, &[]);

    server.patch(&[write("a", "1"), delete("d"), write("new/file", ""), delete("link")]);
    server.succeeds(python(
        "import os; os.chmod('run', 0o700); open('a', 'a').write('more'); \
        os.symlink('run', 'link')",
    ));
    let after = project.snapshot();

    let restored = server.ok("checkpoint_write", restore(&checkpoint));
    assert_eq!(project.snapshot(), before);
    server.undo(&restored["mutationId"]).data();
    assert_eq!(project.snapshot(), after);
}

#[test]
fn the_users_edit_is_a_conflict_and_the_users_new_file_is_left_alone() {
    for scope in [&[][..], &["a", "b", "c"]] {
        let project = Project::repository(&[("a", "a"), ("b", "b")]);
        let mut server = project.serve(&["--confirm", "none"]);
        let checkpoint = create(&mut server, scope);
        server.patch(&[write("a", "agent"), write("b", "agent")]);
        project.write("b", "user");
        project.write("c", "user");
        let state = || ["a", "b", "c"].map(|path| project.read(path));

        assert_has(
            server.fails("CONFLICT", "checkpoint_write", restore(&checkpoint)),
            "because b was changed outside Workgate\n",
        );
        assert_eq!(state(), ["agent", "user", "user"]);
        server.ok("checkpoint_write", with(restore(&checkpoint), json!({ "paths": ["a"] })));
        assert_eq!(state(), ["a", "user", "user"]);
        server.ok("checkpoint_write", with(restore(&checkpoint), json!({ "force": true })));
        assert_eq!(state(), ["a", "b", "user"]);
    }
}

#[test]
fn an_edit_of_the_users_stays_a_conflict_after_the_agent_has_built_on_it() {
    let project = Project::new(&[("a", "one two")]);
    let mut server = project.serve(&[]);
    let checkpoint = create(&mut server, &[]);
    project.write("a", "mine two");
    server.patch(&[replace("a", "two", "2")]);
    server.fails("CONFLICT", "checkpoint_write", restore(&checkpoint));
}

#[test]
fn what_is_left_out_is_listed_and_an_ignored_folder_is_covered_when_named() {
    let project =
        Project::repository(&[(".gitignore", "out\n.env\n"), ("out/a", "built"), (".env", "A=1")]);
    std::fs::File::create(project.path("video")).unwrap().set_len(17 << 20).unwrap();
    let mut server = project.serve(&[]);

    let whole = create(&mut server, &[]);
    assert_eq!(whole["notCovered"], json!(["video", "out"]));
    let entries = server
        .ok("checkpoint_read", json!({ "action": "read", "checkpointId": whole["checkpointId"] }));
    assert_eq!(column(&entries["entries"], "type"), ["file", "file", "not_covered", "not_covered"]);

    let named = create(&mut server, &["out"]);
    server.patch(&[delete("out")]);
    server.ok("checkpoint_write", restore(&named));
    assert_eq!(project.read("out/a"), "built");
}

#[test]
fn only_the_last_fifty_are_kept() {
    let project = Project::new(&[("a", "")]);
    let mut server = project.serve(&["--budget", "64000"]);
    let checkpoints: Vec<_> = (0..51).map(|_| create(&mut server, &[])).collect();

    let listed = server.ok("checkpoint_read", json!({ "action": "list" }));
    assert_eq!(listed["totalResults"], 50);
    assert_eq!(listed["checkpoints"][0]["checkpointId"], checkpoints[50]["checkpointId"]);
    server.fails("NOT_FOUND", "checkpoint_write", restore(&checkpoints[0]));
}

#[test]
fn a_file_that_was_only_moved_goes_back_and_is_never_deleted() {
    let project = Project::new(&[("old", "kept")]);
    let mut server = project.serve(&[]);
    let checkpoint = create(&mut server, &[]);
    project.write("mine", "the user's");
    server.patch(&[rename("mine", "first")]);
    server.patch(&[rename("first", "second"), rename("old", "new")]);

    server.ok("checkpoint_write", with(restore(&checkpoint), json!({ "paths": ["new"] })));
    assert_eq!(project.read("old"), "kept");
    server.ok("checkpoint_write", restore(&checkpoint));
    assert_eq!(project.read("mine"), "the user's");
    assert_eq!(project.snapshot().len(), 2);

    let moved = server.patch(&[rename("old", "new")]);
    let undo = json!({ "action": "undo", "mutationId": moved, "paths": ["new"] });
    server.ok("checkpoint_write", undo);
    assert!(project.has("old") && !project.has("new"));
}

#[test]
fn undoing_a_command_spares_a_file_that_it_moved_out_of_an_ignored_folder() {
    let project = Project::repository(&[(".gitignore", "cache/\n"), ("cache/only", "copy")]);
    let mut server = project.serve(&[]);
    server.succeeds(python("import time; time.sleep(0.05)"));
    let run = server.exec(python("import os; os.rename('cache/only', 'only'); open('new', 'w')"));
    assert_eq!((&run["changedFiles"], &run["notCovered"]), (&json!(["new"]), &json!(["only"])));
    server.undo(&run["mutationId"]).data();
    assert_eq!(project.read("only"), "copy");
}

#[test]
fn paths_that_select_nothing_are_an_error() {
    let project = Project::new(&[("a.py", "")]);
    let mut server = project.serve(&[]);
    let checkpoint = create(&mut server, &[]);
    let mutation = server.patch(&[write("a.py", "1")]);
    for arguments in [
        json!({ "action": "create" }),
        json!({ "action": "undo", "mutationId": mutation }),
        restore(&checkpoint),
    ] {
        let arguments = with(arguments, json!({ "paths": ["*.py"] }));
        assert_has(server.fails("NOT_FOUND", "checkpoint_write", arguments), "not patterns");
    }
}
