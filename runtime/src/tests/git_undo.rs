//! Taking back what commands did to git's refs, stash list and index.

use super::harness::*;

/// A repository with two commits, a branch, a tag, two stashes, and staged and unstaged edits.
fn busy_repository() -> Project {
    let project = Project::repository(&[("a", "1\n"), ("b", "1\n"), ("sub/ü c", "1\n")]);
    project.git("switch -q -c side");
    project.write("sub/ü c", "side\n");
    project.git("commit -qam side");
    project.git("switch -q main");
    project.write("a", "2\n");
    project.git("commit -qam second");
    project.git("tag -a v1 -m release");
    for content in ["older\n", "newer\n"] {
        project.write("b", content);
        project.git("stash -q");
    }
    project.write("a", "staged\n");
    project.git("add a");
    project.write("b", "unstaged\n");
    project
}

fn state(project: &Project) -> String {
    let queries = [
        "for-each-ref",
        "rev-parse --symbolic-full-name HEAD",
        "rev-parse HEAD",
        "stash list --format=%H%gs",
        "ls-files --stage -v",
        "diff",
        "status --short",
    ];
    queries.map(|query| project.git(query)).concat()
}

fn git(server: &mut Server, arguments: &str) -> Value {
    let mut run = server.exec(line(&format!("git {arguments}")));
    assert!(run["status"] == "succeeded" && run["mutationId"].is_string(), "{arguments}: {run:#}");
    run["mutationId"].take()
}

#[test]
fn each_kind_of_git_command_is_undone_and_redone() {
    let project = busy_repository();
    let mut server = project.serve(&["--confirm", "none"]);
    for arguments in [
        "commit -qam third",
        "commit -q --amend -m other",
        "reset --hard HEAD~1",
        "rebase --autostash side",
        "branch -D side",
        "branch -m side side/nested",
        "switch -q -c fix",
        "checkout -q --detach",
        "tag -d v1",
        "stash drop",
        "stash drop stash@{1}",
        "stash clear",
        "stash -q",
        "rm -q --cached b",
        "mv sub moved",
    ] {
        let before = state(&project);
        let id = git(&mut server, arguments);
        let after = state(&project);

        let undone = server.undo(&id).data()["mutationId"].take();
        assert_eq!(state(&project), before, "{arguments}");
        let redone = server.undo(&undone).data()["mutationId"].take();
        assert_eq!(state(&project), after, "{arguments}");
        server.undo(&redone).data();
    }
    let outside = server.ok("operation_read", json!({ "action": "list", "author": "outside" }));
    assert_eq!(outside["operations"], json!([]));
}

#[test]
fn a_first_commit_and_one_in_a_subfolder_or_a_linked_worktree_are_undone() {
    let fresh = Project::new(&[("a", "")]);
    fresh.git("init -q");
    fresh.git("add a");
    let mut server = fresh.serve(&[]);
    let id = git(&mut server, "commit -m first");
    server.undo(&id).data();
    assert_eq!([fresh.git("for-each-ref"), fresh.git("status --short")], ["", "A  a\n"]);

    let project = busy_repository();
    project.git("worktree add -q ../linked side");
    project.write("../linked/a", "linked\n");
    let both = || state(&project) + &project.git("-C ../linked status --short");
    for folder in ["sub", "../linked"] {
        let (before, mut server) = (both(), project.serve(&[folder]));
        let id = git(&mut server, "commit -am third");
        server.undo(&id).data();
        assert_eq!(both(), before);
    }
}

