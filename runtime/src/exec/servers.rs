//! Makes the servers that a background command starts reachable from the person's browser.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_sandbox::{ProcessTree, PublishedPort};

use super::session::Session;
use super::{Commands, Lifetime};

/// A test suite in the background may open any number of ports, which nobody wants to browse.
const MAX_PUBLISHED_PORTS: usize = 20;

/// A server is a port on which a command listens.
#[derive(Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Server {
    /// The port at which other commands reach it.
    pub port: u16,
    /// Where the person reaches it.
    pub url: String,
}

/// These are the ports of one command that lead out to the host, by their private number.
#[derive(Default)]
pub struct PublishedPorts(Mutex<BTreeMap<u16, PublishedPort>>);

/// This is the part of the desktop app's file that holds the ports of its HTTP endpoints.
#[derive(Default, Deserialize)]
struct DesktopSettings {
    workspaces: BTreeMap<String, DesktopWorkspace>,
}

#[derive(Deserialize)]
struct DesktopWorkspace {
    port: Option<u16>,
    #[serde(rename = "lastPort")]
    last_port: Option<u16>,
}

impl Commands {
    /// Returns the servers of a running command, as they are now.
    pub fn servers(&self, id: &str) -> Vec<Server> {
        self.sessions.get(id).map(|session| self.publish_servers(&session)).unwrap_or_default()
    }

    /// Returns the servers of all running commands, each with its command's id.
    pub fn all_servers(&self) -> Vec<(String, Server)> {
        let mut ids: Vec<_> = self.sessions.running.lock().keys().cloned().collect();
        ids.sort();

        let mut servers = Vec::new();
        for id in ids {
            servers.extend(self.servers(&id).into_iter().map(|server| (id.clone(), server)));
        }
        servers
    }

    /// Publishes the ports on which the command has begun to listen, withdraws those on which it
    /// has stopped, and returns all.
    pub(super) fn publish_servers(&self, session: &Session) -> Vec<Server> {
        let has_time_limit = matches!(session.prepared.request.lifetime, Lifetime::Limited(_));
        if has_time_limit || !session.prepared.confinement.has_shims {
            return Vec::new();
        }

        let mut published = session.published_ports.0.lock();
        let mut on_host = BTreeMap::new();
        let mut private = BTreeSet::new();
        let helpers = session.helpers.lock().clone();
        for (helper, is_on_host_network) in helpers {
            let ports = ProcessTree::of(helper).listening_ports();
            if is_on_host_network {
                on_host.extend(ports.into_iter().map(|port| (port, port)));
            } else {
                private.extend(ports);
            }
        }

        published.retain(|port, _| private.contains(port));
        for port in private {
            if !published.contains_key(&port) && published.len() < MAX_PUBLISHED_PORTS {
                let outcome = self.sandbox.publish(port, &self.ports_of_desktop());
                published.extend(outcome.ok().map(|opened| (port, opened)));
            }
        }

        on_host.extend(published.iter().map(|(&port, opened)| (port, opened.port)));
        let server =
            |(port, host_port)| Server { port, url: format!("http://localhost:{host_port}") };
        on_host.into_iter().map(server).collect()
    }

    /// Returns the ports of Workgate's own endpoints, to which clients send their token. One that
    /// is running has its port already, but the desktop app may start these at any time.
    fn ports_of_desktop(&self) -> Vec<u16> {
        let text =
            std::fs::read(self.instance.home.path().join("desktop.json")).unwrap_or_default();
        let settings: DesktopSettings = serde_json::from_slice(&text).unwrap_or_default();
        let workspaces = settings.workspaces.into_values();
        workspaces.filter_map(|workspace| workspace.port.or(workspace.last_port)).collect()
    }
}

impl PublishedPorts {
    pub fn withdraw(&self) {
        self.0.lock().clear();
    }
}
