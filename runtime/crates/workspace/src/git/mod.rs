//! Runs the user's git to read a repository. Git takes no lock, gets no option from a caller, and
//! runs no program that the repository's configuration names, except inside the sandbox. Only the
//! history writes through it, with commands of its own.

mod diff;
mod history;
mod plumbing;
pub mod quoting;
mod status;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::platform;
use workgate_sandbox::{Environment, Exit, LaunchSpec, PendingProcess, ProcessOutput, Sandbox};

pub use self::diff::{Comparison, DiffContext, FileDiff};
pub use self::history::{BlameEntry, Commit, Revision};
pub use self::status::{FileStatus, StatusEntry};
use crate::{Repository, Workspace, WorkspacePath};

/// Together with [`SAFE_SETTINGS`], these switch off each way in which reading could write, fetch
/// or run something.
const SAFE_OPTIONS: [&str; 3] = ["--no-pager", "--no-optional-locks", "--literal-pathspecs"];
/// These override the repository's configuration. Some of them also fix the form of git's output.
const SAFE_SETTINGS: [(&str, &str); 7] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.quotePath", "false"),
    ("log.showSignature", "false"),
    ("i18n.logOutputEncoding", "UTF-8"),
    ("color.ui", "false"),
    ("protocol.allow", "never"),
];

/// Returns the start of an object's id, which is enough for a person to find it by.
pub fn short_id(id: &str) -> &str {
    &id[..id.floor_char_boundary(10)]
}

/// This runs git commands in one repository, and translates between git's paths and the
/// workspace's.
pub struct Git<'a> {
    workspace: &'a Workspace,
    sandbox: &'a Sandbox,
    context: &'a CallContext,
    pub repository: Repository,
    /// The folder in which git runs. It is the repository's top, or the workspace's root if the
    /// repository begins above the workspace.
    pub base: WorkspacePath,
}

/// These are the settings in git's configuration that affect which files are ignored.
#[derive(Default)]
pub struct IgnoreSettings {
    /// The file that `core.excludesFile` names.
    pub(crate) excludes_file: Option<PathBuf>,
    /// The value of `core.ignoreCase`.
    pub(crate) ignores_case: bool,
}

