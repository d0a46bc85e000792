//! The one way to start a process. What it may touch is planned as data, then applied by a
//! re-executed helper, which also sees to it that nothing outlives the runtime.
//!
//! This crate takes plain paths. It must not know of workspaces, or of who allowed a command.

#![warn(unreachable_pub)]
#![expect(clippy::disallowed_methods, reason = "this crate is what the ban points to")]

#[cfg(unix)]
mod channel;
mod environment;
#[cfg(unix)]
pub mod helper;
mod leash;
#[cfg(target_os = "linux")]
mod linux;
mod plan;
mod policy;
mod process;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(unix)]
mod supervisor;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::config::{NetworkPolicy, SandboxPolicy, Settings};
use workgate_base::error::{Code, Error, Result};
use workgate_base::instance::Instance;

pub use self::environment::Environment;
pub use self::plan::{Access, SandboxPlan};
pub use self::policy::{Credentials, Policy};
pub use self::process::{Exit, Output, Process, Stopper};

/// A program with everything that it is started with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: OsString,
    pub environment: Environment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mechanism {
    Namespaces,
    /// With seccomp, where user namespaces are forbidden.
    Landlock,
    Seatbelt,
    Off,
    Unavailable,
}

#[derive(Serialize, Deserialize)]
struct Confinement {
    mechanism: Mechanism,
    plan: SandboxPlan,
}

/// What really confines commands on this machine.
#[derive(Clone, Debug)]
pub struct Enforcement {
    pub mechanism: Mechanism,
    /// Why a stronger mechanism is not in use.
    pub shortfall: Option<String>,
}

/// Ports that are carried between the host's loopback and the commands' own.
#[derive(Clone, Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "they have no loopback there"))]
pub struct Ports {
    pub host: Vec<u16>,
    pub published: Vec<u16>,
}

pub struct Sandbox {
    instance: Arc<Instance>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "as for its type"))]
    ports: Ports,
    probed: OnceLock<Probed>,
    search_path: OnceLock<Vec<PathBuf>>,
}

struct Probed {
    enforcement: Enforcement,
    #[cfg(target_os = "linux")]
    namespaces: Option<Arc<linux::Namespaces>>,
}

impl Mechanism {
    /// Landlock can only grant, so it cannot take a path back out of a writable folder.
    pub fn protects_parts_of_the_workspace(self) -> bool {
        matches!(self, Self::Namespaces | Self::Seatbelt)
    }

    /// What the sandbox is meant to guarantee, each with whether this mechanism does.
    pub fn guarantees(self, settings: &Settings) -> [(&'static str, bool); 4] {
        let is_offline = settings.network != NetworkPolicy::On;
        [
            ("Commands write only to the workspace and to caches", self.confines()),
            ("Commands reach the network only when approved", self.confines() && is_offline),
            (".git and editors' settings are read-only", self.protects_parts_of_the_workspace()),
            ("Commands have a loopback of their own", self == Self::Namespaces && is_offline),
        ]
    }

    pub fn confines(self) -> bool {
        !matches!(self, Self::Off | Self::Unavailable)
    }
}

impl Sandbox {
    pub fn new(instance: Arc<Instance>, ports: Ports) -> Self {
        Self { instance, ports, probed: OnceLock::new(), search_path: OnceLock::new() }
    }

    pub fn enforcement(&self, settings: &Settings) -> Enforcement {
        match settings.sandbox {
            SandboxPolicy::Required => self.probed().enforcement.clone(),
            SandboxPolicy::Off => Enforcement {
                mechanism: Mechanism::Off,
                shortfall: Some("the user turned the sandbox off".to_owned()),
            },
        }
    }

    /// The mechanism that a command would run under, unless it may not run at all.
    pub fn require(&self, settings: &Settings) -> Result<Mechanism> {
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

    pub fn plan(&self, policy: &Policy<'_>) -> Result<SandboxPlan> {
        Ok(policy.plan(&self.instance.home, self.instance.temp_folder()?))
    }

    /// Starts a program under the plan, or unconfined if the user has turned the sandbox off.
    pub fn spawn(
        &self,
        settings: &Settings,
        mut launch: Launch,
        plan: SandboxPlan,
    ) -> Result<Process> {
        let mechanism = self.require(settings)?;
        if !mechanism.confines() {
            return Process::start(launch, None, &[]);
        }

        let has_own_tmp = mechanism == Mechanism::Namespaces;
        let temp = if has_own_tmp { Path::new("/tmp") } else { plan.temp() };
        launch.environment.set("TMPDIR", temp);
        Process::start(launch, Some(Confinement { mechanism, plan }), &self.probed().handles())
    }

    /// Runs a program of the user's own, with arguments under which it runs no other.
    pub fn run_trusted(launch: Launch) -> Result<Process> {
        Process::start_directly(launch)
    }

    /// The runtime's `PATH`, then what the user's login shell adds to it. A client that was
    /// started from a desktop often has none of the user's toolchains on its own.
    pub fn search_path(&self) -> &[PathBuf] {
        self.search_path.get_or_init(environment::search_path)
    }

    fn probed(&self) -> &Probed {
        self.probed.get_or_init(|| {
            let probed = Probed::on_this_system(self);
            if let Some(shortfall) = &probed.enforcement.shortfall {
                tracing::warn!("the sandbox falls short: {shortfall}");
            }
            probed
        })
    }
}

#[cfg(not(target_os = "linux"))]
impl Probed {
    fn on_this_system(_: &Sandbox) -> Self {
        let enforcement =
            if cfg!(target_os = "macos") && Path::new("/usr/bin/sandbox-exec").exists() {
                Enforcement { mechanism: Mechanism::Seatbelt, shortfall: None }
            } else {
                Enforcement {
                    mechanism: Mechanism::Unavailable,
                    shortfall: Some("Workgate has no sandbox for this system".to_owned()),
                }
            };
        Self { enforcement }
    }

    fn handles(&self) -> Vec<leash::Handle<'_>> {
        Vec::new()
    }
}
