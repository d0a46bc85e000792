//! Carries a plan out. New content is staged in temp files beside its place, and old files are only
//! set aside. Until the journal says that the commit is complete, renames alone can therefore take
//! it back. Recovery from a crash depends on the order of the writes, syncs and renames here.
//!
//! 1. Record what others have changed, verify that the plan starts from that, and mark the lock
//!    file.
//! 2. Store the old contents and the journal in one synced transaction.
//! 3. Write and sync the new contents as `.workgate-*.new` files, then verify that every path that
//!    the plan looked at is unchanged. An undo then sets git's refs and index.
//! 4. Set each file that goes or moves aside as `.workgate-*.old`, and sync the folders.
//! 5. Put the new files in place, and sync the folders. One that replaces a file trades places with
//!    it, so that the name never vanishes, and the old one then becomes `.workgate-*.old` too.
//!    Verify that the old files are those that the plan looked at.
//! 6. Record the mutation as succeeded, synced. This is the commit point.
//! 7. Remove the temp files and the mark. The journal goes later, together with others.
//!
//! A runtime that starts, or that finds the mark, settles the journals that were left: by rollback
//! before step 6, and by clean-up after it.

#![expect(clippy::disallowed_methods, reason = "this is the write path that the ban points to")]

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::io::ErrorKind::{AlreadyExists, Unsupported};

use rusqlite::Connection;
use workgate_base::database::Durability;
use workgate_base::error::{About, Result};
use workgate_base::platform;
use workgate_base::platform::os_str;
use workgate_workspace::{FileStamp, Workspace, WorkspacePath};

use super::journal::{self, Journal, JournalStep};
use super::{ContentSource, Editor, Plan, changed_meanwhile, stage};
use crate::git::write::IfMoved;
use crate::store::blobs::CompressedBlob;
use crate::store::operations::{Attribution, Author};
use crate::store::{PathState, WriteLock, blobs};

/// The journals of complete commits are deleted once they have this many steps together.
const MAX_WAITING_STEPS: usize = 32;

/// The outcome of a commit that succeeded.
pub(super) struct Committed {
    pub mutation_id: String,
    /// Notes on what could not be carried over from the old files, such as an owner.
    pub notes: Vec<String>,
}

/// Makes the files on disk match the plan, and records that as a mutation. If a step fails, the
/// steps before it are rolled back.
pub(super) fn commit(
    editor: &Editor,
    plan: &Plan<'_>,
    summary: &str,
    client: Option<&str>,
    lock: &WriteLock<'_>,
) -> Result<Committed> {
    editor.recorder.record_before_commit(lock, plan.context)?;
    verify(plan)?;

    lock.mark_commit(true)?;
    let begun = plan.store.write(Durability::Synced, |db| {
        store_contents_for_undo(plan, db)?;
        editor.recorder.record_gaps(db, &plan.changes())?;
        let mut attribution =
            editor.recorder.attribute(db, Author::Patch, client.map(str::to_owned))?;
        if let Some(Attribution { task, turn, .. }) = plan.attribution.clone() {
            attribution = Attribution { task, turn, ..attribution };
        }
        Journal::begin(db, summary, &attribution, plan, journal_steps(plan))
    });
    let mut journal = match begun {
        Ok(journal) => journal,
        Err(error) => {
            lock.mark_commit(false)?;
            return Err(error);
        }
    };

    let outcome = stage_and_swap(editor, plan, &mut journal);

    let mutation_id = journal.operation.id.clone();
    let clean_up = match &outcome {
        Ok(_) => clean_up(editor, journal),
        Err(_) => journal.roll_back(editor).map(drop),
    };
    match clean_up {
        Ok(()) => lock.mark_commit(false)?,
        // After an error the mark stays, so the next call tries to settle the journal again.
        Err(error) if outcome.is_ok() => tracing::warn!("temp files are left: {}", error.message),
        Err(error) => tracing::error!("could not roll back: {}", error.message),
    }
    Ok(Committed { mutation_id, notes: outcome? })
}

/// Removes a complete commit's temp files. Its journal has to stay until that is durable, which
/// takes a sync, so journals are deleted several at a time.
fn clean_up(editor: &Editor, journal: Journal) -> Result<()> {
    journal.remove_temp_files(&editor.workspace)?;

    let mut waiting = editor.complete_journals.lock();
    waiting.push(journal);
    if waiting.iter().map(|journal| journal.steps.len()).sum::<usize>() >= MAX_WAITING_STEPS {
        journal::delete_complete(editor, &std::mem::take(&mut *waiting))?;
    }
    Ok(())
}

