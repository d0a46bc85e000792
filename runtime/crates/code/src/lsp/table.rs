//! The definitions of the language servers: the built-in table in `servers.toml`, with the user's
//! `language-server` settings applied to it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;
use workgate_base::config::{LanguageServerChoice, Settings};
use workgate_workspace::WorkspacePath;

/// The parsed `servers.toml`, whose only key is `server`.
static BUILT_IN_TABLE: LazyLock<BTreeMap<String, Vec<ServerDefinition>>> =
    LazyLock::new(|| toml::from_str(include_str!("servers.toml")).expect("a test reads the table"));

/// A description of one language server: which files it handles, and how it is started.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerDefinition {
    /// The languages as the `language-server` setting names them, separated by spaces.
    pub languages: String,
    /// The command lines that can start the server, in order of preference.
    pub commands: Vec<String>,
    /// The command with which the user can install the server.
    pub install: String,
    /// The pinned packages that Workgate can install, by their registry.
    pub packages: BTreeMap<String, String>,
    /// Whether the server runs the project's code whatever it is told.
    pub(crate) runs_project: bool,
    /// For each of the protocol's language ids, the endings of its file names, separated by spaces.
    pub files: BTreeMap<String, String>,
    /// The names of the files whose change makes the server restart, separated by spaces.
    pub manifests: String,
    /// Whether the server can be trusted to take in files that come and go when it is notified.
    pub(crate) follows_disk: bool,
    /// Texts in a notification that mean that the server has finished loading.
    pub ready: Vec<String>,
    /// Texts in a notification that mean that the server has begun loading again.
    pub busy: Vec<String>,
    /// The `initializationOptions` of the `initialize` request.
    pub options: Value,
    /// If set, these replace `options` below the `full` tier, where project code must not run.
    pub(crate) restricted: Value,
    /// The settings from which `workspace/configuration` requests are answered.
    pub settings: Value,
    /// The names of the folders that hold a project's installed packages, separated by spaces.
    pub(crate) environments: String,
    /// The settings for the folder around an environment, at the `full` tier and below it.
    pub(crate) environment_settings: Value,
    pub(crate) restricted_environment_settings: Value,
    /// A note on what the server does not check, which accompanies its answers.
    pub caveat: Option<String>,
    /// The program and arguments that the user has chosen in place of `commands`.
    #[serde(skip)]
    pub chosen: Option<Vec<String>>,
}

pub(super) fn built_in_servers() -> &'static [ServerDefinition] {
    &BUILT_IN_TABLE["server"]
}

/// Returns all servers. Those that the user has added come first, and so win over built-in ones.
///
/// A setting that names a built-in language replaces that server's command. Any other setting names
/// a file extension, and adds a server for it.
pub(crate) fn server_definitions(settings: &Settings) -> Vec<ServerDefinition> {
    let mut built_in = built_in_servers().to_vec();
    let mut added = Vec::new();
    for LanguageServerChoice(choice) in &settings.language_server {
        match built_in.iter_mut().find(|server| server.has_language(&choice.name)) {
            Some(server) => server.replace_command(&choice.words),
            None => added.push(ServerDefinition::for_extension(&choice.name, &choice.words)),
        }
    }
    [added, built_in].concat()
}

impl ServerDefinition {
    /// Returns the protocol's language id for a file, or `None` if this server does not handle it.
    /// If several endings match the file's name, the longest decides.
    pub(crate) fn language_of(&self, path: &WorkspacePath) -> Option<&str> {
        let endings = self.files.iter().flat_map(|(language, endings)| {
            endings.split(' ').map(move |ending| (language, ending))
        });
        let matching = endings.filter(|(_, ending)| path.name().ends_with(ending.as_bytes()));
        let (language, _) = matching.max_by_key(|(_, ending)| ending.len())?;
        Some(language.as_str())
    }

    pub fn is_manifest(&self, path: &WorkspacePath) -> bool {
        self.manifests.split(' ').any(|name| name.as_bytes() == path.name())
    }

    pub(super) fn is_environment(&self, path: &WorkspacePath) -> bool {
        self.environments.split_whitespace().any(|name| name.as_bytes() == path.name())
    }

    /// Returns the first of the server's languages.
    pub(super) fn name(&self) -> &str {
        self.languages.split(' ').next().unwrap_or_default()
    }

    /// Returns the simplest command with which the user can install the server.
    pub(super) fn install_command(&self) -> String {
        if self.packages.is_empty() {
            return self.install.clone();
        }
        format!("workgate language-servers install {}", self.name())
    }

    /// Defines a server that the user has added for an extension such as `.zig`. The extension
    /// without its dot serves as the language id.
    fn for_extension(extension: &str, command: &[String]) -> Self {
        let language_id = extension.trim_start_matches('.').to_owned();
        Self {
            languages: extension.to_owned(),
            files: BTreeMap::from([(language_id, extension.to_owned())]),
            chosen: Some(command.to_vec()),
            ..Self::default()
        }
    }

    pub(super) fn has_language(&self, language: &str) -> bool {
        self.languages.split(' ').any(|name| name == language)
    }

    fn replace_command(&mut self, command: &[String]) {
        let runs_built_in_program = self.commands.iter().any(|built_in| {
            let program = built_in.split(' ').next().unwrap_or_default();
            command.iter().any(|word| word.contains(program))
        });

        // A different program would never send the built-in one's `ready` text, and so would count
        // as loading for ever. The caveat does not apply to it either.
        if !runs_built_in_program {
            self.ready.clear();
            self.busy.clear();
            self.caveat = None;
        }
        self.chosen = Some(command.to_vec());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_settings_accept_exactly_the_languages_of_the_table() {
        let servers = built_in_servers();
        let mut languages: Vec<_> =
            servers.iter().flat_map(|server| server.languages.split(' ')).collect();
        languages.sort_unstable();
        assert_eq!(languages.join(" "), LanguageServerChoice::LANGUAGES);
    }
}
