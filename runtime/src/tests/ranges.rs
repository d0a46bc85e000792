//! Looking at and taking back several mutations at once: by task, since an id, by path and by hunk.

use super::harness::*;

fn numbered_lines(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

fn begin_task(server: &mut Server) -> Value {
    let task = json!({ "goal": "g", "acceptanceCriteria": [{ "description": "d" }] });
    server.ok("task_create", task)["task"]["id"].take()
}

fn edit_by_hand(project: &Project, path: &str, old: &str, new: &str) {
    project.write(path, project.read(path).replacen(old, new, 1));
}

fn undo(range: Value) -> Value {
    with(json!({ "action": "undo" }), range)
}

fn diff(server: &mut Server, range: Value) -> String {
    let report = server.ok("git_diff", with(json!({ "mode": "patch" }), range));
    report["diff"].as_str().unwrap().to_owned()
}

fn listed(server: &mut Server, filter: Value) -> Value {
    server.ok("operation_read", with(json!({ "action": "list" }), filter))["operations"].take()
}

#[test]
fn a_task_is_shown_and_undone_without_the_users_edits_even_in_the_same_file() {
    let project = Project::new(&[("a", "one\ntwo\nthree\nfour\n")]);
    let mut server = project.serve(&[]);
    server.patch(&[write("earlier", "stays")]);
    let task = json!({ "taskId": begin_task(&mut server) });

    server.patch(&[replace("a", "one", "ONE"), write("new/file", "made\n")]);
    edit_by_hand(&project, "a", "two", "mine");
    server.succeeds(python("text = open('a').read(); open('a', 'w').write(text + 'five\\n')"));
    edit_by_hand(&project, "a", "three", "mine too");
    project.write("notes", "mine");
    let before = project.snapshot();

    let shown = diff(&mut server, task.clone());
    assert_has(&shown, "-one\n+ONE\n mine\n three\n four\n+five\n");
    assert!(shown.contains("+made") && !shown.contains("notes") && !shown.contains("earlier"));

    let undone = server.ok("checkpoint_write", undo(task.clone()));
    assert_eq!(project.read("a"), "one\nmine\nmine too\nfour\n");
    assert_eq!(["new", "notes", "earlier"].map(|path| project.has(path)), [false, true, true]);
    assert_has(undone["notes"].to_string(), "Other changes to a, notes stay");
    let mut marks = || column(&listed(&mut server, json!({})), "undone");
    assert_eq!(marks(), ["false", "true", "true", "false"]);

    assert_has(server.call("checkpoint_write", undo(task)).text(), "Nothing to change");
    server.undo(&undone["mutationId"]).data();
    assert_eq!(project.snapshot(), before);
    let marks = column(&listed(&mut server, json!({})), "undone");
    assert_eq!(marks, ["false", "true", "false", "false", "false"]);
}

#[test]
fn a_range_passes_over_what_is_undone_already_also_after_its_task_has_ended() {
    let project = Project::new(&[("a", "0\n")]);
    let mut server = project.serve(&[]);
    let task = json!({ "taskId": begin_task(&mut server) });
    let ids = ["1\n", "2\n", "3\n"].map(|content| server.patch(&[write("a", content)]));
    server.ok("task_update", json!({ "status": "cancelled" }));

    server.undo(&ids[2]).data();
    for _ in 0..2 {
        server.ok("checkpoint_write", undo(task.clone()));
        assert_eq!(project.read("a"), "0\n");
    }
}

#[test]
fn one_conflict_stops_the_whole_range_and_force_says_first_all_that_it_removes() {
    let project = Project::new(&[("a", &numbered_lines(9)), ("b", "b\n")]);
    let mut server = project.serve_for_approvers(&[]);
    let checkpoint = server.ok("checkpoint_write", json!({ "action": "create" }));
    let since = undo(json!({ "since": checkpoint["checkpointId"] }));
    server.patch(&[replace("a", "line 2", "the agent's")]);
    server.patch(&[write("b", "B\n")]);
    edit_by_hand(&project, "a", "the agent's", "mine");
    edit_by_hand(&project, "a", "line 9", "mine, far away");
    let before = project.snapshot();

    let error = server.fails("CONFLICT", "checkpoint_write", since.clone());
    assert_has(error, "a was edited since in the same lines, near 2");
    assert_eq!(project.snapshot(), before);

    let forced = with(since, json!({ "force": true }));
    let (request, _) =
        Approver::attach(&project).decide("allow", &mut server, "checkpoint_write", forced);
    assert_has(request["consequences"].as_str().unwrap(), "removes all later changes to a,");
    assert_has(request["diff"].as_str().unwrap(), "-mine, far away");
    assert_eq!([project.read("a"), project.read("b")], [numbered_lines(9), "b\n".to_owned()]);
}

#[test]
fn hunks_are_counted_in_the_ranges_diff_whatever_the_line_ends_and_encoding() {
    let plain = |text: &str| text.as_bytes().to_vec();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    let wide =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let encodings: [fn(&str) -> Vec<u8>; 3] = [plain, windows, wide];

    for encode in encodings {
        let project = Project::new(&[]);
        let original = numbered_lines(30);
        project.write("a", encode(&original));
        let mut server = project.serve(&[]);
        let task = json!({ "taskId": begin_task(&mut server), "paths": ["a"] });
        server.patch(&[replace("a", "line 28", "third")]);
        server.patch(&[replace("a", "line 1\n", "first\n"), replace("a", "line 15", "second")]);
        assert_eq!(diff(&mut server, task.clone()).matches("\n@@ ").count(), 3);

        let edited = original.replace("line 1\n", "first\nmine\n").replace("line 28", "third");
        project.write("a", encode(&edited.replace("line 15", "second")));
        server.ok("checkpoint_write", undo(with(task, json!({ "hunks": [2] }))));
        assert_eq!(std::fs::read(project.path("a")).unwrap(), encode(&edited));
    }
}

#[test]
fn an_unknown_id_an_empty_range_or_a_missing_hunk_says_what_exists() {
    let project = Project::new(&[("a", "one\n"), ("b", "two\n")]);
    let mut server = project.serve(&[]);
    let task = begin_task(&mut server);
    let id = server.patch(&[write("a", "1\n"), write("b", "2\n")]);
    let before = project.snapshot();
    let mut refusal = |code, range| server.fails(code, "checkpoint_write", undo(range));

    for range in
        [json!({ "mutationId": "m_none" }), json!({ "taskId": "t_none" }), json!({ "since": id })]
    {
        let error = refusal("NOT_FOUND", range);
        assert_has(&error, id.as_str().unwrap());
        assert_has(&error, task.as_str().unwrap());
    }
    let third_hunk = json!({ "taskId": task, "paths": ["a"], "hunks": [1, 3] });
    assert_has(refusal("NOT_FOUND", third_hunk), "no hunk 3: the diff of a has 1 hunk");
    assert_has(refusal("NOT_FOUND", json!({ "taskId": task, "paths": ["c"] })), "changed a, b");
    assert_has(refusal("INVALID_ARGUMENTS", json!({ "taskId": task, "hunks": [1] })), "are: a, b.");
    assert_has(refusal("INVALID_ARGUMENTS", json!({ "taskId": task, "since": id })), "only one");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn changes_from_outside_are_listed_on_request_and_an_agent_must_ask_to_undo_one() {
    let project = Project::new(&[("a", "one")]);
    let mut server = project.serve_for_approvers(&[]);
    server.succeeds(python("open('built', 'w')"));
    project.write("a", "mine");
    server.patch(&[write("d/b", "")]);

    let by_agents = listed(&mut server, json!({}));
    assert_eq!(column(&by_agents, "author"), ["patch", "command"]);
    assert!(by_agents[1]["client"].is_string() && by_agents[0]["client"] == by_agents[1]["client"]);
    assert_eq!(column(&listed(&mut server, json!({ "path": "d" })), "author"), ["patch"]);
    assert_eq!(listed(&mut server, json!({ "path": "b" })), json!([]));

    let outside = listed(&mut server, json!({ "author": "outside", "path": "a" }))[0]["id"].take();
    assert_has(server.undo(&outside).error("APPROVAL_UNAVAILABLE"), "may have made yourself");
    let by_id = undo(json!({ "mutationId": outside }));
    Approver::attach(&project).decide("allow", &mut server, "checkpoint_write", by_id);
    assert_eq!(project.read("a"), "one");
}

#[test]
fn either_name_stands_for_a_file_that_was_moved_and_edited() {
    for name in ["old", "new"] {
        let project = Project::new(&[("old", "one\ntwo\n")]);
        let mut server = project.serve(&[]);
        server.succeeds(python("import time; time.sleep(0.05)"));
        let script = "import os; os.rename('old', 'new'); open('new', 'a').write('more\\n'); open('other', 'w')";
        let id = server.exec(python(script))["mutationId"].take();

        server.ok("checkpoint_write", undo(json!({ "mutationId": id, "paths": [name] })));
        assert_eq!(project.read("old"), "one\ntwo\n");
        assert!(!project.has("new") && project.has("other"));
    }
}

#[test]
fn a_large_text_is_not_called_binary_and_folders_are_not_counted_as_files() {
    let project = Project::new(&[("large", &numbered_lines(240_000))]);
    let mut server = project.serve_for_approvers(&[]);
    let run = server.exec(python("open('large', 'a').write('more\\n')"));
    assert_has(diff(&mut server, json!({ "mutationId": run["mutationId"] })), "too large to show");

    server.patch(&[write("a/b/c/d/one", ""), write("e/f/g/h/two", "")]);
    let query = json!({ "type": "activity", "workspace": project.root });
    let timeline = ask_runtime(&project, &json!({ "type": "panel", "query": query }));
    assert_eq!(timeline["reply"]["operations"][0]["changedFiles"], 2, "{timeline}");
}

#[test]
fn a_hunk_that_has_an_edit_of_the_users_in_it_is_a_conflict() {
    let project = Project::new(&[("a", &numbered_lines(20))]);
    let mut server = project.serve(&[]);
    let task = json!({ "taskId": begin_task(&mut server), "paths": ["a"] });
    server.patch(&[replace("a", "line 10", "ten")]);
    edit_by_hand(&project, "a", "ten", "ten, and mine");
    server.patch(&[replace("a", "line 12", "twelve")]);

    assert_has(server.call("git_diff", task.clone()).text(), "includes their edits");
    server.fails("CONFLICT", "checkpoint_write", undo(with(task, json!({ "hunks": [1] }))));
}

#[test]
fn a_file_that_was_moved_and_then_edited_is_one_diff_under_either_name() {
    let project = Project::repository(&[("old", &numbered_lines(20))]);
    let mut server = project.serve(&[]);
    let task = begin_task(&mut server);
    let of = |path: &str| json!({ "taskId": task, "paths": [path] });
    let first_hunk = undo(with(of("new"), json!({ "hunks": [1] })));
    server.patch(&[rename("old", "between")]);
    server.patch(&[rename("between", "new")]);
    assert_has(server.fails("NOT_FOUND", "checkpoint_write", first_hunk.clone()), "has 0 hunks");

    edit_by_hand(&project, "new", "line 20", "mine");
    server.patch(&[replace("new", "line 2\n", "two\n")]);
    for name in ["old", "new"] {
        let shown = diff(&mut server, of(name));
        assert_has(&shown, "rename from old\nrename to new\n--- a/old\n+++ b/new\n@@ -1,5 +1,5 @@");
        assert!(!shown.contains("mine"), "{shown}");
        project.write("../task.diff", shown);
        project.git("apply --reverse --check ../task.diff");
    }

    server.ok("checkpoint_write", first_hunk);
    assert_eq!(project.read("new"), numbered_lines(20).replace("line 20", "mine"));
}

#[test]
fn a_restore_that_leaves_some_of_the_agents_work_marks_none_as_undone() {
    let project = Project::new(&[("a", "one")]);
    let mut server = project.serve(&[]);
    let task = json!({ "taskId": begin_task(&mut server) });
    let id = server.ok("checkpoint_write", json!({ "action": "create" }))["checkpointId"].take();
    project.write("mine", "mine");
    server.patch(&[write("a", "two"), write("mine", "the agent's")]);

    server.ok("checkpoint_write", json!({ "action": "restore", "checkpointId": id }));
    assert_eq!(column(&listed(&mut server, json!({})), "undone"), ["false", "false"]);
    server.ok("checkpoint_write", undo(task));
    assert_eq!([project.read("a"), project.read("mine")], ["one", "mine"]);
}

#[test]
fn the_users_undo_of_earlier_work_is_no_part_of_the_active_task() {
    let project = Project::new(&[("a", "mine")]);
    let mut server = project.serve_for_approvers(&[]);
    let earlier = server.patch(&[write("a", "overwritten")]);
    let task = json!({ "taskId": begin_task(&mut server) });
    let query = json!({ "type": "undo", "workspace": project.root, "id": earlier, "force": false });
    ask_runtime(&project, &json!({ "type": "panel", "query": query }));
    server.patch(&[write("b", "")]);

    server.ok("checkpoint_write", undo(task));
    assert_eq!((project.read("a").as_str(), project.has("b")), ("mine", false));
}
