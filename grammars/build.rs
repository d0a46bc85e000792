//! Computes the constant `REVISION` as a hash of the contents of all of this crate's files.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    hash_folder(Path::new("."), &mut hasher)?;

    println!("cargo::rerun-if-changed=.");
    println!("cargo::rustc-env=GRAMMARS_REVISION={:016x}", hasher.finish());
    Ok(())
}

/// Hashes the files below a folder, sorted by path so that the result is reproducible.
fn hash_folder(folder: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    let entries = folder.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();

    for path in paths {
        if path.is_dir() {
            hash_folder(&path, hasher)?;
        } else {
            std::fs::read(&path)?.hash(hasher);
        }
    }
    Ok(())
}
