//! Computes SHA-256 hashes, which name stored content and fingerprint calls.

use std::fmt;
use std::io::{self, Read};

use sha2::{Digest, Sha256};

/// A hash is the SHA-256 digest of some bytes. It is displayed in hexadecimal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The first eight bytes as a number, for uses in which a collision would do little harm.
    pub fn short(self) -> u64 {
        u64::from_le_bytes(*self.0.first_chunk().expect("a hash has 32 bytes"))
    }

    /// Hashes a stream without holding all of it in memory, and passes each piece of it to
    /// `on_piece`. Returns the hash and the size of the stream in bytes.
    pub fn of_stream(
        mut source: impl Read,
        mut on_piece: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<(Self, u64)> {
        const PIECE_BYTES: u64 = 1 << 20;

        let mut hasher = Sha256::new();
        let mut piece = Vec::with_capacity(64 << 10);
        let mut size = 0;
        loop {
            piece.clear();
            let length = source.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? as u64;
            hasher.update(&piece);
            on_piece(&piece)?;
            size += length;
            if length < PIECE_BYTES {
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
