//! The tools that read and find files.

mod list_dir;
mod read_file;
mod search_files;
mod search_text;
mod stat_file;
mod view_image;

use workgate_workspace::FileStamp;
use workgate_workspace::search::PathPatterns;
use workgate_workspace::tree::{SelectedEntries, Selection};

pub use self::list_dir::ListDir;
pub use self::read_file::ReadFile;
pub use self::search_files::SearchFiles;
pub use self::search_text::SearchText;
pub use self::stat_file::StatFile;
pub use self::view_image::ViewImage;
use super::prelude::*;

/// The hint that comes with an empty listing or search result.
const HIDDEN_FILES_HINT: &str =
    "Hidden and ignored files are left out unless includeHidden or includeIgnored is set.";

// The arguments that say which files `search_files` and `search_text` look at.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SearchReach {
    /// Where to search.
    path: Option<String>,
    #[serde(default)]
    exclude_patterns: Vec<String>,
    #[serde(default)]
    include_hidden: bool,
    /// Also what git ignores.
    #[serde(default)]
    include_ignored: bool,
}

impl SearchReach {
    /// Selects the entries in reach that `is_wanted` accepts, apart from folders. If `path` names
    /// a file, that file is the only candidate.
    ///
    /// `is_wanted` gets an entry's path, its stamp, and the folder that is being searched.
    /// `patterns` matter here only in that one which names hidden files brings those into reach.
    fn select_files(
        &self,
        call: &Call<'_>,
        patterns: &PathPatterns,
        is_wanted: impl Fn(&WorkspacePath, &FileStamp, &WorkspacePath) -> bool,
    ) -> Result<SelectedEntries> {
        let excluded = PathPatterns::new(call.workspace(), &self.exclude_patterns)?;
        let (top, stamp) = call.workspace().resolve_existing(self.path.as_deref())?;

        if !stamp.is_folder() {
            let folder = top.parent().unwrap_or_default();
            return if is_wanted(&top, &stamp, &folder) {
                Ok(SelectedEntries::one(top, stamp))
            } else {
                Ok(SelectedEntries::default())
            };
        }

        let selection = Selection {
            includes_hidden: self.include_hidden || patterns.asks_for_hidden_files,
            includes_ignored: self.include_ignored,
            ..Selection::all_below(&top)
        };
        call.project.tree.select_where(selection, call.context(), |path, stamp| {
            !stamp.is_folder()
                && is_wanted(path, stamp, &top)
                && !excluded.match_path_or_ancestor(path, &top)
        })
    }
}
