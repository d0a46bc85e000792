//! Starts one program of a command in a sandbox with its own rights. The first is the one that the
//! caller asked for, and any others are started for its shims.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use workgate_base::config::{NetworkPolicy, create_private_folder};
use workgate_base::error::Result;
use workgate_base::host::HostPattern;
use workgate_sandbox::shim::ShimChannel;
use workgate_sandbox::{
    Access, Credentials, Environment, HostPolicy, LaunchSpec, Overlay, PendingProcess, Policy,
    Process, SandboxPlan,
};
use workgate_workspace::Repository;
use workgate_workspace::tree::Listing;

use super::code_hook_guard::code_hooks;
use super::hosts::HostGrant;
use super::needs::Needs;
use super::preparation::PreparedCommand;
use super::session::Session;
use super::{Commands, signing};
use crate::approval::Permit;
use crate::approval::risk::git::GitDirAccess;

/// A `ProgramLaunch` is all that it takes to start a program.
pub struct ProgramLaunch {
    pub spec: LaunchSpec,
    pub rights: Rights,
}

/// The rights of a program are what its sandbox allows.
#[derive(Clone)]
pub struct Rights {
    /// The program's name, which selects its caches and its login.
    name: String,
    pub needs: Needs,
    pub is_on_host_network: bool,
    /// The folders on its `PATH`, apart from that of the shims.
    search_path: Vec<PathBuf>,
    /// The programs for which it has shims, or `None` if it has none at all.
    shimmed: Option<Vec<String>>,
    has_proxy: bool,
    overlay: Option<Arc<Overlay>>,
}

/// A `Program` has been started, and keeps its rights until it is dropped.
pub struct Program {
    pub rights: Rights,
    pub channel: Option<ShimChannel>,
    /// The id of the program's helper, below which all its processes are.
    pub helper: u32,
    host_policy: Option<Arc<dyn HostPolicy>>,
}

impl Commands {
    /// Works out how to start a prepared program, with the rights that its permit allows. One that
    /// a program on the host's network starts stays there.
    pub(super) fn launch_of(
        &self,
        prepared: &PreparedCommand,
        permit: &Permit,
        is_parent_on_host_network: bool,
    ) -> Result<ProgramLaunch> {
        let settings = &self.workspace.settings;
        let has_proxy = prepared.confinement.has_proxy(&self.workspace);
        let is_on_host_network = is_parent_on_host_network
            || settings.network == NetworkPolicy::On
            || (permit.has_network() && prepared.needs_whole_network(has_proxy));

        let needs = prepared.needs.clone();

        // A program with a login, or git, must not find its helpers among the project's files.
        let is_privileged =
            needs.credentials != Credentials::None || prepared.command_line().program() == "git";
        let search_path = if is_privileged {
            self.own_search_path()
        } else {
            [&prepared.project_bins, self.sandbox.search_path()].concat()
        };
        // What a shim starts has a sandbox of its own, which would show it the real files.
        let overlay = prepared.request.overlay.clone();
        let has_shims = prepared.confinement.has_shims && overlay.is_none();
        let rights = Rights {
            name: prepared.acting_program().to_owned(),
            needs,
            is_on_host_network,
            search_path,
            shimmed: has_shims.then(|| self.installed_programs(&prepared.project_bins)),
            overlay,
            has_proxy: has_proxy && !is_on_host_network,
        };

        let spec = LaunchSpec {
            program: prepared.program.clone().into(),
            args: prepared.args.clone(),
            cwd: prepared.folder.clone().into(),
            environment: self.environment_of(prepared, &rights)?,
        };
        Ok(ProgramLaunch { spec, rights })
    }

    /// Starts the program in its sandbox. It can use the proxy once it is [admitted].
    ///
    /// [admitted]: Self::admit
    pub(super) fn spawn(
        &self,
        launch: ProgramLaunch,
        process: PendingProcess,
    ) -> Result<(Program, Process)> {
        let ProgramLaunch { mut spec, rights } = launch;
        let mut plan = self.plan(&rights, &self.file_list.listing())?;
        let channel = match rights.shimmed {
            Some(_) => Some(self.sandbox.open_shim_channel(&mut plan, &mut spec.environment)?),
            None => None,
        };
        if rights.is_on_host_network {
            // On the host's network, the program finds other commands' servers where they are
            // published.
            for session in self.sessions.all() {
                self.publish_servers(&session);
            }
        }

        let process = self.sandbox.spawn(&self.workspace.settings, spec, plan, process)?;
        Ok((Program { rights, channel, helper: process.id(), host_policy: None }, process))
    }

    /// Makes a program that has started part of its command.
    pub(super) fn admit(self: &Arc<Self>, program: &mut Program, session: &Arc<Session>) {
        session.helpers.lock().insert(program.helper, program.rights.is_on_host_network);
        if program.rights.has_proxy
            && let Some(proxy) = self.sandbox.proxy()
        {
            let registries = program.rights.needs.registries.clone();
            let grant =
                HostGrant { commands: Arc::clone(self), session: Arc::clone(session), registries };
            proxy.admit(program.helper, program.host_policy.insert(Arc::new(grant)));
        }
    }

