//! Each guard of the sandbox, against files and listeners that the test itself makes.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;

use crate::harness::*;

/// A user with a home of their own, whose runtime may be denied some system calls.
struct User {
    project: Project,
    home: tempfile::TempDir,
}

impl User {
    fn new() -> Self {
        let user = Self {
            project: Project::repository(&[("a", ""), (".vscode/tasks.json", "{}")]),
            home: folder_outside(),
        };
        for file in [
            "notes",
            ".ssh/id_test",
            ".aws/credentials",
            ".npmrc",
            ".cargo/bin/tool",
            ".cargo/config.toml",
            ".cargo/registry/crate",
            "extra/f",
        ] {
            user.project.write(user.home.path().join(file), "private");
        }
        user
    }

    fn serve(&self, failing_calls: &[&str], flags: &[&str]) -> Server {
        let mut command = self.project.workgate_without(failing_calls);
        command.arg("serve").args(flags).env("PATH", "/usr/bin:/bin").env("HOME", self.home.path());
        command.env("XDG_RUNTIME_DIR", self.home.path().join("session"));
        Server::start(
            command
                .env("WORKGATE_HOME", self.home.path().join(".workgate"))
                .env_remove("CARGO_HOME"),
        )
    }
}

/// Whether the Python statement, in which `~` works, ends without an error of the system.
fn can(server: &mut Server, statement: &str) -> bool {
    let code = format!(
        "import os, socket\nh = os.path.expanduser\ntry: {statement}\nexcept OSError: exit(3)"
    );
    let run = server.exec(python(&code));
    assert!(run["exitCode"] == 0 || run["exitCode"] == 3, "{run:#}");
    run["exitCode"] == 0
}

fn can_write(server: &mut Server, path: &str) -> bool {
    can(server, &format!("open(h({path:?}), 'a').write('x')"))
}

fn can_read(server: &mut Server, path: &str) -> bool {
    can(server, &format!("open(h({path:?})).read(1) or exit(3)"))
}

fn can_connect(server: &mut Server, port: u16) -> bool {
    can(server, &format!("socket.create_connection(('127.0.0.1', {port}))"))
}

fn can_reach(server: &mut Server, socket: &Path) -> bool {
    can(server, &format!("socket.socket(socket.AF_UNIX).connect({socket:?})"))
}

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// What holds under every mechanism.
fn check_basic_guards(user: &User, server: &mut Server) {
    assert!(
        can_write(server, "a")
            && can_write(server, "~/.cargo/registry/crate")
            && can_read(server, "~/notes")
    );
    for path in
        ["~/notes", "~/new", "~/.cargo/bin/tool", "~/.cargo/config.toml", "~/.workgate/config.toml"]
    {
        assert!(!can_write(server, path), "{path}");
    }
    for path in ["~/.ssh/id_test", "~/.aws/credentials", "~/.npmrc", "~/.workgate/trace.ndjson"] {
        assert!(!can_read(server, path), "{path}");
    }
    assert!(
        !can(server, "os.truncate(h('~/notes'), 0)")
            && !can(server, "os.link(h('~/notes'), 'stolen')")
    );
    assert!(can(
        server,
        "import tempfile; tempfile.mkstemp(); socket.socketpair(); open('/dev/null', \
         'w').write('x')"
    ));

    let (_listener, port) = listener();
    assert!(!can_connect(server, port));
    let runtimes = workgate_ipc_proto::runtime_sockets(&user.home.path().join(".workgate/run"));
    assert!(!can_reach(server, &runtimes[0]));
    assert_eq!(user.project.read(user.home.path().join("notes")), "private");
}

