//! Git works with what real repositories add to it.

use crate::harness::*;
use crate::user::{User, succeeds_inside};

#[test]
fn git_lfs_files_are_compared_committed_and_checked_out() {
    let mut user = User::with(Project::repository(&[("data.bin", "one")]));
    user.does("git lfs install && git lfs track '*.bin' && git add --renormalize . && git add . && git commit -m lfs");
    user.project.write("data.bin", "two");
    let mut server = user.serve();

    assert_eq!(succeeds_inside(&mut server, "git status --short"), " M data.bin\n");
    assert_eq!(server.succeeds(line("git status --short")), " M data.bin\n");
    succeeds_inside(&mut server, "git switch -c other && git commit -am two && git switch main");
    assert_has(succeeds_inside(&mut server, "git lfs ls-files"), "data.bin");
    assert_eq!((user.project.read("data.bin"), user.take_requests()), ("one".to_owned(), vec![]));
}

#[test]
fn pre_commit_runs_its_hook_beside_an_unstaged_edit() {
    let hook = "{id: check, name: check, entry: echo checked, language: system, verbose: true}";
    let settings = format!("repos: [{{repo: local, hooks: [{hook}]}}]");
    let mut user =
        User::with(Project::repository(&[(".pre-commit-config.yaml", &settings), ("a", "1\n")]));
    user.does("pre-commit install && rm -r ~/.cache && echo 2 > a && touch b");

    assert_has(
        succeeds_inside(&mut user.serve(), "git add b && git commit -m b 2>&1"),
        "checked b",
    );
    assert_eq!(user.does("git status --short"), " M a\n");
}

#[test]
fn a_commit_is_signed_by_a_running_gpg_agent_which_its_hooks_do_not_reach() {
    let mut user = User::with(Project::repository(&[]));
    user.project
        .script(".git/hooks/pre-commit", "! echo | gpg --no-autostart --sign >/dev/null 2>&1");
    user.does("mkdir -m 700 ~/.gnupg; git config commit.gpgsign true");
    user.start("gpg-agent --daemon sleep 600");
    wait_until(|| user.path(".gnupg/S.gpg-agent").exists());
    user.does(
        "gpg --batch --passphrase '' --quick-generate-key 'Test <test@test.invalid>' ed25519",
    );

    succeeds_inside(&mut user.serve(), "git commit --allow-empty -m signed");
    user.does("git verify-commit HEAD && gpgconf --kill gpg-agent");
}
