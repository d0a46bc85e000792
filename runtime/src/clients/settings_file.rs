//! Reads a client's settings file as data, and writes a change to that data back into its text. The
//! user's comments and layout stay.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use workgate_base::config::{read_text, rewrite};
use workgate_base::error::{About, Result};

use super::{json, toml};

/// A settings file need not exist.
pub struct SettingsFile {
    pub path: PathBuf,
    /// The file's data, which is null if it has none. That of a script is its text.
    pub settings: Value,
    text: String,
}

enum Format {
    Json,
    Toml,
    Script,
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::of_text(path, read_text(path)?).map_err(|error| error.within(path.display()))
    }

    pub fn empty(path: &Path) -> Self {
        Self { path: path.to_owned(), settings: Value::Null, text: String::new() }
    }

    /// Returns the text that the file would have after a change.
    pub fn text_after(&self, change: impl FnOnce(&mut Value) -> Result<()>) -> Result<String> {
        self.changed_text(change).map_err(|error| error.within(self.path.display()))
    }

    /// Changes the file, and returns whether that has made a difference. A file of which nothing is
    /// left is deleted.
    pub fn change(&self, change: impl FnOnce(&mut Value) -> Result<()>) -> Result<bool> {
        let mut is_left_empty = false;
        let has_changed = rewrite(&self.path, |text| {
            let new = Self::of_text(&self.path, text.to_owned())?.changed_text(change)?;
            is_left_empty =
                new.chars().all(|letter| letter.is_whitespace() || "{}".contains(letter));
            Ok(new)
        })?;

        if has_changed && is_left_empty && !self.path.is_symlink() {
            #[expect(
                clippy::disallowed_methods,
                reason = "only Workgate had anything in this file"
            )]
            std::fs::remove_file(&self.path).about(self.path.display())?;
        }
        Ok(has_changed)
    }

    fn of_text(path: &Path, text: String) -> Result<Self> {
        let settings = match Format::of(path) {
            _ if text.is_empty() => Value::Null,
            Format::Json => json::parse(&text)?,
            Format::Toml => toml::parse(&text)?,
            Format::Script => Value::String(text.clone()),
        };
        Ok(Self { path: path.to_owned(), settings, text })
    }

    fn changed_text(&self, change: impl FnOnce(&mut Value) -> Result<()>) -> Result<String> {
        let mut new = self.settings.clone();
        change(&mut new)?;
        if new == self.settings {
            return Ok(self.text.clone());
        }

        let object = if new.is_null() { &json!({}) } else { &new };
        match Format::of(&self.path) {
            Format::Json => json::update(&self.text, object),
            Format::Toml => toml::update(&self.text, &self.settings, object),
            Format::Script => Ok(new.as_str().unwrap_or_default().to_owned()),
        }
    }
}

impl Format {
    fn of(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("toml") => Self::Toml,
            Some("js") => Self::Script,
            _ => Self::Json,
        }
    }
}
