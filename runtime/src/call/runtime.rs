//! Sets up and shuts down the runtime, which holds everything that one process serves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use workgate_base::clock::Clock;
use workgate_base::config::{Home, Port, Settings};
use workgate_base::context::CALL_DEADLINE;
use workgate_base::error::{About, Error, Result};
use workgate_base::instance::Instance;
use workgate_ipc_proto::CallStatistics;
use workgate_sandbox::{ForwardedPorts, Sandbox};
use workgate_workspace::Workspace;

use super::loop_detector::LoopDetector;
use super::trace::Trace;
use super::{Catalog, OfferedTool, Project, ToolDefinition, catalog, roots};
use crate::approval::Approvals;
use crate::screen::ScreenQueue;

/// HTTP clients leave without a word. One that has been silent for longer than a call can take is
/// idle, and after the second time it is forgotten.
const CLIENT_IDLE_AFTER: Duration = CALL_DEADLINE.saturating_add(Duration::from_secs(5));
const CLIENT_GONE_AFTER: Duration = Duration::from_secs(15 * 60);

/// The runtime remembers this many clients, and forgets the one that has been silent the longest.
const MAX_CLIENTS: usize = 32;

/// An endpoint is the way in which clients reach a runtime.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endpoint {
    Stdio,
    Http,
    Gateway,
    CommandLine,
    /// The runtime serves no client, only the desktop's history and Undo.
    Desktop,
}

/// A runtime holds the projects that one process serves, and the services that they share.
pub struct Runtime {
    pub instance: Arc<Instance>,
    pub sandbox: Arc<Sandbox>,
    pub approvals: Arc<Approvals>,
    /// There is one project for each workspace, and always at least one.
    pub projects: Vec<Arc<Project>>,
    /// The projects in other work trees of the same repositories, into which a client has gone.
    followed: Mutex<Vec<Arc<Project>>>,
    pub catalog: Catalog,
    pub trace: Trace,
    pub screen: ScreenQueue,
    pub endpoint: Endpoint,
    /// When each client was last heard from, by its name.
    clients: Mutex<BTreeMap<String, Instant>>,
    pub(super) loop_detector: Mutex<LoopDetector>,
}

impl Runtime {
    /// Makes a runtime that serves the folders, or the current folder if there are none.
    pub fn new(
        tools: &'static [ToolDefinition],
        home: Home,
        folders: &[PathBuf],
        settings_for: impl Fn(&Path) -> Settings,
        endpoint: Endpoint,
        clock: Clock,
    ) -> Result<Self> {
        let workspaces = open_workspaces(&home, folders, settings_for)?;
        let ports = ForwardedPorts {
            host: distinct_ports(&workspaces, |settings| &settings.host_port),
            published: distinct_ports(&workspaces, |settings| &settings.publish_port),
        };
        let settings_by_name: Vec<_> =
            workspaces.iter().map(|workspace| (workspace.name(), &workspace.settings)).collect();
        let catalog = Catalog::new(tools, &settings_by_name);

        let trace = Trace::new(&home);
        let instance = Arc::new(Instance::new(home, clock));
        let sandbox = Arc::new(Sandbox::new(instance.clone(), ports));
        let approvals = Arc::new(Approvals::new(instance.clone()));
        let projects = workspaces
            .into_iter()
            .map(|workspace| Arc::new(Project::new(workspace, &instance, &sandbox, &approvals)))
            .collect();

        Ok(Self {
            projects,
            followed: Mutex::default(),
            screen: ScreenQueue::new(&instance.home),
            clients: Mutex::default(),
            instance,
            sandbox,
            approvals,
            catalog,
            trace,
            endpoint,
            loop_detector: Mutex::default(),
        })
    }

    /// Returns the first workspace's settings, which decide all that cannot differ by workspace.
    pub fn endpoint_settings(&self) -> &Settings {
        &self.projects[0].workspace.settings
    }

    /// Does in the background what the first calls would have to wait for.
    pub fn warm_up(self: &Arc<Self>) {
        let runtime = Arc::clone(self);
        std::thread::spawn(move || {
            for project in &runtime.projects {
                project.warm_up();
            }
            runtime.instance.clean_up_dead_runtimes();
        });
    }

    /// Records that a client has just been heard from.
    pub fn note_client(&self, name: &str) {
        let mut clients = self.clients.lock();
        clients.insert(workgate_base::wording::shorten(name, 80), self.instance.clock.now());
        if clients.len() > MAX_CLIENTS {
            let oldest = clients.values().min().copied();
            clients.retain(|_, last_seen| Some(*last_seen) != oldest);
        }
    }

    /// Tells the histories that the tools of the client that started this runtime no longer run.
    pub fn note_that_client_has_quit(&self, name: &str) {
        for project in self.open_projects().iter().filter(|project| project.store.exists()) {
            if let Err(error) = project.history.give_up_on_client(name) {
                tracing::warn!("{}", error.message);
            }
        }
    }

