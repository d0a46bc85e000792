//! Tasks, validation and the completion gate: a task is done only when the files as they are now
//! have passed its checks.

mod checks;
mod gate;
pub mod history;
mod origin;
mod problems;
mod remedy;
mod review;
mod runs;
mod stages;
mod survey;
mod task;
mod validation;

use std::sync::Arc;

use parking_lot::Mutex;
use workgate_base::config::Tier;
use workgate_base::instance::Instance;
use workgate_code::lsp::LanguageServers;
use workgate_history::checkpoints::Checkpoints;
use workgate_history::store::Store;
use workgate_workspace::Workspace;
use workgate_workspace::tree::Tree;

pub use self::gate::Guard;
pub use self::origin::pinned_generations;
pub use self::remedy::Remedy;
pub use self::review::{Context, Review, Sorted};
pub use self::runs::{Level, Outcome, Purpose, Run, Stage, StageStatus, Unchecked};
pub use self::task::{Amendment, Criterion, CriterionKind, Draft, Step, Task, TaskStatus, Update};
use crate::exec::Commands;

/// Keeps one workspace's tasks, runs its validations, and decides whether a task is complete.
pub struct Tasks {
    instance: Arc<Instance>,
    workspace: Arc<Workspace>,
    tree: Arc<Tree>,
    store: Arc<Store>,
    checkpoints: Arc<Checkpoints>,
    commands: Arc<Commands>,
    servers: Arc<LanguageServers>,
    /// Held from looking for a run to join until a new one is on record.
    starting: Mutex<()>,
}

impl Tasks {
    pub fn new(
        instance: Arc<Instance>,
        workspace: Arc<Workspace>,
        tree: Arc<Tree>,
        store: Arc<Store>,
        checkpoints: Arc<Checkpoints>,
        commands: Arc<Commands>,
        servers: Arc<LanguageServers>,
    ) -> Self {
        let starting = Mutex::default();
        Self { instance, workspace, tree, store, checkpoints, commands, servers, starting }
    }

    pub fn runs_commands(&self) -> bool {
        self.workspace.settings.tier == Tier::Full
    }
}
