//! The operations of a patch, and what each does to a plan.

use workgate_base::error::{Code, Error, Result};
use workgate_workspace::text::{Form, Text};
use workgate_workspace::{ByteEdit, LastLink, WorkspacePath, splice};

use super::hunks::{self, Hunk};
use super::{Plan, Target, replace};
use crate::store::Node;

pub struct Operation {
    /// For a move or a copy, the source.
    pub path: WorkspacePath,
    pub action: Action,
    /// Of the file at `path`, as it is on disk or as earlier operations have left it.
    pub expected_sha256: Option<String>,
    pub encoding: Option<String>,
}

pub enum Action {
    Write {
        content: String,
        overwrite: bool,
    },
    Replace {
        search: String,
        replacement: String,
        replace_all: bool,
    },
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
    /// The remaining actions come from diffs.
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
    Prune,
}

/// Works out the edits of a text, in order and without overlaps.
pub type FindEdits = Box<dyn Fn(&Text) -> Result<Vec<ByteEdit>>>;

impl Operation {
    pub fn new(path: WorkspacePath, action: Action) -> Self {
        Self { path, action, expected_sha256: None, encoding: None }
    }

    pub fn apply(&self, plan: &mut Plan<'_>) -> Result<()> {
        plan.expect_hash(&self.path, self.expected_sha256.as_deref())?;
        let (named, encoding) = (&self.path, self.encoding.as_deref());
        match &self.action {
            Action::Write { content, overwrite } => self.write(plan, content, *overwrite),
            Action::Replace { search, replacement, replace_all } => {
                plan.edit_text(named, encoding, |text| {
                    replace::replace(text, search, replacement, *replace_all)
                })
            }
            Action::EditBytes(find_edits) => plan.edit_bytes(named, encoding, find_edits),
            Action::ApplyHunks(hunks) => {
                plan.edit_text(named, encoding, |text| hunks::apply(text, hunks))
            }
            Action::Delete { recursive } => delete(plan, named, *recursive),
            Action::DeleteMatching(hunks) => self.delete_matching(plan, hunks),
            Action::Move { to, overwrite } => relocate(plan, named, to, *overwrite),
            Action::Copy { to, overwrite } => copy(plan, named, to, *overwrite),
            Action::MakeFolder => make_folder(plan, named),
            Action::Link { target, overwrite } => {
                let path = plan.vacancy(named, LastLink::Keep, *overwrite)?;
                plan.set(&path, Target::stored(Node::Link { target: target.into() }))
            }
            Action::SetExecutable(is_executable) => set_executable(plan, named, *is_executable),
            Action::Prune => prune(plan, named),
        }
    }

    fn write(&self, plan: &mut Plan<'_>, content: &str, overwrite: bool) -> Result<()> {
        let path = plan.vacancy(&self.path, LastLink::Follow, overwrite)?;
        // A BOM is invisible to the caller, so the file keeps it, and the encoding that it marks.
        let old = match plan.node(&path)? {
            Node::File { .. } if self.encoding.is_none() => plan.read(&path).unwrap_or_default(),
            _ => Vec::new(),
        };
        if let Ok(old) = Text::new(&path, &old, None) {
            old.accept(content.as_bytes()).map_err(|error| error.within(&path))?;
        }
        let mut form = Form::of(&old, self.encoding.as_deref())?;
        form.has_bom |= !form.encoding.is_ascii_compatible();

        let target = plan.target(&path)?.with_bytes(form.encode(content)?);
        plan.set(&path, target)
    }

