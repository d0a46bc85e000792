//! Decides which environment variables a child process gets, and in which folders programs are
//! looked for.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use workgate_base::config::NameGlob;
use workgate_base::context::CallContext;
use workgate_base::platform::is_same_variable;
use workgate_base::redact;

use super::{LaunchSpec, PendingProcess, expand_path, shim};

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
        let is_kept = |(name, value): &(OsString, OsString)| !is_withheld(name, value, passed);
        let mut environment = Self(std::env::vars_os().filter(is_kept).collect());
        for (name, value) in UNATTENDED_VARIABLES {
            environment.set(name, value);
        }

        // Git stops if a part of a numbered setting is missing, so a withheld one gets a stand-in.
        for number in 0..environment.git_setting_count() {
            let [key, value] = git_setting_variables(number);
            if environment.get(&key).and(environment.get(&value)).is_none() {
                environment.set(key, "workgate.withheld");
                environment.set(value, "true");
            }
        }
        environment
    }

    /// The names of the runtime's variables that commands do not get, because they look secret.
    pub fn withheld_secrets(passed: &[NameGlob]) -> Vec<String> {
        let withheld = std::env::vars_os().filter(|(name, value)| is_withheld(name, value, passed));
        let names = withheld.map(|(name, _)| name.to_string_lossy().into_owned());
        names.filter(|name| !WITHHELD_VARIABLES.contains(&name.as_str())).collect()
    }

    /// All of the runtime's variables, secrets included. This is for a program that the user has
    /// asked for themselves.
    pub fn unfiltered() -> Self {
        Self(std::env::vars_os().collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.value_of(name)?.to_str()
    }

    /// The variables whose names and values are text.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()))
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.remove(&name);
        self.0.push((name.as_ref().into(), value.as_ref().into()));
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) {
        self.0.retain(|(known, _)| !is_same_variable(known, name.as_ref()));
    }

    /// Gives git a setting that overrides its files.
    pub fn push_git_setting(&mut self, key: &str, value: impl AsRef<OsStr>) {
        let number = self.git_setting_count();
        let [key_variable, value_variable] = git_setting_variables(number);
        self.set(key_variable, key);
        self.set(value_variable, value);
        self.set("GIT_CONFIG_COUNT", (number + 1).to_string());
    }

    /// Takes back the last [`Self::push_git_setting`].
    pub fn pop_git_setting(&mut self) {
        self.set("GIT_CONFIG_COUNT", self.git_setting_count().saturating_sub(1).to_string());
    }

    fn git_setting_count(&self) -> u16 {
        self.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    /// Sets `PATH` to these folders, leaving out any whose name cannot be written in it, such as
    /// one that holds the separator.
    pub fn set_path(&mut self, folders: &[PathBuf]) {
        let usable = folders.iter().filter(|folder| std::env::join_paths([folder]).is_ok());
        self.set("PATH", std::env::join_paths(usable).expect("no folder holds the separator"));
    }

    pub fn prepend_to_path(&mut self, folder: PathBuf) {
        let folders = self.value_of("PATH").into_iter().flat_map(std::env::split_paths);
        self.set_path(&[folder].into_iter().chain(folders).collect::<Vec<_>>());
    }

    pub(super) fn into_pairs(self) -> Vec<(OsString, OsString)> {
        self.0
    }

    fn value_of(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.0.iter().find(|(known, _)| is_same_variable(known, name.as_ref()))?;
        Some(value)
    }
}

/// The folders on the runtime's `PATH` and then on the login shell's, without repetitions.
pub(super) fn search_path() -> Vec<PathBuf> {
    let own_path = std::env::var_os("PATH");
    let shell_path = if cfg!(unix) { login_shell_path() } else { None };

    let mut folders = Vec::new();
    for folder in own_path.iter().chain(&shell_path).flat_map(std::env::split_paths) {
        let folder = out_of_runtime_folder(folder);
        // A relative entry would mean whatever the current folder offers.
        if folder.is_absolute() && !shim::is_shim_folder(&folder) && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

fn is_withheld(name: &OsStr, value: &OsStr, passed: &[NameGlob]) -> bool {
    let name = &*name.to_string_lossy();
    let has_secret_name = redact::is_secret_name(name) && !name.starts_with("GIT_CONFIG_KEY_");
    let is_withheld_by_default = WITHHELD_VARIABLES.contains(&name)
        || name.starts_with("WORKGATE_")
        || has_secret_name
        || contains_secret(value.as_encoded_bytes());
    is_withheld_by_default && !passed.iter().any(|glob| glob.matches(name))
}

/// The names of the two variables that hold one of git's numbered settings.
fn git_setting_variables(number: u16) -> [String; 2] {
    ["KEY", "VALUE"].map(|part| format!("GIT_CONFIG_{part}_{number}"))
}

/// Follows a link out of the user's runtime folder, which commands do not see. fnm puts such a link
/// on the `PATH` of each shell.
fn out_of_runtime_folder(folder: PathBuf) -> PathBuf {
    let is_hidden = folder.starts_with("/run/user")
        || expand_path("$XDG_RUNTIME_DIR").is_some_and(|hidden| folder.starts_with(hidden));
    if is_hidden { dunce::canonicalize(&folder).unwrap_or(folder) } else { folder }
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

    let shell = PendingProcess::piped().ok()?.start(launch, None, &[]).ok()?;
    let output = shell.collect_output(&CallContext::with_timeout(LOGIN_SHELL_TIMEOUT)).ok()?;
    let path = output.stdout.lines().find_map(|line| line.strip_prefix(MARKER.as_bytes()))?;
    Some(workgate_base::platform::os_str(path).to_owned())
}
