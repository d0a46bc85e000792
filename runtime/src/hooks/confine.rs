//! Holds a client's own tools to Workgate's rules, under `--confine`: its shell lines are sent
//! through `workgate run`, and its file tools are kept from secrets and code hooks.

use std::path::{Component, Path, PathBuf};

use workgate_base::config::{Home, Settings, resolve_existing_part};
use workgate_base::error::{Error, Result};
use workgate_workspace::WorkspacePath;

use super::tool_call::{ToolCall, ToolKind};
use crate::call::{Object, roots};
use crate::clients::{McpClient, own_program};

/// The folders in the user's home in which clients have their file tools keep plans and notes.
const NOTE_FOLDERS: [&str; 4] =
    [".claude/plans", ".claude/projects", ".gemini/tmp", ".copilot/session-state"];

/// What goes around `workgate run` to bring the line's last folder to the client's own shell.
const BEFORE_FOLDER_CHANGE: &str = "{ workgate_folder=$( ";
const AFTER_FOLDER_CHANGE: &str = " 3>&1 >&4 ); } 4>&1; workgate_code=$?; \
    cd -- \"${workgate_folder:-.}\"; (exit $workgate_code)";

/// A confined line is a shell line together with how `workgate run` is to run it.
pub struct ConfinedLine {
    words: Vec<String>,
    changes_folder: bool,
}

impl ConfinedLine {
    pub(super) fn of(client: McpClient, root: &Path, turn: &str, call: &ToolCall) -> Result<Self> {
        let line = call.line().ok_or_else(|| unconfinable("the call has no `command`"))?;
        let root = root.to_str().ok_or_else(|| unconfinable("the folder's name is not UTF-8"))?;
        // Other lines stay one plain command, which a person who is asked about it can read.
        let changes_folder = client.keeps_its_shells_folder()
            && line
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| ["cd", "pushd"].contains(&word));

        let (program, name) = (own_program()?, client.name());
        let mut words = vec![program.as_str(), "run", "--client", &name, "--workspace", root];
        words.extend(["--turn", turn]);
        if call.is_in_background() {
            words.push("--background");
        }
        if changes_folder {
            words.extend(["--folder-to", "/dev/fd/3"]);
        }
        words.extend(["-c", &line]);
        Ok(Self { words: words.into_iter().map(str::to_owned).collect(), changes_folder })
    }

    /// Returns the call's input with this line in place of the model's.
    pub(super) fn rewrite(&self, call: &ToolCall) -> Result<Object> {
        let command = shlex::try_join(self.words.iter().map(String::as_str))
            .map_err(|_| unconfinable("the line holds a NUL"))?;
        let command = if self.changes_folder {
            format!("{BEFORE_FOLDER_CHANGE}{command}{AFTER_FOLDER_CHANGE}")
        } else {
            command
        };

        let mut input = call.input.clone();
        input.insert("command".to_owned(), command.into());
        Ok(input)
    }

    /// Returns the model's line if `command` is one that was rewritten, as a hook that runs twice
    /// sees it. Nothing else of the command is kept, so a model gains nothing by imitating one.
    pub(super) fn original_of(command: &str) -> Option<String> {
        let inner = command.strip_prefix(BEFORE_FOLDER_CHANGE);
        let inner = inner.and_then(|rest| rest.strip_suffix(AFTER_FOLDER_CHANGE));
        match &shlex::split(inner.unwrap_or(command))?[..] {
            [_, run, flag, .., option, line]
                if [run, flag, option] == ["run", "--client", "-c"] =>
            {
                Some(line.clone())
            }
            _ => None,
        }
    }
}

/// Returns why a file tool must not run, if it must not. Its paths count from `folder`, and `root`
/// is the conversation's workspace.
pub(super) fn refusal_of(
    call: &ToolCall,
    folder: &Path,
    root: &Path,
    home: &Home,
    settings: &Settings,
) -> Option<String> {
    let paths = call.paths();
    if call.kind == ToolKind::Edit && paths.is_empty() {
        return Some(
            "Workgate cannot tell which files this changes. Use its apply_patch.".to_owned(),
        );
    }

    paths.into_iter().find_map(|given| {
        let in_home =
            given.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let absolute = in_home.unwrap_or_else(|| folder.join(given));

        // A tool may take `..` away before or after it follows links.
        let named = without_parent_steps(&absolute);
        let mut real =
            [&named, &absolute].map(|path| resolve_existing_part(path)).into_iter().flatten();
        let objection = match call.kind {
            ToolKind::Read => {
                real.chain([named]).find_map(|path| objection_to_reading(&path, home, settings))
            }
            ToolKind::Edit => real.find_map(|path| objection_to_editing(&path, root)),
            _ => None,
        };
        objection.map(|objection| format!("Workgate: {given} {objection}"))
    })
}

fn objection_to_reading(path: &Path, home: &Home, settings: &Settings) -> Option<&'static str> {
    let is_secret = !settings.show_secrets && names_of(path).is_secret();
    (is_secret || path.starts_with(home.path())).then_some(
        "usually holds secrets. Use an example file such as .env.example, or ask the user for what \
         you need.",
    )
}

fn objection_to_editing(path: &Path, root: &Path) -> Option<&'static str> {
    let root = roots::in_other_work_tree(root, path).unwrap_or_else(|| root.to_owned());
    let (is_inside, names) = match path.strip_prefix(root) {
        Ok(relative) => (true, names_of(relative)),
        Err(_) => (false, names_of(path)),
    };

    let user_home = std::env::home_dir().and_then(|home| resolve_existing_part(&home));
    let in_home = user_home.and_then(|home| path.strip_prefix(home).ok());
    let is_note = in_home.is_some_and(|path| NOTE_FOLDERS.iter().any(|top| path.starts_with(top)));
    if path.is_symlink() {
        Some("is a link that leads nowhere. Write the file that it names.")
    } else if !is_inside && is_note {
        None
    } else if !is_inside {
        Some("is outside the project, where nothing can be undone. Ask the user to change it.")
    } else if names.is_git_data() {
        Some("belongs to git. Use git's commands.")
    } else if names.runs_code() {
        Some(
            "is a file from which the user's other programs run code. Change it with Workgate's \
             apply_patch, which asks the user.",
        )
    } else {
        None
    }
}

fn without_parent_steps(given: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for part in given.components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
    }
    path
}

/// Returns a path's names in the form whose rules for secrets and code hooks Workgate's tools use.
fn names_of(path: &Path) -> WorkspacePath {
    let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
    names.fold(WorkspacePath::root(), |names, name| names.child(name))
}

fn unconfinable(reason: &str) -> Error {
    let message = format!("this shell call cannot be confined, as {reason}");
    Error::invalid(message, "Use Workgate's exec_command.")
}
