//! Reads and changes a file that the user also edits by hand: Workgate's settings, or a client's.

use std::io::{self, Write};
use std::path::Path;

use similar::{ChangeTag, TextDiff};

use crate::error::{About, Error, Result};

/// The byte order mark, which some Windows editors put at the start of a file.
const BOM: &str = "\u{feff}";

/// Reads a file as text, without its BOM. The text is empty if there is no such file.
pub fn read_text(file: &Path) -> Result<String> {
    let bytes = read_or_empty(file)?;
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// Replaces the file's text with what `change` makes of it, and returns whether the file changed.
///
/// `change` sees the text without a BOM and with LF line ends. The file keeps its BOM, and each
/// line that `change` leaves alone keeps its bytes.
pub fn rewrite(file: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<bool> {
    let original = String::from_utf8(read_or_empty(file)?).map_err(|_| {
        let message = format!("{} is not UTF-8, and was left as it is", file.display());
        Error::invalid(message, "Save it as UTF-8.")
    })?;
    let body = original.strip_prefix(BOM).unwrap_or(&original);
    let bom = &original[..original.len() - body.len()];

    let old = body.replace("\r\n", "\n");
    let new = change(&old).map_err(|error| error.within(file.display()))?;
    if new == old {
        return Ok(false);
    }

    let new_body = restore_line_ends(body, &old, &new);
    replace_atomically(file, &format!("{bom}{new_body}")).about(file.display())?;
    Ok(true)
}

/// Gives `new` the line ends of `original`, of which `old` is the version with LF line ends.
/// An unchanged line keeps its own end. A new line gets CRLF if the original has any.
fn restore_line_ends(original: &str, old: &str, new: &str) -> String {
    let new_line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
    let original_lines: Vec<&str> = original.split_inclusive('\n').collect();
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();

    let mut text = String::new();
    for line in TextDiff::from_slices(&old_lines, &new_lines).iter_all_changes() {
        match (line.tag(), line.old_index()) {
            (ChangeTag::Equal, Some(index)) => text.push_str(original_lines[index]),
            (ChangeTag::Insert, _) => text.push_str(&line.value().replace('\n', new_line_end)),
            _ => {}
        }
    }
    text
}

fn read_or_empty(file: &Path) -> Result<Vec<u8>> {
    match std::fs::read(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        bytes => bytes.about(file.display()),
    }
}

/// Replaces the file's content in one step, and keeps its permissions. If the file is a link, its
/// target is replaced, since such files are often kept in a repository of dot files.
pub fn replace_atomically(file: &Path, text: &str) -> io::Result<()> {
    let real = match file.symlink_metadata() {
        Ok(_) => dunce::canonicalize(file)?,
        Err(_) => std::path::absolute(file)?,
    };
    let folder = real.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;

    let mut temp_file = tempfile::NamedTempFile::new_in(folder)?;
    temp_file.write_all(text.as_bytes())?;
    if let Ok(metadata) = real.metadata() {
        // A rename would replace even a read-only file, so that case is refused here.
        if metadata.permissions().readonly() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        temp_file.as_file().set_permissions(metadata.permissions())?;
    }
    temp_file.as_file().sync_all()?;
    temp_file.persist(real)?;
    Ok(())
}
