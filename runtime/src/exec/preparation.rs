//! Turns a request into a process that can be started: finds its program, assesses its risk, and
//! works out what the sandbox lets it touch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use workgate_base::config::Settings;
use workgate_base::error::{Code, Error, Result};
use workgate_base::risk::{Category, Risk};
use workgate_base::wording;
use workgate_sandbox::{
    Access, Credentials, Environment, LaunchSpec, Mechanism, Policy, SandboxPlan,
};
use workgate_workspace::tree::Listing;
use workgate_workspace::{Repository, Workspace, WorkspacePath};

use super::hook_guard::code_hooks;
use super::{CommandRequest, Commands};
use crate::approval::risk::git::GitDirAccess;
use crate::approval::risk::{Assessment, CommandLine, FolderContents, git as git_line};
use crate::approval::{ApprovalRule, Permit, risk};

/// The folders in which package managers install a project's own tools.
const PROJECT_BINS: [&str; 5] =
    ["node_modules/.bin", ".venv/bin", ".venv/Scripts", "venv/bin", "vendor/bin"];
/// The programs that are scripts in the project, and so are not looked for on the search path.
const WRAPPER_SCRIPTS: [&str; 2] = ["gradlew", "mvnw"];

/// The kernel's limit on the size of one argument.
const MAX_ARGUMENT_BYTES: usize = 128 << 10;
/// A safe share of the kernel's limit on all arguments and variables together.
const MAX_COMMAND_LINE_BYTES: usize = 1 << 20;

/// A `PreparedCommand` is what checking a request found out. The command lacks only a permit.
pub struct PreparedCommand {
    program: PathBuf,
    search_path: Vec<PathBuf>,
    pub mechanism: Mechanism,
    pub assessment: Assessment,
    pub risk: Risk,
    /// The access to `.git` that the command needs. Any program other than git may only read.
    pub git_need: GitDirAccess,
}

/// A `WorkingFolder` tells the risk assessment which paths and project tools a command would find.
struct WorkingFolder<'a> {
    workspace: &'a Workspace,
    cwd: &'a WorkspacePath,
    bins: &'a [PathBuf],
}

/// Returns the names of the programs that may be run: the defaults, and those that the user added.
pub fn allowed_commands(settings: &Settings) -> BTreeSet<&str> {
    let added = settings.allow_command.iter().map(String::as_str);
    risk::DEFAULT_COMMANDS.into_iter().chain(added).collect()
}

impl Commands {
    /// Finds the program that `name` stands for in `cwd`. The project's own tools come first,
    /// nearest folder first, but git is never taken from among them.
    pub fn find_program(&self, name: &str, cwd: &WorkspacePath) -> Result<PathBuf> {
        let workspace = &*self.workspace;
        match name {
            "git" => workgate_workspace::git::program(workspace, &self.sandbox),
            _ if WRAPPER_SCRIPTS.contains(&name) => {
                find_in_folders(name, &folders_up_from(workspace, cwd))
            }
            _ => find_in_folders(
                name,
                &[&project_bins(workspace, cwd), self.sandbox.search_path()].concat(),
            ),
        }
    }

    /// Checks the request, finds its program and assesses its risk. Nobody is asked yet.
    pub(super) fn prepare(&self, request: &CommandRequest) -> Result<PreparedCommand> {
        let workspace = &*self.workspace;
        request.check(&workspace.settings)?;
        let mechanism = self.sandbox.require_mechanism(&workspace.settings)?;

        let name = request.words[0].as_str();
        let program = self.find_program(name, &request.cwd)?;
        let bins = project_bins(workspace, &request.cwd);

        let cwd = working_folder_of_git(workspace, request).unwrap_or_else(|| request.cwd.clone());
        let folder = WorkingFolder { workspace, cwd: &cwd, bins: &bins };
        let mut assessment = risk::assess(&request.words, &request.variables, &folder);
        if request.wants_network
            && assessment.categories().all(|found| found != Category::NetworkAccess)
        {
            let effect = "can reach any machine, and send it any file that it can read";
            assessment.add_effect(Category::NetworkAccess, effect);
        }

        let mut search_path = [&bins, self.sandbox.search_path()].concat();
        let mut git_need = GitDirAccess::Read;
        if name == "git" {
            // Git looks for its helpers and extensions on the search path, and must not find any in
            // the workspace.
            search_path.retain(|folder| !folder.starts_with(workspace.root()));
            git_need = git_line::required_access(CommandLine(&request.words))
                .unwrap_or(GitDirAccess::Write);
        }

        Ok(PreparedCommand {
            program,
            search_path,
            mechanism,
            risk: Risk::new(request.line(), assessment.categories()),
            assessment,
            git_need,
        })
    }

