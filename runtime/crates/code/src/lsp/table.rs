//! Which server serves a file: the built-in table, under the user's own choices.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;
use workgate_base::config::{ServerChoice, Settings};
use workgate_workspace::WorkspacePath;

static BUILT_IN: LazyLock<BTreeMap<String, Vec<Server>>> =
    LazyLock::new(|| toml::from_str(include_str!("servers.toml")).expect("a test reads the table"));

/// `servers.toml` describes the fields.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub languages: String,
    pub commands: Vec<String>,
    pub install: String,
    pub files: BTreeMap<String, String>,
    pub manifests: String,
    pub follows_disk: bool,
    pub ready: Vec<String>,
    pub busy: Vec<String>,
    pub options: Value,
    pub restricted: Value,
    pub settings: Value,
    /// What its silence does not vouch for.
    pub caveat: Option<String>,
    /// The user's command, in the place of `commands`.
    #[serde(skip)]
    pub chosen: Option<Vec<String>>,
}

/// The user's come first.
pub fn servers(settings: &Settings) -> Vec<Server> {
    let (mut added, mut servers) = (Vec::new(), BUILT_IN["server"].clone());
    for ServerChoice(choice) in &settings.language_server {
        let chosen = Some(choice.words.clone());
        match servers
            .iter_mut()
            .find(|server| server.languages.split(' ').any(|name| name == choice.name))
        {
            Some(server) => server.replace_command(&choice.words),
            None => added.push(Server {
                languages: choice.name.clone(),
                files: [(choice.name.trim_start_matches('.').to_owned(), choice.name.clone())]
                    .into(),
                chosen,
                ..Server::default()
            }),
        }
    }
    [added, servers].concat()
}

impl Server {
    /// The protocol's name for the file's language. The longest ending decides.
    pub fn language_of(&self, path: &WorkspacePath) -> Option<&str> {
        let endings = self.files.iter().flat_map(|(language, endings)| {
            endings.split(' ').map(move |ending| (language, ending))
        });
        let fitting = endings.filter(|(_, ending)| path.name().ends_with(ending.as_bytes()));
        fitting.max_by_key(|(_, ending)| ending.len()).map(|(language, _)| language.as_str())
    }

    pub fn is_manifest(&self, path: &WorkspacePath) -> bool {
        self.manifests.split(' ').any(|name| name.as_bytes() == path.name())
    }

    /// Another program would never send this one's signs of being ready.
    fn replace_command(&mut self, words: &[String]) {
        let is_known = |command: &String| {
            let program = command.split(' ').next().unwrap_or_default();
            words.iter().any(|word| word.contains(program))
        };
        if !self.commands.iter().any(is_known) {
            (self.ready, self.busy, self.caveat) = Default::default();
        }
        self.chosen = Some(words.to_vec());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_settings_accept_exactly_the_languages_of_the_table() {
        let mut languages: Vec<_> =
            BUILT_IN["server"].iter().flat_map(|server| server.languages.split(' ')).collect();
        languages.sort_unstable();
        assert_eq!(languages.join(" "), ServerChoice::LANGUAGES);
    }
}
