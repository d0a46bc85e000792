//! Builds a change in memory, as an overlay on the files on disk. Nothing here writes to the
//! workspace.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::io::{Seek, Write};

use workgate_base::context::CallContext;
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::risk::Category;
use workgate_base::wording;
use workgate_workspace::git::DiffContext;
use workgate_workspace::{FileStamp, LastLink, PathMap, Workspace, WorkspacePath, text};

use super::{ContentSource, Mutation, PlannedEntry, diff};
use crate::store::operations::Attribution;
use crate::store::{Change, GitChange, PathState, Store, blobs};

/// The old content of a larger file is not kept for undo.
const MAX_UNDO_BYTES_PER_FILE: u64 = 128 << 20;
/// One mutation keeps at most this much old content for undo.
const MAX_UNDO_BYTES_PER_MUTATION: u64 = 512 << 20;
const MAX_TRACKED_PATHS: usize = 100_000;
/// The diffs of a preview have at most this much text, however large the change is.
const MAX_PREVIEW_BYTES: usize = 16 << 20;

/// A change to the workspace that exists only in memory. Reading through a plan shows the files as
/// they will be, so each step of a change sees what the earlier steps did.
pub struct Plan<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) store: &'a Store,
    pub(crate) context: &'a CallContext,
    /// Every path that the plan has looked at, changed or not, and the folders above those paths.
    pub(super) paths: BTreeMap<WorkspacePath, TrackedPath>,
    /// The changes to git's refs and index, in groups by repository and part.
    pub(crate) git_changes: Vec<GitChange>,
    /// The numbers of the entries that the plan takes back whole.
    pub(crate) undone_entries: Vec<i64>,
    /// The task and the turn that the change belongs to, if not to those that are under way.
    pub(crate) attribution: Option<Attribution>,
    max_paths: usize,
    notes: Vec<String>,
    /// The hazards from [`Self::add_hazard`]. [`Self::hazards`] finds others in the changes.
    added_hazards: Vec<(Category, String)>,
}

