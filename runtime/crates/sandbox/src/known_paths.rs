//! Lists where toolchains and other programs keep their caches and logins.
//!
//! A path in these tables may begin with an environment variable, which [`expand_path`] fills in.

use std::path::{Path, PathBuf};

/// The toolchains' caches, which any command may write if it may write the workspace. Each comes
/// with the commands for which it is created if it is missing.
///
/// The toolchains' `bin` folders and configuration are not here, since the user's own shell would
/// run what a command left in those.
pub(crate) const TOOLCHAIN_CACHES: &[(&str, &[&str])] = &[
    ("$CARGO_HOME/registry", &["cargo"]),
    ("$CARGO_HOME/git", &["cargo"]),
    ("$CARGO_HOME/.package-cache", &[]),
    ("$CARGO_HOME/.package-cache-mutate", &[]),
    ("$CARGO_TARGET_DIR", &["cargo"]),
    ("$npm_config_cache", &["npm", "npx"]),
    ("$XDG_CACHE_HOME/node", &[]),
    ("$<caches>/node-gyp", &[]),
    ("$<caches>/yarn", &["yarn"]),
    ("$HOME/.yarn/berry", &["yarn"]),
    ("$<caches>/pnpm", &["pnpm"]),
    ("$<data>/pnpm/store", &["pnpm"]),
    ("$PNPM_HOME/store", &["pnpm"]),
    ("$XDG_STATE_HOME/pnpm", &["pnpm"]),
    ("$HOME/.bun/install/cache", &["bun"]),
    ("$DENO_DIR", &["deno"]),
    ("$PIP_CACHE_DIR", &["pip", "pip3"]),
    ("$UV_CACHE_DIR", &["uv"]),
    ("$<caches>/pypoetry", &["poetry"]),
    ("$<caches>/pdm", &["pdm"]),
    ("$GOCACHE", &["go"]),
    ("$GOMODCACHE", &["go"]),
    ("$GOPATH/pkg/sumdb", &["go"]),
    ("$HOME/.m2/repository", &["mvn", "mvnw"]),
    ("$HOME/.m2/wrapper", &["mvnw"]),
    ("$GRADLE_USER_HOME/caches", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/daemon", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/native", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/notifications", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/workers", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/.tmp", &["gradle", "gradlew"]),
    ("$GRADLE_USER_HOME/wrapper", &["gradlew"]),
    ("$NUGET_PACKAGES", &["dotnet"]),
    ("$XDG_DATA_HOME/NuGet", &["dotnet"]),
    ("$<caches>/composer", &["composer"]),
    ("$HOME/.bundle/cache", &["bundle"]),
    ("$HOME/.gem/specs", &[]),
    ("$XDG_DATA_HOME/gem/specs", &["gem"]),
    ("$XDG_CACHE_HOME/gem", &["gem"]),
    ("$<caches>/org.swift.swiftpm", &["swift"]),
    ("$CCACHE_DIR", &[]),
    ("$HOME/.ccache", &[]),
    (by_system("$<caches>/sccache", "$<caches>/Mozilla.sccache", "$<caches>/Mozilla/sccache"), &[]),
    ("$<caches>/golangci-lint", &[]),
    ("$PRE_COMMIT_HOME", &["pre-commit"]),
];

/// The path that each variable in these tables stands for when it is not set.
const VARIABLE_DEFAULTS: &[(&str, &str)] = &[
    ("CARGO_HOME", "$HOME/.cargo"),
    ("npm_config_cache", "$HOME/.npm"),
    // These three are the system's own folders, which many programs use in place of XDG's.
    ("<caches>", by_system("$XDG_CACHE_HOME", "$HOME/Library/Caches", "$LOCALAPPDATA")),
    ("<settings>", by_system("$XDG_CONFIG_HOME", "$HOME/Library/Application Support", "$APPDATA")),
    ("<data>", by_system("$XDG_DATA_HOME", "$HOME/Library", "$LOCALAPPDATA")),
    ("XDG_CACHE_HOME", "$HOME/.cache"),
    ("XDG_CONFIG_HOME", "$HOME/.config"),
    ("XDG_DATA_HOME", "$HOME/.local/share"),
    ("XDG_STATE_HOME", "$HOME/.local/state"),
    ("CCACHE_DIR", "$<caches>/ccache"),
    ("CLAUDE_CONFIG_DIR", "$HOME/.claude"),
    ("CODEX_HOME", "$HOME/.codex"),
    ("COPILOT_HOME", "$HOME/.copilot"),
    ("GEMINI_CLI_HOME", "$HOME"),
    ("DENO_DIR", "$<caches>/deno"),
    ("GNUPGHOME", "$HOME/.gnupg"),
    ("NUGET_PACKAGES", "$HOME/.nuget/packages"),
    ("PIP_CACHE_DIR", "$<caches>/pip"),
    ("PRE_COMMIT_HOME", "$XDG_CACHE_HOME/pre-commit"),
    ("UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"),
    ("UV_PYTHON_INSTALL_DIR", "$XDG_DATA_HOME/uv/python"),
    ("UV_TOOL_DIR", "$XDG_DATA_HOME/uv/tools"),
    ("UV_TOOL_BIN_DIR", "$XDG_BIN_HOME"),
    ("XDG_BIN_HOME", "$HOME/.local/bin"),
    ("CARGO_INSTALL_ROOT", "$CARGO_HOME"),
    ("GOBIN", "$GOPATH/bin"),
    ("GOCACHE", "$<caches>/go-build"),
    ("GOPATH", "$HOME/go"),
    ("GOMODCACHE", "$GOPATH/pkg/mod"),
    ("GRADLE_USER_HOME", "$HOME/.gradle"),
];

/// The credentials, and the sockets of powerful services, that are hidden whatever the command.
pub(crate) const ALWAYS_HIDDEN: &[&str] = &[
    "$HOME/.ssh",
    "$HOME/.gnupg",
    "$GNUPGHOME",
    "$HOME/.aws",
    "$HOME/.azure",
    "$HOME/.oci",
    "$HOME/.kube",
    "$HOME/.docker",
    "$HOME/.vault-token",
    "$HOME/.terraform.d/credentials.tfrc.json",
    "$HOME/.password-store",
    "$HOME/.local/share/keyrings",
    "$HOME/Library/Cookies",
    "$XDG_CONFIG_HOME/gcloud",
    "$<settings>/doctl",
    // These are the logins of coding agents.
    "$CLAUDE_CONFIG_DIR/.credentials.json",
    "$HOME/.claude.json",
    "$CODEX_HOME/auth.json",
    "$GEMINI_CLI_HOME/.gemini/oauth_creds.json",
    "$GEMINI_CLI_HOME/.gemini/mcp-oauth-tokens.json",
    "$GEMINI_CLI_HOME/.gemini/.env",
    "$COPILOT_HOME/config.json",
    "$XDG_CONFIG_HOME/github-copilot",
    "$XDG_CONFIG_HOME/cursor/auth.json",
    "$XDG_DATA_HOME/opencode/auth.json",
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
pub(crate) const GIT_CREDENTIALS: &[&str] = &[
    "$HOME/.git-credentials",
    "$HOME/.netrc",
    "$XDG_CONFIG_HOME/git/credentials",
    "$XDG_CONFIG_HOME/gh",
    "$XDG_CONFIG_HOME/glab-cli",
    "$HOME/Library/Application Support/glab-cli",
    "$XDG_CACHE_HOME/git/credential",
    "$HOME/.git-credential-cache",
    "$HOME/Library/Keychains",
    "$HOME/.ssh/config",
    "$HOME/.ssh/known_hosts",
    "$SSH_AUTH_SOCK",
];

/// The files that name a package registry and may hold a token for it, each with the commands that
/// read it.
pub(crate) const REGISTRY_CONFIGURATION: &[(&str, &[&str])] = &[
    ("$HOME/.npmrc", &["npm", "npx", "pnpm", "yarn", "bun", "deno"]),
    ("$HOME/.yarnrc.yml", &["yarn"]),
    ("$HOME/.pypirc", &["python", "python3", "uv", "poetry", "pdm", "twine"]),
    ("$<settings>/pypoetry/auth.toml", &["poetry"]),
    ("$CARGO_HOME/credentials", &["cargo"]),
    ("$CARGO_HOME/credentials.toml", &["cargo"]),
    ("$HOME/.gem/credentials", &["bundle", "rake", "gem"]),
    ("$XDG_DATA_HOME/gem/credentials", &["bundle", "rake", "gem"]),
    ("$XDG_DATA_HOME/uv/credentials", &["uv"]),
    ("$HOME/.m2/settings-security.xml", &["mvn"]),
    ("$HOME/.composer/auth.json", &["composer"]),
    ("$XDG_CONFIG_HOME/composer/auth.json", &["composer"]),
];

/// The settings files that a toolchain needs for its mirrors, but that may also hold a login. Each
/// comes with the commands that read it, which alone get it with the login in it.
pub(crate) const MIXED_CONFIGURATION: &[(&str, &[&str])] = &[
    ("$XDG_CONFIG_HOME/pip/pip.conf", &["pip", "pip3"]),
    ("$HOME/Library/Application Support/pip/pip.conf", &["pip", "pip3"]),
    ("$HOME/.pip/pip.conf", &["pip", "pip3"]),
    ("$XDG_CONFIG_HOME/uv/uv.toml", &["uv"]),
    ("$HOME/.yarnrc", &["yarn"]),
    ("$HOME/.bunfig.toml", &["bun"]),
    ("$HOME/.bundle/config", &["bundle"]),
    ("$HOME/.m2/settings.xml", &["mvn"]),
    ("$GRADLE_USER_HOME/gradle.properties", &["gradle"]),
    ("$HOME/.nuget/NuGet/NuGet.Config", &["dotnet"]),
];

/// What git needs in order to have an agent sign. The private keys stay with the agent.
pub(crate) const SIGNING_PATHS: &[&str] =
    &["$SSH_AUTH_SOCK", "$GNUPGHOME", "$XDG_RUNTIME_DIR/gnupg"];

/// Returns the user's public SSH keys, by which ssh and git pick a key among the agent's.
pub(crate) fn public_ssh_keys() -> Vec<PathBuf> {
    let mut files = expand_path("$HOME/.ssh").map(|folder| files_in(&folder)).unwrap_or_default();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "pub"));
    files
}

