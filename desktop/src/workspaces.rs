//! The list of workspaces: the folders that the person has added, or that a runtime has served. The
//! app keeps a runtime serving each one, so that history and Undo work after the agent has gone.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use workgate_ipc_proto::{EndpointOverview, WorkspaceOverview};

use crate::children::SupervisedRuntime;
use crate::runtimes::RuntimeRegistry;

const FIRST_PORT: u16 = 8765;

/// The workspaces that the app knows. Every change to them is saved to `desktop.json`.
pub struct Workspaces {
    file: PathBuf,
    list: Mutex<WorkspaceList>,
    /// Why the file could not be read. If this is set, the file is never overwritten.
    pub load_failure: Option<String>,
}

/// The content of `desktop.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct WorkspaceList {
    /// The workspaces, keyed by the canonical path of their folder.
    workspaces: BTreeMap<String, Workspace>,
}

/// One workspace's saved port, and the runtimes that the app runs for it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Workspace {
    /// The port of the workspace's HTTP endpoint, if the person has turned that on.
    port: Option<u16>,
    /// The port of an endpoint that has been stopped. It stays this workspace's, since clients
    /// still have it in their settings.
    last_port: Option<u16>,
    /// The runtime that serves the HTTP endpoint.
    #[serde(skip)]
    endpoint: SupervisedRuntime,
    /// A runtime without clients, which is started to answer the pages if no other runtime serves
    /// the workspace.
    #[serde(skip)]
    stand_in: SupervisedRuntime,
}

impl Workspaces {
    /// Reads the saved list. A folder that no longer exists is dropped, unless it has an endpoint.
    pub fn load(home: &Path) -> Self {
        let file = home.join("desktop.json");
        let loaded = WorkspaceList::read(&file);
        let load_failure = loaded.as_ref().err().map(|error| {
            format!("{}: {error}. Until it is mended, no folder is remembered.", file.display())
        });

        let mut list = loaded.unwrap_or_default();
        list.workspaces
            .retain(|path, workspace| workspace.port.is_some() || Path::new(path).exists());
        Self { file, list: Mutex::new(list), load_failure }
    }

    /// Adds a folder, whose path must be absolute or begin with `~`.
    pub fn add(&self, folder: &Path) -> Result<(), String> {
        let folder = expand_tilde(folder);
        let Some(path) = canonical_folder_path(&folder) else {
            return Err(format!("{} is not a folder's whole path.", folder.display()));
        };
        self.change_and_save(|workspaces| {
            workspaces.entry(path).or_default();
        })
    }

    /// Removes a folder from the list, which also stops the runtimes that the app runs for it. A
    /// folder stays while an agent can work in it, so that none works unseen.
    pub fn forget(&self, path: &str, registry: &RuntimeRegistry) -> Result<(), String> {
        let own_endpoint = self.list.lock().workspaces.get(path).and_then(|own| own.endpoint.pid());
        let is_in_use = registry.statuses_serving(path).iter().any(|runtime| {
            let is_own = runtime.is_stand_in() || Some(runtime.pid) == own_endpoint;
            !is_own || runtime.clients.len() > runtime.idle_clients.len()
        });
        if is_in_use {
            return Err("It stays in the list while a client is connected.".to_owned());
        }
        self.change_and_save(|workspaces| {
            workspaces.remove(path);
        })
    }

    /// Sets the port of a workspace's HTTP endpoint, or turns the endpoint off.
    pub fn set_port(&self, path: &str, port: Option<u16>) -> Result<(), String> {
        if let Some(port) = port
            && let Some(owner) = self.list.lock().owner_of(port).filter(|owner| *owner != path)
        {
            return Err(port_is_taken(port, owner));
        }
        self.change_and_save(|workspaces| {
            if let Some(workspace) = workspaces.get_mut(path) {
                workspace.last_port = workspace.own_port();
                workspace.port = port;
                // Dropping the old runtime stops it, and `keep_served` starts the new one.
                workspace.endpoint = SupervisedRuntime::default();
            }
        })
    }

