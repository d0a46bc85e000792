//! A path that is known to lie inside the workspace.

use std::borrow::{Borrow, Cow};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use workgate_base::platform;

/// Names joined by `/`, none of them empty, `.` or `..`; the root has no names. The names are
/// bytes, because file names need not be UTF-8, and they sort as git sorts them.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkspacePath(Arc<[u8]>);

impl WorkspacePath {
    pub fn root() -> Self {
        Self::default()
    }

    /// Follows a relative path from here by its text alone; `None` if it leaves the workspace.
    pub fn join(&self, relative: impl AsRef<[u8]>) -> Option<Self> {
        let mut names: Vec<&[u8]> = self.names().collect();
        for name in relative.as_ref().split(|byte| platform::SEPARATORS.contains(byte)) {
            match name {
                b"" | b"." => {}
                b".." => drop(names.pop()?),
                _ => names.push(name),
            }
        }
        Some(Self(names.join(&b'/').into()))
    }

    /// The entry of this folder with the given plain name.
    pub fn child(&self, name: impl AsRef<OsStr>) -> Self {
        let separator: &[u8] = if self.is_root() { b"" } else { b"/" };
        Self([&self.0, separator, name.as_ref().as_encoded_bytes()].concat().into())
    }

    pub fn parent(&self) -> Option<Self> {
        let end = self.0.rfind_byte(b'/').unwrap_or(0);
        (!self.is_root()).then(|| Self(self.0[..end].into()))
    }

    /// The folders that hold this path, nearest first, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn names(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/').filter(|name| !name.is_empty())
    }

    pub fn name(&self) -> &[u8] {
        &self.0[self.0.rfind_byte(b'/').map_or(0, |slash| slash + 1)..]
    }

    /// What remains of this path below `folder`: empty for the folder itself.
    pub fn below(&self, folder: &Self) -> Option<&[u8]> {
        match self.0.strip_prefix(&*folder.0)? {
            rest if folder.is_root() || rest.is_empty() => Some(rest),
            rest => rest.strip_prefix(b"/"),
        }
    }

    pub fn is_within(&self, folder: &Self) -> bool {
        self.below(folder).is_some()
    }

    /// Whether it lies within one of the paths. No paths at all select everything.
    pub fn is_selected_by(&self, paths: &[Self]) -> bool {
        paths.is_empty() || paths.iter().any(|top| self.is_within(top))
    }
}

/// Range queries over maps that are keyed by path.
pub trait PathMap<V> {
    /// Everything below `folder`, at any depth, without the folder itself.
    fn inside<'a>(
        &'a self,
        folder: &WorkspacePath,
    ) -> std::collections::btree_map::Range<'a, WorkspacePath, V>;
}

impl<V> PathMap<V> for BTreeMap<WorkspacePath, V> {
    fn inside<'a>(
        &'a self,
        folder: &WorkspacePath,
    ) -> std::collections::btree_map::Range<'a, WorkspacePath, V> {
        if folder.is_root() {
            return self.range::<[u8], _>((Bound::Excluded(&b""[..]), Bound::Unbounded));
        }
        // `0` is the byte after `/`.
        let [first, last] = [b"/", b"0"].map(|end| [folder.as_bytes(), end].concat());
        self.range::<[u8], _>((Bound::Included(&*first), Bound::Excluded(&*last)))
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

/// Bytes that are not text, and control characters, are written `\xHH`. So a name can neither
/// forge a line of a result nor steer a terminal, and tools accept it back in that form.
impl fmt::Display for WorkspacePath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() {
            return out.write_char('.');
        }
        let escape = |out: &mut fmt::Formatter<'_>, bytes: &[u8]| {
            bytes.iter().try_for_each(|byte| write!(out, "\\x{byte:02X}"))
        };
        for chunk in <[u8]>::utf8_chunks(&self.0) {
            for run in chunk.valid().split_inclusive(char::is_control) {
                let (plain, context) = run.split_at(run.trim_end_matches(char::is_control).len());
                out.write_str(plain)?;
                escape(out, context.as_bytes())?;
            }
            escape(out, chunk.invalid())?;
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