/// Returns the files that the system's ssh configuration includes. ssh refuses them unless they
/// belong to root or to the user, and in a user namespace root's files belong to nobody.
pub(crate) fn included_ssh_configuration() -> Vec<PathBuf> {
    let mut files = files_in(Path::new("/etc/ssh/ssh_config.d"));
    files.push("/etc/crypto-policies/back-ends/openssh.config".into());
    files
}

/// Fills in the variable at the start of a path such as `$CARGO_HOME/bin`. Returns `None` if the
/// variable has neither an absolute path as its value nor a default.
pub fn expand_path(pattern: &str) -> Option<PathBuf> {
    let Some(pattern) = pattern.strip_prefix('$') else {
        return Some(pattern.into());
    };
    let (variable, rest) = pattern.split_once('/').unwrap_or((pattern, ""));

    let value = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let mut path = value.or_else(|| default_path_of(variable))?;
    path.extend(Path::new(rest));
    Some(path)
}

const fn by_system(
    linux: &'static str,
    macos: &'static str,
    windows: &'static str,
) -> &'static str {
    if cfg!(target_os = "macos") {
        macos
    } else if cfg!(windows) {
        windows
    } else {
        linux
    }
}

fn default_path_of(variable: &str) -> Option<PathBuf> {
    if variable == "HOME" {
        return std::env::home_dir();
    }
    let (_, pattern) = VARIABLE_DEFAULTS.iter().find(|(name, _)| *name == variable)?;
    expand_path(pattern)
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
