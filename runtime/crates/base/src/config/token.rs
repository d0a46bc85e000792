//! Creates and checks the bearer tokens of the HTTP listeners. A token's file is read for each
//! request, so that a renewal shuts out the old token at once.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Home, create_private_folder, read_text};
use crate::error::{About, Error, Result};

const MIN_TOKEN_LENGTH: usize = 16;

/// A bearer token is the secret that an HTTP client must present. This type says where the secret
/// comes from, and [`Self::value`] fetches it.
pub enum BearerToken {
    /// The user gave this token in [`Self::VARIABLE`].
    FromEnvironment(String),
    /// The token is kept in this file, which need not exist yet.
    InFile(PathBuf),
}

impl BearerToken {
    pub(crate) const VARIABLE: &str = "WORKGATE_TOKEN";

    /// The token of the local HTTP listener. The environment variable wins over the home's file.
    pub fn of_local_listener(home: &Home) -> Self {
        match std::env::var_os(Self::VARIABLE).filter(|given| !given.is_empty()) {
            Some(given) => Self::FromEnvironment(given.to_string_lossy().into_owned()),
            None => Self::InFile(home.path().join("token")),
        }
    }

    /// The token of the gateway's route to the workspace at `root`.
    pub fn of_route(home: &Home, root: &Path) -> Self {
        Self::InFile(home.state_folder(root).join("gateway-token"))
    }

    /// Returns the secret, and creates the token's file on first use.
    pub fn value(&self) -> Result<String> {
        let (text, source) = match self {
            Self::FromEnvironment(text) => (text.clone(), Self::VARIABLE.to_owned()),
            Self::InFile(file) => {
                if !file.exists() {
                    create_token_file(file)?;
                }
                (read_text(file)?, file.display().to_string())
            }
        };

        let token = text.trim();
        if token.len() >= MIN_TOKEN_LENGTH && token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(token.to_owned());
        }
        Err(Error::invalid(
            format!(
                "{source} must hold at least {MIN_TOKEN_LENGTH} ASCII characters, and no space"
            ),
            "Remove it, and Workgate makes one, which `workgate token` prints.",
        ))
    }

    /// Whether a client has presented this token. Hashes are compared, in constant time, so that
    /// the time that it takes does not even reveal the token's length.
    pub fn admits(&self, presented: &str) -> bool {
        let presented_hash = Sha256::digest(presented);
        let Ok(token) = self.value() else {
            return false;
        };
        let expected_hash = Sha256::digest(token);
        expected_hash[..].ct_eq(&presented_hash[..]).into()
    }

    /// Deletes the token's file, so that the next use makes a new token.
    #[expect(clippy::disallowed_methods, reason = "this is Workgate's own file")]
    pub fn discard(&self) -> Result<()> {
        match self {
            Self::InFile(file) if file.exists() => std::fs::remove_file(file).about(file.display()),
            Self::InFile(_) => Ok(()),
            Self::FromEnvironment(_) => Err(Error::invalid(
                format!("the token comes from {}", Self::VARIABLE),
                "Change that variable, and start the server again.",
            )),
        }
    }
}

/// Writes a new random token to the file, unless another process gets there first.
fn create_token_file(file: &Path) -> Result<()> {
    let folder = file.parent().expect("a token lies in the home");
    create_private_folder(folder)?;

    // A temp file has mode 0600 from the start.
    let mut temp_file = tempfile::NamedTempFile::new_in(folder).about(folder.display())?;
    writeln!(temp_file, "{}", hex::encode(crate::id::random_bytes::<32>()))
        .about(file.display())?;
    temp_file.as_file().sync_all().about(file.display())?;

    match temp_file.persist_noclobber(file) {
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(failure) => Err(Error::io(file.display(), &failure.error)),
        Ok(_) => Ok(()),
    }
}
