//! Finds out for `workgate doctor` whether a client really uses what was installed in it.

use std::path::Path;

use serde_json::Value;
use workgate_base::error::Result;
use workgate_base::wording;

use super::entry::Entry;
use super::settings_file::SettingsFile;
use super::{ENTRY_NAME, Installation, McpClient, codex_trust, hook_settings, values};

/// A finding is one thing that is amiss in a client's settings.
pub struct Finding {
    pub message: String,
    pub remedy: String,
    /// Whether something that was installed does not work at all.
    pub is_problem: bool,
}

impl Installation {
    /// Returns what is amiss for the project at `root`, or `None` if the client has no entry here.
    pub fn check(&self, root: &Path) -> Result<Option<Vec<Finding>>> {
        let Some(entry) = self.read_entry()? else { return Ok(None) };
        let hooks = self.read_hooks()?;
        let reinstall = self.command_to_install_again(&entry, hooks.is_some());
        let mut findings = Vec::new();

        let programs = [&entry.program].into_iter().chain(hooks.iter().map(|hook| &hook.program));
        let mut programs = programs.filter(|program| !program.is_empty());
        if let Some(gone) = programs.find(|program| which::which(program).is_err()) {
            findings.push(Finding::problem(format!("starts {gone}, which is gone"), &reinstall));
        }
        findings.extend(self.ignored_entry(root)?);

        if hooks.is_some() {
            let missing = hook_settings::missing_events(self.client, &self.hook_settings()?);
            if !missing.is_empty() {
                let message = format!("has no hook for {}", wording::list(missing));
                findings.push(Finding::problem(message, &reinstall));
            }
            findings.extend(self.ignored_hooks(root)?);
        } else if self.places.hooks.is_some() {
            findings.push(Finding::warning(
                "has no hooks, so what its own tools change is not recorded as theirs",
                &self.command_to_install_again(&entry, true),
            ));
        }
        Ok(Some(findings))
    }

    /// Returns the remedy that installs anew with the choices that were made.
    fn command_to_install_again(&self, entry: &Entry, has_hooks: bool) -> String {
        let mut command = format!("workgate install {}", self.client.name());
        if self.project.is_some() {
            command += " --project";
        } else if entry.names_its_client() && !entry.is_pre_approved() {
            command += " --no-trust";
        }
        if entry.names_its_client() && !has_hooks && self.places.hooks.is_some() {
            command += " --no-hooks";
        }
        format!("Run `{command}`.")
    }

    fn ignored_entry(&self, root: &Path) -> Result<Option<Finding>> {
        let file = SettingsFile::read(self.entry_file())?;
        let entry = values::get(&file.settings, &self.client.entry_keys());
        if entry["enabled"] == false || entry["disabled"] == true {
            return Ok(Some(Finding::problem("has its entry turned off", "Turn it on there.")));
        }

        let settings = self.client.settings_in_force(root)?;
        let user_folder = self.client.user_folder()?;
        let is_in_project = self.project.is_some();
        let lists_us = |keys: &[&str]| settings.iter().any(|own| is_listed(values::get(own, keys)));
        let reason = match self.client {
            McpClient::ClaudeCode => {
                let mut keys = vec!["disabledMcpServers"];
                keys.extend(is_in_project.then_some("disabledMcpjsonServers"));
                let is_disabled = keys.into_iter().any(|key| lists_us(&[key]));
                is_disabled.then_some((
                    "has the server disabled for this project",
                    "Enable it under /mcp.",
                ))
            }
            McpClient::Gemini => {
                let omits_us = |list: &Value| list.is_array() && !is_listed(list);
                let switches = SettingsFile::read(&user_folder.join("mcp-server-enablement.json"))?;
                if lists_us(&["mcp", "excluded"])
                    || settings.iter().any(|own| omits_us(&own["mcp"]["allowed"]))
                {
                    Some(("rules the server out", "Correct `mcp.excluded` or `mcp.allowed`."))
                } else if switches.settings[ENTRY_NAME]["enabled"] == false {
                    Some(("has the server disabled", "Run `gemini mcp enable workgate`."))
                } else {
                    None
                }
            }
            McpClient::Copilot => lists_us(&["disabledMcpServers"])
                .then_some(("has the server disabled", "Enable it under /mcp.")),
            _ => None,
        };
        if let Some((message, remedy)) = reason {
            return Ok(Some(Finding::problem(message, remedy)));
        }
        self.untrusted_folder(root, &settings)
    }

