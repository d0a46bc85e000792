//! All that one process serves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use workgate_base::clock::Clock;
use workgate_base::config::{Home, Settings};
use workgate_base::context::CallContext;
use workgate_base::error::{About, Error, Result};
use workgate_base::instance::Instance;
use workgate_ipc_proto::Statistic;
use workgate_sandbox::{Ports, Sandbox};
use workgate_workspace::Workspace;

use super::loops::Loops;
use super::trace::Trace;
use super::{Catalog, Definition, Offer, Project, catalog};
use crate::approval::Approvals;
use crate::screen::Screen;

/// HTTP clients leave without a word, so one counts as connected for this long after a request.
const CLIENT_LINGERS: Duration = Duration::from_secs(15 * 60);
const MOST_CLIENTS: usize = 32;

/// How clients reach a runtime.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endpoint {
    Stdio,
    Http,
    Gateway,
    CommandLine,
    /// It serves no client, only the desktop's history and Undo.
    Desktop,
}

pub struct Runtime {
    pub instance: Arc<Instance>,
    pub sandbox: Arc<Sandbox>,
    pub approvals: Arc<Approvals>,
    /// Never empty.
    pub projects: Vec<Project>,
    pub catalog: Catalog,
    pub trace: Trace,
    pub screen: Screen,
    pub endpoint: Endpoint,
    clients: Mutex<BTreeMap<String, Instant>>,
    pub(super) loops: Mutex<Loops>,
}

impl Runtime {
    /// Serves the folders, or with none the current one.
    pub fn new(
        tools: &'static [Definition],
        home: Home,
        folders: &[PathBuf],
        settings_for: impl Fn(&Path) -> Settings,
        endpoint: Endpoint,
        clock: Clock,
    ) -> Result<Self> {
        let current = [PathBuf::from(".")];
        let mut workspaces: Vec<Workspace> = Vec::new();
        for folder in if folders.is_empty() { &current[..] } else { folders } {
            let root = dunce::canonicalize(folder).about(folder.display())?;
            home.keep_apart_from(&root)?;
            let workspace = Workspace::open(root.clone(), settings_for(&root))?;
            if workspaces.iter().any(|other| other.name() == workspace.name()) {
                return Err(Error::invalid(
                    format!("two workspaces are named `{}`", workspace.name()),
                    "Tools tell workspaces by their folder's name. Give one a server of its own.",
                ));
            }
            workspaces.push(workspace);
        }

        let ports = |of: fn(&Settings) -> &Vec<u16>| {
            let ports = workspaces.iter().flat_map(|workspace| of(&workspace.settings)).copied();
            ports.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
        };
        let ports = Ports {
            host: ports(|settings| &settings.host_port),
            published: ports(|settings| &settings.publish_port),
        };
        let named: Vec<_> =
            workspaces.iter().map(|workspace| (workspace.name(), &workspace.settings)).collect();
        let catalog = Catalog::new(tools, &named);

        let trace = Trace::new(&home);
        let instance = Arc::new(Instance::new(home, clock));
        let sandbox = Arc::new(Sandbox::new(instance.clone(), ports));
        let approvals = Arc::new(Approvals::new(instance.clone()));
        let project = |workspace| Project::new(workspace, &instance, &sandbox, &approvals);
        Ok(Self {
            projects: workspaces.into_iter().map(project).collect(),
            screen: Screen::new(&instance.home),
            clients: Mutex::default(),
            instance,
            sandbox,
            approvals,
            catalog,
            trace,
            endpoint,
            loops: Mutex::default(),
        })
    }

    /// The settings that cannot differ between workspaces come from the first.
    pub fn endpoint_settings(&self) -> &Settings {
        &self.projects[0].workspace.settings
    }

    /// Does in the background what the first calls would have to wait for.
    pub fn warm_up(self: &Arc<Self>) {
        let runtime = Arc::clone(self);
        std::thread::spawn(move || {
            runtime.projects.iter().for_each(Project::warm_up);
            runtime.instance.sweep();
        });
    }

    pub fn note_client(&self, name: &str) {
        let mut clients = self.clients.lock();
        clients.insert(workgate_base::wording::shorten(name, 80), self.instance.clock.now());
        if clients.len() > MOST_CLIENTS {
            let oldest = clients.values().min().copied();
            clients.retain(|_, seen| Some(*seen) != oldest);
        }
    }

    pub fn clients(&self) -> Vec<String> {
        let mut clients = self.clients.lock();
        clients.retain(|_, seen| {
            self.endpoint == Endpoint::Stdio || self.instance.clock.since(*seen) < CLIENT_LINGERS
        });
        clients.keys().cloned().collect()
    }

    /// Of its own workspaces' calls: the trace also holds those of others.
    pub fn statistics(&self) -> Vec<Statistic> {
        let roots: Vec<_> = self.projects.iter().map(|project| project.workspace.root()).collect();
        self.trace.statistics(|call| roots.contains(&Path::new(&call.workspace)))
    }

    /// Ends the commands, lets a commit in progress finish, and leaves nothing in the run folder.
    pub fn shut_down(&self) {
        for project in &self.projects {
            project.commands.shut_down();
            if project.store.has_open_commit() {
                // If it takes longer than this, the next start rolls it back.
                let _ = project.editor.lock(&CallContext::with_timeout(Duration::from_secs(2)));
            }
            project.store.close();
            project.index.close();
        }
        self.instance.leave();
        self.instance.sweep();
    }

    /// With one workspace there is no name; with several, the schema has checked it.
    pub fn project_named(&self, name: Option<&str>) -> &Project {
        let is_named = |project: &&Project| Some(&*project.workspace.name()) == name;
        self.projects.iter().find(is_named).unwrap_or(&self.projects[0])
    }

    pub(super) fn project_for(&self, name: Option<&str>, offer: &Offer) -> Result<&Project> {
        let project = self.project_named(name);
        match offer.definition.is_offered(&project.workspace.settings) {
            true => Ok(project),
            false => Err(catalog::withheld(&offer.name)),
        }
    }
}

impl std::fmt::Display for Endpoint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Gateway => "gateway",
            Self::CommandLine => "command line",
            Self::Desktop => "desktop",
        })
    }
}
