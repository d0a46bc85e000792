//! Looks at a command's processes from outside, through /proc: how many they are, their memory and
//! their sockets. A process that ends meanwhile is left out.

use std::collections::{BTreeSet, HashSet};
use std::net::SocketAddr;

use procfs::net::{TcpNetEntry, TcpState};
use procfs::process::{FDTarget, Process};
use procfs::{Current, Meminfo};

/// A process tree is all that one helper has started, at one moment.
pub struct ProcessTree {
    helper: i32,
    /// The helper's descendants, each after its parent.
    members: Vec<i32>,
}

impl ProcessTree {
    pub fn of(helper: u32) -> Self {
        let helper = helper.cast_signed();
        let mut members = children_of(helper);
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            members.extend(children_of(member));
            next += 1;
        }
        Self { helper, members }
    }

    /// The number of the command's own processes. In a PID namespace the helper has a child that
    /// is only its second half.
    pub(crate) fn count(&self) -> usize {
        let is_in_namespace = self.members.first().is_some_and(|&first| {
            let ids = Process::new(first).and_then(|process| process.status());
            ids.is_ok_and(|status| status.nspid.is_some_and(|ids| ids.last() == Some(&1)))
        });
        self.members.len() - usize::from(is_in_namespace)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = i32> {
        self.members.iter().copied()
    }

    /// The bytes of memory that no file backs. This is quick, but counts a page that forked
    /// processes share once for each.
    pub(crate) fn memory_at_most(&self) -> u64 {
        let statuses = self.processes().filter_map(|process| process.status().ok());
        let kibibytes =
            statuses.map(|status| status.rssanon.unwrap_or(0) + status.rssshmem.unwrap_or(0));
        kibibytes.sum::<u64>() << 10
    }

    /// Like [`Self::memory_at_most`], but slower, and with each shared page counted once.
    pub(crate) fn memory(&self) -> u64 {
        let mut bytes = 0;
        for process in self.processes() {
            let Ok(rollup) = process.smaps_rollup() else {
                // A process can keep its maps from being read, but not its size.
                bytes += Self { helper: self.helper, members: vec![process.pid] }.memory_at_most();
                continue;
            };
            for map in &rollup.memory_map_rollup {
                let fields = ["Pss_Anon", "Pss_Shmem"].map(|name| map.extension.map.get(name));
                bytes += fields.into_iter().flatten().sum::<u64>();
            }
        }
        bytes
    }

    pub(crate) fn machine_memory() -> Option<u64> {
        Some(Meminfo::current().ok()?.mem_total)
    }

    /// The TCP ports on which the processes listen.
    pub fn listening_ports(&self) -> BTreeSet<u16> {
        let sockets = self.sockets();
        if sockets.is_empty() {
            return BTreeSet::new();
        }
        let own = self.tcp_table().into_iter().filter(|entry| sockets.contains(&entry.inode));
        let listening = own.filter(|entry| entry.state == TcpState::Listen);
        listening.map(|entry| entry.local_address.port()).collect()
    }

    /// Whether one of the processes holds the client's end of this connection.
    pub(crate) fn has_connection(&self, client: SocketAddr, server: SocketAddr) -> bool {
        // A program may reach an IPv4 address through an IPv6 socket.
        let is_same = |one: SocketAddr, other: SocketAddr| {
            one.port() == other.port() && one.ip().to_canonical() == other.ip().to_canonical()
        };
        let sockets = self.sockets();
        let is_match = |entry: &TcpNetEntry| {
            sockets.contains(&entry.inode)
                && is_same(entry.local_address, client)
                && is_same(entry.remote_address, server)
        };
        !sockets.is_empty() && self.tcp_table().iter().any(is_match)
    }

    /// The inodes of the processes' sockets. The standard streams do not count, since a program
    /// with fewer rights may have handed them over.
    fn sockets(&self) -> HashSet<u64> {
        let descriptors = self.processes().filter_map(|process| process.fd().ok()).flatten();
        let sockets = descriptors.flatten().filter_map(|descriptor| match descriptor.target {
            FDTarget::Socket(inode) if descriptor.fd > 2 => Some(inode),
            _ => None,
        });
        sockets.collect()
    }

    /// The TCP sockets of the helper's network namespace.
    fn tcp_table(&self) -> Vec<TcpNetEntry> {
        let Ok(helper) = Process::new(self.helper) else { return Vec::new() };
        [helper.tcp(), helper.tcp6()].into_iter().flatten().flatten().collect()
    }

    fn processes(&self) -> impl Iterator<Item = Process> {
        self.ids().filter_map(|id| Process::new(id).ok())
    }
}

fn children_of(parent: i32) -> Vec<i32> {
    let threads = Process::new(parent).and_then(|process| process.tasks());
    let children = threads.into_iter().flatten().flatten().flat_map(|thread| thread.children());
    children.flatten().map(u32::cast_signed).collect()
}
