//! Takes back whatever a command leaves in a `.git` that would make the user's own git run other
//! code. Mounts protect the files that exist; this guard covers the files that a run could create
//! or was allowed to write.

#![expect(clippy::disallowed_methods, reason = "git's own files are not the user's to undo")]

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use workgate_base::platform;
use workgate_workspace::Repository;
use workgate_workspace::git::Git;

use crate::approval::risk::git::is_harmless_setting;

const CONFIGURATION_FILES: [&str; 2] = ["config", "config.worktree"];
/// The steps of a rebase in progress. Its `exec` lines are shell commands.
const REBASE_TODO_LIST: &str = "rebase-merge/git-rebase-todo";
/// Only this much of the start of each file is read and compared.
const MAX_COMPARED_BYTES: u64 = 4 << 20;

/// `GitFiles` is a snapshot of the files from which git takes programs to run, by absolute path.
#[derive(Default)]
pub struct GitFiles(BTreeMap<PathBuf, GitFile>);

/// A `GitFile` is the content of one path in a snapshot.
#[derive(PartialEq, Eq)]
enum GitFile {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
}

impl GitFiles {
    pub fn of<'a>(repositories: impl IntoIterator<Item = &'a Repository>) -> Self {
        let mut snapshot = Self::default();
        for repository in repositories {
            snapshot.add(repository.top.join(".git"));
            snapshot.add_git_folder(&repository.common_dir, 0);
            snapshot.add_git_folder(&repository.git_dir, 0);
        }
        snapshot
    }

    /// Compares `now` with this earlier snapshot, and takes back each dangerous file that is new or
    /// has changed. A copy of the file is kept in the folder `aside`. Returns a note on each such
    /// file. A setting that the user has approved may stay.
    pub fn enforce(
        &self,
        now: &Self,
        approved_setting: Option<&(String, String)>,
        git: &Git<'_>,
        aside: &Path,
    ) -> Vec<String> {
        let mut notes = Vec::new();
        for (path, item) in &now.0 {
            let before = self.0.get(path);
            if before == Some(item) || self.is_harmless(path, item, approved_setting, git, aside) {
                continue;
            }
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let copy = aside.join(format!("{}-{name}", workgate_base::id::new_id("f")));
            let remains = before.is_none().then(|| harmless_part(path, item, git)).flatten();
            let outcome = match take_back(path, item, before.or(remains.as_ref()), &copy) {
                Ok(()) => format!("It was set aside as {}", copy.display()),
                Err(cause) => format!("It could NOT be set aside ({cause}); tell the user"),
            };
            notes.push(format!(
                "The command wrote {}, which can make git run a program. {outcome}.",
                path.display()
            ));
        }
        notes
    }

    /// Returns whether a new or changed file gives git no new way to run a program.
    fn is_harmless(
        &self,
        path: &Path,
        item: &GitFile,
        approved_setting: Option<&(String, String)>,
        git: &Git<'_>,
        scratch: &Path,
    ) -> bool {
        let GitFile::File { bytes, .. } = item else {
            return false;
        };
        let before = match self.0.get(path) {
            Some(GitFile::File { bytes, .. }) => Some(bytes.as_slice()),
            _ => None,
        };

        if path.ends_with(REBASE_TODO_LIST) {
            let is_exec_line = |line: &&[u8]| {
                matches!(line.fields_with(char::is_whitespace).next(), Some(b"exec" | b"x"))
            };
            bytes
                .lines()
                .filter(is_exec_line)
                .all(|line| before.is_some_and(|old| old.lines().any(|had| had == line)))
        } else if path.ends_with("commondir") {
            bytes.trim() == b"../.."
                && path.ancestors().nth(2).is_some_and(|up| up.ends_with("worktrees"))
        } else if path.ends_with(".git") {
            // A new `.git` file is harmless, as the folder that it points to is examined in its own
            // right.
            before.is_none()
        } else if is_configuration(path) {
            let old = before
                .map_or(Ok(Vec::new()), |old| settings_of(old, git, scratch))
                .unwrap_or_default();
            let is_acceptable = |setting @ (key, value): &(String, String)| {
                let is_approved = approved_setting.is_some_and(|(approved_key, approved_value)| {
                    approved_key.eq_ignore_ascii_case(key) && approved_value == value
                });
                is_approved || old.contains(setting) || is_harmless_setting(key, value)
            };
            git.settings_in(path).is_ok_and(|new| new.iter().all(is_acceptable))
        } else {
            false
        }
    }

    /// Adds the files of one git folder, and those of its submodules and worktrees.
    fn add_git_folder(&mut self, folder: &Path, depth: usize) {
        for name in CONFIGURATION_FILES.iter().chain(&[
            "commondir",
            "hooks",
            "modules",
            "worktrees",
            REBASE_TODO_LIST,
        ]) {
            self.add(folder.join(name));
        }
        for hook in entries(&folder.join("hooks")) {
            if hook.extension().is_none_or(|extension| extension != "sample") {
                self.add(hook);
            }
        }

        // A submodule's name may contain slashes, so its git folder can lie at any depth.
        let mut nested =
            [entries(&folder.join("modules")), entries(&folder.join("worktrees"))].concat();
        while let Some(inner) = nested.pop().filter(|_| depth < 16) {
            if inner.is_symlink() {
                self.add(inner);
            } else if inner.join("HEAD").exists() {
                self.add_git_folder(&inner, depth + 1);
            } else {
                nested.extend(entries(&inner));
            }
        }
    }

    /// Adds `path` if it is a link or a file that can be read.
    fn add(&mut self, path: PathBuf) {
        let read = || {
            let metadata = path.symlink_metadata().ok()?;
            if metadata.is_symlink() {
                return path.read_link().ok().map(GitFile::Link);
            }
            let mut bytes = Vec::new();
            let file = metadata.is_file().then(|| fs::File::open(&path).ok())??;
            file.take(MAX_COMPARED_BYTES).read_to_end(&mut bytes).ok()?;
            Some(GitFile::File { bytes, mode: platform::stat_at(&path)?.mode })
        };
        if let Some(item) = read() {
            self.0.insert(path, item);
        }
    }
}

