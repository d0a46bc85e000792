//! Decides which paths a command may write, and which it must not see.
//!
//! A path in the tables below may begin with an environment variable, which [`expand_path`] fills
//! in.

use std::path::{Path, PathBuf};

use workgate_base::config::{Home, Settings, create_private_folder};

use super::{Access, SandboxPlan};

/// The toolchains' caches, which any command may write if it may write the workspace. Each comes
/// with the commands for which it is created if it is missing.
///
/// The toolchains' `bin` folders and configuration are not here, since the user's own shell would
/// run what a command left in those.
const TOOLCHAIN_CACHES: &[(&str, &[&str])] = &[
    ("$CARGO_HOME/registry", &["cargo"]),
    ("$CARGO_HOME/git", &["cargo"]),
    ("$CARGO_HOME/.package-cache", &[]),
    ("$CARGO_HOME/.package-cache-mutate", &[]),
    ("$npm_config_cache", &["npm", "npx"]),
    ("$XDG_CACHE_HOME/node", &[]),
    ("$XDG_CACHE_HOME/node-gyp", &[]),
    ("$XDG_CACHE_HOME/yarn", &["yarn"]),
    ("$HOME/.yarn/berry/cache", &[]),
    ("$XDG_CACHE_HOME/pnpm", &["pnpm"]),
    ("$HOME/.local/share/pnpm/store", &["pnpm"]),
    ("$HOME/.bun/install/cache", &["bun"]),
    ("$XDG_CACHE_HOME/deno", &["deno"]),
    ("$XDG_CACHE_HOME/pip", &["pip", "pip3"]),
    ("$XDG_CACHE_HOME/uv", &["uv"]),
    ("$XDG_CACHE_HOME/pypoetry", &["poetry"]),
    ("$XDG_CACHE_HOME/pdm", &["pdm"]),
    ("$GOCACHE", &["go"]),
    ("$GOMODCACHE", &["go"]),
    ("$GOPATH/pkg/sumdb", &["go"]),
    ("$HOME/.m2/repository", &["mvn", "mvnw"]),
    ("$HOME/.m2/wrapper", &["mvnw"]),
    ("$GRADLE_USER_HOME/caches", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/daemon", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/native", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/notifications", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/.tmp", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/wrapper", &["gradlew"]),
    ("$HOME/.nuget/packages", &["dotnet"]),
    ("$XDG_CACHE_HOME/composer", &["composer"]),
    ("$HOME/.bundle/cache", &["bundle"]),
    ("$XDG_CACHE_HOME/org.swift.swiftpm", &["swift"]),
    ("$XDG_CACHE_HOME/ccache", &[]),
    ("$XDG_CACHE_HOME/sccache", &[]),
];

/// The path that each variable in these tables stands for when it is not set.
const VARIABLE_DEFAULTS: &[(&str, &str)] = &[
    ("CARGO_HOME", "$HOME/.cargo"),
    ("npm_config_cache", "$HOME/.npm"),
    (
        "XDG_CACHE_HOME",
        if cfg!(target_os = "macos") { "$HOME/Library/Caches" } else { "$HOME/.cache" },
    ),
    ("XDG_CONFIG_HOME", "$HOME/.config"),
    ("GOCACHE", "$XDG_CACHE_HOME/go-build"),
    ("GOPATH", "$HOME/go"),
    ("GOMODCACHE", "$GOPATH/pkg/mod"),
    ("GRADLE_USER_HOME", "$HOME/.gradle"),
];

/// The credentials, and the sockets of powerful services, that are hidden whatever the command.
const ALWAYS_HIDDEN: &[&str] = &[
    "$HOME/.ssh",
    "$HOME/.gnupg",
    "$HOME/.aws",
    "$HOME/.azure",
    "$HOME/.oci",
    "$HOME/.kube",
    "$HOME/.docker",
    "$HOME/.vault-token",
    "$HOME/.terraform.d/credentials.tfrc.json",
    "$HOME/.password-store",
    "$HOME/.local/share/keyrings",
    "$HOME/Library/Keychains",
    "$XDG_CONFIG_HOME/gcloud",
    "$XDG_CONFIG_HOME/doctl",
    // Whoever reaches the display or the session bus can click Allow.
    "$HOME/.Xauthority",
    "$XAUTHORITY",
    "$XDG_RUNTIME_DIR",
    "/run/user",
    "/run/dbus",
    "/run/docker",
    "/run/docker.sock",
    "/run/containerd",
    "/run/podman",
    "/run/systemd/private",
];

/// The paths that git needs in order to log in to a remote. They are hidden unless the command gets
/// [`Credentials::Git`].
const GIT_CREDENTIALS: &[&str] = &[
    "$HOME/.git-credentials",
    "$HOME/.netrc",
    "$XDG_CONFIG_HOME/git/credentials",
    "$XDG_CONFIG_HOME/gh",
    "$XDG_CONFIG_HOME/glab-cli",
    "$XDG_CACHE_HOME/git/credential",
    "$HOME/.git-credential-cache",
    "$HOME/.ssh/config",
    "$HOME/.ssh/known_hosts",
    "$SSH_AUTH_SOCK",
];

/// The files that name a package registry and may hold a token for it, each with the commands that
/// read it.
const REGISTRY_CONFIGURATION: &[(&str, &[&str])] = &[
    ("$HOME/.npmrc", &["npm", "npx", "pnpm", "yarn", "bun", "deno"]),
    ("$HOME/.yarnrc.yml", &["yarn"]),
    ("$HOME/.pypirc", &["python", "python3", "uv", "poetry", "pdm"]),
    ("$XDG_CONFIG_HOME/pypoetry/auth.toml", &["poetry"]),
    ("$CARGO_HOME/credentials", &["cargo"]),
    ("$CARGO_HOME/credentials.toml", &["cargo"]),
    ("$HOME/.gem/credentials", &["bundle", "rake"]),
    ("$XDG_CONFIG_HOME/composer/auth.json", &["composer"]),
];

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
    /// The top folders of the git work trees that overlap the workspace.
    pub work_trees: Vec<PathBuf>,
    /// The folders in which those repositories keep their data.
    pub git_folders: Vec<PathBuf>,
    /// The access to `git_folders`.
    pub git_access: Access,
    /// Paths that stay read-only although they lie in a writable folder.
    pub protected: Vec<PathBuf>,
    /// Whether the process may reach the host's network.
    pub network: bool,
    pub credentials: Credentials,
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
            plan.add(&path.0, Access::ReadOnly);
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
            plan.add(git_folder, self.git_access);
        }
        for path in &self.protected {
            plan.protect(path);
        }

        for path in &settings.hidden_path {
            plan.add(&path.0, Access::Hidden);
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
        for (path, readers) in REGISTRY_CONFIGURATION {
            let may_read =
                self.credentials == Credentials::Registry && readers.contains(&self.command);
            if let Some(path) = expand_path(path) {
                plan.add(path, readable_if(may_read));
            }
        }
    }

    fn make_caches_writable(&self, plan: &mut SandboxPlan) {
        for (path, commands) in TOOLCHAIN_CACHES {
            let Some(path) = expand_path(path) else { continue };
            if commands.contains(&self.command) {
                // The command could not create its cache below a read-only parent. If the runtime
                // cannot either, the command goes without.
                let _ = create_private_folder(&path);
            }
            plan.add(path, Access::Writable);
        }
    }
}

/// Fills in the variable at the start of a path from the tables above. Returns `None` if the
/// variable has neither an absolute path as its value nor a default.
fn expand_path(pattern: &str) -> Option<PathBuf> {
    let Some(pattern) = pattern.strip_prefix('$') else {
        return Some(pattern.into());
    };
    let (variable, rest) = pattern.split_once('/').unwrap_or((pattern, ""));

    let value = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let mut path = value.or_else(|| default_path_of(variable))?;
    path.extend(Path::new(rest));
    Some(path)
}

fn default_path_of(variable: &str) -> Option<PathBuf> {
    if variable == "HOME" {
        return std::env::home_dir();
    }
    let (_, pattern) = VARIABLE_DEFAULTS.iter().find(|(name, _)| *name == variable)?;
    expand_path(pattern)
}
