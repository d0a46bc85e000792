//! Works out what a program needs beyond the lowest rights.

use std::path::PathBuf;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_base::host::HostPattern;
use workgate_base::risk::Category;
use workgate_base::wording;
use workgate_sandbox::{Credentials, Environment, LaunchSpec, PendingProcess, expand_path};
use workgate_workspace::Repository;

use super::Commands;
use super::preparation::PreparedCommand;
use super::registries::Registries;
use crate::approval::Permit;
use crate::approval::risk::OutsidePath;
use crate::approval::risk::git::{self, GitDirAccess};

/// How long a toolchain has to say where it installs.
const QUERY_TIMEOUT: Duration = Duration::from_secs(5);

/// The needs of a program are what it gets once it has a permit. The default is the lowest rights.
#[derive(Clone, Default)]
pub struct Needs {
    /// The access to `.git`. Any program other than the user's own git may only read.
    pub git: GitDirAccess,
    /// The repository to which that access applies, along with those inside it.
    pub repository: Option<Repository>,
    /// Whether git may move or remove the work trees inside that repository.
    pub moves_work_trees: bool,
    /// The folder of Git LFS, to which git adds even when it only reads.
    pub lfs_folder: Option<PathBuf>,
    /// The folder of the repository's hooks, if git is going to sign. They are kept from the key.
    pub hooks_beside_signing: Option<PathBuf>,
    pub credentials: Credentials,
    pub registries: Registries,
    /// The places outside the workspace to which the program installs.
    pub outside_folders: Vec<PathBuf>,
    pub outside_files: Vec<PathBuf>,
}

impl Commands {
    pub(super) fn needs_of(&self, prepared: &PreparedCommand, context: &CallContext) -> Needs {
        let name = prepared.acting_program();
        let findings = &prepared.assessment.findings;
        let mut needs = Needs::default();
        if name != "git" && findings.is_empty() {
            return needs;
        }

        let is_users_own = self.is_users_own(&prepared.program);
        if is_users_own && findings.iter().any(|finding| finding.contacts_own_service(name)) {
            needs.credentials =
                if name == "git" { Credentials::Git } else { Credentials::Registry };
        }
        if prepared.confinement.has_proxy(&self.workspace) {
            needs.registries = self.registries_of(prepared);
        }
        if is_users_own && name == "git" {
            self.add_needs_of_git(&mut needs, prepared, context);
        }

        for path in findings.iter().flat_map(|finding| finding.writes) {
            match path {
                OutsidePath::Folder(pattern) => needs.outside_folders.extend(expand_path(pattern)),
                OutsidePath::File(pattern) => needs.outside_files.extend(expand_path(pattern)),
                OutsidePath::PrintedBy(words) => {
                    needs.outside_folders.extend(self.folder_printed_by(words, prepared, context));
                }
            }
        }
        needs.outside_folders.retain(|folder| !folder.starts_with(self.workspace.root()));
        needs
    }

    fn add_needs_of_git(
        &self,
        needs: &mut Needs,
        prepared: &PreparedCommand,
        context: &CallContext,
    ) {
        let line = prepared.command_line();
        needs.git = git::required_access(line).unwrap_or(GitDirAccess::Write);
        needs.repository = prepared.repository_of_git(&self.workspace);
        needs.moves_work_trees = git::moves_work_trees(line);

        let uses_network = needs.credentials == Credentials::Git;
        if uses_network {
            let urls = line.operands(1).filter(|word| git::is_remote_url(word));
            let hosts = urls.filter_map(HostPattern::of_url);
            needs.registries.named.extend(hosts.map(|host| (host, "the command".to_owned())));
        }
        let Some(repository) = needs.repository.clone() else { return };
        let git = self.file_list.git(&repository, context);

        if uses_network && needs.registries.named.is_empty() {
            let urls = git.remote_urls();
            needs.registries.own.extend(urls.iter().filter_map(|url| HostPattern::of_url(url)));
            needs.registries.own.dedup();
        }
        // Only the shim of `ssh` leads it to the proxy.
        needs.registries.has_own_transport = uses_network
            && git.ssh_command().is_some_and(|line| line.split_whitespace().next() != Some("ssh"));

        let lfs_folder = repository.common_dir.join("lfs");
        needs.lfs_folder = (git::runs_filters(line) && lfs_folder.is_dir()).then_some(lfs_folder);

        // Only shims can run the hooks apart from git.
        if let Some(setting) = git::signing_setting(line).filter(|_| prepared.confinement.has_shims)
            && (git::has_signing_option(line) || git.is_enabled(setting))
        {
            needs.hooks_beside_signing = Some(git.hooks_folder());
        }
    }

