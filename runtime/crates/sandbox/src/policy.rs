//! Decides which paths a command may write, and which it must not see.

use std::path::{Path, PathBuf};

use workgate_base::config::{Home, Settings, create_private_folder};

use super::known_paths::{
    self, ALWAYS_HIDDEN, GIT_CREDENTIALS, MIXED_CONFIGURATION, REGISTRY_CONFIGURATION,
    SIGNING_PATHS, TOOLCHAIN_CACHES, expand_path,
};
use super::logins::without_logins;
use super::{Access, SandboxPlan};

/// This says which of the user's credentials an approved command may read, to prove who the user
/// is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Credentials {
    #[default]
    None,
    /// The command gets the SSH agent and the credential helper's files, but never the SSH keys
    /// themselves.
    Git,
    /// The command gets its own registry configuration, such as `.npmrc` for npm.
    Registry,
}

/// A policy states the rights that one process is to have. Its [`SandboxPlan`] is worked out from
/// them.
pub struct Policy<'a> {
    pub settings: &'a Settings,
    pub workspace_root: &'a Path,
    pub workspace_access: Access,
    /// The name of the command, which selects caches and registry configuration.
    pub command: &'a str,
    /// The programs that it may start, whose caches are created too if they are missing.
    pub toolchains: &'a [String],
    /// The top folders of the git work trees that overlap the workspace.
    pub work_trees: Vec<PathBuf>,
    /// The folders in which those repositories keep their data.
    pub git_folders: Vec<PathBuf>,
    /// Further paths that the process may write, such as some of `git_folders`.
    pub writable: Vec<PathBuf>,
    /// Paths that stay read-only although they lie in a writable folder.
    pub protected: Vec<PathBuf>,
    /// Whether the process may reach the host's network.
    pub network: bool,
    pub credentials: Credentials,
    /// Whether the process reaches the agents that sign with the user's keys.
    pub may_sign: bool,
}

impl Policy<'_> {
    /// Turns the policy into rules. Their order matters, since a later rule for a path replaces an
    /// earlier one.
    pub(super) fn plan(&self, home: &Home, temp_folder: PathBuf) -> SandboxPlan {
        let settings = self.settings;
        let mut plan = SandboxPlan::new(temp_folder, self.network);

        self.add_credential_rules(&mut plan);
        if self.workspace_access == Access::Writable {
            self.make_caches_writable(&mut plan);
            for path in &settings.writable_path {
                plan.add(&path.0, Access::Writable);
            }
        }
        for path in &settings.readable_path {
            plan.impose(&path.0, Access::ReadOnly);
        }

        // A work tree outside the workspace needs a rule of its own, because it may lie in the
        // system's temp folder, which the sandbox replaces.
        for work_tree in &self.work_trees {
            if !work_tree.starts_with(self.workspace_root) {
                plan.add(work_tree, Access::ReadOnly);
            }
        }
        plan.add(self.workspace_root, self.workspace_access);
        for git_folder in &self.git_folders {
            plan.add(git_folder, Access::ReadOnly);
        }
        for path in &self.writable {
            plan.add(path, Access::Writable);
        }
        for path in &self.protected {
            plan.protect(path);
        }

        for path in &settings.hidden_path {
            plan.impose(&path.0, Access::Hidden);
        }
        plan.add(home.path(), Access::Hidden);
        plan
    }

    fn add_credential_rules(&self, plan: &mut SandboxPlan) {
        let readable_if = |is_readable| if is_readable { Access::ReadOnly } else { Access::Hidden };

        for path in ALWAYS_HIDDEN.iter().filter_map(|path| expand_path(path)) {
            plan.add(path, Access::Hidden);
        }
        for path in GIT_CREDENTIALS.iter().filter_map(|path| expand_path(path)) {
            plan.add(path, readable_if(self.credentials == Credentials::Git));
        }

        let may_read = |readers: &[&str]| {
            self.credentials == Credentials::Registry && readers.contains(&self.command)
        };
        for (path, readers) in REGISTRY_CONFIGURATION {
            if let Some(path) = expand_path(path) {
                plan.add(path, readable_if(may_read(readers)));
            }
        }
        for (path, readers) in MIXED_CONFIGURATION {
            let Some(path) = expand_path(path).filter(|_| !may_read(readers)) else { continue };
            let Ok(bytes) = std::fs::read(&path) else { continue };
            let text = String::from_utf8_lossy(&bytes);
            let harmless = without_logins(&text);
            if harmless != text {
                plan.add(&path, Access::Hidden);
                plan.replace(&path, harmless);
            }
        }

        if self.may_sign {
            for path in SIGNING_PATHS.iter().filter_map(|path| expand_path(path)) {
                plan.add(&path, Access::ReadOnly);
                plan.add(path.join("private-keys-v1.d"), Access::Hidden);
            }
        }
        if self.may_sign || self.credentials == Credentials::Git {
            for key in known_paths::public_ssh_keys() {
                plan.add(key, Access::ReadOnly);
            }
        }
        if self.network || self.credentials == Credentials::Git {
            for file in known_paths::included_ssh_configuration() {
                if let Ok(text) = std::fs::read_to_string(&file) {
                    plan.replace(&file, text);
                }
            }
        }
    }

    fn make_caches_writable(&self, plan: &mut SandboxPlan) {
        for (path, commands) in TOOLCHAIN_CACHES {
            let Some(path) = expand_path(path) else { continue };
            let is_used = |name: &&str| {
                *name == self.command || self.toolchains.iter().any(|own| own == name)
            };
            if commands.iter().any(is_used) && !path.exists() {
                // The command could not create its cache below a read-only parent. If the runtime
                // cannot either, the command goes without.
                let _ = create_private_folder(&path);
            }
            plan.add(path, Access::Writable);
        }
    }
}
