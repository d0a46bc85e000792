//! A commit is all or nothing, wherever it is stopped. strace kills the real program, or makes a
//! system call fail, at each call that changes the disk.

use std::os::unix::process::ExitStatusExt;
use std::process::{Output, Stdio};

use crate::harness::*;

const STEPS: [&str; 12] = [
    "ftruncate",
    "pwrite64",
    "fsync",
    "write",
    "fchmod",
    "symlinkat",
    "linkat",
    "renameat",
    "renameat2",
    "mkdirat",
    "unlinkat",
    "fchmodat",
];

/// The first two calls of `renameat2` put the new `a` and `b` in place.
const AFTER_A_AND_B: usize = 3;

fn project() -> Project {
    let project = Project::new(&[
        ("a", "a\n"),
        ("b", "b\n"),
        ("x", "x"),
        ("y", "y"),
        ("d/e/f", "f"),
        ("m/n", "n"),
        ("kind", "k"),
    ]);
    project.link("d/link", "../a");
    // Made beforehand, so that the steps of the commit are not lost among those of its schema.
    assert!(
        project.workgate(&["call", "checkpoint_read", r#"{"action":"list"}"#]).status.success()
    );
    project
}

fn patch() -> String {
    json!({ "operations": [
        replace("a", "a", "A"), replace("b", "b", "B"), write("new/deep/file", "new"), delete("d"),
        rename("x", "t"), rename("y", "x"), rename("t", "y"), rename("m", "moved"),
        delete("kind"), write("kind/inner", "i"),
    ]})
    .to_string()
}

fn under_strace(project: &Project, injection: &str, arguments: &[&str]) -> Output {
    let mut command = project.command("strace");
    command
        .args(["-o", "/dev/null", "-e", &format!("inject={injection}"), PROGRAM])
        .args(arguments);
    command.output().expect("strace is installed")
}

/// Returns whether the program got far enough to be killed.
fn kill_at(project: &Project, step: &str, number: usize, arguments: &[&str]) -> bool {
    under_strace(project, &format!("?{step}:signal=KILL:when={number}"), arguments).status.signal()
        == Some(9)
}

fn restart(project: &Project) -> String {
    run(project.command(PROGRAM).args(["call", "list_dir"]))
}

fn old_and_new() -> (Snapshot, Snapshot) {
    let project = project();
    let old = project.snapshot();
    run(project.command(PROGRAM).args(["call", "apply_patch", &patch()]));
    (old, project.snapshot())
}

#[test]
fn killed_at_any_step_the_tree_is_wholly_old_or_wholly_new_after_a_restart() {
    let (old, new) = old_and_new();
    let (mut half_done, mut rolled_back, mut finished) = (0, 0, 0);
    for step in STEPS {
        for number in 1.. {
            let project = project();
            if !kill_at(&project, step, number, &["call", "apply_patch", &patch()]) {
                break;
            }
            half_done += usize::from(![&old, &new].contains(&&project.snapshot()));
            restart(&project);

            if project.snapshot() == new {
                finished += 1;
                run(project.command(PROGRAM).arg("undo"));
            } else {
                rolled_back += 1;
            }
            assert_eq!(project.snapshot(), old, "killed at {step} {number}");
        }
    }
    assert!(
        half_done > 30 && rolled_back > 30 && finished > 10,
        "{half_done} {rolled_back} {finished}"
    );
}

#[test]
fn a_rollback_that_is_killed_at_any_step_is_finished_by_the_next() {
    let (old, _) = old_and_new();
    let mut kills = 0;
    for (step, commit_stopped_at) in
        ["renameat", "unlinkat", "mkdirat"].into_iter().flat_map(|step| [(step, 3), (step, 5)])
    {
        for number in 1.. {
            let project = project();
            assert!(kill_at(
                &project,
                "renameat2",
                commit_stopped_at,
                &["call", "apply_patch", &patch()]
            ));
            if !kill_at(&project, step, number, &["call", "list_dir"]) {
                break;
            }
            kills += 1;
            restart(&project);
            assert_eq!(project.snapshot(), old, "killed at {step} {number}");
        }
    }
    assert!(kills > 20, "{kills}");
}

#[test]
fn a_full_disk_at_any_step_is_an_error_that_changes_nothing() {
    let (old, new) = old_and_new();
    let mut errors = 0;
    for step in ["pwrite64", "write", "fsync", "renameat", "renameat2", "mkdirat", "linkat"] {
        for number in 1..=12 {
            let project = project();
            let output = under_strace(
                &project,
                &format!("{step}:error=ENOSPC:when={number}"),
                &["call", "apply_patch", &patch()],
            );
            if text(&output.stderr).contains("IO: ") {
                errors += 1;
                assert_eq!(project.snapshot(), old, "{step} {number}: {}", text(&output.stderr));
            } else {
                restart(&project);
                assert_eq!(project.snapshot(), new, "{step} {number}: {}", text(&output.stderr));
            }
        }
    }
    assert!(errors > 30, "{errors}");
}

#[test]
fn where_files_cannot_trade_places_a_commit_is_all_or_nothing_too() {
    let (old, new) = old_and_new();
    let mut kills = 0;
    for step in ["linkat", "renameat"] {
        for number in 1.. {
            let project = project();
            let kill = format!("inject={step}:signal=KILL:when={number}");
            let mut strace = project.command("strace");
            strace.args(["-o", "/dev/null", "-e", "inject=renameat2:error=EINVAL", "-e", &kill]);
            let output = strace.args([PROGRAM, "call", "apply_patch", &patch()]).output().unwrap();
            if output.status.success() {
                assert_eq!(project.snapshot(), new);
                break;
            }
            assert_eq!(output.status.signal(), Some(9), "{}", text(&output.stderr));
            kills += 1;
            restart(&project);
            assert_eq!(project.snapshot(), old, "killed at {step} {number}");
        }
    }
    assert!(kills > 10, "{kills}");
}

#[test]
fn recovery_overwrites_nothing_that_the_user_has_changed_since() {
    let project = project();
    assert!(kill_at(&project, "renameat2", AFTER_A_AND_B, &["call", "apply_patch", &patch()]));
    assert_eq!([project.read("a"), project.read("b")], ["A\n", "B\n"]);
    project.write("a", "A\nmine\n");

    assert_has(restart(&project), "rolled back, except in a, which was edited since");
    assert_eq!([project.read("a"), project.read("b")], ["A\nmine\n", "b\n"]);
    run(project.command(PROGRAM).arg("undo"));
    assert_eq!(project.read("a"), "a\nmine\n");
}

#[test]
fn a_file_that_is_saved_just_before_it_is_replaced_is_kept_and_the_patch_fails() {
    for is_killed in [false, true] {
        let project = Project::new(&[("gone", "g"), ("z", "old\n")]);
        let patch = json!({ "operations": [delete("gone"), replace("z", "old", "new")] });

        // The first rename sets `gone` aside, after the last check, and the next follows the
        // exchange.
        let mut strace = project.command("strace");
        strace.args(["-o", "/dev/null", "-e", "inject=renameat2:delay_enter=2s"]);
        if is_killed {
            strace.args(["-e", "inject=renameat:signal=KILL:when=2"]);
        }
        strace.args([PROGRAM, "call", "apply_patch", &patch.to_string()]);
        let running = strace.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(|| !project.has("gone"));
        project.write("z", "mine\n");

        let output = running.wait_with_output().unwrap();
        if is_killed {
            assert_eq!((output.status.signal(), project.read("z")), (Some(9), "new\n".into()));
            restart(&project);
        } else {
            assert_has(text(&output.stderr), "CONFLICT");
        }
        assert_eq!([project.read("gone"), project.read("z")], ["g", "mine\n"]);
    }
}

#[test]
fn a_running_server_never_shows_what_a_dead_one_left_half_done() {
    let project = project();
    let mut server = project.serve(&["--tier", "readonly"]);
    server.ok("list_dir", json!({}));
    assert!(kill_at(&project, "renameat2", AFTER_A_AND_B, &["call", "apply_patch", &patch()]));
    assert_eq!(server.ok("read_file", json!({ "path": "a" }))["text"], "a\n");
}

#[test]
fn the_journal_and_the_new_content_are_synced_before_any_rename_and_the_renames_before_the_end() {
    let project = Project::new(&[("a", "a")]);
    let patch = json!({ "operations": [replace("a", "a", "A")] }).to_string();
    let mut command = project.command("strace");
    let output = command
        .args([
            "-y",
            "-e",
            "trace=fsync,fdatasync,linkat,renameat,renameat2,unlinkat",
            PROGRAM,
            "call",
            "apply_patch",
            &patch,
        ])
        .output();

    let events = text(&output.unwrap().stderr);
    let name = |line: &str| match line {
        _ if line.contains("RENAME_EXCHANGE") => Some("exchange"),
        _ if line.starts_with("link") => Some("link"),
        _ if line.starts_with("rename") => Some("rename"),
        _ if line.starts_with("unlink") => Some("clean"),
        _ if line.contains("-wal>") => Some("journal"),
        _ if line.contains(".new>") => Some("content"),
        _ => line.contains("/project>").then_some("folder"),
    };
    assert_has(
        events.lines().filter_map(name).collect::<Vec<_>>().join(" "),
        "journal content exchange rename folder journal clean",
    );
}

#[test]
fn an_undo_of_files_and_refs_that_is_killed_at_any_step_is_wholly_done_or_not_at_all() {
    let state = |project: &Project| {
        ["log --format=%s", "ls-files --stage", "diff"].map(|query| project.git(query))
    };
    let project = Project::repository(&[("a", "one\n")]);
    project.write("a", "two\n");
    project.git("commit -qam second");
    let undone = state(&project);
    let reset = project.serve(&["--confirm", "none"]).exec(line("git reset --hard HEAD~1"));
    let done = state(&project);

    let mut half_done = 0;
    for step in ["fsync", "clone", "clone3", "vfork", "linkat", "renameat", "unlinkat"] {
        for number in 1.. {
            let was_killed =
                kill_at(&project, step, number, &["undo", reset["mutationId"].as_str().unwrap()]);
            // Git's own process outlives the program that started it.
            wait_until(|| !is_running_in(&project.root));
            half_done += usize::from(![&done, &undone].contains(&&state(&project)));
            restart(&project);

            if state(&project) == undone {
                run(project.command(PROGRAM).arg("undo"));
            }
            assert_eq!(state(&project), done, "killed at {step} {number}");
            if !was_killed {
                break;
            }
        }
    }
    assert!(half_done >= 5, "{half_done}");
}

#[test]
fn a_migration_that_is_killed_at_any_step_is_done_again_by_the_next() {
    let release = release::Release::first();
    let id = |name: &str| release.recording["ids"][name].as_str().unwrap();
    let mut versions = std::collections::BTreeSet::new();
    for step in ["pwrite64", "fsync", "ftruncate", "unlink"] {
        for number in 1.. {
            let project = release.unpack();
            if !kill_at(&project, step, number, &["log"]) {
                break;
            }
            // A copy is looked at, since opening the database would recover it.
            let copy = Project::copy_of(project.database().parent().unwrap());
            let database = rusqlite::Connection::open(copy.path("state.db")).unwrap();
            versions.insert(
                database.query_row("PRAGMA user_version", [], |row| row.get::<_, u8>(0)).unwrap(),
            );

            run(project.command(PROGRAM).args(["undo", "--since", id("wholeCheckpoint")]));
            assert_eq!(project.git("status --short"), "", "killed at {step} {number}");
        }
    }
    assert_eq!(versions, [1, 4].into());
}

#[test]
fn while_a_commit_is_suspended_other_files_are_read_and_the_rest_names_its_process() {
    let project = project();
    project.write("untouched", "as ever");
    let stop = format!("inject=renameat2:signal=STOP:when={AFTER_A_AND_B}");
    let mut command = project.command("strace");
    command.args(["-o", "/dev/null", "-e", &stop, PROGRAM]);
    let mut suspended =
        command.args(["call", "apply_patch", &patch()]).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| std::fs::read(project.path("a")).is_ok_and(|content| content == b"A\n"));

    let mut server = project.serve(&[]);
    assert_eq!(server.ok("read_file", json!({ "path": "untouched" }))["text"], "as ever");
    let error = server.fails("CONFLICT", "read_file", json!({ "path": "a" }));
    let holder = project.read(format!("/proc/{0}/task/{0}/children", suspended.id()));
    assert_has(error, &format!("process {} is in the middle of a change", holder.trim()));

    run(project.command("sh").args(["-c", &format!("kill -CONT {holder}")]));
    assert!(suspended.wait().unwrap().success());
    assert_eq!(server.ok("read_file", json!({ "path": "a" }))["text"], "A\n");
}

#[test]
fn a_command_that_ends_while_the_store_cannot_grow_is_recorded_once_it_can() {
    let project = Project::new(&[("a", "first")]);
    // Past a limit on the size of files, writes fail as they do on a full disk.
    let serve = format!("trap '' XFSZ; exec {PROGRAM} serve");
    let mut server = Server::start(project.command("sh").args(["-c", &serve]));
    let runtime = server.process().id().to_string();
    let set_limit = |limit: &str| run(project.command("prlimit").args(["--pid", &runtime, limit]));

    let command = Puppet::start(&mut server, false);
    set_limit("--fsize=1:");
    // What the command prints on the way can be read, although it cannot be stored.
    command.write(&mut server, "a", "overwritten");
    let close =
        json!({ "action": "write", "sessionId": command.id, "close": true, "waitMs": 1500 });
    assert_eq!(server.ok("session_control", close)["status"], "running");

    set_limit("--fsize=unlimited:");
    let ended = server.session("wait", &command.id);
    assert_eq!((&ended["status"], &ended["changedFiles"]), (&json!("succeeded"), &json!(["a"])));
    server.undo(&ended["mutationId"]).data();
    assert_eq!(project.read("a"), "first");
}
