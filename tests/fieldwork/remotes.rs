//! Git fetches and pushes through the proxy, over HTTPS and SSH, to servers on loopback.

use std::process::Command;

use crate::harness::*;
use crate::user::{User, is_root, run_inside, succeeds_inside};

/// A user with a bare repository in `~/server`.
fn user_with_remote() -> User {
    let user = User::with(Project::repository(&[("a", "")]));
    user.does("git init -q --bare -b main ~/server/shop.git");
    user
}

/// Pushes and clones with one question each, and checks that git alone has the login.
fn push_and_clone(user: &User, server: &mut Server, url: &str) {
    user.does(&format!("git remote add origin {url}"));
    succeeds_inside(
        server,
        &format!("git push -u origin main && git clone {url} /tmp/copy && ls /tmp/copy/a"),
    );
    let requests = user.take_requests();
    assert_eq!(requests.len(), 2, "{requests:#?}");
    assert_has(requests[0]["consequences"].as_str().unwrap(), "reaches 127.0.0.2:");

    let without_shim = run_inside(server, "WORKGATE_CHANNEL= git ls-remote origin");
    assert_eq!(without_shim["exitCode"], 128, "{without_shim:#}");
}

#[test]
fn over_https_with_a_stored_password() {
    let mut user = user_with_remote();
    let script = std::fs::read(repository_file("tests/python/git_server.py")).unwrap();
    user.project.write(user.path("git_server.py"), script);
    user.does(
        "cd ~/server; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
         -subj /CN=test -addext subjectAltName=IP:127.0.0.2 -keyout key.pem -out cert.pem
         git config --global http.sslCAInfo $PWD/cert.pem
         git config --global credential.helper store",
    );
    user.start("python3 ~/git_server.py ~/server");
    wait_until(|| user.path("server/port").exists());

    let address = format!("127.0.0.2:{}", user.project.read(user.path("server/port")));
    user.project.write(user.path(".git-credentials"), format!("https://me:sesame@{address}\n"));
    let mut server = user.serve();
    push_and_clone(&user, &mut server, &format!("https://{address}/shop.git"));
}

#[test]
fn over_ssh_with_a_key_in_the_agent_and_an_included_system_configuration() {
    let mut user = user_with_remote();
    let port = std::net::TcpListener::bind("127.0.0.2:0").unwrap().local_addr().unwrap().port();
    let home = user.home.path().display().to_string();
    user.does(
        "mkdir -m 700 ~/.ssh; ssh-keygen -qN '' -f ~/.ssh/key; ssh-keygen -qN '' -f ~/server/host",
    );
    user.does(&format!(
        "echo \"[127.0.0.2]:{port} $(cat ~/server/host.pub)\" > ~/.ssh/known_hosts"
    ));

    // ssh and sshd go by the system's list of users, and not by HOME. So as root, the programs run
    // with another list, and with a file of root's among ssh's system configuration.
    let mut enter = String::new();
    if is_root() {
        user.project.write(
            user.path(".tools/passwd"),
            format!("root:x:0:0::/root:/bin/sh\nsomeone:x:65534:65534::{home}:/bin/sh\n"),
        );
        user.project.write(user.path(".tools/ssh/any.conf"), "ServerAliveInterval 60\n");
        enter = format!(
            "mount --bind {home}/.tools/passwd /etc/passwd; \
             mount --bind {home}/.tools/ssh /etc/ssh/ssh_config.d;"
        );
    }
    let entered = |inner: Command| {
        let mut command = Command::new(if is_root() { "unshare" } else { "env" });
        command.args(is_root().then_some("--mount")).args([
            "sh",
            "-ec",
            &format!("{enter} exec \"$@\""),
            "sh",
        ]);
        command
            .arg(inner.get_program())
            .args(inner.get_args())
            .current_dir(inner.get_current_dir().unwrap());
        command.env_clear().envs(inner.get_envs().map(|(name, value)| (name, value.unwrap())));
        command
    };

    let mut sshd = user.command("/usr/sbin/sshd");
    sshd.args(["-D", "-f", "/dev/null", "-h", &format!("{home}/server/host")]);
    for option in [
        format!("ListenAddress=127.0.0.2:{port}"),
        format!("AuthorizedKeysFile={home}/.ssh/key.pub"),
        "StrictModes=no".into(),
        "PidFile=none".into(),
    ] {
        sshd.args(["-o", &option]);
    }
    let _sshd = Running::start(&mut entered(sshd));
    wait_until(|| std::net::TcpStream::connect(("127.0.0.2", port)).is_ok());

    user.variables.push(("SSH_AUTH_SOCK", format!("{home}/.ssh/agent")));
    user.variables
        .push(("GIT_SSH_COMMAND", format!("ssh -o UserKnownHostsFile={home}/.ssh/known_hosts")));
    user.start("ssh-agent -D -a $SSH_AUTH_SOCK");
    wait_until(|| user.terminal("ssh-add ~/.ssh/key").status.success());

    let mut server = user.serve_by(entered(user.command("workgate")));
    push_and_clone(&user, &mut server, &format!("ssh://127.0.0.2:{port}{home}/server/shop.git"));
}
