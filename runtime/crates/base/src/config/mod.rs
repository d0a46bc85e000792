//! Loads the settings, which come from the user alone and never from a project or a tool call.
//!
//! Each source overrides the one before it: the defaults, those of the client, the top of
//! `config.toml`, the workspace's section in that file, the environment, and the flags.

pub mod editing;
mod home;
mod list_editing;
mod rewrite;
mod settings;
mod token;
mod values;
mod watch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

pub use self::home::{Home, create_private_folder, resolve_existing_part};
pub use self::rewrite::{read_text, replace_atomically, rewrite};
pub use self::settings::{Settings, SettingsLayer};
pub use self::token::BearerToken;
pub use self::values::*;
pub use self::watch::SettingsWatch;
use crate::error::{Error, Result};
use crate::wording;

/// The table of `config.toml` that holds the workspaces' own sections, keyed by their folders.
const WORKSPACES_KEY: &str = "workspace";

/// A config holds every layer of settings above the defaults. It is read once, and gives the
/// [`Settings`] of any workspace.
pub struct Config {
    /// What suits the client that has started this process.
    pub client_defaults: SettingsLayer,
    /// See [`Settings::is_pre_approved`].
    pub is_pre_approved: bool,
    /// The keys at the top of `config.toml`.
    global: SettingsLayer,
    /// The workspaces' sections of `config.toml`, by folder. Links in a folder are not resolved.
    by_workspace: BTreeMap<PathBuf, SettingsLayer>,
    /// The flags and environment variables with which this process was started.
    invocation: SettingsLayer,
}

impl Config {
    /// Reads `config.toml`. `invocation` holds the flags, and the environment where no flag is
    /// given.
    pub fn load(home: &Home, invocation: SettingsLayer) -> Result<Self> {
        refuse_misspelt_variables()?;

        let file = home.settings_file();
        Self::parse(&read_text(&file)?, invocation).map_err(|error| error.within(file.display()))
    }

    /// Applies the layers in order, for the workspace whose real path is `root`.
    pub fn settings_for(&self, root: &Path) -> Settings {
        let mut settings =
            Settings { is_pre_approved: self.is_pre_approved, ..Settings::default() };
        settings.apply(&self.client_defaults);
        settings.apply(&self.global);
        self.sections_for(root).for_each(|layer| settings.apply(layer));
        settings.apply(&self.invocation);
        settings
    }

    /// Whether the user has given the folder settings of its own.
    pub fn has_section_for(&self, root: &Path) -> bool {
        self.sections_for(root).next().is_some()
    }

    fn sections_for(&self, root: &Path) -> impl Iterator<Item = &SettingsLayer> {
        let is_root = move |folder| dunce::canonicalize(folder).is_ok_and(|real| real == root);
        self.by_workspace.iter().filter(move |(folder, _)| is_root(*folder)).map(|(_, layer)| layer)
    }

    fn parse(text: &str, invocation: SettingsLayer) -> Result<Self> {
        let mut table: toml::Table = text.parse().map_err(|cause: toml::de::Error| {
            Error::invalid(cause.to_string().trim_end(), "Correct the TOML syntax.")
        })?;

        let by_workspace = match table.remove(WORKSPACES_KEY) {
            Some(sections) => parse_workspace_sections(sections)?,
            None => BTreeMap::new(),
        };
        Ok(Self {
            client_defaults: SettingsLayer::default(),
            is_pre_approved: false,
            global: parse_layer(table)?,
            by_workspace,
            invocation,
        })
    }
}

fn parse_workspace_sections(sections: toml::Value) -> Result<BTreeMap<PathBuf, SettingsLayer>> {
    let hint = r#"Write a workspace's own settings under [workspace."/its/folder"]."#;
    let malformed = |cause: String| Error::invalid(format!("workspace: {cause}"), hint);
    let sections = BTreeMap::<String, toml::Table>::deserialize(sections)
        .map_err(|cause| malformed(cause.message().to_owned()))?;

    let mut by_workspace = BTreeMap::new();
    for (folder, section) in sections {
        let path: UserPath = folder.parse().map_err(malformed)?;
        let layer = parse_layer(section).map_err(|error| error.within(&folder))?;
        by_workspace.insert(path.0, layer);
    }
    Ok(by_workspace)
}

fn parse_layer(table: toml::Table) -> Result<SettingsLayer> {
    let keys: Vec<_> =
        SettingsLayer::SETTING_NAMES.iter().map(|name| name.replace('_', "-")).collect();
    if let Some(unknown) = table.keys().find(|key| !keys.contains(key)) {
        let nearest = keys.iter().min_by_key(|key| strsim::damerau_levenshtein(key, unknown));
        let nearest = nearest.expect("there are settings");
        return Err(Error::invalid(
            format!("`{unknown}` is not a setting; the nearest is `{nearest}`"),
            format!("Correct or remove it. The settings are: {}.", wording::list(&keys)),
        ));
    }

    serde_path_to_error::deserialize(table).map_err(|cause| {
        Error::invalid(
            format!("{}: {}", cause.path(), cause.inner().message()),
            "Correct or remove it. `workgate serve --help` describes every setting.",
        )
    })
}

/// Fails if an environment variable nearly has the name of a setting. A slip such as
/// `WORKGATE_TEIR=readonly` must not silently leave the full tier on.
///
/// A name that resembles no setting only gets a warning, because container tools make up variables
/// from a service's name.
fn refuse_misspelt_variables() -> Result<()> {
    let mut valid: Vec<String> = SettingsLayer::SETTING_NAMES
        .iter()
        .map(|name| SettingsLayer::variable_name(name))
        .collect();
    valid.extend([Home::VARIABLE, BearerToken::VARIABLE].map(str::to_owned));

    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy().into_owned();
        if !name.starts_with("WORKGATE_") || valid.contains(&name) {
            continue;
        }

        let is_near = |known: &&String| strsim::damerau_levenshtein(known, &name) <= 2;
        if let Some(meant) = valid.iter().find(is_near) {
            return Err(Error::invalid(
                format!("the environment variable {name} is not a setting"),
                format!("Did you mean {meant}? Valid: {}.", wording::list(&valid)),
            ));
        }
        tracing::warn!("the environment variable {name} is not a setting, and is ignored");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_message_for(text: &str) -> String {
        let outcome = Config::parse(text, SettingsLayer::default());
        outcome.err().expect("the settings are refused").message
    }

    #[test]
    fn each_layer_overrides_the_one_below() {
        let text = "budget = 500\ntier = 'standard'\nformat = 'json'\n\
                    [workspace.'/']\nbudget = 600\ntier = 'readonly'";
        let flags = SettingsLayer { tier: Some(Tier::Full), ..SettingsLayer::default() };
        let config = Config::parse(text, flags).unwrap();

        let settings = config.settings_for(Path::new("/"));
        assert_eq!(settings.format, Format::Json);
        assert_eq!(settings.budget.0, 600);
        assert_eq!(settings.tier, Tier::Full);
        assert_eq!(config.settings_for(Path::new("/other")).budget.0, 500);
    }

    #[test]
    fn a_wrong_key_or_value_is_answered_with_the_valid_ones() {
        assert!(error_message_for("teir = 'full'").contains("the nearest is `tier`"));
        assert!(error_message_for("budget = '16,000'").ends_with("a number from 256 to 64000"));
        assert!(error_message_for("tier = 'all'").contains("`readonly`, `standard`, `full`"));
        assert!(error_message_for("budget = 5").contains("256 to 64000"));
        assert!(error_message_for("[workspace.'here']").contains("absolute"));
    }
}
