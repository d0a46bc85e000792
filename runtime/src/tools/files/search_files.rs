//! The `search_files` tool finds the files whose name or path matches a glob.

use workgate_workspace::search::PathPatterns;

use super::reach::{FilesInReach, note_on_hidden_matches};
use super::{HIDDEN_FILES_HINT, SearchReach};
use crate::tools::prelude::*;

pub struct SearchFiles;

/// The arguments give the globs, and say where to look.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Globs. One without / matches a file's name at any depth: *.py, *config*.
    patterns: Vec<String>,
    #[serde(flatten)]
    reach: SearchReach,
}

/// The result lists the matching files, sorted by path.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    files: Vec<MatchingFile>,
    total_results: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// A file that matches one of the globs.
#[derive(Clone, Hash, Serialize, JsonSchema)]
struct MatchingFile {
    path: WorkspacePath,
}

impl Tool for SearchFiles {
    const NAME: &str = "search_files";
    const DESCRIPTION: &str =
        "Find files by name or path. To search their content, use search_text.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Items { default: 100 };

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let patterns = PathPatterns::new(call.workspace(), &arguments.patterns)?;
        if patterns.is_empty() {
            return Err(Error::invalid("`patterns` is empty", "For every file, give \"*\"."));
        }

        let reach = &arguments.reach;
        let FilesInReach { selected, hidden } =
            reach.select_files(call, &patterns, None, |path, _, folder| {
                patterns.match_path(path, folder)
            })?;

        let mut notes = Vec::from_iter(selected.caveat());
        notes.extend(note_on_hidden_matches(&hidden.into_paths()));
        let files: Vec<_> =
            selected.entries.into_iter().map(|(path, _)| MatchingFile { path }).collect();
        Ok(Output { total_results: files.len(), files, notes })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let found_nothing = self.total_results == 0;
        View::default()
            .text(wording::count(self.total_results, "file"))
            .rows(&["path"], self.files.iter().map(|file| [file.path.to_string()]))
            .text_if(found_nothing, "A pattern has to match the whole name; try *part*.")
            .text_if(found_nothing, HIDDEN_FILES_HINT)
            .notes(&self.notes)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.files);
    }

    fn window(&self) -> Option<ReportWindow> {
        Some(ReportWindow::versioned_by(&self.files))
    }
}