    /// Finds out whether the client still waits for a person to trust the project.
    fn untrusted_folder(&self, root: &Path, settings: &[Value]) -> Result<Option<Finding>> {
        let any = |is_so: &dyn Fn(&Value) -> bool| settings.iter().any(is_so);
        let is_trusted = match (self.client, self.project.is_some()) {
            (McpClient::ClaudeCode, true) => any(&|own| {
                own["enableAllProjectMcpServers"] == true
                    || is_listed(&own["enabledMcpjsonServers"])
            }),
            (McpClient::Codex, true) => any(&|own| {
                let mut folders = root.ancestors().filter_map(Path::to_str);
                folders.any(|folder| own["projects"][folder]["trust_level"] == "trusted")
            }),
            (McpClient::Gemini, _) => {
                let file = self.client.user_folder()?.join("trustedFolders.json");
                any(&|own| own["security"]["folderTrust"]["enabled"] == false)
                    || is_trusted_by_gemini(&SettingsFile::read(&file)?.settings, root)
            }
            _ => true,
        };
        let remedy =
            format!("Start {} in this folder, and agree when it asks.", self.client.title());
        let message = "ignores the entry until you trust this project";
        Ok((!is_trusted).then(|| Finding::warning(message, &remedy)))
    }

    fn ignored_hooks(&self, root: &Path) -> Result<Option<Finding>> {
        let switches: [(&[&str], bool); 3] = [
            (&["disableAllHooks"], true),
            (&["hooksConfig", "enabled"], false),
            (&["features", "hooks"], false),
        ];
        for settings in self.client.settings_in_force(root)? {
            if let Some((keys, _)) =
                switches.iter().find(|(keys, off)| values::get(&settings, keys) == off)
            {
                let remedy = format!("Remove `{}` from its settings.", keys.join("."));
                return Ok(Some(Finding::problem("has all hooks turned off", &remedy)));
            }
        }
        if self.client != McpClient::Codex {
            return Ok(None);
        }

        Ok(match codex_trust::hooks_to_trust(self) {
            Some(hooks) if hooks.iter().all(codex_trust::ListedHook::runs) => None,
            Some(_) => {
                Some(Finding::problem("does not trust Workgate's hooks", codex_trust::REMEDY))
            }
            None => Some(Finding::warning(
                "may not trust Workgate's hooks: `codex app-server` does not list them",
                codex_trust::REMEDY,
            )),
        })
    }
}

impl McpClient {
    /// Returns the user's and the project's settings, any of which can turn a server or hook off.
    fn settings_in_force(self, root: &Path) -> Result<Vec<Value>> {
        let mut files = Vec::new();
        for places in [self.user_places(), self.project_places(root)].into_iter().flatten() {
            files.extend(places.all().into_iter().map(Path::to_owned));
        }
        match self {
            Self::ClaudeCode => files.push(root.join(".claude/settings.json")),
            Self::Copilot => files.push(self.user_folder()?.join("settings.json")),
            _ => {}
        }

        let mut settings = Vec::new();
        for file in files {
            let own = SettingsFile::read(&file)?.settings;
            // Claude Code keeps the person's choices for each project in the user's file.
            settings.extend([own["projects"][root.to_string_lossy().as_ref()].clone(), own]);
        }
        Ok(settings)
    }
}

impl Finding {
    fn problem(message: impl Into<String>, remedy: &str) -> Self {
        Self { is_problem: true, ..Self::warning(message, remedy) }
    }

    fn warning(message: impl Into<String>, remedy: &str) -> Self {
        Self { message: message.into(), remedy: remedy.to_owned(), is_problem: false }
    }
}

fn is_listed(list: &Value) -> bool {
    list.as_array().is_some_and(|names| names.iter().any(|name| name == ENTRY_NAME))
}

/// The rule for the nearest folder counts, and one for a parent stands on any of its children.
fn is_trusted_by_gemini(rules: &Value, root: &Path) -> bool {
    let applying = rules.as_object().into_iter().flatten().filter(|(folder, rule)| {
        let folder = Path::new(folder);
        root.starts_with(folder.parent().filter(|_| *rule == "TRUST_PARENT").unwrap_or(folder))
    });
    applying.max_by_key(|(folder, _)| folder.len()).is_some_and(|(_, rule)| rule != "DO_NOT_TRUST")
}
