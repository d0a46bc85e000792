//! The tools: one file each, in folders by family, and the list of them.

mod changes;
mod code;
mod commands;
mod computer_use;
mod files;
mod git;
mod orientation;
mod tasks;

use workgate_base::error::{Error, Result};
use workgate_workspace::{Workspace, WorkspacePath};

use crate::call::Definition;

pub const ALL: &[Definition] = &[
    Definition::of::<changes::ApplyPatch>(),
    Definition::of::<changes::CheckpointRead>(),
    Definition::of::<changes::CheckpointWrite>(),
    Definition::of::<changes::CopyFile>(),
    Definition::of::<changes::ImportFile>(),
    Definition::of::<code::CodeSearch>(),
    Definition::of::<code::FindReferences>(),
    Definition::of::<code::ImpactAnalysis>(),
    Definition::of::<code::LspQuery>(),
    Definition::of::<code::ProjectGraph>(),
    Definition::of::<code::ReadSymbol>(),
    Definition::of::<code::RepoMap>(),
    Definition::of::<commands::CheckExecEnvironment>(),
    Definition::of::<commands::ExecCommand>(),
    Definition::of::<commands::OperationRead>(),
    Definition::of::<commands::OperationRecovery>(),
    Definition::of::<commands::SessionControl>(),
    Definition::of::<computer_use::ComputerUse>(),
    Definition::of::<files::ListDir>(),
    Definition::of::<files::ReadFile>(),
    Definition::of::<files::SearchFiles>(),
    Definition::of::<files::SearchText>(),
    Definition::of::<files::StatFile>(),
    Definition::of::<files::ViewImage>(),
    Definition::of::<git::GitDiff>(),
    Definition::of::<git::GitHistory>(),
    Definition::of::<git::GitStatus>(),
    Definition::of::<orientation::ServerInfo>(),
    Definition::of::<orientation::WorkspaceOnboarding>(),
    Definition::of::<tasks::ChangeApplyAndValidate>(),
    Definition::of::<tasks::ProjectHistoryRead>(),
    Definition::of::<tasks::ProjectHistoryWrite>(),
    Definition::of::<tasks::TaskCreate>(),
    Definition::of::<tasks::TaskUpdate>(),
    Definition::of::<tasks::ValidateChanges>(),
    Definition::of::<tasks::WorkspaceContext>(),
];

/// What every tool's file begins with.
mod prelude {
    pub(super) use schemars::JsonSchema;
    pub(super) use serde::{Deserialize, Serialize};
    pub(super) use serde_json::json;
    pub(super) use workgate_base::error::{Code, Error, Result};
    pub(super) use workgate_base::wording;
    pub(super) use workgate_workspace::WorkspacePath;

    pub(super) use super::{needed, paths_of};
    pub(super) use crate::call::{
        Call, Cutter, NextAction, Paging, Report, Scope, Tool, View, Window,
    };
}

/// An argument that the schema leaves optional, but that this action needs.
fn needed<T>(value: Option<T>, name: &str) -> Result<T> {
    value.ok_or_else(|| {
        Error::invalid(format!("`{name}` is required here"), format!("Add `{name}`."))
    })
}

fn paths_of(workspace: &Workspace, inputs: &[String]) -> Result<Vec<WorkspacePath>> {
    inputs.iter().map(|input| workspace.path(input)).collect()
}

/// A time as results show it: UTC, to the second.
fn time_of(time: jiff::Timestamp) -> String {
    format!("{time:.0}")
}
