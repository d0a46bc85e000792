//! Read-only git. It takes no lock, accepts no option from a caller, and runs no program that a
//! repository's configuration names outside the sandbox.

mod diff;
mod history;
pub mod quoting;
mod status;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_sandbox::{Environment, Exit, Launch, Output, Sandbox};

pub use self::diff::{Comparison, DiffContext, FileDiff};
pub use self::history::{BlameEntry, Commit, Revision};
pub use self::status::{FileStatus, StatusEntry};
use crate::{Repository, Workspace, WorkspacePath};

/// Switches off each way in which reading could write, fetch or run something.
const SAFE_OPTIONS: [&str; 3] = ["--no-pager", "--no-optional-locks", "--literal-pathspecs"];
const SAFE_SETTINGS: [(&str, &str); 7] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.quotePath", "false"),
    ("log.showSignature", "false"),
    ("i18n.logOutputEncoding", "UTF-8"),
    ("color.ui", "false"),
    ("protocol.allow", "never"),
];

/// One repository, seen from the workspace.
pub struct Git<'a> {
    workspace: &'a Workspace,
    sandbox: &'a Sandbox,
    context: &'a CallContext,
    pub repository: Repository,
    /// The repository's top, or the workspace's root where that lies deeper. Git runs here.
    pub base: WorkspacePath,
}

/// What git's configuration adds to the ignore files in a work tree.
#[derive(Default)]
pub struct IgnoreSettings {
    pub excludes_file: Option<PathBuf>,
    pub ignores_case: bool,
}

#[derive(Default)]
struct Arguments(Vec<OsString>);

impl<'a> Git<'a> {
    pub fn new(
        workspace: &'a Workspace,
        sandbox: &'a Sandbox,
        context: &'a CallContext,
        repository: Repository,
    ) -> Self {
        let base =
            workspace.confine(repository.top.as_os_str().as_encoded_bytes()).unwrap_or_default();
        Self { workspace, sandbox, context, repository, base }
    }

    pub fn ignore_settings(&self) -> IgnoreSettings {
        let mut settings = IgnoreSettings::default();
        for (key, value) in self.configuration(r"^core\.(excludesfile|ignorecase)$", "--path") {
            if key == "core.ignorecase" {
                settings.ignores_case = value == "true";
            } else {
                settings.excludes_file = Some(self.repository.top.join(value));
            }
        }
        settings
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Option<String> {
        let id = self.read_data(Arguments::of(&["rev-parse", "--verify", "HEAD"])).ok()?;
        Some(lossy(id.trim()))
    }

    /// A file as the last commit has it.
    pub fn committed(&self, path: &WorkspacePath) -> Result<Vec<u8>> {
        let name = [b"HEAD:./", path.below(&self.base).unwrap_or_default()].concat();
        self.read_data(
            Arguments::of(&["cat-file", "blob"]).with(workgate_base::platform::os_str(&name)),
        )
    }

    /// Files that git tracks although an ignore rule, or one of `more_rules`, matches them.
    pub fn tracked_but_ignored(&self, more_rules: &[&str]) -> Result<Vec<WorkspacePath>> {
        let arguments = Arguments::of(&["ls-files", "-z", "--cached", "--ignored"])
            .with("--exclude-standard")
            .with_all(more_rules.iter().map(|rule| format!("--exclude={rule}")));
        let listing = self.read_data(arguments)?;
        Ok(fields(&listing).filter_map(|path| self.base.join(path)).collect())
    }

    /// A folder with nothing tracked in it stands for all of its content.
    pub fn untracked(
        &self,
        includes_ignored: bool,
        paths: &[WorkspacePath],
    ) -> Result<Vec<WorkspacePath>> {
        let arguments = Arguments::of(&["ls-files", "-z", "--others", "--directory"])
            .with_all((!includes_ignored).then_some("--exclude-standard"))
            .with_all(self.pathspecs(paths));
        Ok(fields(&self.read_data(arguments)?).filter_map(|path| self.base.join(path)).collect())
    }

    /// The settings in one file, without following its includes. A key without a value is true.
    pub fn settings_in(&self, file: &Path) -> Result<Vec<(String, String)>> {
        let arguments = Arguments::of(&["config", "-z", "--list", "--file"]).with(file);
        let mut launch = self.launch(arguments, Vec::new())?;
        // Outside the repository, so that git does not go by the very file that is in doubt.
        launch.cwd = "/".into();
        let listing = outcome(Sandbox::run_trusted(launch)?.collect(self.context)?)?;
        let pairs =
            fields(&listing).map(|entry| entry.split_once_str("\n").unwrap_or((entry, b"true")));
        Ok(pairs.map(|(key, value)| (lossy(key), lossy(value))).collect())
    }

    /// The value of the settings whose lower-case names match.
    fn configuration(&self, names: &str, conversion: &str) -> Vec<(String, String)> {
        let arguments = Arguments::of(&["config", "-z", conversion, "--get-regexp", names]);
        // Finding nothing is a failure to git.
        let listing = self.read_data(arguments).unwrap_or_default();
        let pairs = fields(&listing).filter_map(|entry| entry.split_once_str("\n"));
        pairs.map(|(key, value)| (lossy(key), lossy(value))).collect()
    }

    /// Runs a subcommand that reads only git's own data, for which git needs no other program.
    fn read_data(&self, arguments: Arguments) -> Result<Vec<u8>> {
        let process = Sandbox::run_trusted(self.launch(arguments, Vec::new())?)?;
        outcome(process.collect(self.context)?)
    }

    /// Runs a subcommand that compares files of the work tree, for which git calls the configured
    /// filters. They run in a read-only sandbox, or not at all where there is none.
    fn read_work_tree(&self, arguments: Arguments) -> Result<Vec<u8>> {
        let is_confined = self.is_confined();
        let mut overrides = Vec::new();
        for (key, _) in self.configuration(r"^filter\..*\.(clean|smudge|process)$", "--no-type") {
            let driver = key.rsplit_once('.').map_or("", |(driver, _)| driver);
            overrides.push((format!("{driver}.required"), "false"));
            overrides.extend((!is_confined).then_some((key, "")));
        }

        let launch = self.launch(arguments, overrides)?;
        let process = if is_confined {
            let plan = self.sandbox.plan(&self.workspace.read_only_policy([&self.repository]))?;
            self.sandbox.spawn(&self.workspace.settings, launch, plan)?
        } else {
            Sandbox::run_trusted(launch)?
        };
        outcome(process.collect(self.context)?)
    }

    /// Looking into a submodule's files would call filters from the submodule's configuration.
    fn submodule_option(&self) -> Option<&'static str> {
        (!self.is_confined()).then_some("--ignore-submodules=dirty")
    }