    /// Returns the names of the clients that may still be there.
    pub fn clients(&self) -> Vec<String> {
        let mut clients = self.clients.lock();
        clients.retain(|_, last_seen| !self.has_been_silent(*last_seen, CLIENT_GONE_AFTER));
        clients.keys().cloned().collect()
    }

    /// Returns those of the clients that have been silent for a while.
    pub fn idle_clients(&self) -> Vec<String> {
        let mut clients = self.clients.lock().clone();
        clients.retain(|_, last_seen| self.has_been_silent(*last_seen, CLIENT_IDLE_AFTER));
        clients.into_keys().collect()
    }

    /// A client on stdio is there for as long as the runtime is, however long it is silent.
    fn has_been_silent(&self, last_seen: Instant, time: Duration) -> bool {
        self.endpoint != Endpoint::Stdio && self.instance.clock.since(last_seen) >= time
    }

    /// Returns statistics of the calls in this runtime's workspaces. The trace is shared, and also
    /// holds the calls in other workspaces.
    pub fn statistics(&self) -> Vec<CallStatistics> {
        let projects = self.open_projects();
        let roots: Vec<_> = projects.iter().map(|project| project.workspace.root()).collect();
        self.trace.statistics(|call| roots.contains(&Path::new(&call.workspace)))
    }

    /// Ends the commands, lets a commit in progress finish, and leaves nothing in the run folder.
    pub fn shut_down(&self) {
        self.open_projects().iter().for_each(|project| project.shut_down());
        self.instance.withdraw();
        self.instance.clean_up_dead_runtimes();
    }

    /// Returns the projects that were given at the start, and those that have been followed.
    pub fn open_projects(&self) -> Vec<Arc<Project>> {
        [&self.projects[..], &self.followed.lock()].concat()
    }

    /// Returns the project for a client that works in `folder`. That is `served`, unless the folder
    /// is in another work tree of its repository, which then gets the same settings.
    pub fn project_following(
        &self,
        served: &Arc<Project>,
        folder: Option<&Path>,
    ) -> Result<Arc<Project>> {
        let workspace = &served.workspace;
        let Some(root) =
            folder.and_then(|folder| roots::in_other_work_tree(workspace.root(), folder))
        else {
            return Ok(Arc::clone(served));
        };

        let mut followed = self.followed.lock();
        for removed in followed.extract_if(.., |project| project.workspace.check_root().is_err()) {
            removed.shut_down();
        }
        if let Some(project) = followed.iter().find(|project| project.workspace.root() == root) {
            return Ok(Arc::clone(project));
        }

        self.instance.home.keep_apart_from(&root)?;
        let workspace = Workspace::open(root, workspace.settings.clone())?;
        let project =
            Arc::new(Project::new(workspace, &self.instance, &self.sandbox, &self.approvals));
        followed.push(Arc::clone(&project));
        Ok(project)
    }

    /// Returns the project of this name, or else the first. With one workspace a call gives no
    /// name, and with several the tool's schema allows only their names.
    pub fn project_named(&self, name: Option<&str>) -> &Arc<Project> {
        let has_name = |project: &&Arc<Project>| Some(&*project.workspace.name()) == name;
        self.projects.iter().find(has_name).unwrap_or(&self.projects[0])
    }

    /// Returns the project of this name, if its settings offer the tool. The catalog alone cannot
    /// tell, since it lists a tool as soon as any workspace offers it.
    pub(super) fn project_offering(
        &self,
        tool: &OfferedTool,
        name: Option<&str>,
    ) -> Result<&Arc<Project>> {
        let project = self.project_named(name);
        if tool.definition.is_offered(&project.workspace.settings) {
            Ok(project)
        } else {
            Err(catalog::not_enabled_error(&tool.name))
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

/// Opens each folder as a workspace, or the current folder if there are none.
fn open_workspaces(
    home: &Home,
    folders: &[PathBuf],
    settings_for: impl Fn(&Path) -> Settings,
) -> Result<Vec<Workspace>> {
    let current_folder = [PathBuf::from(".")];
    let folders = if folders.is_empty() { &current_folder[..] } else { folders };

    let mut workspaces: Vec<Workspace> = Vec::new();
    for folder in folders {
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
    Ok(workspaces)
}

/// Returns the ports that one setting lists in any of the workspaces, sorted and without repeats.
fn distinct_ports(workspaces: &[Workspace], setting: fn(&Settings) -> &Vec<Port>) -> Vec<u16> {
    let listed = workspaces.iter().flat_map(|workspace| setting(&workspace.settings));
    let ports: BTreeSet<u16> = listed.filter_map(|port| port.0.try_into().ok()).collect();
    ports.into_iter().collect()
}
