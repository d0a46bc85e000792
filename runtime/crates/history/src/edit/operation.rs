//! Defines the operations that a patch is made of, and applies each of them to a plan.

use bstr::ByteSlice;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_workspace::notebook::is_notebook;
use workgate_workspace::text::{Text, TextFormat};
use workgate_workspace::{ByteEdit, LastLink, WorkspacePath, splice};

use super::hunks::{self, Hunk};
use super::{CellEdit, ExpectedMatches, Plan, PlannedEntry, Replacement};
use crate::store::PathState;

/// This many digits of a hash are enough to tell that a file has changed, and results show no more.
pub const SHORT_HASH_DIGITS: usize = 8;

/// One step of a patch: an action on one path.
pub struct PatchOperation {
    /// The path as the caller named it. For a move or a copy, this is the source.
    pub path: WorkspacePath,
    pub action: PatchAction,
    /// The hash that the file at `path` must have, either on disk or after the earlier operations.
    pub expected_sha256: Option<String>,
    /// The name of the file's text encoding, if the caller gave one.
    pub encoding: Option<String>,
}

/// What a [`PatchOperation`] does to its path. The variants from `ApplyHunks` on come only from
/// patches that are given as text.
pub enum PatchAction {
    Write {
        content: String,
        overwrite: bool,
    },
    Replace {
        replacement: Replacement,
        expected: ExpectedMatches,
        /// The number of the notebook's cell to search, if the caller gave one.
        cell: Option<usize>,
    },
    EditCell(CellEdit),
    Delete {
        recursive: bool,
    },
    Move {
        to: WorkspacePath,
        overwrite: bool,
    },
    Copy {
        to: WorkspacePath,
        overwrite: bool,
    },
    MakeFolder,
    /// Applies byte edits that a higher layer works out from the file's text.
    EditBytes(FindEdits),
    /// Edits a text file as the hunks of a diff describe.
    ApplyHunks(Vec<Hunk>),
    /// Makes the path a link, or gives the link a new target.
    Link {
        target: String,
        overwrite: bool,
    },
    SetExecutable(bool),
    /// Deletes a file, provided that the hunks take all of its text away.
    DeleteMatching(Vec<Hunk>),
    /// Removes the folders above a path that is gone, as far as they are empty.
    RemoveEmptyParents,
}

/// A function that works out the edits to a text, and perhaps a remark for the caller. The edits
/// must be in order, and must not overlap.
pub(super) type FindEdits = Box<dyn Fn(&Text) -> Result<(Vec<ByteEdit>, Option<String>)>>;

impl PatchOperation {
    pub fn new(path: WorkspacePath, action: PatchAction) -> Self {
        Self { path, action, expected_sha256: None, encoding: None }
    }

    /// Adds the effect of this operation to the plan.
    pub fn apply(&self, plan: &mut Plan<'_>) -> Result<()> {
        plan.expect_hash(&self.path, self.expected_sha256.as_deref())?;

        let named = &self.path;
        let encoding = self.encoding.as_deref();
        match &self.action {
            PatchAction::Write { content, overwrite } => self.write(plan, content, *overwrite),
            PatchAction::Replace { replacement, expected, cell } => {
                plan.edit_with_remark(named, encoding, |text| {
                    if cell.is_some() || is_notebook(named) {
                        replacement.edits_in_notebook(text, *cell, *expected)
                    } else {
                        replacement.edits_in(text, *expected)
                    }
                })
            }
            PatchAction::EditCell(edit) => {
                plan.edit_with_remark(named, encoding, |text| edit.edits_in(text))
            }
            PatchAction::EditBytes(find_edits) => {
                plan.edit_with_remark(named, encoding, find_edits)
            }
            PatchAction::ApplyHunks(hunks) => {
                let context = plan.context;
                plan.edit_text(named, encoding, |text| hunks::apply(text, hunks, context))
            }
            PatchAction::Delete { recursive } => delete(plan, named, *recursive),
            PatchAction::DeleteMatching(hunks) => self.delete_matching(plan, hunks),
            PatchAction::Move { to, overwrite } => move_path(plan, named, to, *overwrite),
            PatchAction::Copy { to, overwrite } => copy_file(plan, named, to, *overwrite),
            PatchAction::MakeFolder => make_folder(plan, named),
            PatchAction::Link { target, overwrite } => {
                let path = plan.locate_destination(named, LastLink::Keep, *overwrite)?;
                plan.set(&path, PlannedEntry::stored(PathState::Link { target: target.into() }))
            }
            PatchAction::SetExecutable(is_executable) => {
                set_executable(plan, named, *is_executable)
            }
            PatchAction::RemoveEmptyParents => remove_empty_parents(plan, named),
        }
    }

