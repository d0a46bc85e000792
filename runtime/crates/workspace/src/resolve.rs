//! Turns the text that a caller gives into a path inside the workspace, and follows the path's
//! links without leaving the workspace.

use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};
use workgate_base::error::{Code, Error, Result};
use workgate_base::platform;

use super::misspelt_path::misspelling;
use super::{FileKind, Workspace, WorkspacePath};

/// A path that leads through more links than this is taken to be a loop.
const MAX_LINKS_FOLLOWED: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

/// This says what a path means when its last name is a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastLink {
    /// The path means the link's target.
    Follow,
    /// The path means the link itself.
    Keep,
}

impl Workspace {
    /// Parses a caller's path and checks it by its text. Links are not followed yet.
    pub fn path(&self, input: &str) -> Result<WorkspacePath> {
        if input.contains('\0') || input.len() > MAX_PATH_BYTES {
            return Err(Error::invalid(
                format!("a path has at most {MAX_PATH_BYTES} bytes, and none of them is NUL"),
                "Give a path relative to the workspace, such as src/main.rs.",
            ));
        }

        let literal = self.confine(input.as_bytes())?;
        if let Some(error) = misspelling(input)
            && Path::new(input).is_relative()
            && !self.exists(&literal)
        {
            return Err(error);
        }
        if input.contains("\\x") && !self.exists(&literal) {
            // Results show the unprintable bytes of a name as `\xHH`, so that form is accepted too.
            let escaped = input.replace('\\', "\\\\").replace("\\\\x", "\\x");
            return self.confine(&Vec::unescape_bytes(escaped));
        }
        Ok(literal)
    }

    /// Converts a relative or absolute path to a workspace path, and fails if it lies outside.
    pub fn confine(&self, input: &[u8]) -> Result<WorkspacePath> {
        let given = Path::new(platform::os_str(input));
        let relative = if given.is_absolute() { self.strip_root(given) } else { Some(given) };
        let confined = relative.and_then(|relative| {
            WorkspacePath::root().join(relative.as_os_str().as_encoded_bytes())
        });
        confined.ok_or_else(|| self.outside_error(format!("{} is", input.as_bstr())))
    }

    /// Follows links to return the real path, in which no folder on the way is a link. The entry
    /// that it names need not exist.
    pub fn resolve(&self, path: &WorkspacePath, last: LastLink) -> Result<WorkspacePath> {
        self.resolve_with(path, last, |step| match self.stamp(step)? {
            Some(stamp) if stamp.kind == FileKind::Symlink => self.link_target(step).map(Some),
            _ => Ok(None),
        })
    }

    /// Works like [`Self::resolve`], but asks `link_at` in place of the disk. `link_at` returns the
    /// target of the link at a path, or `None` if there is no link there.
    pub fn resolve_with(
        &self,
        path: &WorkspacePath,
        last: LastLink,
        mut link_at: impl FnMut(&WorkspacePath) -> Result<Option<PathBuf>>,
    ) -> Result<WorkspacePath> {
        let leads_outside = || self.outside_error(format!("{path} is a link that leads"));
        // This is a stack, with the next name to follow at its end.
        let mut remaining_names: Vec<Vec<u8>> = path.names().rev().map(<[u8]>::to_vec).collect();
        let mut real = WorkspacePath::root();
        let mut links_followed = 0;

        while let Some(name) = remaining_names.pop() {
            let step = real.join(&name).ok_or_else(leads_outside)?;
            if platform::is_alias_name(step.name()) {
                let message = format!("the system may take {step} for another name");
                return Err(Error::invalid(
                    message,
                    "Use the plain, long name that list_dir shows.",
                ));
            }

            // Where case is ignored, one file must not get two names in the history.
            let name_on_disk = platform::name_on_disk(&self.absolute(&step));
            let step = name_on_disk.zip(step.parent()).map_or(step, |(name, up)| up.child(name));

            let keeps_link = remaining_names.is_empty() && last == LastLink::Keep;
            let link_target = if keeps_link { None } else { link_at(&step)? };
            let Some(target) = link_target else {
                real = step;
                continue;
            };

            links_followed += 1;
            if links_followed > MAX_LINKS_FOLLOWED {
                let message = format!("{path} is a link that leads round in a circle");
                return Err(Error::new(Code::NotFound, message, "stat_file shows its target."));
            }

            let mut target = target.as_path();
            if target.is_absolute() {
                target = self.strip_root(target).ok_or_else(leads_outside)?;
                real = WorkspacePath::root();
            }
            let target_names = target.iter().map(|name| name.as_encoded_bytes().to_vec());
            remaining_names.extend(target_names.rev());
        }
        Ok(real)
    }

    /// Returns the part of an absolute path that lies below the root. A client may know the root by
    /// another name, such as a path through a link, so the path's ancestors are resolved too.
    fn strip_root<'a>(&self, absolute: &'a Path) -> Option<&'a Path> {
        if let Ok(relative) = absolute.strip_prefix(self.root()) {
            return Some(relative);
        }

        let is_root =
            |folder: &&Path| dunce::canonicalize(folder).is_ok_and(|real| real == self.root());
        let root_alias = absolute.ancestors().filter(is_root).last()?;
        absolute.strip_prefix(root_alias).ok()
    }

    /// Builds the error for a path outside the workspace. `subject` begins the message.
    fn outside_error(&self, subject: String) -> Error {
        Error::new(
            Code::OutsideWorkspace,
            format!("{subject} outside the workspace"),
            format!("Use a path inside {}, relative to it.", self.root().display()),
        )
    }
}
