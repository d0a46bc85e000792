//! Tells a process that runs for long when `config.toml` gives its workspace other settings.

use std::cell::RefCell;
use std::path::PathBuf;

use super::{Config, Home, SettingsLayer, editing, read_text};

/// A watch remembers the settings that the file gave one workspace when the watch was started.
pub struct SettingsWatch {
    home: Home,
    root: PathBuf,
    first_values: Option<Vec<Vec<String>>>,
    /// The latest text of the file that has been found to change nothing.
    harmless_text: RefCell<Option<String>>,
}

impl SettingsWatch {
    pub fn start(home: Home, root: PathBuf) -> Self {
        let mut watch = Self { home, root, first_values: None, harmless_text: RefCell::default() };
        watch.first_values = watch.values();
        watch
    }

    /// A file with a mistake counts as unchanged, since no process could start with it.
    pub fn has_changed(&self) -> bool {
        let text = read_text(&self.home.settings_file()).ok();
        if *self.harmless_text.borrow() == text {
            return false;
        }

        let values = self.values();
        let has_changed = values.is_some() && values != self.first_values;
        if !has_changed {
            self.harmless_text.replace(text);
        }
        has_changed
    }

    /// Leaves out the trace, whose switch reaches a running runtime in another way.
    fn values(&self) -> Option<Vec<Vec<String>>> {
        Config::load(&self.home, SettingsLayer::default()).ok()?;
        let settings = editing::describe(&self.home, self.root.to_str()).ok()?.into_iter();
        let watched = settings.filter(|setting| setting.key != "trace");
        Some(watched.map(|setting| setting.values_in_force().to_vec()).collect())
    }
}
