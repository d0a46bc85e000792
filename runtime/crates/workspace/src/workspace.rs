//! Opens and reads the files in a project's folder.
//!
//! Everything is opened beneath a directory handle on the root, so no link or `..` can lead out of
//! the folder, not even a link that appears between a path's check and its use.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use workgate_base::config::Settings;
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::platform;
use workgate_sandbox::{Access, Credentials, Policy};

use crate::{FileStamp, LastLink, Repository, WorkspacePath, notebook, text};

/// A workspace is the folder of one project, together with the settings that apply to it.
pub struct Workspace {
    root: PathBuf,
    handle: Dir,
    /// The inode that the root had when it was opened.
    root_inode: u64,
    pub settings: Settings,
}

impl Workspace {
    /// Opens the folder at `root`, which must be a real path: absolute, and free of links.
    pub fn open(root: PathBuf, settings: Settings) -> Result<Self> {
        let handle =
            Dir::open_ambient_dir(&root, cap_std::ambient_authority()).about(root.display())?;
        let root_inode = platform::stat_at(&root).map_or(0, |status| status.inode);
        Ok(Self { root, handle, root_inode, settings })
    }

    /// Fails if the root's path no longer names the folder that was opened. The handle follows a
    /// folder that is moved, so it would then answer for the wrong folder.
    pub fn check_root(&self) -> Result<()> {
        if platform::stat_at(&self.root).is_some_and(|status| status.inode == self.root_inode) {
            return Ok(());
        }
        Err(Error::new(
            Code::Conflict,
            format!("{} was moved, deleted or replaced", self.root.display()),
            "Ask the user to restart this server.",
        ))
    }

    /// Returns whether a program exists and lies outside the workspace, both by the given path and
    /// after its links are followed.
    pub fn is_external_program(&self, program: &Path) -> bool {
        let is_outside = |path: &Path| path.is_absolute() && !path.starts_with(&self.root);
        is_outside(program) && dunce::canonicalize(program).is_ok_and(|real| is_outside(&real))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the name of the root folder.
    pub fn name(&self) -> String {
        let name = self.root.file_name().unwrap_or(self.root.as_os_str());
        name.to_string_lossy().into_owned()
    }

    /// Returns the directory handle on the root, beneath which `edit` writes.
    pub fn handle(&self) -> &Dir {
        &self.handle
    }

    /// Returns the absolute form of a path, for other programs, which cannot share the handle.
    pub fn absolute(&self, path: &WorkspacePath) -> PathBuf {
        if path.is_root() { self.root.clone() } else { self.root.join(path) }
    }

    /// Returns the least rights with which a process can work here: it reads the workspace and the
    /// given repositories, and has no network or credentials. A caller widens what it needs.
    pub fn read_only_policy<'a>(
        &self,
        repositories: impl IntoIterator<Item = &'a Repository>,
    ) -> Policy<'_> {
        let mut work_trees = Vec::new();
        let mut git_folders = Vec::new();
        for repository in repositories {
            work_trees.push(repository.top.clone());
            git_folders.extend([repository.common_dir.clone(), repository.git_dir.clone()]);
        }

