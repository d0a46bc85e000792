use workgate_workspace::search::Patterns;

use super::{LEFT_OUT, Reach};
use crate::tools::prelude::*;

pub struct SearchFiles;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Globs. One without / matches a file's name at any depth: *.py, *config*.
    patterns: Vec<String>,
    #[serde(flatten)]
    reach: Reach,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    files: Vec<File>,
    total_results: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Clone, Hash, Serialize, JsonSchema)]
struct File {
    path: WorkspacePath,
}

impl Tool for SearchFiles {
    const NAME: &str = "search_files";
    const DESCRIPTION: &str =
        "Find files by name or path. To search their content, use search_text.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Items { default: 100 };

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let patterns = Patterns::new(call.workspace(), &arguments.patterns)?;
        if patterns.is_empty() {
            return Err(Error::invalid("`patterns` is empty", "For every file, give \"*\"."));
        }
        let reach = &arguments.reach;
        let found =
            reach.files(call, &patterns, |path, _, folder| patterns.match_path(path, folder))?;
        let notes = Vec::from_iter(found.caveat());
        let files: Vec<_> = found.entries.into_iter().map(|(path, _)| File { path }).collect();
        Ok(Output { total_results: files.len(), files, notes })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        View::default()
            .text(wording::count(self.total_results, "file"))
            .rows(&["path"], self.files.iter().map(|file| [file.path.to_string()]))
            .text_if(self.total_results == 0, "A pattern has to match the whole name; try *part*.")
            .text_if(self.total_results == 0, LEFT_OUT)
            .notes(&self.notes)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.files);
    }

    fn window(&self) -> Option<Window> {
        Some(Window::over(&self.files))
    }
}
