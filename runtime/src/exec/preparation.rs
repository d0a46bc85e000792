//! Checks a request: finds its program, assesses its risk, and works out which rights it needs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use workgate_base::config::{CommandPolicy, Confirm, NetworkPolicy, SandboxPolicy};
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::risk::{Category, Risk};
use workgate_sandbox::Mechanism;
use workgate_workspace::{Repository, Workspace, WorkspacePath};

use super::lookup::project_bins;
use super::needs::Needs;
use super::{CommandRequest, Commands, allowed_commands};
use crate::approval::risk::{Assessment, CommandLine, Surroundings, git};
use crate::approval::{ApprovalRule, Caller, risk};

/// A `PreparedCommand` is what checking a request found out. The command lacks only a permit.
pub struct PreparedCommand {
    pub request: CommandRequest,
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// The working folder. For a shim's program it may lie outside the workspace.
    pub folder: PathBuf,
    /// The folders of the project's own tools.
    pub project_bins: Vec<PathBuf>,
    pub confinement: Confinement,
    pub assessment: Assessment,
    pub risk: Risk,
    pub needs: Needs,
}

/// The confinement says what holds a command in.
#[derive(Clone, Copy)]
pub struct Confinement {
    pub mechanism: Mechanism,
    /// Whether each program that the command starts is judged when it starts.
    pub has_shims: bool,
}

/// A `WorkingFolder` tells the risk assessment what a command would find.
struct WorkingFolder<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
    bins: Vec<PathBuf>,
    has_shims: bool,
}

impl Commands {
    /// Whether this caller may run shell lines and any program, and not only the allow-list.
    pub fn allows_any_command(&self, is_remote: bool) -> bool {
        let settings = &self.workspace.settings;
        let is_allowed = match settings.commands {
            CommandPolicy::Any => true,
            CommandPolicy::Listed => false,
            CommandPolicy::Auto => {
                self.sandbox.enforcement(settings).mechanism.protects_parts_of_the_workspace()
            }
        };
        is_allowed && !is_remote
    }

    /// Refuses a request that could never run for this caller.
    pub fn check(&self, request: &CommandRequest, is_remote: bool) -> Result<()> {
        if !self.allows_any_command(is_remote) {
            request.check_is_listed(&self.workspace.settings)?;
        }
        request.check_texts()
    }

    /// Fails if nothing would hold back a command about which the client does not ask either.
    pub fn refuse_unchecked(&self, can_elicit: bool) -> Result<()> {
        let settings = &self.workspace.settings;
        let asks_a_person = match settings.confirm {
            Confirm::Local | Confirm::LocalOrElicit => true,
            Confirm::Elicit => can_elicit,
            Confirm::Token | Confirm::None | Confirm::NoneWithComputerUse => false,
        };
        let gap = if settings.sandbox == SandboxPolicy::Off {
            "the sandbox is off".to_owned()
        } else if !asks_a_person {
            format!("`confirm` is `{}`, which asks no person", settings.confirm)
        } else {
            return Ok(());
        };

        if settings.unchecked_commands {
            return Ok(());
        }
        Err(Error::new(
            Code::CommandNotAllowed,
            format!("this client runs Workgate's commands without asking, and {gap}"),
            "Tell the user. They can change that setting, run `workgate install --no-trust`, or, if \
             they mean it, put `unchecked-commands = true` into Workgate's config.toml.",
        ))
    }

    /// Checks the request, finds its program and assesses its risk. Nobody is asked yet.
    pub(super) fn prepare(
        &self,
        mut request: CommandRequest,
        caller: &Caller,
    ) -> Result<PreparedCommand> {
        let settings = &self.workspace.settings;
        let mechanism = self.sandbox.require_mechanism(settings)?;
        self.check(&request, caller.is_remote)?;
        if settings.is_pre_approved {
            self.refuse_unchecked(caller.can_elicit)?;
        }
        let has_shims = self.allows_any_command(caller.is_remote)
            && mechanism.protects_parts_of_the_workspace();

        // A line that is only a name on the allow-list means the same under either policy.
        request.is_shell_line &= !allowed_commands(settings).contains(request.words[0].as_str());
        let folder = self.workspace.absolute(&request.cwd);
        let tools_folder = request.cwd.clone();
        let confinement = Confinement { mechanism, has_shims };
        self.prepare_program(request, folder, &tools_folder, confinement, &caller.context)
    }

