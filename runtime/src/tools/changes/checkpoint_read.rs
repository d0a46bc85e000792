//! The `checkpoint_read` tool lists the checkpoints, or the paths that one of them holds.

use workgate_history::store::{Checkpoint, PathState};

use crate::tools::format_time;
use crate::tools::prelude::*;

pub struct CheckpointRead;

/// The arguments choose the action, and name the checkpoint to read.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    checkpoint_id: Option<String>,
}

// Whether to list all checkpoints or to read one.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Read,
}

/// The result has `checkpoints` for `list`, and `entries` for `read`.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    checkpoints: Option<Vec<CheckpointSummary>>,
    entries: Option<Vec<CheckpointEntry>>,
    total_results: usize,
}

/// One checkpoint in the list.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CheckpointSummary {
    checkpoint_id: String,
    label: String,
    created_at: String,
    /// The part of the workspace that the checkpoint was made of, in words.
    covers: String,
}

/// The state in which a checkpoint holds one path.
#[derive(Clone, Serialize, JsonSchema)]
struct CheckpointEntry {
    path: WorkspacePath,
    #[serde(rename = "type")]
    kind: &'static str,
    size: Option<u64>,
    /// The hash of a file's content, unless the file is secret.
    sha256: Option<String>,
}

impl Tool for CheckpointRead {
    const NAME: &str = "checkpoint_read";
    const DESCRIPTION: &str = "List the checkpoints, newest first, or read which files one holds. \
        For the history of changes, use operation_read.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        match arguments.action {
            Action::List => list_checkpoints(call),
            Action::Read => {
                let id = required(arguments.checkpoint_id, "checkpointId")?;
                read_checkpoint(call, &id)
            }
        }
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let count_label = if self.entries.is_some() { "entries" } else { "checkpoints" };
        let checkpoints = self.checkpoints.iter().flatten().map(CheckpointSummary::row);
        let entries = self.entries.iter().flatten().map(CheckpointEntry::row);
        View::default()
            .field(count_label, self.total_results)
            .rows(&["checkpointId", "created", "label", "covers"], checkpoints)
            .rows(&["path", "type", "size"], entries)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        if let Some(checkpoints) = &mut self.checkpoints {
            slicer.items(checkpoints);
        }
        if let Some(entries) = &mut self.entries {
            slicer.items(entries);
        }
    }
}

fn list_checkpoints(call: &Call<'_>) -> Result<Output> {
    let checkpoints = call.project.store.read(Checkpoint::all)?;
    let summaries: Vec<_> = checkpoints.into_iter().map(CheckpointSummary::new).collect();
    Ok(Output { total_results: summaries.len(), checkpoints: Some(summaries), entries: None })
}

fn read_checkpoint(call: &Call<'_>, id: &str) -> Result<Output> {
    let saved = call.project.history.checkpoint_states(id, call.context())?;
    let entries: Vec<_> =
        saved.into_iter().map(|(path, node)| CheckpointEntry::new(call, path, &node)).collect();
    Ok(Output { total_results: entries.len(), checkpoints: None, entries: Some(entries) })
}

impl CheckpointSummary {
    fn new(checkpoint: Checkpoint) -> Self {
        let covers = match &checkpoint.paths[..] {
            [] => "the whole workspace".to_owned(),
            paths => wording::list_at_most(paths, 3),
        };
        Self {
            checkpoint_id: checkpoint.id,
            label: checkpoint.label,
            created_at: format_time(checkpoint.created),
            covers,
        }
    }

    fn row(&self) -> [String; 4] {
        let Self { checkpoint_id, label, created_at, covers } = self.clone();
        [checkpoint_id, created_at, label, covers]
    }
}

impl CheckpointEntry {
    fn new(call: &Call<'_>, path: WorkspacePath, node: &PathState) -> Self {
        let (kind, size) = match node {
            PathState::Absent => ("absent", None),
            PathState::Folder { .. } => ("directory", None),
            PathState::File { size, .. } => ("file", Some(*size)),
            PathState::Link { .. } => ("symlink", None),
            PathState::Opaque { .. } => ("not_covered", None),
        };
        let shown_hash = node.hash().filter(|_| !call.workspace().hides_as_secret(&path));
        Self { path, kind, size, sha256: shown_hash.map(|hash| hash.to_string()) }
    }

    fn row(&self) -> [String; 3] {
        let size = self.size.map_or(String::new(), |size| size.to_string());
        [self.path.to_string(), self.kind.to_owned(), size]
    }
}