        Policy {
            settings: &self.settings,
            workspace_root: &self.root,
            workspace_access: Access::ReadOnly,
            command: "",
            toolchains: &[],
            work_trees,
            git_folders,
            writable: Vec::new(),
            protected: Vec::new(),
            network: false,
            credentials: Credentials::None,
            may_sign: false,
        }
    }

    /// Returns the stamp of the entry at `path`, or `None` if there is no such entry. If the entry
    /// is a link, the stamp describes the link and not its target.
    pub fn stamp(&self, path: &WorkspacePath) -> Result<Option<FileStamp>> {
        use io::ErrorKind::{NotADirectory, NotFound};

        match self.handle.symlink_metadata(path) {
            Ok(metadata) => Ok(Some(FileStamp::from(&metadata))),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            Err(error) => Err(Error::io(path, &error)),
        }
    }

    pub fn exists(&self, path: &WorkspacePath) -> bool {
        matches!(self.stamp(path), Ok(Some(_)))
    }

    /// Works like [`Self::stamp`], but a missing entry is an error that suggests similar names.
    pub fn existing_stamp(&self, path: &WorkspacePath) -> Result<FileStamp> {
        self.stamp(path)?.ok_or_else(|| self.not_found(path))
    }

    pub fn link_target(&self, path: &WorkspacePath) -> Result<PathBuf> {
        self.handle.read_link_contents(path).about(path)
    }

    /// Returns the entries of a folder, sorted by name. An entry that vanishes while the folder is
    /// being read is left out.
    pub fn children(&self, folder: &WorkspacePath) -> Result<Vec<(WorkspacePath, FileStamp)>> {
        let mut children = Vec::new();
        for entry in self.handle.read_dir(folder).about(folder)? {
            let entry = entry.about(folder)?;
            if let Ok(metadata) = entry.metadata() {
                children.push((folder.child(entry.file_name()), FileStamp::from(&metadata)));
            }
        }
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(children)
    }

    /// Opens a regular file and refuses anything else. The call never blocks, as an ordinary
    /// `open` of a FIFO would.
    pub fn open_file(&self, path: &WorkspacePath) -> Result<(File, FileStamp)> {
        let file = self
            .handle
            .open_with(path, platform::nonblocking_open_options().read(true))
            .about(path)?;
        let stamp = FileStamp::from(&file.metadata().about(path)?);
        stamp.kind.expect_file(path)?;
        Ok((file.into_std(), stamp))
    }

    /// Reads a whole file of at most `limit` bytes.
    pub fn read(&self, path: &WorkspacePath, limit: u64) -> Result<Vec<u8>> {
        let (file, stamp) = self.open_file(path)?;
        if stamp.size > limit {
            return Err(text::too_large(path, stamp.size, limit));
        }

        let mut bytes = Vec::with_capacity(stamp.size as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes).about(path)?;
        Ok(bytes)
    }

    /// Returns the size up to which a file is read whole, and edited.
    pub fn size_limit_for(&self, path: &WorkspacePath) -> u64 {
        let usual = self.settings.max_file_size.0;
        if notebook::is_notebook(path) { usual.max(notebook::MAX_NOTEBOOK_BYTES) } else { usual }
    }

    /// Reads a file as text. Returns `None` if it is unreadable, binary or over the size limit.
    pub fn read_text(&self, path: &WorkspacePath) -> Option<String> {
        let bytes = self.read(path, self.settings.max_file_size.0).ok()?;
        Some(text::readable(&bytes)?.into_owned())
    }

    /// Resolves a caller's path to the real path and stamp of an existing file whose content may be
    /// shown to the caller.
    pub fn readable_file(&self, input: &str) -> Result<(WorkspacePath, FileStamp)> {
        let named = self.path(input)?;
        self.refuse_secret(&named)?;
        let real = self.resolve(&named, LastLink::Follow)?;
        self.refuse_secret(&real)?;

        let stamp = match self.stamp(&real)? {
            Some(stamp) => stamp,
            None if real == named => return Err(self.not_found(&real)),
            None => return Err(self.not_found(&real).within(format!("the link {named}"))),
        };
        stamp.kind.expect_file(&real)?;
        Ok((real, stamp))
    }

    /// Resolves a caller's path to the real path and stamp of an existing entry of any kind.
    /// Giving no path means the root.
    pub fn resolve_existing(&self, input: Option<&str>) -> Result<(WorkspacePath, FileStamp)> {
        let named = self.path(input.unwrap_or("."))?;
        let real = self.resolve(&named, LastLink::Follow)?;
        let stamp = self.existing_stamp(&real)?;
        Ok((real, stamp))
    }

    /// Fails if the scope of a search is a single file that cannot be searched, such as a secret or
    /// binary file. An empty answer would wrongly say that the file has no match.
    pub fn refuse_unsearchable(&self, scope: Option<&str>) -> Result<()> {
        let Some(named) = scope else {
            return Ok(());
        };
        let (_, stamp) = self.resolve_existing(scope)?;
        if stamp.is_folder() {
            return Ok(());
        }

        let (file, _) = self.readable_file(named)?;
        self.refuse_binary(&file)
    }

    /// Fails if the file is binary. Only the start of the file is read.
    pub(crate) fn refuse_binary(&self, path: &WorkspacePath) -> Result<()> {
        let (file, _) = self.open_file(path)?;
        let mut start = Vec::new();
        file.take(text::BINARY_SNIFF_BYTES as u64).read_to_end(&mut start).about(path)?;

        if text::is_binary(&start) {
            return Err(text::binary(path));
        }
        Ok(())
    }

    /// Returns whether a file's content is withheld from callers, because its name marks it as a
    /// secret file and the user has not chosen to show secrets.
    pub fn hides_as_secret(&self, path: &WorkspacePath) -> bool {
        !self.settings.show_secrets && path.is_secret()
    }

    /// Fails if the file's content is withheld as a secret.
    pub fn refuse_secret(&self, path: &WorkspacePath) -> Result<()> {
        if !self.hides_as_secret(path) {
            return Ok(());
        }
        Err(Error::new(
            Code::SecretFile,
            format!("{path} is a file that usually holds secrets"),
            "Use an example file such as .env.example, or ask the user for what you need. \
             They can lift this with --show-secrets.",
        ))
    }
}
