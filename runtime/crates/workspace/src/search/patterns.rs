//! Matches paths against globs, in the forms in which people and models write them.

use std::borrow::Cow;

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use workgate_base::error::{Code, Error, Result};
use workgate_base::platform;

use crate::look_alike::appearance;
use crate::{Workspace, WorkspacePath};

/// This is a compiled set of glob patterns over workspace paths.
///
/// A pattern without `/` matches a name at any depth. A pattern with `/` matches the path, from the
/// workspace's root or from the folder that is being searched. A name also matches if it only looks
/// the same.
pub struct PathPatterns {
    name_globs: GlobSet,
    path_globs: GlobSet,
    /// The plain text with which each pattern ends, which rules out most paths at little cost.
    endings: Vec<String>,
    /// Whether a pattern has a name that begins with a dot. A caller who asks for `.github/**` or
    /// `.eslintrc*` is asking for hidden files.
    pub asks_for_hidden_files: bool,
}

impl PathPatterns {
    /// Compiles a caller's patterns. A pattern may begin with the absolute path of the root.
    pub fn new(workspace: &Workspace, patterns: &[String]) -> Result<Self> {
        super::check_query_length(&patterns.join(" "))?;

        let root = workspace.root().to_string_lossy();
        let mut name_globs = GlobSetBuilder::new();
        let mut path_globs = GlobSetBuilder::new();
        let mut endings = Vec::new();
        let mut asks_for_hidden_files = false;

        for given in patterns {
            if given.split('/').any(|name| name == "..") {
                return Err(Error::new(
                    Code::OutsideWorkspace,
                    format!("the pattern `{given}` holds `..`"),
                    "Write it from the workspace's root, such as src/**/*.rs.",
                ));
            }

            let below_root = given.strip_prefix(&*root).filter(|rest| rest.starts_with('/'));
            let trimmed = below_root.unwrap_or(given).trim_end_matches('/');
            // A leading `/` or `./` counts as a slash here, so `/main.rs` matches only at the top.
            let globs = if trimmed.contains('/') { &mut path_globs } else { &mut name_globs };
            let pattern = trimmed.trim_start_matches("./").trim_start_matches('/');

            asks_for_hidden_files |= pattern.split('/').any(|name| name.starts_with('.'));
            endings.push(plain_ending(pattern).to_owned());
            add_pattern(globs, pattern)?;
            if let Cow::Owned(look_alike) = appearance(pattern) {
                // A character may look like a brace, and then makes no valid glob.
                let _ = add_pattern(globs, &look_alike);
                endings.push(plain_ending(&look_alike).to_owned());
            }
        }

        Ok(Self {
            name_globs: name_globs.build().map_err(invalid_glob)?,
            path_globs: path_globs.build().map_err(invalid_glob)?,
            endings,
            asks_for_hidden_files,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.name_globs.is_empty() && self.path_globs.is_empty()
    }

    /// Returns whether any pattern matches the path. `searched` is the folder being searched.
    pub fn match_path(&self, path: &WorkspacePath, searched: &WorkspacePath) -> bool {
        let bytes = path.as_bytes();
        if !self.endings.iter().any(|ending| bytes.ends_with(ending.as_bytes())) && bytes.is_ascii()
        {
            return false;
        }
        any_glob_matches(&self.name_globs, path.name())
            || any_glob_matches(&self.path_globs, path.as_bytes())
            || path.below(searched).is_some_and(|rest| any_glob_matches(&self.path_globs, rest))
    }

    /// Returns whether any pattern matches the path, or a folder between the path and `searched`.
    pub fn match_path_or_ancestor(&self, path: &WorkspacePath, searched: &WorkspacePath) -> bool {
        if self.is_empty() {
            return false;
        }
        if self.match_path(path, searched) {
            return true;
        }
        let mut folders = path.ancestors().take_while(|folder| folder != searched);
        folders.any(|folder| self.match_path(&folder, searched))
    }
}

fn add_pattern(globs: &mut GlobSetBuilder, pattern: &str) -> Result<()> {
    globs.add(compile_glob(pattern)?);

    // Web frameworks have folders with names like `[id]`, so brackets also match themselves.
    if pattern.contains('[') {
        let with_literal_brackets = pattern.replace('[', r"\[").replace(']', r"\]");
        if let Ok(glob) = compile_glob(&with_literal_brackets) {
            globs.add(glob);
        }
    }
    Ok(())
}

fn plain_ending(pattern: &str) -> &str {
    pattern.rsplit(['*', '?', ']', '}', '/', '\\']).next().unwrap_or_default()
}

fn compile_glob(pattern: &str) -> Result<Glob> {
    GlobBuilder::new(pattern).literal_separator(true).build().map_err(invalid_glob)
}

fn invalid_glob(error: globset::Error) -> Error {
    Error::invalid(error.to_string(), "Use a glob such as *.rs or src/**/test_*.py.")
}

fn any_glob_matches(globs: &GlobSet, text: &[u8]) -> bool {
    let matches_by_look = || globs.is_match(&*appearance(&String::from_utf8_lossy(text)));
    !globs.is_empty()
        && (globs.is_match(platform::os_str(text)) || (!text.is_ascii() && matches_by_look()))
}
