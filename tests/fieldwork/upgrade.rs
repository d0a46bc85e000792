//! Today's program beside the real program of release 1, as during an upgrade.

use std::path::PathBuf;

use crate::harness::*;

fn release_1() -> PathBuf {
    fixture("release-1/workgate")
}

#[test]
fn what_release_1_did_to_a_large_project_can_be_taken_back() {
    let project = Project::unpacked(&fixture("django-5.2.7.tar.gz"));
    let before = project.snapshot();

    let mut old = Server::start(project.command(release_1()).arg("serve"));
    let checkpoint = old.ok("checkpoint_write", json!({ "action": "create" }));
    let patch = old.patch(&[delete("docs"), rename("django/forms", "django/fields")]);
    old.succeeds(python("import shutil; shutil.rmtree('tests')"));
    drop(old);

    let mut server = project.serve(&[]);
    server.undo(&patch).data();
    assert!(project.has("docs/index.txt") && !project.has("tests"));
    let restore = json!({ "action": "restore", "checkpointId": checkpoint["checkpointId"] });
    server.ok("checkpoint_write", restore);
    assert!(project.snapshot() == before, "the project is not as it was");
}

#[test]
fn an_approver_of_either_version_answers_a_runtime_of_the_other() {
    for (approver, runtime) in [(release_1(), PROGRAM.into()), (PROGRAM.into(), release_1())] {
        let project = Project::with_uncommitted_work();
        let approver = Approver::attach_with(approver, &project);
        let mut server = Server::start(project.command(runtime).arg("serve"));

        let (request, reply) =
            approver.decide("allow", &mut server, "exec_command", line("git reset --hard"));
        assert_eq!(request["command"], "git reset --hard");
        assert_eq!(reply.data()["status"], "succeeded");
        assert_eq!(project.read("a"), "one\n");
    }
}

#[test]
fn a_release_1_that_is_still_running_fails_safely_and_its_commands_work_can_be_undone() {
    let project = Project::repository(&[("a", "first\n"), ("b", "first\n")]);
    let mut old = Server::start(project.command(release_1()).arg("serve"));
    let checkpoint =
        old.ok("checkpoint_write", json!({ "action": "create" }))["checkpointId"].take();
    let patch = old.patch(&[write("b", "patched\n")]);
    let command = Puppet::start(&mut old, false);
    command.write(&mut old, "a", "overwritten\n");
    old.ok("checkpoint_write", json!({ "action": "create" }));

    let mut server = project.serve(&["--confirm", "none"]);
    server.ok("operation_read", json!({ "action": "list" }));
    old.patch_fails("IO", &[write("b", "too late\n")]);
    old.fails("IO", "exec_command", python("open('b', 'w')"));
    old.undo(&patch).error("IO");
    assert_eq!(project.read("b"), "patched\n");
    drop(old);

    let orphan = server.session("status", &command.id);
    assert_eq!(orphan["changedFiles"], json!(["a"]));
    server.undo(&orphan["mutationId"]).data();
    server.ok(
        "checkpoint_write",
        json!({ "action": "restore", "checkpointId": checkpoint, "paths": ["b"] }),
    );
    assert_eq!(project.git("status --short"), "");
    assert_eq!(project.stored_number("SELECT count(*) FROM pragma_foreign_key_check"), 0);
}