    /// Works out how to start the process, and what its sandbox allows.
    pub(super) fn plan(
        &self,
        request: &CommandRequest,
        prepared: &PreparedCommand,
        permit: &Permit,
        listing: &Listing,
    ) -> Result<(LaunchSpec, SandboxPlan)> {
        let workspace = &*self.workspace;
        let name = request.words[0].as_str();
        let findings = &prepared.assessment.findings;
        let talks_to_a_service = findings.iter().any(|finding| finding.contacts_own_service(name));
        let credentials = match name {
            _ if !talks_to_a_service => Credentials::None,
            "git" => Credentials::Git,
            _ => Credentials::Registry,
        };

        // A checkout that cannot write a tracked code hook stops half-way. So the hooks are left
        // writable for a git command that writes, and are checked after the run.
        let hooks =
            (prepared.git_need == GitDirAccess::Read).then(|| code_hooks(workspace, listing));
        let mut protected: Vec<PathBuf> =
            hooks.iter().flatten().map(|hook| workspace.absolute(hook)).collect();
        for repository in listing.repositories.values() {
            // In a worktree or submodule `.git` is a file, which says where the git folder is.
            protected.extend(Some(repository.top.join(".git")).filter(|marker| !marker.is_dir()));
            protected.extend([
                repository.common_dir.join("hooks"),
                repository.git_dir.join("commondir"),
            ]);
            if prepared.git_need < GitDirAccess::Configure {
                protected.push(repository.common_dir.join("config"));
            }
        }
        let mut plan = self.sandbox.plan(&Policy {
            workspace_access: Access::Writable,
            command: name,
            git_access: if prepared.git_need == GitDirAccess::Read {
                Access::ReadOnly
            } else {
                Access::Writable
            },
            protected,
            network: permit.has_network(),
            credentials,
            ..workspace.read_only_policy(listing.repositories.values())
        })?;
        // A toolchain may be installed under the temp folder, which commands do not share.
        for folder in prepared.search_path.iter().filter_map(|bin| bin.parent()) {
            plan.keep_visible(folder);
        }

        // Git prunes a worktree that it cannot see.
        for worktree in listing.repositories.values().flat_map(Repository::linked_worktrees) {
            plan.keep_visible(&worktree);
        }

        let mut environment = Environment::inherited(&workspace.settings.pass_env);
        environment.set_path(&prepared.search_path);
        if let Some(agent) =
            std::env::var_os("SSH_AUTH_SOCK").filter(|_| credentials == Credentials::Git)
        {
            environment.set("SSH_AUTH_SOCK", agent);
        }
        for (name, value) in &request.variables {
            environment.set(name, value);
        }
        let launch = LaunchSpec {
            program: prepared.program.clone().into(),
            args: request.words[1..].iter().map(Into::into).collect(),
            cwd: workspace.absolute(&request.cwd).into(),
            environment,
        };
        Ok((launch, plan))
    }
}

/// Returns the folder to which git's paths are relative, once its `-C` options have been followed.
/// Returns `None` if that folder is outside the workspace.
pub(super) fn working_folder_of_git(
    workspace: &Workspace,
    request: &CommandRequest,
) -> Option<WorkspacePath> {
    let mut folder = workspace.absolute(&request.cwd);
    folder.extend(git_line::folder_options(CommandLine(&request.words)));
    workspace.confine(folder.as_os_str().as_encoded_bytes()).ok()
}

