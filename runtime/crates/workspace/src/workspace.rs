//! A project's folder. Everything is opened beneath the root's directory handle, so no link or `..`
//! leads out, even one that appears between the check and the use.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use workgate_base::config::Settings;
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::platform;
use workgate_sandbox::{Access, Credentials, Policy};

use crate::{LastLink, Repository, Stamp, WorkspacePath, text};

pub struct Workspace {
    root: PathBuf,
    handle: Dir,
    inode: u64,
    pub settings: Settings,
}

impl Workspace {
    /// `root` is a real path: absolute, and free of links.
    pub fn open(root: PathBuf, settings: Settings) -> Result<Self> {
        let handle =
            Dir::open_ambient_dir(&root, cap_std::ambient_authority()).about(root.display())?;
        let inode = Stamp::from(&handle.dir_metadata().about(root.display())?).inode;
        Ok(Self { root, handle, inode, settings })
    }

    /// The handle follows a folder that is moved, and would then answer for the wrong one.
    pub fn check_root(&self) -> Result<()> {
        if platform::status_at(&self.root).is_some_and(|now| now.inode == self.inode) {
            return Ok(());
        }
        Err(Error::new(
            Code::Conflict,
            format!("{} was moved, deleted or replaced", self.root.display()),
            "Ask the user to restart this server.",
        ))
    }

    /// Whether a program is there, and is no part of the project, by its name or its real place.
    pub fn is_foreign(&self, program: &Path) -> bool {
        let is_outside = |path: &Path| path.is_absolute() && !path.starts_with(&self.root);
        is_outside(program) && dunce::canonicalize(program).is_ok_and(|real| is_outside(&real))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn name(&self) -> String {
        let name = self.root.file_name().unwrap_or(self.root.as_os_str());
        name.to_string_lossy().into_owned()
    }

    /// The handle that `edit` writes beneath.
    pub fn handle(&self) -> &Dir {
        &self.handle
    }

    /// For other programs, which cannot share the handle.
    pub fn absolute(&self, path: &WorkspacePath) -> PathBuf {
        if path.is_root() { self.root.clone() } else { self.root.join(path) }
    }

    /// The least rights with which a process can work here: it reads the workspace and these
    /// repositories, and has no network or credentials. A caller widens what it needs.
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
            work_trees,
            git_folders,
            git_access: Access::ReadOnly,
            protected: Vec::new(),
            network: false,
            credentials: Credentials::None,
        }
    }

    /// What is at `path` itself, without following a last link.
    pub fn stamp(&self, path: &WorkspacePath) -> Result<Option<Stamp>> {
        use io::ErrorKind::{NotADirectory, NotFound};

        match self.handle.symlink_metadata(path) {
            Ok(metadata) => Ok(Some(Stamp::from(&metadata))),
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
            Err(cause) => Err(Error::io(path, &cause)),
        }
    }

    pub fn exists(&self, path: &WorkspacePath) -> bool {
        matches!(self.stamp(path), Ok(Some(_)))
    }

    /// Like [`Self::stamp`], but absence is an error that suggests near names.
    pub fn existing(&self, path: &WorkspacePath) -> Result<Stamp> {
        self.stamp(path)?.ok_or_else(|| self.not_found(path))
    }

    pub fn link_target(&self, path: &WorkspacePath) -> Result<PathBuf> {
        self.handle.read_link_contents(path).about(path)
    }

    /// The entries of a folder, by name. One that vanishes meanwhile is left out.
    pub fn children(&self, folder: &WorkspacePath) -> Result<Vec<(WorkspacePath, Stamp)>> {
        let mut children = Vec::new();
        for entry in self.handle.read_dir(folder).about(folder)? {
            let entry = entry.about(folder)?;
            if let Ok(metadata) = entry.metadata() {
                children.push((folder.child(entry.file_name()), Stamp::from(&metadata)));
            }
        }
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(children)
    }

    /// Opens a regular file. Anything else is refused without waiting, as a FIFO would make us.
    pub fn open_file(&self, path: &WorkspacePath) -> Result<(File, Stamp)> {
        let file =
            self.handle.open_with(path, platform::without_waiting().read(true)).about(path)?;
        let stamp = Stamp::from(&file.metadata().about(path)?);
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

    /// `None` unless it is a text file within the size limit.
    pub fn read_text(&self, path: &WorkspacePath) -> Option<String> {
        let bytes = self.read(path, self.settings.max_file_size.0).ok()?;
        Some(text::readable(&bytes)?.into_owned())
    }

    /// The real path of an existing file whose content may be shown to the caller.
    pub fn readable_file(&self, input: &str) -> Result<(WorkspacePath, Stamp)> {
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

    /// The real path of something that exists; the root when no path is given.
    pub fn scope(&self, input: Option<&str>) -> Result<(WorkspacePath, Stamp)> {
        let real = self.resolve(&self.path(input.unwrap_or("."))?, LastLink::Follow)?;
        let stamp = self.existing(&real)?;
        Ok((real, stamp))
    }

    /// A file that a search names but cannot look into is an error, not an empty answer.
    pub fn refuse_unsearchable(&self, scope: Option<&str>) -> Result<()> {
        match scope {
            Some(named) if !self.scope(scope)?.1.is_folder() => {
                self.refuse_binary(&self.readable_file(named)?.0)
            }
            _ => Ok(()),
        }
    }

    pub fn refuse_binary(&self, path: &WorkspacePath) -> Result<()> {
        let mut start = Vec::new();
        self.open_file(path)?.0.take(text::SNIFFED as u64).read_to_end(&mut start).about(path)?;
        text::readable(&start).map(drop).ok_or_else(|| text::binary(path))
    }

    pub fn hides(&self, path: &WorkspacePath) -> bool {
        !self.settings.show_secrets && path.is_secret()
    }

    pub fn refuse_secret(&self, path: &WorkspacePath) -> Result<()> {
        if !self.hides(path) {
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
