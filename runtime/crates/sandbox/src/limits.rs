//! Holds a command, with all that it starts, to the limits on memory and processes.
//!
//! The processes are counted several times a second. Where it can be had, a cgroup also stops what
//! grows faster than that.

use std::collections::HashSet;

use workgate_base::config::Settings;
use workgate_base::wording;

use crate::{Cgroup, ProcessTree};

/// The limits of one command.
#[derive(Clone, Copy)]
pub struct Limits {
    pub memory_bytes: u64,
    pub processes: u64,
}

/// A limit is one of the things of which a command can have too much.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Memory,
    Processes,
}

/// A limit watch follows one command. Moving a process into a cgroup takes milliseconds, so that
/// waits for the first check, which a short command never sees.
pub struct LimitWatch {
    limits: Limits,
    cgroup: Option<Cgroup>,
    /// The helpers that an earlier check has seen.
    known_helpers: HashSet<u32>,
}

impl Limits {
    pub fn of(settings: &Settings) -> Self {
        let memory_bytes = match settings.command_memory.0 {
            0 => ProcessTree::machine_memory().map_or(u64::MAX, |bytes| bytes / 4 * 3),
            mebibytes => mebibytes << 20,
        };
        Self { memory_bytes, processes: settings.command_processes.0 }
    }
}

impl LimitWatch {
    pub fn new(settings: &Settings) -> Self {
        let limits = Limits::of(settings);
        Self { limits, cgroup: Cgroup::create(limits), known_helpers: HashSet::new() }
    }

    /// Returns the limit that the processes of these helpers together exceed, or have exceeded.
    pub fn check(&mut self, helpers: &[u32]) -> Option<Limit> {
        let trees: Vec<_> = helpers.iter().map(|&helper| ProcessTree::of(helper)).collect();
        if let Some(cgroup) = &self.cgroup {
            for (&helper, tree) in helpers.iter().zip(&trees) {
                if self.known_helpers.insert(helper) {
                    cgroup.add(tree);
                }
            }
            if let Some(limit) = cgroup.exceeded_limit() {
                return Some(limit);
            }
        }

        let is_over = |measure: fn(&ProcessTree) -> u64| {
            trees.iter().map(measure).sum::<u64>() > self.limits.memory_bytes
        };
        if trees.iter().map(ProcessTree::count).sum::<usize>() as u64 > self.limits.processes {
            Some(Limit::Processes)
        } else if is_over(ProcessTree::memory_at_most) && is_over(ProcessTree::memory) {
            Some(Limit::Memory)
        } else {
            None
        }
    }

    /// Says that the limit ended the command, and which setting raises it.
    pub fn explain(&self, limit: Limit) -> String {
        let (amount, setting) = match limit {
            Limit::Memory => {
                (format!("{} of memory", wording::size(self.limits.memory_bytes)), "command-memory")
            }
            Limit::Processes => {
                (format!("{} processes", self.limits.processes), "command-processes")
            }
        };
        format!(
            "It was ended for using more than {amount}. Do less at once, or ask the user to raise \
             --{setting}."
        )
    }
}
