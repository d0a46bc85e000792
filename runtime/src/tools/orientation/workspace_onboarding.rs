use std::collections::BTreeSet;

use bstr::ByteSlice;
use workgate_base::hash::Hash;
use workgate_workspace::tree::Selection;
use workgate_workspace::{LastLink, text};

use crate::tools::prelude::*;

/// In any folder, in this order.
const INSTRUCTIONS: [&str; 8] = [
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
const READMES: [&str; 5] = ["readme.md", "readme.rst", "readme.adoc", "readme.txt", "readme"];

/// A README is written for people, and past its start is mostly a manual.
const LONGEST_README: usize = 3000;

pub struct WorkspaceOnboarding;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    /// Paths that you will work in; adds the guidance of their folders.
    #[serde(default)]
    focus: Vec<String>,
    /// An earlier guidanceFingerprint; if it still holds, no text is sent.
    known_fingerprint: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    files: Vec<Guidance>,
    guidance_fingerprint: String,
    unchanged: bool,
    #[serde(skip)]
    is_empty: bool,
}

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
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let mut folders = BTreeSet::from([WorkspacePath::root()]);
        for path in paths_of(call.workspace(), &arguments.focus)? {
            folders.extend(path.ancestors().chain([path]));
        }

        // Instructions come first, since a tight budget may leave the rest unread.
        let mut paths = Vec::new();
        for folder in &folders {
            paths.extend(INSTRUCTIONS.iter().filter_map(|name| folder.join(name)));
            paths.extend(files_under(call, folder, &RULE_FOLDERS, &[".md", ".mdc"])?);
            paths.extend(files_under(call, folder, &SKILL_FOLDERS, &["/SKILL.md"])?);
        }
        paths.extend(folders.iter().filter_map(|folder| readme_in(call, folder)));

        // CLAUDE.md is often a link to AGENTS.md, or a copy of it.
        let mut seen = BTreeSet::new();
        let guidance = paths.into_iter().filter_map(|path| read(call, path));
        let mut files: Vec<_> = guidance.filter(|file| seen.insert(Hash::of(&file.text))).collect();

        let fingerprint = format!("{:016x}", Hash::of(format!("{files:?}")).short());
        let (unchanged, is_empty) =
            (arguments.known_fingerprint.as_ref() == Some(&fingerprint), files.is_empty());
        files.retain(|_| !unchanged);
        files.iter_mut().for_each(Guidance::abridge);
        Ok(Output { files, guidance_fingerprint: fingerprint, unchanged, is_empty })
    }
}

impl Guidance {
    fn abridge(&mut self) {
        let is_it = |name: &&str| self.path.name().eq_ignore_ascii_case(name.as_bytes());
        if self.text.len() > LONGEST_README && READMES.iter().any(is_it) {
            let kept = &self.text[..self.text.floor_char_boundary(LONGEST_README)];
            let kept = &kept[..kept.rfind('\n').map_or(0, |end| end + 1)];
            self.text = format!("{kept}[It goes on at line {}.]\n", kept.lines().count() + 1);
        }
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let view = View::default()
            .field("guidanceFingerprint", &self.guidance_fingerprint)
            .text_if(self.unchanged, "unchanged")
            .text_if(
                self.is_empty,
                "This project has no guidance files. list_dir shows what it has.",
            );
        self.files
            .iter()
            .fold(view, |view, file| view.text(format!("==> {} <==", file.path)).text(&file.text))
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        self.files.retain_mut(|file| {
            cutter.text(&mut file.text);
            !file.text.is_empty()
        });
    }
}

fn files_under(
    call: &Call<'_>,
    base: &WorkspacePath,
    folders: &[&str],
    endings: &[&str],
) -> Result<Vec<WorkspacePath>> {
    let workspace = call.workspace();
    let mut found = Vec::new();
    for named in
        folders.iter().filter_map(|name| base.join(name)).filter(|folder| workspace.exists(folder))
    {
        let Ok(folder) = workspace.resolve(&named, LastLink::Follow) else { continue };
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
    let named = |name: &&str| {
        entries.iter().find(|(path, _)| path.name().eq_ignore_ascii_case(name.as_bytes()))
    };
    READMES.iter().find_map(named).map(|(path, _)| path.clone())
}

/// `None` for what is missing or may not be shown. A skill gives only its front matter.
fn read(call: &Call<'_>, path: WorkspacePath) -> Option<Guidance> {
    let workspace = call.workspace();
    let (real, _) =
        workspace.exists(&path).then(|| workspace.readable_file(&path.to_string()).ok())??;
    let mut text = match workspace.read(&real, workspace.settings.max_file_size.0) {
        Ok(bytes) => text::readable(&bytes)?.into_owned(),
        Err(error) => format!("[{}]\n", error.message),
    };

    if path.name() == b"SKILL.md" {
        let mut lines = text.lines();
        let has_front_matter = lines.next() == Some("---");
        let summary: Vec<_> = match has_front_matter {
            true => lines.take_while(|line| *line != "---").collect(),
            false => text.lines().take(3).collect(),
        };
        text = format!(
            "{}\n[A skill: read the whole file when it fits your task.]\n",
            summary.join("\n")
        );
    }
    Some(Guidance { path, text }).filter(|guidance| !guidance.text.trim().is_empty())
}
