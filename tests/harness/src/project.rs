//! A project in a temp folder, with a Workgate home of its own.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::run;

/// The variables that keep the login shell and git's settings of whoever runs the tests away.
pub const TEST_ENVIRONMENT: [(&str, &str); 7] = [
    ("SHELL", "/bin/true"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_SYSTEM", "/dev/null"),
    ("GIT_AUTHOR_NAME", "Test"),
    ("GIT_AUTHOR_EMAIL", "test@test.invalid"),
    ("GIT_COMMITTER_NAME", "Test"),
    ("GIT_COMMITTER_EMAIL", "test@test.invalid"),
];

/// A user's project and their Workgate home, side by side in a temp folder that goes with it.
pub struct Project {
    pub root: PathBuf,
    pub home: PathBuf,
    pub folder: tempfile::TempDir,
}

/// Each path with its mode and its content or target.
pub type Snapshot = BTreeMap<PathBuf, (u32, Vec<u8>)>;

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let project = Self { root: base.join("project"), home: base.join("home"), folder };
        fs::create_dir(&project.root).unwrap();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// With the files committed.
    pub fn repository(files: &[(&str, &str)]) -> Self {
        let project = Self::new(files);
        project.commit_all_in(".");
        project
    }

    /// A repository in which the file `a` has changed since the commit, and `sub/b` has not.
    pub fn with_uncommitted_work() -> Self {
        let project = Self::repository(&[("a", "one\n"), ("sub/b", "two\n")]);
        project.write("a", "1\nmore\n");
        project
    }

    /// Unpacks a tarball that has one top folder.
    pub fn unpacked(tarball: &Path) -> Self {
        let project = Self::new(&[]);
        project.unpack(tarball);
        project
    }

    pub fn copy_of(folder: &Path) -> Self {
        let project = Self::new(&[]);
        run(project.command("cp").arg("-r").arg(folder.join(".")).arg("."));
        project
    }

    pub fn unpack(&self, tarball: &Path) {
        run(self
            .command("tar")
            .args(["--strip-components=1", "--no-same-owner", "-xzf"])
            .arg(tarball));
    }

    pub fn commit_all_in(&self, folder: &str) {
        self.git(&format!("-C {folder} init -q -b main"));
        self.git(&format!("-C {folder} add -A"));
        self.git(&format!("-C {folder} commit -q --allow-empty -m first"));
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn script(&self, path: impl AsRef<Path>, body: &str) {
        self.write(&path, format!("#!/bin/sh\n{body}\n"));
        self.chmod(path, 0o755);
    }

    pub fn chmod(&self, path: impl AsRef<Path>, mode: u32) {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn snapshot(&self) -> Snapshot {
        snapshot_of(&self.root)
    }

    /// The one workspace's database.
    pub fn database(&self) -> PathBuf {
        let mut folders = fs::read_dir(self.home.join("workspaces")).unwrap();
        folders.next().unwrap().unwrap().path().join("state.db")
    }

    /// Runs a query that gives one number on the workspace's database.
    pub fn stored_number(&self, sql: &str) -> u64 {
        let database = rusqlite::Connection::open(self.database()).unwrap();
        database.query_row(sql, [], |row| row.get(0)).unwrap()
    }

    /// The bytes that file contents take in the workspace's database.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_number("SELECT coalesce(sum(length(data)), 0) FROM blobs")
    }

    /// A command that runs in the project, apart from the settings of whoever runs the tests.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null());
        command.env("WORKGATE_HOME", &self.home).envs(TEST_ENVIRONMENT);
        command
    }

    /// The user's own git. Arguments are separated by spaces.
    pub fn git(&self, arguments: &str) -> String {
        run(self
            .command("git")
            .args(["-c", "protocol.file.allow=always"])
            .args(arguments.split(' ')))
    }
}

pub fn snapshot_of(root: &Path) -> Snapshot {
    let (mut snapshot, mut folders) = (Snapshot::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let content = match fs::read_link(&path) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_file() => fs::read(&path).unwrap(),
                Err(_) => Vec::new(),
            };
            snapshot.insert(
                path.strip_prefix(root).unwrap().into(),
                (metadata.permissions().mode(), content),
            );
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    snapshot
}
