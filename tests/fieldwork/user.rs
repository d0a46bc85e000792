//! An ordinary user with a new home, whose toolchains fetch from registries on loopback.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use rustix::process::{Pid, Signal};

use crate::harness::*;

/// Tests that run as root become `nobody`, since ssh wants a user that the system knows.
const NOBODY: &str = "65534";

/// This approver says yes to everything, and notes each request in the file `requests`.
const APPROVER: &str = r#"workgate approvals watch --json | while read -r request; do
    printf '%s\n' "$request" >> ~/requests
    workgate approvals allow "$(printf '%s' "$request" | cut -d '"' -f 4)"
done"#;

pub struct User {
    pub project: Project,
    pub home: tempfile::TempDir,
    pub registries: WebServer,
    /// Further variables of the user's session.
    pub variables: Vec<(&'static str, String)>,
    background: Vec<Child>,
}

impl User {
    pub fn with(project: Project) -> Self {
        let home =
            if is_root() { tempfile::tempdir_in("/home").unwrap() } else { folder_outside() };
        let registries = WebServer::of(fixture("field/site"));
        let user =
            Self { project, home, registries, variables: Vec::new(), background: Vec::new() };

        let url = |path| user.registries.url(path);
        let host = user.registries.address.ip();
        for (file, content) in [
            (".gitconfig", "[safe]\ndirectory = *\n".to_owned()),
            (".npmrc", format!("registry={}\naudit=false\nfund=false\n", url("npm/"))),
            (
                ".yarnrc.yml",
                format!(
                    "npmRegistryServer: {}\nunsafeHttpWhitelist: [{host}]\nenableTelemetry: false\n",
                    url("npm")
                ),
            ),
            (".config/pip/pip.conf", format!("[global]\nindex-url = {}\n", url("pypi"))),
            (".config/uv/uv.toml", format!("index-url = \"{}\"\n", url("pypi"))),
            (
                ".cargo/config.toml",
                format!(
                    "source.crates-io.replace-with = 'own'\nsource.own.registry = 'sparse+{}'\n",
                    url("cargo/")
                ),
            ),
            (
                ".config/go/env",
                format!("GOPROXY={}\nGOSUMDB=off\nGOFLAGS=-modcacherw\n", url("go")),
            ),
            (".gemrc", format!(":sources: [\"{}\"]\ngem: --no-document\n", url("ruby/"))),
            (".bundle/config", format!("BUNDLE_MIRROR__ALL: \"{}\"\n", url("ruby/"))),
        ] {
            user.project.write(user.path(file), content);
        }

        // The toolchains are linked to where another user can reach them.
        let sysroot = run(user.project.command("rustc").args(["--print", "sysroot"]));
        let script = r#"set -e; mkdir -p .tools/rust .tools/bin
            link() { cp -al "$@" 2>/dev/null || cp -af "$@"; }
            link "$1/bin" "$1/lib" .tools/rust; link "$2"/. .tools; link "$3" .tools/bin/workgate"#;
        let mut shell = user.project.command("sh");
        shell.current_dir(&user.home).args(["-c", script, "sh", sysroot.trim()]);
        run(shell.arg(fixture("field/tools")).arg(PROGRAM));
        user
    }

    pub fn path(&self, in_home: &str) -> PathBuf {
        self.home.path().join(in_home)
    }

    /// A command that runs as the user, in the project, with nothing of the tests' own environment.
    pub fn command(&self, program: &str) -> Command {
        self.hand_over_files();
        let mut command = Command::new("setpriv");
        if is_root() {
            command.args(["--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"]);
        }
        command.arg(program).current_dir(&self.project.root).stdin(Stdio::null());

        let own = [".tools/bin", ".tools/rust/bin", ".cargo/bin", "go/bin", ".local/bin"];
        let system = ["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from);
        let path = std::env::join_paths(own.map(|folder| self.path(folder)).iter().chain(&system));
        command
            .env_clear()
            .envs(TEST_ENVIRONMENT)
            .env("PATH", path.unwrap())
            .env("LANG", "C.UTF-8");
        command.env("HOME", self.home.path()).env("GIT_CONFIG_GLOBAL", self.path(".gitconfig"));
        command.env("GEM_HOME", self.path("gems")).env("PIP_TRUSTED_HOST", "127.0.0.2");
        command.envs(self.variables.clone());
        command
    }

    /// Runs a line as in the user's own terminal.
    pub fn terminal(&self, text: &str) -> Output {
        self.command("bash").args(["-c", text]).output().unwrap()
    }

    /// The same, for a line that must succeed. Returns its output.
    pub fn does(&self, text: &str) -> String {
        run(self.command("bash").args(["-c", text]))
    }

    /// Starts a line that runs until the user is dropped.
    pub fn start(&mut self, text: &str) {
        let mut command = self.command("bash");
        command.args(["-c", text]).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        self.background.push(command.spawn().unwrap());
    }

    /// Serves the project with the default settings, and attaches an approver who always agrees.
    pub fn serve(&mut self) -> Server {
        self.serve_by(self.command("workgate"))
    }

    pub fn serve_by(&mut self, mut workgate: Command) -> Server {
        self.start(APPROVER);
        wait_until(|| workgate_ipc_proto::Presence::has_approver(&self.path(".workgate/run")));
        Server::start(workgate.arg("serve"))
    }

    /// The requests that the approver has had since this was last called.
    pub fn take_requests(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.path("requests")).unwrap_or_default();
        let _ = std::fs::remove_file(self.path("requests"));
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Gives the user what the test has written. The linked toolchains stay as they are, and so do
    /// the files of running runtimes, which come and go.
    fn hand_over_files(&self) {
        if is_root() {
            let folders: [&Path; 2] = [self.home.path(), self.project.folder.path()];
            let mut find = Command::new("find");
            find.args(folders).args(["-regex", r".*/\.\(tools\|workgate/run\)", "-prune"]);
            find.args(["-o", "-uid", "0", "-exec"]);
            run(find.args(["chown", "-h", &format!("{NOBODY}:{NOBODY}"), "{}", "+"]));
        }
    }
}

impl Drop for User {
    fn drop(&mut self) {
        for child in &mut self.background {
            let _ = rustix::process::kill_process_group(Pid::from_child(child), Signal::KILL);
            let _ = child.wait();
        }
    }
}

/// Runs a line through `exec_command`, and waits for its end however long that takes.
pub fn run_inside(server: &mut Server, text: &str) -> Value {
    let mut run = server.exec(with(shell(text), json!({ "timeoutMs": 600_000 })));
    while run["status"] == "running" {
        run = server.session("wait", &run["sessionId"]);
    }
    run
}

/// The same, for a line that must succeed without a note. Returns its output.
#[track_caller]
pub fn succeeds_inside(server: &mut Server, text: &str) -> String {
    let run = run_inside(server, text);
    assert!(run["exitCode"] == 0 && notes(&run).is_empty(), "{text}: {run:#}");
    run["stdout"].as_str().unwrap().to_owned()
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
