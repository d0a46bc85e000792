//! Reads and writes the cursors with which a client asks for the next page of a result.
//!
//! A cursor holds all that is needed, so the server keeps no state for it. Its text is the position
//! in decimal, a `c`, and four hex digits each for digests of the call and of the result's version.
//!
//! The next page runs the tool again, and gives `CONFLICT` if the result's version differs.

use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;

/// A cursor is a position in the sequence of a result's units, tied to one call and one version of
/// its result.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub position: usize,
    call_digest: u16,
    /// This is `None` on the first page, until the tool has run.
    version_digest: Option<u16>,
}

impl Cursor {
    /// Reads the `cursor` argument of the call that has this fingerprint. Without the argument,
    /// the cursor points at the start.
    pub fn from_argument(argument: Option<&str>, fingerprint: Hash) -> Result<Self> {
        let call_digest = short_digest(fingerprint);
        let Some(text) = argument else {
            return Ok(Self { position: 0, call_digest, version_digest: None });
        };

        Self::parse(text, call_digest).ok_or_else(|| {
            let hint = "Pass the nextCursor of the last page, with the other arguments unchanged.";
            Error::invalid("the cursor does not belong to this call", hint)
        })
    }

    /// Ties the cursor to the present version of the result. Fails if it came from another one.
    pub fn at_version(self, version: u64) -> Result<Self> {
        let version_digest = short_digest(Hash::of(version.to_le_bytes()));
        if self.version_digest.is_some_and(|earlier| earlier != version_digest) {
            return Err(Error::new(
                Code::Conflict,
                "the results have changed since the last page, so this one could skip or repeat \
                 some",
                "Repeat the call without the cursor.",
            ));
        }
        Ok(Self { version_digest: Some(version_digest), ..self })
    }

    /// Returns the text of the cursor that lies `units` further on.
    pub fn text_after(self, units: usize) -> String {
        let position = self.position + units;
        let call_digest = self.call_digest;
        let version_digest = self.version_digest.unwrap_or_default();
        format!("{position}c{call_digest:04x}{version_digest:04x}")
    }

    /// Returns `None` if the text is malformed, or is the cursor of another call.
    fn parse(text: &str, call_digest: u16) -> Option<Self> {
        let (position, digests) = text.split_once('c')?;
        let digests = u32::from_str_radix(digests, 16).ok()?;
        if digests >> 16 != u32::from(call_digest) {
            return None;
        }

        let position = position.parse().ok()?;
        Some(Self { position, call_digest, version_digest: Some(digests as u16) })
    }
}

fn short_digest(hash: Hash) -> u16 {
    u16::from_le_bytes([hash.0[0], hash.0[1]])
}
