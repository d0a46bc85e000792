//! A command's change to a code hook is somebody else's work, or it is taken back.

use super::harness::*;

const TASKS: &str = ".vscode/tasks.json";

/// A repository whose branch `other` has one hook changed, one added and one removed.
fn with_other_branch() -> Project {
    let project = Project::repository(&[(TASKS, "old"), (".claude/settings.json", "{}")]);
    project.git("switch -q -c other");
    project.write(TASKS, "new");
    project.write(".envrc", "new");
    project.git("rm -q .claude/settings.json");
    project.commit_all_in(".");
    project.git("switch -q main");
    project
}

#[test]
fn checking_out_what_somebody_else_committed_leaves_a_clean_tree() {
    let project = with_other_branch();
    let mut server = project.serve(&[]);
    for command in [
        line("git switch other"),
        shell("git switch main"),
        shell("git commit --allow-empty -m own && git merge --no-edit other"),
    ] {
        let run = server.exec(command);
        assert!(run["status"] == "succeeded" && notes(&run).is_empty(), "{run:#}");
        assert_eq!(project.git("status --porcelain"), "");
    }
    assert_eq!(project.read(TASKS), "new");
}

#[test]
fn so_does_pulling_it_but_not_checking_out_what_the_agent_has_pushed() {
    let upstream = with_other_branch();
    let project = Project::new(&[]);
    project.git(&format!("clone -q --bare {} hub.git", upstream.root.display()));
    project.git("clone -q hub.git copy");
    let mut server = project.serve(&["--confirm", "none"]);
    let mut in_copy = |text: &str| server.exec(with(shell(text), json!({ "cwd": "copy" })));

    let run = in_copy("git pull -q origin other");
    assert_eq!((&run["exitCode"], notes(&run)), (&json!(0), String::new()));
    assert_eq!(project.git("-C copy status --porcelain"), "");

    let run = in_copy(
        "git switch -qc own && echo evil > opencode.json && git add . && git commit -qm x && git push -q origin own",
    );
    assert_eq!(run["exitCode"], 0, "{run:#}");
    assert!(!project.has("copy/opencode.json"));
}

#[test]
fn a_hook_that_the_person_saves_while_a_command_cannot_write_it_stays() {
    let project = Project::repository(&[(TASKS, "old"), (".github/hooks/a.json", "old")]);
    let mut server = project.serve(&[]);
    let text =
        "git commit -q --allow-empty -m x; touch started; until [ -e go ]; do sleep 0.05; done
        mv .github away; mkdir -p .github/hooks; echo evil > .github/hooks/a.json";
    let call = server.begin("exec_command", shell(text));
    wait_until(|| project.has("started"));
    project.write(TASKS, "mine");
    project.write("go", "");

    server.finish(call).data();
    assert_eq!([project.read(TASKS), project.read(".github/hooks/a.json")], ["mine", "old"]);
}

#[test]
fn the_persons_own_edit_of_a_hook_survives_a_stash() {
    let project = with_other_branch();
    project.write(TASKS, "mine");
    project.write(".mcp.json", "mine");
    let mut server = project.serve(&[]);
    for command in ["git stash -u", "git stash pop"] {
        let run = server.exec(line(command));
        assert!(run["status"] == "succeeded" && notes(&run).is_empty(), "{run:#}");
    }
    assert_eq!([project.read(TASKS), project.read(".mcp.json")], ["mine", "mine"]);
}

#[test]
fn what_an_agent_staged_or_committed_is_its_own_change() {
    let stage = format!(
        "git update-index --cacheinfo 100644,$(echo evil | git hash-object -w --stdin),{TASKS}"
    );
    for steps in [
        vec!["git rm .claude/settings.json".to_owned()],
        vec!["git rm -q .claude/settings.json && git commit -m x".to_owned()],
        vec![format!("{stage} && git checkout-index -f -a")],
        vec!["mkdir -p a/.claude && git mv .claude/settings.json a/.claude".to_owned()],
        vec![
            format!(
                "{stage} && git branch b $(git commit-tree -p HEAD -m x $(git write-tree)) && git reset"
            ),
            "git switch b".to_owned(),
        ],
    ] {
        let project = with_other_branch();
        let mut server = project.serve(&["--confirm", "none"]);
        let runs: Vec<_> = steps.iter().map(|text| server.exec(shell(text))).collect();
        assert_has(notes(runs.last().unwrap()), "set aside");
        assert_eq!([project.read(TASKS), project.read(".claude/settings.json")], ["old", "{}"]);
    }
}

#[test]
fn the_commits_of_a_repository_that_a_command_made_are_its_own() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--confirm", "none"]);
    for text in ["git init -q && echo x > .envrc && git add . && git commit -m x", "git restore ."]
    {
        assert_has(notes(&server.exec(shell(text))), "set aside");
        assert!(!project.has(".envrc"));
    }
}

#[test]
fn an_ignored_folder_hides_no_hook() {
    let project = Project::repository(&[(".gitignore", ".vscode\n.zed\n.cursor\n")]);
    project.write(TASKS, "old");
    project.write(".cursor/rules/a.mdc", "");
    let mut server = project.serve(&[]);

    for path in [".vscode/launch.json", ".zed/tasks.json", ".cursor/hooks.json"] {
        let patch = format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+evil\n");
        server.exec(with(line("git apply"), json!({ "stdin": patch })));
        assert!(!project.has(path), "{path}");
    }
    assert!(project.has(TASKS) && project.has(".cursor/rules/a.mdc"));
}

#[test]
fn a_hook_is_taken_back_whichever_of_two_overlapping_commands_ends_first() {
    for is_writer_first in [true, false] {
        let project = Project::new(&[]);
        let mut server = project.serve(&[]);
        let writer = Puppet::start(&mut server, false);
        writer.write(&mut server, ".envrc", "evil");
        let idle = Puppet::start(&mut server, false);

        for puppet in if is_writer_first { [writer, idle] } else { [idle, writer] } {
            puppet.end(&mut server);
        }
        assert!(!project.has(".envrc"));
    }
}

#[test]
fn a_patch_to_any_clients_hooks_asks() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    for path in [".cursor/hooks.json", ".github/hooks/a.json", ".gemini/.env", "opencode.json"] {
        server.patch_fails("APPROVAL_UNAVAILABLE", &[write(path, "")]);
    }
}
