//! Confinement on Linux: namespaces with Landlock as a second layer, or, where user namespaces
//! are forbidden, Landlock with seccomp.

#![expect(unsafe_code, reason = "namespaces and mounts have no safe interface")]

mod mounts;
mod network;
mod restrictions;

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, WaitOptions};
use rustix::thread::UnshareFlags;

pub use self::network::{Namespaces, keep_namespaces};
use self::restrictions::Restrictions;
use super::channel::{self, Order};
use super::{Confinement, Enforcement, Mechanism, Probed, Sandbox, SandboxPlan, leash};

impl Probed {
    pub(super) fn on_this_system(sandbox: &Sandbox) -> Self {
        let outcome = |mechanism, shortfall, namespaces| Self {
            enforcement: Enforcement { mechanism, shortfall },
            namespaces,
        };
        let plan = match sandbox.instance.temp_folder() {
            Ok(temp) => SandboxPlan::new(temp, false),
            Err(error) => return outcome(Mechanism::Unavailable, Some(error.message), None),
        };

        let first_choice = Namespaces::new().and_then(|namespaces| {
            rehearse(Mechanism::Namespaces, &plan, &namespaces.handles())?;
            Ok(namespaces)
        });
        let no_namespaces = match first_choice {
            Ok(namespaces) => {
                let mut gaps = namespaces.forward(&sandbox.ports);
                if !restrictions::has_landlock() {
                    gaps.push("the kernel has no Landlock, the second layer".to_owned());
                }
                let shortfall = (!gaps.is_empty()).then(|| gaps.join("; "));
                return outcome(Mechanism::Namespaces, shortfall, Some(namespaces));
            }
            Err(cause) => format!("user namespaces are not available ({cause})"),
        };

        match rehearse(Mechanism::Landlock, &plan, &[]) {
            Ok(()) => {
                let effect = "so .git is not protected and commands have no loopback";
                outcome(Mechanism::Landlock, Some(format!("{no_namespaces}, {effect}")), None)
            }
            Err(cause) => {
                let shortfall = format!("{no_namespaces}, nor is Landlock ({cause})");
                outcome(Mechanism::Unavailable, Some(shortfall), None)
            }
        }
    }

    pub(super) fn handles(&self) -> Vec<BorrowedFd<'_>> {
        self.namespaces.iter().flat_map(|namespaces| namespaces.handles()).collect()
    }
}

/// Sets a confinement up in a helper, and runs nothing in it.
fn rehearse(
    mechanism: Mechanism,
    plan: &SandboxPlan,
    handles: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let order = Order::Run {
        launch: None,
        confinement: Some(Confinement { mechanism, plan: plan.clone() }),
    };
    let stdin = File::open("/dev/null")?;
    let (mut helper, socket) = leash::start_helper(Stdio::null)?;
    let outcome = channel::request(&socket, &order, &[&[stdin.as_fd()], handles].concat());
    helper.wait()?;
    outcome.map(drop)
}

/// Runs in the helper. With namespaces it returns in a new process, the first of its own PID
/// namespace, so that everything in there dies with it.
pub fn confine(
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
        continue_in_child()?;
        mounts::arrange(plan)?;
        Restrictions::as_second_layer(plan)?
    } else {
        Restrictions::as_only_layer(plan)?
    };

    let Some(command) = command else {
        return restrictions.apply();
    };
    let mut restrictions = Some(restrictions);
    // SAFETY: the helper has one thread until the command has been started, so the forked child
    // may allocate and take locks.
    unsafe { command.pre_exec(move || restrictions.take().map_or(Ok(()), Restrictions::apply)) };
    Ok(())
}

fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: no caller unshares the table of descriptors, which is what could invalidate them.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// The parent only waits, and exits when the child has.
fn continue_in_child() -> io::Result<()> {
    // SAFETY: the helper has one thread, so the child is a complete copy of it.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(()),
        child => {
            let wait = || rustix::process::waitpid(Pid::from_raw(child), WaitOptions::empty());
            rustix::io::retry_on_intr(wait)?;
            std::process::exit(0)
        }
    }
}
