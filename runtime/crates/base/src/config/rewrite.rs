//! Reads and changes a file that the user also edits by hand: Workgate's settings, or a client's.

use std::io::{self, Write};
use std::path::Path;

use similar::{ChangeTag, TextDiff};

use crate::error::{About, Error, Result};

const BOM: &str = "\u{feff}";

/// Empty if there is no such file.
pub fn read_text(file: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read(file)?).0.into_owned())
}

/// `change` sees the text without a BOM and with LF line ends; each line that it leaves alone
/// keeps its bytes. Returns whether the file changed.
pub fn rewrite(file: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<bool> {
    let original = String::from_utf8(read(file)?).map_err(|_| {
        let message = format!("{} is not UTF-8, and was left as it is", file.display());
        Error::invalid(message, "Save it as UTF-8.")
    })?;
    let body = original.strip_prefix(BOM).unwrap_or(&original);
    let old = body.replace("\r\n", "\n");
    let new = change(&old).map_err(|error| error.within(file.display()))?;
    if new == old {
        return Ok(false);
    }

    let mut text = original[..original.len() - body.len()].to_owned();
    let ending = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let [saved, old, new] =
        [body, &old, &new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    for line in TextDiff::from_slices(&old, &new).iter_all_changes() {
        match (line.tag(), line.old_index()) {
            (ChangeTag::Equal, Some(index)) => text.push_str(saved[index]),
            (ChangeTag::Insert, _) => text.push_str(&line.value().replace('\n', ending)),
            _ => {}
        }
    }
    replace(file, &text).about(file.display()).map(|()| true)
}

fn read(file: &Path) -> Result<Vec<u8>> {
    match std::fs::read(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        bytes => bytes.about(file.display()),
    }
}

/// Atomically, and through a link, since such files are often kept in a repository of dot files.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    let real = match file.symlink_metadata() {
        Ok(_) => dunce::canonicalize(file)?,
        Err(_) => std::path::absolute(file)?,
    };
    let folder = real.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;

    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(present) = real.metadata() {
        if present.permissions().readonly() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        draft.as_file().set_permissions(present.permissions())?;
    }
    draft.as_file().sync_all()?;
    Ok(draft.persist(real).map(drop)?)
}
