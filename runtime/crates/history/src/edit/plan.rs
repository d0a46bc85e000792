//! A change that exists only in memory: the tree as it is, overlaid with what it will be.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::io::{self, Seek, Write};
use std::sync::{Arc, LazyLock};

use workgate_base::context::CallContext;
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::risk::Category;
use workgate_base::wording;
use workgate_workspace::git::DiffContext;
use workgate_workspace::{LastLink, PathMap, Stamp, Workspace, WorkspacePath, text};

use super::{Mutation, diff};
use crate::store::{Change, Node, Store, blobs};

/// Old content is kept for undo up to these sizes, of one file and of one mutation.
const LARGEST_KEPT_FILE: u64 = 128 << 20;
const MOST_KEPT: u64 = 512 << 20;
const MOST_PATHS: usize = 100_000;

static UMASK: LazyLock<u32> = LazyLock::new(workgate_base::platform::umask);

pub struct Plan<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) store: &'a Store,
    pub(super) context: &'a CallContext,
    /// Every path that was looked at, and the folders above it.
    pub(super) slots: BTreeMap<WorkspacePath, Slot>,
    notes: Vec<String>,
    hazards: Vec<(Category, String)>,
}

pub(super) struct Slot {
    pub before: Node,
    pub stamp: Option<Stamp>,
    /// Whether an equal stamp proves that the content is unchanged.
    pub is_settled: bool,
    pub after: Target,
}

/// What a path is to become.
#[derive(Clone)]
pub struct Target {
    pub node: Node,
    pub content: Content,
    /// The present file that this one continues, and whose owner and attributes it keeps.
    pub origin: Option<WorkspacePath>,
}

/// Where a file's bytes come from.
#[derive(Clone)]
pub enum Content {
    Bytes(Arc<Vec<u8>>),
    /// A file of the workspace, as it is before the commit.
    Disk(WorkspacePath),
    /// A file outside the workspace.
    Spooled(Arc<File>),
    /// The blob that the node names. Also for nodes that have no content.
    Stored,
}

impl Target {
    pub fn stored(node: Node) -> Self {
        Self { node, content: Content::Stored, origin: None }
    }

    pub fn folder() -> Self {
        Self::stored(Node::Folder { mode: 0o777 & !*UMASK })
    }

    /// The same file with other bytes, or a new file if this is none.
    pub fn with_bytes(self, bytes: Vec<u8>) -> Self {
        let (hash, size) = (Hash::of(&bytes), bytes.len() as u64);
        self.with_content(hash, size, Content::Bytes(Arc::new(bytes)))
    }

