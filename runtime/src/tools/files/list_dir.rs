use workgate_workspace::Kind;
use workgate_workspace::tree::Selection;

use super::LEFT_OUT;
use crate::tools::prelude::*;

pub struct ListDir;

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

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    entries: Vec<Entry>,
    total_results: usize,
    /// How many folders lie at maxDepth, and so were not looked into.
    #[serde(skip_serializing_if = "Option::is_none")]
    unopened_folders: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Entry {
    path: WorkspacePath,
    #[serde(rename = "type")]
    kind: Kind,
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
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let (folder, stamp) = call.workspace().scope(Some(&arguments.path))?;
        if !stamp.is_folder() {
            return Err(Error::invalid(
                format!("{folder} is not a folder"),
                "Use read_file or stat_file.",
            ));
        }
        let selection = Selection {
            folder: &folder,
            depth: if arguments.recursive { arguments.max_depth } else { 1 },
            includes_hidden: arguments.include_hidden,
            includes_ignored: arguments.include_ignored,
        };

        let found = call.project.tree.select(selection, call.context())?;
        let notes = Vec::from_iter(found.caveat());
        let entries = found.entries.into_iter().map(|(path, stamp)| Entry {
            path,
            kind: stamp.kind,
            size: if stamp.is_file() { stamp.size } else { 0 },
        });
        let entries: Vec<_> = entries.collect();
        let limit = folder.names().count().saturating_add(arguments.max_depth);
        let is_unopened =
            |entry: &&Entry| entry.kind == Kind::Directory && entry.path.names().count() == limit;
        let unopened = entries.iter().filter(is_unopened).count();
        Ok(Output {
            total_results: entries.len(),
            unopened_folders: (arguments.recursive && unopened > 0).then_some(unopened),
            entries,
            notes,
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let lines = self.entries.iter().map(|Entry { path, kind, size }| match kind {
            Kind::Directory => format!("{path}/\n"),
            Kind::File => format!("{path}  {size}\n"),
            _ => format!("{path}  {kind}\n"),
        });
        let rows = self
            .entries
            .iter()
            .map(|entry| [entry.path.to_string(), entry.kind.to_string(), entry.size.to_string()]);
        View::default()
            .field("entries", self.total_results)
            .rows(&["path", "type", "size"], rows)
            .or_as_text(lines.collect())
            .optional("folders at maxDepth, not opened", self.unopened_folders)
            .text_if(self.total_results == 0, LEFT_OUT)
            .notes(&self.notes)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.entries);
    }

    /// A file that grows moves nothing to another page.
    fn window(&self) -> Option<Window> {
        Some(Window::over(self.entries.iter().map(|entry| &entry.path).collect::<Vec<_>>()))
    }
}
