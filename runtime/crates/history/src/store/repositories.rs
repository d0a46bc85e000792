//! Stores the refs and indexes of git repositories, and the changes to them. This module owns the
//! tables `git_states` and `git_changes`.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use bstr::{BString, ByteSlice};
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};
use workgate_base::error::{About, Result};
use workgate_base::wording;
use workgate_workspace::WorkspacePath;
use workgate_workspace::git::short_id;

/// The two parts of a repository's state, which are read and stored apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GitPart {
    /// `HEAD`, the branches, the tags and the stash list.
    Refs,
    Index,
}

super::stored_by_name!(GitPart);

/// The content of one part: each ref's value by its name, or each index entry by its path.
pub(crate) type GitItems = BTreeMap<BString, BString>;

/// A change to one ref, or to one path in the index. An empty value means that it is absent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GitChange {
    /// The folder at which the repository begins.
    pub(crate) repository: WorkspacePath,
    pub(crate) part: GitPart,
    pub(crate) name: BString,
    pub(crate) before: BString,
    pub(crate) after: BString,
}

impl GitChange {
    /// Returns the change that takes this one back.
    pub(crate) fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), ..self.clone() }
    }

    /// Whether both changes are to the same part of the same repository.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        self.repository == other.repository && self.part == other.part
    }

    /// Returns the full names of the refs that changed, such as `refs/heads/main`.
    pub fn ref_names(changes: &[Self]) -> Vec<String> {
        let refs = changes.iter().filter(|change| change.part == GitPart::Refs);
        refs.map(|change| format!("{}{}", change.name, change.place())).collect()
    }

    /// Says in a phrase each what became of the refs, and counts the changes to the index.
    pub fn describe(changes: &[Self]) -> Vec<String> {
        let mut phrases = Vec::new();
        // The worktrees of one repository each show a change to the refs that they share.
        let mut seen = HashSet::new();
        for group in changes.chunk_by(Self::is_beside) {
            match group[0].part {
                GitPart::Refs => {
                    let new = group.iter().filter(|Self { name, before, after, .. }| {
                        name == crate::git::HEAD || seen.insert((name, before, after))
                    });
                    phrases.extend(new.map(Self::describe_ref));
                }
                GitPart::Index => {
                    let paths = wording::count(group.len(), "path");
                    phrases.push(format!("the index{}: {paths}", group[0].place()));
                }
            }
        }
        phrases
    }

    fn describe_ref(&self) -> String {
        let show = |value: &BString| match value.strip_prefix(b"ref: refs/heads/") {
            Some(branch) => branch.as_bstr().to_string(),
            None if self.name == crate::git::STASH => value.lines().count().to_string(),
            None if value.is_empty() => "none".to_owned(),
            None => short_id(&value.to_str_lossy()).to_owned(),
        };
        format!("{self}: {} → {}", show(&self.before), show(&self.after))
    }

    fn place(&self) -> String {
        if self.repository.is_root() { String::new() } else { format!(" in {}", self.repository) }
    }
}

/// Names what has changed, as in "branch main".
impl fmt::Display for GitChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        if self.part == GitPart::Index {
            write!(out, "the staged {}", WorkspacePath::root().join(name).unwrap_or_default())?;
        } else if let Some(branch) = name.strip_prefix(b"refs/heads/") {
            write!(out, "branch {}", branch.as_bstr())?;
        } else if let Some(tag) = name.strip_prefix(b"refs/tags/") {
            write!(out, "tag {}", tag.as_bstr())?;
        } else if name == crate::git::STASH {
            out.write_str("stashes")?;
        } else {
            write!(out, "{name}")?;
        }
        out.write_str(&self.place())
    }
}

pub(crate) fn insert_changes(db: &Connection, entry: i64, changes: &[GitChange]) -> Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO git_changes VALUES (?, ?, ?, ?, ?, ?)")?;
    for GitChange { repository, part, name, before, after } in changes {
        insert.execute((entry, repository, part, &name[..], &before[..], &after[..]))?;
    }
    Ok(())
}