    pub fn with_content(self, hash: Hash, size: u64, content: Content) -> Self {
        let (mode, origin) = match self.node {
            Node::File { mode, .. } => (mode, self.origin),
            _ => (0o666 & !*UMASK, None),
        };
        Self { node: Node::File { hash, mode, size }, content, origin }
    }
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
            slots: BTreeMap::new(),
            notes: Vec::new(),
            hazards: Vec::new(),
        }
    }

    /// The real path that a caller's path will have once the steps so far are done.
    pub fn locate(&mut self, named: &WorkspacePath, last: LastLink) -> Result<WorkspacePath> {
        refuse_git_data(named)?;
        let real = self.workspace.resolve_with(named, last, |step| match self.node(step)? {
            Node::Link { target } => Ok(Some(target)),
            _ => Ok(None),
        })?;
        refuse_git_data(&real)?;
        if named.runs_code() && !real.runs_code() {
            self.flag(Category::CodeExecution, runs_code([named]));
        }
        Ok(real)
    }

    pub fn node(&mut self, path: &WorkspacePath) -> Result<Node> {
        Ok(self.slot(path)?.after.node.clone())
    }

    pub fn target(&mut self, path: &WorkspacePath) -> Result<Target> {
        Ok(self.slot(path)?.after.clone())
    }

    /// Makes any missing folders above the path.
    pub fn set(&mut self, path: &WorkspacePath, target: Target) -> Result<()> {
        refuse_git_data(path)?;
        let Some(parent) = path.parent() else {
            return Err(Error::new(
                Code::ProtectedPath,
                "the workspace's own folder cannot be replaced, moved or deleted",
                "Name a path inside it.",
            ));
        };
        match self.node(&parent)? {
            _ if !target.node.exists() => {}
            Node::Folder { .. } => {}
            Node::Absent => self.set(&parent, Target::folder())?,
            _ => {
                let message = format!("{parent} is not a folder, so {path} cannot be made");
                return Err(Error::new(Code::AlreadyExists, message, "Choose another path."));
            }
        }
        self.slot(path)?.after = target;
        Ok(())
    }

    pub fn remove(&mut self, path: &WorkspacePath) -> Result<()> {
        self.set(path, Target::stored(Node::Absent))
    }

    pub fn is_empty_folder(&mut self, folder: &WorkspacePath) -> Result<bool> {
        if !self.node(folder)?.is_folder() {
            return Ok(false);
        }
        let has_unseen =
            self.children_on_disk(folder)?.iter().any(|path| !self.slots.contains_key(path));
        Ok(!has_unseen && self.slots.inside(folder).all(|(_, slot)| !slot.after.node.exists()))
    }

    /// All that will be below a path, each folder before its content.
    pub fn descendants(&mut self, top: &WorkspacePath) -> Result<Vec<WorkspacePath>> {
        let mut folders = vec![top.clone()];
        while let Some(folder) = folders.pop() {
            for path in self.children_on_disk(&folder)? {
                refuse_git_data(&path)?;
                folders.extend(self.slot(&path)?.before.is_folder().then_some(path));
            }
        }
        let present = self.slots.inside(top).filter(|(_, slot)| slot.after.node.exists());
        Ok(present.map(|(path, _)| path.clone()).collect())
    }

    /// The bytes that a file will have, if they are few enough to be edited as text.
    pub fn read(&mut self, path: &WorkspacePath) -> Result<Vec<u8>> {
        let target = self.target(path)?;
        let limit = self.workspace.settings.max_file_size.0;
        match target.node {
            Node::File { size, .. } if size > limit => Err(text::too_large(path, size, limit)),
            Node::File { .. } => self.bytes_of(&target).map(Cow::into_owned),
            Node::Absent => Err(self.workspace.not_found(path)),
            _ => Err(Error::invalid(format!("{path} is not a regular file"), "Name a text file.")),
        }
    }

    /// Tells the caller something that the diff does not show.
    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Makes the plan high risk. `effect` continues "It …".
    pub fn flag(&mut self, category: Category, effect: String) {
        self.hazards.push((category, effect));
    }

    pub fn changed_paths(&self) -> Vec<WorkspacePath> {
        self.changed().map(|(path, _)| path.clone()).collect()
    }

    /// Whatever the steps so far make of the file.
    pub fn hash_on_disk(&mut self, path: &WorkspacePath) -> Result<Option<Hash>> {
        Ok(self.slot(path)?.before.hash())
    }

    /// Each file whose bytes the plan has written, with its new text and the path of its old one.
    pub fn written_texts(
        &self,
    ) -> impl Iterator<Item = (&WorkspacePath, Cow<'_, str>, Option<&WorkspacePath>)> {
        self.changed().filter_map(|(path, slot)| match &slot.after.content {
            Content::Bytes(bytes) => {
                Some((path, text::readable(bytes)?, slot.after.origin.as_ref()))
            }
            _ => None,
        })
    }

    pub(super) fn changed(&self) -> impl Iterator<Item = (&WorkspacePath, &Slot)> {
        self.slots.iter().filter(|(_, slot)| slot.before != slot.after.node)
    }

    pub(super) fn changes(&self) -> Vec<Change> {
        let changes = self.changed().map(|(path, slot)| Change {
            path: path.clone(),
            before: slot.before.clone(),
            after: slot.after.node.clone(),
        });
        changes.collect()
    }

    /// The path whose present file can simply be renamed to give this slot its content.
    pub(super) fn moved_from(&self, slot: &'a Slot) -> Option<&'a WorkspacePath> {
        let origin = slot.after.origin.as_ref()?;
        let source = &self.slots[origin];
        (source.before == slot.after.node && source.before != source.after.node).then_some(origin)
    }

    /// The files whose present content is too large to be stored.
    pub(super) fn too_large_to_keep(&self) -> BTreeSet<&WorkspacePath> {
        let mut room = MOST_KEPT;
        let is_left_out = |(_, slot): &(_, &Slot)| match slot.before {
            Node::File { size, .. } if size > room.min(LARGEST_KEPT_FILE) => true,
            Node::File { size, .. } => {
                room -= size;
                false
            }
            _ => false,
        };
        self.changed().filter(is_left_out).map(|(path, _)| path).collect()
    }

    /// The files whose present content would be gone for good.
    pub(super) fn unkept(&self) -> BTreeSet<&WorkspacePath> {
        let mut lost = self.too_large_to_keep();
        for source in self.changed().filter_map(|(_, slot)| self.moved_from(slot)) {
            lost.remove(source);
        }
        lost
    }

    /// Why the plan is high risk, if it is.
    pub fn hazards(&self) -> Vec<(Category, String)> {
        let mut hazards = self.hazards.clone();
        let is_hook = |(path, slot): &(&WorkspacePath, &Slot)| {
            // A link in a hook's place, or above it, would turn some other file into the hook.
            let hides_a_hook =
                matches!(slot.after.node, Node::Link { .. }) && path.may_hold_a_code_hook();
            (path.runs_code() && (slot.before.is_leaf() || slot.after.node.is_leaf()))
                || hides_a_hook
        };
        let hooks: Vec<_> = self.changed().filter(is_hook).map(|(path, _)| path).collect();
        if !hooks.is_empty() {
            hazards.push((Category::CodeExecution, runs_code(hooks)));
        }
        let lost = self.unkept();
        if !lost.is_empty() {
            let files = wording::some_of(lost, 5);
            let effect =
                format!("loses for good the content of {files}, which is too large to keep");
            hazards.push((Category::DestructiveChange, effect));
        }
        hazards
    }

    /// Differs whenever the change, or what it replaces, does.
    pub(super) fn fingerprint(&self) -> Hash {
        let mut hasher = DefaultHasher::new();
        for (path, slot) in self.changed() {
            (path, &slot.before, &slot.after.node).hash(&mut hasher);
        }
        Hash::of(hasher.finish().to_le_bytes())
    }

    pub(super) fn preview(&self) -> Mutation {
        let changes = self.changes();
        let files = diff::describe(self.workspace, &changes, DiffContext::USUAL, |path, node| {
            let slot = &self.slots[path];
            match *node == slot.before {
                true => self.workspace.read(path, u64::from(u32::MAX)).ok(),
                false => self.bytes_of(&slot.after).ok().map(Cow::into_owned),
            }
        });
        Mutation { id: None, changes, files, notes: self.notes.clone() }
    }

    /// Writes a file's new content out, and fails if it is not what was planned.
    pub(super) fn write_content(&self, target: &Target, out: &mut impl Write) -> Result<()> {
        let expected = target.node.hash().expect("only files have content");
        let mut copy = |file: &File| Hash::of_stream(file, |piece| out.write_all(piece));
        match &target.content {
            Content::Bytes(bytes) => out.write_all(bytes).about("the new content"),
            Content::Stored => self.store.read(|db| blobs::copy(db, expected, out)),
            Content::Spooled(file) => {
                let mut file: &File = file;
                let copied: io::Result<_> = file.rewind().and_then(|()| copy(file));
                copied.map(drop).about("the new content")
            }
            Content::Disk(path) => {
                let (hash, _) = copy(&self.workspace.open_file(path)?.0).about(path)?;
                if hash == expected { Ok(()) } else { Err(changed_meanwhile(path)) }
            }
        }
    }

    pub(super) fn bytes_of<'t>(&self, target: &'t Target) -> Result<Cow<'t, [u8]>> {
        if let Content::Bytes(bytes) = &target.content {
            return Ok(Cow::Borrowed(bytes));
        }
        let mut bytes = Vec::new();
        self.write_content(target, &mut bytes)?;
        Ok(Cow::Owned(bytes))
    }

    fn children_on_disk(&mut self, folder: &WorkspacePath) -> Result<Vec<WorkspacePath>> {
        if !self.slot(folder)?.before.is_folder() {
            return Ok(Vec::new());
        }
        Ok(self.workspace.children(folder)?.into_iter().map(|(path, _)| path).collect())
    }

    fn slot(&mut self, path: &WorkspacePath) -> Result<&mut Slot> {
        if !self.slots.contains_key(path) {
            let slot = self.observe(path)?;
            self.slots.insert(path.clone(), slot);
        }
        Ok(self.slots.get_mut(path).expect("the slot was just made"))
    }

    fn observe(&mut self, path: &WorkspacePath) -> Result<Slot> {
        self.context.check()?;
        if self.slots.len() >= MOST_PATHS {
            let message = format!("one change takes at most {MOST_PATHS} files and folders");
            return Err(Error::new(Code::TooLarge, message, "Do it in parts."));
        }
        // Below a link there is nothing, although the system would follow it and find something.
        let is_in_a_folder = match path.parent() {
            Some(parent) => self.slot(&parent)?.before.is_folder(),
            None => true,
        };
        let stamp = if is_in_a_folder { self.workspace.stamp(path)? } else { None };
        let is_settled = stamp.is_some_and(|stamp| stamp.settled_fingerprint().is_some());
        let before = Node::observe_stamped(self.workspace, path, stamp)?;

        let after = Target {
            node: before.clone(),
            content: Content::Disk(path.clone()),
            origin: before.is_leaf().then(|| path.clone()),
        };
        Ok(Slot { before, stamp, is_settled, after })
    }
}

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

fn runs_code<'a>(paths: impl IntoIterator<Item = &'a WorkspacePath>) -> String {
    let paths = wording::some_of(paths, 5);
    format!("writes {paths}, from which your editor, shell or agent runs code outside the sandbox")
}
