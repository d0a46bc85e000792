//! This crate is the one way in which Workgate starts a process.
//!
//! A [`Policy`] says what a command is to be allowed, and yields a [`SandboxPlan`], which is plain
//! data. On Unix, the runtime then starts its own program again as a *helper*. The helper applies
//! the plan, runs the command, and sees to it that nothing outlives the runtime.
//!
//! A confined program gets more rights through a [`shim`], and reaches hosts through the [`Proxy`].
//!
//! This crate takes plain paths. It must not know of workspaces, or of who allowed a command.

#![warn(unreachable_pub)]
#![expect(clippy::disallowed_methods, reason = "this crate is what the ban points to")]

#[cfg(unix)]
mod channel;
mod environment;
#[cfg(unix)]
pub mod helper;
mod kill_handle;
mod known_paths;
mod limits;
#[cfg(target_os = "linux")]
mod linux;
mod logins;
#[cfg(not(target_os = "linux"))]
mod other_systems;
mod overlay;
mod plan;
mod policy;
mod ports;
mod process;
mod proxy;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
pub mod shim;
#[cfg(unix)]
mod supervisor;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::config::{NetworkPolicy, SandboxPolicy, Settings};
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::instance::Instance;

pub use self::environment::Environment;
pub use self::known_paths::expand_path;
pub use self::limits::{Limit, LimitWatch, Limits};
#[cfg(target_os = "linux")]
pub use self::linux::ProcessTree;
#[cfg(target_os = "linux")]
use self::linux::{Cgroup, SharedNamespaces};
#[cfg(not(target_os = "linux"))]
pub use self::other_systems::ProcessTree;
#[cfg(not(target_os = "linux"))]
use self::other_systems::{Cgroup, SharedNamespaces};
pub use self::overlay::Overlay;
pub use self::plan::{Access, SandboxPlan};
pub use self::policy::{Credentials, Policy};
pub use self::ports::{ForwardedPorts, PublishedPort};
pub use self::process::{Exit, PendingProcess, Process, ProcessOutput, ProcessStopper, Streams};
pub use self::proxy::{HostPolicy, Proxy};

/// How long a listener rests after it could not take a connection, as when descriptors run out.
const ACCEPT_RETRY_PAUSE: std::time::Duration = std::time::Duration::from_millis(50);

/// A launch spec names a program and everything that it is started with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaunchSpec {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: OsString,
    /// All of the program's variables. It inherits no others.
    pub environment: Environment,
}

// A mechanism is a means by which the operating system confines commands. Doc comments here feed
// the JSON schema, so these are plain ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mechanism {
    // Linux's namespaces confine commands, with Landlock as a second layer.
    Namespaces,
    /// With seccomp, where user namespaces are forbidden.
    Landlock,
    // The sandbox of macOS confines commands.
    Seatbelt,
    // The user has turned the sandbox off, so commands run unconfined.
    Off,
    // No mechanism works on this machine, so commands are refused.
    Unavailable,
}

/// A confinement tells the helper which plan to apply, and by which mechanism.
#[derive(Serialize, Deserialize)]
struct Confinement {
    mechanism: Mechanism,
    plan: SandboxPlan,
}

/// An enforcement says what really confines commands on this machine.
#[derive(Clone, Debug)]
pub struct Enforcement {
    pub mechanism: Mechanism,
    /// Why a stronger mechanism is not in use, or which part of this one does not work.
    pub shortfall: Option<String>,
}

/// The sandbox starts one runtime's confined processes. It finds out on first use what this machine
/// supports.
pub struct Sandbox {
    instance: Arc<Instance>,
    ports: ForwardedPorts,
    probe_result: OnceLock<ProbeResult>,
    search_path: OnceLock<Vec<PathBuf>>,
    proxy: OnceLock<Option<Arc<Proxy>>>,
    own_program: Option<PathBuf>,
}

/// A probe result records which mechanism was found to work on this machine.
struct ProbeResult {
    enforcement: Enforcement,
    /// The namespaces that all commands join, if those are the mechanism.
    namespaces: Option<Arc<SharedNamespaces>>,
}

impl Mechanism {
    /// Whether a path such as `.git` can stay read-only inside a writable folder. Landlock can only
    /// grant rights, so it cannot take a path back out of such a folder.
    pub fn protects_parts_of_the_workspace(self) -> bool {
        matches!(self, Self::Namespaces | Self::Seatbelt)
    }

    /// Lists what the sandbox is meant to guarantee, each with whether it holds under this
    /// mechanism and these settings.
    pub fn guarantees(self, settings: &Settings) -> [(&'static str, bool); 4] {
        let is_offline = settings.network != NetworkPolicy::On;
        [
            ("Commands write only to the workspace and to caches", self.confines()),
            ("Commands reach the network only when approved", self.confines() && is_offline),
            (".git and editors' settings are read-only", self.protects_parts_of_the_workspace()),
            ("Commands have a loopback of their own", self == Self::Namespaces && is_offline),
        ]
    }

    /// Whether the mechanism restricts commands at all.
    pub fn confines(self) -> bool {
        !matches!(self, Self::Off | Self::Unavailable)
    }
}

impl Sandbox {
    pub fn new(instance: Arc<Instance>, ports: ForwardedPorts) -> Self {
        Self {
            instance,
            ports,
            probe_result: OnceLock::new(),
            search_path: OnceLock::new(),
            proxy: OnceLock::new(),
            own_program: std::env::current_exe().ok(),
        }
    }