    fn write(&self, plan: &mut Plan<'_>, content: &str, overwrite: bool) -> Result<()> {
        let path = plan.locate_destination(&self.path, LastLink::Follow, overwrite)?;

        // A BOM is invisible to the caller, so the file keeps it, and the encoding that it marks.
        let old_bytes = match plan.planned_state(&path)? {
            PathState::File { .. } if self.encoding.is_none() => {
                plan.read(&path).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        if let Ok(old_text) = Text::new(&path, &old_bytes, None) {
            old_text.check_new_text(content.as_bytes()).map_err(|error| error.within(&path))?;
            if let Some(remark) = remark_on_line_ends(&old_text.body, content.as_bytes())
                && !plan.workspace.hides_as_secret(&path)
            {
                plan.note(format!("{path}: {remark}"));
            }
        }
        let mut form = TextFormat::of(&old_bytes, self.encoding.as_deref())?;
        // Without a BOM, a file in UTF-16 would be taken for binary.
        form.has_bom |= !form.encoding.is_ascii_compatible();

        let entry = plan.planned_entry(&path)?.with_bytes(form.encode(content)?);
        plan.set(&path, entry)
    }

    fn delete_matching(&self, plan: &mut Plan<'_>, hunks: &[Hunk]) -> Result<()> {
        let path = plan.locate(&self.path, LastLink::Keep)?;
        // A secret file is not compared, since a match would give its content away.
        let should_compare = !hunks.is_empty() && !plan.workspace.hides_as_secret(&path);
        if should_compare && plan.planned_state(&path)?.hash().is_some() {
            let mut text = Text::new(&path, &plan.read(&path)?, None)?;
            hunks::apply(&mut text, hunks, plan.context).map_err(|error| error.within(&path))?;
            if !text.body.is_empty() {
                return Err(Error::new(
                    Code::Conflict,
                    format!("{path} holds more than the lines that the patch deletes with it"),
                    "Read it again. To delete it whatever it holds, use a delete operation.",
                ));
            }
        }
        delete(plan, &path, false)
    }
}

impl Plan<'_> {
    /// Fails unless the file's hash begins with `sha256`, if that is given.
    pub fn expect_hash(&mut self, named: &WorkspacePath, sha256: Option<&str>) -> Result<()> {
        let Some(expected) = sha256 else {
            return Ok(());
        };
        let path = self.locate(named, LastLink::Follow)?;

        // The hash on disk is accepted too, because a caller that edits one file twice in a patch
        // knows only the hash that it read.
        let planned_hash = self.planned_state(&path)?.hash();
        let hash_on_disk = self.paths[&path].before.hash();
        let is_expected = |hash: Hash| {
            expected.len() >= SHORT_HASH_DIGITS
                && hash.to_string().starts_with(&expected.to_ascii_lowercase())
        };
        if planned_hash.is_some_and(is_expected) || hash_on_disk.is_some_and(is_expected) {
            return Ok(());
        }

        let now = match planned_hash {
            None => "is not a file now".to_owned(),
            Some(_) if self.workspace.hides_as_secret(&path) => "has another hash".to_owned(),
            Some(hash) => format!("has sha256 {hash}"),
        };
        Err(Error::new(
            Code::Conflict,
            format!("{path} is not as expected: it {now}"),
            "It changed since you read it. Read it again, and redo the edit on what it holds now.",
        ))
    }

    /// Applies the edits that `find_edits` works out from the file's text, as the plan has it.
    pub fn edit_bytes(
        &mut self,
        named: &WorkspacePath,
        encoding: Option<&str>,
        find_edits: impl FnOnce(&Text) -> Result<Vec<ByteEdit>>,
    ) -> Result<()> {
        self.edit_with_remark(named, encoding, |text| Ok((find_edits(text)?, None)))
    }

    /// Works like [`Self::edit_bytes`], for edits that may come with a remark on how they went.
    fn edit_with_remark(
        &mut self,
        named: &WorkspacePath,
        encoding: Option<&str>,
        find_edits: impl FnOnce(&Text) -> Result<(Vec<ByteEdit>, Option<String>)>,
    ) -> Result<()> {
        self.edit_text(named, encoding, |text| {
            let (edits, remark) = find_edits(text)?;
            text.body = splice(&text.body, edits);
            Ok(remark)
        })
    }

    /// Decodes a file, lets `edit` change the text, and plans to write the result. `edit` may
    /// return a remark on how it went, which becomes a note of the plan.
    fn edit_text(
        &mut self,
        named: &WorkspacePath,
        encoding: Option<&str>,
        edit: impl FnOnce(&mut Text) -> Result<Option<String>>,
    ) -> Result<()> {
        self.context.check()?;
        let path = self.locate(named, LastLink::Follow)?;
        // Secret files cannot be edited, since whether a search matches would give their content
        // away.
        self.workspace.refuse_secret(named)?;
        self.workspace.refuse_secret(&path)?;

        let mut text = Text::new(&path, &self.read(&path)?, encoding)?;
        if let Some(remark) = edit(&mut text).map_err(|error| error.within(&path))? {
            self.note(format!("{path}: {remark}"));
        }

        let entry = self.planned_entry(&path)?.with_bytes(text.into_bytes()?);
        self.set(&path, entry)
    }

    /// Works like [`Self::locate`], for a path at which a file is to be put. Fails if something is
    /// there already, unless that is a file or link and `overwrite` is set.
    pub fn locate_destination(
        &mut self,
        named: &WorkspacePath,
        last: LastLink,
        overwrite: bool,
    ) -> Result<WorkspacePath> {
        let path = self.locate(named, last)?;
        let (problem, hint) = match self.planned_state(&path)? {
            PathState::Absent => return self.refuse_backslash(&path).map(|()| path),
            PathState::File { .. } | PathState::Link { .. } if overwrite => return Ok(path),
            PathState::Folder { .. } => {
                ("is a folder", "Give the whole new path, with the file's name.")
            }
            PathState::Opaque { .. } => ("is a FIFO, socket or device", "Delete it first."),
            _ => (
                "already exists",
                "To replace all of it, pass overwrite: true; in a patch text, delete it first.",
            ),
        };
        Err(Error::new(Code::AlreadyExists, format!("{path} {problem}"), hint))
    }

    /// Refuses to make a file such as `src\main.rs` beside the folder `src`.
    fn refuse_backslash(&mut self, path: &WorkspacePath) -> Result<()> {
        let start = path.as_bytes().split_once_str("\\").map(|(start, _)| start);
        let folder = start.and_then(|start| WorkspacePath::root().join(start));
        if let Some(folder) = folder
            && self.planned_state(&folder)?.is_folder()
        {
            let message = format!("{path} has a backslash, which here is part of a name");
            return Err(Error::invalid(message, "Write / between folders."));
        }
        Ok(())
    }

    /// Works like [`Self::locate`], but fails if the path is absent after the steps so far.
    fn locate_existing(&mut self, named: &WorkspacePath, last: LastLink) -> Result<WorkspacePath> {
        let path = self.locate(named, last)?;
        match self.planned_state(&path)? {
            PathState::Absent if self.paths[&path].before.exists() => Err(Error::new(
                Code::NotFound,
                format!("{path} was moved or deleted by an earlier operation"),
                "Operations run in order; each sees what those before it did.",
            )),
            PathState::Absent => Err(self.workspace.not_found(&path)),
            _ => Ok(path),
        }
    }

    /// Refuses to move or copy a secret file to an ordinary name, under which it could be read.
    fn refuse_exposing_secret(&self, from: &WorkspacePath, to: &WorkspacePath) -> Result<()> {
        if to.is_secret() { Ok(()) } else { self.workspace.refuse_secret(from) }
    }
}

/// Says so if most lines of the new text end differently from most lines of the old one.
fn remark_on_line_ends(old: &[u8], new: &[u8]) -> Option<String> {
    let usual_ending = |text: &[u8]| {
        let line_count = text.find_iter("\n").count();
        let crlf_count = text.find_iter("\r\n").count();
        (line_count > 0).then_some(if 2 * crlf_count > line_count { "CRLF" } else { "LF" })
    };
    let (old, new) = usual_ending(old).zip(usual_ending(new))?;
    (old != new).then(|| format!("its line ends were {old}, and are now {new}, as in `content`"))
}

fn delete(plan: &mut Plan<'_>, named: &WorkspacePath, recursive: bool) -> Result<()> {
    let path = plan.locate_existing(named, LastLink::Keep)?;
    if !recursive && plan.planned_state(&path)?.is_folder() && !plan.is_empty_folder(&path)? {
        return Err(Error::invalid(
            format!("{path} is a folder that is not empty"),
            "To delete it with all that it holds, pass recursive: true.",
        ));
    }

    plan.remove(&path)?;
    for descendant in plan.descendants(&path)? {
        plan.remove(&descendant)?;
    }
    Ok(())
}

fn move_path(
    plan: &mut Plan<'_>,
    from: &WorkspacePath,
    to: &WorkspacePath,
    overwrite: bool,
) -> Result<()> {
    let from = plan.locate_existing(from, LastLink::Keep)?;
    let located = plan.locate(to, LastLink::Keep)?;
    if located == from && to.name() != from.name() {
        let message = format!("this system takes {to} for {from}");
        return Err(Error::invalid(
            message,
            "Move it to a third name first, in a patch of its own.",
        ));
    }

    // Only a file may move below its own path, where a folder then takes its place.
    let is_impossible = from.is_root()
        || (located.is_within(&from) && (from == *to || plan.planned_state(&from)?.is_folder()));
    if is_impossible {
        return Err(Error::invalid(format!("{from} cannot be moved into itself"), "Check `to`."));
    }

    let mut moving = vec![(from.clone(), plan.planned_entry(&from)?)];
    for path in plan.descendants(&from)? {
        let entry = plan.planned_entry(&path)?;
        moving.push((path, entry));
    }
    for (path, _) in &moving {
        plan.remove(path)?;
    }

    let to = plan.locate_destination(to, LastLink::Keep, overwrite)?;
    for (path, entry) in moving {
        let new_path =
            path.below(&from).and_then(|rest| to.join(rest)).expect("it lies below `from`");
        if entry.state.is_leaf() {
            plan.refuse_exposing_secret(&path, &new_path)?;
        }
        plan.set(&new_path, entry)?;
    }
    Ok(())
}

fn copy_file(
    plan: &mut Plan<'_>,
    named: &WorkspacePath,
    to: &WorkspacePath,
    overwrite: bool,
) -> Result<()> {
    let from = plan.locate_existing(named, LastLink::Follow)?;
    let source = plan.planned_entry(&from)?;
    let PathState::File { hash, size, mode } = source.state else {
        let hint = "Copy the files of a folder one by one.";
        return Err(Error::invalid(format!("{from} is not a regular file"), hint));
    };

    let to = plan.locate_destination(to, LastLink::Follow, overwrite)?;
    plan.refuse_exposing_secret(named, &to)?;
    plan.refuse_exposing_secret(&from, &to)?;

    // As with `cp`, a new file takes the source's mode, and an existing file keeps its own.
    let mut entry = plan.planned_entry(&to)?;
    if !entry.state.exists() {
        entry.state = PathState::File { hash, size, mode: mode & 0o777 };
    }
    plan.set(&to, entry.with_content(hash, size, source.content))
}

fn make_folder(plan: &mut Plan<'_>, named: &WorkspacePath) -> Result<()> {
    let path = plan.locate(named, LastLink::Follow)?;
    match plan.planned_state(&path)? {
        PathState::Folder { .. } => Ok(()),
        PathState::Absent => plan.set(&path, PlannedEntry::folder()),
        _ => {
            let message = format!("{path} exists, and is not a folder");
            Err(Error::new(Code::AlreadyExists, message, "Choose another name."))
        }
    }
}

fn set_executable(plan: &mut Plan<'_>, named: &WorkspacePath, is_executable: bool) -> Result<()> {
    let path = plan.locate_existing(named, LastLink::Follow)?;
    let mut entry = plan.planned_entry(&path)?;
    if let PathState::File { mode, .. } = &mut entry.state {
        if is_executable {
            // Each read bit is copied to its execute bit, so whoever may read the file may run it.
            *mode |= (*mode & 0o444) >> 2;
        } else {
            *mode &= !0o111;
        }
    }
    plan.set(&path, entry)
}

fn remove_empty_parents(plan: &mut Plan<'_>, named: &WorkspacePath) -> Result<()> {
    for folder in named.ancestors().filter(|folder| !folder.is_root()) {
        if plan.is_empty_folder(&folder)? {
            plan.remove(&folder)?;
        }
    }
    Ok(())
}
