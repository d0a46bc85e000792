//! Policy, which comes from the user alone: defaults, `config.toml`, environment, then flags.

pub mod editing;
mod home;
mod rewrite;
mod settings;
mod token;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

pub use self::home::{Home, create_private_folder};
pub use self::rewrite::{read_text, rewrite};
pub use self::settings::{Layer, Settings};
pub use self::token::Token;
pub use self::values::*;
use crate::error::{Error, Result};
use crate::wording;

/// The layers above the defaults, read once.
pub struct Config {
    global: Layer,
    by_workspace: BTreeMap<PathBuf, Layer>,
    invocation: Layer,
}

impl Config {
    /// `invocation` holds the flags, and the environment where no flag is given.
    pub fn load(home: &Home, invocation: Layer) -> Result<Self> {
        refuse_misspelt_variables()?;

        let file = home.settings_file();
        Self::parse(&read_text(&file)?, invocation).map_err(|error| error.within(file.display()))
    }

    pub fn settings_for(&self, root: &Path) -> Settings {
        let mut settings = Settings::default();
        settings.apply(&self.global);
        for (folder, layer) in &self.by_workspace {
            if dunce::canonicalize(folder).is_ok_and(|folder| folder == root) {
                settings.apply(layer);
            }
        }
        settings.apply(&self.invocation);
        settings
    }

    fn parse(text: &str, invocation: Layer) -> Result<Self> {
        let mut table: toml::Table = text.parse().map_err(|cause: toml::de::Error| {
            Error::invalid(cause.to_string().trim_end(), "Correct the TOML syntax.")
        })?;

        let mut by_workspace = BTreeMap::new();
        if let Some(sections) = table.remove("workspace") {
            let hint = r#"Write a workspace's own settings under [workspace."/its/folder"]."#;
            let misshapen = |cause: String| Error::invalid(format!("workspace: {cause}"), hint);
            let sections = BTreeMap::<String, toml::Table>::deserialize(sections)
                .map_err(|cause| misshapen(cause.message().to_owned()))?;
            for (folder, section) in sections {
                let path: UserPath = folder.parse().map_err(misshapen)?;
                let layer = parse_layer(section).map_err(|error| error.within(&folder))?;
                by_workspace.insert(path.0, layer);
            }
        }

        Ok(Self { global: parse_layer(table)?, by_workspace, invocation })
    }
}

fn parse_layer(table: toml::Table) -> Result<Layer> {
    serde_path_to_error::deserialize(table).map_err(|cause| {
        Error::invalid(
            format!("{}: {}", cause.path(), cause.inner().message()),
            "Correct or remove it. `workgate serve --help` describes every setting.",
        )
    })
}

/// A slip such as `WORKGATE_TEIR=readonly` must not leave the full tier on in silence. Names that
/// resemble no setting pass, because container tools make up variables from a service's name.
fn refuse_misspelt_variables() -> Result<()> {
    let mut valid: Vec<String> = Layer::NAMES.iter().map(|name| Layer::variable(name)).collect();
    valid.extend([Home::VARIABLE, Token::VARIABLE].map(str::to_owned));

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

    fn failure(text: &str) -> String {
        let outcome = Config::parse(text, Layer::default());
        outcome.err().expect("the settings are refused").message
    }

    #[test]
    fn each_layer_overrides_the_one_below() {
        let text = "budget = 500\ntier = 'standard'\nformat = 'json'\n\
                    [workspace.'/']\nbudget = 600\ntier = 'readonly'";
        let flags = Layer { tier: Some(Tier::Full), ..Layer::default() };
        let config = Config::parse(text, flags).unwrap();

        let settings = config.settings_for(Path::new("/"));
        assert_eq!(settings.format, Format::Json);
        assert_eq!(settings.budget.0, 600);
        assert_eq!(settings.tier, Tier::Full);
        assert_eq!(config.settings_for(Path::new("/other")).budget.0, 500);
    }

    #[test]
    fn a_wrong_key_or_value_is_answered_with_the_valid_ones() {
        assert!(failure("teir = 'full'").contains("expected one of `tier`, `tools-allow`"));
        assert!(failure("tier = 'all'").contains("`readonly`, `standard`, `full`"));
        assert!(failure("budget = 5").contains("256 to 64000"));
        assert!(failure("[workspace.'here']").contains("absolute"));
    }
}
