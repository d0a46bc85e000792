//! Reads folders into the listing, and brings the listing up to date path by path.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_sandbox::Sandbox;

use super::folder_reader::{Children, FolderReader, ReadFolder};
use super::rules::{IGNORE_FILE, IgnoreRules, RuleSources};
use super::watcher::{self, StartWatcher, Watcher};
use super::{Listing, ListingChanges, ListingEntry};
use crate::git::Git;
use crate::{FileStamp, PathMap, Repository, Workspace, WorkspacePath};

/// All the git commands of one refresh share this timeout. They do not run in the context of the
/// call that asked, because the listing is shared and no single call may cancel them.
const GIT_TIMEOUT: Duration = Duration::from_secs(30);

/// The scanner owns the listing, and all that is needed to update it without a full scan.
pub(super) struct Scanner {
    listing: Arc<Listing>,
    /// The ignore rules of each folder that has been scanned.
    rules: BTreeMap<WorkspacePath, IgnoreRules>,
    /// The sources of each repository's rules, with the same keys as the listing's repositories.
    rule_sources: BTreeMap<WorkspacePath, RuleSources>,
    /// The folders whose `.git` is not a repository yet. Nothing inside `.git` is watched, so each
    /// refresh checks these folders again.
    incomplete_repositories: BTreeSet<WorkspacePath>,
    /// The watcher is `None` before the first scan, and wherever watching cannot be trusted.
    watcher: Option<Box<dyn Watcher>>,
    start_watcher: StartWatcher,
    has_given_up_watching: bool,
    /// Whether the next scan is to go without a watcher.
    pub postpones_watching: bool,
}

/// This is one refresh of the listing, while it is under way.
struct Refresh<'a> {
    scanner: &'a mut Scanner,
    workspace: &'a Workspace,
    sandbox: &'a Sandbox,
    git_context: CallContext,
    /// The paths that this refresh has found to be possibly changed, some of them twice.
    changed: Vec<WorkspacePath>,
    /// The folders that are listed but not yet read, each with the rules that it inherits.
    unread_folders: Vec<(WorkspacePath, IgnoreRules)>,
}

impl Default for Scanner {
    fn default() -> Self {
        Self::new(watcher::start)
    }
}

impl Scanner {
    pub(super) fn new(start_watcher: StartWatcher) -> Self {
        Self {
            listing: Arc::default(),
            rules: BTreeMap::new(),
            rule_sources: BTreeMap::new(),
            incomplete_repositories: BTreeSet::new(),
            watcher: None,
            start_watcher,
            has_given_up_watching: false,
            postpones_watching: false,
        }
    }

    pub(super) fn listing(&self) -> Arc<Listing> {
        Arc::clone(&self.listing)
    }

    pub(super) fn watched_folders(&self) -> Option<usize> {
        self.watcher.as_ref().map(|watcher| watcher.folder_count())
    }

    /// Brings the listing up to date, and returns what has changed. If there is no watcher, or it
    /// has lost events, the whole workspace is scanned anew.
    pub(super) fn refresh(&mut self, workspace: &Workspace, sandbox: &Sandbox) -> ListingChanges {
        let reported = self.watcher.as_mut().and_then(|watcher| watcher.take_changed_paths());
        if reported.is_none() {
            self.reset(workspace);
        }

        let mut refresh = Refresh {
            scanner: self,
            workspace,
            sandbox,
            git_context: CallContext::with_timeout(GIT_TIMEOUT),
            changed: Vec::new(),
            unread_folders: Vec::new(),
        };
        match reported {
            Some(paths) => {
                refresh.apply_reported_changes(paths);
                ListingChanges::Paths(refresh.changed.into_iter().collect())
            }
            None => {
                refresh.reread(&WorkspacePath::root());
                ListingChanges::Unknown
            }
        }
    }

    /// Forgets all that was scanned, and starts a new watcher unless watching has failed before.
    fn reset(&mut self, workspace: &Workspace) {
        let has_given_up_watching = self.has_given_up_watching;
        let is_watching = !has_given_up_watching && !self.postpones_watching;
        let watcher = is_watching.then(|| (self.start_watcher)(workspace.root())).flatten();
        *self = Self { watcher, has_given_up_watching, ..Self::new(self.start_watcher) };
    }
}

