//! `workgate run` is `exec_command` from a terminal.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rustix::process::{Pid, Signal};

use crate::harness::*;

#[test]
fn streams_and_the_exit_code_pass_through_and_the_change_is_undone() {
    let project = Project::repository(&[("sub/a", "old")]);
    let mut command = project.command(PROGRAM);
    command.args(["run", "--workspace", "..", "-c", "tee a; printf '\\033[1m\\377' >&2; exit 3"]);
    command.current_dir(project.path("sub")).stdin(Stdio::piped());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"new").unwrap();

    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(3), &b"new"[..]));
    assert_eq!((&*output.stderr, &*project.read("sub/a")), (&b"\x1b[1m\xff"[..], "new"));
    run(project.command(PROGRAM).arg("undo"));
    assert_eq!(project.read("sub/a"), "old");

    assert_eq!(run(project.command(PROGRAM).args(["run", "--", "echo", "-n", "$x; *"])), "$x; *");
    assert_eq!(project.workgate(&["run", "--", "echo a; echo b"]).status.code(), Some(127));
    assert_eq!(project.workgate(&["run"]).status.code(), Some(2));
}

#[test]
fn it_asks_an_approver_and_never_its_own_terminal() {
    let project = Project::with_uncommitted_work();
    for arguments in ["-- git reset --hard", "-c 'true && git reset --hard'"] {
        let mut terminal = project.command("script");
        terminal.args(["-qec", &format!("{PROGRAM} run --confirm token {arguments}"), "/dev/null"]);
        let output = terminal.env("SHELL", "/bin/sh").output().unwrap();
        assert_eq!(output.status.code(), Some(126));
        assert_has(text(&output.stdout), "no approver is attached");
    }

    let approver = Approver::attach(&project);
    let mut child =
        project.command(PROGRAM).args(["run", "-c", "git reset -q --hard"]).spawn().unwrap();
    approver.answer(&approver.next_request(), "allow");
    assert!(child.wait().unwrap().success() && project.read("a") == "one\n");
}

#[test]
fn an_interrupt_or_a_closed_output_ends_the_command_and_records_that() {
    let project = Project::new(&[]);
    for (text, exit_code) in [("touch a; echo up; sleep 600", 130), ("yes", 141)] {
        let mut command = project.command(PROGRAM);
        let mut child = command.args(["run", "-c", text]).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        if exit_code == 130 {
            rustix::process::kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        }
        assert_eq!(child.wait().unwrap().code(), Some(exit_code));
    }

    let arguments = json!({ "action": "list", "view": "all" });
    let operations = project.serve(&[]).ok("operation_read", arguments)["operations"].take();
    assert_eq!(column(&operations, "status"), ["failed", "succeeded", "cancelled"]);
}

#[test]
fn a_shim_that_a_build_has_remembered_works_outside_the_sandbox() {
    let project = Project::repository(&[]);
    let shim = run(project.command(PROGRAM).args(["run", "-c", "command -v git"]));
    assert_has(&shim, "shims");
    assert_has(run(project.command(shim.trim()).arg("--version")), "git version");
}
