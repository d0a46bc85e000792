//! Globs over paths, as people and models write them.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use workgate_base::error::{Code, Error, Result};

use crate::{Workspace, WorkspacePath};

/// A pattern without `/` matches a name at any depth. One with `/` matches the path, from the
/// workspace's root or from the folder that is being searched.
pub struct Patterns {
    names: GlobSet,
    paths: GlobSet,
    /// Asking for `.github/**` or `.eslintrc*` is asking for hidden files.
    pub name_hidden_files: bool,
}

impl Patterns {
    pub fn new(workspace: &Workspace, patterns: &[String]) -> Result<Self> {
        let root = workspace.root().to_string_lossy();
        let invalid = |cause: globset::Error| {
            Error::invalid(cause.to_string(), "Use a glob such as *.rs or src/**/test_*.py.")
        };
        let (mut names, mut paths) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        let mut name_hidden_files = false;

        for given in patterns {
            if given.split('/').any(|name| name == "..") {
                return Err(Error::new(
                    Code::OutsideWorkspace,
                    format!("the pattern `{given}` holds `..`"),
                    "Write it from the workspace's root, such as src/**/*.rs.",
                ));
            }
            let inside = given.strip_prefix(&*root).filter(|rest| rest.starts_with('/'));
            let whole = inside.unwrap_or(given).trim_end_matches('/');
            let pattern = whole.trim_start_matches("./").trim_start_matches('/');
            name_hidden_files |= pattern.split('/').any(|name| name.starts_with('.'));

            let set = if whole.contains('/') { &mut paths } else { &mut names };
            let glob = |pattern| GlobBuilder::new(pattern).literal_separator(true).build();
            set.add(glob(pattern).map_err(invalid)?);
            // Web frameworks have folders named like `[id]`.
            let plain_brackets = pattern.replace('[', r"\[").replace(']', r"\]");
            if let Some(Ok(glob)) = pattern.contains('[').then(|| glob(&plain_brackets)) {
                set.add(glob);
            }
        }
        Ok(Self {
            names: names.build().map_err(invalid)?,
            paths: paths.build().map_err(invalid)?,
            name_hidden_files,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.paths.is_empty()
    }

    pub fn match_path(&self, path: &WorkspacePath, searched: &WorkspacePath) -> bool {
        let matches = |set: &GlobSet, text| {
            !set.is_empty() && set.is_match(workgate_base::platform::os_str(text))
        };
        matches(&self.names, path.name())
            || matches(&self.paths, path.as_bytes())
            || path.below(searched).is_some_and(|rest| matches(&self.paths, rest))
    }

    /// Whether the path, or a folder between it and the searched one, matches.
    pub fn cover(&self, path: &WorkspacePath, searched: &WorkspacePath) -> bool {
        let folders = || path.ancestors().take_while(|folder| folder != searched);
        !self.is_empty()
            && (self.match_path(path, searched)
                || folders().any(|folder| self.match_path(&folder, searched)))
    }
}
