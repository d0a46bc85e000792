//! Confirmation tokens. Each is signed with a key that dies with the process, and is good for one
//! use of one call.

use std::collections::HashMap;
use std::time::Instant;

use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use sha2::Sha256;
use workgate_base::clock::Clock;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;

use super::TRUST_TIME;

const SIGNATURE_BYTES: usize = 12;

pub struct Tokens {
    clock: Clock,
    key: [u8; 32],
    /// By serial: when it was issued, and the state of the files then.
    unused: Mutex<HashMap<String, (Instant, Hash)>>,
}

impl Tokens {
    pub fn new(clock: Clock) -> Self {
        Self { clock, key: workgate_base::id::random(), unused: Mutex::default() }
    }

    pub fn issue(&self, call: Hash, files: Hash) -> String {
        let serial = workgate_base::id::new_id("t");
        let signature = self.signer(&serial, call).finalize().into_bytes();
        let token = format!("{serial}.{}", hex::encode(&signature[..SIGNATURE_BYTES]));

        let mut unused = self.unused.lock();
        unused.retain(|_, (issued, _)| self.clock.since(*issued) < TRUST_TIME);
        unused.insert(serial, (self.clock.now(), files));
        token
    }

    /// Uses the token up, and returns the state of the files for which it was issued.
    pub fn redeem(&self, token: &str, call: Hash) -> Result<Hash> {
        let redeemed = || {
            let (serial, signature) = token.trim().split_once('.')?;
            let signature: [u8; SIGNATURE_BYTES] = hex::FromHex::from_hex(signature).ok()?;
            self.signer(serial, call).verify_truncated_left(&signature).ok()?;
            self.unused
                .lock()
                .remove(serial)
                .filter(|(issued, _)| self.clock.since(*issued) < TRUST_TIME)
        };
        redeemed().map(|(_, files)| files).ok_or_else(|| {
            Error::new(
                Code::ApprovalDenied,
                "the token is for another call, has been used, or is older than 5 minutes",
                "Repeat the call without confirmToken to get a new one.",
            )
        })
    }

    fn signer(&self, serial: &str, call: Hash) -> Hmac<Sha256> {
        let signer = Hmac::new_from_slice(&self.key).expect("HMAC takes a key of any length");
        Mac::chain_update(signer, call.0).chain_update(serial)
    }
}

#[cfg(test)]
mod tests {
    use workgate_base::clock::TestClock;

    use super::*;

    #[test]
    fn a_token_is_refused_once_it_is_five_minutes_old() {
        let clock = TestClock::default();
        let tokens = Tokens::new(clock.clock());
        let call = Hash::of("call");
        let files = Hash::of("files");
        let used_in_time = tokens.issue(call, files);
        let used_late = tokens.issue(call, files);

        clock.advance(TRUST_TIME / 2);
        assert_eq!(tokens.redeem(&used_in_time, call).unwrap(), files);
        clock.advance(TRUST_TIME / 2);
        assert_eq!(tokens.redeem(&used_late, call).unwrap_err().code, Code::ApprovalDenied);
    }
}
