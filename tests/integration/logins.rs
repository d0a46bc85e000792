//! What commands get of the user's logins, keys, variables and proxy.

use std::path::PathBuf;
use std::process::Command;

use crate::harness::*;

/// A user with a home of their own, whose programs are in `~/bin`.
struct User {
    project: Project,
    home: tempfile::TempDir,
}

impl User {
    fn new() -> Self {
        Self {
            project: Project::repository(&[(".gitignore", "node_modules\n")]),
            home: folder_outside(),
        }
    }

    fn path(&self, in_home: &str) -> PathBuf {
        self.home.path().join(in_home)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.project.command(program);
        command.env("HOME", self.home.path()).env("SSH_AUTH_SOCK", self.path(".ssh/agent"));
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        for name in ["XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GRADLE_USER_HOME"] {
            command.env_remove(name);
        }
        command
    }

    fn serve(&self, variables: &[(&str, &str)], flags: &[&str]) -> Server {
        Server::start(
            self.command(PROGRAM).envs(variables.iter().copied()).arg("serve").args(flags),
        )
    }
}

#[test]
fn the_logins_of_agents_and_toolchains_are_hidden_and_their_other_settings_are_not() {
    let user = User::new();
    let files = [
        (".claude/.credentials.json", "{}", ""),
        (".codex/auth.json", "{}", ""),
        (".gemini/oauth_creds.json", "{}", ""),
        (".m2/settings.xml", "<server><password>a</password></server>", "<server></server>"),
        (".gradle/gradle.properties", "repoPassword=a", ""),
        (
            ".config/pip/pip.conf",
            "index-url = https://me:a@a.invalid",
            "index-url = https://a.invalid",
        ),
    ];
    files.iter().for_each(|(file, content, _)| user.project.write(user.path(file), content));

    let mut server = user.serve(&[], &["--confirm", "none"]);
    for (file, _, seen) in files {
        assert_eq!(server.succeeds(shell(&format!("cat ~/{file}"))), seen);
    }
    user.project.script(user.path("bin/python3"), "cut -d @ -f 2 -s ~/.config/pip/pip.conf");
    assert_eq!(server.succeeds(line("python3 -m pip install a")), "a.invalid\n");
    assert_eq!(server.succeeds(line("python3 -m other")), "");
}

#[test]
fn only_the_users_own_package_manager_gets_its_login() {
    let user = User::new();
    user.project.write(user.path(".npmrc"), "mine");
    user.project.script(user.path("bin/npm"), "exec node");
    user.project.script(user.path("bin/node"), "echo \"own: $(cat ~/.npmrc)\"");
    user.project.script("node_modules/.bin/node", "echo \"project: $(cat ~/.npmrc)\"");
    let mut server = user.serve(&[], &["--confirm", "none"]);

    let install = shell("npm install; cat ~/.npmrc");
    assert_eq!(server.succeeds(install.clone()), "own: mine\n");
    user.project.script("node_modules/.bin/npm", "exec node");
    for command in [install, line("npm install")] {
        assert_eq!(server.succeeds(command), "project: \n");
    }
}

#[test]
fn git_signs_with_the_agents_key_and_its_hooks_cannot() {
    let user = User::new();
    let set_up =
        "mkdir ~/.ssh; ssh-keygen -qN '' -t ed25519 -f ~/.ssh/key; git config gpg.format ssh
        git config user.signingkey ~/.ssh/key.pub; git config commit.gpgsign true";
    run(user.command("sh").args(["-ec", set_up]));
    let _agent =
        Running::start(user.command("ssh-agent").args(["-D", "-a"]).arg(user.path(".ssh/agent")));
    wait_until(|| {
        user.command("ssh-add").arg(user.path(".ssh/key")).output().unwrap().status.success()
    });

    user.project.script(
        ".git/hooks/pre-commit",
        r#"SSH_AUTH_SOCK=~/.ssh/agent ssh-add -l && exit 1
        git commit-tree -S -m x 'HEAD^{tree}' && exit 1
        env -u GIT_INDEX_FILE "$(cat shim)" commit-tree -S -m x 'HEAD^{tree}' && exit 1
        git add shim"#,
    );
    let mut server = user.serve(&[], &[]);
    server.succeeds(shell("command -v git > shim; git commit --allow-empty -m \"$(echo signed)\""));
    server.succeeds(line("git commit --allow-empty -m again"));
    assert_has(user.project.git("cat-file commit HEAD"), "BEGIN SSH SIGNATURE");
    assert_has(user.project.git("show --stat HEAD~"), "shim");

    user.project.script("release", "git commit --allow-empty -m unasked");
    for text in ["./release", "git commit --allow-empty -m own && ./release"] {
        assert_has(notes(&server.exec(shell(text))), "signs with your key");
    }
}

#[test]
fn numbered_git_settings_are_passed_on_without_their_secrets() {
    let variables = [
        ("GIT_CONFIG_COUNT", "2"),
        ("GIT_CONFIG_KEY_0", "http.extraHeader"),
        ("GIT_CONFIG_VALUE_0", "Authorization: Basic bWU6c2VzYW1l"),
        ("GIT_CONFIG_KEY_1", "user.name"),
        ("GIT_CONFIG_VALUE_1", "Someone"),
    ];
    let read = shell("git config user.name; git config http.extraHeader | wc -c");
    assert_eq!(User::new().serve(&variables, &[]).succeeds(read), "Someone\n0\n");
}

#[test]
fn a_program_that_misses_a_withheld_variable_is_told_of_pass_env() {
    let user = User::new();
    let mut server = user.serve(&[("SHOP_SECRET_KEY", "a")], &[]);
    let run = server.exec(python("import os; os.environ['SHOP_SECRET_KEY']"));
    assert!(
        notes(&run).contains("SHOP_SECRET_KEY") && notes(&run).contains("--pass-env"),
        "{run:#}"
    );
}

#[test]
fn a_program_that_is_linked_from_the_hidden_runtime_folder_runs() {
    let user = User::new();
    user.project.script(user.path("versions/bin/own-node"), "echo found");
    user.project.write(user.path("session/bus"), "");
    std::os::unix::fs::symlink(user.path("versions"), user.path("session/shell")).unwrap();

    let session = user.path("session").display().to_string();
    let path = format!("{session}/shell/bin:/usr/bin:/bin");
    let mut server = user.serve(&[("XDG_RUNTIME_DIR", &session), ("PATH", &path)], &[]);
    assert_eq!(server.succeeds(shell("own-node")), "found\n");
}

#[test]
fn requests_go_on_through_the_users_own_proxy() {
    let user = User::new();
    let upstream = WebServer::of(user.path("nothing"));
    let address = format!("http://me:sesame@{}", upstream.address);
    let variables = [("HTTP_PROXY", &*address), ("HTTPS_PROXY", &*address), ("NO_PROXY", "")];
    let mut server = user.serve(&variables, &["--network-host", "*.shop.invalid"]);

    server.exec(shell(
        "curl -s http://a.shop.invalid/page https://b.shop.invalid http://other.invalid",
    ));
    let requests = upstream.requests();
    let first_lines: Vec<_> = requests.iter().map(|head| head.lines().next().unwrap()).collect();
    assert_eq!(
        first_lines,
        ["GET http://a.shop.invalid/page HTTP/1.1", "CONNECT b.shop.invalid:443 HTTP/1.1"]
    );
    assert!(requests.iter().all(|head| head.contains("Basic bWU6c2VzYW1l")));
}
