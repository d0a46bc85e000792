//! Reads folders into the listing, and brings it up to date path by path.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_sandbox::Sandbox;

use super::rules::{IGNORE_FILE, Rules, Sources};
use super::watcher::Watcher;
use super::{Changes, Entry, Listing};
use crate::git::Git;
use crate::{Kind, PathMap, Repository, Stamp, Workspace, WorkspacePath};

/// For all the git commands of one refresh. The listing is shared, so no call may cancel them.
const GIT_TIME: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Scanner {
    listing: Arc<Listing>,
    /// Of each folder that has been entered.
    rules: BTreeMap<WorkspacePath, Rules>,
    sources: BTreeMap<WorkspacePath, Sources>,
    /// Folders whose `.git` is not a repository yet. What happens in it is not watched.
    unborn: BTreeSet<WorkspacePath>,
    /// `None` before the first scan, and wherever watching cannot be trusted.
    watcher: Option<Watcher>,
    has_given_up_watching: bool,
}

/// One refresh.
struct Pass<'a> {
    scanner: &'a mut Scanner,
    workspace: &'a Workspace,
    sandbox: &'a Sandbox,
    context: CallContext,
    changed: BTreeSet<WorkspacePath>,
}

impl Scanner {
    pub fn listing(&self) -> Arc<Listing> {
        Arc::clone(&self.listing)
    }

    pub fn watched_folders(&self) -> Option<usize> {
        self.watcher.as_ref().map(Watcher::count)
    }

    pub fn refresh(&mut self, workspace: &Workspace, sandbox: &Sandbox) -> Changes {
        let events = self.watcher.as_mut().and_then(Watcher::drain);
        if events.is_none() {
            *self = Self {
                watcher: if self.has_given_up_watching { None } else { Watcher::new() },
                has_given_up_watching: self.has_given_up_watching,
                ..Self::default()
            };
        }

        let mut pass = Pass {
            scanner: self,
            workspace,
            sandbox,
            context: CallContext::with_timeout(GIT_TIME),
            changed: BTreeSet::new(),
        };
        let Some(events) = events else {
            pass.enter(&WorkspacePath::root(), Rules::default());
            return Changes::Unknown;
        };
        pass.follow(events);
        Changes::Paths(pass.changed)
    }
}