    fn environment_of(&self, prepared: &PreparedCommand, rights: &Rights) -> Result<Environment> {
        let settings = &self.workspace.settings;
        let needs = &rights.needs;
        let mut environment = Environment::inherited(&settings.pass_env);
        environment.set_path(&rights.search_path);

        let mut login_variables = Vec::new();
        if needs.credentials == Credentials::Git || needs.signs() {
            login_variables.push(signing::AGENT_VARIABLE);
        }
        for toolchain in prepared.toolchains() {
            // A registry's address may have the login in it.
            if needs.credentials == Credentials::Registry && prepared.confinement.has_shims {
                login_variables.extend(toolchain.variables());
            }
            toolchain.set_up(&mut environment);
        }
        for name in login_variables {
            std::env::var_os(name).inspect(|value| environment.set(name, value));
        }

        if rights.has_proxy
            && let Some(proxy) = self.sandbox.proxy()
        {
            let mut listed = settings.network_host.iter().chain(needs.registries.all());
            proxy.set_variables(&mut environment, listed.any(HostPattern::is_loopback));
        }
        for (name, value) in &prepared.request.variables {
            environment.set(name, value);
        }

        if let Some(names) = &rights.shimmed {
            environment.prepend_to_path(self.sandbox.shim_folder(names)?);
        }
        if let Some(hooks) = &needs.hooks_beside_signing {
            self.redirect_git_hooks(hooks, &mut environment)?;
        }
        Ok(environment)
    }

    fn plan(&self, rights: &Rights, listing: &Listing) -> Result<SandboxPlan> {
        let workspace = &*self.workspace;
        let needs = &rights.needs;

        // A checkout that cannot write a tracked code hook stops half-way. So those are left
        // writable for a git command that writes, and are checked after the run.
        let is_ignored = |hook: &_| listing.entries.get(hook).is_none_or(|entry| entry.is_ignored);
        let mut hooks = code_hooks(workspace, listing);
        hooks.retain(|hook| needs.git == GitDirAccess::Read || is_ignored(hook));
        let mut protected: Vec<_> = hooks.iter().map(|hook| workspace.absolute(hook)).collect();

        // Git cannot move or remove a mount. What it leaves there is for the guard to check.
        let is_in_the_way = |repository: &&Repository| {
            needs.moves_work_trees
                && needs.repository.as_ref().is_some_and(|own| own.holds(repository))
        };
        let repositories: Vec<_> =
            listing.repositories.values().filter(|repository| !is_in_the_way(repository)).collect();

        let mut writable = create_outside_paths(needs);
        writable.extend(needs.lfs_folder.clone());
        for repository in repositories.iter().copied() {
            let is_target = |target: &Repository| repository.top.starts_with(&target.top);
            if needs.git > GitDirAccess::Read
                && needs.repository.as_ref().map_or(rights.shimmed.is_none(), is_target)
            {
                writable.extend([repository.common_dir.clone(), repository.git_dir.clone()]);
            }
            // In a worktree or submodule `.git` is a file, which says where the git folder is.
            protected.extend(Some(repository.top.join(".git")).filter(|marker| !marker.is_dir()));
            protected.push(repository.common_dir.join("hooks"));
            protected.push(repository.git_dir.join("commondir"));
            if needs.git < GitDirAccess::Configure {
                protected.push(repository.common_dir.join("config"));
            }
        }

        let mut toolchains = rights.shimmed.clone().unwrap_or_default();
        if workspace.root().join(".pre-commit-config.yaml").exists() {
            toolchains.push("pre-commit".to_owned());
        }
        let mut plan = self.sandbox.plan(&Policy {
            workspace_access: Access::Writable,
            command: &rights.name,
            toolchains: &toolchains,
            writable,
            protected,
            network: rights.is_on_host_network,
            credentials: needs.credentials,
            may_sign: needs.signs(),
            ..workspace.read_only_policy(repositories)
        })?;

        if let Some(overlay) = &rights.overlay {
            plan.write_only_to(overlay);
        }
        // A toolchain may be installed under the temp folder, which commands do not share.
        for folder in rights.search_path.iter().filter_map(|bin| bin.parent()) {
            plan.keep_visible(folder);
        }
        // Git prunes a worktree that it cannot see.
        for worktree in listing.repositories.values().flat_map(Repository::linked_worktrees) {
            plan.keep_visible(&worktree);
        }
        Ok(plan)
    }
}

/// Returns the places to which a program installs. A mount needs them to exist, and if the runtime
/// cannot create one, the program goes without.
fn create_outside_paths(needs: &Needs) -> Vec<PathBuf> {
    for folder in &needs.outside_folders {
        let _ = create_private_folder(folder);
    }
    for file in &needs.outside_files {
        let _ = File::create_new(file);
    }
    [&needs.outside_folders[..], &needs.outside_files].concat()
}