/// This builds the arguments of a git command.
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

    /// Reads the ignore settings. They keep their defaults if git fails.
    pub(crate) fn ignore_settings(&self) -> IgnoreSettings {
        let mut settings = IgnoreSettings::default();
        for (key, value) in self.matching_settings(r"^core\.(excludesfile|ignorecase)$", "--path") {
            if key == "core.ignorecase" {
                settings.ignores_case = value == "true";
            } else {
                settings.excludes_file = Some(self.repository.top.join(value));
            }
        }
        settings
    }

    /// Whether a boolean setting is on. `key` is in lower case.
    pub fn is_enabled(&self, key: &str) -> bool {
        let settings = self.matching_settings(&format!("^{key}$"), "--bool");
        settings.last().is_some_and(|(_, value)| value == "true")
    }

    /// Returns the command line that the user has told git to use in place of `ssh`.
    pub fn ssh_command(&self) -> Option<String> {
        self.matching_settings(r"^core\.sshcommand$", "--no-type").pop().map(|(_, line)| line)
    }

    /// Returns the URLs of all remotes, after the settings that rewrite them.
    pub fn remote_urls(&self) -> Vec<String> {
        let listing = self.run_on_git_data(Arguments::of(&["remote", "-v"])).unwrap_or_default();
        listing
            .lines()
            .filter_map(|line| line.fields_with(char::is_whitespace).nth(1))
            .map(lossy_string)
            .collect()
    }

    /// Returns the folder from which git takes its hooks.
    pub fn hooks_folder(&self) -> PathBuf {
        // The last value is the one from `SAFE_SETTINGS`.
        match self.matching_settings(r"^core\.hookspath$", "--path").into_iter().nth_back(1) {
            Some((_, folder)) => self.repository.top.join(folder),
            None => self.repository.common_dir.join("hooks"),
        }
    }

    /// Returns the id of the commit at HEAD, or `None` before the first commit.
    pub fn head(&self) -> Option<String> {
        let id = self.run_on_git_data(Arguments::of(&["rev-parse", "--verify", "HEAD"])).ok()?;
        Some(lossy_string(id.trim()))
    }

    /// Returns the content of a file as a commit has it.
    pub fn committed_content(&self, commit: &Revision, path: &WorkspacePath) -> Result<Vec<u8>> {
        let below = path.below(&self.base).unwrap_or_default();
        let object_name = [commit.as_str().as_bytes(), b":./", below].concat();
        let arguments = Arguments::of(&["cat-file", "blob"]).with(platform::os_str(&object_name));
        self.run_on_git_data(arguments)
    }

    /// Returns git's mode of a path in a commit, such as `0o100644`, or `None` if it has no such
    /// path.
    pub fn committed_mode(&self, commit: &Revision, path: &WorkspacePath) -> Result<Option<u32>> {
        let below = platform::os_str(path.below(&self.base).unwrap_or_default());
        let arguments = Arguments::of(&["ls-tree", commit.as_str(), "--"]).with(below);
        let entry = lossy_string(&self.run_on_git_data(arguments)?);
        Ok(entry.split_once(' ').and_then(|(mode, _)| u32::from_str_radix(mode, 8).ok()))
    }

    /// Returns all the files that git tracks.
    pub(crate) fn tracked(&self) -> Result<Vec<WorkspacePath>> {
        self.list_paths(Arguments::of(&["ls-files", "-z", "--cached"]))
    }

    /// Returns the untracked entries within `paths`. A folder with nothing tracked in it is listed
    /// in place of its content.
    pub fn untracked(
        &self,
        includes_ignored: bool,
        paths: &[WorkspacePath],
    ) -> Result<Vec<WorkspacePath>> {
        let mut arguments = Arguments::of(&["ls-files", "-z", "--others", "--directory"]);
        if !includes_ignored {
            arguments = arguments.with("--exclude-standard");
        }
        self.list_paths(arguments.with_all(self.pathspecs(paths)))
    }

    /// Returns the keys and values in one configuration file, without following its includes. A key
    /// without a value gets the value `true`.
    pub fn settings_in(&self, file: &Path) -> Result<Vec<(String, String)>> {
        let arguments = Arguments::of(&["config", "-z", "--list", "--file"]).with(file);
        let mut launch = self.prepare_launch(arguments, Vec::new())?;
        // Git runs outside the repository, so that it does not obey the very file that is in doubt.
        launch.cwd = "/".into();
        let listing = run_unconfined(launch, self.context)?;

        let pairs = nul_separated(&listing)
            .map(|entry| entry.split_once_str("\n").unwrap_or((entry, b"true")));
        Ok(pairs.map(|(key, value)| (lossy_string(key), lossy_string(value))).collect())
    }

    /// Returns the keys and values of the settings whose lower-case keys match `key_regex`.
    /// `type_option` tells git how to convert the values.
    fn matching_settings(&self, key_regex: &str, type_option: &str) -> Vec<(String, String)> {
        let arguments = Arguments::of(&["config", "-z", type_option, "--get-regexp", key_regex]);
        // Git reports a failure when it finds nothing.
        let listing = self.run_on_git_data(arguments).unwrap_or_default();
        let pairs = nul_separated(&listing).filter_map(|entry| entry.split_once_str("\n"));
        pairs.map(|(key, value)| (lossy_string(key), lossy_string(value))).collect()
    }

    /// Runs a subcommand that prints paths relative to `base`, separated by NUL.
    fn list_paths(&self, arguments: Arguments) -> Result<Vec<WorkspacePath>> {
        let listing = self.run_on_git_data(arguments)?;
        Ok(nul_separated(&listing).filter_map(|path| self.base.join(path)).collect())
    }

    /// Runs a subcommand that reads only git's own data, for which git needs no other program.
    fn run_on_git_data(&self, arguments: Arguments) -> Result<Vec<u8>> {
        run_unconfined(self.prepare_launch(arguments, Vec::new())?, self.context)
    }

    /// Runs a subcommand that compares files of the work tree, for which git calls the configured
    /// filters. The filters run in a read-only sandbox, or not at all where there is no sandbox.
    fn run_on_work_tree(&self, arguments: Arguments) -> Result<Vec<u8>> {
        let is_confined = self.is_confined();
        let launch = self.prepare_launch(arguments, self.filter_overrides(is_confined))?;
        if !is_confined {
            return run_unconfined(launch, self.context);
        }
        let plan = self.sandbox.plan(&self.workspace.read_only_policy([&self.repository]))?;
        let process =
            self.sandbox.spawn(&self.workspace.settings, launch, plan, PendingProcess::piped()?)?;
        stdout_or_error(process.collect_output(self.context)?)
    }

    /// Returns the settings that make the configured filters optional, or switch them off.
    fn filter_overrides(&self, may_run: bool) -> Vec<(String, &'static str)> {
        let filters = self.matching_settings(r"^filter\..*\.(clean|smudge|process)$", "--no-type");
        let mut overrides = Vec::new();
        for (key, _) in filters {
            // A filter that fails or is switched off must not fail the whole command.
            let driver = key.rsplit_once('.').map_or("", |(driver, _)| driver);
            overrides.push((format!("{driver}.required"), "false"));
            if !may_run {
                overrides.push((key, ""));
            }
        }
        overrides
    }

    /// Returns the option that keeps git out of submodules' files where there is no sandbox.
    /// Looking into them would call the filters in each submodule's own configuration.
    fn submodule_option(&self) -> Option<&'static str> {
        if self.is_confined() { None } else { Some("--ignore-submodules=dirty") }
    }

    fn is_confined(&self) -> bool {
        self.sandbox.enforcement(&self.workspace.settings).mechanism.confines()
    }

    /// Describes the process for a subcommand. `overrides` are keys and values of git's
    /// configuration, which are set in addition to [`SAFE_SETTINGS`].
    fn prepare_launch(
        &self,
        arguments: Arguments,
        overrides: Vec<(String, &str)>,
    ) -> Result<LaunchSpec> {
        let mut environment = Environment::inherited(&[]);
        environment.set("LC_ALL", "C");
        environment.set("GIT_NO_LAZY_FETCH", "1");
        environment.set("GIT_ALLOW_PROTOCOL", "");
        // The repository's `core.worktree` must not turn git to files outside the workspace.
        environment.set("GIT_WORK_TREE", &self.repository.top);

        // Settings go in variables, which unlike `-c` take any key, even one with `=` in it.
        let safe = SAFE_SETTINGS.map(|(key, value)| (key.to_owned(), value));
        for (key, value) in safe.into_iter().chain(overrides) {
            environment.push_git_setting(&key, value);
        }

        Ok(LaunchSpec {
            program: program(self.workspace, self.sandbox)?.into(),
            args: Arguments::of(&SAFE_OPTIONS).with_all(arguments.0).0,
            cwd: self.workspace.absolute(&self.base).into(),
            environment,
        })
    }

    /// Returns the arguments that end the options and name the paths. No paths mean all of `base`.
    fn pathspecs(&self, paths: &[WorkspacePath]) -> Vec<OsString> {
        let mut arguments = vec![OsString::from("--")];
        for path in paths {
            arguments.push(match path.below(&self.base) {
                Some(relative) if !relative.is_empty() => platform::os_str(relative).to_owned(),
                _ => OsString::from("."),
            });
        }
        if paths.is_empty() {
            arguments.push(OsString::from("."));
        }
        arguments
    }
}

