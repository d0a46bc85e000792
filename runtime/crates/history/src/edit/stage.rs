//! Stages a plan: writes its new content into temp files, which get the owner and attributes of the
//! files that they will replace.

#![expect(clippy::disallowed_methods, reason = "this is the write path that the ban points to")]

use workgate_base::error::{About, Error, Result};
use workgate_base::platform;
use workgate_base::platform::{copy_attributes, copy_owner};
use workgate_workspace::{Workspace, WorkspacePath};

use super::journal::Journal;
use super::{Plan, PlannedEntry};
use crate::store::{Change, PathState};

/// Makes the temp file of each step that brings a new file or link. Returns notes on what could not
/// be carried over from the old files, such as an owner.
pub(super) fn stage(plan: &Plan<'_>, journal: &Journal) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for (number, step) in journal.numbered_steps() {
        // A file that is only moved needs no new content.
        if step.source_step.is_some() {
            continue;
        }
        plan.context.check()?;

        let path = &step.change.path;
        let temp = journal.staged_path(number);
        let entry = &plan.paths[path].after;
        match &entry.state {
            PathState::Absent | PathState::Folder { .. } => {}
            PathState::Link { target } => {
                platform::make_link(plan.workspace.handle(), target, temp.as_ref()).about(path)?
            }
            PathState::File { mode, .. } => {
                let remarks = stage_file(plan, entry, &temp, *mode).map_err(|mut error| {
                    // The caller knows the file by its real path, not by the temp file's.
                    error.message = error.message.replace(&format!("{temp}: "), "");
                    error.within(path)
                })?;
                notes.extend(remarks.iter().map(|remark| format!("{path}: {remark}")));
            }
            PathState::Opaque { .. } => {
                let message = format!("{path} would be a FIFO, socket or device");
                return Err(Error::invalid(message, "Leave it out."));
            }
        }
    }
    Ok(notes)
}

/// Creates the folder at the change's path if none was there before, and gives it `mode`.
pub(crate) fn put_folder(workspace: &Workspace, change: &Change, mode: u32) -> Result<()> {
    let root = workspace.handle();
    let path = &change.path;
    if !change.before.is_folder() {
        root.create_dir(path).about(path)?;
        // A new folder with the default mode keeps what it inherits, such as a shared group.
        if PlannedEntry::folder().state == (PathState::Folder { mode }) {
            return Ok(());
        }
    }

    // The owner always gets full access, or the folder could not be filled.
    platform::set_folder_mode(root, path.as_ref(), mode | 0o700).about(path)
}

/// Writes and syncs one temp file. Returns remarks on what it lacks of the file that it replaces.
fn stage_file(
    plan: &Plan<'_>,
    entry: &PlannedEntry,
    temp: &WorkspacePath,
    mode: u32,
) -> Result<Vec<&'static str>> {
    let mut options = platform::private_file_options_beneath();
    options.write(true).create_new(true);
    let mut file = plan.workspace.handle().open_with(temp, &options).about(temp)?.into_std();
    plan.write_content(entry, &mut file)?;

    let mut remarks = Vec::new();
    if let Some(origin) = &entry.origin
        && plan.paths[origin].before.hash().is_some()
    {
        let (old, stamp) = plan.workspace.open_file(origin)?;
        if stamp.links > 1 {
            remarks.push("the hard link was split, and its other names keep the old content");
        }
        if copy_owner(&old, &file).is_err() {
            remarks.push("its owner could not be kept");
        }
        if copy_attributes(&old, &file).is_err() {
            remarks.push("not all of its extended attributes could be kept");
        }
    }

    // The mode is set last, since a change of owner clears the set-id bits.
    platform::set_mode(&file, mode).about(temp)?;
    file.sync_all().about(temp)?;
    Ok(remarks)
}
