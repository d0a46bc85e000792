//! Git may write to `.git`, and nothing that runs code stays there.

use super::harness::*;

#[test]
fn everyday_git_needs_no_approval_also_in_a_linked_worktree_or_a_subfolder() {
    let project = Project::repository(&[("sub/a", "")]);
    project.git("worktree add -q ../linked");
    for (folder, branch) in [(".", "one"), ("../linked", "two"), ("sub", "three")] {
        let mut server = project.serve(&[folder]);
        server.patch(&[write("new", branch)]);
        for command in [
            &format!("git switch -c {branch} --track main"),
            "git add -A",
            &format!("git commit -m {branch}"),
            "git tag -l",
        ] {
            let run = server.exec(line(command));
            assert!(
                run["status"] == "succeeded" && run.get("notes").is_none(),
                "{command}: {run:#}"
            );
        }
        assert_eq!(project.git(&format!("log -1 --format=%s {branch}")).trim(), branch);
    }

    let fresh = Project::new(&[]);
    assert!(
        fresh.serve(&[]).exec(line("git init -q")).get("notes").is_none()
            && fresh.has(".git/config")
    );
}

#[test]
fn a_hook_that_git_runs_cannot_leave_code_behind() {
    let project = Project::repository(&[]);
    let planting = "echo x > .git/hooks/post-merge; echo '[core] pager = x' >> .git/config\necho \
        '[core] fsmonitor = x' > .git/config.worktree; mkdir -p .git/rebase-merge\necho 'exec x' \
        > .git/rebase-merge/git-rebase-todo; echo ../x > .git/commondir; exit 0";
    project.script(".git/hooks/post-commit", planting);
    project.script(".git/hooks/post-checkout", planting);
    let configuration = project.read(".git/config");

    let mut server = project.serve(&[]);
    for command in ["git commit --allow-empty -m x", "git checkout -b other"] {
        assert_has(server.exec(line(command))["notes"].to_string(), "It was set aside");
        assert_eq!(project.read(".git/config"), configuration);
        for planted in
            ["hooks/post-merge", "config.worktree", "commondir", "rebase-merge/git-rebase-todo"]
        {
            assert!(!project.has(&format!(".git/{planted}")), "{planted}");
        }
        std::fs::remove_dir(project.path(".git/rebase-merge")).unwrap();
    }
}

#[test]
fn a_repository_that_a_command_makes_holds_no_program() {
    let project = Project::repository(&[("sub/a", "")]);
    let code = "import subprocess as s\ns.run('cd sub && git init -q && git config \
        core.fsmonitor x && touch .git/hooks/pre-commit', shell=True, check=True)";
    assert_has(project.serve(&[]).exec(python(code))["notes"].to_string(), "sub/.git/config");
    assert!(!project.has("sub/.git/hooks/pre-commit"));
    let settings = project.git("-C sub config --local --list");
    assert!(settings.contains("core.bare=false") && !settings.contains("fsmonitor"), "{settings}");
}

#[test]
fn whatever_makes_git_run_another_program_asks() {
    let project = Project::repository(&[]);
    let mut server = project.serve(&[]);
    let with_variable = with(line("git status"), json!({ "env": { "GIT_EXEC_PATH": "." } }));
    for command in [
        line("git -c core.pager=x log"),
        line("git config core.hooksPath h"),
        line("git my-alias"),
        with_variable,
    ] {
        assert_has(server.fails("APPROVAL_UNAVAILABLE", "exec_command", command), "code_execution");
    }
    server.succeeds(line("git config user.name Someone"));
    assert_eq!(project.git("config user.name"), "Someone\n");
}

#[test]
fn the_users_own_repository_and_editor_settings_survive_a_move_of_their_folder() {
    let project = Project::new(&[("old/.vscode/tasks.json", "{}")]);
    project.commit_all_in("old");
    project.git("-C old config alias.co checkout");
    let mut server = project.serve(&[]);
    server.succeeds(python("import time; time.sleep(0.05)"));

    let run = server.exec(python("import os; os.rename('old', 'new')"));
    assert!(run["status"] == "succeeded" && run.get("notes").is_none(), "{run:#}");
    assert!(project.has("new/.vscode/tasks.json"));
    assert_eq!(project.git("-C new config alias.co"), "checkout\n");
}

#[test]
fn a_worktree_under_the_temp_folder_is_not_pruned() {
    let project = Project::repository(&[("a", "")]);
    project.git("worktree add -q ../linked");
    project.serve(&["--confirm", "none"]).succeeds(line("git worktree prune"));
    assert_has(project.git("worktree list"), "linked");
}

#[test]
fn a_request_names_the_commits_and_changes_that_are_really_at_stake() {
    let project = Project::repository(&[("a", "1\n")]);
    project.git("branch early");
    project.git("commit -q --allow-empty -m second");
    project.write("a", "staged\n");
    project.git("add a");
    let mut server = project.serve(&["--confirm", "token"]);
    let mut request = |words| server.fails("CONFIRMATION_REQUIRED", "exec_command", line(words));

    assert_has(request("git reset --hard HEAD~1"), "off the current branch 1 commit: \"second\"");
    assert_has(request("git restore a"), "discards no uncommitted changes");
    assert_has(request("git checkout HEAD -- a"), "discards uncommitted changes in 1 file");
    assert!(!request("git push origin early").contains("second"));
    assert!(!request("git push --dry-run").contains("pushes"));
}
