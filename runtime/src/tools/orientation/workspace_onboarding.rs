//! The `workspace_onboarding` tool gathers a project's guidance for agents: its instruction files,
//! editor rules, skills and the start of its README.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use workgate_base::hash::Hash;
use workgate_workspace::tree::Selection;
use workgate_workspace::{LastLink, text};

use crate::tools::prelude::*;

/// These files are looked for in each folder, and shown in this order.
const INSTRUCTION_FILES: [&str; 8] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    ".github/copilot-instructions.md",
    ".cursorrules",
];
const RULE_FOLDERS: [&str; 3] = [".cursor/rules", ".claude/rules", ".github/instructions"];
const SKILL_FOLDERS: [&str; 5] =
    [".agents/skills", ".claude/skills", ".codex/skills", ".cursor/skills", ".github/skills"];
/// A folder's README is the first of these that it has, in upper or lower case.
const README_NAMES: [&str; 5] = ["readme.md", "readme.rst", "readme.adoc", "readme.txt", "readme"];

/// A README is written for people, and past its start is mostly a manual.
const MAX_README_BYTES: usize = 3000;

/// The `workspace_onboarding` tool.
pub struct WorkspaceOnboarding;

/// The arguments say where the caller will work, and which guidance it has already.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    /// Paths that you will work in; adds the guidance of their folders.
    #[serde(default)]
    focus: Vec<String>,
    /// An earlier guidanceFingerprint; if it still holds, no text is sent.
    known_fingerprint: Option<String>,
}

/// The result holds the guidance, unless the caller knows its fingerprint.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    files: Vec<Guidance>,
    guidance_fingerprint: String,
    unchanged: bool,
    /// Whether the project has no guidance at all. `files` can be empty for other reasons too.
    #[serde(skip)]
    is_empty: bool,
}

/// The text that is shown of one guidance file.
///
/// The fingerprint is a hash of this type's `Debug` output, so renaming the type would change it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
struct Guidance {
    path: WorkspacePath,
    text: String,
}

impl Tool for WorkspaceOnboarding {
    const NAME: &str = "workspace_onboarding";
    const DESCRIPTION: &str = "The project's guidance for agents: AGENTS.md, CLAUDE.md, editor \
        rules, skills and the README's start. Call it once, before you first read, edit or run \
        anything; for other files, use read_file.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const IS_PRELOADED: bool = true;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let paths = candidate_paths(call, &arguments.focus)?;
        let mut files = read_distinct(call, paths);

        let fingerprint = format!("{:016x}", Hash::of(format!("{files:?}")).short());
        let unchanged = arguments.known_fingerprint.as_ref() == Some(&fingerprint);
        let is_empty = files.is_empty();

        if unchanged {
            files.clear();
        }
        for file in &mut files {
            file.shorten_if_readme();
        }
        Ok(Output { files, guidance_fingerprint: fingerprint, unchanged, is_empty })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let no_guidance = "This project has no guidance files. list_dir shows what it has.";
        let mut view = View::default()
            .field("guidanceFingerprint", &self.guidance_fingerprint)
            .text_if(self.unchanged, "unchanged")
            .text_if(self.is_empty, no_guidance);
        for file in &self.files {
            view = view.text(format!("==> {} <==", file.path)).text(&file.text);
        }
        view
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        for file in &mut self.files {
            slicer.text(&mut file.text);
        }
        self.files.retain(|file| !file.text.is_empty());
    }
}

impl Guidance {
    /// Ends a long README after a whole line, and says at which line it goes on.
    fn shorten_if_readme(&mut self) {
        let is_readme = README_NAMES.iter().any(|name| has_name(&self.path, name));
        if !is_readme || self.text.len() <= MAX_README_BYTES {
            return;
        }

        let start = &self.text[..self.text.floor_char_boundary(MAX_README_BYTES)];
        let kept = &start[..start.rfind('\n').map_or(0, |newline| newline + 1)];
        self.text = format!("{kept}[It goes on at line {}.]\n", kept.lines().count() + 1);
    }
}

/// Lists the paths that may hold guidance, in the root and in each folder on the way to a path in
/// `focus`. Not all of them exist.
fn candidate_paths(call: &Call<'_>, focus: &[String]) -> Result<Vec<WorkspacePath>> {
    let mut folders = BTreeSet::from([WorkspacePath::root()]);
    for path in workspace_paths(call.workspace(), focus)? {
        folders.extend(path.ancestors());
        folders.insert(path);
    }

    // Instructions come first, since a tight budget may leave the rest unread.
    let mut paths = Vec::new();
    for folder in &folders {
        paths.extend(INSTRUCTION_FILES.iter().filter_map(|name| folder.join(name)));
        paths.extend(files_under(call, folder, &RULE_FOLDERS, &[".md", ".mdc"])?);
        paths.extend(files_under(call, folder, &SKILL_FOLDERS, &["/SKILL.md"])?);
    }
    paths.extend(folders.iter().filter_map(|folder| readme_in(call, folder)));
    Ok(paths)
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
            Selection { folder: &folder, depth: 4, includes_hidden: false, includes_ignored: true };
        found.extend(call.project.tree.select(selection, call.context())?.into_paths());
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

/// Reads the files, and leaves out any whose text an earlier one has too. `CLAUDE.md` is often a
/// link to `AGENTS.md`, or a copy of it.
fn read_distinct(call: &Call<'_>, paths: Vec<WorkspacePath>) -> Vec<Guidance> {
    let mut seen = BTreeSet::new();
    let mut files = Vec::new();
    for path in paths {
        if let Some(file) = read_guidance(call, path)
            && seen.insert(Hash::of(&file.text))
        {
            files.push(file);
        }
    }
    files
}

/// Returns `None` for a file that is missing, binary or blank, or that may not be shown. If reading
/// fails, as it does for a file that is too large, the error's message stands in for the text.
fn read_guidance(call: &Call<'_>, path: WorkspacePath) -> Option<Guidance> {
    let workspace = call.workspace();
    if !workspace.exists(&path) {
        return None;
    }

    let (real_path, _) = workspace.readable_file(&path.to_string()).ok()?;
    let mut text = match workspace.read(&real_path, workspace.settings.max_file_size.0) {
        Ok(bytes) => text::readable(&bytes)?.into_owned(),
        Err(error) => format!("[{}]\n", error.message),
    };
    if path.name() == b"SKILL.md" {
        text = summarize_skill(&text);
    }

    if text.trim().is_empty() { None } else { Some(Guidance { path, text }) }
}

/// Reduces a skill to its front matter, or to its first three lines if it has none.
fn summarize_skill(text: &str) -> String {
    let has_front_matter = text.lines().next() == Some("---");
    let summary: Vec<_> = if has_front_matter {
        text.lines().skip(1).take_while(|line| *line != "---").collect()
    } else {
        text.lines().take(3).collect()
    };
    format!("{}\n[A skill: read the whole file when it fits your task.]\n", summary.join("\n"))
}
