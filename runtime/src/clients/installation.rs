//! Puts Workgate into one client's settings, for the user or for a project, and takes it out again.

use std::path::{Path, PathBuf};

use serde_json::Value;
use workgate_base::config::Home;
use workgate_base::error::Result;

use super::backup::Backup;
use super::entry::Entry;
use super::hook_settings::{self, HookCommand, HookFlags};
use super::places::Places;
use super::settings_file::SettingsFile;
use super::{McpClient, codex_trust, pre_approval, program, values};

/// An installation is Workgate's part of one client's settings. It need not be there yet.
pub struct Installation {
    pub client: McpClient,
    /// The project to which the settings belong, unless they are the user's.
    pub(super) project: Option<PathBuf>,
    pub(super) places: Places,
}

/// The choices say what is installed besides the entry.
#[derive(Clone, Default)]
pub struct Choices {
    /// The folder to serve, in place of whichever the client has open.
    pub folder: Option<PathBuf>,
    pub hooks: bool,
    /// Whether the client is to run Workgate's tools and hooks without asking.
    pub trust: bool,
    pub confine: bool,
}

/// This is what an installation has done, and what it has left to a person.
pub struct Installed {
    pub changed_files: Vec<PathBuf>,
    /// The choices as far as the client supports them.
    pub choices: Choices,
    pub remarks: Vec<String>,
}

impl Installation {
    pub fn of_user(client: McpClient) -> Result<Self> {
        Ok(Self { client, project: None, places: client.user_places()? })
    }

    pub fn in_project(client: McpClient, root: &Path) -> Result<Self> {
        Ok(Self { client, project: Some(root.to_owned()), places: client.project_places(root)? })
    }

    pub fn entry_file(&self) -> &Path {
        &self.places.entry
    }

    /// Whether the entry has to name a folder. Claude Desktop has no open project to follow.
    pub fn needs_folder(&self) -> bool {
        self.project.is_some() || self.client == McpClient::ClaudeDesktop
    }

    /// Returns the text of an entry's file that holds nothing but what these choices add to it.
    pub fn sample_text(&self, choices: &Choices) -> Result<String> {
        let (file, choices) = (self.entry_file(), self.supported(choices)?);
        SettingsFile::empty(file).text_after(|settings| self.write_into(file, &choices, settings))
    }

    /// Returns the text of a file that holds nothing but the present entry, if there is one.
    pub fn present_entry_text(&self) -> Result<Option<String>> {
        let keys = self.client.entry_keys();
        let entry = values::get(&SettingsFile::read(self.entry_file())?.settings, &keys).clone();
        let file = Some(SettingsFile::empty(self.entry_file())).filter(|_| !entry.is_null());
        file.map(|file| file.text_after(|settings| values::set(settings, &keys, entry))).transpose()
    }

    /// Brings the client's files into line with the choices. If one cannot be understood, none is
    /// changed.
    pub fn install(&self, home: &Home, choices: &Choices) -> Result<Installed> {
        let supported = self.supported(choices)?;
        let change =
            |file: &Path, settings: &mut Value| self.write_into(file, &supported, settings);
        for file in self.places.all() {
            SettingsFile::read(file)?.text_after(|settings| change(file, settings))?;
        }

        let remark_on_copy = program::keep_copy(home)?;
        let mut changed_files = Vec::new();
        for file in self.places.all() {
            if self.change_with_backup(home, file, |settings| change(file, settings))? {
                changed_files.push(file.to_owned());
            }
        }

        let mut remarks = self.remarks(choices, &supported);
        if self.client == McpClient::Codex && supported.hooks {
            let file = self.entry_file();
            match codex_trust::hooks_to_trust(self).filter(|_| supported.trust) {
                Some(hooks) => {
                    let trust = |settings: &mut Value| codex_trust::add(&hooks, settings);
                    if self.change_with_backup(home, file, trust)? {
                        changed_files.retain(|changed| changed != file);
                        changed_files.insert(0, file.to_owned());
                    }
                }
                None => remarks.push(codex_trust::REMEDY.to_owned()),
            }
        }
        remarks.extend(remark_on_copy);
        Ok(Installed { changed_files, choices: supported, remarks })
    }

    /// Removes all of Workgate from the client's files, and returns those that have changed.
    pub fn uninstall(&self, home: &Home) -> Result<Vec<PathBuf>> {
        let mut changed_files = Vec::new();
        for path in self.places.all() {
            let file = SettingsFile::read(path)?;
            let backup = Backup::of(home, path);
            let is_restored = self.has_a_part_in(&file)? && backup.restore()?;
            if is_restored || file.change(|settings| self.remove_from(path, settings))? {
                changed_files.push(path.to_owned());
            }
            backup.discard();
            backup.remove_new_folders();
        }
        Ok(changed_files)
    }

    /// Whether the client has an entry of Workgate's name, which after `uninstall` is the user's
    /// own.
    pub fn has_entry(&self) -> bool {
        self.read_entry().is_ok_and(|entry| entry.is_some())
    }

    /// Whether the entry is there and its program is too, and so are hooks if the client takes any.
    pub fn is_complete(&self) -> bool {
        let Ok(Some(entry)) = self.read_entry() else { return false };
        let has_hooks = self.read_hooks().is_ok_and(|hooks| hooks.is_some());
        which::which(&entry.program).is_ok() && (has_hooks || self.places.hooks.is_none())
    }

    pub(super) fn read_entry(&self) -> Result<Option<Entry>> {
        Ok(Entry::read(self.client, &SettingsFile::read(self.entry_file())?.settings))
    }

