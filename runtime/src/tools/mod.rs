//! The tools that Workgate offers. Each has a file of its own, most of them in a folder for their
//! family, and an entry in [`ALL`]. `files/stat_file.rs` is a short model for a new tool.
//!
//! The doc comments inside a tool's input types become descriptions in its schema, which models
//! read. Only the comment on the top-level `Arguments` type itself is left out. So a note for
//! programmers on an argument, or on a nested input type, is a plain `//` comment.

mod changes;
mod code;
mod commands;
mod computer_use;
mod files;
mod git;
mod history;
mod orientation;
mod several;
mod tasks;

use workgate_base::error::{Error, Result};
use workgate_history::edit::SHORT_HASH_DIGITS;
use workgate_workspace::{Workspace, WorkspacePath};

pub use self::history::Authorship;
use crate::call::ToolDefinition;

/// Every tool. An endpoint's settings decide which of them it offers.
pub const ALL: &[ToolDefinition] = &[
    ToolDefinition::of::<changes::ApplyPatch>(),
    ToolDefinition::of::<changes::CheckpointRead>(),
    ToolDefinition::of::<changes::CheckpointWrite>(),
    ToolDefinition::of::<changes::CopyFile>(),
    ToolDefinition::of::<changes::ImportFile>(),
    ToolDefinition::of::<code::CodeSearch>(),
    ToolDefinition::of::<code::FindReferences>(),
    ToolDefinition::of::<code::ImpactAnalysis>(),
    ToolDefinition::of::<code::LspQuery>(),
    ToolDefinition::of::<code::ProjectGraph>(),
    ToolDefinition::of::<code::ReadSymbol>(),
    ToolDefinition::of::<code::RepoMap>(),
    ToolDefinition::of::<commands::CheckExecEnvironment>(),
    ToolDefinition::of::<commands::ExecCommand>(),
    ToolDefinition::of::<commands::OperationRead>(),
    ToolDefinition::of::<commands::OperationRecovery>(),
    ToolDefinition::of::<commands::SessionControl>(),
    ToolDefinition::of::<computer_use::ComputerUse>(),
    ToolDefinition::of::<files::ListDir>(),
    ToolDefinition::of::<files::ReadFile>(),
    ToolDefinition::of::<files::SearchFiles>(),
    ToolDefinition::of::<files::SearchText>(),
    ToolDefinition::of::<files::StatFile>(),
    ToolDefinition::of::<files::ViewImage>(),
    ToolDefinition::of::<git::GitDiff>(),
    ToolDefinition::of::<git::GitHistory>(),
    ToolDefinition::of::<git::GitStatus>(),
    ToolDefinition::of::<orientation::ServerInfo>(),
    ToolDefinition::of::<orientation::WorkspaceOnboarding>(),
    ToolDefinition::of::<tasks::ChangeApplyAndValidate>(),
    ToolDefinition::of::<tasks::ProjectHistoryRead>(),
    ToolDefinition::of::<tasks::ProjectHistoryWrite>(),
    ToolDefinition::of::<tasks::TaskCreate>(),
    ToolDefinition::of::<tasks::TaskUpdate>(),
    ToolDefinition::of::<tasks::ValidateChanges>(),
    ToolDefinition::of::<tasks::WorkspaceContext>(),
];

/// The imports that every tool's file needs.
mod prelude {
    pub(super) use schemars::JsonSchema;
    pub(super) use serde::{Deserialize, Serialize};
    pub(super) use serde_json::json;
    pub(super) use workgate_base::error::{Code, Error, Result};
    pub(super) use workgate_base::wording;
    pub(super) use workgate_workspace::WorkspacePath;

    pub(super) use super::{required, short_hash, workspace_paths};
    pub(super) use crate::call::{
        Call, NextAction, PageSlicer, Paging, Report, ReportWindow, Tool, ToolScope, View,
    };
}

/// Unwraps an argument that the schema leaves optional, but that the chosen action needs.
fn required<T>(value: Option<T>, name: &str) -> Result<T> {
    value.ok_or_else(|| {
        Error::invalid(format!("`{name}` is required here"), format!("Add `{name}`."))
    })
}

/// Checks each of a caller's paths by its text. Links are not followed yet.
fn workspace_paths(workspace: &Workspace, inputs: &[String]) -> Result<Vec<WorkspacePath>> {
    inputs.iter().map(|input| workspace.path(input)).collect()
}

/// Returns the start of a file's hash, which is all that a result's text shows of it.
fn short_hash(hash: &str) -> &str {
    hash.get(..SHORT_HASH_DIGITS).unwrap_or(hash)
}

/// Formats a time as results show it: in UTC, to the second.
fn format_time(time: jiff::Timestamp) -> String {
    format!("{time:.0}")
}
