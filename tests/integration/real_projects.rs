//! Real clients, projects, toolchains and histories.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use crate::harness::*;

/// An id that owns nothing else on the machine.
const ORDINARY_USER: &str = "54321";

#[test]
fn the_official_client_renames_a_method_of_django_and_its_tests_pass() {
    let project = Project::unpacked(&fixture("django-5.2.7.tar.gz"));
    let mut client = project.command("node");
    run(client.arg(repository_file("tests/node/django.js")).arg(PROGRAM).arg(fixture("python")));
    assert_has(project.read("django/db/models/sql/query.py"), "def reset_limits(self)");
}

#[test]
fn on_django_a_question_is_answered_and_a_cancelled_map_stops() {
    let project = Project::unpacked(&fixture("django-5.2.7.tar.gz"));
    run(project.command(PROGRAM).arg("index"));
    let mut server = project.serve(&[]);
    let answer = server.ok("code_search", json!({ "query": "rotate csrf token" }));
    assert_eq!(answer["results"][0]["name"], "rotate_token");

    // The work is counted in the ticks for which the process has run, which load does not change.
    let stat = format!("/proc/{}/stat", server.process().id());
    let ticks_when_idle = || {
        let ticks = || -> u64 {
            std::fs::read_to_string(&stat).unwrap().split(' ').nth(13).unwrap().parse().unwrap()
        };
        wait_until(|| {
            let before = ticks();
            std::thread::sleep(std::time::Duration::from_millis(500));
            ticks() == before
        });
        ticks()
    };

    let at_start = ticks_when_idle();
    let map = server.begin("repo_map", json!({}));
    server.send(json!({ "method": "notifications/cancelled", "params": { "requestId": map } }));
    let after_cancelled = ticks_when_idle();
    server.ok("repo_map", json!({}));
    let after_whole = ticks_when_idle();
    assert!(2 * (after_cancelled - at_start) < after_whole - after_cancelled);
}

#[test]
fn two_hundred_releases_replay_as_diffs_and_undo_back_to_the_first() {
    let versions = std::fs::read_to_string(repository_file("tests/corpora/express.txt")).unwrap();
    let versions: Vec<_> = versions.lines().skip(1).flat_map(str::split_whitespace).collect();
    let tarball = |version| fixture(&format!("express/express-{version}.tgz"));
    assert_eq!(versions.len(), 201);

    // Git's data lies outside both trees, and no ignore file keeps anything out.
    let (history, replica) = (Project::new(&[]), Project::unpacked(&tarball(versions[0])));
    let git = |project: &Project, arguments: &str| {
        project.git(&format!(
            "--git-dir={} --work-tree=. {arguments}",
            history.path("../git").display()
        ))
    };
    let tree_of = |project: &Project| {
        git(project, "read-tree --empty")
            + &git(project, "add -Af")
            + git(project, "write-tree").trim()
    };
    git(&history, "init -q");
    let (first, mut server) = (replica.snapshot(), replica.serve(&[]));

    let mut mutations = Vec::new();
    for version in &versions[1..] {
        std::fs::remove_dir_all(&history.root)
            .and_then(|()| std::fs::create_dir(&history.root))
            .unwrap();
        history.unpack(&tarball(version));
        let (old, new) = (tree_of(&replica), tree_of(&history));
        let patch = git(&history, &format!("diff -M {old} {new}"));
        mutations.push(server.ok("apply_patch", json!({ "patch": patch }))["mutationId"].take());
        assert_eq!(tree_of(&replica), new, "{version}");
    }

    mutations.iter().rev().for_each(|id| drop(server.undo(id).data()));
    assert_eq!(replica.snapshot(), first);
}

