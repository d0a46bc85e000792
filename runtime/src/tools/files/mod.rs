//! Reading and finding files.

mod list_dir;
mod read_file;
mod search_files;
mod search_text;
mod stat_file;
mod view_image;

use workgate_workspace::Stamp;
use workgate_workspace::search::Patterns;
use workgate_workspace::tree::{Selected, Selection};

pub use self::list_dir::ListDir;
pub use self::read_file::ReadFile;
pub use self::search_files::SearchFiles;
pub use self::search_text::SearchText;
pub use self::stat_file::StatFile;
pub use self::view_image::ViewImage;
use super::prelude::*;

const LEFT_OUT: &str =
    "Hidden and ignored files are left out unless includeHidden or includeIgnored is set.";

/// Which files a search takes in.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Reach {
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

impl Reach {
    /// What is wanted of everything but folders. A file stands for itself. Along with an entry,
    /// `is_wanted` gets the folder that is being searched.
    fn files(
        &self,
        call: &Call<'_>,
        patterns: &Patterns,
        is_wanted: impl Fn(&WorkspacePath, &Stamp, &WorkspacePath) -> bool,
    ) -> Result<Selected> {
        let excluded = Patterns::new(call.workspace(), &self.exclude_patterns)?;
        let (top, stamp) = call.workspace().scope(self.path.as_deref())?;
        if !stamp.is_folder() {
            let folder = top.parent().unwrap_or_default();
            let is_wanted = is_wanted(&top, &stamp, &folder);
            return Ok(if is_wanted { Selected::one(top, stamp) } else { Selected::default() });
        }

        let selection = Selection {
            includes_hidden: self.include_hidden || patterns.name_hidden_files,
            includes_ignored: self.include_ignored,
            ..Selection::all_below(&top)
        };
        call.project.tree.select_where(selection, call.context(), |path, stamp| {
            !stamp.is_folder() && is_wanted(path, stamp, &top) && !excluded.cover(path, &top)
        })
    }
}
