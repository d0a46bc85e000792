//! Decides by which path clients start Workgate.
//!
//! `npx`, `uvx` and their kin unpack the program into a folder that they may clean up, or that
//! moves with an upgrade. Clients therefore start a copy of such a program, kept in the home. That
//! also spares each hook the start of npm's launcher, which runs on Node.

use std::cmp::Ordering;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use semver::Version;
use tempfile::NamedTempFile;
use workgate_base::config::{Home, create_private_folder};
use workgate_base::error::{About, Result};
use workgate_base::hash::Hash;
use workgate_base::platform;

use super::path_as_utf8;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Returns the path of this very program.
pub fn own_program() -> Result<String> {
    path_as_utf8(&own_path()?)
}

/// Returns the path that belongs into clients' settings. It may name a copy that is not there until
/// [`keep_copy`] has made it.
pub fn lasting_program() -> Result<String> {
    let own = own_path()?;
    let path = path_as_utf8(&if is_packaged(&own) { copy_in(&Home::locate()?) } else { own })?;
    // Clients run a hook in bash, cmd or PowerShell, and bash takes a backslash for an escape.
    Ok(path.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// Copies this program into the home if it needs a copy, unless the same or a newer one is there.
/// Returns what the person should know about that.
pub fn keep_copy(home: &Home) -> Result<Option<String>> {
    let (own, copy) = (own_path()?, copy_in(home));
    if !is_packaged(&own) || hash_of(&copy).is_some_and(|hash| Some(hash) == hash_of(&own)) {
        return Ok(None);
    }

    let shown = copy.display();
    if compare_with_own_version(&copy) == Some(Ordering::Greater) {
        return Ok(Some(format!(
            "Clients start {shown}, which is newer than this program. To go back, remove that \
             first."
        )));
    }
    replace_program(&own, &copy)?;
    Ok(Some(format!(
        "Clients start a copy of this program, {shown}, so that its package may go. A newer \
         Workgate renews that when you first run it."
    )))
}

/// Renews a copy that is older than this program. Without that, clients would go on running the old
/// one after an upgrade, and it could not read what this one stores.
pub fn upgrade_copy() -> Result<()> {
    // Whatever needs a home reports that there is none.
    let Ok(copy) = Home::locate().map(|home| copy_in(&home)) else { return Ok(()) };
    if compare_with_own_version(&copy) == Some(Ordering::Less) {
        replace_program(&own_path()?, &copy)?;
    }
    Ok(())
}

/// Returns `None` if there is no copy, or its version is unknown.
fn compare_with_own_version(copy: &Path) -> Option<Ordering> {
    let noted = std::fs::read_to_string(version_file_of(copy)).ok().filter(|_| copy.exists())?;
    let own_version = Version::parse(VERSION).expect("Cargo has checked the version");
    Some(Version::parse(noted.trim()).ok()?.cmp(&own_version))
}

fn own_path() -> Result<PathBuf> {
    std::env::current_exe().about("the path of this program")
}

/// Whether a program lies in an npm package, or among the scripts of a Python environment.
fn is_packaged(program: &Path) -> bool {
    let environment = program.ancestors().nth(2);
    program.iter().any(|name| name == "node_modules")
        || environment.is_some_and(|folder| folder.join("pyvenv.cfg").exists())
}

fn copy_in(home: &Home) -> PathBuf {
    home.program_folder().join("workgate").with_extension(std::env::consts::EXE_EXTENSION)
}

fn version_file_of(copy: &Path) -> PathBuf {
    copy.with_extension("version")
}

fn hash_of(file: &Path) -> Option<Hash> {
    let (hash, _) = Hash::of_stream(File::open(file).ok()?, |_| Ok(())).ok()?;
    Some(hash)
}

/// Puts the new program in place with a rename, so that a hook never starts half of one.
#[expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]
fn replace_program(source: &Path, copy: &Path) -> Result<()> {
    let folder = copy.parent().expect("the copy lies in a folder");
    create_private_folder(folder)?;

    let replace = || -> io::Result<()> {
        let mut new = NamedTempFile::new_in(folder)?;
        io::copy(&mut File::open(source)?, new.as_file_mut())?;
        platform::set_mode(new.as_file(), 0o700)?;
        new.as_file().sync_all()?;

        // A program cannot be started while it is open for writing, so the file is closed first.
        let new = new.into_temp_path();
        platform::make_way_for_new_program(copy);
        new.persist(copy)?;
        std::fs::write(version_file_of(copy), VERSION)
    };
    replace().about(copy.display())
}