/// Fails unless every path that the plan looked at is still as it was, and every file whose content
/// will change may be written.
fn verify(plan: &Plan<'_>) -> Result<()> {
    for (path, tracked) in &plan.paths {
        // As in planning, nothing counts as present below a link.
        let is_in_a_folder =
            path.parent().is_none_or(|parent| plan.paths[&parent].before.is_folder());
        let stamp = if is_in_a_folder { plan.workspace.stamp(path)? } else { None };

        let is_surely_unchanged = tracked.is_stamp_reliable && stamp == tracked.stamp;
        if !is_surely_unchanged
            && PathState::observe_stamped(plan.workspace, path, stamp)? != tracked.before
        {
            return Err(changed_meanwhile(path));
        }

        // A rename would replace even a read-only file, which the user does not want written.
        if let Some(old_hash) = tracked.before.hash()
            && let Some(new_hash) = tracked.after.state.hash()
            && old_hash != new_hash
        {
            platform::check_writable(plan.workspace.handle(), path.as_ref()).about(path)?;
        }
    }
    Ok(())
}

/// Stores what undo needs: each file's old content, and also its new content if that is small
/// enough to be merged and shown in a diff.
fn store_contents_for_undo(plan: &Plan<'_>, db: &Connection) -> Result<()> {
    let too_large = plan.too_large_to_keep();

    for (path, tracked) in plan.changed() {
        plan.context.check()?;

        if !too_large.contains(path) && lacks_blob(db, &tracked.before)? {
            let (file, _) = plan.workspace.open_file(path)?;
            let old_content = CompressedBlob::new(file).about(path)?;
            if Some(old_content.hash) != tracked.before.hash() {
                return Err(changed_meanwhile(path));
            }
            old_content.insert(db)?;
        }

        let limit = plan.workspace.settings.max_file_size.0;
        let is_small = matches!(tracked.after.state, PathState::File { size, .. } if size <= limit);
        let comes_from_the_store = matches!(tracked.after.content, ContentSource::Stored);
        if is_small && !comes_from_the_store && lacks_blob(db, &tracked.after.state)? {
            let new_content = plan.bytes_of(&tracked.after)?;
            CompressedBlob::new(&*new_content).about(path)?.insert(db)?;
        }
    }
    Ok(())
}

/// Whether `state` is a regular file whose content is not in the store.
fn lacks_blob(db: &Connection, state: &PathState) -> Result<bool> {
    match state.hash() {
        Some(hash) => Ok(!blobs::contains(db, hash)?),
        None => Ok(false),
    }
}

/// Makes one step for each changed path, sorted by path.
fn journal_steps(plan: &Plan<'_>) -> Vec<JournalStep> {
    // An old file can be renamed to only one new path, so a step leaves this map once it is used as
    // a source.
    let mut unused_sources: HashMap<&WorkspacePath, usize> =
        plan.changed().map(|(path, _)| path).zip(0..).collect();
    let stays_a_folder = |folder: &WorkspacePath| {
        let tracked = &plan.paths[folder];
        tracked.before.is_folder() && tracked.after.state.is_folder()
    };

    let mut steps = Vec::new();
    for ((path, tracked), change) in plan.changed().zip(plan.changes()) {
        let temp_folder = path.ancestors().find(stays_a_folder).unwrap_or_default();
        let source_step = plan.moved_from(tracked).and_then(|source| unused_sources.remove(source));
        steps.push(JournalStep { change, temp_folder, source_step });
    }
    steps
}

/// Takes a commit from its recorded journal to its completion. Returns the notes from staging.
fn stage_and_swap(editor: &Editor, plan: &Plan<'_>, journal: &mut Journal) -> Result<Vec<String>> {
    let notes = stage::stage(plan, journal)?;
    // Staging takes time, in which the user may have saved a file.
    verify(plan)?;
    editor.write_to_git(&plan.git_changes, IfMoved::Fail)?;

    let replacing = set_old_files_aside(plan.workspace, journal)?;
    remove_old_folders(plan.workspace, journal)?;
    put_new_entries_in_place(plan.workspace, journal, &replacing)?;
    verify_backups(plan, journal)?;
    journal.sync_folders(plan.workspace)?;

    journal.mark_complete(plan.store)?;
    Ok(notes)
}

/// Durably renames each old file to its backup path, unless a new one will replace it. Returns the
/// numbers of the steps whose files have stayed for that reason.
fn set_old_files_aside(workspace: &Workspace, journal: &Journal) -> Result<BTreeSet<usize>> {
    let root = workspace.handle();
    let source_steps: BTreeSet<usize> =
        journal.steps.iter().filter_map(|step| step.source_step).collect();

    let mut replacing = BTreeSet::new();
    let mut needs_sync = false;
    for (number, JournalStep { change, .. }) in journal.numbered_steps() {
        if !change.before.is_leaf() {
            continue;
        }
        if change.after.is_leaf() && !source_steps.contains(&number) {
            replacing.insert(number);
        } else {
            root.rename(&change.path, root, journal.backup_path(number)).about(&change.path)?;
            needs_sync = true;
        }
    }

    if needs_sync {
        journal.sync_folders(workspace)?;
    }
    Ok(replacing)
}

