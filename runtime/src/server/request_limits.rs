//! Refuses a message that is too long or too deep, under its id and with the limit's name.
//!
//! Such a message cannot be parsed, and its id may come last. So it is scanned as it arrives, and
//! only its top level is kept.

use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use serde::Deserialize;
use workgate_base::wording;

/// The JSON parser gives up a little beyond this depth.
const MAX_DEPTH: usize = 100;
const MAX_TOP_LEVEL_BYTES: usize = 4096;

/// An incoming message collects the pieces of one JSON-RPC message.
pub struct IncomingMessage {
    max_bytes: usize,
    /// The message so far. Nothing is added to it once the limit is passed.
    bytes: Vec<u8>,
    length: usize,
    /// The message with `0` in place of each value that is nested in it.
    top_level: Vec<u8>,
    depth: usize,
    greatest_depth: usize,
    place: ScanState,
}

/// This says what the next byte is a part of.
#[derive(Clone, Copy, PartialEq)]
enum ScanState {
    Structure,
    String,
    Escape,
}

/// This is the part of a message that a refusal needs.
#[derive(Deserialize)]
struct Heading {
    id: RequestId,
    #[serde(rename = "method")]
    _method: String,
}

impl IncomingMessage {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            max_bytes,
            bytes: Vec::new(),
            length: 0,
            top_level: Vec::new(),
            depth: 0,
            greatest_depth: 0,
            place: ScanState::Structure,
        }
    }

    pub fn push(&mut self, piece: &[u8]) {
        self.length += piece.len();
        if !self.is_too_long() {
            self.bytes.extend(piece);
        }
        piece.iter().for_each(|byte| self.scan(*byte));
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn is_too_long(&self) -> bool {
        self.length > self.max_bytes
    }

    /// Returns the whole message, or the reply that refuses it.
    pub fn finish(self) -> Result<Vec<u8>, Box<ServerJsonRpcMessage>> {
        let problem = if self.is_too_long() {
            let [length, limit] =
                [self.length, self.max_bytes].map(|bytes| wording::size(bytes as u64));
            format!("the request has {length}, and the limit is {limit}\nhint: Send it in parts.")
        } else if self.greatest_depth > MAX_DEPTH {
            format!(
                "the request is nested {} levels deep, and the limit is {MAX_DEPTH}\n\
                 hint: Check the tool's schema.",
                self.greatest_depth
            )
        } else {
            return Ok(self.bytes);
        };

        let id = serde_json::from_slice(&self.top_level).ok().map(|heading: Heading| heading.id);
        let error = ErrorData::invalid_request(format!("TOO_LARGE: {problem}"), None);
        Err(Box::new(ServerJsonRpcMessage::error(error, id)))
    }

    fn scan(&mut self, byte: u8) {
        let depth_before = self.depth;
        match (self.place, byte) {
            (ScanState::Structure, b'{' | b'[') => {
                self.depth += 1;
                self.greatest_depth = self.greatest_depth.max(self.depth);
            }
            (ScanState::Structure, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            (ScanState::Structure, b'"') | (ScanState::Escape, _) => self.place = ScanState::String,
            (ScanState::String, b'"') => self.place = ScanState::Structure,
            (ScanState::String, b'\\') => self.place = ScanState::Escape,
            _ => {}
        }

        if depth_before <= 1 && self.top_level.len() < MAX_TOP_LEVEL_BYTES {
            self.top_level.push(if self.depth > 1 { b'0' } else { byte });
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn fuzzed_requests_are_refused_under_the_id_that_a_parser_finds() {
        let seeds = [
            r#"{"id": 7, "method": "ping", "params": {"id": 8, "a": ["}\\", "\"{"]}}"#,
            r#"{"params": [[{"b": "\u005c"}], 2], "method": "a]", "jsonrpc": "2.0", "id": "x\"y"}"#,
        ];
        workgate_test_harness::fuzz(&seeds, |text| {
            let mut message = IncomingMessage::new(0);
            text.as_bytes().chunks(3).for_each(|piece| message.push(piece));
            if let Err(refusal) = message.finish()
                && let Ok(heading) = serde_json::from_str::<Heading>(text)
            {
                let refusal: Value = serde_json::to_value(refusal).unwrap();
                assert_eq!(refusal["id"], serde_json::to_value(heading.id).unwrap());
            }
        });
    }
}