    fn is_confined(&self) -> bool {
        self.sandbox.enforcement(&self.workspace.settings).mechanism.confines()
    }

    fn launch(&self, arguments: Arguments, overrides: Vec<(String, &str)>) -> Result<Launch> {
        let mut environment = Environment::inherited(&[]);
        environment.set("LC_ALL", "C");
        environment.set("GIT_NO_LAZY_FETCH", "1");
        environment.set("GIT_ALLOW_PROTOCOL", "");
        // The repository's `core.worktree` must not turn git to files outside the workspace.
        environment.set("GIT_WORK_TREE", &self.repository.top);

        // Unlike `-c`, variables take any key, even one with `=` in it.
        let safe = SAFE_SETTINGS.map(|(key, value)| (key.to_owned(), value));
        let settings: Vec<_> = safe.into_iter().chain(overrides).collect();
        environment.set("GIT_CONFIG_COUNT", settings.len().to_string());
        for (number, (key, value)) in settings.iter().enumerate() {
            environment.set(format!("GIT_CONFIG_KEY_{number}"), key);
            environment.set(format!("GIT_CONFIG_VALUE_{number}"), value);
        }

        Ok(Launch {
            program: program(self.workspace, self.sandbox)?.into(),
            args: Arguments::of(&SAFE_OPTIONS).with_all(arguments.0).0,
            cwd: self.workspace.absolute(&self.base).into(),
            environment,
        })
    }

    /// The arguments that end the options and name the paths; with none, all of `base`.
    fn pathspecs(&self, paths: &[WorkspacePath]) -> Vec<OsString> {
        let pathspec = |path: &WorkspacePath| match path.below(&self.base) {
            Some(relative) if !relative.is_empty() => {
                workgate_base::platform::os_str(relative).to_owned()
            }
            _ => ".".into(),
        };
        let all = paths.is_empty().then(|| ".".into());
        ["--".into()].into_iter().chain(paths.iter().map(pathspec)).chain(all).collect()
    }
}

/// The user's git. One that the workspace offers is project code.
pub fn program(workspace: &Workspace, sandbox: &Sandbox) -> Result<PathBuf> {
    let is_foreign = |git: &PathBuf| workspace.is_foreign(git);
    let on_own_path = || which::which_all_global("git").ok()?.find(is_foreign);
    let on_login_path = || {
        let in_folder = |bin: &PathBuf| which::which(bin.join("git")).ok();
        sandbox.search_path().iter().filter_map(in_folder).find(is_foreign)
    };
    on_own_path().or_else(on_login_path).ok_or_else(|| {
        Error::new(Code::NotFound, "git is not installed", "Ask the user to install git.")
    })
}

/// As git says it: "git version 2.47.3".
pub fn version(workspace: &Workspace, sandbox: &Sandbox, context: &CallContext) -> Result<String> {
    let launch = Launch {
        program: program(workspace, sandbox)?.into(),
        args: Arguments::of(&["--version"]).0,
        cwd: "/".into(),
        environment: Environment::inherited(&[]),
    };
    Ok(lossy(outcome(Sandbox::run_trusted(launch)?.collect(context)?)?.trim()))
}

impl Arguments {
    fn of(words: &[&str]) -> Self {
        Self::default().with_all(words)
    }

    fn with(self, word: impl AsRef<OsStr>) -> Self {
        self.with_all([word])
    }

    fn with_all(mut self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.0.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }
}

fn outcome(output: Output) -> Result<Vec<u8>> {
    if output.exit == Exit::Code(0) {
        return Ok(output.stdout);
    }
    let complaint = lossy(output.stderr.trim());
    let is_missing = ["unknown revision", "bad revision", "no such path", "bad object"]
        .iter()
        .any(|phrase| complaint.contains(phrase));
    let (code, hint) = if is_missing {
        (Code::NotFound, "git_history with action=log shows the commits that exist.")
    } else {
        (Code::Io, "Check the arguments against git's message, or tell the user.")
    };
    Err(Error::new(code, format!("git: {complaint}"), hint))
}

/// The items of a listing made with `-z`.
fn fields(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    let items = listing.split_inclusive(|&byte| byte == 0);
    items.map(|item| item.strip_suffix(b"\0").unwrap_or(item))
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
