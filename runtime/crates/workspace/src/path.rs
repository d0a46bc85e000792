//! Defines the type of paths that are known to lie inside the workspace.

use std::borrow::{Borrow, Cow};
use std::collections::{BTreeMap, btree_map};
use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use workgate_base::platform;

/// This is a path relative to the workspace's root, whose text cannot lead out of the workspace.
///
/// It consists of names joined by `/`, none of which is empty, `.` or `..`. The root has no names.
/// The names are bytes, because file names need not be UTF-8, and paths sort as git sorts them.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkspacePath(Arc<[u8]>);

impl WorkspacePath {
    pub fn root() -> Self {
        Self::default()
    }

    /// Follows a relative path from here by its text alone, without looking at the disk. Returns
    /// `None` if it leaves the workspace.
    pub fn join(&self, relative: impl AsRef<[u8]>) -> Option<Self> {
        let mut names: Vec<&[u8]> = self.names().collect();
        for name in relative.as_ref().split(|byte| platform::SEPARATORS.contains(byte)) {
            match name {
                b"" | b"." => {}
                b".." => {
                    names.pop()?;
                }
                _ => names.push(name),
            }
        }
        Some(Self(names.join(&b'/').into()))
    }

    /// Returns the path of an entry of this folder. `name` must be a single plain name.
    pub fn child(&self, name: impl AsRef<OsStr>) -> Self {
        let separator: &[u8] = if self.is_root() { b"" } else { b"/" };
        Self([&self.0, separator, name.as_ref().as_encoded_bytes()].concat().into())
    }

    /// Returns the folder that holds this path, or `None` for the root.
    pub fn parent(&self) -> Option<Self> {
        if self.is_root() {
            return None;
        }
        let end = self.0.rfind_byte(b'/').unwrap_or(0);
        Some(Self(self.0[..end].into()))
    }

    /// Returns the folders that hold this path, nearest first, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Returns the names that make up the path, outermost first.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/').filter(|name| !name.is_empty())
    }

    /// Returns the last name of the path, which is empty for the root.
    pub fn name(&self) -> &[u8] {
        let start = self.0.rfind_byte(b'/').map_or(0, |slash| slash + 1);
        &self.0[start..]
    }

    /// Returns whether the path ends in a dot and `extension`, in upper or lower case.
    pub fn has_extension(&self, extension: &str) -> bool {
        let own = self.name().rsplit_once_str(".");
        own.is_some_and(|(_, own)| own.eq_ignore_ascii_case(extension.as_bytes()))
    }

    /// Returns the part of this path that lies below `folder`. It is empty for the folder itself,
    /// and `None` for a path outside the folder.
    pub fn below(&self, folder: &Self) -> Option<&[u8]> {
        let rest = self.0.strip_prefix(&*folder.0)?;
        if folder.is_root() || rest.is_empty() { Some(rest) } else { rest.strip_prefix(b"/") }
    }

    /// Returns whether this path is `folder` or lies below it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.below(folder).is_some()
    }

    /// Returns whether this path is within any of `paths`. An empty list selects everything.
    pub fn is_selected_by(&self, paths: &[Self]) -> bool {
        paths.is_empty() || paths.iter().any(|top| self.is_within(top))
    }
}

/// This trait adds range queries to maps that are keyed by path.
pub trait PathMap<V> {
    /// Returns everything below `folder`, at any depth, without the folder itself.
    fn inside<'a>(&'a self, folder: &WorkspacePath) -> btree_map::Range<'a, WorkspacePath, V>;
}

impl<V> PathMap<V> for BTreeMap<WorkspacePath, V> {
    fn inside<'a>(&'a self, folder: &WorkspacePath) -> btree_map::Range<'a, WorkspacePath, V> {
        if folder.is_root() {
            return self.range::<[u8], _>((Bound::Excluded(&b""[..]), Bound::Unbounded));
        }

        // `0` is the byte after `/`, so the range holds exactly the keys that begin with `folder/`.
        let start = [folder.as_bytes(), b"/"].concat();
        let end = [folder.as_bytes(), b"0"].concat();
        self.range::<[u8], _>((Bound::Included(&*start), Bound::Excluded(&*end)))
    }
}

impl Borrow<[u8]> for WorkspacePath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<Path> for WorkspacePath {
    fn as_ref(&self) -> &Path {
        let bytes: &[u8] = if self.is_root() { b"." } else { &self.0 };
        Path::new(platform::os_str(bytes))
    }
}

/// Control characters, and bytes that are not UTF-8, are written as `\xHH`, so that a name can
/// neither forge a line of a result nor steer a terminal. Tools accept a path back in that form.
impl fmt::Display for WorkspacePath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() {
            return out.write_char('.');
        }

        for chunk in <[u8]>::utf8_chunks(&self.0) {
            for run in chunk.valid().split_inclusive(char::is_control) {
                let plain_length = run.trim_end_matches(char::is_control).len();
                let (plain, control) = run.split_at(plain_length);
                out.write_str(plain)?;
                write_escaped(out, control.as_bytes())?;
            }
            write_escaped(out, chunk.invalid())?;
        }
        Ok(())
    }
}

impl fmt::Debug for WorkspacePath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl serde::Serialize for WorkspacePath {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl schemars::JsonSchema for WorkspacePath {
    fn schema_name() -> Cow<'static, str> {
        "WorkspacePath".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}

impl ToSql for WorkspacePath {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.as_bytes().into())
    }
}

impl FromSql for WorkspacePath {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::root().join(value.as_blob()?).ok_or(FromSqlError::InvalidType)
    }
}

fn write_escaped(out: &mut fmt::Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    for byte in bytes {
        write!(out, "\\x{byte:02X}")?;
    }
    Ok(())
}
