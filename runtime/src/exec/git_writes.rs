//! Watches over a program while it can write to `.git`: its changes there are recorded as the
//! command's, its commit is noted, and the guard checks what it leaves.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use workgate_base::config::Confirm;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::platform;
use workgate_base::risk::Category;
use workgate_history::range::changes_after;
use workgate_history::store::operations::Operation;
use workgate_sandbox::Exit;
use workgate_workspace::Repository;

use super::Commands;
use super::commits::PendingCommit;
use super::git_guard::GitFiles;
use super::preparation::PreparedCommand;
use super::record::CommandDetails;
use super::session::Session;
use crate::approval::risk::git::{self, GitDirAccess};

/// File times come from a coarse kernel clock, which can lag the system's by one tick.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// This is what the repositories were like when a program started.
pub struct GitBeforeRun {
    time: SystemTime,
    pub repositories: Vec<Repository>,
    /// The repositories' files. It is `None` if mounts keep the program from writing to them.
    files: Option<GitFiles>,
    /// The repository that the program commits to, if it makes a commit.
    pending_commit: Option<PendingCommit>,
    /// The setting that the user has allowed it to store.
    approved_setting: Option<(String, String)>,
    /// Whether a repository that it makes is a copy of a remote one.
    is_clone: bool,
}

impl GitBeforeRun {
    /// Whether the program can write to the repositories that exist.
    pub fn is_exposed(&self) -> bool {
        self.files.is_some()
    }
}

impl Commands {
    pub(super) fn git_before_run(&self, prepared: &PreparedCommand) -> GitBeforeRun {
        let listing = self.file_list.listing();
        let is_protected = prepared.confinement.mechanism.protects_parts_of_the_workspace()
            && prepared.needs.git == GitDirAccess::Read;
        let line = prepared.command_line();
        GitBeforeRun {
            time: SystemTime::now(),
            repositories: listing.repositories.values().cloned().collect(),
            files: (!is_protected).then(|| GitFiles::of(listing.repositories.values())),
            pending_commit: self.before_commit(prepared, &listing),
            approved_setting: git::stored_setting(line).filter(|_| self.keeps_setting(prepared)),
            is_clone: prepared.risk.has(Category::NetworkAccess)
                && prepared.needs.git == GitDirAccess::Configure,
        }
    }

    /// Whether a risky setting stays once it is approved. It lets code run outside the sandbox, so
    /// that takes a person.
    pub(super) fn keeps_setting(&self, prepared: &PreparedCommand) -> bool {
        prepared.confinement.has_shims
            && prepared.risk.has(Category::CodeExecution)
            && matches!(self.workspace.settings.confirm, Confirm::Local | Confirm::LocalOrElicit)
    }

    /// Runs git for a shim, with `run`, as a part of the command during which `.git` is writable.
    pub(super) fn while_git_writes(
        &self,
        session: &Session,
        prepared: &PreparedCommand,
        context: &CallContext,
        run: impl FnOnce() -> Result<Exit>,
    ) -> Result<Exit> {
        // One command's programs share a turn, since one of them may be feeding another.
        let turn = {
            let mut shared = session.git_turn.lock();
            let turn = match shared.upgrade() {
                Some(turn) => turn,
                None => Arc::new(self.git_queue.wait_for_turn(context)?),
            };
            *shared = Arc::downgrade(&turn);
            turn
        };

        // Git must not obey a repository that the command has made with fewer rights.
        let mut findings = CommandDetails::default();
        self.guard_new_repositories(&session.id, &session.git_before, &mut findings);
        let lock = self.history.record(context)?;
        let before = self.git_before_run(prepared);
        let last_entry = self.store.read(Operation::latest_number)?;
        session.update(&self.store, |details| details.may_write_git = true)?;
        drop(lock);

        let exit = run();
        self.after_git_run(&session.id, &before, exit.as_ref().ok().copied(), &mut findings);

        let lock = self.history.record(&CallContext::default());
        let is_still_writing = Arc::into_inner(turn).is_none();
        session.update(&self.store, |details| {
            details.may_write_git = is_still_writing || lock.is_err();
            details.add_notes(findings.notes);
            details.commits.extend(findings.commits);
            for (identity, is_own_work) in findings.new_repositories {
                details.new_repositories.entry(identity).or_insert(is_own_work);
            }
        })?;
        session
            .hooks_before
            .expose(&self.store.read(|db| changes_after(db, last_entry, |_| true))?);
        exit
    }

