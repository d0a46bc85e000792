//! Opens a project's history in the test's process, for what no tool or subcommand offers.

use std::sync::Arc;

use rusqlite::Connection;
use workgate_base::clock::Clock;
use workgate_base::config::{Home, Settings};
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::instance::Instance;
use workgate_history::record::RunningCommand;
use workgate_history::store::Store;
use workgate_history::store::operations::Operation;
use workgate_history::{History, OtherRecords, PrivateFolder, range};
use workgate_sandbox::{ForwardedPorts, Sandbox};
use workgate_workspace::Workspace;
use workgate_workspace::tree::FileList;

use super::{Project, Snapshot, snapshot_of};

/// The history of a project in which no command is running.
pub struct OpenHistory {
    history: History,
    store: Arc<Store>,
}

pub fn open_history(project: &Project) -> OpenHistory {
    let home = Home::at(&project.home).unwrap();
    let store = Arc::new(Store::new(&home, &project.root));
    let workspace = Arc::new(Workspace::open(project.root.clone(), Settings::default()).unwrap());
    let instance = Arc::new(Instance::new(home, Clock::default()));
    let sandbox = Arc::new(Sandbox::new(instance, ForwardedPorts::default()));
    let file_list = Arc::new(FileList::new(workspace.clone(), sandbox));
    let history =
        History::new(workspace, file_list, store.clone(), Arc::new(NothingElse), Clock::default());
    OpenHistory { history, store }
}

impl OpenHistory {
    /// Lays out the state that an operation or a checkpoint names, and returns its files.
    pub fn state_after(&self, id: &str) -> Snapshot {
        let folder = tempfile::tempdir().unwrap();
        let states = self.store.read(|db| range::state_named(db, id)?.states(db)).unwrap();
        let private = PrivateFolder::new(folder.path(), std::time::SystemTime::now()).unwrap();
        self.history.lay_out(states, &private, &CallContext::default()).unwrap();
        snapshot_of(folder.path())
    }
}

struct NothingElse;

impl OtherRecords for NothingElse {
    fn running_commands(&self, _: &Connection) -> Result<Vec<RunningCommand>> {
        Ok(Vec::new())
    }

    fn active_task(&self, _: &Connection) -> Result<Option<String>> {
        Ok(None)
    }

    fn size_of(&self, _: &Connection, _: &Operation) -> Result<u64> {
        Ok(0)
    }
}