/// Fails if the user has saved a file between the last check and its being set aside. The rollback
/// then returns that version, which the clean-up would delete.
fn verify_backups(plan: &Plan<'_>, journal: &Journal) -> Result<()> {
    // A rename changes the rest of a stamp.
    let content_of = |stamp: FileStamp| (stamp.inode, stamp.size, stamp.modified);

    let steps = journal.numbered_steps().filter(|(_, step)| step.change.before.is_leaf());
    for (number, JournalStep { change, .. }) in steps {
        let backup = journal.backup_path(number);
        // A file that was moved has left its backup path again, with whatever was saved in it.
        let Some(stamp) = plan.workspace.stamp(&backup)? else { continue };

        let tracked = &plan.paths[&change.path];
        let is_surely_unchanged =
            tracked.is_stamp_reliable && tracked.stamp.map(content_of) == Some(content_of(stamp));
        if !is_surely_unchanged
            && PathState::observe_stamped(plan.workspace, &backup, Some(stamp))? != tracked.before
        {
            return Err(changed_meanwhile(&change.path));
        }
    }
    Ok(())
}

/// Removes the folders that the commit deletes or replaces, each after the folders inside it.
fn remove_old_folders(workspace: &Workspace, journal: &Journal) -> Result<()> {
    for change in journal.changes().rev() {
        if change.before.is_folder() && !change.after.is_folder() {
            workspace.handle().remove_dir(&change.path).about(&change.path)?;
        }
    }
    Ok(())
}

/// Makes the new folders, and renames the new files and links to their paths. Only the steps in
/// `replacing` still have an old file there to replace.
fn put_new_entries_in_place(
    workspace: &Workspace,
    journal: &Journal,
    replacing: &BTreeSet<usize>,
) -> Result<()> {
    for (number, step) in journal.numbered_steps() {
        match &step.change.after {
            PathState::Absent => {}
            PathState::Folder { mode } => stage::put_folder(workspace, &step.change, *mode)?,
            _ if replacing.contains(&number) => replace(workspace, journal, number)?,
            _ => {
                let incoming = journal.incoming_path(number);
                rename_without_replacing(workspace, &incoming, &step.change.path)?;
            }
        }
    }
    Ok(())
}

/// Puts a step's new file in the place of its old one, which ends up at the backup path.
///
/// If possible, nothing happens to the old file before the new one is there. A watcher such as
/// Vite's looks at the file on the first event, and ignores those that follow closely.
fn replace(workspace: &Workspace, journal: &Journal, number: usize) -> Result<()> {
    let root = workspace.handle();
    let step = &journal.steps[number];
    let path = &step.change.path;
    let (incoming, backup) = (journal.incoming_path(number), journal.backup_path(number));

    // A moved file comes from another step's backup path, where the old one must not land.
    if step.source_step.is_none() {
        // In this order, the last event that a watcher gets for the path is a file's arrival.
        match rename_by(platform::exchange, workspace, path, &incoming) {
            Ok(()) => return root.rename(&incoming, root, &backup).about(path),
            Err(cause) if cause.kind() != Unsupported => return Err(cause).about(path),
            Err(_) => {}
        }
    }

    // Without an exchange, the backup must be durable before the new file takes the path. A hard
    // link keeps the old file there meanwhile, on the file systems that have such links.
    let is_linked = root.hard_link(path, root, &backup).is_ok();
    if !is_linked {
        root.rename(path, root, &backup).about(path)?;
    }
    journal::sync_folder(workspace, &step.temp_folder)?;
    if is_linked {
        root.rename(&incoming, root, path).about(path)
    } else {
        rename_without_replacing(workspace, &incoming, path)
    }
}

/// Renames a file, but never over one that has appeared at `to` since the plan was verified. Where
/// the system cannot check and rename in one step, the check comes just before the rename.
fn rename_without_replacing(
    workspace: &Workspace,
    from: &WorkspacePath,
    to: &WorkspacePath,
) -> Result<()> {
    let root = workspace.handle();
    let outcome = rename_by(platform::rename_without_replacing, workspace, from, to);
    match outcome.as_ref().map_err(io::Error::kind) {
        Err(Unsupported) if !workspace.exists(to) => root.rename(from, root, to).about(to),
        Err(AlreadyExists | Unsupported) => Err(changed_meanwhile(to)),
        _ => outcome.about(to),
    }
}

/// Calls one of the platform's ways to rename, which take a folder and a name for each path.
fn rename_by(
    rename: impl Fn(platform::NameInFolder<'_>, platform::NameInFolder<'_>) -> io::Result<()>,
    workspace: &Workspace,
    from: &WorkspacePath,
    to: &WorkspacePath,
) -> io::Result<()> {
    let open_parent =
        |path: &WorkspacePath| workspace.handle().open_dir(path.parent().unwrap_or_default());
    rename((&open_parent(from)?, os_str(from.name())), (&open_parent(to)?, os_str(to.name())))
}
