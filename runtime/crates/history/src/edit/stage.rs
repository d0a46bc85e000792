//! Writes new content into temp files, with the owner and attributes of the files it replaces.

#![expect(clippy::disallowed_methods, reason = "this is the write path that the ban points to")]

use workgate_base::error::{About, Error, Result};
use workgate_base::platform;
use workgate_base::platform::{copy_attributes, copy_owner};
use workgate_workspace::{Workspace, WorkspacePath};

use super::journal::Journal;
use super::{Plan, Target};
use crate::store::{Change, Node};

/// Returns remarks on what could not be kept as it was.
pub fn stage(plan: &Plan<'_>, journal: &Journal) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for (number, step) in journal.numbered().filter(|(_, step)| step.source.is_none()) {
        plan.context.check()?;
        let (path, temp) = (&step.change.path, journal.new_file(number));
        let target = &plan.slots[path].after;
        match &target.node {
            Node::Absent | Node::Folder { .. } => {}
            Node::Link { target } => {
                platform::make_link(plan.workspace.handle(), target, temp.as_ref()).about(path)?
            }
            Node::File { mode, .. } => {
                let remarks = stage_file(plan, target, &temp, *mode).map_err(|mut error| {
                    error.message = error.message.replace(&format!("{temp}: "), "");
                    error.within(path)
                })?;
                notes.extend(remarks.iter().map(|remark| format!("{path}: {remark}")));
            }
            Node::Opaque { .. } => {
                let message = format!("{path} would be a FIFO, socket or device");
                return Err(Error::invalid(message, "Leave it out."));
            }
        }
    }
    Ok(notes)
}

/// Makes the folder of a change, or gives it its new mode.
pub fn put_folder(workspace: &Workspace, change: &Change, mode: u32) -> Result<()> {
    let (root, path) = (workspace.handle(), &change.path);
    if !change.before.is_folder() {
        root.create_dir(path).about(path)?;
        // An ordinary new folder keeps what it inherits, such as a shared group.
        if Target::folder().node == (Node::Folder { mode }) {
            return Ok(());
        }
    }
    // Its owner has to be able to fill it.
    platform::set_folder_mode(root, path.as_ref(), mode | 0o700).about(path)
}

fn stage_file(
    plan: &Plan<'_>,
    target: &Target,
    temp: &WorkspacePath,
    mode: u32,
) -> Result<Vec<&'static str>> {
    let mut options = platform::private_file_beneath();
    options.write(true).create_new(true);
    let mut file = plan.workspace.handle().open_with(temp, &options).about(temp)?.into_std();
    plan.write_content(target, &mut file)?;

    let mut remarks = Vec::new();
    if let Some(origin) =
        target.origin.as_ref().filter(|path| plan.slots[*path].before.hash().is_some())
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
    // Last, since a change of owner clears the set-id bits.
    platform::set_mode(&file, mode).about(temp)?;
    file.sync_all().about(temp)?;
    Ok(remarks)
}
