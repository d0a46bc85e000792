//! Which paths a command may write and which it must not see.

use std::path::{Path, PathBuf};

use workgate_base::config::{Home, Settings, create_private_folder};

use super::{Access, SandboxPlan};

/// Toolchains' caches and the commands that need them. Their `bin` folders and configuration are
/// not here, since the user's own shell would run what a command left in those.
const CACHES: &[(&str, &[&str])] = &[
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

/// What a variable in these tables stands for when it is not set.
const DEFAULTS: &[(&str, &str)] = &[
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

/// Files that name a package registry and may hold a token for it, and who reads them.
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

/// What an approved command gets to prove who the user is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Credentials {
    #[default]
    None,
    /// The SSH agent and the credential helper's files; never the keys themselves.
    Git,
    /// The command's own registry configuration.
    Registry,
}

/// The rights that one process is to have, from which its [`SandboxPlan`] is worked out.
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
    pub git_access: Access,
    /// Paths that stay read-only although they lie in a writable folder.
    pub protected: Vec<PathBuf>,
    pub network: bool,
    pub credentials: Credentials,
}

impl Policy<'_> {
    pub(super) fn plan(&self, home: &Home, temp: PathBuf) -> SandboxPlan {
        let settings = self.settings;
        let mut plan = SandboxPlan::new(temp, self.network);

        self.hide_credentials(&mut plan);
        if self.workspace_access == Access::Writable {
            self.open_caches(&mut plan);
            for path in &settings.writable_path {
                plan.add(&path.0, Access::Writable);
            }
        }
        for path in &settings.readable_path {
            plan.add(&path.0, Access::ReadOnly);
        }

        // Parts of a repository may lie outside the workspace, in a temp folder that is replaced.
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

    fn hide_credentials(&self, plan: &mut SandboxPlan) {
        let shown_if = |is_shown| if is_shown { Access::ReadOnly } else { Access::Hidden };

        for path in ALWAYS_HIDDEN.iter().filter_map(|path| expand(path)) {
            plan.add(path, Access::Hidden);
        }
        for path in GIT_CREDENTIALS.iter().filter_map(|path| expand(path)) {
            plan.add(path, shown_if(self.credentials == Credentials::Git));
        }
        for (path, readers) in REGISTRY_CONFIGURATION {
            let is_own =
                self.credentials == Credentials::Registry && readers.contains(&self.command);
            if let Some(path) = expand(path) {
                plan.add(path, shown_if(is_own));
            }
        }
    }

    fn open_caches(&self, plan: &mut SandboxPlan) {
        for (path, users) in CACHES {
            let Some(path) = expand(path) else { continue };
            if users.contains(&self.command) {
                // The command could not make it below a read-only parent. Nor may we, perhaps.
                let _ = create_private_folder(&path);
            }
            plan.add(path, Access::Writable);
        }
    }
}

/// A path from the tables above; `None` when its variable has no value.
fn expand(pattern: &str) -> Option<PathBuf> {
    let Some(pattern) = pattern.strip_prefix('$') else {
        return Some(pattern.into());
    };
    let (name, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    let set = std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let default = || match name {
        "HOME" => std::env::home_dir(),
        _ => expand(DEFAULTS.iter().find(|(known, _)| *known == name)?.1),
    };
    let mut path = set.or_else(default)?;
    path.extend(Path::new(rest));
    Some(path)
}