#[test]
fn with_namespaces_every_guard_holds() {
    let user = User::new();
    let mut server = user.serve(&[], &["--trace", "basic"]);
    let enforced = server.ok("check_exec_environment", json!({}))["sandbox"].take();
    assert!(
        enforced["mechanism"] == "namespaces" && enforced["gitProtected"] == true,
        "{enforced}"
    );
    check_basic_guards(&user, &mut server);

    for path in [".git/config", ".git/commondir", ".git/hooks/pre-commit", ".vscode/tasks.json"] {
        assert!(!can_write(&mut server, path), "{path}");
    }
    for statement in [
        "os.rename('.git', 'moved')",
        "os.chmod(h('~/notes'), 0o777)",
        &format!("os.kill({}, 0)", server.process().id()),
    ] {
        assert!(!can(&mut server, statement), "{statement}");
    }
    assert!(can(
        &mut server,
        "import pty, multiprocessing; pty.openpty(); multiprocessing.Lock(); open('/dev/stdout', \
         'w')"
    ));
}

#[test]
fn without_user_namespaces_landlock_takes_over_and_says_so() {
    let user = User::new();
    let mut server = user.serve(&["unshare"], &["--trace", "basic"]);
    let enforced = server.ok("check_exec_environment", json!({}))["sandbox"].take();
    assert!(
        enforced["mechanism"] == "landlock"
            && enforced["gitProtected"] == false
            && enforced["privateLoopback"] == false,
        "{enforced}"
    );
    check_basic_guards(&user, &mut server);

    let run = server.exec(python(
        "open('.git/commondir', 'w').write('../elsewhere'); open('.git/hooks/pre-push', 'w')",
    ));
    assert_has(run["notes"].to_string(), "set aside");
    assert!(!user.project.has(".git/commondir") && !user.project.has(".git/hooks/pre-push"));
    assert!(can_write(&mut server, ".vscode/tasks.json"));
    assert_eq!(user.project.read(".vscode/tasks.json"), "{}");
}

#[test]
fn with_no_mechanism_nothing_runs_unless_the_user_turns_the_sandbox_off() {
    let (user, missing) = (User::new(), ["unshare", "landlock_create_ruleset"]);
    let mut server = user.serve(&missing, &[]);
    assert_has(
        server.fails("SANDBOX_UNAVAILABLE", "exec_command", python("open('ran', 'w')")),
        "--sandbox off",
    );
    server.ok("git_status", json!({}));
    assert!(!user.project.has("ran"));
    assert!(can_write(&mut user.serve(&missing, &["--sandbox", "off"]), "~/notes"));
}

#[test]
fn the_desktops_sockets_are_out_of_reach_even_with_the_network() {
    let user = User::new();
    let sockets = ["session/bus", ".docker/desktop.sock"].map(|path| user.home.path().join(path));
    let _listeners = sockets.each_ref().map(|socket| {
        std::fs::create_dir(socket.parent().unwrap()).unwrap();
        UnixListener::bind(socket).unwrap()
    });
    // X11 also listens under a name that is no path.
    let name = user.home.path().display().to_string();
    let _display =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let by_name = format!("socket.socket(socket.AF_UNIX).connect('\\0{name}')");

    for failing_calls in [&[][..], &["unshare"]] {
        let mut server = user.serve(failing_calls, &["--network", "on"]);
        assert!(sockets.iter().all(|socket| !can_reach(&mut server, socket)));
        assert!(!can(&mut server, &by_name));
    }
    assert!(can(&mut user.serve(&[], &["--sandbox", "off"]), &by_name));
}

#[test]
fn settings_add_writable_readable_and_hidden_paths() {
    let user = User::new();
    let socket = user.home.path().join("daemon.sock");
    let _daemon = UnixListener::bind(&socket).unwrap();
    let hidden = format!("~/notes,{}", socket.display());
    let mut server = user.serve(
        &[],
        &["--writable-path", "~/extra", "--readable-path", "~/.aws", "--hidden-path", &hidden],
    );

    assert!(can_write(&mut server, "~/extra/f") && can_read(&mut server, "~/.aws/credentials"));
    assert!(
        !can_write(&mut server, "~/.aws/credentials")
            && !can_read(&mut server, "~/notes")
            && !can_reach(&mut server, &socket)
    );
}

