//! Finds the files from which the supported clients would load a project's guidance.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;
use serde_json::Value;
use workgate_workspace::LastLink;
use workgate_workspace::search::PathPatterns;
use workgate_workspace::tree::Selection;

use crate::tools::prelude::*;

/// These files are looked for in each folder, and shown in this order.
const INSTRUCTION_FILES: [&str; 12] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    ".github/copilot-instructions.md",
    ".cursorrules",
    ".rules",
    ".windsurfrules",
    ".clinerules",
    "AGENT.md",
];
const RULE_FOLDERS: [&str; 3] = [".cursor/rules", ".claude/rules", ".github/instructions"];
const SKILL_FOLDERS: [&str; 7] = [
    ".agents/skills",
    ".claude/skills",
    ".codex/skills",
    ".cursor/skills",
    ".gemini/skills",
    ".github/skills",
    ".opencode/skills",
];
/// A folder's README is the first of these that it has, in upper or lower case.
const README_NAMES: [&str; 5] = ["readme.md", "readme.rst", "readme.adoc", "readme.txt", "readme"];

/// Matches Markdown's code blocks and code spans, in which `@` imports nothing.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)```.*?```|~~~.*?~~~|`[^`\n]*`").expect("the pattern is valid")
});

/// Lists the paths that may hold guidance, in the root and in each folder on the way to a path in
/// `focus`. Not all of them exist.
pub(super) fn candidate_paths(call: &Call<'_>, focus: &[String]) -> Result<Vec<WorkspacePath>> {
    let mut folders = BTreeSet::from([WorkspacePath::root()]);
    for path in workspace_paths(call.workspace(), focus)? {
        folders.extend(path.ancestors());
        folders.insert(path);
    }

    // Instructions come first, since a tight budget may leave the rest unread.
    let configured_names = configured_names(call);
    let mut paths = Vec::new();
    for folder in &folders {
        let names =
            INSTRUCTION_FILES.into_iter().chain(configured_names.iter().map(String::as_str));
        paths.extend(names.filter_map(|name| folder.join(name)));
        if folder.is_root() {
            paths.extend(opencode_instructions(call)?);
        }
        paths.extend(files_under(call, folder, &RULE_FOLDERS, &[".md", ".mdc"])?);
        paths.extend(files_under(call, folder, &SKILL_FOLDERS, &["/SKILL.md"])?);
    }
    paths.extend(folders.iter().filter_map(|folder| readme_in(call, folder)));
    Ok(paths)
}

/// Returns the files that a text brings in with `@path`, as Claude Code and Gemini CLI read that.
/// Not all of them exist.
pub(super) fn imports_in(file: &WorkspacePath, text: &str) -> Vec<WorkspacePath> {
    let folder = file.parent().unwrap_or_default();
    let prose = CODE.replace_all(text, " ");
    let words = prose
        .split_whitespace()
        .filter_map(|word| word.trim_start_matches(['*', '_']).strip_prefix('@'));
    let relative = words.filter(|word| !word.starts_with(['~', '/']));
    let paths = relative.map(|word| word.split('#').next().unwrap_or(word));
    paths
        .filter_map(|path| folder.join(path.trim_end_matches(['.', ',', ';', ':', ')', '*', '_'])))
        .collect()
}

pub(super) fn is_readme(path: &WorkspacePath) -> bool {
    README_NAMES.iter().any(|name| has_name(path, name))
}

/// Returns the further names of instruction files that the project's settings give to Gemini CLI
/// and to Codex.
fn configured_names(call: &Call<'_>) -> Vec<String> {
    let gemini = json_at(call, ".gemini/settings.json");
    let codex: Option<Value> =
        text_at(call, ".codex/config.toml").and_then(|text| toml::from_str(&text).ok());
    let codex = codex.unwrap_or_default();

    let lists = [
        &gemini["context"]["fileName"],
        &gemini["contextFileName"],
        &codex["project_doc_fallback_filenames"],
    ];
    lists.into_iter().flat_map(strings_in).collect()
}

/// Returns the files that the globs in opencode's `instructions` select. Its URLs are not fetched.
fn opencode_instructions(call: &Call<'_>) -> Result<Vec<WorkspacePath>> {
    let settings = ["opencode.json", "opencode.jsonc"].map(|name| json_at(call, name));
    let globs = settings.iter().flat_map(|settings| strings_in(&settings["instructions"]));
    let from_root: Vec<_> = globs.map(|glob| format!("./{glob}")).collect();
    let patterns =
        from_root.chunks(1).filter_map(|glob| PathPatterns::new(call.workspace(), glob).ok());

    let root = WorkspacePath::root();
    let mut paths = Vec::new();
    for pattern in patterns {
        let selection = Selection { includes_hidden: true, ..Selection::all_below(&root) };
        let is_wanted = |path: &WorkspacePath, _: &_| pattern.match_path(path, &root);
        paths.extend(
            call.project.file_list.select_where(selection, call.context(), is_wanted)?.into_paths(),
        );
    }
    Ok(paths)
}

fn text_at(call: &Call<'_>, path: &str) -> Option<String> {
    call.workspace().read_text(&WorkspacePath::root().join(path)?)
}

/// Returns null for a file that is missing or broken.
fn json_at(call: &Call<'_>, path: &str) -> Value {
    let parse = |text: String| jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok();
    text_at(call, path).and_then(parse).unwrap_or_default()
}

/// Reads a setting that is one string or a list of them.
fn strings_in(setting: &Value) -> Vec<String> {
    let items = setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice);
    items.iter().filter_map(|item| Some(item.as_str()?.to_owned())).collect()
}

/// Finds the paths with one of the `endings` below the given subfolders of `base`.
fn files_under(
    call: &Call<'_>,
    base: &WorkspacePath,
    subfolders: &[&str],
    endings: &[&str],
) -> Result<Vec<WorkspacePath>> {
    let workspace = call.workspace();
    let subfolders = subfolders.iter().filter_map(|name| base.join(name));

    let mut found = Vec::new();
    for subfolder in subfolders.filter(|folder| workspace.exists(folder)) {
        let Ok(folder) = workspace.resolve(&subfolder, LastLink::Follow) else { continue };
        // Such folders are often ignored, and still hold the user's rules.
        let selection =
            Selection { depth: 4, includes_ignored: true, ..Selection::all_below(&folder) };
        found.extend(call.project.file_list.select(selection, call.context())?.into_paths());
    }

    found.retain(|path| endings.iter().any(|ending| path.as_bytes().ends_with_str(ending)));
    Ok(found)
}

fn readme_in(call: &Call<'_>, folder: &WorkspacePath) -> Option<WorkspacePath> {
    let entries = call.workspace().children(folder).ok()?;
    for name in README_NAMES {
        if let Some((path, _)) = entries.iter().find(|(path, _)| has_name(path, name)) {
            return Some(path.clone());
        }
    }
    None
}

/// Whether the path's last name is `name`, in upper or lower case.
fn has_name(path: &WorkspacePath, name: &str) -> bool {
    path.name().eq_ignore_ascii_case(name.as_bytes())
}
