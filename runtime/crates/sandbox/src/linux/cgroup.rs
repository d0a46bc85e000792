//! Has the kernel hold a command to its limits, where a part of cgroup v2 is delegated to the user.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::ProcessTree;
use crate::limits::{Limit, Limits};

/// The kernel counts threads, so its limit leaves room for them. It only stops what forks faster
/// than the processes can be counted.
const THREADS_PER_PROCESS: u64 = 8;
const SPARE_THREADS: u64 = 1024;

/// A cgroup holds the processes of one command. It is removed when it is dropped.
pub(crate) struct Cgroup(PathBuf);

impl Cgroup {
    /// Returns `None` if the user has no cgroup to make one in.
    pub(crate) fn create(limits: Limits) -> Option<Self> {
        let folder = delegated_folder()?.join(workgate_base::id::new_id("workgate"));
        fs::create_dir(&folder).ok()?;

        let cgroup = Self(folder);
        let threads = limits.processes * THREADS_PER_PROCESS + SPARE_THREADS;
        cgroup.write("memory.max", limits.memory_bytes)?;
        cgroup.write("pids.max", threads)?;
        cgroup.write("memory.oom.group", 1)?;
        // This file is missing where the kernel does not account for swap.
        cgroup.write("memory.swap.max", 0);
        Some(cgroup)
    }

    /// Moves the processes in. What they start from then on is inside too.
    pub(crate) fn add(&self, tree: &ProcessTree) {
        for id in tree.ids() {
            self.write("cgroup.procs", id);
        }
    }

    /// Returns the limit that the kernel has had to enforce, if any.
    pub(crate) fn exceeded_limit(&self) -> Option<Limit> {
        if self.has_event("memory.events", "oom_kill") {
            Some(Limit::Memory)
        } else {
            self.has_event("pids.events", "max").then_some(Limit::Processes)
        }
    }

    fn has_event(&self, file: &str, event: &str) -> bool {
        let text = fs::read_to_string(self.0.join(file)).unwrap_or_default();
        let mut counts = text.lines().filter_map(|line| line.split_once(' '));
        counts.any(|(name, count)| name == event && count != "0")
    }

    fn write(&self, file: &str, value: impl ToString) -> Option<()> {
        fs::write(self.0.join(file), value.to_string()).ok()
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

/// Returns the parent of the runtime's own cgroup, if it is the user's and hands both controllers
/// on. The runtime's own cannot, because it holds processes.
fn delegated_folder() -> Option<PathBuf> {
    let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
    let own = memberships.lines().find_map(|line| line.strip_prefix("0::/"))?;
    let parent = Path::new("/sys/fs/cgroup").join(Path::new(own).parent()?);

    let user = rustix::process::geteuid();
    let is_delegated = !user.is_root() && parent.metadata().ok()?.uid() == user.as_raw();
    let controllers = fs::read_to_string(parent.join("cgroup.subtree_control")).ok()?;
    let has = |name| controllers.split_whitespace().any(|controller| controller == name);
    (is_delegated && has("memory") && has("pids")).then_some(parent)
}
