//! Reads the folders of a scan on several threads, while the scan works through those already read.
//!
//! The threads are not those of the shared pool, where a long search would keep every call waiting.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock};
use std::thread::Scope;

use parking_lot::Mutex;

use super::rules::IgnoreRules;
use crate::{FileStamp, Workspace, WorkspacePath};

/// A thread is started only for at least this many waiting folders.
const MIN_FOLDERS_PER_THREAD: usize = 16;

static CORE_COUNT: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

pub(super) type Children = Vec<(WorkspacePath, FileStamp)>;

/// A request is a folder, with the rules that it inherits.
type Request = (WorkspacePath, IgnoreRules);

/// This is the outcome of a request.
pub(super) struct ReadFolder {
    pub folder: WorkspacePath,
    pub rules: IgnoreRules,
    /// The folder's entries, or `None` if it cannot be read.
    pub children: Option<Children>,
}

/// The reader gives back each folder that was requested, in any order. Its threads end with it.
pub(super) struct FolderReader<'scope, 'env> {
    workspace: &'env Workspace,
    scope: &'scope Scope<'scope, 'env>,
    requests: Sender<Request>,
    waiting: Arc<Mutex<Receiver<Request>>>,
    outcomes: (Sender<ReadFolder>, Receiver<ReadFolder>),
    /// The number of requests whose outcome has not been given back.
    open_count: usize,
    /// The number of threads that read, including the scan's own.
    thread_count: usize,
}

impl<'scope, 'env> FolderReader<'scope, 'env> {
    pub(super) fn new(workspace: &'env Workspace, scope: &'scope Scope<'scope, 'env>) -> Self {
        let (requests, waiting) = mpsc::channel();
        let (waiting, outcomes) = (Arc::new(Mutex::new(waiting)), mpsc::channel());
        Self { workspace, scope, requests, waiting, outcomes, open_count: 0, thread_count: 1 }
    }

    pub(super) fn request(&mut self, folder: WorkspacePath, rules: IgnoreRules) {
        self.requests.send((folder, rules)).expect("the reader holds the receiver");
        self.open_count += 1;

        let has_work_for_more = self.open_count > self.thread_count * MIN_FOLDERS_PER_THREAD;
        if has_work_for_more && self.thread_count < *CORE_COUNT {
            self.start_thread();
        }
    }

    fn start_thread(&mut self) {
        self.thread_count += 1;
        let (workspace, waiting) = (self.workspace, Arc::clone(&self.waiting));
        let outcomes = self.outcomes.0.clone();
        self.scope.spawn(move || {
            let mut requests = std::iter::from_fn(|| waiting.lock().recv().ok());
            // The scan may have ended, and then wants no more.
            let _ = requests.try_for_each(|request| outcomes.send(read(workspace, request)).ok());
        });
    }
}

impl Iterator for FolderReader<'_, '_> {
    type Item = ReadFolder;

    /// Returns a folder that another thread has read, or else reads one, or else waits for one.
    fn next(&mut self) -> Option<ReadFolder> {
        self.open_count = self.open_count.checked_sub(1)?;
        let read_one = || {
            let request = self.waiting.try_lock()?.try_recv().ok()?;
            Some(read(self.workspace, request))
        };
        let (_, outcomes) = &self.outcomes;
        outcomes.try_recv().ok().or_else(read_one).or_else(|| outcomes.recv().ok())
    }
}

fn read(workspace: &Workspace, (folder, rules): Request) -> ReadFolder {
    let children = workspace.children(&folder).ok();
    ReadFolder { folder, rules, children }
}
