//! What a command gives up for good, just before it is executed.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::plan::{Access, SandboxPlan, TEMP_FOLDERS};

/// The first version that governs sockets by path. Older kernels enforce what they know of it.
const VERSION: ABI = ABI::V9;

/// All that is needed of /dev when it cannot be replaced.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx", "/dev/shm"];

pub struct Restrictions {
    files: RulesetCreated,
    sockets: Option<BpfProgram>,
    /// What root keeps, so that it can work on others' files wherever writing is allowed at all.
    /// Any other user loses these too when the command is executed.
    capabilities: CapabilitySet,
}

impl Restrictions {
    /// Mounts already hide and protect. This adds what they cannot govern: sockets and FIFOs.
    pub fn as_second_layer(plan: &SandboxPlan) -> io::Result<Self> {
        let mut files = ruleset(plan.network)?;
        grant(&mut files, Path::new("/"), AccessFs::from_read(VERSION))?;
        for folder in TEMP_FOLDERS.iter().chain(&["/dev"]) {
            grant(&mut files, Path::new(folder), AccessFs::from_all(VERSION))?;
        }
        grant_rules(&mut files, plan)?;
        let capabilities =
            CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN;
        Ok(Self { files, sockets: None, capabilities })
    }

    pub fn as_only_layer(plan: &SandboxPlan) -> io::Result<Self> {
        if !has_landlock() {
            return Err(io::Error::other("the kernel does not offer version 3 or later"));
        }
        let mut hidden = vec![Path::new("/dev")];
        hidden.extend(plan.rules().filter(|rule| rule.1 == Access::Hidden).map(|rule| rule.0));

        let mut files = ruleset(true)?;
        grant(&mut files, Path::new("/"), AccessFs::ReadDir.into())?;
        grant_reading_around(&mut files, Path::new("/"), &hidden)?;
        for path in DEVICES.map(Path::new).into_iter().chain([plan.temp()]) {
            grant(&mut files, path, AccessFs::from_all(VERSION))?;
        }
        grant_rules(&mut files, plan)?;
        let sockets = Some(socket_filter(plan.network).map_err(io::Error::other)?);
        Ok(Self { files, sockets, capabilities: CapabilitySet::DAC_OVERRIDE })
    }

    pub fn apply(self) -> io::Result<()> {
        // With no new privileges, not even root gets its capabilities back when it executes.
        rustix::thread::set_no_new_privs(true)?;
        let kept = rustix::thread::capabilities(None)?.permitted & self.capabilities;
        let sets = CapabilitySets {
            effective: kept,
            permitted: kept,
            inheritable: CapabilitySet::empty(),
        };
        rustix::thread::set_capabilities(None, sets)?;

        self.files.restrict_self().map_err(io::Error::other)?;
        match &self.sockets {
            Some(filter) => seccompiler::apply_filter(filter).map_err(io::Error::other),
            None => Ok(()),
        }
    }
}

/// Before version 3, Landlock let any file be truncated.
pub fn has_landlock() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_all(ABI::V3)).and_then(Ruleset::create).is_ok()
}

/// On the host's network, abstract sockets such as X11's have no path that could be hidden.
fn ruleset(is_on_host_network: bool) -> io::Result<RulesetCreated> {
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(VERSION));
    if is_on_host_network {
        ruleset = ruleset.and_then(|ruleset| ruleset.scope(Scope::from_all(VERSION)));
    }
    ruleset.and_then(Ruleset::create).map_err(io::Error::other)
}

fn grant_rules(files: &mut RulesetCreated, plan: &SandboxPlan) -> io::Result<()> {
    plan.rules().try_for_each(|(path, access)| match access {
        Access::Hidden => Ok(()),
        Access::ReadOnly => {
            grant(files, path, AccessFs::from_read(VERSION) | AccessFs::ResolveUnix)
        }
        Access::Writable => grant(files, path, AccessFs::from_all(VERSION)),
    })
}

/// Landlock cannot take away, so hiding a path means granting everything beside it.
fn grant_reading_around(
    files: &mut RulesetCreated,
    path: &Path,
    hidden: &[&Path],
) -> io::Result<()> {
    if hidden.contains(&path) || path.is_symlink() {
        return Ok(());
    }
    if !hidden.iter().any(|secret| secret.starts_with(path)) {
        return grant(files, path, AccessFs::from_read(VERSION));
    }
    let mut entries = path.read_dir().into_iter().flatten().flatten();
    entries.try_for_each(|entry| grant_reading_around(files, &entry.path(), hidden))
}

fn grant(
    files: &mut RulesetCreated,
    path: &Path,
    mut rights: BitFlags<AccessFs>,
) -> io::Result<()> {
    // What we cannot open, the command cannot either.
    let Ok(handle) = PathFd::new(path) else {
        return Ok(());
    };
    if !path.is_dir() {
        rights &= AccessFs::from_file(VERSION);
    }
    files.add_rule(PathBeneath::new(handle, rights)).map(drop).map_err(io::Error::other)
}

/// Denies new sockets, or only Unix ones when the network is allowed. `socketpair` still works.
fn socket_filter(allows_network: bool) -> Result<BpfProgram, seccompiler::BackendError> {
    let mut denied_sockets = Vec::new();
    if allows_network {
        let unix = libc::AF_UNIX as u64;
        let is_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, unix)?;
        denied_sockets.push(SeccompRule::new(vec![is_unix])?);
    }
    let mut denied = BTreeMap::from([
        (libc::SYS_socket, denied_sockets),
        // It can make sockets without the system call.
        (libc::SYS_io_uring_setup, Vec::new()),
    ]);
    if cfg!(target_arch = "x86_64") {
        const X32: i64 = 0x4000_0000;
        denied
            .extend([libc::SYS_socket, libc::SYS_io_uring_setup].map(|call| (call | X32, vec![])));
    }

    let refuse = SeccompAction::Errno(libc::EACCES as u32);
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(denied, SeccompAction::Allow, refuse, architecture)?.try_into()
}
