//! Reversing one mutation.

use super::harness::*;

#[test]
fn an_old_mutation_is_undone_around_later_edits_and_the_undo_can_be_undone() {
    let project = Project::new(&[("a", "one\r\ntwo\r\nthree\r\n")]);
    let first = project.serve(&[]).patch(&[replace("a", "one", "ONE"), write("new/file", "")]);
    let mut server = project.serve(&[]);
    server.patch(&[replace("a", "two", "TWO")]);
    project.write("a", project.read("a") + "mine\r\n");

    let undone = server.undo(&first).data();
    assert_eq!(project.read("a"), "one\r\nTWO\r\nthree\r\nmine\r\n");
    assert!(!project.has("new"));
    server.undo(&undone["mutationId"]).data();
    assert_eq!(project.read("a"), "ONE\r\nTWO\r\nthree\r\nmine\r\n");
    assert!(project.has("new/file"));
}

#[test]
fn a_later_edit_of_the_same_lines_is_a_conflict_that_only_a_person_can_override() {
    let project = Project::new(&[("a", "one\n"), ("b", "two\n")]);
    let mut server = project.serve_for_approvers(&[]);
    let id = server.patch(&[replace("a", "one", "1"), replace("b", "two", "2"), write("c", "3\n")]);
    project.write("b", "mine\n");
    project.write("c", "3\nmine\n");
    let before = project.snapshot();

    assert_has(
        server.undo(&id).error("CONFLICT"),
        "b was edited since in the same lines, near 1, c was edited since",
    );
    let force = json!({ "action": "undo", "mutationId": id, "force": true });
    server.fails("APPROVAL_UNAVAILABLE", "checkpoint_write", force.clone());
    server.ok("checkpoint_write", with(force.clone(), json!({ "dryRun": true })));
    assert_eq!(project.snapshot(), before);

    let (_, forced) =
        Approver::attach(&project).decide("allow", &mut server, "checkpoint_write", force);
    assert_eq!(project.read("b"), "two\n");
    server.undo(&forced.data()["mutationId"]).data();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_deleted_folder_comes_back_with_its_modes_links_and_ignored_files() {
    let project = Project::repository(&[(".gitignore", "*.db\n"), ("d/e/f", "text")]);
    project.write("d/dev.db", b"\0\x01");
    project.script("d/run", "true");
    project.link("d/link", "e/f");
    project.chmod("d/e", 0o750);
    std::fs::create_dir(project.path("d/empty")).unwrap();
    let (before, mut server) = (project.snapshot(), project.serve(&[]));

    let id = server.patch(&[delete("d")]);
    assert!(!project.has("d"));
    server.undo(&id).data();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_moved_file_goes_back_with_its_later_edits_and_a_new_folder_stays_for_the_users_file() {
    let project = Project::new(&[("a", "one\n")]);
    let mut server = project.serve(&[]);
    let id = server.patch(&[rename("a", "new/b")]);
    project.write("new/b", "one\nmine\n");
    project.write("new/mine", "mine");

    server.undo(&id).data();
    assert_eq!([project.read("a"), project.read("new/mine")], ["one\nmine\n", "mine"]);
    assert!(!project.has("new/b"));
}

#[test]
fn what_cannot_be_kept_or_runs_code_needs_a_person_but_a_huge_move_does_not() {
    let project = Project::new(&[("huge", "")]);
    std::fs::File::create(project.path("huge")).unwrap().set_len(129 << 20).unwrap();
    project.link("innocent", ".vscode");
    let mut server = project.serve(&[]);

    assert_has(
        server.patch_fails("APPROVAL_UNAVAILABLE", &[delete("huge")]),
        "loses for good the content of huge",
    );
    for path in [
        ".mcp.json",
        ".envrc",
        "a/.claude/settings.json",
        ".codex/config.toml",
        ".cursor/mcp.json",
        "innocent/tasks.json",
    ] {
        assert_has(server.patch_fails("APPROVAL_UNAVAILABLE", &[write(path, "")]), "runs code");
    }
    let id = server.patch(&[rename("huge", "moved")]);
    server.undo(&id).data();
    assert_eq!(project.path("huge").metadata().unwrap().len(), 129 << 20);
}

#[test]
fn a_later_change_of_mode_is_kept_and_one_of_binary_content_conflicts() {
    let project = Project::new(&[("a", "one"), ("b", "one")]);
    let mut server = project.serve(&[]);
    let [first, second] = ["a", "b"].map(|path| server.patch(&[write(path, "two")]));
    project.chmod("a", 0o755);
    project.write("b", b"\0\xff");

    server.undo(&first).data();
    assert_eq!(project.snapshot()[std::path::Path::new("a")], (0o100_755, b"one".to_vec()));
    assert_has(server.undo(&second).error("CONFLICT"), "is not text");
}

#[test]
fn a_command_names_the_huge_files_that_undo_leaves_as_they_are() {
    let project = Project::new(&[("small", "kept")]);
    project.write("lost", vec![1; 17 << 20]);
    let mut server = project.serve(&[]);
    let script = "import os; os.remove('lost'); os.remove('small'); \
                  open('made', 'wb').write(b'2' * (17 << 20))";
    let run = server.exec(python(script));
    assert_has(server.undo(&run["sessionId"]).error("INVALID_ARGUMENTS"), "not a mutation");

    assert_eq!(run["notCovered"], json!(["lost", "made"]));
    server.undo(&run["mutationId"]).data();
    assert_eq!(["small", "lost", "made"].map(|path| project.has(path)), [true, false, true]);
}
