//! From a request to a process: which program, how risky, and what it may touch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use workgate_base::config::Settings;
use workgate_base::error::{Code, Error, Result};
use workgate_base::risk::{Category, Risk};
use workgate_base::wording;
use workgate_sandbox::{Access, Credentials, Environment, Launch, Mechanism, Policy, SandboxPlan};
use workgate_workspace::tree::Listing;
use workgate_workspace::{Repository, Workspace, WorkspacePath};

use super::hook_guard::code_hooks;
use super::{Commands, Request};
use crate::approval::risk::git::Need;
use crate::approval::risk::{Assessment, CommandLine, Surroundings, git as git_line};
use crate::approval::{Permit, Rule, risk};

const PROJECT_BINS: [&str; 5] =
    ["node_modules/.bin", ".venv/bin", ".venv/Scripts", "venv/bin", "vendor/bin"];
const WRAPPER_SCRIPTS: [&str; 2] = ["gradlew", "mvnw"];

/// What the kernel takes in one argument, and a safe share of what it takes in all.
const LONGEST_ARGUMENT: usize = 128 << 10;
const LONGEST_LINE: usize = 1 << 20;

/// A request that would start if it were permitted.
pub struct Prepared {
    program: PathBuf,
    search_path: Vec<PathBuf>,
    pub mechanism: Mechanism,
    pub assessment: Assessment,
    pub risk: Risk,
    pub git_need: Need,
}

struct Folder<'a> {
    workspace: &'a Workspace,
    cwd: &'a WorkspacePath,
    bins: &'a [PathBuf],
}

pub fn allowed_commands(settings: &Settings) -> BTreeSet<&str> {
    let added = settings.allow_command.iter().map(String::as_str);
    risk::DEFAULT_COMMANDS.into_iter().chain(added).collect()
}

impl Commands {
    /// The project's own tools come first, nearest folder first; git never is one of them.
    pub fn find_program(&self, name: &str, cwd: &WorkspacePath) -> Result<PathBuf> {
        let workspace = &*self.workspace;
        match name {
            "git" => workgate_workspace::git::program(workspace, &self.sandbox),
            _ if WRAPPER_SCRIPTS.contains(&name) => find(name, &folders_up_from(workspace, cwd)),
            _ => find(name, &[&project_bins(workspace, cwd), self.sandbox.search_path()].concat()),
        }
    }

    pub(super) fn prepare(&self, request: &Request) -> Result<Prepared> {
        let workspace = &*self.workspace;
        request.check(&workspace.settings)?;
        let mechanism = self.sandbox.require(&workspace.settings)?;

        let name = request.words[0].as_str();
        let program = self.find_program(name, &request.cwd)?;
        let bins = project_bins(workspace, &request.cwd);

        let cwd = working_folder_of_git(workspace, request).unwrap_or_else(|| request.cwd.clone());
        let folder = Folder { workspace, cwd: &cwd, bins: &bins };
        let mut assessment = risk::assess(&request.words, &request.variables, &folder);
        if request.wants_network
            && assessment.categories().all(|found| found != Category::NetworkAccess)
        {
            let effect = "can reach any machine, and send it any file that it can read";
            assessment.add_effect(Category::NetworkAccess, effect);
        }

        let mut search_path = [&bins, self.sandbox.search_path()].concat();
        let mut git_need = Need::Read;
        if name == "git" {
            // Git also looks for its helpers and extensions there.
            search_path.retain(|folder| !folder.starts_with(workspace.root()));
            git_need = git_line::need(CommandLine(&request.words)).unwrap_or(Need::Write);
        }

        Ok(Prepared {
            program,
            search_path,
            mechanism,
            risk: Risk::new(request.line(), assessment.categories()),
            assessment,
            git_need,
        })
    }