    fn delete_matching(&self, plan: &mut Plan<'_>, hunks: &[Hunk]) -> Result<()> {
        let path = plan.locate(&self.path, LastLink::Keep)?;
        let is_checked = !hunks.is_empty() && !plan.workspace.hides(&path);
        if is_checked && plan.node(&path)?.hash().is_some() {
            let mut text = Text::new(&path, &plan.read(&path)?, None)?;
            hunks::apply(&mut text, hunks).map_err(|error| error.within(&path))?;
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
    pub fn expect_hash(&mut self, named: &WorkspacePath, sha256: Option<&str>) -> Result<()> {
        let Some(expected) = sha256 else {
            return Ok(());
        };
        let path = self.locate(named, LastLink::Follow)?;
        // A caller knows only the hash that it read, also for its second edit of one file.
        let hashes = [self.node(&path)?.hash(), self.slots[&path].before.hash()];
        if hashes.iter().flatten().any(|hash| hash.to_string().eq_ignore_ascii_case(expected)) {
            return Ok(());
        }
        let now = match hashes[0] {
            None => "is not a file now".to_owned(),
            Some(_) if self.workspace.hides(&path) => "has another hash".to_owned(),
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
        self.edit_text(named, encoding, |text| {
            text.body = splice(&text.body, find_edits(text)?);
            Ok(None)
        })
    }

    /// `edit` returns a remark on how the edit went, if there is one to make.
    fn edit_text(
        &mut self,
        named: &WorkspacePath,
        encoding: Option<&str>,
        edit: impl FnOnce(&mut Text) -> Result<Option<String>>,
    ) -> Result<()> {
        let path = self.locate(named, LastLink::Follow)?;
        // Whether a search matches would give the content away.
        self.workspace.refuse_secret(named)?;
        self.workspace.refuse_secret(&path)?;

        let mut text = Text::new(&path, &self.read(&path)?, encoding)?;
        if let Some(remark) = edit(&mut text).map_err(|error| error.within(&path))? {
            self.note(format!("{path}: {remark}"));
        }
        let target = self.target(&path)?.with_bytes(text.into_bytes()?);
        self.set(&path, target)
    }

    /// The real path of a place where a file may be put.
    pub fn vacancy(
        &mut self,
        named: &WorkspacePath,
        last: LastLink,
        overwrite: bool,
    ) -> Result<WorkspacePath> {
        let path = self.locate(named, last)?;
        let (what, hint) = match self.node(&path)? {
            Node::Absent => return Ok(path),
            Node::File { .. } | Node::Link { .. } if overwrite => return Ok(path),
            Node::Folder { .. } => {
                ("is a folder", "Give the whole new path, with the file's name.")
            }
            Node::Opaque { .. } => ("is a FIFO, socket or device", "Delete it first."),
            _ => (
                "already exists",
                "To replace all of it, pass overwrite: true; in a patch text, delete it first.",
            ),
        };
        Err(Error::new(Code::AlreadyExists, format!("{path} {what}"), hint))
    }

    fn existing(&mut self, named: &WorkspacePath, last: LastLink) -> Result<WorkspacePath> {
        let path = self.locate(named, last)?;
        match self.node(&path)? {
            Node::Absent if self.slots[&path].before.exists() => Err(Error::new(
                Code::NotFound,
                format!("{path} was moved or deleted by an earlier operation"),
                "Operations run in order; each sees what those before it did.",
            )),
            Node::Absent => Err(self.workspace.not_found(&path)),
            _ => Ok(path),
        }
    }

    /// Under an ordinary name, a secret file could be read.
    fn keep_secret(&self, from: &WorkspacePath, to: &WorkspacePath) -> Result<()> {
        if to.is_secret() { Ok(()) } else { self.workspace.refuse_secret(from) }
    }
}

fn delete(plan: &mut Plan<'_>, named: &WorkspacePath, recursive: bool) -> Result<()> {
    let path = plan.existing(named, LastLink::Keep)?;
    if !recursive && plan.node(&path)?.is_folder() && !plan.is_empty_folder(&path)? {
        return Err(Error::invalid(
            format!("{path} is a folder that is not empty"),
            "To delete it with all that it holds, pass recursive: true.",
        ));
    }
    plan.remove(&path)?;
    plan.descendants(&path)?.iter().try_for_each(|inner| plan.remove(inner))
}

fn relocate(
    plan: &mut Plan<'_>,
    from: &WorkspacePath,
    to: &WorkspacePath,
    overwrite: bool,
) -> Result<()> {
    let from = plan.existing(from, LastLink::Keep)?;
    let is_into_itself = plan.locate(to, LastLink::Keep)?.is_within(&from);
    if from.is_root() || is_into_itself && (from == *to || plan.node(&from)?.is_folder()) {
        return Err(Error::invalid(format!("{from} cannot be moved into itself"), "Check `to`."));
    }

    let mut moving = vec![(from.clone(), plan.target(&from)?)];
    for path in plan.descendants(&from)? {
        moving.push((path.clone(), plan.target(&path)?));
    }
    moving.iter().try_for_each(|(path, _)| plan.remove(path))?;

    let to = plan.vacancy(to, LastLink::Keep, overwrite)?;
    for (path, target) in moving {
        let new = path.below(&from).and_then(|rest| to.join(rest)).expect("it lies below `from`");
        if target.node.is_leaf() {
            plan.keep_secret(&path, &new)?;
        }
        plan.set(&new, target)?;
    }
    Ok(())
}

fn copy(
    plan: &mut Plan<'_>,
    named: &WorkspacePath,
    to: &WorkspacePath,
    overwrite: bool,
) -> Result<()> {
    let from = plan.existing(named, LastLink::Follow)?;
    let source = plan.target(&from)?;
    let Node::File { hash, size, mode } = source.node else {
        let hint = "Copy the files of a folder one by one.";
        return Err(Error::invalid(format!("{from} is not a regular file"), hint));
    };
    let to = plan.vacancy(to, LastLink::Follow, overwrite)?;
    plan.keep_secret(named, &to)?;
    plan.keep_secret(&from, &to)?;

    // Like `cp`: a new file takes the source's mode, and an existing one keeps its own.
    let mut target = plan.target(&to)?;
    if !target.node.exists() {
        target.node = Node::File { hash, size, mode: mode & 0o777 };
    }
    plan.set(&to, target.with_content(hash, size, source.content))
}

fn make_folder(plan: &mut Plan<'_>, named: &WorkspacePath) -> Result<()> {
    let path = plan.locate(named, LastLink::Follow)?;
    match plan.node(&path)? {
        Node::Folder { .. } => Ok(()),
        Node::Absent => plan.set(&path, Target::folder()),
        _ => {
            let message = format!("{path} exists, and is not a folder");
            Err(Error::new(Code::AlreadyExists, message, "Choose another name."))
        }
    }
}

fn set_executable(plan: &mut Plan<'_>, named: &WorkspacePath, is_executable: bool) -> Result<()> {
    let path = plan.existing(named, LastLink::Follow)?;
    let mut target = plan.target(&path)?;
    if let Node::File { mode, .. } = &mut target.node {
        // Whoever may read it may now run it.
        *mode = if is_executable { *mode | (*mode & 0o444) >> 2 } else { *mode & !0o111 };
    }
    plan.set(&path, target)
}

fn prune(plan: &mut Plan<'_>, named: &WorkspacePath) -> Result<()> {
    for folder in named.ancestors().filter(|folder| !folder.is_root()) {
        if plan.is_empty_folder(&folder)? {
            plan.remove(&folder)?;
        }
    }
    Ok(())
}
