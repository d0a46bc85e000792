//! Takes rights away from a command for good, just before it is executed: capabilities, access to
//! files through Landlock, and sockets through seccomp.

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

/// The first version of Landlock that governs sockets by path. Older kernels enforce the part of it
/// that they know.
const LANDLOCK_ABI: ABI = ABI::V9;

/// The parts of /dev that a command may use when there is no mount namespace in which to replace
/// it.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx", "/dev/shm"];

/// The restrictions are what a command gives up. They are prepared in the helper, and take effect
/// through [`Self::apply`].
pub(super) struct Restrictions {
    /// The Landlock rules. They deny every access to files that they do not grant.
    files: RulesetCreated,
    /// The seccomp filter that denies sockets, which is needed only without namespaces.
    sockets: Option<BpfProgram>,
    /// The capabilities that root keeps, so that it can work on other users' files wherever writing
    /// is allowed at all. Any other user loses these too when the command is executed.
    kept_capabilities: CapabilitySet,
}

impl Restrictions {
    /// The restrictions for a command inside namespaces. Mounts already hide and protect its files,
    /// so these add what mounts cannot govern: sockets and FIFOs.
    pub(crate) fn as_second_layer(plan: &SandboxPlan) -> io::Result<Self> {
        let mut files = new_ruleset(plan.network)?;
        grant(&mut files, Path::new("/"), AccessFs::from_read(LANDLOCK_ABI))?;
        for folder in TEMP_FOLDERS.iter().chain(&["/dev"]) {
            grant(&mut files, Path::new(folder), AccessFs::from_all(LANDLOCK_ABI))?;
        }
        grant_rules(&mut files, plan)?;

        let kept_capabilities =
            CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN;
        Ok(Self { files, sockets: None, kept_capabilities })
    }

    /// The restrictions for a command without namespaces, where they alone have to enforce the
    /// plan.
    pub(crate) fn as_only_layer(plan: &SandboxPlan) -> io::Result<Self> {
        if !has_landlock() {
            return Err(io::Error::other("the kernel does not offer version 3 or later"));
        }

        let mut hidden = vec![Path::new("/dev")];
        for (path, access) in plan.rules() {
            if access == Access::Hidden {
                hidden.push(path);
            }
        }

        // Without a network namespace, the command is on the host's network whatever the plan says.
        let is_on_host_network = true;
        let mut files = new_ruleset(is_on_host_network)?;
        grant(&mut files, Path::new("/"), AccessFs::ReadDir.into())?;
        grant_reading_around(&mut files, Path::new("/"), &hidden)?;
        for path in DEVICES.map(Path::new).into_iter().chain([plan.temp_folder()]) {
            grant(&mut files, path, AccessFs::from_all(LANDLOCK_ABI))?;
        }
        grant_rules(&mut files, plan)?;

        let sockets = Some(socket_filter(plan.network).map_err(io::Error::other)?);
        Ok(Self { files, sockets, kept_capabilities: CapabilitySet::DAC_OVERRIDE })
    }

    /// Restricts the calling thread, and every program that it executes. This cannot be undone.
    pub(super) fn apply(self) -> io::Result<()> {
        // With no new privileges, not even root gets its capabilities back when it executes.
        rustix::thread::set_no_new_privs(true)?;
        let kept = rustix::thread::capabilities(None)?.permitted & self.kept_capabilities;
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

/// Whether the kernel offers version 3 of Landlock or later. Earlier versions let any file be
/// truncated.
pub(crate) fn has_landlock() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_all(ABI::V3)).and_then(Ruleset::create).is_ok()
}

/// Makes a Landlock ruleset that grants nothing yet.
///
/// On the host's network, a command could reach abstract sockets such as X11's, which have no path
/// that could be hidden. So there the ruleset also keeps those sockets, and signals, within the
/// sandbox.
fn new_ruleset(is_on_host_network: bool) -> io::Result<RulesetCreated> {
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(LANDLOCK_ABI));
    if is_on_host_network {
        ruleset = ruleset.and_then(|ruleset| ruleset.scope(Scope::from_all(LANDLOCK_ABI)));
    }
    ruleset.and_then(Ruleset::create).map_err(io::Error::other)
}

/// Grants what the plan's rules allow.
fn grant_rules(files: &mut RulesetCreated, plan: &SandboxPlan) -> io::Result<()> {
    for (path, access) in plan.rules() {
        let rights = match access {
            Access::Hidden => continue,
            Access::ReadOnly => AccessFs::from_read(LANDLOCK_ABI) | AccessFs::ResolveUnix,
            Access::Writable => AccessFs::from_all(LANDLOCK_ABI),
        };
        grant(files, path, rights)?;
    }
    Ok(())
}

/// Grants reading everything at and below `path`, except for the `hidden` paths. Landlock cannot
/// take a right away, so hiding a path means granting everything beside it.
fn grant_reading_around(
    files: &mut RulesetCreated,
    path: &Path,
    hidden: &[&Path],
) -> io::Result<()> {
    if hidden.contains(&path) || path.is_symlink() {
        return Ok(());
    }
    let holds_hidden_path = hidden.iter().any(|hidden_path| hidden_path.starts_with(path));
    if !holds_hidden_path {
        return grant(files, path, AccessFs::from_read(LANDLOCK_ABI));
    }

    let Ok(entries) = path.read_dir() else {
        return Ok(());
    };
    for entry in entries.flatten() {
        grant_reading_around(files, &entry.path(), hidden)?;
    }
    Ok(())
}

/// Grants rights on a path and everything below it. A file gets only those that apply to files.
fn grant(
    files: &mut RulesetCreated,
    path: &Path,
    mut rights: BitFlags<AccessFs>,
) -> io::Result<()> {
    // A path that the helper cannot open needs no rule, as the command cannot open it either.
    let Ok(handle) = PathFd::new(path) else {
        return Ok(());
    };
    if !path.is_dir() {
        rights &= AccessFs::from_file(LANDLOCK_ABI);
    }
    files.add_rule(PathBeneath::new(handle, rights)).map_err(io::Error::other)?;
    Ok(())
}

/// Builds the seccomp filter that denies new sockets, or only Unix sockets when the network is
/// allowed. `socketpair` still works.
fn socket_filter(allows_network: bool) -> Result<BpfProgram, seccompiler::BackendError> {
    // A system call with an empty list of rules is denied whatever its arguments are.
    let mut denied_sockets = Vec::new();
    if allows_network {
        let unix = libc::AF_UNIX as u64;
        let is_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, unix)?;
        denied_sockets.push(SeccompRule::new(vec![is_unix])?);
    }

    let mut denied = BTreeMap::from([
        (libc::SYS_socket, denied_sockets),
        // With io_uring, a process could make sockets without calling `socket`.
        (libc::SYS_io_uring_setup, Vec::new()),
    ]);
    if cfg!(target_arch = "x86_64") {
        // The x32 ABI offers the same calls under numbers that have this bit set.
        const X32_SYSCALL_BIT: i64 = 0x4000_0000;
        for call in [libc::SYS_socket, libc::SYS_io_uring_setup] {
            denied.insert(call | X32_SYSCALL_BIT, Vec::new());
        }
    }

    let refuse = SeccompAction::Errno(libc::EACCES as u32);
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(denied, SeccompAction::Allow, refuse, architecture)?.try_into()
}
