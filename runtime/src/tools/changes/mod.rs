//! The tools that change files, and those that change them back.

mod apply_patch;
mod checkpoint_read;
mod checkpoint_write;
mod copy_file;
mod import_file;
mod moved_imports;
mod mutation_report;
mod patch_notes;
mod prepared_operation;
mod requested_operation;

pub use self::apply_patch::ApplyPatch;
pub use self::checkpoint_read::CheckpointRead;
pub use self::checkpoint_write::CheckpointWrite;
pub use self::copy_file::CopyFile;
pub use self::import_file::ImportFile;
pub use self::mutation_report::MutationReport;
use super::prelude::*;

/// Checks the destination of a copy or a download, which has to include the file's name.
fn new_file_path(call: &Call<'_>, input: &str) -> Result<WorkspacePath> {
    if input.ends_with('/') {
        let hint = "Give the whole new path, with the file's name.";
        return Err(Error::invalid(format!("{input} names a folder"), hint));
    }
    call.workspace().path(input)
}