fn is_configuration(path: &Path) -> bool {
    let is_hook = path.parent().is_some_and(|folder| folder.ends_with("hooks"));
    CONFIGURATION_FILES.iter().any(|name| path.ends_with(name)) && !is_hook
}

/// Rewrites a new configuration file with only its harmless settings, so that the repository keeps
/// its format, remotes and branches. Returns `None` for any other kind of file.
fn harmless_part(path: &Path, item: &GitFile, git: &Git<'_>) -> Option<GitFile> {
    let &GitFile::File { mode, .. } = item else {
        return None;
    };
    if !is_configuration(path) {
        return None;
    }
    let quote = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    };

    let mut text = String::new();
    for (key, value) in git.settings_in(path).ok()? {
        let (section, name) = key.rsplit_once('.')?;
        if is_harmless_setting(&key, &value) {
            let header = match section.split_once('.') {
                Some((section, subsection)) => format!("{section} {}", quote(subsection)),
                None => section.to_owned(),
            };
            text += &format!("[{header}]\n\t{name} = {}\n", quote(&value));
        }
    }
    (!text.is_empty()).then(|| GitFile::File { bytes: text.into_bytes(), mode })
}

/// Lists a folder. A link to a folder is not followed, because it is examined as a link.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = folder.read_dir().ok().filter(|_| !folder.is_symlink());
    listing.into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Has git parse a configuration file's earlier content, by way of a temporary file.
fn settings_of(bytes: &[u8], git: &Git<'_>, scratch: &Path) -> io::Result<Vec<(String, String)>> {
    let file = tempfile::NamedTempFile::new_in(
        scratch.ancestors().find(|up| up.is_dir()).unwrap_or(scratch),
    )?;
    fs::write(&file, bytes)?;
    git.settings_in(file.path()).map_err(io::Error::other)
}

/// Saves `item` as `copy`, removes `path`, and puts `before` in its place if that is given.
fn take_back(path: &Path, item: &GitFile, before: Option<&GitFile>, copy: &Path) -> io::Result<()> {
    fs::create_dir_all(copy.parent().expect("the copy lies in a folder"))?;
    fs::write(
        copy,
        match item {
            GitFile::File { bytes, .. } => bytes,
            GitFile::Link(target) => target.as_os_str().as_encoded_bytes(),
        },
    )?;

    fs::remove_file(path)?;
    match before {
        Some(GitFile::File { bytes, mode }) => {
            let mut file = fs::File::create_new(path)?;
            io::Write::write_all(&mut file, bytes)?;
            platform::set_mode(&file, *mode)
        }
        Some(GitFile::Link(target)) => platform::symlink(target, path),
        None => Ok(()),
    }
}
