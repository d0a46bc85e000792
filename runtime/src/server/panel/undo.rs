//! Takes changes back for the person, and leaves word of that for the agent.

use workgate_base::context::{CALL_DEADLINE, CallContext};
use workgate_base::error::{Error, Result};
use workgate_base::hash::Hash;
use workgate_base::wording;
use workgate_history::edit::{EditMode, Mutation};
use workgate_history::range::Range;
use workgate_history::store::GitChange;
use workgate_history::undo::UndoOptions;
use workgate_ipc_proto::{PanelReply, RevertedPart, WorkId};

use super::changes::{version_of_all, version_of_file};
use super::work::range_of;
use crate::approval::Caller;
use crate::call::Project;

/// The client that is on record for what the person does in the app.
pub const PERSONS_CLIENT: &str = "Workgate desktop";

/// Undoes one mutation, which may itself be a revert.
pub fn undo(project: &Project, id: &str, force: bool) -> Result<PanelReply> {
    let options = UndoOptions::whole(force, EditMode::Apply);
    let mutation = carry_out(project, &Range::Mutation(id.to_owned()), &options)?;

    if let Some(undo_id) = &mutation.id
        && !project.feedback.add_bring_back(id)?
    {
        project.feedback.add_revert(None, changes_in(&mutation), undo_id)?;
    }
    Ok(reply_for(mutation))
}

/// Takes back a part of a piece of work, unless that is no longer as the person has seen it.
pub fn revert(
    project: &Project,
    work: &WorkId,
    part: &RevertedPart,
    force: bool,
) -> Result<PanelReply> {
    let range = range_of(work);
    let net = project.store.read(|db| range.net_change(db))?;
    let mut options = UndoOptions::whole(force, EditMode::Apply);

    let is_as_seen = match part {
        RevertedPart::All { version } => version_of_all(&net) == *version,
        RevertedPart::File { path, version } | RevertedPart::Hunk { path, version, .. } => {
            options.paths.push(project.workspace.path(path)?);
            version_of_file(&net, &options.paths[0]) == *version
        }
    };
    if !is_as_seen {
        let message = "the agent has changed that meanwhile, so nothing was reverted";
        return Err(Error::invalid(message, "Look at it again."));
    }
    if let RevertedPart::Hunk { number, .. } = part {
        options.hunks.push(*number);
    }

    let mut mutation = carry_out(project, &range, &options)?;
    if mutation.files.len() > 1 && !options.paths.is_empty() {
        let files = changes_in(&mutation);
        mutation.notes.push(format!("The file had been moved, so this took back {files}."));
    }
    if let Some(undo_id) = &mutation.id {
        let subject = match part {
            RevertedPart::Hunk { path, line, .. } => format!("the change at line {line} of {path}"),
            _ => changes_in(&mutation),
        };
        project.feedback.add_revert(Some(work), subject, undo_id)?;
    }
    Ok(reply_for(mutation))
}

/// A forced undo is risky and goes to an approver, because a page must not be able to allow
/// anything by itself.
fn carry_out(project: &Project, range: &Range, options: &UndoOptions) -> Result<Mutation> {
    let UndoOptions { paths, hunks, force, .. } = options;
    let caller = Caller {
        tool: "undo",
        client: PERSONS_CLIENT.to_owned(),
        is_person: true,
        fingerprint: Hash::of(format!("undo {range} {paths:?} {hunks:?} {force}")),
        context: CallContext::with_timeout(CALL_DEADLINE),
        ..Caller::default()
    };
    project.recover(None, &caller.context)?;
    project.history.undo(&project.requester(&caller), range, options)
}

/// Names what an undo has taken back, in words that follow "reverted".
fn changes_in(undo: &Mutation) -> String {
    let files = match wording::list_at_most(undo.files.iter().map(|file| &file.path), 5) {
        paths if paths.is_empty() => "changes to no file".to_owned(),
        paths => format!("the changes to {paths}"),
    };
    match wording::list_at_most(GitChange::describe(&undo.git), 5) {
        in_git if in_git.is_empty() => files,
        in_git => format!("{files} (in git, {in_git})"),
    }
}

fn reply_for(mut undo: Mutation) -> PanelReply {
    let in_git = GitChange::describe(&undo.git).into_iter();
    undo.notes.extend(in_git.map(|change| format!("In git, {change}.")));
    PanelReply::Undo { has_changed_files: undo.id.is_some(), notes: undo.notes }
}
