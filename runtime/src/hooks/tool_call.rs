//! Knows the clients' own tools by their names, and what their inputs mean.
//!
//! The input never says what has changed, which only the disk does. It gives a call its name in the
//! log, and is what `--confine` judges.

use std::path::{Path, PathBuf};

use serde_json::Value;
use workgate_base::hash::Hash;
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_history::record::{ClientCall, ClientCallKind};

use super::confine::ConfinedLine;
use crate::call::{Object, ToolDefinition, ToolScope};

/// The tools of each kind, in lower case. Any other tool may change anything.
const TOOLS: [(ToolKind, &str); 4] = [
    (ToolKind::Shell, "bash shell powershell monitor run_shell_command run_in_terminal"),
    (
        ToolKind::Edit,
        "edit write multiedit notebookedit delete create apply_patch patch replace write_file \
         create_file editfiles replace_string_in_file multi_replace_string_in_file \
         insert_edit_into_file edit_notebook_file str_replace_editor",
    ),
    (
        ToolKind::Read,
        "read view grep rg read_file read_many_files grep_search search_file_content view_image",
    ),
    (
        ToolKind::Passive,
        "glob ls list list_dir list_directory file_search semantic_search webfetch web_fetch \
         websearch google_web_search toolsearch skill todowrite write_todos update_plan \
         update_topic agent task invoke_agent spawn_agent wait_agent read_agent runsubagent \
         askuserquestion ask_user question enterplanmode exitplanmode enter_plan_mode \
         exit_plan_mode enterworktree exitworktree",
    ),
];

/// What clients put before the names of Workgate's tools.
const WORKGATE_PREFIXES: [&str; 5] =
    ["mcp__workgate__", "mcp_workgate_", "workgate-", "workgate_", "MCP:"];

/// The fields of an input that name files, or hold a list of them.
const PATH_FIELDS: [&str; 10] = [
    "file_path",
    "filePath",
    "path",
    "notebook_path",
    "dir_path",
    "files",
    "paths",
    "include",
    "glob",
    "replacements",
];

/// The fields that may hold a patch, and the starts of the lines by which that names its files.
const PATCH_FIELDS: [&str; 4] = ["command", "patchText", "input", "patch"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

const MAX_SUMMARY_BYTES: usize = 300;

/// A tool call is one use of a tool in a client.
#[derive(Clone)]
pub struct ToolCall {
    pub id: Option<String>,
    pub kind: ToolKind,
    pub input: Object,
    name: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ToolKind {
    Shell,
    Edit,
    /// The tool shows the content of files.
    Read,
    /// The tool changes no file. It may wait for the person, or for a subagent with hooks of its
    /// own.
    Passive,
    Other,
}

impl ToolCall {
    pub fn new(id: Option<String>, name: &str, input: Object) -> Self {
        let has_name = |names: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(name));
        let kind = TOOLS.iter().find(|(_, names)| has_name(names)).map(|(kind, _)| *kind);
        Self { id, kind: kind.unwrap_or(ToolKind::Other), input, name: name.to_owned() }
    }

    /// Returns the tool of Workgate's own that is called, with whatever prefix the user gave it.
    pub fn workgate_tool(&self) -> Option<&'static ToolDefinition> {
        let name = WORKGATE_PREFIXES.iter().find_map(|prefix| self.name.strip_prefix(prefix))?;
        // With a dash, this may be the tool of a server whose name only begins like Workgate's.
        let is_it = |tool: &&ToolDefinition| name.ends_with(tool.name) && !name.contains('-');
        crate::tools::ALL.iter().find(is_it)
    }

    /// Returns the line of a shell tool as the model wrote it.
    pub fn line(&self) -> Option<String> {
        let line = self.input.get("command")?.as_str().filter(|_| self.kind == ToolKind::Shell)?;
        Some(ConfinedLine::original_of(line).unwrap_or_else(|| line.to_owned()))
    }

    pub fn is_in_background(&self) -> bool {
        let flags = ["run_in_background", "is_background", "isBackground"];
        flags.iter().any(|flag| self.input.get(*flag).is_some_and(|value| value == true))
            || self.input.get("mode").is_some_and(|mode| mode == "async")
            || self.name == "Monitor"
    }

    /// Returns the paths that the input names, as it spells them.
    pub fn paths(&self) -> Vec<&str> {
        let mut paths = Vec::new();
        add_paths(&self.input, &mut paths);

        let texts = PATCH_FIELDS.iter().filter_map(|field| self.input.get(*field)?.as_str());
        for line in texts.flat_map(str::lines).map(str::trim) {
            let path = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header));
            paths.extend(path.map(str::trim));
        }
        paths
    }

    /// Returns where the call works, which tells in which work tree that is.
    pub fn place(&self, folder: &Path) -> PathBuf {
        match self.paths().first().filter(|_| self.kind == ToolKind::Edit) {
            Some(path) => folder.join(path),
            None => folder.to_owned(),
        }
    }

    /// Describes the call to the history. Returns `None` if it cannot change anything.
    pub fn for_history(&self, is_confined: bool) -> Option<ClientCall> {
        let kind = match (self.kind, self.workgate_tool()) {
            (ToolKind::Read | ToolKind::Passive, _) => return None,
            (_, Some(tool)) if tool.scope == ToolScope::Readonly => return None,
            (_, Some(_)) => ClientCallKind::ByWorkgate,
            (ToolKind::Shell, _) if is_confined => ClientCallKind::ConfinedLine,
            (ToolKind::Shell, _) if self.is_in_background() => ClientCallKind::Background,
            _ => ClientCallKind::Foreground,
        };

        let description = match (self.line(), self.kind) {
            (Some(line), _) => line,
            (None, ToolKind::Edit) => {
                let names = self.paths().into_iter().map(Path::new).filter_map(Path::file_name);
                format!(
                    "{} {}",
                    self.name,
                    wording::list_at_most(names.map(|name| name.display()), 3)
                )
            }
            (None, _) => self.name.clone(),
        };
        let key_of_input = || {
            let paths = if self.kind == ToolKind::Edit { self.paths() } else { Vec::new() };
            Hash::of(format!("{description}{paths:?}")).to_string()
        };
        Some(ClientCall {
            key: self.id.clone().unwrap_or_else(key_of_input),
            summary: wording::shorten(
                &redact(&description).replace('\n', " ⏎ "),
                MAX_SUMMARY_BYTES,
            ),
            kind,
        })
    }
}

fn add_paths<'a>(input: &'a Object, paths: &mut Vec<&'a str>) {
    for value in PATH_FIELDS.iter().filter_map(|field| input.get(*field)) {
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            match item {
                Value::String(path) => paths.push(path),
                Value::Object(inner) => add_paths(inner, paths),
                _ => {}
            }
        }
    }
}