/// Returns an entry's changes, in groups by repository and part.
pub(crate) fn changes(db: &Connection, entry: i64) -> Result<Vec<GitChange>> {
    let sql = "SELECT * FROM git_changes WHERE operation = ? ORDER BY repository, part DESC, name";
    let mut select = db.prepare_cached(sql)?;
    let changes = select.query_map([entry], |row| {
        let bytes = |column| row.get::<_, Vec<u8>>(column).map(BString::from);
        Ok(GitChange {
            repository: row.get("repository")?,
            part: row.get("part")?,
            name: bytes("name")?,
            before: bytes("before")?,
            after: bytes("after")?,
        })
    })?;
    Ok(changes.collect::<Result<_, _>>()?)
}

/// Returns the entries that have changed a repository's refs, oldest first.
pub(crate) fn entries_with_refs(db: &Connection, repository: &WorkspacePath) -> Result<Vec<i64>> {
    let sql = "SELECT DISTINCT operation FROM git_changes
               WHERE repository = ? AND part = 'refs' ORDER BY operation";
    let mut select = db.prepare_cached(sql)?;
    Ok(select.query_map([repository], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub(crate) fn delete_changes(db: &Connection, entry: i64) -> Result<()> {
    db.prepare_cached("DELETE FROM git_changes WHERE operation = ?")?.execute([entry])?;
    Ok(())
}

/// Returns the stamp of each stored part. `None` means that the part must be read again.
pub(crate) fn stamps(db: &Connection) -> Result<BTreeMap<(WorkspacePath, GitPart), Option<i64>>> {
    let mut select = db.prepare_cached("SELECT repository, part, stamp FROM git_states")?;
    let stamps = select.query_map([], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?;
    Ok(stamps.collect::<Result<_, _>>()?)
}

/// Returns a part as the last entry left it, or `None` if it has never been read.
pub(crate) fn items(
    db: &Connection,
    repository: &WorkspacePath,
    part: GitPart,
) -> Result<Option<GitItems>> {
    let sql = "SELECT items FROM git_states WHERE repository = ? AND part = ?";
    let found = db.prepare_cached(sql)?.query_row((repository, part), |row| row.get(0));
    let Some(compressed): Option<Vec<u8>> = found.optional()? else {
        return Ok(None);
    };
    let bytes = zstd::decode_all(&*compressed).about("a repository's stored state")?;
    let mut fields = bytes.split(|byte| *byte == 0).map(BString::from);
    Ok(Some(std::iter::from_fn(|| fields.next().zip(fields.next())).collect()))
}

pub(crate) fn set_items(
    db: &Connection,
    repository: &WorkspacePath,
    part: GitPart,
    stamp: Option<i64>,
    items: &GitItems,
) -> Result<()> {
    let bytes = bstr::join("\0", items.iter().flat_map(|(name, value)| [name, value]));
    let compressed = zstd::bulk::compress(&bytes, -1).about("a repository's state")?;
    let mut insert = db.prepare_cached("REPLACE INTO git_states VALUES (?, ?, ?, ?)")?;
    insert.execute((repository, part, stamp, compressed))?;
    Ok(())
}

/// Takes on the values that Workgate's own changes have left.
pub(crate) fn apply(db: &Connection, changes: &[GitChange]) -> Result<()> {
    for group in changes.chunk_by(GitChange::is_beside) {
        let GitChange { repository, part, .. } = &group[0];
        if let Some(mut items) = items(db, repository, *part)? {
            items.extend(group.iter().map(|change| (change.name.clone(), change.after.clone())));
            items.retain(|_, value| !value.is_empty());
            set_items(db, repository, *part, None, &items)?;
        }
    }
    Ok(())
}

/// Forgets the state of a repository that is gone. The changes to it stay.
pub(crate) fn forget(db: &Connection, repository: &WorkspacePath) -> Result<()> {
    db.prepare_cached("DELETE FROM git_states WHERE repository = ?")?.execute([repository])?;
    Ok(())
}
