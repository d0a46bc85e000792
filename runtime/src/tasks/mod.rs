//! Tasks, validation and the completion gate. A task is done only when the files, as they are now,
//! have passed its checks.
//!
//! A task's start marks a state in the history. A change set compares that with the present
//! one, which gives the changed files and the `diffHash`. A validation gets its permits during the
//! call, then works on a thread of its own and records its progress, so that any runtime can wait
//! for it. Its `stage_runner` reads each command's `outcome`, and runs commands on the
//! `earlier_files` too, to find `old_failures` and for the `proof` of new tests.
//!
//! The gate and `workspace_context` both go by [`GateEvidence`], which runs no check.

mod change_set;
mod checks;
mod diagnostics;
mod earlier_files;
mod evidence;
mod failure;
mod gate;
mod gate_evidence;
mod hook_checks;
mod later_steps;
mod leftovers;
pub mod notes;
mod old_failures;
mod outcome;
mod pattern;
mod places;
mod problems;
mod proof;
mod remedy;
mod reports;
mod runs;
mod sameness;
mod stage;
mod stage_runner;
mod stages;
mod task;
mod task_start;
mod update;
mod validation;
mod weakening;

use std::sync::Arc;

use parking_lot::Mutex;
use workgate_base::config::Tier;
use workgate_base::instance::Instance;
use workgate_code::index::Index;
use workgate_code::lsp::LanguageServers;
use workgate_history::History;
use workgate_history::store::Store;
use workgate_workspace::Workspace;
use workgate_workspace::tree::FileList;

pub use self::evidence::FileEvidence;
pub use self::gate::{GateVerdict, Guard};
pub use self::gate_evidence::{ClassifiedChanges, DriftStatus, GateEvidence};
use self::old_failures::KnownOutcomes;
pub use self::remedy::Remedy;
pub use self::runs::{
    RunPurpose, UncheckedPath, ValidationLevel, ValidationOutcome, ValidationRun,
};
pub use self::stage::{Stage, StageStatus};
pub use self::task::{
    Amendment, Criterion, CriterionKind, Step, Task, TaskDraft, TaskStatus, active_task_id,
};
pub use self::update::Update;
pub use self::weakening::Weakening;
use crate::exec::Commands;

/// This service keeps one workspace's tasks, runs its validations, and decides whether a task is
/// complete.
pub struct Tasks {
    instance: Arc<Instance>,
    workspace: Arc<Workspace>,
    file_list: Arc<FileList>,
    store: Arc<Store>,
    history: Arc<History>,
    commands: Arc<Commands>,
    index: Arc<Index>,
    servers: Arc<LanguageServers>,
    known_outcomes: Mutex<KnownOutcomes>,
    /// This lock is held from looking for a run to join until a new run is on record, so that two
    /// calls do not start the same run.
    starting: Mutex<()>,
}

/// These services check code without running any of the project's commands.
pub struct CodeServices {
    pub index: Arc<Index>,
    pub servers: Arc<LanguageServers>,
}

impl Tasks {
    pub fn new(
        instance: Arc<Instance>,
        workspace: Arc<Workspace>,
        file_list: Arc<FileList>,
        store: Arc<Store>,
        history: Arc<History>,
        commands: Arc<Commands>,
        CodeServices { index, servers }: CodeServices,
    ) -> Self {
        Self {
            instance,
            workspace,
            file_list,
            store,
            history,
            commands,
            index,
            servers,
            known_outcomes: Mutex::default(),
            starting: Mutex::default(),
        }
    }

    /// Returns whether the tier allows commands, which full validation and command criteria need.
    pub fn runs_commands(&self) -> bool {
        self.workspace.settings.tier == Tier::Full
    }
}
