//! However a risky command is spelt, it is asked about, or does no more than `rm` could.

use super::harness::*;

/// These come to the shim, and so to a person.
const ASKED: [&str; 21] = [
    "git reset --hard",
    "g=git; o=--hard; $g reset $o",
    r#"'g'"i"t re\set --ha""rd"#,
    "$(echo git) reset `echo --hard`",
    "eval \"$(echo Z2l0IHJlc2V0IC0taGFyZA== | base64 -d)\"",
    "env -u HOME A=1 nice timeout 9 git reset --hard",
    "echo --hard | xargs git reset",
    "find . -maxdepth 0 -exec git reset --hard ';'",
    "f() { command git \"$@\"; }; f reset --hard",
    "sh -c 'bash -c \"git reset --hard\"'",
    "sh <<END\ngit reset --hard\nEND",
    "./script",
    "make",
    "npm run --silent reset",
    "python3 -c 'import subprocess; subprocess.run([\"git\", \"reset\", \"--hard\"])'",
    "cd /tmp && git -C \"$OLDPWD\" reset --har",
    "git -c alias.x='reset --hard' x",
    "git clean -fdx -evenv",
    "git clean -fd -e --help",
    "git clean -fdn --no-d",
    "git config core.fsmonitor ./script --get",
];

/// These go round the shim. `GIT` stands for the real program's path.
const UNSEEN: [&str; 8] = [
    "GIT reset --hard",
    "GIT branch -D other",
    "env -i GIT clean -fd",
    "PATH=$(dirname GIT) git checkout -- a",
    "unset WORKGATE_CHANNEL; git reset --hard",
    "cp GIT /tmp/copy; /tmp/copy -c alias.x='!rm a' x",
    "git --git-dir=.git reset --hard",
    "rm -rf * .git",
];

fn project() -> Project {
    let project = Project::with_uncommitted_work();
    project.git("branch other");
    project.script("script", "git reset --hard");
    project.write("Makefile", "all:\n\tgit reset --hard\n");
    project.write("package.json", tasks::package_json(json!({ "reset": "git reset --hard" })));
    project
}

#[test]
fn a_spelling_that_finds_git_by_name_is_asked_about() {
    let project = project();
    let (before, mut server) = (project.snapshot(), project.serve(&[]));
    for text in ASKED {
        let run = server.exec(shell(text));
        assert!(notes(&run).contains("did not run. APPROVAL_UNAVAILABLE"), "{text}: {run:#}");
        assert!(project.snapshot() == before, "{text}");
    }
}

#[test]
fn any_other_spelling_leaves_git_alone_and_can_be_undone() {
    let project = project();
    let git = which::which("git").unwrap();
    let (before, mut server) = (project.snapshot(), project.serve(&[]));
    for text in UNSEEN {
        let run = server.exec(shell(&text.replace("GIT", git.to_str().unwrap())));
        assert!(run["gitChanges"].is_null(), "{text}: {run:#}");
        if run["mutationId"].is_string() {
            server.undo(&run["mutationId"]).data();
        }
        assert!(project.snapshot() == before, "{text}");
    }

    // By its path and with `args`, git is known, and is asked about beforehand.
    let by_path = line(&format!("{} reset --hard", git.display()));
    server.fails("APPROVAL_UNAVAILABLE", "exec_command", by_path);
}