    /// Runs the guard on the repositories that a program created or could write to, and notes its
    /// commit.
    pub(super) fn after_git_run(
        &self,
        id: &str,
        before: &GitBeforeRun,
        exit: Option<Exit>,
        details: &mut CommandDetails,
    ) {
        let committed = before.pending_commit.as_ref().filter(|_| exit == Some(Exit::Code(0)));
        details.commits.extend(committed.and_then(|pending| self.after_commit(pending)));
        if !self.sandbox.enforcement(&self.workspace.settings).mechanism.confines() {
            return;
        }

        match &before.files {
            None => self.guard_new_repositories(id, before, details),
            Some(files) => {
                let suspects =
                    [self.new_repositories(before, details), before.repositories.clone()];
                let approved = before.approved_setting.as_ref();
                details.add_notes(self.guard(id, files, &suspects.concat(), approved));
            }
        }
    }

    fn guard_new_repositories(
        &self,
        id: &str,
        before: &GitBeforeRun,
        details: &mut CommandDetails,
    ) {
        // A new worktree of an old repository shares that repository's files. Without a snapshot
        // they would all look new, so the worktree is left out.
        let mut suspects = self.new_repositories(before, details);
        suspects
            .retain(|new| before.repositories.iter().all(|old| old.common_dir != new.common_dir));
        details.add_notes(self.guard(id, &GitFiles::default(), &suspects, None));
    }

    /// Returns the repositories that have been made since, and notes them in `details`.
    fn new_repositories(
        &self,
        before: &GitBeforeRun,
        details: &mut CommandDetails,
    ) -> Vec<Repository> {
        let is_new = |repository: &&Repository| {
            before.repositories.iter().all(|old| old.git_dir != repository.git_dir)
                && !is_older_than(repository, before.time)
        };
        let new: Vec<_> =
            self.file_list.listing().repositories.values().filter(is_new).cloned().collect();
        for identity in new.iter().filter_map(repository_inode) {
            details.new_repositories.entry(identity).or_insert(!before.is_clone);
        }
        new
    }

    fn guard(
        &self,
        id: &str,
        before: &GitFiles,
        suspects: &[Repository],
        approved_setting: Option<&(String, String)>,
    ) -> Vec<String> {
        let Some(first_suspect) = suspects.first() else { return Vec::new() };
        let context = CallContext::default();
        let git = self.file_list.git(first_suspect, &context);
        let aside = self.store.folder().join("set-aside").join(id);
        before.enforce(&GitFiles::of(suspects), approved_setting, &git, &aside)
    }
}

/// Returns a number by which a repository is known even after it has been moved.
pub fn repository_inode(repository: &Repository) -> Option<u64> {
    Some(platform::stat_at(&repository.git_dir)?.inode)
}

/// Returns whether the repository was there before `time`. A repository that was only moved, or
/// that came into view, is the user's own.
fn is_older_than(repository: &Repository, time: SystemTime) -> bool {
    let parts =
        ["HEAD", "config", "hooks"].map(|part| platform::stat_at(&repository.git_dir.join(part)));
    parts.into_iter().flatten().all(|part| {
        let changed = Duration::from_nanos(part.changed.unsigned_abs());
        SystemTime::UNIX_EPOCH + changed + CLOCK_LAG < time
    })
}