/// What a plan knows of one path: what was on disk when it first looked, and what is to be there.
pub(super) struct TrackedPath {
    pub before: PathState,
    /// The metadata that the path had when `before` was read.
    pub stamp: Option<FileStamp>,
    /// Whether an equal stamp proves that the content is unchanged. It does not for a file that had
    /// just been written, which could be written again within one tick of the file system's clock.
    pub(crate) is_stamp_reliable: bool,
    pub after: PlannedEntry,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        store: &'a Store,
        context: &'a CallContext,
    ) -> Self {
        Self {
            workspace,
            store,
            context,
            paths: BTreeMap::new(),
            git_changes: Vec::new(),
            undone_entries: Vec::new(),
            attribution: None,
            max_paths: MAX_TRACKED_PATHS,
            notes: Vec::new(),
            added_hazards: Vec::new(),
        }
    }

    /// Lifts the limit on the number of paths. An undo must be as large as the change that it
    /// undoes.
    pub(crate) fn allow_any_size(&mut self) {
        self.max_paths = usize::MAX;
    }

    /// Resolves the links in a path that a caller named, as they will be once the steps so far are
    /// done. Returns the real path, and refuses one that belongs to git.
    pub fn locate(&mut self, named: &WorkspacePath, last: LastLink) -> Result<WorkspacePath> {
        refuse_git_data(named)?;
        let real =
            self.workspace.resolve_with(named, last, |path| match self.planned_state(path)? {
                PathState::Link { target } => Ok(Some(target)),
                _ => Ok(None),
            })?;
        refuse_git_data(&real)?;

        // `hazards` sees only real paths, and would miss a hook that is a link to an ordinary file.
        if named.runs_code() && !real.runs_code() {
            self.add_hazard(Category::CodeExecution, describe_hook_writes([named]));
        }
        Ok(real)
    }

    /// Returns the state that a path will have once the steps so far are done.
    pub(crate) fn planned_state(&mut self, path: &WorkspacePath) -> Result<PathState> {
        Ok(self.track(path)?.after.state.clone())
    }

    /// Returns the entry that a path will have once the steps so far are done.
    pub fn planned_entry(&mut self, path: &WorkspacePath) -> Result<PlannedEntry> {
        Ok(self.track(path)?.after.clone())
    }

    /// Plans to put `entry` at `path`, and to make any folders that are missing above it.
    pub fn set(&mut self, path: &WorkspacePath, entry: PlannedEntry) -> Result<()> {
        refuse_git_data(path)?;
        let Some(parent) = path.parent() else {
            return Err(Error::new(
                Code::ProtectedPath,
                "the workspace's own folder cannot be replaced, moved or deleted",
                "Name a path inside it.",
            ));
        };

        let parent_state = self.planned_state(&parent)?;
        if entry.state.exists() {
            match parent_state {
                PathState::Folder { .. } => {}
                PathState::Absent => self.set(&parent, PlannedEntry::folder())?,
                _ => {
                    let message = format!("{parent} is not a folder, so {path} cannot be made");
                    return Err(Error::new(Code::AlreadyExists, message, "Choose another path."));
                }
            }
        }

        self.track(path)?.after = entry;
        Ok(())
    }

    /// Plans to remove one path. The content of a folder has to be removed separately.
    pub fn remove(&mut self, path: &WorkspacePath) -> Result<()> {
        self.set(path, PlannedEntry::stored(PathState::Absent))
    }

    /// Whether the path will be an empty folder once the steps so far are done.
    pub(crate) fn is_empty_folder(&mut self, folder: &WorkspacePath) -> Result<bool> {
        if !self.planned_state(folder)?.is_folder() {
            return Ok(false);
        }
        let children = self.children_on_disk(folder)?;
        if children.iter().any(|child| !self.paths.contains_key(child)) {
            return Ok(false);
        }
        Ok(self.paths.inside(folder).all(|(_, tracked)| !tracked.after.state.exists()))
    }

    /// Returns every path that will exist below `top`, each folder before its content.
    pub(crate) fn descendants(&mut self, top: &WorkspacePath) -> Result<Vec<WorkspacePath>> {
        let mut unread_folders = vec![top.clone()];
        while let Some(folder) = unread_folders.pop() {
            for child in self.children_on_disk(&folder)? {
                refuse_git_data(&child)?;
                if self.track(&child)?.before.is_folder() {
                    unread_folders.push(child);
                }
            }
        }

        let present = self.paths.inside(top).filter(|(_, tracked)| tracked.after.state.exists());
        Ok(present.map(|(path, _)| path.clone()).collect())
    }

    /// Returns the bytes that a file will have. Fails if it is too large to be edited as text.
    pub fn read(&mut self, path: &WorkspacePath) -> Result<Vec<u8>> {
        let entry = self.planned_entry(path)?;
        let limit = self.workspace.size_limit_for(path);
        match entry.state {
            PathState::File { size, .. } if size > limit => Err(text::too_large(path, size, limit)),
            PathState::File { .. } => self.bytes_of(&entry).map(Cow::into_owned),
            PathState::Absent => Err(self.workspace.not_found(path)),
            _ => Err(Error::invalid(format!("{path} is not a regular file"), "Name a text file.")),
        }
    }

    /// Adds a note that tells the caller something that the diff does not show.
    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Makes the plan high risk, so that it needs approval. `effect` continues the sentence "It …".
    pub(crate) fn add_hazard(&mut self, category: Category, effect: String) {
        self.added_hazards.push((category, effect));
    }

    /// Returns the reasons why the plan is high risk, each as a category and an effect that
    /// continues the sentence "It …". A plan without hazards needs no approval.
    pub fn hazards(&self) -> Vec<(Category, String)> {
        let mut hazards = self.added_hazards.clone();

        let hooks: Vec<_> = self
            .changed()
            .filter(|(path, tracked)| affects_a_hook(path, tracked))
            .map(|(path, _)| path)
            .collect();
        if !hooks.is_empty() {
            hazards.push((Category::CodeExecution, describe_hook_writes(hooks)));
        }

        let unrecoverable = self.unrecoverable_files();
        if !unrecoverable.is_empty() {
            let files = wording::list_at_most(unrecoverable, 5);
            let effect =
                format!("loses for good the content of {files}, which is too large to keep");
            hazards.push((Category::DestructiveChange, effect));
        }
        hazards
    }

    pub fn changed_paths(&self) -> Vec<WorkspacePath> {
        self.changed().map(|(path, _)| path.clone()).collect()
    }

    /// Lists the paths that the plan changes, each with what is to be there.
    pub fn changed_entries(&self) -> impl Iterator<Item = (&WorkspacePath, &PlannedEntry)> {
        self.changed().map(|(path, tracked)| (path, &tracked.after))
    }

    /// Lists the files and links that the plan moves, edited or not, by their old and new paths.
    pub fn moves(&self) -> impl Iterator<Item = (&WorkspacePath, &WorkspacePath)> {
        self.changed().filter_map(|(path, tracked)| {
            let origin = tracked.after.origin.as_ref().filter(|origin| *origin != path)?;
            Some((origin, path))
        })
    }

    /// Returns the hash that a file has on disk, whatever the steps so far make of the file.
    pub fn hash_on_disk(&mut self, path: &WorkspacePath) -> Result<Option<Hash>> {
        Ok(self.track(path)?.before.hash())
    }

    /// Lists the text files whose new bytes the plan holds in memory. Each item is a file's path,
    /// its new text, and the path at which its old text is on disk, if it has any.
    pub fn written_texts(
        &self,
    ) -> impl Iterator<Item = (&WorkspacePath, Cow<'_, str>, Option<&WorkspacePath>)> {
        self.changed().filter_map(|(path, tracked)| match &tracked.after.content {
            ContentSource::Bytes(bytes) => {
                Some((path, text::readable(bytes)?, tracked.after.origin.as_ref()))
            }
            _ => None,
        })
    }

    /// Lists the paths whose planned state differs from their state on disk, sorted by path.
    pub(super) fn changed(&self) -> impl Iterator<Item = (&WorkspacePath, &TrackedPath)> {
        self.paths.iter().filter(|(_, tracked)| tracked.before != tracked.after.state)
    }

    pub(super) fn changes(&self) -> Vec<Change> {
        let changes = self.changed().map(|(path, tracked)| Change {
            path: path.clone(),
            before: tracked.before.clone(),
            after: tracked.after.state.clone(),
        });
        changes.collect()
    }

    /// Returns the path of a file on disk that can simply be renamed to give `tracked` its planned
    /// state, because that file already has the state and does not stay where it is.
    pub(super) fn moved_from(&self, tracked: &'a TrackedPath) -> Option<&'a WorkspacePath> {
        let origin = tracked.after.origin.as_ref()?;
        let source = &self.paths[origin];
        let arrives_unchanged = source.before == tracked.after.state;
        let leaves_its_path = source.before != source.after.state;
        (arrives_unchanged && leaves_its_path).then_some(origin)
    }

    /// Returns the changed files whose old content is too large to be stored for undo.
    pub(super) fn too_large_to_keep(&self) -> BTreeSet<&WorkspacePath> {
        let mut remaining_bytes = MAX_UNDO_BYTES_PER_MUTATION;
        let mut too_large = BTreeSet::new();
        for (path, tracked) in self.changed() {
            let PathState::File { size, .. } = tracked.before else {
                continue;
            };
            if size > remaining_bytes.min(MAX_UNDO_BYTES_PER_FILE) {
                too_large.insert(path);
            } else {
                remaining_bytes -= size;
            }
        }
        too_large
    }

    /// Returns the files whose old content would be gone for good, as it is too large to store and
    /// is not just moved to another path.
    pub(super) fn unrecoverable_files(&self) -> BTreeSet<&WorkspacePath> {
        let mut lost = self.too_large_to_keep();
        for source in self.changed().filter_map(|(_, tracked)| self.moved_from(tracked)) {
            lost.remove(source);
        }
        lost
    }

    /// Hashes the state of every changed path before and after, so that an approval can be tied to
    /// exactly this change of exactly these files.
    pub(super) fn fingerprint(&self) -> Hash {
        let mut hasher = DefaultHasher::new();
        for (path, tracked) in self.changed() {
            (path, &tracked.before, &tracked.after.state).hash(&mut hasher);
        }
        self.git_changes.hash(&mut hasher);
        Hash::of(hasher.finish().to_le_bytes())
    }

    /// Describes what committing the plan would do.
    pub(super) fn preview(&self) -> Mutation {
        let changes = self.changes();
        let mut moves = diff::find_renames(&changes);
        moves.extend(self.moves().map(|(old, new)| (new, old)).filter(|(new, old)| {
            !self.paths[*new].before.is_leaf() && !self.paths[*old].after.state.is_leaf()
        }));

        let load = |path: &WorkspacePath, state: &PathState| {
            let tracked = &self.paths[path];
            if *state == tracked.before {
                self.workspace.read(path, u64::from(u32::MAX)).ok()
            } else {
                self.bytes_of(&tracked.after).ok().map(Cow::into_owned)
            }
        };
        let files =
            diff::describe_with_moves(self.workspace, &changes, &moves, DiffContext::USUAL, load);
        let files = diff::abridged(files, MAX_PREVIEW_BYTES);
        Mutation {
            id: None,
            changes,
            files,
            git: self.git_changes.clone(),
            notes: self.notes.clone(),
        }
    }

    /// Writes a planned file's content to `out`. Fails if content from the workspace or the store
    /// does not have the planned hash.
    pub(super) fn write_content(&self, entry: &PlannedEntry, out: &mut impl Write) -> Result<()> {
        let expected = entry.state.hash().expect("only files have content");
        match &entry.content {
            ContentSource::Bytes(bytes) => out.write_all(bytes).about("the new content"),
            ContentSource::Stored => self.store.read(|db| blobs::copy(db, expected, out)),
            ContentSource::Spooled(file) => {
                let mut file: &File = file;
                file.rewind().about("the new content")?;
                Hash::of_stream(file, |piece| out.write_all(piece)).about("the new content")?;
                Ok(())
            }
            ContentSource::Disk(path) => {
                let (file, _) = self.workspace.open_file(path)?;
                let (hash, _) = Hash::of_stream(file, |piece| out.write_all(piece)).about(path)?;
                if hash == expected { Ok(()) } else { Err(changed_meanwhile(path)) }
            }
        }
    }

    /// Returns a planned file's content, whatever its size.
    pub(super) fn bytes_of<'e>(&self, entry: &'e PlannedEntry) -> Result<Cow<'e, [u8]>> {
        if let ContentSource::Bytes(bytes) = &entry.content {
            return Ok(Cow::Borrowed(bytes));
        }
        let mut bytes = Vec::new();
        self.write_content(entry, &mut bytes)?;
        Ok(Cow::Owned(bytes))
    }

    fn children_on_disk(&mut self, folder: &WorkspacePath) -> Result<Vec<WorkspacePath>> {
        if !self.track(folder)?.before.is_folder() {
            return Ok(Vec::new());
        }
        Ok(self.workspace.children(folder)?.into_iter().map(|(path, _)| path).collect())
    }

    /// Returns the plan's record of a path, which is read from the disk on first use.
    fn track(&mut self, path: &WorkspacePath) -> Result<&mut TrackedPath> {
        if !self.paths.contains_key(path) {
            let tracked = self.observe(path)?;
            self.paths.insert(path.clone(), tracked);
        }
        Ok(self.paths.get_mut(path).expect("the path was just tracked"))
    }

    /// Reads a path from the disk, and returns a record that plans no change to it.
    fn observe(&mut self, path: &WorkspacePath) -> Result<TrackedPath> {
        self.context.check()?;
        if self.paths.len() >= self.max_paths {
            let message = format!("one change takes at most {MAX_TRACKED_PATHS} files and folders");
            return Err(Error::new(Code::TooLarge, message, "Do it in parts."));
        }

        // A path below a link counts as absent, although the system would follow the link and might
        // find something there.
        let is_in_a_folder = match path.parent() {
            Some(parent) => self.track(&parent)?.before.is_folder(),
            None => true,
        };
        let stamp = if is_in_a_folder { self.workspace.stamp(path)? } else { None };
        let is_stamp_reliable = stamp.is_some_and(|stamp| stamp.settled_fingerprint().is_some());
        let before = PathState::observe_stamped(self.workspace, path, stamp)?;

        let after = PlannedEntry {
            state: before.clone(),
            content: ContentSource::Disk(path.clone()),
            origin: before.is_leaf().then(|| path.clone()),
        };
        Ok(TrackedPath { before, stamp, is_stamp_reliable, after })
    }
}