    pub(super) fn plan(
        &self,
        request: &Request,
        prepared: &Prepared,
        permit: &Permit,
        listing: &Listing,
    ) -> Result<(Launch, SandboxPlan)> {
        let workspace = &*self.workspace;
        let name = request.words[0].as_str();
        let findings = &prepared.assessment.findings;
        let talks_to_a_service = findings.iter().any(|finding| finding.is_about_its_service(name));
        let credentials = match name {
            _ if !talks_to_a_service => Credentials::None,
            "git" => Credentials::Git,
            _ => Credentials::Registry,
        };

        // A checkout that cannot write a tracked hook stops half-way, so git is checked afterwards.
        let hooks = (prepared.git_need == Need::Read).then(|| code_hooks(workspace, listing));
        let mut protected: Vec<PathBuf> =
            hooks.iter().flatten().map(|hook| workspace.absolute(hook)).collect();
        for repository in listing.repositories.values() {
            // In a worktree or submodule this is a file, which says where the rest is.
            protected.extend(Some(repository.top.join(".git")).filter(|marker| !marker.is_dir()));
            protected.extend([
                repository.common_dir.join("hooks"),
                repository.git_dir.join("commondir"),
            ]);
            if prepared.git_need < Need::Configure {
                protected.push(repository.common_dir.join("config"));
            }
        }
        let mut plan = self.sandbox.plan(&Policy {
            workspace_access: Access::Writable,
            command: name,
            git_access: if prepared.git_need == Need::Read {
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
        let launch = Launch {
            program: prepared.program.clone().into(),
            args: request.words[1..].iter().map(Into::into).collect(),
            cwd: workspace.absolute(&request.cwd).into(),
            environment,
        };
        Ok((launch, plan))
    }
}

/// Where git's paths are taken from, once its `-C` options have been followed.
pub(super) fn working_folder_of_git(
    workspace: &Workspace,
    request: &Request,
) -> Option<WorkspacePath> {
    let mut folder = workspace.absolute(&request.cwd);
    folder.extend(git_line::folder_options(CommandLine(&request.words)));
    workspace.confine(folder.as_os_str().as_encoded_bytes()).ok()
}

impl Prepared {
    /// What an answer of "always" would allow.
    pub fn rule(&self, request: &Request) -> Rule {
        let prefix = &request.words[..self.assessment.prefix_length];
        Rule::new(prefix, &request.variables, &self.risk.categories())
    }
}

impl Surroundings for Folder<'_> {
    fn has_path(&self, path: &str) -> bool {
        self.workspace.absolute(self.cwd).join(path).symlink_metadata().is_ok()
    }

    fn has_tool(&self, name: &str) -> bool {
        !name.contains('/') && self.bins.iter().any(|bin| bin.join(name).exists())
    }
}

fn folders_up_from(workspace: &Workspace, cwd: &WorkspacePath) -> Vec<PathBuf> {
    [cwd.clone()]
        .into_iter()
        .chain(cwd.ancestors())
        .map(|folder| workspace.absolute(&folder))
        .collect()
}

fn project_bins(workspace: &Workspace, cwd: &WorkspacePath) -> Vec<PathBuf> {
    let folders = folders_up_from(workspace, cwd).into_iter();
    folders
        .flat_map(|folder| PROJECT_BINS.map(|bin| folder.join(bin)))
        .filter(|bin| bin.is_dir())
        .collect()
}

impl Request {
    /// Refuses a program that is not allowed, and what no program could be given.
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
        let is_odd_name = |name: &String| {
            name.is_empty()
                || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
        };
        if texts().any(|text| text.contains('\0')) || self.variables.keys().any(is_odd_name) {
            return Err(Error::invalid(
                "an argument or variable holds a NUL, or a variable's name is not a plain word",
                "Check `args` and `env`.",
            ));
        }
        if texts().any(|text| text.len() >= LONGEST_ARGUMENT)
            || texts().map(String::len).sum::<usize>() > LONGEST_LINE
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

fn find(name: &str, folders: &[PathBuf]) -> Result<PathBuf> {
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