    /// Says what confines commands under these settings. The first call that needs the sandbox
    /// probes the machine, which on Linux starts helper processes.
    pub fn enforcement(&self, settings: &Settings) -> Enforcement {
        match settings.sandbox {
            SandboxPolicy::Required => self.probe_result().enforcement.clone(),
            SandboxPolicy::Off => Enforcement {
                mechanism: Mechanism::Off,
                shortfall: Some("the user turned the sandbox off".to_owned()),
            },
        }
    }

    /// Returns the mechanism that a command would run under, or fails if commands may not run
    /// because they cannot be confined.
    pub fn require_mechanism(&self, settings: &Settings) -> Result<Mechanism> {
        let enforcement = self.enforcement(settings);
        if enforcement.mechanism != Mechanism::Unavailable {
            return Ok(enforcement.mechanism);
        }
        Err(Error::new(
            Code::SandboxUnavailable,
            format!("commands cannot be confined: {}", enforcement.shortfall.unwrap_or_default()),
            "Ask the user to run the command, or to start Workgate with --sandbox off.",
        ))
    }

    /// Works out the plan for a policy. The plan hides the Workgate home, and uses this runtime's
    /// temp folder.
    pub fn plan(&self, policy: &Policy<'_>) -> Result<SandboxPlan> {
        Ok(policy.plan(&self.instance.home, self.instance.temp_folder()?))
    }

    /// Makes an empty overlay. Only Linux's namespaces can mount one.
    pub fn new_overlay(&self, settings: &Settings) -> Result<Overlay> {
        if self.enforcement(settings).mechanism == Mechanism::Namespaces {
            return Overlay::new(&self.instance);
        }
        Err(Error::new(
            Code::SandboxUnavailable,
            "only the sandbox of Linux's namespaces can run the earlier files",
            "Here, validate in full before a task's first change.",
        ))
    }

    /// Starts a program under the plan, or unconfined if the user has turned the sandbox off.
    pub fn spawn(
        &self,
        settings: &Settings,
        mut launch: LaunchSpec,
        plan: SandboxPlan,
        process: PendingProcess,
    ) -> Result<Process> {
        let mechanism = self.require_mechanism(settings)?;
        if !mechanism.confines() {
            return process.start(launch, None, &[]);
        }

        // In a mount namespace, the plan's temp folder is mounted over /tmp.
        let has_own_tmp = mechanism == Mechanism::Namespaces;
        let temp_folder = if has_own_tmp { Path::new("/tmp") } else { plan.temp_folder() };
        launch.environment.set("TMPDIR", temp_folder);

        let confinement = Confinement { mechanism, plan };
        process.start(launch, Some(confinement), &self.probe_result().namespace_handles())
    }

    /// Returns the proxy, starting it on first use. There is one only where commands have a
    /// loopback of their own.
    pub fn proxy(&self) -> Option<&Proxy> {
        let start = || {
            let outcome = Proxy::start(self.probe_result().namespaces.as_ref()?);
            outcome.inspect_err(|cause| tracing::warn!("the proxy did not start: {cause}")).ok()
        };
        self.proxy.get_or_init(start).as_deref()
    }

    /// Makes a port of the commands' loopback reachable from the host's, never on one of the
    /// `reserved` ports.
    pub fn publish(&self, port: u16, reserved: &[u16]) -> std::io::Result<PublishedPort> {
        let namespaces = self.probe_result().namespaces.as_ref();
        self.ports.publish(namespaces.ok_or(std::io::ErrorKind::Unsupported)?, port, reserved)
    }

    /// Starts a program unconfined and without a helper. It must be a program of the user's own,
    /// with arguments under which it runs no other.
    pub fn run_trusted(launch: LaunchSpec) -> Result<Process> {
        Process::start_directly(launch)
    }

    /// Starts this same program as a plain child with no variables, for work that may crash.
    pub fn run_self(args: Vec<OsString>) -> Result<Process> {
        let program = process::own_program().about("the path of this program")?.into();
        let cwd = std::path::MAIN_SEPARATOR_STR.into();
        Process::start_directly(LaunchSpec {
            program,
            args,
            cwd,
            environment: Environment::default(),
        })
    }

    /// The folders in which programs are looked for: the runtime's `PATH`, then what the user's
    /// login shell adds to it. A client that was started from a desktop often has none of the
    /// user's toolchains on its own `PATH`.
    pub fn search_path(&self) -> &[PathBuf] {
        self.search_path.get_or_init(environment::search_path)
    }

    fn probe_result(&self) -> &ProbeResult {
        self.probe_result.get_or_init(|| {
            let probe_result = ProbeResult::of_this_system(self);
            if let Some(shortfall) = &probe_result.enforcement.shortfall {
                tracing::warn!("the sandbox falls short: {shortfall}");
            }
            probe_result
        })
    }
}
