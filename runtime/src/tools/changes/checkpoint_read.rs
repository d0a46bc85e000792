use workgate_history::store::Node;

use crate::tools::prelude::*;
use crate::tools::time_of;

pub struct CheckpointRead;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    checkpoint_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Read,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    checkpoints: Option<Vec<Summary>>,
    entries: Option<Vec<Entry>>,
    total_results: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Summary {
    checkpoint_id: String,
    label: String,
    created_at: String,
    covers: String,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Entry {
    path: WorkspacePath,
    #[serde(rename = "type")]
    kind: &'static str,
    size: Option<u64>,
    sha256: Option<String>,
}

impl Tool for CheckpointRead {
    const NAME: &str = "checkpoint_read";
    const DESCRIPTION: &str = "List the checkpoints, newest first, or read which files one holds. \
        For the history of changes, use operation_read.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let store = &call.project.checkpoints;
        if let Action::List = arguments.action {
            let summaries = store.list()?.into_iter().map(|checkpoint| Summary {
                covers: match checkpoint.paths() {
                    [] => "the whole workspace".to_owned(),
                    paths => wording::some_of(paths, 3),
                },
                checkpoint_id: checkpoint.id,
                label: checkpoint.label,
                created_at: time_of(checkpoint.created),
            });
            let checkpoints: Vec<_> = summaries.collect();
            return Ok(Output {
                total_results: checkpoints.len(),
                checkpoints: Some(checkpoints),
                entries: None,
            });
        }

        let saved = store.entries(&needed(arguments.checkpoint_id, "checkpointId")?)?;
        let entries = saved.into_iter().map(|(path, node)| {
            let (kind, size) = match node {
                Node::Absent => ("absent", None),
                Node::Folder { .. } => ("directory", None),
                Node::File { size, .. } => ("file", Some(size)),
                Node::Link { .. } => ("symlink", None),
                Node::Opaque { .. } => ("not_covered", None),
            };
            let hash = node.hash().filter(|_| !call.workspace().hides(&path));
            Entry { path, kind, size, sha256: hash.map(|hash| hash.to_string()) }
        });
        let entries: Vec<_> = entries.collect();
        Ok(Output { total_results: entries.len(), checkpoints: None, entries: Some(entries) })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let checkpoints = self.checkpoints.iter().flatten().cloned();
        let entries = self.entries.iter().flatten().map(|entry| {
            [
                entry.path.to_string(),
                entry.kind.to_owned(),
                entry.size.map_or(String::new(), |size| size.to_string()),
            ]
        });
        View::default()
            .field(
                if self.entries.is_some() { "entries" } else { "checkpoints" },
                self.total_results,
            )
            .rows(
                &["checkpointId", "created", "label", "covers"],
                checkpoints
                    .map(|each| [each.checkpoint_id, each.created_at, each.label, each.covers]),
            )
            .rows(&["path", "type", "size"], entries)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        self.checkpoints.iter_mut().for_each(|checkpoints| cutter.items(checkpoints));
        self.entries.iter_mut().for_each(|entries| cutter.items(entries));
    }
}
