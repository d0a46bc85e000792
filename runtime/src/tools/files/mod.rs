//! The tools that read and find files.

mod list_dir;
mod reach;
mod read_file;
mod search_files;
mod search_text;
mod stat_file;
mod view_image;

pub use self::list_dir::ListDir;
pub(super) use self::reach::SearchReach;
pub use self::read_file::ReadFile;
pub use self::search_files::SearchFiles;
pub use self::search_text::SearchText;
pub use self::stat_file::StatFile;
pub use self::view_image::ViewImage;

/// The hint that comes with an empty listing or search result.
const HIDDEN_FILES_HINT: &str =
    "Hidden and ignored files are left out unless includeHidden or includeIgnored is set.";