#[test]
fn the_temp_folder_is_private_but_shared_by_the_runtimes_commands() {
    let project = Project::new(&[("../neighbour", "private")]);
    let mut server = project.serve(&[]);
    let name = format!("/tmp/made-by{}", project.folder.path().file_name().unwrap().display());

    assert!(can_write(&mut server, &name) && can_read(&mut server, &name));
    assert!(!Path::new(&name).exists() && !can_read(&mut server, "../neighbour"));
}

#[test]
fn a_refusal_says_that_it_was_the_sandbox_and_what_allows_it() {
    let user = User::new();
    let mut server = user.serve(&[], &[]);
    let (_listener, port) = listener();
    let mut notes = |code: &str| server.exec(python(code))["notes"].to_string();

    assert_has(notes("import os; open(os.path.expanduser('~/x'), 'w')"), "--writable-path");
    assert_has(
        notes(&format!("import socket; socket.create_connection(('127.0.0.1', {port}))")),
        "--host-port",
    );
    assert_has(notes("exit('connect: Network is unreachable')"), "network: true");
}

#[test]
fn commands_share_a_loopback_and_chosen_ports_cross_to_the_host() {
    let ((database, host_port), (_, published), (_other, closed)) =
        (listener(), listener(), listener());
    let project = Project::new(&[]);
    let mut server = project.serve(&[
        "--host-port",
        &host_port.to_string(),
        "--publish-port",
        &published.to_string(),
    ]);
    let greeter = format!(
        "import socket\ns = socket.create_server(('127.0.0.1', {published}))\nprint('up')\nwhile \
         True: s.accept()[0].sendall(b'inside')"
    );
    server.start_in_background(python(&greeter));
    let fetch = |port| {
        python(&format!(
            "import socket; print(socket.create_connection(('127.0.0.1', {port})).recv(9))"
        ))
    };

    assert_eq!(server.succeeds(fetch(published)), "b'inside'\n");
    let mut greeting = String::new();
    TcpStream::connect(("127.0.0.1", published)).unwrap().read_to_string(&mut greeting).unwrap();
    assert_eq!(greeting, "inside");

    std::thread::spawn(move || database.accept().unwrap().0.write_all(b"host"));
    assert_eq!(server.succeeds(fetch(host_port)), "b'host'\n");
    assert!(!can_connect(&mut server, closed));
    assert!(!can_connect(&mut project.serve(&[]), host_port));
}

#[test]
fn the_network_policy_decides_whether_the_host_is_reachable() {
    let (project, (_listener, port)) = (Project::new(&[]), listener());
    let connect =
        python(&format!("import socket; socket.create_connection(('127.0.0.1', {port}))"));
    let asking = with(connect.clone(), json!({ "network": true }));

    project.serve(&["--network", "off", "--confirm", "none"]).fails(
        "NETWORK_DISABLED",
        "exec_command",
        asking.clone(),
    );
    project.serve(&["--network", "on"]).succeeds(connect);
    let (_, reply) =
        Approver::attach(&project).decide("allow", &mut project.serve(&[]), "exec_command", asking);
    assert_eq!(
        (&reply.data()["status"], &reply.data()["risk"]["level"]),
        (&json!("succeeded"), &json!("high"))
    );
}

#[test]
fn a_new_file_that_runs_code_is_set_aside_and_only_a_person_brings_it_back() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    let run = server.exec(python(
        "import os; os.makedirs('a/.vscode'); \
        open('a/.vscode/tasks.json', 'w'); open('.envrc', 'w').write('x'); open('fine', 'w')",
    ));

    assert_has(run["notes"].to_string(), "wrote .envrc, a/.vscode");
    assert!(project.has("fine") && !project.has(".envrc") && !project.has("a/.vscode"));
    let latest =
        server.ok("operation_read", json!({ "action": "list" }))["operations"][0]["id"].take();
    server.undo(&latest).error("APPROVAL_UNAVAILABLE");
    project.serve(&["--confirm", "none"]).undo(&latest).data();
    assert_eq!(project.read(".envrc"), "x");
}