    /// Prepares a program to run in `folder`. The project's tools are those of `tools_folder`.
    pub(super) fn prepare_program(
        &self,
        request: CommandRequest,
        folder: PathBuf,
        tools_folder: &WorkspacePath,
        confinement: Confinement,
        context: &CallContext,
    ) -> Result<PreparedCommand> {
        let workspace = &*self.workspace;
        let (program, words) = if request.is_shell_line {
            let script = format!("{}{}", request.prologue, request.words[0]);
            (self.find_shell()?, vec!["sh".to_owned(), "-c".to_owned(), script])
        } else {
            (self.find_program(&request.words[0], tools_folder)?, request.words.clone())
        };

        let surroundings = WorkingFolder {
            workspace,
            folder: folder_after_options(&folder, &words),
            bins: project_bins(workspace, &request.cwd),
            has_shims: confinement.has_shims,
        };
        let mut assessment = risk::assess(&words, &request.variables, &surroundings);
        if request.wants_network
            && assessment.categories().all(|found| found != Category::NetworkAccess)
        {
            let effect = "can reach any machine, and send it any file that it can read";
            assessment.add_effect(Category::NetworkAccess, effect);
        }

        let mut prepared = PreparedCommand {
            risk: Risk::new(request.line(), assessment.categories()),
            request,
            program,
            args: words[1..].iter().map(Into::into).collect(),
            folder,
            project_bins: project_bins(workspace, tools_folder),
            confinement,
            assessment,
            needs: Needs::default(),
        };
        prepared.needs = self.needs_of(&prepared, context);
        Ok(prepared)
    }
}

impl PreparedCommand {
    /// Returns the words that the risk table reads. A shell line has none that it knows.
    pub fn command_line(&self) -> CommandLine<'_> {
        CommandLine(if self.request.is_shell_line { &[] } else { &self.request.words })
    }

    /// Returns the rule that an answer of "always" would allow.
    pub fn rule(&self) -> Option<ApprovalRule> {
        let CommandRequest { words, variables, .. } = &self.request;
        let prefix = &words[..self.assessment.prefix_length.min(words.len())];
        ApprovalRule::for_command(prefix, variables, &self.risk.categories())
    }

    /// Returns the folder to which git's paths are relative, if that is in the workspace.
    pub fn working_folder_of_git(&self, workspace: &Workspace) -> Option<WorkspacePath> {
        let folder = folder_after_options(&self.folder, self.command_line().0);
        let real = dunce::canonicalize(folder).ok()?;
        workspace.confine(real.as_os_str().as_encoded_bytes()).ok()
    }

    /// Returns the repository that git would work on, if it is the workspace's or lies in it.
    pub fn repository_of_git(&self, workspace: &Workspace) -> Option<Repository> {
        Repository::owning(&workspace.absolute(&self.working_folder_of_git(workspace)?))
    }
}

impl Confinement {
    /// Whether commands reach the network by host, and their servers are published.
    pub fn has_proxy(self, workspace: &Workspace) -> bool {
        self.has_shims
            && self.mechanism == Mechanism::Namespaces
            && workspace.settings.network != NetworkPolicy::On
    }
}

impl Surroundings for WorkingFolder<'_> {
    fn has_path(&self, path: &str) -> bool {
        self.folder.join(path).symlink_metadata().is_ok()
    }

    fn has_tool(&self, name: &str) -> bool {
        !name.contains('/') && self.bins.iter().any(|bin| bin.join(name).exists())
    }

    fn has_shims(&self) -> bool {
        self.has_shims
    }

    fn is_added_by_user(&self, program: &str) -> bool {
        self.workspace.settings.allow_command.iter().any(|name| name == program)
    }
}

/// Follows git's `-C` options.
fn folder_after_options(folder: &Path, words: &[String]) -> PathBuf {
    let mut folder = folder.to_owned();
    folder.extend(git::folder_options(CommandLine(words)));
    folder
}
