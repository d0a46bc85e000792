//! From the text that a caller gives to a path inside the workspace, and on through its links.

use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};
use workgate_base::error::{Code, Error, Result};

use super::{Kind, Workspace, WorkspacePath};

const MOST_LINKS: usize = 40;
const LONGEST_PATH: usize = 4096;

/// Whether a path that names a link means the link or what it leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastLink {
    Follow,
    Keep,
}

impl Workspace {
    /// Checks a caller's path by its text. Links are not followed yet.
    pub fn path(&self, input: &str) -> Result<WorkspacePath> {
        if input.contains('\0') || input.len() > LONGEST_PATH {
            return Err(Error::invalid(
                format!("a path has at most {LONGEST_PATH} bytes, and none of them is NUL"),
                "Give a path relative to the workspace, such as src/main.rs.",
            ));
        }
        let literal = self.confine(input.as_bytes())?;
        if input.contains("\\x") && !self.exists(&literal) {
            // The form in which results show odd names.
            let escaped = input.replace('\\', "\\\\").replace("\\\\x", "\\x");
            return self.confine(&Vec::unescape_bytes(escaped));
        }
        Ok(literal)
    }

    /// The path, relative or absolute, as a path of this workspace.
    pub fn confine(&self, input: &[u8]) -> Result<WorkspacePath> {
        let given = Path::new(workgate_base::platform::os_str(input));
        let relative = if given.is_absolute() { self.strip_root(given) } else { Some(given) };
        relative
            .and_then(|relative| {
                WorkspacePath::root().join(relative.as_os_str().as_encoded_bytes())
            })
            .ok_or_else(|| self.outside(format!("{} is", input.as_bstr())))
    }

    /// The real path: no folder on the way is a link. What it names need not exist.
    pub fn resolve(&self, path: &WorkspacePath, last: LastLink) -> Result<WorkspacePath> {
        self.resolve_with(path, last, |step| match self.stamp(step)? {
            Some(stamp) if stamp.kind == Kind::Symlink => self.link_target(step).map(Some),
            _ => Ok(None),
        })
    }

    /// Like [`Self::resolve`], in a tree whose links `link_at` describes.
    pub fn resolve_with(
        &self,
        path: &WorkspacePath,
        last: LastLink,
        mut link_at: impl FnMut(&WorkspacePath) -> Result<Option<PathBuf>>,
    ) -> Result<WorkspacePath> {
        let leads_outside = || self.outside(format!("{path} is a link that leads"));
        let mut ahead: Vec<Vec<u8>> = path.names().rev().map(<[u8]>::to_vec).collect();
        let mut real = WorkspacePath::root();
        let mut links = 0;

        while let Some(name) = ahead.pop() {
            let step = real.join(&name).ok_or_else(leads_outside)?;
            if workgate_base::platform::is_an_alias(step.name()) {
                let message = format!("the system may take {step} for another name");
                return Err(Error::invalid(
                    message,
                    "Use the plain, long name that list_dir shows.",
                ));
            }
            let is_kept = ahead.is_empty() && last == LastLink::Keep;
            let Some(target) = (if is_kept { None } else { link_at(&step)? }) else {
                real = step;
                continue;
            };

            links += 1;
            if links > MOST_LINKS {
                let message = format!("{path} is a link that leads round in a circle");
                return Err(Error::new(Code::NotFound, message, "stat_file shows its target."));
            }
            let mut target = target.as_path();
            if target.is_absolute() {
                target = self.strip_root(target).ok_or_else(leads_outside)?;
                real = WorkspacePath::root();
            }
            ahead.extend(target.iter().rev().map(|name| name.as_encoded_bytes().to_vec()));
        }
        Ok(real)
    }

    /// A client may know the root by another name, such as one through a link.
    fn strip_root<'a>(&self, absolute: &'a Path) -> Option<&'a Path> {
        let is_root =
            |folder: &&Path| dunce::canonicalize(folder).is_ok_and(|real| real == self.root());
        absolute.strip_prefix(self.root()).ok().or_else(|| {
            let root = absolute.ancestors().filter(is_root).last()?;
            absolute.strip_prefix(root).ok()
        })
    }

    fn outside(&self, subject: String) -> Error {
        Error::new(
            Code::OutsideWorkspace,
            format!("{subject} outside the workspace"),
            format!("Use a path inside {}, relative to it.", self.root().display()),
        )
    }
}
