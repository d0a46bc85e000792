//! Says how much of the workspace the index covers, so that no answer looks more complete than it
//! is.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::wording;
use workgate_workspace::WorkspacePath;

/// A note names at most this many extensions.
const MAX_EXTENSIONS_LISTED: usize = 5;

/// This summary says how much of the workspace the index covers.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IndexSummary {
    pub status: IndexStatus,
    pub file_count: usize,
    pub symbol_count: usize,
    pub languages: Vec<&'static str>,
    /// The first few of the source files that are too large, unreadable or too slow to parse.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<WorkspacePath>,
    /// The number of all skipped files, including those that `skipped` does not name.
    #[serde(skip)]
    pub(crate) skipped_count: usize,
    /// The number of source files that no grammar reads, by their extension.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unindexed: BTreeMap<&'static str, usize>,
    /// The folders that are left out because they are other work trees of a repository around them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub worktrees: Vec<WorkspacePath>,
}

/// The status says whether the index has read all the source files that it knows of.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum IndexStatus {
    Indexed,
    Indexing,
}

impl IndexSummary {
    /// Returns the notes that tell a caller what any answer from this index may be missing.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.status == IndexStatus::Indexing {
            let files = wording::count(self.file_count, "file");
            caveats.push(format!("Incomplete: still indexing, with {files} so far. Ask again."));
        }
        if self.skipped_count > 0 {
            caveats.push(format!(
                "Not indexed, as too large, unreadable or slow to parse: {}, such as {}.",
                wording::count(self.skipped_count, "file"),
                wording::list(&self.skipped)
            ));
        }
        caveats
    }

    /// Returns the caveats of an answer that is about all symbols, such as a map.
    pub fn caveats_on_symbols(&self) -> Vec<String> {
        let mut caveats = self.caveats_with("Not indexed, since no grammar reads them");
        if !self.worktrees.is_empty() {
            let folders = wording::list_at_most(&self.worktrees, 3);
            caveats.push(format!("Not indexed, as git worktrees of this project: {folders}."));
        }
        caveats
    }

    /// Returns the caveats of an answer that is about the uses of a symbol.
    pub fn caveats_on_uses(&self) -> Vec<String> {
        self.caveats_with("Files searched only as text")
    }

    fn caveats_with(&self, fate_of_unindexed: &str) -> Vec<String> {
        let mut counts = Vec::from_iter(&self.unindexed);
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let counts = counts.iter().map(|(extension, count)| match **extension {
            "" => format!("{count} with no extension"),
            extension => format!("{count} .{extension}"),
        });

        let mut caveats = self.caveats();
        if !self.unindexed.is_empty() {
            let counts = wording::list_at_most(counts, MAX_EXTENSIONS_LISTED);
            caveats.push(format!("{fate_of_unindexed}: {counts}."));
        }
        caveats
    }
}

impl std::fmt::Display for IndexSummary {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // A `Formatter` is a serde serializer, which writes the variant's name in snake case.
        self.status.serialize(&mut *formatter)?;
        write!(formatter, ", {}", wording::count(self.file_count, "file"))?;
        write!(formatter, ", {}", wording::count(self.symbol_count, "symbol"))
    }
}
