//! The variables that a child gets, and the folders in which programs are looked for.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use workgate_base::config::NameGlob;
use workgate_base::context::CallContext;
use workgate_base::redact;

use super::{Launch, Process};

/// Nobody is there to press a key: no pager, prompt, editor, watch mode or colour.
const UNATTENDED: [(&str, &str); 9] = [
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

/// They lead to the desktop, or would point git at another repository than the workspace's.
const WITHHELD: [&str; 12] = [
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

const LOGIN_SHELL_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    /// The runtime's own variables, less those that look like secrets and are not `passed`.
    pub fn inherited(passed: &[NameGlob]) -> Self {
        let is_kept = |(name, value): &(OsString, OsString)| {
            let name = name.to_string_lossy();
            let is_withheld = WITHHELD.contains(&&*name)
                || name.starts_with("WORKGATE_")
                || redact::is_secret_name(&name)
                || *redact::redact_bytes(value.as_encoded_bytes()) != *value.as_encoded_bytes();
            !is_withheld || passed.iter().any(|glob| glob.matches(&name))
        };
        let mut environment = Self(std::env::vars_os().filter(is_kept).collect());
        for (name, value) in UNATTENDED {
            environment.set(name, value);
        }
        environment
    }

    /// For a program that the user has asked for themselves.
    pub fn whole() -> Self {
        Self(std::env::vars_os().collect())
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.0.retain(|(known, _)| known != name.as_ref());
        self.0.push((name.as_ref().into(), value.as_ref().into()));
    }

    pub fn set_path(&mut self, folders: &[PathBuf]) {
        let usable = folders.iter().filter(|folder| std::env::join_paths([folder]).is_ok());
        self.set("PATH", std::env::join_paths(usable).expect("no folder holds the separator"));
    }

    pub(super) fn into_pairs(self) -> Vec<(OsString, OsString)> {
        self.0
    }
}

pub(super) fn search_path() -> Vec<PathBuf> {
    let lists = [std::env::var_os("PATH"), cfg!(unix).then(login_shell_path).flatten()];
    let mut folders = Vec::new();
    for folder in lists.iter().flatten().flat_map(std::env::split_paths) {
        // A relative entry would mean whatever the current folder offers.
        if folder.is_absolute() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

fn login_shell_path() -> Option<OsString> {
    const MARK: &str = "workgate-path:";

    // Interactive as well, because version managers install themselves in `.bashrc`.
    let script = format!("printf '\\n{MARK}'; printenv PATH");
    let launch = Launch {
        program: std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into()),
        args: ["-l", "-i", "-c", &script].map(OsString::from).into(),
        cwd: "/".into(),
        environment: Environment::whole(),
    };
    let shell = Process::start(launch, None, &[]).ok()?;
    let output = shell.collect(&CallContext::with_timeout(LOGIN_SHELL_TIME)).ok()?;
    let path = output.stdout.lines().find_map(|line| line.strip_prefix(MARK.as_bytes()))?;
    Some(workgate_base::platform::os_str(path).to_owned())
}
