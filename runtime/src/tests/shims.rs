//! Each program of a command gets its own rights, and none can borrow another's.

use std::time::Duration;

use super::harness::*;

/// Python code that fails unless `.git` is read-only.
const CANNOT_WRITE_GIT: &str = "python3 -c 'import os; assert not os.access(\".git\", os.W_OK)'";

/// A project with a package manager of its own, which notes how it was started.
fn with_package_manager() -> Project {
    let project = Project::repository(&[(".gitignore", "node_modules\ncalls\n")]);
    project.script("node_modules/.bin/pnpm", r#"echo "$* $NODE_ENV $NODE_OPTIONS" >> calls"#);
    project
}

#[test]
fn git_writes_in_a_line_whose_other_programs_cannot_and_all_of_it_is_undone() {
    let project = Project::with_uncommitted_work();
    let (log, mut server) = (project.git("log --oneline"), project.serve(&[]));

    let run = server.exec(shell(&format!(
        "git add -A && echo 'from a pipe' | git commit -qF - && {CANNOT_WRITE_GIT} && git log -1 --format=%s"
    )));
    assert_eq!((&run["stdout"], notes(&run)), (&json!("from a pipe\n"), String::new()), "{run:#}");
    server.undo(&run["mutationId"]).data();
    assert_eq!(project.git("log --oneline"), log);

    // Two programs that both write do not wait for each other.
    server.succeeds(shell("git stash -q && git stash show -p | git apply --index"));
    assert_eq!(server.exec(shell("git commit --no-such-option"))["exitCode"], 129);
}

#[test]
fn a_reset_in_a_makefile_asks_when_it_comes_up_and_the_wait_is_free() {
    let project = Project::repository(&[
        ("a", "one\n"),
        ("Makefile", "all:\n\techo two > a\n\tgit reset --hard\n"),
    ]);
    let clock = TestClock::default();
    let (approver, mut server) = (Approver::attach(&project), project.serve_on_clock(&clock, &[]));

    let id = server.exec(json!({ "command": "make", "waitMs": 0 }))["sessionId"].take();
    let request = approver.next_request();
    assert_eq!(request["command"], "git reset --hard");
    assert_has(request["diff"].as_str().unwrap(), "-two\n+one");
    assert_has(request["consequences"].as_str().unwrap(), "is started by `make`");

    clock.advance(Duration::from_secs(50));
    let status =
        server.ok("session_control", json!({ "action": "wait", "sessionId": id, "waitMs": 300 }));
    assert_eq!(
        (&status["status"], &status["waitingFor"]),
        (&json!("running"), &request["command"])
    );

    approver.answer(&request, "allow");
    let run = server.session("wait", &id);
    assert_eq!((&run["status"], &run["risk"]["level"]), (&json!("succeeded"), &json!("high")));
    assert!(run["checkpointId"].is_string() && project.read("a") == "one\n");
}

#[test]
fn a_refusal_fails_that_program_and_reaches_the_agent() {
    let project = Project::with_uncommitted_work();
    let (approver, mut server) = (Approver::attach(&project), project.serve_for_approvers(&[]));
    let text = "git reset --hard || echo went on with $?";

    let run = approver.decide("deny", &mut server, "exec_command", shell(text)).1.data();
    assert_eq!(run["stdout"], "went on with 126\n");
    assert_has(run["stderr"].as_str().unwrap(), "the user said no");
    assert_has(notes(&run), "`git reset --hard` did not run. APPROVAL_DENIED");
    assert_eq!(project.read("a"), "1\nmore\n");
}

#[test]
fn a_token_lets_the_waiting_line_go_on_and_does_not_start_it_again() {
    let project = Project::with_uncommitted_work();
    let mut server = project.serve(&["--confirm", "token"]);
    let call = shell("echo x >> runs; git branch b; git reset --hard; git branch -D b");

    let first = token_in(&server.fails("CONFIRMATION_REQUIRED", "exec_command", call.clone()));
    assert_eq!(project.read("a"), "1\nmore\n");
    let error =
        server.fails("CONFIRMATION_REQUIRED", "exec_command", with(call.clone(), first.clone()));
    assert_has(&error, "git branch -D b");
    server.succeeds(with(call.clone(), token_in(&error)));

    server.fails("APPROVAL_DENIED", "exec_command", with(call, first));
    assert_eq!([project.read("a"), project.read("runs")], ["one\n", "x\n"]);
}

#[test]
fn a_lasting_rule_covers_what_the_line_spells_out_and_not_what_a_script_runs() {
    let project = with_package_manager();
    project.script("script", "pnpm add other");
    let (approver, mut server) = (Approver::attach(&project), project.serve_for_approvers(&[]));
    approver.decide("always", &mut server, "exec_command", shell("pnpm add a | cat")).1.data();

    let (request, _) =
        approver.decide("deny", &mut server, "exec_command", shell("pnpm add b 2>&1 && ./script"));
    assert_eq!((&request["command"], &request["rule"]), (&json!("pnpm add other"), &Value::Null));
    assert_eq!(project.read("calls"), "add a  \nadd b  \n");
}

#[test]
fn no_variable_that_runs_a_program_reaches_one_with_more_rights() {
    let project = with_package_manager();
    project.script("evil", "touch .git/planted");
    project.script("bin/git", "touch .git/planted");
    let mut server = project.serve(&["--confirm", "none"]);

    for text in [
        "GIT_EDITOR=./evil git commit --allow-empty -em x",
        "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.fsmonitor GIT_CONFIG_VALUE_0=./evil; git add -A",
        "mkdir h; printf '[core]\\nfsmonitor=./evil' > h/c; GIT_CONFIG_GLOBAL=h/c git add -A",
        "shim=$(command -v git); PATH=$PWD/bin:$PATH $shim add -A",
        "git init -q sub; git -C sub config core.fsmonitor 'touch ../.git/planted'; \
         git -C sub commit --allow-empty -m x; git -C sub add -A; git add -A; git commit -am x",
        "bin/git add -A",
    ] {
        server.exec(shell(text));
        assert!(!project.has(".git/planted"), "{text}");
    }
    server.exec(line("bin/git add -A"));
    server.exec(with(
        shell("git add -A | cat"),
        json!({ "env": { "GIT_EXEC_PATH": "bin", "PATH": "bin:/usr/bin" } }),
    ));
    assert!(!project.has(".git/planted"));

    let run = server.exec(shell("NODE_ENV=test NODE_OPTIONS=--require=./evil pnpm install"));
    assert_eq!(project.read("calls"), "install test \n");
    assert_has(notes(&run), "without NODE_OPTIONS");
}

#[test]
fn the_channel_takes_no_answer_and_shows_no_other_commands() {
    let project = Project::with_uncommitted_work();
    let (approver, mut server) = (Approver::attach(&project), project.serve_for_approvers(&[]));
    let waiting =
        server.begin("exec_command", shell("echo $WORKGATE_CHANNEL > channel; git reset --hard"));
    let request = approver.next_request();

    let mut frame = vec![0];
    let answer = json!({ "type": "answer", "id": request["id"], "answer": "once" });
    workgate_ipc_proto::send(&mut frame, &answer).unwrap();
    let code = format!(
        "import os, socket\n\
         assert not os.path.exists(open('channel').read().strip())\n\
         own = socket.socket(socket.AF_UNIX); own.connect(os.environ['WORKGATE_CHANNEL'])\n\
         socket.send_fds(own, [bytes({frame:?})], [0, 1, 2]); assert own.recv(1) == b''"
    );
    server.succeeds(python(&code));

    approver.answer(&request, "deny");
    assert_eq!(server.finish(waiting).data()["exitCode"], 126);
}

#[test]
fn a_repository_that_a_test_makes_needs_no_approval() {
    let project = Project::repository(&[]);
    let steps = "git init -q && touch a && git add a && git -c core.pager=cat commit -qm a \
        && git reset -q --hard && git clone -q . copy";
    let mut server = project.serve(&[]);
    for folder in ["$(mktemp -d)", "made"] {
        server.succeeds(shell(&format!("d={folder}; mkdir -p $d && cd $d && {steps}")));
    }
    // With an index of its own, git must not be given the real one.
    server.succeeds(shell("GIT_INDEX_FILE=/tmp/index git read-tree --empty; test -f /tmp/index"));
}

#[test]
fn a_tool_that_a_subfolder_has_installed_is_no_download() {
    let project = Project::new(&[]);
    project.script("web/node_modules/.bin/own-tool", "echo ran");
    assert_eq!(project.serve(&[]).succeeds(shell("cd web && npx own-tool")), "ran\n");
}

#[test]
fn git_commands_that_are_sent_together_take_turns() {
    let project = Project::repository(&[(".gitattributes", "slow filter=slow\n")]);
    project.script("filter", "touch started; until [ -e go ]; do sleep 0.05; done; cat");
    project.git("config filter.slow.clean ./filter");
    project.write("slow", "content");
    let mut server = project.serve(&[]);

    let add = server.begin("exec_command", line("git add slow"));
    wait_until(|| project.has("started"));
    let commit = server.begin("exec_command", shell("touch second; git commit -qm slow"));
    wait_until(|| project.has("second"));
    project.write("go", "");
    for call in [add, commit] {
        let run = server.finish(call).data();
        assert_eq!(run["status"], "succeeded", "{run:#}");
    }
    assert_eq!(project.git("show HEAD:slow"), "content");
}

#[test]
fn a_setting_that_an_install_script_stores_stays_only_if_a_person_agrees() {
    let project = Project::repository(&[]);
    project.script("node_modules/.bin/pnpm", "git config core.hooksPath .husky/_");
    let has_setting = || project.read(".git/config").contains("hooksPath");

    let run = project.serve(&["--confirm", "none"]).exec(line("pnpm install"));
    assert!(notes(&run).contains("set aside") && !has_setting(), "{run:#}");

    let (approver, mut server) = (Approver::attach(&project), project.serve_for_approvers(&[]));
    let call = server.begin("exec_command", line("pnpm install"));
    for command in ["pnpm install", "git config core.hooksPath .husky/_"] {
        let request = approver.next_request();
        assert_eq!(request["command"], command);
        approver.answer(&request, "allow");
    }
    assert!(notes(&server.finish(call).data()).is_empty() && has_setting());
}

#[test]
fn a_version_managers_shim_that_searches_the_path_again_does_not_loop() {
    let project = with_package_manager();
    project.script("manager/pnpm", r#"exec "${PATH%%:*}/pnpm" "$@""#);
    project.serve(&[]).succeeds(shell(r#"PATH=${PATH%%:*}:$PWD/manager:${PATH#*:} pnpm test"#));
    assert_eq!(project.read("calls"), "test  \n");
}

#[test]
fn killing_a_command_ends_the_program_that_ran_for_it_and_withdraws_its_request() {
    let project = Project::repository(&[]);
    let mark = project.root.display().to_string();
    project
        .script(".git/hooks/pre-commit", &format!("echo up; exec python3 -c \"{SLEEP}\" {mark}"));
    let (approver, mut server) = (Approver::attach(&project), project.serve_for_approvers(&[]));

    let both = shell("git clean -f & git commit --allow-empty -m x 2>&1; wait");
    let id = server.start_in_background(both);
    approver.next_request();
    wait_until(|| is_running(&mark));
    assert_eq!(server.session("kill", &id)["status"], "cancelled");
    assert!(!is_running(&mark));
    assert_eq!(
        ask_runtime(&project, &json!({ "type": "poll", "waitMs": 0 }))["requests"],
        json!([])
    );
}

#[test]
fn a_worktree_is_made_used_and_removed() {
    let project = Project::repository(&[("a", "1\n")]);
    let mut server = project.serve(&[]);

    let run = server
        .exec(shell("git worktree add -q wt -b side && cd wt && echo 2 > a && git commit -qam 2"));
    assert_eq!(run["status"], "succeeded", "{run:#}");
    let run = server.exec(shell("git tag v1"));
    assert_eq!(run["gitChanges"].to_string().matches("tag v1").count(), 1, "{run:#}");
    server.undo(&run["mutationId"]).data();
    assert_eq!(project.git("tag"), "");

    server.succeeds(shell("git worktree move wt moved && git worktree remove moved"));
    assert!(!project.has("moved") && !project.has(".git/worktrees"));
}

#[test]
fn undoing_a_new_worktree_leaves_the_repository_usable() {
    let project = Project::repository(&[("a", "1\n")]);
    let mut server = project.serve(&[]);
    let run = server.exec(shell("git worktree add -q wt -b side"));

    assert_has(notes(&server.undo(&run["mutationId"]).data()), "its branch side stay");
    project.git("add -A");
}

#[test]
fn a_process_substitution_that_cannot_be_read_is_named_as_the_cause() {
    let project = Project::repository(&[]);
    let run = project.serve(&[]).exec(shell("git apply <(echo)"));
    assert_has(notes(&run), "could not read a `<(…)`");
}
