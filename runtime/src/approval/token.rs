//! Issues and redeems the tokens with which an agent confirms a call. A token is good for one use
//! of one call, and is signed with a key that dies with the process.

use std::collections::HashMap;
use std::time::Instant;

use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use sha2::Sha256;
use workgate_base::clock::Clock;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;

use super::APPROVAL_LIFETIME;

const SIGNATURE_BYTES: usize = 12;

/// The issuer makes tokens of the form `serial.signature`, and remembers which are still unused.
/// The signature covers the serial and the fingerprint of the call.
pub struct TokenIssuer {
    clock: Clock,
    key: [u8; 32],
    /// The tokens that have not been redeemed, by their serial.
    unused: Mutex<HashMap<String, UnusedToken>>,
}

/// This is what the issuer remembers of a token until it is redeemed.
struct UnusedToken {
    issued_at: Instant,
    fingerprint: Hash,
    /// The state of the files when the token was issued.
    files_state: Hash,
}

impl TokenIssuer {
    pub fn new(clock: Clock) -> Self {
        Self { clock, key: workgate_base::id::random_bytes(), unused: Mutex::default() }
    }

    /// Makes a token for the call that has this fingerprint.
    pub fn issue(&self, fingerprint: Hash, files_state: Hash) -> String {
        let serial = workgate_base::id::new_id("t");
        let signature = self.signer(&serial, fingerprint).finalize().into_bytes();
        let token = format!("{serial}.{}", hex::encode(&signature[..SIGNATURE_BYTES]));

        let mut unused = self.unused.lock();
        unused.retain(|_, earlier| self.is_fresh(earlier));
        unused
            .insert(serial, UnusedToken { issued_at: self.clock.now(), fingerprint, files_state });
        token
    }

    /// Uses the token up, and returns the state of the files for which it was issued.
    pub fn redeem(&self, token: &str, fingerprint: Hash) -> Result<Hash> {
        match self.take_if_valid(token, fingerprint) {
            Some(redeemed) => Ok(redeemed.files_state),
            None => Err(Error::new(
                Code::ApprovalDenied,
                "the token is for another call, has been used, or is older than 5 minutes",
                "Repeat the call without confirmToken to get a new one.",
            )),
        }
    }

    /// Makes a call's tokens worthless, because the user has declined. Returns their serials.
    pub fn revoke(&self, fingerprint: Hash) -> Vec<String> {
        let mut unused = self.unused.lock();
        let revoked = unused.extract_if(|_, token| token.fingerprint == fingerprint);
        revoked.map(|(serial, _)| serial).collect()
    }

    /// Returns the part of a token that names it in the audit record.
    pub fn serial_of(token: &str) -> &str {
        token.trim().split('.').next().unwrap_or_default()
    }

    /// The signature is checked first, so a token that is sent with the wrong call stays unused.
    fn take_if_valid(&self, token: &str, fingerprint: Hash) -> Option<UnusedToken> {
        let (serial, signature) = token.trim().split_once('.')?;
        let signature: [u8; SIGNATURE_BYTES] = hex::FromHex::from_hex(signature).ok()?;
        self.signer(serial, fingerprint).verify_truncated_left(&signature).ok()?;

        let mut unused = self.unused.lock();
        unused.remove(serial).filter(|removed| self.is_fresh(removed))
    }

    fn is_fresh(&self, token: &UnusedToken) -> bool {
        self.clock.since(token.issued_at) < APPROVAL_LIFETIME
    }

    /// Returns an HMAC that has been fed everything that a token's signature covers.
    fn signer(&self, serial: &str, fingerprint: Hash) -> Hmac<Sha256> {
        let signer = Hmac::new_from_slice(&self.key).expect("HMAC takes a key of any length");
        Mac::chain_update(signer, fingerprint.0).chain_update(serial)
    }
}

#[cfg(test)]
mod tests {
    use workgate_base::clock::TestClock;

    use super::*;

    #[test]
    fn a_token_is_refused_once_it_is_five_minutes_old() {
        let clock = TestClock::default();
        let tokens = TokenIssuer::new(clock.clock());
        let call = Hash::of("call");
        let files = Hash::of("files");
        let used_in_time = tokens.issue(call, files);
        let used_late = tokens.issue(call, files);

        clock.advance(APPROVAL_LIFETIME / 2);
        assert_eq!(tokens.redeem(&used_in_time, call).unwrap(), files);
        clock.advance(APPROVAL_LIFETIME / 2);
        assert_eq!(tokens.redeem(&used_late, call).unwrap_err().code, Code::ApprovalDenied);
    }
}