/// A project for each toolchain. The crate has a dependency, so cargo needs its warm cache.
fn polyglot() -> Project {
    Project::repository(&[
        (".gitignore", "target\n__pycache__\n.pytest_cache\n*.bin\n"),
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2024'\n[dependencies]\nhex = '0.4'\n"),
        ("src/lib.rs", "#[test] fn works() { assert_eq!(hex::encode([1]), \"01\"); }"),
        ("package.json", r#"{ "scripts": { "test": "node --test a.test.js" } }"#),
        (
            "a.test.js",
            "require('node:test')('serves itself', async () => {\n\
            const server = require('node:http').createServer((_, reply) => reply.end('hi'));\n\
            await new Promise((done) => server.listen(0, '127.0.0.1', done));\n\
            const reply = await fetch(`http://127.0.0.1:${server.address().port}`);\n\
            require('node:assert').equal(await reply.text(), 'hi');\n\
            server.close(); server.closeAllConnections(); });",
        ),
        ("test_a.py", "def test_temp(tmp_path):\n    (tmp_path / 'f').write_text('x')\n"),
        ("Makefile", "test:\n\tcc -o a.bin c/a.c && ./a.bin && rm `mktemp`\n"),
        ("c/a.c", "int main(void) { return 0; }"),
        ("go.mod", "module a\ngo 1.19\n"),
        ("main.go", "package main\nfunc main() {}\n"),
    ])
}

/// Links the toolchain and the cache into a home that the other user can enter.
fn furnish(project: &Project, user: &Path) {
    let sysroot = PathBuf::from(run(project.command("rustc").args(["--print", "sysroot"])).trim());
    let cargo_home = std::env::var_os("CARGO_HOME")
        .map_or(std::env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let script = r#"set -e; mkdir -p rust .cargo/registry/cache
        cp -al "$1/bin" "$1/lib" rust 2>/dev/null || cp -af "$1/bin" "$1/lib" rust
        cp -a "$2/registry/index" .cargo/registry
        (cd "$2/registry/cache"; cp --parents */hex-0.4*.crate "$OLDPWD/.cargo/registry/cache")
        cp -a "$3" python; cp "$4" workgate"#;
    let mut shell = project.command("sh");
    run(shell.current_dir(user).args(["-c", script, "sh"]).args([
        sysroot,
        cargo_home,
        fixture("python"),
        PROGRAM.into(),
    ]));
    project.script(
        ".venv/bin/pytest",
        &format!("PYTHONPATH={}/python exec python3 -m pytest \"$@\"", user.display()),
    );
}

#[test]
fn real_projects_build_and_test_in_the_sandbox_as_root_and_as_an_ordinary_user() {
    let is_root = rustix::process::geteuid().is_root();
    for as_root in [true, false] {
        let project = polyglot();
        let user = project.folder.path().join("user");
        std::fs::create_dir(&user).unwrap();
        furnish(&project, &user);
        if is_root {
            // Root, too, has to manage in a project that belongs to someone else.
            let mut chown = project.command("find");
            chown.arg(project.folder.path()).args([
                "-name",
                "rust",
                "-prune",
                "-o",
                "-exec",
                "chown",
                ORDINARY_USER,
                "{}",
                "+",
            ]);
            run(&mut chown);
        }
        let becoming: &[&str] = match (is_root, as_root) {
            (true, false) => {
                &["setpriv", "--reuid", ORDINARY_USER, "--regid", ORDINARY_USER, "--clear-groups"]
            }
            (false, true) => &["unshare", "--map-root-user"],
            _ => &["env"],
        };

        let path = format!(
            "{}/rust/bin:/usr/local/bin:/usr/bin:/bin:{}",
            user.display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = project.command(becoming[0]);
        command
            .args(&becoming[1..])
            .arg(user.join("workgate"))
            .args(["serve", "--readable-path"])
            .arg(&user);
        command
            .env("HOME", &user)
            .env("PATH", path)
            .env("GIT_CONFIG_GLOBAL", user.join("gitconfig"));
        project.write(user.join("gitconfig"), "[safe]\ndirectory = *\n");
        let mut server = Server::start(
            command
                .env_remove("CARGO_HOME")
                .env_remove("CARGO_TARGET_DIR")
                .env_remove("XDG_CACHE_HOME"),
        );

        assert_eq!(
            server.succeeds(python("import os; print(os.getuid() == 0)")).trim() == "True",
            as_root
        );
        for (build, proof) in [
            ("cargo test --offline", "1 passed"),
            ("npm test", "pass 1"),
            ("pytest", "1 passed"),
            ("make", "a.bin"),
            ("go build -o go.bin .", ""),
            ("git add -A", ""),
            ("git commit -m built", "Cargo.lock"),
        ] {
            assert_has(server.succeeds(line(build)), proof);
        }
        assert!(project.has("go.bin"));
    }
}

#[test]
fn an_approved_install_reaches_its_registry_with_its_token_and_no_other_command_sees_that() {
    let project = Project::new(&[
        ("package.json", "{}"),
        ("../pad/package/package.json", r#"{ "name": "pad", "version": "1.0.0" }"#),
    ]);
    let tarball =
        project.command("tar").args(["-czC", "../pad", "package"]).output().unwrap().stdout;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let version = json!({
        "name": "pad",
        "version": "1.0.0",
        "dist": { "tarball": format!("http://{address}/pad.tgz") },
    });
    let document = json!({
        "name": "pad",
        "dist-tags": { "latest": "1.0.0" },
        "versions": { "1.0.0": version },
    })
    .to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: String = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let status = if head.contains("Bearer sesame") { 200 } else { 401 };
            let body = if head.contains(".tgz") { &tarball } else { document.as_bytes() };
            let start = format!(
                "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            client.write_all(&[start.as_bytes(), body].concat()).unwrap();
        }
    });

    let user = folder_outside();
    let settings = format!(
        "registry=http://{address}/\n//{address}/:_authToken=sesame\naudit=false\n\
         update-notifier=false\n"
    );
    project.write(user.path().join(".npmrc"), settings);
    let mut server = Server::start(
        project
            .command(PROGRAM)
            .arg("serve")
            .env("HOME", user.path())
            .env_remove("NPM_CONFIG_USERCONFIG"),
    );
    assert!(!server.succeeds(line("npm config get registry")).contains(&address.to_string()));

    let install = line(&format!(
        "npm install pad --registry=http://{address}/ --no-audit --no-update-notifier"
    ));
    let (request, reply) =
        Approver::attach(&project).decide("allow", &mut server, "exec_command", install);
    assert_has(request["consequences"].as_str().unwrap(), "installs pad, may update package.json");
    assert_eq!(
        reply.data()["changedFiles"],
        json!(["package-lock.json", "package.json"]),
        "{}",
        reply.text()
    );
    assert!(project.has("node_modules/pad/package.json"));

    server.ok(
        "checkpoint_write",
        json!({ "action": "restore", "checkpointId": reply.data()["checkpointId"] }),
    );
    assert!(project.read("package.json") == "{}" && !project.has("package-lock.json"));
}

#[test]
fn an_approved_push_gets_the_ssh_agent_and_the_credential_helper() {
    let (project, user) = (Project::repository(&[("a", "")]), folder_outside());
    project.git("init -q --bare ../remote.git");
    project.write(user.path().join(".git-credentials"), "https://me:sesame@git.invalid\n");

    // The "ssh" asks the agent and the helper, then pipes the push to git on the test's own port.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let relay = format!(
        "import socket, subprocess; s = socket.create_connection(('127.0.0.1', {})); \
         subprocess.Popen('cat', stdin=s); subprocess.run('cat', stdout=s); \
         s.shutdown(socket.SHUT_WR)",
        listener.local_addr().unwrap().port()
    );
    let checks = "ssh-add -l >&2; [ $? = 1 ] || exit 9\necho url=https://git.invalid | git \
        credential-store get | grep -q sesame || exit 8";
    project.script(user.path().join("ssh"), &format!("{checks}\nexec python3 -c \"{relay}\""));
    project.git(&format!("config core.sshCommand {}", user.path().join("ssh").display()));
    project.git("config ssh.variant simple");
    project.git("remote add origin git.invalid:remote.git");
    let mut receiver = project.command("git");
    std::thread::spawn(move || {
        let connection = std::os::fd::OwnedFd::from(listener.accept().unwrap().0);
        receiver
            .args(["receive-pack", "../remote.git"])
            .stdin(connection.try_clone().unwrap())
            .stdout(connection)
            .status()
    });

    let mut command = project.command("ssh-agent");
    let mut server = Server::start(
        command.args([PROGRAM, "serve", "--allow-command", "ssh-add"]).env("HOME", user.path()),
    );
    assert_eq!(server.exec(line("ssh-add -l"))["exitCode"], 2);
    let (request, reply) = Approver::attach(&project).decide(
        "allow",
        &mut server,
        "exec_command",
        line("git push -u origin main"),
    );

    assert_has(
        request["consequences"].as_str().unwrap(),
        "new to every remote, 1 commit: \"first\"",
    );
    assert_eq!(reply.data()["status"], "succeeded", "{}", reply.text());
    assert_eq!(
        project.git("-C ../remote.git rev-parse main"),
        project.git("rev-parse main@{upstream}")
    );
}