    /// Says what a program gets once it is approved, in phrases that follow "it".
    pub(super) fn describe_rights(&self, prepared: &PreparedCommand) -> Vec<String> {
        let Needs { registries, outside_folders, .. } = &prepared.needs;
        let mut phrases = Vec::new();
        if !prepared.folder.starts_with(self.workspace.root()) {
            phrases.push(format!("runs in {}", prepared.folder.display()));
        }
        if let Ok(path) = prepared.program.strip_prefix(self.workspace.root()) {
            phrases.push(format!("runs the project's own {}, without your logins", path.display()));
        }

        if prepared.needs_whole_network(prepared.confinement.has_proxy(&self.workspace)) {
            phrases.push("has the network".to_owned());
        } else if !registries.own.is_empty() {
            phrases.push(format!(
                "reaches {}, and asks for any other host",
                wording::list(&registries.own)
            ));
        }
        for (host, place) in &registries.named {
            phrases.push(format!("reaches {host}, which only {place} names"));
        }

        for folder in outside_folders {
            phrases.push(format!("writes to {}, which undo does not cover", folder.display()));
        }
        if git::subcommand(prepared.command_line()) == Some("config")
            && !(self.keeps_setting(prepared)
                && git::stored_setting(prepared.command_line()).is_some())
        {
            phrases.push(
                "has any setting that is not known to be harmless set aside afterwards".to_owned(),
            );
        }
        phrases
    }

    /// Asks one of the user's own programs for a folder, in a sandbox where it can only read.
    fn folder_printed_by(
        &self,
        words: &[String],
        prepared: &PreparedCommand,
        context: &CallContext,
    ) -> Option<PathBuf> {
        let program = self.find_program(&words[0], &prepared.request.cwd).ok();
        let mut environment = Environment::inherited(&[]);
        environment.set_path(&self.own_search_path());
        let launch = LaunchSpec {
            program: program.filter(|program| self.is_users_own(program))?.into(),
            args: words[1..].iter().map(Into::into).collect(),
            cwd: self.workspace.absolute(&prepared.request.cwd).into(),
            environment,
        };

        let plan = self.sandbox.plan(&self.workspace.read_only_policy([])).ok()?;
        let process = self.sandbox.spawn(
            &self.workspace.settings,
            launch,
            plan,
            PendingProcess::piped().ok()?,
        );
        let output = process.ok()?.collect_output(&context.within(QUERY_TIMEOUT)).ok()?;
        let folder = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end());
        folder.is_absolute().then_some(folder)
    }
}

impl Needs {
    pub fn signs(&self) -> bool {
        self.hooks_beside_signing.is_some()
    }
}

impl PreparedCommand {
    /// Returns the name of the program whose caches and login apply. For `python -m pip` that is
    /// pip, unless Python would find one in the working folder.
    pub fn acting_program(&self) -> &str {
        let line = self.command_line();
        let is_pip = line.program() == "python"
            && line.0[1..].starts_with(&["-m".to_owned(), "pip".to_owned()])
            && !["pip", "pip.py"].iter().any(|name| self.folder.join(name).exists());
        if is_pip { "pip" } else { line.program() }
    }

    /// Takes away the hosts that only the project or the command names, if a lasting rule has kept
    /// anybody from seeing them. Each is then asked about when it is reached.
    pub fn narrow_to(&mut self, permit: &Permit) {
        if permit.is_by_lasting_rule() {
            self.needs.registries.named.clear();
        }
    }

    /// Whether the program gets all of the host's network when it is approved, and not only some
    /// hosts.
    pub fn needs_whole_network(&self, has_proxy: bool) -> bool {
        self.risk.has(Category::NetworkAccess)
            && (!has_proxy || self.request.wants_network || self.needs.registries.evade_proxy())
    }
}
