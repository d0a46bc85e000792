//! Shows commands the workspace as it was before the changes, at its own path.
//!
//! The earlier contents of the changed files lie in an overlay. So ignored folders such as
//! `node_modules` are there too, links into the workspace lead to the earlier code, and nothing
//! that is built there reaches the user's files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::platform::os_str;
use workgate_history::PrivateFolder;
use workgate_history::store::PathState;
use workgate_sandbox::Overlay;
use workgate_workspace::{PathMap, WorkspacePath};

use super::change_set::{ChangeSet, EarlierContent};
use super::{Task, Tasks};

/// With another lock file, the installed dependencies are no longer those of the earlier code.
const LOCK_FILES: [&str; 6] =
    [".lock", ".lockb", "-lock.json", "-lock.yaml", "npm-shrinkwrap.json", "go.sum"];

/// The modes by which git marks a symbolic link, and a regular file that is not executable.
const GIT_LINK: u32 = 0o120_000;
const GIT_FILE: u32 = 0o100_644;

/// A version says what a changed file is to hold in the overlay.
pub enum Version {
    Earlier,
    Present,
    Text(String),
}

/// A replacement is what takes the place of a file, once that has been looked up.
enum Replacement {
    Stored(PathState),
    Content { bytes: Vec<u8>, git_mode: u32 },
}

impl Tasks {
    /// Makes an overlay in which each changed file has the version that is asked for.
    pub(super) fn earlier_files(
        &self,
        change_set: &ChangeSet,
        task: Option<&Task>,
        version_of: impl Fn(&WorkspacePath) -> Version,
    ) -> Result<Overlay> {
        let overlay = self.commands.new_overlay()?;
        let context = CallContext::default();
        let mut replacements = BTreeMap::new();
        for path in change_set.changed.keys() {
            if LOCK_FILES.iter().any(|end| path.name().ends_with(end.as_bytes())) {
                return Err(Error::new(Code::Conflict, format!("{path} has changed"), ""));
            }
            let replacement = match version_of(path) {
                Version::Earlier => self.earlier_version(path, change_set, &context)?,
                Version::Present => continue,
                Version::Text(text) => {
                    Replacement::Content { bytes: text.into(), git_mode: GIT_FILE }
                }
            };
            replacements.insert(path.clone(), replacement);
        }

        // Without a task, the changes are taken to have begun with the oldest changed file.
        let times = self.times_of_change(change_set);
        let created =
            task.map(|task| SystemTime::UNIX_EPOCH + task.created.as_duration().unsigned_abs());
        let start = created.or(times.iter().min().copied());
        let mut hidden = paths_to_hide(&replacements, change_set);
        for path in self.ignored_files_written_after(start.unwrap_or(SystemTime::UNIX_EPOCH)) {
            let is_dealt_with = |path: WorkspacePath| {
                hidden.contains(&path) || change_set.changed.contains_key(&path)
            };
            if !path.ancestors().chain([path.clone()]).any(is_dealt_with) {
                hidden.insert(path);
            }
        }

        // Hiding comes first, while the layer has no links in it.
        let root = self.workspace.root();
        for path in hidden {
            overlay.hide(root, path.as_ref())?;
        }

        // The earlier files must be newer than all that was built from the present ones, and
        // Python's caches tell times apart only by the second.
        let later_times = times.into_iter().map(|time| time + Duration::from_secs(1));
        let time = later_times.fold(SystemTime::now(), SystemTime::max);
        let layer = PrivateFolder::new(&overlay.layer_over(root), time)?;
        let mut states = Vec::new();
        for (path, replacement) in replacements {
            match replacement {
                Replacement::Stored(state) => states.push((path, state)),
                Replacement::Content { bytes, git_mode: GIT_LINK } => {
                    layer.put_link(&path, Path::new(os_str(&bytes)))?
                }
                Replacement::Content { bytes, git_mode } => {
                    layer.put_file(&path, &bytes, git_mode & 0o777)?
                }
            }
        }
        match self.history.lay_out(states, &layer, &context)?.first() {
            Some(path) => Err(Error::new(Code::NotFound, format!("{path} was not kept"), "")),
            None => Ok(overlay),
        }
    }

    fn earlier_version(
        &self,
        path: &WorkspacePath,
        change_set: &ChangeSet,
        context: &CallContext,
    ) -> Result<Replacement> {
        let absent = Replacement::Stored(PathState::Absent);
        match &change_set.changed[path] {
            _ if change_set.is_moved(path) => Ok(absent),
            EarlierContent::Stored(state) => Ok(Replacement::Stored(state.clone())),
            EarlierContent::Committed(commit, _) => {
                let git = self.git_of(path, context)?;
                let Some(git_mode) = git.committed_mode(commit, path)? else { return Ok(absent) };
                Ok(Replacement::Content { bytes: git.committed_content(commit, path)?, git_mode })
            }
        }
    }

    fn times_of_change(&self, change_set: &ChangeSet) -> Vec<SystemTime> {
        let time_of = |path| self.workspace.handle().symlink_metadata(path).ok()?.modified().ok();
        change_set.changed.keys().filter_map(time_of).map(|time| time.into_std()).collect()
    }
}

/// Returns the files that did not exist, or the outermost folder that has only such files.
fn paths_to_hide(
    replacements: &BTreeMap<WorkspacePath, Replacement>,
    change_set: &ChangeSet,
) -> BTreeSet<WorkspacePath> {
    let is_absent = |path: &WorkspacePath| {
        matches!(replacements.get(path), Some(Replacement::Stored(PathState::Absent)))
    };
    let is_empty = |folder: &WorkspacePath| {
        let present = change_set.files.inside(folder).map(|(path, _)| path);
        let mut files = present.chain(replacements.inside(folder).map(|(path, _)| path));
        !folder.is_root() && files.all(is_absent)
    };

    let mut hidden = BTreeSet::new();
    // A folder that the layer has in the place of a file covers that anyway, and the reverse.
    for path in replacements.keys().filter(|path| is_absent(path) && is_empty(path)) {
        let outermost = path.ancestors().take_while(is_empty).last().unwrap_or(path.clone());
        if is_absent(&outermost) || !replacements.contains_key(&outermost) {
            hidden.insert(outermost);
        }
    }
    hidden
}