impl PreparedCommand {
    /// Returns the rule that an answer of "always" would allow.
    pub fn rule(&self, request: &CommandRequest) -> ApprovalRule {
        let prefix = &request.words[..self.assessment.prefix_length];
        ApprovalRule::new(prefix, &request.variables, &self.risk.categories())
    }
}

impl FolderContents for WorkingFolder<'_> {
    fn has_path(&self, path: &str) -> bool {
        self.workspace.absolute(self.cwd).join(path).symlink_metadata().is_ok()
    }

    fn has_tool(&self, name: &str) -> bool {
        !name.contains('/') && self.bins.iter().any(|bin| bin.join(name).exists())
    }
}

/// Returns the absolute paths of `cwd` and of each folder above it, up to the workspace's root.
fn folders_up_from(workspace: &Workspace, cwd: &WorkspacePath) -> Vec<PathBuf> {
    [cwd.clone()]
        .into_iter()
        .chain(cwd.ancestors())
        .map(|folder| workspace.absolute(&folder))
        .collect()
}

/// Returns the existing folders of project tools at or above `cwd`, nearest first.
fn project_bins(workspace: &Workspace, cwd: &WorkspacePath) -> Vec<PathBuf> {
    let folders = folders_up_from(workspace, cwd).into_iter();
    folders
        .flat_map(|folder| PROJECT_BINS.map(|bin| folder.join(bin)))
        .filter(|bin| bin.is_dir())
        .collect()
}

impl CommandRequest {
    /// Refuses a program that is not allowed, and arguments or variables that no program could be
    /// given.
    pub fn check(&self, settings: &Settings) -> Result<()> {
        let name = &self.words[0];
        let allowed = allowed_commands(settings);
        if !allowed.contains(name.as_str()) || name.contains('/') {
            let first_word = name.split_whitespace().next().unwrap_or_default();
            let bare = Path::new(first_word).file_name().unwrap_or_default().to_string_lossy();
            let hint = if allowed.contains(&*bare) {
                format!(
                    "There is no shell. Pass command: \"{bare}\", by name, and each argument in \
                     `args`."
                )
            } else {
                format!(
                    "To list, read, search or edit files, use the other tools. Allowed: {}. \
                 The user can add more with --allow-command.",
                    wording::list(allowed)
                )
            };
            return Err(Error::new(
                Code::CommandNotAllowed,
                format!("`{name}` is not an allowed command"),
                hint,
            ));
        }

        let texts = || {
            self.words.iter().chain(self.variables.iter().flat_map(|(name, value)| [name, value]))
        };
        let is_invalid_name = |name: &String| {
            name.is_empty()
                || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
        };
        if texts().any(|text| text.contains('\0')) || self.variables.keys().any(is_invalid_name) {
            return Err(Error::invalid(
                "an argument or variable holds a NUL, or a variable's name is not a plain word",
                "Check `args` and `env`.",
            ));
        }
        if texts().any(|text| text.len() >= MAX_ARGUMENT_BYTES)
            || texts().map(String::len).sum::<usize>() > MAX_COMMAND_LINE_BYTES
        {
            let message = "an argument has 128 KiB or more, or all together more than 1 MiB";
            return Err(Error::new(
                Code::TooLarge,
                message,
                "Pass long input through `stdin` or a file.",
            ));
        }
        Ok(())
    }
}

fn find_in_folders(name: &str, folders: &[PathBuf]) -> Result<PathBuf> {
    let in_folder = |folder: &PathBuf| which::which(folder.join(name)).ok();
    folders.iter().find_map(in_folder).ok_or_else(|| {
        let searched = wording::list(folders.iter().map(|folder| folder.display()));
        let hint = match name {
            "python" | "pip" => format!("Try {name}3."),
            _ => {
                "If the project provides it, install the project's dependencies; else ask the user."
                    .into()
            }
        };
        Error::new(
            Code::NotFound,
            format!("`{name}` was not found. PATH searched: {searched}"),
            hint,
        )
    })
}
