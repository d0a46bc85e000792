//! SHA-256 hashes, which name stored content and fingerprint calls.

use std::fmt;
use std::io::{self, Read};

use sha2::{Digest, Sha256};

/// The SHA-256 of some bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The first eight bytes, for where a collision would do little harm.
    pub fn short(self) -> u64 {
        u64::from_le_bytes(*self.0.first_chunk().expect("a hash has 32 bytes"))
    }

    /// Hashes a stream in flat memory, and passes each piece of it to `each`.
    pub fn of_stream(
        mut source: impl Read,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<(Self, u64)> {
        const PIECE: u64 = 1 << 20;

        let mut hasher = Sha256::new();
        let mut piece = Vec::with_capacity(64 << 10);
        let mut size = 0;
        loop {
            piece.clear();
            let length = source.by_ref().take(PIECE).read_to_end(&mut piece)? as u64;
            hasher.update(&piece);
            each(&piece)?;
            size += length;
            if length < PIECE {
                return Ok((Self(hasher.finalize().into()), size));
            }
        }
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&hex::encode(self.0))
    }
}
