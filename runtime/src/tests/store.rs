//! What is kept in the Workgate home, and what never is in the workspace.

use std::fs;

use super::harness::*;

#[test]
fn a_small_patch_beside_a_huge_file_stores_little_and_leaves_git_untouched() {
    let project = Project::repository(&[("a", &"some text\n".repeat(100))]);
    fs::File::create(project.path("dataset")).unwrap().set_len(5 << 30).unwrap();
    let git = snapshot_of(&project.path(".git"));

    let mut server = project.serve(&[]);
    server.patch(&[with(replace("a", "some", "other"), json!({ "replaceAll": true }))]);
    server.ok("checkpoint_write", json!({ "action": "create" }));
    drop(server);

    assert!(
        project.stored_bytes() < 2000 && project.database().metadata().unwrap().len() < 200_000
    );
    assert_eq!(snapshot_of(&project.path(".git")), git);
}

#[test]
fn a_damaged_database_is_set_aside_and_work_goes_on() {
    let project = Project::new(&[("a", "one")]);
    project.serve(&[]).patch(&[write("a", "two")]);
    let garbage = "not a database ".repeat(1000);
    fs::write(project.database(), &garbage).unwrap();

    let mut server = project.serve(&["--tier", "standard"]);
    assert_has(server.call("list_dir", json!({})).text(), "was damaged, and has been set aside as");
    let id = server.patch(&[write("a", "three")]);
    server.undo(&id).data();

    assert_eq!(project.read("a"), "two");
    assert!(snapshot_of(&project.home).values().any(|(_, content)| content == garbage.as_bytes()));
}

#[test]
fn a_database_from_a_newer_version_is_refused_untouched() {
    let project = Project::new(&[("a", "one")]);
    project.serve(&[]).patch(&[write("a", "two")]);
    rusqlite::Connection::open(project.database())
        .unwrap()
        .execute_batch("PRAGMA user_version = 999")
        .unwrap();
    let before = fs::read(project.database()).unwrap();

    let mut server = project.serve(&[]);
    assert_has(server.patch_fails("IO", &[write("a", "three")]), "newer Workgate");
    assert_eq!(server.ok("read_file", json!({ "path": "a" }))["text"], "two");
    drop(server);
    assert_eq!(fs::read(project.database()).unwrap(), before);
}

#[test]
fn pruning_drops_week_old_records_and_their_content_but_not_a_checkpoints() {
    let project = Project::repository(&[("a", "in the checkpoint")]);
    // At the full tier, a copy that is made in the background could catch one of the patches.
    let mut server = project.serve(&["--tier", "standard"]);
    let checkpoint =
        server.ok("checkpoint_write", json!({ "action": "create" }))["checkpointId"].take();
    let old = ["first", "second", "third"].map(|content| server.patch(&[write("a", content)]));
    drop(server);
    let week = 7 * 24 * 3600 * 1000;
    rusqlite::Connection::open(project.database())
        .unwrap()
        .execute("UPDATE operations SET ended = ended - ?", [week])
        .unwrap();

    let mut server = project.serve(&["--confirm", "none"]);
    let recent = server.patch(&[write("b", "recent")]);
    wait_until(|| project.stored_number("SELECT count(*) FROM operations") == 1);
    assert!(project.stored_number("SELECT count(*) FROM blobs") <= 3);
    server.undo(&old[2]).error("NOT_FOUND");
    server.undo(&recent).data();
    server.ok(
        "checkpoint_write",
        json!({ "action": "restore", "checkpointId": checkpoint, "force": true }),
    );
    assert_eq!(project.read("a"), "in the checkpoint");
}

#[test]
fn the_journals_of_complete_patches_go_even_if_their_folder_now_leads_out_of_the_workspace() {
    let project = Project::new(&[("sub/a", "0")]);
    let mut server = project.serve(&[]);
    server.patch(&[write("sub/a", "1")]);
    fs::rename(project.path("sub"), project.path("../moved")).unwrap();
    project.link("sub", project.path("../moved"));

    for number in 0..31 {
        server.patch(&[write("b", &number.to_string())]);
    }
    assert_eq!(project.stored_number("SELECT count(*) FROM journal"), 0);
}

#[test]
fn a_second_runtime_in_the_process_leaves_the_first_its_lock_on_the_database() {
    let project = Project::new(&[]);
    let mut first = project.serve(&[]);
    first.patch(&[write("a", "")]);
    project.serve(&[]).patch(&[write("b", "")]);

    // SQLite holds a shared lock on these bytes of the file for as long as it has the log open.
    let probe = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+'), \
        fcntl.LOCK_EX | fcntl.LOCK_NB, 510, 0x40000002)";
    let outcome = project.command("python3").args(["-c", probe]).arg(project.database()).output();
    assert_has(text(&outcome.unwrap().stderr), "BlockingIOError");
}