    /// Adds the workspaces of newly found runtimes, and starts the endpoints and stand-ins that
    /// should be running. The app calls this periodically.
    pub fn keep_served(&self, registry: &RuntimeRegistry) {
        for path in registry.take_new_workspaces() {
            if let Err(failure) = self.add(Path::new(&path)) {
                eprintln!("workgate-desktop: {failure}");
            }
        }

        // Release 1 let two workspaces have one port. Only the first may use it.
        let mut owners = BTreeMap::new();
        for (path, workspace) in &mut self.list.lock().workspaces {
            let owner = workspace.port.map(|port| (port, *owners.entry(port).or_insert(path)));
            if !Path::new(path).is_dir() {
                workspace.endpoint.give_up("The folder is gone.".to_owned());
                workspace.stand_in.give_up("The folder is gone.".to_owned());
                continue;
            }

            match owner {
                Some((port, owner)) if owner != path => {
                    workspace.endpoint.give_up(port_is_taken(port, owner));
                }
                Some((port, _)) => {
                    workspace.endpoint.keep_running(&[path, "--http", &port.to_string()]);
                }
                None => {}
            }
            if workspace.stand_in.is_running() || registry.sockets_serving(path).is_empty() {
                workspace.stand_in.keep_running(&[path]);
            }
        }
    }

    /// Describes every workspace for the pages, sorted by path.
    pub fn overview(&self, registry: &RuntimeRegistry) -> Vec<WorkspaceOverview> {
        let list = self.list.lock();
        let free_port = (FIRST_PORT..).find(|port| list.owner_of(*port).is_none());
        let free_port = free_port.unwrap_or(FIRST_PORT);
        let workspaces = list.workspaces.iter();
        workspaces.map(|(path, workspace)| workspace.overview(path, free_port, registry)).collect()
    }

    fn change_and_save(
        &self,
        change: impl FnOnce(&mut BTreeMap<String, Workspace>),
    ) -> Result<(), String> {
        let mut list = self.list.lock();
        change(&mut list.workspaces);

        if self.load_failure.is_some() {
            return Ok(());
        }
        list.save(&self.file).map_err(|error| format!("{}: {error}", self.file.display()))
    }
}

impl WorkspaceList {
    /// Reads the list from its file. A missing file is an empty list.
    fn read(file: &Path) -> io::Result<Self> {
        match std::fs::read(file) {
            Ok(bytes) => Ok(serde_json::from_slice(&bytes)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error),
        }
    }

    fn owner_of(&self, port: u16) -> Option<&str> {
        let mut workspaces = self.workspaces.iter();
        workspaces
            .find(|(_, workspace)| workspace.own_port() == Some(port))
            .map(|(path, _)| &**path)
    }

    /// Replaces the file atomically, so that a crash cannot leave half of a list.
    fn save(&self, file: &Path) -> io::Result<()> {
        let folder = file.with_file_name("");
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec_pretty(self)?)?;
        draft.as_file().sync_all()?;
        draft.persist(file)?;
        Ok(())
    }
}

impl Workspace {
    fn own_port(&self) -> Option<u16> {
        self.port.or(self.last_port)
    }

    fn overview(
        &self,
        path: &str,
        free_port: u16,
        registry: &RuntimeRegistry,
    ) -> WorkspaceOverview {
        let runtimes = registry.statuses_serving(path);
        // The stand-in's failure does not matter while another runtime serves the workspace.
        let failure = if runtimes.is_empty() { self.stand_in.failure.clone() } else { None };

        let has_answered = runtimes.iter().any(|runtime| Some(runtime.pid) == self.endpoint.pid());
        let endpoint = self.port.map(|port| EndpointOverview {
            port,
            is_running: has_answered && self.endpoint.failure.is_none(),
            failure: self.endpoint.failure.clone(),
        });
        let suggested_port = self.own_port().unwrap_or(free_port);
        WorkspaceOverview { path: path.to_owned(), runtimes, failure, endpoint, suggested_port }
    }
}

fn port_is_taken(port: u16, owner: &str) -> String {
    format!("Port {port} belongs to {owner}, whose clients would reach this folder instead.")
}

/// Replaces a leading `~` with the user's home folder.
fn expand_tilde(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// Returns a folder's canonical path. Returns `None` if the given path is relative or names no
/// folder, or if the canonical path is not UTF-8.
fn canonical_folder_path(folder: &Path) -> Option<String> {
    let canonical = folder.canonicalize().ok()?;
    if !folder.is_absolute() || !canonical.is_dir() {
        return None;
    }
    canonical.into_os_string().into_string().ok()
}