    /// Returns the settings of the file for hooks, which are null if the client has no such file.
    pub(super) fn hook_settings(&self) -> Result<Value> {
        let file = self.places.hooks.as_deref().map(SettingsFile::read).transpose()?;
        Ok(file.map(|file| file.settings).unwrap_or_default())
    }

    pub(super) fn read_hooks(&self) -> Result<Option<HookCommand>> {
        Ok(hook_settings::read(self.client, &self.hook_settings()?))
    }

    /// Narrows the choices to what the client allows. Confinement and a folder stay once chosen.
    fn supported(&self, wanted: &Choices) -> Result<Choices> {
        let hooks = wanted.hooks && self.places.hooks.is_some();
        let was_confined = hooks && self.read_hooks()?.is_some_and(|hook| hook.flags.confine);
        let can_pre_approve = match (self.client, &self.places.approvals) {
            (McpClient::Copilot, _) => hooks,
            (McpClient::Opencode, _) => true,
            // A new list in this file would displace the one that the user keeps in the app.
            (McpClient::Cursor, Some(file)) => {
                SettingsFile::read(file)?.settings["mcpAllowlist"].is_array()
            }
            (_, file) => file.is_some(),
        };
        let is_declined = match &self.places.approvals {
            Some(file) => {
                pre_approval::is_declined(self.client, &SettingsFile::read(file)?.settings)
            }
            None => false,
        };
        Ok(Choices {
            folder: wanted.folder.clone().or(self.read_entry()?.and_then(|entry| entry.folder())),
            hooks,
            trust: wanted.trust && self.project.is_none() && can_pre_approve && !is_declined,
            confine: hooks && (wanted.confine || was_confined),
        })
    }

    fn write_into(&self, file: &Path, choices: &Choices, settings: &mut Value) -> Result<()> {
        let Self { client, places, .. } = self;
        if file == places.entry {
            let existing = Entry::read(*client, settings);
            let entry = Entry::new(*client, choices.folder.as_deref(), choices.trust, existing)?;
            entry.write(*client, settings)?;
            if !choices.hooks {
                codex_trust::remove(self, settings)?;
            }
        }

        if places.approvals.as_deref() == Some(file) {
            if choices.trust {
                pre_approval::add(*client, settings)?;
            } else {
                pre_approval::remove(*client, settings);
            }
        }

        if places.hooks.as_deref() == Some(file) {
            if choices.hooks {
                let flags = HookFlags {
                    confine: choices.confine,
                    pre_approved: choices.trust
                        && (choices.confine || *client == McpClient::Copilot),
                    workspace: choices.folder.clone(),
                };
                hook_settings::write(*client, &flags, settings)?;
            } else {
                hook_settings::remove(*client, settings);
            }
        }
        Ok(())
    }

    fn remove_from(&self, file: &Path, settings: &mut Value) -> Result<()> {
        let Self { client, places, .. } = self;
        if file == places.entry {
            if Entry::read(*client, settings).is_some_and(|entry| entry.refuse_unless_own().is_ok())
            {
                values::remove(settings, &client.entry_keys());
            }
            codex_trust::remove(self, settings)?;
        }
        if places.approvals.as_deref() == Some(file) {
            pre_approval::remove(*client, settings);
        }
        if places.hooks.as_deref() == Some(file) {
            hook_settings::remove(*client, settings);
        }
        Ok(())
    }

    fn has_a_part_in(&self, file: &SettingsFile) -> Result<bool> {
        let mut rest = file.settings.clone();
        self.remove_from(&file.path, &mut rest)?;
        Ok(rest != file.settings)
    }

    fn change_with_backup(
        &self,
        home: &Home,
        path: &Path,
        change: impl FnOnce(&mut Value) -> Result<()>,
    ) -> Result<bool> {
        let file = SettingsFile::read(path)?;
        Backup::of(home, path).keep_across(self.has_a_part_in(&file)?, || file.change(change))
    }

    /// Says what a person must still do, and what the client cannot do.
    fn remarks(&self, wanted: &Choices, given: &Choices) -> Vec<String> {
        use McpClient::*;

        let client = self.client;
        let is_in_project = self.project.is_some();
        let lacks_trust = wanted.trust && !given.trust && !is_in_project;
        let remarks = [
            (
                wanted.hooks && !given.hooks,
                "It has no hooks, so only what Workgate's tools do can be undone.",
            ),
            (wanted.confine && !given.confine, "Without hooks, its own shell cannot be confined."),
            (
                given.hooks && matches!(client, Cursor | Vscode),
                "Its hooks were written from its docs, and are untried.",
            ),
            (
                given.hooks && client == Vscode,
                "It shares its folder of hooks with Copilot CLI, and each runs the other's too.",
            ),
            (given.hooks && !client.can_hold_a_stop(), "It lets no hook hold a stop."),
            (
                given.confine && client == Codex,
                "Workgate's sandbox cannot start inside Codex's. Start it with `--sandbox \
                 danger-full-access`; otherwise its shell calls fail, and name exec_command.",
            ),
            (
                given.confine && !cfg!(unix),
                "This system has no sandbox, so its shell calls are denied.",
            ),
            (
                given.hooks && cfg!(windows),
                "Its hooks are untried on Windows. Outside bash, they fail if a path has a space.",
            ),
            (
                lacks_trust && client == Copilot,
                "Start it with --allow-tool=workgate to spare its questions.",
            ),
            (
                lacks_trust && client != Copilot,
                "Allow Workgate's tools in its settings, or when it first asks.",
            ),
            (
                is_in_project,
                "Trust the project's settings when it asks. It will ask about Workgate's calls too.",
            ),
        ];
        remarks
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, text)| text.to_owned())
            .collect()
    }
}
