//! The `list_dir` tool lists a folder's entries, and on request those of its subfolders.

use workgate_workspace::tree::Selection;
use workgate_workspace::{FileKind, FileStamp};

use super::HIDDEN_FILES_HINT;
use crate::tools::prelude::*;

pub struct ListDir;

/// The arguments name the folder, and say which of its entries to list.
#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Arguments {
    path: String,
    recursive: bool,
    #[schemars(range(min = 1))]
    max_depth: usize,
    include_hidden: bool,
    /// Also what git ignores.
    include_ignored: bool,
}

/// The result lists the entries, sorted by path.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    entries: Vec<ListedEntry>,
    total_results: usize,
    /// How many folders lie at `maxDepth`, and so were not looked into.
    #[serde(skip_serializing_if = "Option::is_none")]
    unopened_folders: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip)]
    folder: WorkspacePath,
}

/// One file, folder, link or special file in the listing.
#[derive(Clone, Serialize, JsonSchema)]
struct ListedEntry {
    path: WorkspacePath,
    #[serde(rename = "type")]
    kind: FileKind,
    /// The size of a regular file in bytes, and 0 for anything else.
    size: u64,
}

impl Default for Arguments {
    fn default() -> Self {
        Self {
            path: ".".to_owned(),
            recursive: false,
            max_depth: 4,
            include_hidden: false,
            include_ignored: false,
        }
    }
}

impl Tool for ListDir {
    const NAME: &str = "list_dir";
    const DESCRIPTION: &str =
        "List a folder, with sizes in bytes. To find files by name, use search_files.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let (folder, stamp) = call.workspace().resolve_existing(Some(&arguments.path))?;
        if !stamp.is_folder() {
            let message = format!("{folder} is not a folder");
            return Err(Error::invalid(message, "Use read_file or stat_file."));
        }

        let selection = Selection {
            folder: &folder,
            depth: if arguments.recursive { arguments.max_depth } else { 1 },
            includes_hidden: arguments.include_hidden,
            includes_ignored: arguments.include_ignored,
            candidates: None,
        };
        let selected = call.project.file_list.select(selection, call.context())?;
        let notes = Vec::from_iter(selected.caveat());
        let entries: Vec<_> = selected.entries.into_iter().map(ListedEntry::new).collect();

        let unopened = count_folders_at_depth(&entries, &folder, arguments.max_depth);
        Ok(Output {
            total_results: entries.len(),
            unopened_folders: (arguments.recursive && unopened > 0).then_some(unopened),
            entries,
            notes,
            folder,
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        View::default()
            .text(format!("entries in {}: {}", self.folder, self.total_results))
            .rows(&["path", "type", "size"], self.entries.iter().map(ListedEntry::row))
            .or_as_text(self.entries.iter().map(|entry| entry.line(&self.folder)).collect())
            .optional("folders at maxDepth, not opened", self.unopened_folders)
            .text_if(self.total_results == 0, HIDDEN_FILES_HINT)
            .notes(&self.notes)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.entries);
    }

    /// Ties the cursor to the paths alone, since a file that grows moves no entry to another page.
    fn window(&self) -> Option<ReportWindow> {
        let paths: Vec<_> = self.entries.iter().map(|entry| &entry.path).collect();
        Some(ReportWindow::versioned_by(paths))
    }
}

impl ListedEntry {
    fn new((path, stamp): (WorkspacePath, FileStamp)) -> Self {
        let size = if stamp.is_file() { stamp.size } else { 0 };
        Self { path, kind: stamp.kind, size }
    }

    fn row(&self) -> [String; 3] {
        [self.path.to_string(), self.kind.to_string(), self.size.to_string()]
    }

    /// Formats the entry for the text format, by its path below the listed folder.
    fn line(&self, folder: &WorkspacePath) -> String {
        let Self { path, kind, size } = self;
        let path = path.below(folder).and_then(|rest| WorkspacePath::root().join(rest));
        let path = path.unwrap_or_default();
        match kind {
            FileKind::Directory => format!("{path}/\n"),
            FileKind::File => format!("{path}  {size}\n"),
            _ => format!("{path}  {kind}\n"),
        }
    }
}

/// Counts the folders that lie exactly `depth` levels below `top`.
fn count_folders_at_depth(entries: &[ListedEntry], top: &WorkspacePath, depth: usize) -> usize {
    let depth_from_root = top.names().count().saturating_add(depth);
    let folders = entries.iter().filter(|entry| entry.kind == FileKind::Directory);
    folders.filter(|folder| folder.path.names().count() == depth_from_root).count()
}
