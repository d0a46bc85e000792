//! Whose a change is, when commands, patches and the user work at the same time.

use super::harness::*;

#[test]
fn a_file_that_a_running_command_overwrote_and_a_patch_then_edited_gets_its_first_content_back() {
    let project = Project::new(&[("f", "first\n")]);
    let mut server = project.serve(&[]);
    let command = Puppet::start(&mut server, false);
    command.write(&mut server, "f", "second\n");
    let patch = server.patch(&[write("f", "third\n")]);
    command.write(&mut server, "g", "later\n");
    let run = command.end(&mut server);
    assert_eq!(run["changedFiles"], json!(["f", "g"]));

    let listed = server.ok("operation_read", json!({ "action": "list" }));
    let mutations =
        listed["operations"].as_array().unwrap().iter().filter(|row| row["kind"] == "mutation");
    assert_eq!(mutations.map(|row| &row["id"]).collect::<Vec<_>>(), [&run["mutationId"], &patch]);

    server.undo(&patch).data();
    server.undo(&run["mutationId"]).data();
    assert_eq!((project.read("f").as_str(), project.has("g")), ("first\n", false));
}

#[test]
fn an_idle_command_that_ends_first_does_not_take_a_writers_changes_from_it() {
    let project = Project::new(&[("f", "first\n")]);
    let mut server = project.serve(&[]);
    let [idle, writer] = [(); 2].map(|()| Puppet::start(&mut server, false));
    writer.write(&mut server, "f", "");
    let idle = idle.end(&mut server);
    writer.write(&mut server, "f", "written\n");
    let writer = writer.end(&mut server);

    for run in [&idle, &writer] {
        assert_eq!((&run["changedFiles"], &run["shared"]), (&json!(["f"]), &json!(true)));
    }
    server.undo(&idle["mutationId"]).error("CONFLICT");
    server.undo(&writer["mutationId"]).data();
    assert_eq!(project.read("f"), "first\n");
}

#[test]
fn what_the_user_types_while_a_server_runs_survives_a_restore_and_an_undo() {
    let project = Project::new(&[("typed", "one\n"), ("patched", "two\n")]);
    let mut server = project.serve(&[]);
    let id = server.ok("checkpoint_write", json!({ "action": "create" }))["checkpointId"].take();
    let dev_server = server.start_in_background(python(SLEEP));
    project.write("typed", "mine\n");
    project.write(".vscode/settings.json", "{}");
    server.patch(&[write("patched", "2\n")]);

    let restore = json!({ "action": "restore", "checkpointId": id });
    assert_has(server.fails("CONFLICT", "checkpoint_write", restore.clone()), "typed was changed");
    let stopped = server.session("kill", &dev_server);
    assert_has(stopped["notes"].to_string(), ".vscode changed while this command ran");
    assert_has(server.fails("CONFLICT", "checkpoint_write", restore), "typed was changed");
    server.undo(&stopped["mutationId"]).error("APPROVAL_UNAVAILABLE");

    server.ok("checkpoint_write", json!({ "action": "undo", "since": id }));
    assert_eq!([project.read("typed"), project.read("patched")], ["mine\n", "two\n"]);
    assert!(project.has(".vscode/settings.json"));
}

#[test]
fn pythons_caches_are_no_change_unless_git_tracks_them() {
    let project = Project::repository(&[(".gitignore", "*.log\n"), ("old/__pycache__/a.pyc", "")]);
    let script = |folders: &str| {
        python(&format!(
            "import os\nfor d in {folders}: os.makedirs(d, exist_ok=True); open(d + '/a.pyc', 'w').write('x')"
        ))
    };
    let mut server = project.serve(&[]);

    let run = server.exec(script("['__pycache__', '.pytest_cache/v']"));
    assert!(run["status"] == "succeeded" && run.get("mutationId").is_none(), "{run:#}");
    assert_eq!(
        server.exec(script("['old/__pycache__']"))["changedFiles"],
        json!(["old/__pycache__/a.pyc"])
    );
}

#[test]
fn the_history_follows_a_folder_that_is_renamed_but_not_a_copy_of_it() {
    let mut project = Project::new(&[("a", "one")]);
    let id = project.serve(&[]).patch(&[write("a", "two")]);
    run(project.command("cp").args(["-a", ".", "../copy"]));
    project.serve(&["../copy"]).undo(&id).error("NOT_FOUND");

    let renamed = project.root.with_file_name("renamed");
    std::fs::rename(&project.root, &renamed).unwrap();
    project.root = renamed;
    project.serve(&[]).undo(&id).data();
    assert_eq!(project.read("a"), "one");
}
