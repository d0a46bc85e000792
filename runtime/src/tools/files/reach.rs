//! Decides which files a search looks at, and tells of the matches in hidden files that it leaves
//! out.

use workgate_workspace::FileStamp;
use workgate_workspace::search::{PathPatterns, SearchResults, TextQuery};
use workgate_workspace::tree::{SelectedEntries, Selection};

use crate::tools::prelude::*;

// The arguments that say which files `search_files` and `search_text` look at.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchReach {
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

/// These are the files in reach, and those that would be but for being hidden.
#[derive(Default)]
pub(super) struct FilesInReach {
    pub selected: SelectedEntries,
    pub hidden: SelectedEntries,
}

impl SearchReach {
    pub fn below(path: Option<String>) -> Self {
        Self { path, ..Self::default() }
    }

    /// Searches the files in reach that match one of the globs, or all if there are none.
    pub fn search_text(
        &self,
        call: &Call<'_>,
        query: &TextQuery,
        globs: &[String],
    ) -> Result<SearchResults> {
        let included = PathPatterns::new(call.workspace(), globs)?;
        call.workspace().refuse_unsearchable(self.path.as_deref())?;
        let filters = &call.project.trigram_filters;
        let candidates = filters.candidates_for(query);
        let FilesInReach { selected, hidden } =
            self.select_files(call, &included, Some(&candidates), |path, stamp, folder| {
                stamp.is_file()
                    && (included.is_empty() || included.match_path_or_ancestor(path, folder))
            })?;

        let mut findings = query.run(filters, selected, call.wanted_range(), call.context())?;
        if !hidden.entries.is_empty() {
            let counts = query.run(filters, hidden, 0..0, call.context())?.counts;
            let paths: Vec<_> = counts.into_iter().map(|(path, _)| path).collect();
            findings.caveats.extend(note_on_hidden_matches(&paths));
        }
        Ok(findings)
    }

    /// Selects the entries in reach that `is_wanted` accepts, apart from folders. If `path` names
    /// a file, that file is the only candidate.
    ///
    /// `is_wanted` gets an entry's path, its stamp, and the folder that is being searched.
    /// `patterns` matter here only in that one which names hidden files brings those into reach.
    pub(super) fn select_files(
        &self,
        call: &Call<'_>,
        patterns: &PathPatterns,
        candidates: Option<&[WorkspacePath]>,
        is_wanted: impl Fn(&WorkspacePath, &FileStamp, &WorkspacePath) -> bool,
    ) -> Result<FilesInReach> {
        let excluded = PathPatterns::new(call.workspace(), &self.exclude_patterns)?;
        let (top, stamp) = call.workspace().resolve_existing(self.path.as_deref())?;

        let mut files = FilesInReach::default();
        if !stamp.is_folder() {
            if is_wanted(&top, &stamp, &top.parent().unwrap_or_default()) {
                files.selected = SelectedEntries::one(top, stamp);
            }
            return Ok(files);
        }

        // What is both hidden and ignored, such as `.venv`, is too much to look through unasked.
        let wants_hidden = self.include_hidden || patterns.asks_for_hidden_files;
        let selection = Selection {
            includes_hidden: wants_hidden || !self.include_ignored,
            includes_ignored: self.include_ignored,
            candidates,
            ..Selection::all_below(&top)
        };
        files.selected =
            call.project.file_list.select_where(selection, call.context(), |path, stamp| {
                !stamp.is_folder()
                    && is_wanted(path, stamp, &top)
                    && !excluded.match_path_or_ancestor(path, &top)
            })?;

        if !wants_hidden {
            files.hidden = files.selected.split_off_hidden(&top);
        }
        Ok(files)
    }
}

pub(super) fn note_on_hidden_matches(paths: &[WorkspacePath]) -> Option<String> {
    let names = wording::list_at_most(paths, 3);
    (!paths.is_empty())
        .then(|| format!("Hidden files match too: {names}. includeHidden lists them."))
}