#[test]
fn what_the_user_did_in_git_since_is_kept_or_is_a_conflict() {
    let project = busy_repository();
    let mut server = project.serve(&["--confirm", "none"]);
    let dropped = git(&mut server, "stash drop");
    let committed = git(&mut server, "commit -m third");
    let branched = git(&mut server, "branch fix");
    project.git("stash push -q -m mine");
    project.git("commit -q --allow-empty -m mine");
    project.git("switch -q fix");
    let before = state(&project);

    assert_has(server.undo(&committed).error("CONFLICT"), "branch main has moved since");
    assert_has(server.undo(&branched).error("CONFLICT"), "branch fix has been checked out since");
    assert_eq!(state(&project), before);

    server.undo(&dropped).data();
    let stashes = project.git("stash list --format=%gs");
    assert!(stashes.lines().count() == 3 && stashes.starts_with("On main: mine"), "{stashes}");
    let forced = json!({ "action": "undo", "mutationId": committed, "force": true });
    let preview = server.call("checkpoint_write", with(forced.clone(), json!({ "dryRun": true })));
    assert_has(preview.text(), r#"takes off branch main: "mine", "third""#);
    server.ok("checkpoint_write", forced);
    assert_eq!(project.git("log -1 --format=%s main"), "second\n");
}

#[test]
fn the_users_commit_during_a_command_that_cannot_write_to_git_is_the_users() {
    let project = busy_repository();
    let mut server = project.serve(&[]);
    let command = Puppet::start(&mut server, false);
    command.write(&mut server, "built", "");
    project.git("commit -qm mine");
    let run = command.end(&mut server);

    server.undo(&run["mutationId"]).data();
    assert_eq!(
        (project.git("log -1 --format=%s").as_str(), project.has("built")),
        ("mine\n", false)
    );
}

#[test]
fn an_undo_says_when_a_commit_was_pushed_or_its_objects_are_gone() {
    let project = busy_repository();
    project.git("init -q --bare ../remote");
    project.git("remote add origin ../remote");
    let mut server = project.serve(&["--confirm", "none"]);

    let pushed = git(&mut server, "commit -m third");
    project.git("push -q origin main");
    let unpushed = git(&mut server, "commit -am fourth");
    assert!(server.undo(&unpushed).data().get("notes").is_none());
    assert_has(server.undo(&pushed).text(), "of branch main was already pushed");

    let deleted = git(&mut server, "branch -D side");
    project.git("reflog expire --expire=now --all");
    project.git("gc -q --prune=now");
    assert_has(
        server.undo(&deleted).error("CONFLICT"),
        "branch side cannot go back, as git's object",
    );
}

#[test]
fn a_merge_in_progress_is_not_pulled_from_under_git() {
    let project = busy_repository();
    project.git("commit -qam third");
    let mut server = project.serve(&[]);
    let id = git(&mut server, "merge --no-commit side");
    assert_has(server.undo(&id).error("CONFLICT"), "git merge --abort");
}

#[test]
fn a_restore_brings_back_the_commit_and_leaves_the_users_branch() {
    let project = busy_repository();
    let (before, mut server) = (state(&project), project.serve(&["--confirm", "none"]));
    let run = server.exec(line("git reset --hard HEAD~1"));
    assert_has(run["gitChanges"].to_string(), "branch main: ");
    project.git("branch mine");

    server.ok(
        "checkpoint_write",
        json!({ "action": "restore", "checkpointId": run["checkpointId"] }),
    );
    project.git("branch -q -d mine");
    assert_eq!(state(&project), before);
}

#[test]
fn an_undo_runs_no_hook_or_filter_and_keeps_a_sparse_checkout() {
    let project = busy_repository();
    project.git("commit -qam third");
    project.git("sparse-checkout set --no-cone /a /b");
    let before = project.git("ls-files --stage -v");
    let mut server = project.serve(&["--confirm", "none"]);
    let id = git(&mut server, "reset --hard side");

    for hook in ["reference-transaction", "post-index-change"] {
        project.script(format!(".git/hooks/{hook}"), "touch ran");
    }
    project.script(".git/filter", "touch ran; cat");
    project.write(".git/info/attributes", "* filter=spy\n");
    project.git("config filter.spy.clean .git/filter");
    server.undo(&id).data();
    assert_eq!((project.git("ls-files --stage -v"), project.has("ran")), (before, false));
}

#[test]
fn a_request_says_truly_whether_the_command_can_be_undone() {
    let project = busy_repository();
    project.write("untracked", "");
    project.write("node_modules/left-pad", "");
    let mut server = project.serve_for_approvers(&[]);
    let approver = Approver::attach(&project);

    for (arguments, is_undoable) in [
        ("reset --hard HEAD~1", true),
        ("branch -D side", true),
        ("stash drop", true),
        ("rebase side", true),
        ("clean -f untracked", true),
        ("clean -fdx", false),
        ("gc --prune=now", false),
        ("push -f", false),
    ] {
        let command = line(&format!("git {arguments}"));
        let (request, _) = approver.decide("deny", &mut server, "exec_command", command);
        assert_eq!(request["undoable"], is_undoable, "{arguments}: {request:#}");
    }
}

#[test]
fn a_stash_that_may_be_the_only_copy_of_the_users_work_is_not_dropped() {
    let project = Project::repository(&[(".gitignore", "data/\n"), ("a", "one\n")]);
    let mut server = project.serve(&[]);
    let id = server.ok("checkpoint_write", json!({ "action": "create" }))["checkpointId"].take();
    project.write("a", "mine\n");
    git(&mut server, "stash");
    let restore = json!({ "action": "restore", "checkpointId": id });
    assert_has(server.fails("CONFLICT", "checkpoint_write", restore), "may now be only in git");
    server.ok("checkpoint_write", json!({ "action": "undo", "since": id }));
    assert_eq!([project.read("a"), project.git("stash list")], ["mine\n", ""]);

    project.write("data/only", "copy");
    let stashed = git(&mut server, "stash --all");
    assert_has(
        server.undo(&stashed).text(),
        "The stash stays, as it may have the only copy of data",
    );
    assert_eq!(project.git("show stash^3:data/only"), "copy");
}

#[test]
fn a_repository_that_a_command_moves_is_said_not_to_be_covered() {
    let project = Project::new(&[("old/a", "one")]);
    project.commit_all_in("old");
    let mut server = project.serve(&[]);
    let run = server.exec(python("import os; os.rename('old', 'new')"));
    assert_eq!(run["notCovered"], json!(["old/.git"]));
    assert_has(server.undo(&run["mutationId"]).text(), "does not cover them: changes to old/.git");
}
