//! Tasks, validation and the completion gate. A task is done only when the files, as they are now,
//! have passed its checks.
//!
//! A task's start marks a state in the history. A change set compares that with the present
//! one, which gives the changed files and the `diffHash`. A validation gets its permits during the
//! call, then works on a thread of its own and records its progress, so that any runtime can wait
//! for it. The gate and `workspace_context` both go by [`GateEvidence`], which runs no check.

mod change_set;
mod checks;
mod gate;
mod gate_evidence;
pub mod notes;
mod problems;
mod remedy;
mod runs;
mod stages;
mod task;
mod task_start;
mod validation;
mod weakening;

use std::sync::Arc;

use parking_lot::Mutex;
use workgate_base::config::Tier;
use workgate_base::instance::Instance;
use workgate_code::lsp::LanguageServers;
use workgate_history::History;
use workgate_history::store::Store;
use workgate_workspace::Workspace;
use workgate_workspace::tree::FileList;

pub use self::gate::Guard;
pub use self::gate_evidence::{ClassifiedChanges, DriftStatus, GateEvidence};
pub use self::remedy::Remedy;
pub use self::runs::{
    RunPurpose, Stage, StageStatus, UncheckedPath, ValidationLevel, ValidationOutcome,
    ValidationRun,
};
pub use self::task::{
    Amendment, Criterion, CriterionKind, Step, Task, TaskDraft, TaskStatus, Update, active_task_id,
};
pub use self::weakening::Weakening;
use crate::exec::Commands;

/// This service keeps one workspace's tasks, runs its validations, and decides whether a task is
/// complete.
pub struct Tasks {
    instance: Arc<Instance>,
    workspace: Arc<Workspace>,
    tree: Arc<FileList>,
    store: Arc<Store>,
    history: Arc<History>,
    commands: Arc<Commands>,
    servers: Arc<LanguageServers>,
    /// This lock is held from looking for a run to join until a new run is on record, so that two
    /// calls do not start the same run.
    starting: Mutex<()>,
}

impl Tasks {
    pub fn new(
        instance: Arc<Instance>,
        workspace: Arc<Workspace>,
        tree: Arc<FileList>,
        store: Arc<Store>,
        history: Arc<History>,
        commands: Arc<Commands>,
        servers: Arc<LanguageServers>,
    ) -> Self {
        let starting = Mutex::default();
        Self { instance, workspace, tree, store, history, commands, servers, starting }
    }

    /// Returns whether the tier allows commands, which full validation and command criteria need.
    pub fn runs_commands(&self) -> bool {
        self.workspace.settings.tier == Tier::Full
    }
}