/// Finds the user's git, on this process's `PATH` or else on the sandbox's search path. A `git`
/// inside the workspace is the project's code, so it is never chosen.
pub fn program(workspace: &Workspace, sandbox: &Sandbox) -> Result<PathBuf> {
    let is_external = |git: &PathBuf| workspace.is_external_program(git);
    if let Ok(mut on_own_path) = which::which_all_global("git")
        && let Some(git) = on_own_path.find(is_external)
    {
        return Ok(git);
    }

    let git_in = |folder: &PathBuf| which::which(folder.join("git")).ok();
    let on_search_path = sandbox.search_path().iter().filter_map(git_in).find(is_external);
    on_search_path.ok_or_else(|| {
        Error::new(Code::NotFound, "git is not installed", "Ask the user to install git.")
    })
}

/// Returns git's version as git prints it, such as "git version 2.47.3".
pub fn version(workspace: &Workspace, sandbox: &Sandbox, context: &CallContext) -> Result<String> {
    let launch = LaunchSpec {
        program: program(workspace, sandbox)?.into(),
        args: Arguments::of(&["--version"]).0,
        cwd: "/".into(),
        environment: Environment::inherited(&[]),
    };
    let stdout = run_unconfined(launch, context)?;
    Ok(lossy_string(stdout.trim()))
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

/// Runs git outside the sandbox, and returns its standard output.
fn run_unconfined(launch: LaunchSpec, context: &CallContext) -> Result<Vec<u8>> {
    let process = Sandbox::run_trusted(launch)?;
    stdout_or_error(process.collect_output(context)?)
}

/// Returns the standard output of a git command that succeeded, or else its message as an error.
fn stdout_or_error(output: ProcessOutput) -> Result<Vec<u8>> {
    if output.exit == Exit::Code(0) {
        return Ok(output.stdout);
    }

    let message = lossy_string(output.stderr.trim());
    let is_missing = ["unknown revision", "bad revision", "no such path", "bad object"]
        .iter()
        .any(|phrase| message.contains(phrase));
    let (code, hint) = if is_missing {
        (Code::NotFound, "git_history with action=log shows the commits that exist.")
    } else {
        (Code::Io, "Check the arguments against git's message, or tell the user.")
    };
    Err(Error::new(code, format!("git: {message}"), hint))
}

/// Splits the output of a command that was run with `-z` into its items.
fn nul_separated(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    let items = listing.split_inclusive(|&byte| byte == 0);
    items.map(|item| item.strip_suffix(b"\0").unwrap_or(item))
}

fn lossy_string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
