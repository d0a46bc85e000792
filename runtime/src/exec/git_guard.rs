//! Sees to it that no command leaves anything in a `.git` that makes the user's own git run other
//! code. Mounts protect what exists; this covers what a run could create or was allowed to write.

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

const CONFIGURATION: [&str; 2] = ["config", "config.worktree"];
const TODO_LIST: &str = "rebase-merge/git-rebase-todo";
const LARGEST_COMPARED: u64 = 4 << 20;

/// The files of a repository from which git takes programs to run.
#[derive(Default)]
pub struct Snapshot(BTreeMap<PathBuf, Item>);

#[derive(PartialEq, Eq)]
enum Item {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
}

impl Snapshot {
    pub fn of<'a>(repositories: impl IntoIterator<Item = &'a Repository>) -> Self {
        let mut snapshot = Self::default();
        for repository in repositories {
            snapshot.add(repository.top.join(".git"));
            snapshot.add_git_folder(&repository.common_dir, 0);
            snapshot.add_git_folder(&repository.git_dir, 0);
        }
        snapshot
    }

    /// Takes out what is dangerous in `now` and was not in this snapshot, and keeps it in the
    /// folder `aside`. Returns a note on each such file.
    pub fn enforce(&self, now: &Self, git: &Git<'_>, aside: &Path) -> Vec<String> {
        let mut notes = Vec::new();
        for (number, (path, item)) in now.0.iter().enumerate() {
            let before = self.0.get(path);
            if before == Some(item) || self.is_harmless(path, item, git, aside) {
                continue;
            }
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let copy = aside.join(format!("{number}-{name}"));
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

    fn is_harmless(&self, path: &Path, item: &Item, git: &Git<'_>, scratch: &Path) -> bool {
        let Item::File { bytes, .. } = item else {
            return false;
        };
        let before = match self.0.get(path) {
            Some(Item::File { bytes, .. }) => Some(bytes.as_slice()),
            _ => None,
        };

        if path.ends_with(TODO_LIST) {
            let runs = |line: &&[u8]| {
                matches!(line.fields_with(char::is_whitespace).next(), Some(b"exec" | b"x"))
            };
            bytes
                .lines()
                .filter(runs)
                .all(|line| before.is_some_and(|old| old.lines().any(|had| had == line)))
        } else if path.ends_with("commondir") {
            bytes.trim() == b"../.."
                && path.ancestors().nth(2).is_some_and(|up| up.ends_with("worktrees"))
        } else if path.ends_with(".git") {
            // Whatever folder it points to is examined in its own right.
            before.is_none()
        } else if is_configuration(path) {
            let old = before
                .map_or(Ok(Vec::new()), |old| settings_of(old, git, scratch))
                .unwrap_or_default();
            git.settings_in(path).is_ok_and(|new| {
                new.iter().all(|setting| {
                    old.contains(setting) || is_harmless_setting(&setting.0, &setting.1)
                })
            })
        } else {
            false
        }
    }

    fn add_git_folder(&mut self, folder: &Path, depth: usize) {
        for name in
            CONFIGURATION.iter().chain(&["commondir", "hooks", "modules", "worktrees", TODO_LIST])
        {
            self.add(folder.join(name));
        }
        for hook in entries(&folder.join("hooks")) {
            if hook.extension().is_none_or(|extension| extension != "sample") {
                self.add(hook);
            }
        }

        // A submodule's name may have folders in it.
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

    fn add(&mut self, path: PathBuf) {
        let read = || {
            let metadata = path.symlink_metadata().ok()?;
            if metadata.is_symlink() {
                return path.read_link().ok().map(Item::Link);
            }
            let mut bytes = Vec::new();
            let file = metadata.is_file().then(|| fs::File::open(&path).ok())??;
            file.take(LARGEST_COMPARED).read_to_end(&mut bytes).ok()?;
            Some(Item::File { bytes, mode: platform::status_at(&path)?.mode })
        };
        if let Some(item) = read() {
            self.0.insert(path, item);
        }
    }
}

fn is_configuration(path: &Path) -> bool {
    let is_hook = path.parent().is_some_and(|folder| folder.ends_with("hooks"));
    CONFIGURATION.iter().any(|name| path.ends_with(name)) && !is_hook
}

/// Of a new configuration file, so that the repository keeps its format, remotes and branches.
fn harmless_part(path: &Path, item: &Item, git: &Git<'_>) -> Option<Item> {
    let (&Item::File { mode, .. }, true) = (item, is_configuration(path)) else {
        return None;
    };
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
    (!text.is_empty()).then(|| Item::File { bytes: text.into_bytes(), mode })
}

/// Links are not followed: they are examined as links.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = folder.read_dir().ok().filter(|_| !folder.is_symlink());
    listing.into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn settings_of(bytes: &[u8], git: &Git<'_>, scratch: &Path) -> io::Result<Vec<(String, String)>> {
    let file = tempfile::NamedTempFile::new_in(
        scratch.ancestors().find(|up| up.is_dir()).unwrap_or(scratch),
    )?;
    fs::write(&file, bytes)?;
    git.settings_in(file.path()).map_err(io::Error::other)
}

fn take_back(path: &Path, item: &Item, before: Option<&Item>, copy: &Path) -> io::Result<()> {
    fs::create_dir_all(copy.parent().expect("the copy lies in a folder"))?;
    fs::write(
        copy,
        match item {
            Item::File { bytes, .. } => bytes,
            Item::Link(target) => target.as_os_str().as_encoded_bytes(),
        },
    )?;

    fs::remove_file(path)?;
    match before {
        Some(Item::File { bytes, mode }) => {
            let mut file = fs::File::create_new(path)?;
            io::Write::write_all(&mut file, bytes)?;
            platform::set_mode(&file, *mode)
        }
        Some(Item::Link(target)) => platform::symlink(target, path),
        None => Ok(()),
    }
}
