//! Confines commands on Linux. The first choice is namespaces, with Landlock as a second layer.
//! Where user namespaces are forbidden, Landlock and seccomp are used alone.
//!
//! One lasting helper holds the user and network namespaces, and makes the sockets for forwarded
//! ports. Each command's helper joins those, unshares the mount, PID and IPC namespaces, forks to
//! become PID 1, and arranges the mounts. Capabilities are dropped, and Landlock is applied, just
//! before `exec`.

#![expect(unsafe_code, reason = "namespaces and mounts have no safe interface")]

mod cgroup;
mod mounts;
mod network;
mod processes;
mod restrictions;

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;

use rustix::process::{Pid, WaitOptions};
use rustix::thread::UnshareFlags;

pub(crate) use self::cgroup::Cgroup;
pub(crate) use self::network::{SharedNamespaces, keep_namespaces};
pub use self::processes::ProcessTree;
use self::restrictions::Restrictions;
use super::channel::{self, HelperRequest};
use super::{
    Confinement, Enforcement, ForwardedPorts, Mechanism, ProbeResult, Sandbox, SandboxPlan,
    kill_handle, supervisor,
};

impl ProbeResult {
    /// Finds the strongest mechanism that works, by trying each in a helper.
    pub(super) fn of_this_system(sandbox: &Sandbox) -> Self {
        let plan = match sandbox.instance.temp_folder() {
            Ok(temp_folder) => SandboxPlan::new(temp_folder, false),
            Err(error) => return Self::without_namespaces(Mechanism::Unavailable, error.message),
        };

        let no_namespaces = match try_namespaces(&plan) {
            Ok(namespaces) => return Self::with_namespaces(namespaces, &sandbox.ports),
            Err(cause) => format!("user namespaces are not available ({cause})"),
        };

        match try_confinement(Mechanism::Landlock, &plan, &[]) {
            Ok(()) => {
                let effect = "so .git is not protected and commands have no loopback";
                Self::without_namespaces(Mechanism::Landlock, format!("{no_namespaces}, {effect}"))
            }
            Err(cause) => {
                let shortfall = format!("{no_namespaces}, nor is Landlock ({cause})");
                Self::without_namespaces(Mechanism::Unavailable, shortfall)
            }
        }
    }

    /// The namespaces that a command's helper must join. There are none under other mechanisms.
    pub(super) fn namespace_handles(&self) -> Vec<BorrowedFd<'_>> {
        match &self.namespaces {
            Some(namespaces) => namespaces.handles(),
            None => Vec::new(),
        }
    }

    /// Settles on namespaces, and starts to forward the ports.
    fn with_namespaces(namespaces: Arc<SharedNamespaces>, ports: &ForwardedPorts) -> Self {
        let mut problems = ports.start(&namespaces);
        if !restrictions::has_landlock() {
            problems.push("the kernel has no Landlock, the second layer".to_owned());
        }

        let shortfall = if problems.is_empty() { None } else { Some(problems.join("; ")) };
        Self {
            enforcement: Enforcement { mechanism: Mechanism::Namespaces, shortfall },
            namespaces: Some(namespaces),
        }
    }

    fn without_namespaces(mechanism: Mechanism, shortfall: String) -> Self {
        let enforcement = Enforcement { mechanism, shortfall: Some(shortfall) };
        Self { enforcement, namespaces: None }
    }
}

/// Sets up the confinement, inside the helper. The last restrictions are applied just before the
/// command is executed, or to the helper itself if there is no command.
///
/// With namespaces, this function returns in a new process. That process is the first of its own
/// PID namespace, so everything in the namespace dies with it.
pub(crate) fn confine(
    command: Option<&mut Command>,
    Confinement { mechanism, plan }: &Confinement,
    namespaces: Vec<OwnedFd>,
) -> io::Result<()> {
    let restrictions = if *mechanism == Mechanism::Namespaces {
        let [user, private_network] = <[_; 2]>::try_from(namespaces)
            .map_err(|_| io::Error::other("the namespaces did not arrive"))?;
        rustix::thread::move_into_link_name_space(user.as_fd(), None)?;
        if !plan.network {
            rustix::thread::move_into_link_name_space(private_network.as_fd(), None)?;
        }

        unshare(UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC)?;
        // A new PID namespace takes in only the children of the process that made it.
        continue_in_child()?;
        mounts::apply_plan(plan)?;
        Restrictions::as_second_layer(plan)?
    } else {
        Restrictions::as_only_layer(plan)?
    };

    let Some(command) = command else {
        return restrictions.apply();
    };
    // `pre_exec` takes an `FnMut`, which can give the restrictions away only out of an `Option`.
    let mut restrictions = Some(restrictions);
    // SAFETY: the helper has one thread until the command has been started, so the forked child
    // may allocate and take locks.
    unsafe { command.pre_exec(move || restrictions.take().map_or(Ok(()), Restrictions::apply)) };
    Ok(())
}

/// Creates the shared namespaces, and checks that a command could be confined in them.
fn try_namespaces(plan: &SandboxPlan) -> io::Result<Arc<SharedNamespaces>> {
    let namespaces = SharedNamespaces::new()?;
    try_confinement(Mechanism::Namespaces, plan, &namespaces.handles())?;
    Ok(namespaces)
}

/// Checks that a mechanism works, by having a helper set it up without running anything.
fn try_confinement(
    mechanism: Mechanism,
    plan: &SandboxPlan,
    namespaces: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let request = HelperRequest::Run {
        launch: None,
        confinement: Some(Box::new(Confinement { mechanism, plan: plan.clone() })),
    };
    let stdin = File::open("/dev/null")?;
    let (mut helper, socket) = kill_handle::start_helper([Stdio::null(), Stdio::null()])?;

    let handles = [&[stdin.as_fd()], namespaces].concat();
    let outcome = channel::request(&socket, &request, &handles);
    // If the request was cut short, as another sandbox around this one can do, the helper would
    // wait for the rest.
    drop(socket);
    helper.wait()?;
    outcome?;
    Ok(())
}

fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: no caller unshares the table of descriptors, which is what could invalidate them.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// Forks, and returns only in the child. The parent waits, and exits when the child has.
fn continue_in_child() -> io::Result<()> {
    // SAFETY: the helper has one thread, so the child is a complete copy of it.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(()),
        child => {
            supervisor::release_outputs()?;
            let wait = || rustix::process::waitpid(Pid::from_raw(child), WaitOptions::empty());
            rustix::io::retry_on_intr(wait)?;
            std::process::exit(0)
        }
    }
}