impl Pass<'_> {
    fn follow(&mut self, events: BTreeSet<WorkspacePath>) {
        let mut stale = self.repositories_with_new_rules();
        let unreadable = self.scanner.listing.unreadable.iter();
        stale.extend(unreadable.filter(|folder| self.workspace.children(folder).is_ok()).cloned());
        for path in &events {
            if path.name() == IGNORE_FILE.as_bytes() || path.name() == b".git" {
                stale.extend(path.parent());
            }
        }

        // In this order a folder comes before its content, which its new scan then covers.
        let mut rescanned = BTreeSet::new();
        for path in events.union(&stale) {
            if path.ancestors().any(|folder| rescanned.contains(&folder)) {
                self.changed.insert(path.clone());
            } else if self.update(path) {
                rescanned.insert(path.clone());
            }
        }
        for path in self.other_names_of_changed_files() {
            self.update(&path);
        }
    }

    /// A write to a file with several hard links is reported only for the name that was opened.
    fn other_names_of_changed_files(&self) -> Vec<WorkspacePath> {
        let entries = &self.scanner.listing.entries;
        let stamps = self.changed.iter().filter_map(|path| Some(entries.get(path)?.stamp));
        let shared = stamps.filter(|stamp| stamp.is_file() && stamp.links > 1);
        let inodes: BTreeSet<_> = shared.map(|stamp| stamp.inode).collect();
        if inodes.is_empty() {
            return Vec::new();
        }
        let names = entries.iter().filter(|(_, entry)| inodes.contains(&entry.stamp.inode));
        names.map(|(path, _)| path).filter(|path| !self.changed.contains(*path)).cloned().collect()
    }

    fn repositories_with_new_rules(&mut self) -> BTreeSet<WorkspacePath> {
        let is_born = |folder: &_| Repository::at(&self.workspace.absolute(folder)).is_some();
        let mut stale: BTreeSet<_> = self.scanner.unborn.extract_if(.., is_born).collect();
        for (folder, repository) in &self.scanner.listing.repositories {
            let git = Git::new(self.workspace, self.sandbox, &self.context, repository.clone());
            if self.scanner.sources.get_mut(folder).is_some_and(|from| !from.are_current(&git)) {
                stale.insert(folder.clone());
            }
        }
        stale
    }

    /// Reads the entry again, with all below it. Returns whether it is or was a folder.
    fn update(&mut self, path: &WorkspacePath) -> bool {
        let Some(parent) = path.parent() else {
            self.forget(path);
            self.enter(path, Rules::default());
            return true;
        };
        let Some(rules) = self.scanner.rules.get(&parent).cloned() else {
            return false;
        };

        let was_entered = self.scanner.rules.contains_key(path);
        self.forget(path);
        if let Ok(Some(stamp)) = self.workspace.stamp(path) {
            self.add(path.clone(), stamp, &rules);
        }
        was_entered || self.scanner.rules.contains_key(path)
    }

    fn forget(&mut self, top: &WorkspacePath) {
        let scanner = &mut *self.scanner;
        let listing = Arc::make_mut(&mut scanner.listing);
        let mut gone: Vec<_> = listing.entries.inside(top).map(|(path, _)| path.clone()).collect();
        gone.push(top.clone());

        for path in gone {
            if scanner.rules.remove(&path).is_some() {
                scanner.sources.remove(&path);
                scanner.unborn.remove(&path);
                listing.repositories.remove(&path);
                listing.unreadable.remove(&path);
                if let Some(watcher) = &mut scanner.watcher {
                    watcher.unwatch(&path);
                }
            }
            listing.code_hooks.remove(&path);
            if listing.entries.remove(&path).is_some() {
                self.changed.insert(path);
            }
        }
    }

    fn add(&mut self, path: WorkspacePath, stamp: Stamp, rules: &Rules) {
        if path.name() == b".git" {
            return;
        }
        let is_ignored = rules.ignore(self.workspace, &path, stamp.is_folder());
        let listing = Arc::make_mut(&mut self.scanner.listing);
        listing.entries.insert(path.clone(), Entry { stamp, is_ignored });
        if path.is_code_hook() {
            listing.code_hooks.insert(path.clone());
        }
        if stamp.is_folder() && !is_ignored {
            self.enter(&path, rules.inside(self.workspace, &path));
        }
        self.changed.insert(path);
    }

    fn enter(&mut self, folder: &WorkspacePath, mut rules: Rules) {
        // Watched first and read second, so that nothing falls between the two.
        let absolute = self.workspace.absolute(folder);
        if self.scanner.watcher.take_if(|watcher| !watcher.watch(folder, &absolute)).is_some() {
            tracing::warn!("{folder} cannot be watched, so each query will rescan the workspace");
            self.scanner.has_given_up_watching = true;
        }
        let children = self.workspace.children(folder).unwrap_or_else(|_| {
            if self.workspace.exists(folder) {
                Arc::make_mut(&mut self.scanner.listing).unreadable.insert(folder.clone());
            }
            Vec::new()
        });
        let named = |name: &str| children.iter().find(|(path, _)| path.name() == name.as_bytes());

        let repository = match folder.is_root() {
            true => Repository::owning(&absolute),
            false => named(".git").and_then(|_| Repository::at(&absolute)),
        };
        if let Some(repository) = repository {
            let git = Git::new(self.workspace, self.sandbox, &self.context, repository.clone());
            if let Some((own_rules, sources)) = Rules::of_repository(self.workspace, &git) {
                rules = own_rules;
                self.scanner.sources.insert(folder.clone(), sources);
                let listing = Arc::make_mut(&mut self.scanner.listing);
                listing.repositories.insert(folder.clone(), repository);
            }
        } else if named(".git").is_some() {
            self.scanner.unborn.insert(folder.clone());
        }
        if let Some((file, _)) = named(IGNORE_FILE).filter(|(_, stamp)| stamp.kind == Kind::File) {
            rules.add_ignore_file(self.workspace, file);
        }

        for (path, stamp) in children {
            self.add(path, stamp, &rules);
        }
        self.scanner.rules.insert(folder.clone(), rules);
    }
}
