//! Finds the hosts that a package manager would fetch from. `registries.toml` says where each one
//! is configured.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use workgate_base::host::HostPattern;
use workgate_base::risk::Category;
use workgate_sandbox::{Environment, expand_path};

use super::Commands;
use super::lookup::folders_up_from;
use super::preparation::PreparedCommand;

/// A settings file is far smaller than this, and a file that is not is passed over.
const MAX_SETTINGS_BYTES: u64 = 1 << 20;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("registries.toml")).expect("a test reads the table")
});

/// Matches a line that is no comment and sets a registry, in any toolchain's format.
static REGISTRY_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^[^#;]*((?i:registry|index|mirror)|\bsource\b|\burl\b|find-links|GOPROXY|repository ?=)|^\s*-[if]? ";
    Regex::new(pattern).expect("the pattern is valid")
});

static URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:https?|ssh)://[^\s"'<>,|/]+"#).expect("the pattern is valid")
});

/// The registries of a program are the hosts that it reaches once it is approved.
#[derive(Clone, Default)]
pub struct Registries {
    /// Those that the toolchain or the user's own settings name.
    pub own: Vec<HostPattern>,
    /// Those that only the project or the command names, each with where it does.
    pub named: Vec<(HostPattern, String)>,
    /// Whether the program connects through another, which knows nothing of the proxy.
    pub has_own_transport: bool,
    /// Whether the program never sends a request for "localhost" to a proxy.
    evades_proxy_for_loopback: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    toolchain: Vec<Toolchain>,
}

/// The head of `registries.toml` explains the fields. The strings hold words, separated by spaces.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Toolchain {
    programs: String,
    hosts: Vec<HostPattern>,
    variables: String,
    user_files: Vec<String>,
    project_files: Vec<String>,
    sets: BTreeMap<String, String>,
    folder_variables: String,
    folder: Vec<String>,
    evades_proxy_for_loopback: bool,
}

impl Commands {
    pub(super) fn registries_of(&self, prepared: &PreparedCommand) -> Registries {
        let mut registries = Registries::default();
        let folders = folders_up_from(&self.workspace, &prepared.request.cwd);
        let toolchains: Vec<_> = prepared.toolchains().collect();

        for toolchain in &toolchains {
            let values = toolchain.variables().filter_map(|name| std::env::var(name).ok());
            let files = toolchain.user_files.iter().filter_map(|file| expand_path(file));
            let texts: Vec<_> = values.chain(files.map(|file| registry_lines(&file))).collect();

            for host in toolchain.hosts.iter().cloned().chain(hosts_in(&texts.join("\n"))) {
                if !registries.own.contains(&host) {
                    registries.own.push(host);
                }
            }
        }

        for toolchain in &toolchains {
            registries.add_named(&prepared.request.line(), "the command");
            for pattern in &toolchain.project_files {
                for file in folders.iter().flat_map(|folder| files_matching(folder, pattern)) {
                    let name = file.strip_prefix(self.workspace.root()).unwrap_or(&file);
                    let place = format!("the project's {}", name.display());
                    registries.add_named(&registry_lines(&file), &place);
                }
            }
        }

        registries.evades_proxy_for_loopback =
            toolchains.iter().any(|toolchain| toolchain.evades_proxy_for_loopback);
        registries
    }
}

impl PreparedCommand {
    /// Returns the toolchains of the programs that the command has fetch or publish.
    pub fn toolchains(&self) -> impl Iterator<Item = &'static Toolchain> {
        let findings = self.assessment.findings.iter();
        let fetching =
            findings.filter(|finding| finding.categories.contains(&Category::NetworkAccess));
        let programs: Vec<_> = fetching.filter_map(|finding| finding.program.as_deref()).collect();
        let table: &'static Table = &TABLE;
        table.toolchain.iter().filter(move |toolchain| {
            toolchain.programs.split(' ').any(|name| programs.contains(&name))
        })
    }
}

impl Toolchain {
    /// Sets the variables that an install needs in order to act as it does in a terminal.
    pub fn set_up(&self, environment: &mut Environment) {
        for (name, value) in &self.sets {
            environment.set(name, value);
        }
        if let Some(folder) = self.folder.iter().find_map(|pattern| expand_path(pattern)) {
            for name in self.folder_variables.split(' ') {
                environment.set(name, &folder);
            }
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.variables.split_whitespace()
    }
}

impl Registries {
    /// Whether the program could not reach one of them through the proxy.
    pub fn evade_proxy(&self) -> bool {
        self.has_own_transport
            || (self.evades_proxy_for_loopback && self.all().any(HostPattern::is_loopback))
    }

    pub fn all(&self) -> impl Iterator<Item = &HostPattern> {
        self.own.iter().chain(self.named.iter().map(|(host, _)| host))
    }

    fn add_named(&mut self, text: &str, place: &str) {
        for host in hosts_in(text) {
            if self.all().all(|known| *known != host) {
                self.named.push((host, place.to_owned()));
            }
        }
    }
}

pub fn is_registry_variable(name: &str) -> bool {
    TABLE.toolchain.iter().flat_map(Toolchain::variables).any(|known| known == name)
}

/// Returns the lines of a settings file that set a registry.
fn registry_lines(file: &Path) -> String {
    let is_small =
        |metadata: std::fs::Metadata| metadata.is_file() && metadata.len() < MAX_SETTINGS_BYTES;
    let bytes = file.metadata().is_ok_and(is_small).then(|| std::fs::read(file).ok()).flatten();
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    text.lines().filter(|line| REGISTRY_LINE.is_match(line)).collect::<Vec<_>>().join("\n")
}

fn hosts_in(text: &str) -> Vec<HostPattern> {
    URL.find_iter(text).filter_map(|url| HostPattern::of_url(url.as_str())).collect()
}

fn files_matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some((start, end)) = pattern.split_once('*') else {
        return vec![folder.join(pattern)];
    };
    let names = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let names = names.filter_map(|name| name.into_string().ok());
    let mut files: Vec<_> = names
        .filter(|name| name.starts_with(start) && name.ends_with(end))
        .map(|name| folder.join(name))
        .collect();
    files.sort();
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registries_are_found_as_each_toolchain_writes_them() {
        for line in [
            "@acme:registry=https://a.test/npm/",
            "npmRegistryServer: \"https://a.test\"",
            "\u{feff}extra-index-url = https://me:pw@a.test/simple\r",
            "-i https://a.test/simple",
            "url = \"https://a.test/simple\"",
            "index = \"sparse+https://a.test/\"",
            "GOPROXY=https://a.test,direct",
            "source 'https://a.test'",
            "      <url>https://a.test/maven2</url>",
        ] {
            assert!(REGISTRY_LINE.is_match(line), "{line}");
            assert_eq!(hosts_in(line), ["a.test:443".parse().unwrap()], "{line}");
        }
        for line in ["# registry=https://a.test", "Homepage = \"https://a.test\""] {
            assert!(!REGISTRY_LINE.is_match(line), "{line}");
        }
        assert!(is_registry_variable("PIP_INDEX_URL") && !is_registry_variable("NODE_OPTIONS"));
    }
}
