//! The HTTP proxy through which commands reach the network from their private loopback.
//!
//! All commands share that loopback, and a password in their environment could be passed around. So
//! the proxy asks the kernel which program holds a connection, and goes by that program's
//! [`HostPolicy`].

mod route;
mod serve;

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use workgate_base::host::Destination;

use crate::{Environment, ProcessTree, SharedNamespaces, shim};

/// How long a connection waits for its program to be admitted, which happens just after the start.
const ADMISSION_WAIT: Duration = Duration::from_secs(2);

/// The variables from which programs take their proxy. curl reads only the lower-case one for plain
/// HTTP, and Yarn from version 2 on only its own.
const PROXY_VARIABLES: [&str; 8] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
];

/// These keep tools from looking for their own updates, about which a person would be asked.
const QUIET_VARIABLES: [(&str, &str); 4] = [
    ("npm_config_update_notifier", "false"),
    ("NO_UPDATE_NOTIFIER", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("DO_NOT_TRACK", "1"),
];

/// A host policy decides where one program may connect. Its methods may block while a person is
/// asked, and an error is the reason that the program is given.
pub trait HostPolicy: Send + Sync {
    /// Whether the program may connect there without anybody being asked.
    fn lists(&self, destination: &Destination) -> bool;

    /// Decides about a destination, before its name is looked up. A look-up is itself a message to
    /// whoever owns the name.
    fn allow(&self, destination: &Destination) -> Result<(), String>;

    /// Decides about an allowed destination whose `address` has turned out to be a private one.
    fn allow_private(&self, destination: &Destination, address: &Destination)
    -> Result<(), String>;
}

/// The proxy of one runtime.
pub struct Proxy {
    address: SocketAddr,
    namespaces: Arc<SharedNamespaces>,
    /// The helper of each program that may use the proxy, with the program's policy.
    programs: Mutex<Vec<(u32, Weak<dyn HostPolicy>)>>,
    admitted: Condvar,
}

impl Proxy {
    /// Opens a port on the private loopback, and serves it on a thread of its own.
    pub(crate) fn start(namespaces: &Arc<SharedNamespaces>) -> io::Result<Arc<Self>> {
        let listener = namespaces.listen(0)?;
        let proxy = Arc::new(Self {
            address: listener.local_addr()?,
            namespaces: Arc::clone(namespaces),
            programs: Mutex::default(),
            admitted: Condvar::new(),
        });
        serve::in_background(listener, Arc::downgrade(&proxy))?;
        Ok(proxy)
    }

    /// Lets the processes of this helper use the proxy, for as long as their policy lives.
    pub fn admit(&self, helper: u32, policy: &Arc<dyn HostPolicy>) {
        let mut programs = self.programs.lock();
        programs.retain(|(_, policy)| policy.strong_count() > 0);
        programs.push((helper, Arc::downgrade(policy)));
        self.admitted.notify_all();
    }

    /// Points a program at the proxy. It goes to "localhost" directly, unless `covers_loopback`
    /// says that it is allowed a port of the host's own loopback.
    pub fn set_variables(&self, environment: &mut Environment, covers_loopback: bool) {
        for name in PROXY_VARIABLES {
            environment.set(name, format!("http://{}", self.address));
        }
        let direct = if covers_loopback { "" } else { "localhost,127.0.0.1,::1,0.0.0.0" };
        environment.set("NO_PROXY", direct);
        environment.set("no_proxy", direct);
        environment.set("NODE_USE_ENV_PROXY", "1");
        environment.set("GIT_PROXY_COMMAND", shim::CONNECTOR);
        for (name, value) in QUIET_VARIABLES {
            environment.set(name, value);
        }

        // The JVM reads no such variables. `JAVA_TOOL_OPTIONS` would reach every Java program, but
        // makes each print a line about it.
        let (host, port) = (self.address.ip(), self.address.port());
        let no_exceptions = if covers_loopback { " -Dhttp.nonProxyHosts=" } else { "" };
        let properties = format!(
            "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port} -Dhttps.proxyHost={host} \
             -Dhttps.proxyPort={port} -Daether.connector.http.useSystemProperties=true\
             {no_exceptions}"
        );
        for name in ["MAVEN_OPTS", "GRADLE_OPTS"] {
            let options = format!("{} {properties}", environment.get(name).unwrap_or_default());
            environment.set(name, options.trim_start());
        }
    }

    /// Finds the policy of the program that has connected from `client`.
    fn policy_of(&self, client: SocketAddr) -> Option<Arc<dyn HostPolicy>> {
        let find = |programs: Vec<(u32, Weak<dyn HostPolicy>)>| {
            let mut alive = programs.into_iter().rev();
            alive.find_map(|(helper, policy)| {
                let policy = policy.upgrade()?;
                ProcessTree::of(helper).has_connection(client, self.address).then_some(policy)
            })
        };
        let newest = |programs: &[(u32, _)]| programs.last().map(|(helper, _)| *helper);

        let programs = self.programs.lock().clone();
        let newest_seen = newest(&programs);
        find(programs).or_else(|| {
            let mut programs = self.programs.lock();
            let is_unchanged = |programs: &mut Vec<_>| newest(programs) == newest_seen;
            self.admitted.wait_while_for(&mut programs, is_unchanged, ADMISSION_WAIT);
            let latest = programs.clone();
            drop(programs);
            find(latest)
        })
    }
}
