//! Decides which environment variables a child process gets, and in which folders programs are
//! looked for.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use workgate_base::config::NameGlob;
use workgate_base::context::CallContext;
use workgate_base::redact;

use super::{LaunchSpec, Process};

/// These variables tell programs that nobody is there to press a key, so that they use no pager,
/// prompt, editor, watch mode or colour.
const UNATTENDED_VARIABLES: [(&str, &str); 9] = [
    ("CI", "true"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
];

/// These variables are not passed on. They lead to the user's desktop, or would point a program at
/// another repository or folder than the one that it is started in.
const WITHHELD_VARIABLES: [&str; 12] = [
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "SSH_ASKPASS",
    "GIT_ASKPASS",
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "PWD",
];

const LOGIN_SHELL_TIMEOUT: Duration = Duration::from_secs(5);

/// An environment is the complete list of the variables that a child process gets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    /// The runtime's own variables, set up for a program that runs unattended. Secrets and other
    /// withheld variables are left out, unless their names match one of the `passed` globs.
    pub fn inherited(passed: &[NameGlob]) -> Self {
        let is_kept = |(name, value): &(OsString, OsString)| {
            let name = name.to_string_lossy();
            !is_withheld(&name, value) || passed.iter().any(|glob| glob.matches(&name))
        };

        let mut environment = Self(std::env::vars_os().filter(is_kept).collect());
        for (name, value) in UNATTENDED_VARIABLES {
            environment.set(name, value);
        }
        environment
    }

    /// All of the runtime's variables, secrets included. This is for a program that the user has
    /// asked for themselves.
    pub fn unfiltered() -> Self {
        Self(std::env::vars_os().collect())
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.0.retain(|(known, _)| known != name.as_ref());
        self.0.push((name.as_ref().into(), value.as_ref().into()));
    }

    /// Sets `PATH` to these folders, leaving out any whose name cannot be written in it, such as
    /// one that holds the separator.
    pub fn set_path(&mut self, folders: &[PathBuf]) {
        let usable = folders.iter().filter(|folder| std::env::join_paths([folder]).is_ok());
        self.set("PATH", std::env::join_paths(usable).expect("no folder holds the separator"));
    }

    pub(super) fn into_pairs(self) -> Vec<(OsString, OsString)> {
        self.0
    }
}

/// The folders on the runtime's `PATH` and then on the login shell's, without repetitions.
pub(super) fn search_path() -> Vec<PathBuf> {
    let own_path = std::env::var_os("PATH");
    let shell_path = if cfg!(unix) { login_shell_path() } else { None };

    let mut folders = Vec::new();
    for folder in own_path.iter().chain(&shell_path).flat_map(std::env::split_paths) {
        // A relative entry would mean whatever the current folder offers.
        if folder.is_absolute() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

/// Whether a variable is kept from commands by default.
fn is_withheld(name: &str, value: &OsStr) -> bool {
    WITHHELD_VARIABLES.contains(&name)
        || name.starts_with("WORKGATE_")
        || redact::is_secret_name(name)
        || contains_secret(value.as_encoded_bytes())
}

fn contains_secret(value: &[u8]) -> bool {
    *redact::redact_bytes(value) != *value
}

/// Asks the user's login shell for its `PATH`.
fn login_shell_path() -> Option<OsString> {
    // The marker tells the answer from whatever the shell's start-up files print.
    const MARKER: &str = "workgate-path:";

    let script = format!("printf '\\n{MARKER}'; printenv PATH");
    let launch = LaunchSpec {
        program: std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into()),
        // The shell is interactive too, because version managers install themselves in `.bashrc`.
        args: ["-l", "-i", "-c", &script].map(OsString::from).into(),
        cwd: "/".into(),
        environment: Environment::unfiltered(),
    };

    let shell = Process::start(launch, None, &[]).ok()?;
    let output = shell.collect_output(&CallContext::with_timeout(LOGIN_SHELL_TIMEOUT)).ok()?;
    let path = output.stdout.lines().find_map(|line| line.strip_prefix(MARKER.as_bytes()))?;
    Some(workgate_base::platform::os_str(path).to_owned())
}
