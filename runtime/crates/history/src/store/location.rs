//! Lets a workspace's state follow its folder when that is renamed. The state's folder is named
//! after the workspace's path, so it also holds a note of which folder that was.

#![expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]

use std::io::Write;
use std::path::Path;
use std::time::UNIX_EPOCH;

use bstr::ByteSlice;
use workgate_base::platform;

const NOTE_FILE: &str = "location";

/// If the workspace at `root` has no state, and had one under another path, moves that here.
pub(super) fn follow_rename(state_folder: &Path, root: &Path) {
    if state_folder.exists() {
        return;
    }
    let Some((identity, all_states)) = identity_of(root).zip(state_folder.parent()) else {
        return;
    };
    for other in all_states.read_dir().into_iter().flatten().flatten() {
        let note = std::fs::read(other.path().join(NOTE_FILE)).unwrap_or_default();
        // A folder can be mounted in two places, and then it has not moved.
        if let Some((noted, old_root)) = note.split_once_str("\n")
            && noted == identity.as_bytes()
            && identity_of(Path::new(platform::os_str(old_root))).as_ref() != Some(&identity)
            && std::fs::rename(other.path(), state_folder).is_ok()
        {
            return;
        }
    }
}

/// Notes in the state's folder which folder the workspace is. If that fails, a later rename is not
/// followed, and nothing else is lost.
pub(super) fn note(state_folder: &Path, root: &Path) {
    let Some(identity) = identity_of(root) else { return };
    let note = bstr::join("\n", [identity.as_bytes(), root.as_os_str().as_encoded_bytes()]);
    let file = state_folder.join(NOTE_FILE);
    if std::fs::read(&file).ok().as_ref() != Some(&note) {
        let opened =
            platform::private_file_options().write(true).create(true).truncate(true).open(file);
        let _ = opened.and_then(|mut file| file.write_all(&note));
    }
}

/// Returns what a folder keeps when it is renamed. An inode alone would soon be another folder's.
fn identity_of(folder: &Path) -> Option<String> {
    let birth = folder.metadata().ok()?.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{} {}", platform::stat_at(folder)?.inode, birth.as_nanos()))
}