impl Refresh<'_> {
    /// Rereads the paths that the watcher reported, and whatever else may have changed unreported.
    fn apply_reported_changes(&mut self, reported: BTreeSet<WorkspacePath>) {
        let stale_entries = self.stale_entries(&reported);

        // In sorted order a folder comes before its content, which the folder's new scan covers.
        let mut rescanned = BTreeSet::new();
        for path in reported.union(&stale_entries) {
            if path.ancestors().any(|folder| rescanned.contains(&folder)) {
                self.changed.push(path.clone());
            } else if self.reread(path) {
                rescanned.insert(path.clone());
            }
        }

        for path in self.other_names_of_changed_files() {
            self.reread(&path);
        }
    }

    /// Returns the entries that need a new scan, because what is ignored there may have changed or
    /// because they have become readable.
    fn stale_entries(&mut self, reported: &BTreeSet<WorkspacePath>) -> BTreeSet<WorkspacePath> {
        let mut stale = self.repositories_with_new_rules();
        stale.extend(self.excluded_entries_with_new_tracking());
        for folder in &self.scanner.listing.unreadable_folders {
            if self.workspace.children(folder).is_ok() {
                stale.insert(folder.clone());
            }
        }
        for path in reported {
            let affects_rules = path.name() == IGNORE_FILE.as_bytes() || path.name() == b".git";
            if affects_rules && let Some(folder) = path.parent() {
                stale.insert(folder);
            }
        }
        stale
    }

    /// Returns the folders of the repositories that are newly complete, or whose rules have changed
    /// outside the watched folders.
    fn repositories_with_new_rules(&mut self) -> BTreeSet<WorkspacePath> {
        let is_complete =
            |folder: &WorkspacePath| Repository::at(&self.workspace.absolute(folder)).is_some();
        let mut stale: BTreeSet<_> =
            self.scanner.incomplete_repositories.extract_if(.., is_complete).collect();

        for (folder, sources) in &mut self.scanner.rule_sources {
            if !sources.are_current() {
                stale.insert(folder.clone());
            }
        }
        stale
    }

    /// Returns the outermost entries that the rules would ignore, and in which git has begun or
    /// ceased to track a file.
    fn excluded_entries_with_new_tracking(&mut self) -> Vec<WorkspacePath> {
        let mut files = Vec::new();
        for (folder, repository) in &self.scanner.listing.repositories {
            let git = Git::new(self.workspace, self.sandbox, &self.git_context, repository.clone());
            if let Some(sources) = self.scanner.rule_sources.get_mut(folder) {
                files.extend(sources.update_tracked_files(&git));
            }
        }

        let is_excluded = |path: &WorkspacePath| {
            let entry = self.scanner.listing.entries.get(path);
            let rules = path.parent().and_then(|parent| self.scanner.rules.get(&parent));
            entry.zip(rules).is_some_and(|(entry, rules)| {
                rules.would_ignore(self.workspace, path, entry.stamp.is_folder())
            })
        };
        let outermost_excluded = |file: WorkspacePath| {
            let way_up = std::iter::successors(Some(file), WorkspacePath::parent);
            way_up.filter(is_excluded).last()
        };
        files.into_iter().filter_map(outermost_excluded).collect()
    }

    /// Returns the other hard links to the changed files. A write to a file with several hard links
    /// is reported only for the name that was opened.
    fn other_names_of_changed_files(&self) -> Vec<WorkspacePath> {
        let entries = &self.scanner.listing.entries;
        let changed_stamps = self.changed.iter().filter_map(|path| Some(entries.get(path)?.stamp));
        let linked_inodes: BTreeSet<_> = changed_stamps
            .filter(|stamp| stamp.is_file() && stamp.links > 1)
            .map(|stamp| stamp.inode)
            .collect();
        if linked_inodes.is_empty() {
            return Vec::new();
        }

        let changed: BTreeSet<_> = self.changed.iter().collect();
        let mut other_names = Vec::new();
        for (path, entry) in entries {
            if linked_inodes.contains(&entry.stamp.inode) && !changed.contains(path) {
                other_names.push(path.clone());
            }
        }
        other_names
    }

    /// Reads an entry again, with everything below it. Returns whether the entry is or was a
    /// scanned folder.
    fn reread(&mut self, path: &WorkspacePath) -> bool {
        let Some(parent) = path.parent() else {
            self.forget(path);
            self.unread_folders.push((path.clone(), IgnoreRules::default()));
            self.scan_unread_folders();
            return true;
        };
        // A parent without rules has not been scanned, so its entries are not listed.
        let Some(rules) = self.scanner.rules.get(&parent).cloned() else {
            return false;
        };

        let was_scanned = self.scanner.rules.contains_key(path);
        self.forget(path);
        if let Ok(Some(stamp)) = self.workspace.stamp(path) {
            self.add_entry(path.clone(), stamp, &rules);
            self.scan_unread_folders();
        }
        was_scanned || self.scanner.rules.contains_key(path)
    }

    /// Removes an entry and everything below it from the listing, and stops watching there.
    fn forget(&mut self, top: &WorkspacePath) {
        let scanner = &mut *self.scanner;
        let listing = Arc::make_mut(&mut scanner.listing);
        let mut paths: Vec<_> = listing.entries.inside(top).map(|(path, _)| path.clone()).collect();
        paths.push(top.clone());

        for path in paths {
            let was_scanned_folder = scanner.rules.remove(&path).is_some();
            if was_scanned_folder {
                scanner.rule_sources.remove(&path);
                scanner.incomplete_repositories.remove(&path);
                listing.repositories.remove(&path);
                listing.unreadable_folders.remove(&path);
                if let Some(watcher) = &mut scanner.watcher {
                    watcher.unwatch(&path);
                }
            }

            listing.code_hooks.remove(&path);
            listing.env_files.remove(&path);
            if listing.entries.remove(&path).is_some() {
                self.changed.push(path);
            }
        }
    }

    /// Adds an entry to the listing, and queues it if it is a folder that is not ignored. `rules`
    /// are the rules of the entry's parent.
    fn add_entry(&mut self, path: WorkspacePath, stamp: FileStamp, rules: &IgnoreRules) {
        if path.name() == b".git" || watcher::is_marker(path.name()) {
            return;
        }

        let is_ignored = rules.would_ignore(self.workspace, &path, stamp.is_folder())
            && !self.is_or_holds_tracked_file(&path, rules);
        let listing = Arc::make_mut(&mut self.scanner.listing);
        listing.entries.insert(path.clone(), ListingEntry { stamp, is_ignored });
        if path.is_code_hook() {
            listing.code_hooks.insert(path.clone());
        }
        if path.is_env_file() && path.is_secret() {
            listing.env_files.insert(path.clone());
        }

        if stamp.is_folder() && !is_ignored {
            self.unread_folders.push((path.clone(), rules.for_subfolder(self.workspace, &path)));
        }
        self.changed.push(path);
    }

    fn is_or_holds_tracked_file(&self, path: &WorkspacePath, rules: &IgnoreRules) -> bool {
        let sources = rules.repository.as_ref().and_then(|top| self.scanner.rule_sources.get(top));
        sources.is_some_and(|sources| sources.is_or_holds_tracked_file(path))
    }

    /// Reads the queued folders, and those found in them. Other threads read ahead meanwhile.
    fn scan_unread_folders(&mut self) {
        let workspace = self.workspace;
        std::thread::scope(|scope| {
            let mut reader = FolderReader::new(workspace, scope);
            loop {
                for (folder, rules) in std::mem::take(&mut self.unread_folders) {
                    // A folder is watched before it is read, so no change falls between the two.
                    self.watch(&folder);
                    reader.request(folder, rules);
                }

                let Some(ReadFolder { folder, rules, children }) = reader.next() else { break };
                if children.is_none() && workspace.exists(&folder) {
                    let listing = Arc::make_mut(&mut self.scanner.listing);
                    listing.unreadable_folders.insert(folder.clone());
                }
                self.add_folder(&folder, rules, children.unwrap_or_default());
            }
        });
    }

    /// Adds the content of a folder to the listing. `rules` are the rules that the folder inherits.
    fn add_folder(&mut self, folder: &WorkspacePath, mut rules: IgnoreRules, children: Children) {
        let child_named =
            |name: &str| children.iter().find(|(path, _)| path.name() == name.as_bytes());

        let has_dot_git = child_named(".git").is_some();
        let repository = if folder.is_root() {
            Repository::owning(self.workspace.root())
        } else if has_dot_git {
            Repository::at(&self.workspace.absolute(folder))
        } else {
            None
        };
        if let Some(repository) = repository {
            if let Some(repository_rules) = self.add_repository(folder, repository) {
                rules = repository_rules;
            }
        } else if has_dot_git {
            self.scanner.incomplete_repositories.insert(folder.clone());
        }

        if let Some((file, stamp)) = child_named(IGNORE_FILE)
            && stamp.is_file()
        {
            rules.add_ignore_file(self.workspace, file);
        }

        for (path, stamp) in children {
            self.add_entry(path, stamp, &rules);
        }
        self.scanner.rules.insert(folder.clone(), rules);
    }

    /// Starts to watch a folder. If that fails, watching is given up for the whole workspace.
    fn watch(&mut self, folder: &WorkspacePath) {
        if let Some(watcher) = &mut self.scanner.watcher
            && !watcher.watch(folder, &self.workspace.absolute(folder))
        {
            self.scanner.watcher = None;
            tracing::warn!("{folder} cannot be watched, so each query will rescan the workspace");
            self.scanner.has_given_up_watching = true;
        }
    }

    /// Adds a repository to the listing, and returns the rules with which it starts. A repository
    /// that ignores the whole workspace is left out.
    fn add_repository(
        &mut self,
        folder: &WorkspacePath,
        repository: Repository,
    ) -> Option<IgnoreRules> {
        let git = Git::new(self.workspace, self.sandbox, &self.git_context, repository.clone());
        let (rules, sources) = IgnoreRules::of_repository(self.workspace, folder, &git)?;

        self.scanner.rule_sources.insert(folder.clone(), sources);
        Arc::make_mut(&mut self.scanner.listing).repositories.insert(folder.clone(), repository);
        Some(rules)
    }
}
