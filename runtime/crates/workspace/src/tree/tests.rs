//! Holds each watcher that this system can run to the same promise: a refresh gives what a new scan
//! would, and finds that without one.

#![expect(clippy::disallowed_methods, reason = "the tests play the user")]

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use workgate_base::clock::Clock;
use workgate_base::config::{Home, Settings};
use workgate_base::instance::Instance;
use workgate_sandbox::ForwardedPorts;

use super::watcher::{self, StartWatcher};
use super::*;

const WATCHERS: &[StartWatcher] = &[
    #[cfg(target_os = "linux")]
    watcher::inotify::start,
    watcher::portable::start,
];

struct WatchedTree {
    scanner: Scanner,
    workspace: Workspace,
    sandbox: Sandbox,
    _folder: tempfile::TempDir,
}

#[derive(Clone, Debug)]
enum Step {
    Write(String, usize),
    Remove(String),
    Rename(String, String),
    Query,
}

impl WatchedTree {
    fn new(start_watcher: StartWatcher, files: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap().join("project");
        fs::create_dir(&root).unwrap();
        for file in files {
            write(&root.join(file), "").unwrap();
        }

        let instance =
            Instance::new(Home::at(&folder.path().join("home")).unwrap(), Clock::default());
        let mut tree = Self {
            scanner: Scanner::new(start_watcher),
            workspace: Workspace::open(root, Settings::default()).unwrap(),
            sandbox: Sandbox::new(Arc::new(instance), ForwardedPorts::default()),
            _folder: folder,
        };
        assert!(tree.refresh().is_none() && tree.scanner.watched_folders().is_some());
        tree
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.workspace.root().join(relative)
    }

    /// Checks the listing against a new scan. Returns the changed paths, or `None` after a scan.
    fn refresh(&mut self) -> Option<Vec<String>> {
        let changes = self.scanner.refresh(&self.workspace, &self.sandbox);
        let mut unwatched = Scanner::new(|_| None);
        unwatched.refresh(&self.workspace, &self.sandbox);
        assert_eq!(content_of(&self.scanner), content_of(&unwatched));

        match changes {
            ListingChanges::Paths(paths) => Some(paths.iter().map(ToString::to_string).collect()),
            ListingChanges::Unknown => None,
        }
    }
}

fn write(file: &Path, text: &str) -> std::io::Result<()> {
    fs::create_dir_all(file.parent().unwrap())?;
    fs::write(file, text)
}

/// A folder's own stamp is not kept up to date, so it is left out.
fn content_of(scanner: &Scanner) -> Vec<(String, Option<FileStamp>, bool)> {
    let listing = scanner.listing();
    let entries = listing.entries.iter().map(|(path, entry)| {
        (path.to_string(), Some(entry.stamp).filter(|stamp| !stamp.is_folder()), entry.is_ignored)
    });
    entries.collect()
}

fn any_step() -> impl Strategy<Value = Step> {
    let path = || "(a|b|A)(/(a|b|é)){0,2}";
    prop_oneof![
        3 => (path(), 0..9_usize).prop_map(|(path, size)| Step::Write(path, size)),
        1 => path().prop_map(Step::Remove),
        2 => (path(), path()).prop_map(|(from, to)| Step::Rename(from, to)),
        2 => Just(Step::Query),
    ]
}

#[test]
fn each_write_is_seen_by_the_very_next_query_and_without_a_scan() {
    for start_watcher in WATCHERS {
        let mut tree = WatchedTree::new(*start_watcher, &["src/main.rs", "src/other.rs"]);
        for size in 1..100 {
            fs::write(tree.path("src/main.rs"), "x".repeat(size)).unwrap();
            assert_eq!(tree.refresh().unwrap(), ["src/main.rs"]);
        }
    }
}

#[test]
fn neither_a_query_nor_a_build_in_an_ignored_folder_counts_as_a_change() {
    for start_watcher in WATCHERS {
        for files in [&["node_modules/a"][..], &["node_modules/a", ".git/unfinished"]] {
            let mut tree = WatchedTree::new(*start_watcher, files);
            let mut other_runtime = Scanner::new(*start_watcher);
            for number in 0..20 {
                fs::write(tree.path(&format!("node_modules/{number}")), "").unwrap();
                other_runtime.refresh(&tree.workspace, &tree.sandbox);
                assert_eq!(tree.refresh(), Some(Vec::new()));
            }
            assert_eq!(tree.workspace.root().read_dir().unwrap().count(), files.len());
        }
    }
}

#[test]
fn after_a_flood_of_changes_the_list_is_right_and_watching_goes_on() {
    for start_watcher in WATCHERS {
        let mut tree = WatchedTree::new(*start_watcher, &[]);
        for number in 0..1500 {
            fs::write(tree.path(&number.to_string()), "").unwrap();
        }
        tree.refresh();
        fs::remove_file(tree.path("7")).unwrap();
        assert_eq!(tree.refresh().unwrap(), ["7"]);
    }
}

#[test]
fn a_name_that_changes_only_its_case_is_listed_once() {
    for start_watcher in WATCHERS {
        let mut tree = WatchedTree::new(*start_watcher, &["docs/readme.md"]);
        for (from, to) in [("docs/readme.md", "docs/README.md"), ("docs", "Docs")] {
            fs::rename(tree.path(from), tree.path(to)).unwrap();
            tree.refresh();
            assert_eq!(tree.scanner.listing().entries.len(), 2);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 30,
        rng_seed: RngSeed::Fixed(22),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn after_any_changes_a_refresh_gives_what_a_scan_gives(
        steps in prop::collection::vec(any_step(), 1..30),
    ) {
        for start_watcher in WATCHERS {
            let mut tree = WatchedTree::new(*start_watcher, &["a/a/a", "b"]);
            for step in &steps {
                // Many steps cannot be done, such as a write below a file.
                let _ = match step {
                    Step::Write(path, size) => write(&tree.path(path), &"x".repeat(*size)),
                    Step::Remove(path) => fs::remove_file(tree.path(path))
                        .or_else(|_| fs::remove_dir_all(tree.path(path))),
                    Step::Rename(from, to) => fs::rename(tree.path(from), tree.path(to)),
                    Step::Query => {
                        // On Linux, `notify` watches a new folder only after it has reported it.
                        // The second query waits for that.
                        tree.refresh();
                        tree.refresh();
                        Ok(())
                    }
                };
            }
            tree.refresh();
        }
    }
}
