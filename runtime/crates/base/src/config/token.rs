//! The bearer tokens of the HTTP listeners. A token's file is read for each request, so that a
//! renewal shuts out the old token at once.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Home, create_private_folder, read_text};
use crate::error::{About, Error, Result};

const SHORTEST: usize = 16;

pub enum Token {
    Given(String),
    Kept(PathBuf),
}

impl Token {
    pub const VARIABLE: &str = "WORKGATE_TOKEN";

    pub fn of_local_listener(home: &Home) -> Self {
        match std::env::var_os(Self::VARIABLE).filter(|given| !given.is_empty()) {
            Some(given) => Self::Given(given.to_string_lossy().into_owned()),
            None => Self::Kept(home.path().join("token")),
        }
    }

    pub fn of_route(home: &Home, root: &Path) -> Self {
        Self::Kept(home.state_folder(root).join("gateway-token"))
    }

    /// Makes one on first use.
    pub fn value(&self) -> Result<String> {
        let (text, source) = match self {
            Self::Given(text) => (text.clone(), Self::VARIABLE.to_owned()),
            Self::Kept(file) => {
                if !file.exists() {
                    create(file)?;
                }
                (read_text(file)?, file.display().to_string())
            }
        };
        let token = text.trim();
        if token.len() >= SHORTEST && token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(token.to_owned());
        }
        Err(Error::invalid(
            format!("{source} must hold at least {SHORTEST} ASCII characters, and no space"),
            "Remove it, and Workgate makes one, which `workgate token` prints.",
        ))
    }

    /// Hashes are compared, so that not even the length shows in the time that it takes.
    pub fn admits(&self, presented: &str) -> bool {
        let presented = Sha256::digest(presented);
        self.value().is_ok_and(|token| Sha256::digest(token)[..].ct_eq(&presented[..]).into())
    }

    #[expect(clippy::disallowed_methods, reason = "this is Workgate's own file")]
    pub fn discard(&self) -> Result<()> {
        match self {
            Self::Kept(file) if file.exists() => std::fs::remove_file(file).about(file.display()),
            Self::Kept(_) => Ok(()),
            Self::Given(_) => Err(Error::invalid(
                format!("the token comes from {}", Self::VARIABLE),
                "Change that variable, and start the server again.",
            )),
        }
    }
}

fn create(file: &Path) -> Result<()> {
    let folder = file.parent().expect("a token lies in the home");
    create_private_folder(folder)?;

    // A temp file has mode 0600 from the start.
    let mut draft = tempfile::NamedTempFile::new_in(folder).about(folder.display())?;
    writeln!(draft, "{}", hex::encode(crate::id::random::<32>())).about(file.display())?;
    draft.as_file().sync_all().about(file.display())?;
    match draft.persist_noclobber(file) {
        Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        outcome => outcome.map(drop).about(file.display()),
    }
}
