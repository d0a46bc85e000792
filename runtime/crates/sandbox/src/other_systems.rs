//! Stands in for what only Linux has: namespaces, cgroups and /proc. Elsewhere commands use the
//! host's loopback, and their memory and processes are not limited.

use std::collections::BTreeSet;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;

use crate::kill_handle::Handle;
use crate::limits::{Limit, Limits};
use crate::{Enforcement, Mechanism, ProbeResult, Sandbox};

const SEATBELT_SHORTFALL: &str = "macOS has no proxy, so network-host has no effect and an \
    approved command reaches every host. Commands share this machine's loopback, write to $TMPDIR \
    but not /tmp, and have no limit on memory or processes. Their ports are not listed, and \
    validation cannot run the earlier code";

const NO_SANDBOX: &str = "Workgate has no sandbox for this system, and so no shims, no proxy and \
    no limit on memory or processes";

/// No value of this type exists.
pub(crate) enum SharedNamespaces {}

/// No value of this type exists.
pub(crate) enum Cgroup {}

/// A process tree always looks empty.
pub struct ProcessTree;

impl ProbeResult {
    pub(crate) fn of_this_system(_: &Sandbox) -> Self {
        let enforcement =
            if cfg!(target_os = "macos") && Path::new("/usr/bin/sandbox-exec").exists() {
                Enforcement {
                    mechanism: Mechanism::Seatbelt,
                    shortfall: Some(SEATBELT_SHORTFALL.to_owned()),
                }
            } else {
                Enforcement {
                    mechanism: Mechanism::Unavailable,
                    shortfall: Some(NO_SANDBOX.to_owned()),
                }
            };
        Self { enforcement, namespaces: None }
    }

    pub(crate) fn namespace_handles(&self) -> Vec<Handle<'_>> {
        Vec::new()
    }
}

impl SharedNamespaces {
    pub(crate) fn listen(&self, _: u16) -> io::Result<TcpListener> {
        match *self {}
    }

    pub(crate) fn connect(&self, _: u16) -> io::Result<TcpStream> {
        match *self {}
    }
}

impl Cgroup {
    pub(crate) fn create(_: Limits) -> Option<Self> {
        None
    }

    pub(crate) fn add(&self, _: &ProcessTree) {
        match *self {}
    }

    pub(crate) fn exceeded_limit(&self) -> Option<Limit> {
        match *self {}
    }
}

impl ProcessTree {
    pub fn of(_: u32) -> Self {
        Self
    }

    pub fn listening_ports(&self) -> BTreeSet<u16> {
        BTreeSet::new()
    }

    #[cfg(unix)]
    pub(crate) fn ids(&self) -> impl Iterator<Item = i32> {
        std::iter::empty()
    }

    pub(crate) fn count(&self) -> usize {
        0
    }

    pub(crate) fn memory_at_most(&self) -> u64 {
        0
    }

    pub(crate) fn memory(&self) -> u64 {
        0
    }

    pub(crate) fn machine_memory() -> Option<u64> {
        None
    }

    pub(crate) fn has_connection(&self, _: SocketAddr, _: SocketAddr) -> bool {
        false
    }
}
