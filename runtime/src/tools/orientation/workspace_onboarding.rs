//! The `workspace_onboarding` tool gathers a project's guidance for agents: its instruction files,
//! editor rules, skills and the start of its README.

use std::collections::BTreeSet;

use workgate_base::hash::Hash;
use workgate_workspace::text;

use super::guidance_files::{candidate_paths, imports_in, is_readme};
use crate::tools::prelude::*;

/// A README is written for people, and past its start is mostly a manual.
const MAX_README_BYTES: usize = 3000;
/// Imports are followed through this many files, as in Claude Code and Gemini CLI.
const MAX_IMPORT_DEPTH: usize = 5;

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
        let (mut files, imported) = read_distinct(call, paths);

        let fingerprint = format!("{:016x}", Hash::of(format!("{files:?}")).short());
        let unchanged = arguments.known_fingerprint.as_ref() == Some(&fingerprint);
        let is_empty = files.is_empty();

        if unchanged {
            files.clear();
        }
        for file in files.iter_mut().filter(|file| !imported.contains(&file.path)) {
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
        if !is_readme(&self.path) || self.text.len() <= MAX_README_BYTES {
            return;
        }

        let start = &self.text[..self.text.floor_char_boundary(MAX_README_BYTES)];
        let kept = &start[..start.rfind('\n').map_or(0, |newline| newline + 1)];
        self.text = format!("{kept}[It goes on at line {}.]\n", kept.lines().count() + 1);
    }
}

/// Reads the files, each followed by those that it imports. Also returns the paths of the latter.
///
/// A file whose text an earlier one has too is left out. `CLAUDE.md` is often a link to
/// `AGENTS.md`, or a copy of it.
fn read_distinct(
    call: &Call<'_>,
    paths: Vec<WorkspacePath>,
) -> (Vec<Guidance>, BTreeSet<WorkspacePath>) {
    let mut seen = BTreeSet::new();
    let (mut files, mut imported) = (Vec::new(), BTreeSet::new());
    let mut unread: Vec<_> = paths.into_iter().rev().map(|path| (path, 0)).collect();
    while let Some((path, depth)) = unread.pop() {
        let Some(file) = read_guidance(call, path).filter(|file| seen.insert(Hash::of(&file.text)))
        else {
            continue;
        };

        if depth > 0 {
            imported.insert(file.path.clone());
        }
        let may_import = depth < MAX_IMPORT_DEPTH && (depth > 0 || !is_readme(&file.path));
        if may_import {
            let imports = imports_in(&file.path, &file.text);
            unread.extend(imports.into_iter().rev().map(|path| (path, depth + 1)));
        }
        files.push(file);
    }
    (files, imported)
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