/// Returns the error for a path that someone else changed between planning and committing.
pub fn changed_meanwhile(path: &WorkspacePath) -> Error {
    Error::new(
        Code::Conflict,
        format!("{path} was changed by someone else just now, so nothing was done"),
        "Read it again, and repeat the edit on what it holds now.",
    )
}

fn refuse_git_data(path: &WorkspacePath) -> Result<()> {
    if !path.is_git_data() {
        return Ok(());
    }
    Err(Error::new(
        Code::ProtectedPath,
        format!("{path} belongs to git, and only git may change it"),
        "Run git with exec_command.",
    ))
}

/// Whether the change to a path affects a hook: a file from which an editor, shell or agent runs
/// code outside the sandbox.
fn affects_a_hook(path: &WorkspacePath, tracked: &TrackedPath) -> bool {
    let after = &tracked.after.state;
    let is_hook = path.runs_code() && (tracked.before.is_leaf() || after.is_leaf());
    // A link in place of a hook's folder would turn some other file into the hook.
    let redirects_a_hook = matches!(after, PathState::Link { .. }) && path.may_hold_a_code_hook();
    is_hook || redirects_a_hook
}

fn describe_hook_writes<'a>(paths: impl IntoIterator<Item = &'a WorkspacePath>) -> String {
    let paths = wording::list_at_most(paths, 5);
    format!("writes {paths}, from which your editor, shell or agent runs code outside the sandbox")
}
