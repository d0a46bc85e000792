//! Captures one stream of a command's output. The text is cleaned and redacted as it arrives, and
//! only its start and its end are kept, so memory use is bounded.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::LazyLock;

use anstream::adapter::StripBytes;
use bstr::ByteSlice;
use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::redact::{MASK, redact_bytes};

use super::Excerpt;
use super::launch::Audience;

/// How much of each stream is kept. The middle of a longer stream is dropped.
pub const MAX_CAPTURED_BYTES: usize = 256 << 10;
const HEAD_BYTES: usize = MAX_CAPTURED_BYTES / 4;
const TAIL_BYTES: usize = MAX_CAPTURED_BYTES - HEAD_BYTES;

/// How much of each stream the gate reads. It is not stored.
const MAX_GATE_BYTES: usize = 32 << 20;

/// Text that a redraw or a redaction may still change is held back up to this length.
const MAX_HELD_BYTES: usize = 32 << 10;

/// Matches the control characters other than tabs and line ends.
static CONTROL_CHARACTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[[:cntrl:]&&[^\t\r\n]]").expect("it is valid"));

/// Matches the first line of a private key. Redaction recognises a key only as a whole, so a key
/// that has begun is held back until it ends.
static PRIVATE_KEY_START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----").expect("it is valid")
});

// A `Stream` names one of a command's two output streams. Its discriminant is stored in the
// `outputs` table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    #[default]
    Stdout,
    Stderr,
}

impl Stream {
    /// Writes bytes, at once, to this stream of Workgate's own process.
    pub fn print(self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Stdout => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Self::Stderr => io::stderr().write_all(bytes),
        }
    }
}

/// An `OutputBuffer` collects one stream while the command runs. It strips terminal escapes, keeps
/// only the last version of a line that is redrawn, and redacts secrets.
#[derive(Default)]
pub struct OutputBuffer {
    /// The secrets that are known by their values, longest first.
    secrets: Vec<String>,
    escapes: StripBytes,
    /// The newest text, which a redraw or a redaction may still change.
    held: Vec<u8>,
    /// Whether a carriage return came last. The next byte tells whether it ends the line or redraws
    /// it.
    has_pending_return: bool,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The number of bytes that were dropped between `head` and `tail`.
    dropped: usize,
    /// All finished text, for the gate, unless that has grown too long.
    whole: Option<Vec<u8>>,
}

/// A `CapturedOutput` is the start and the end of a stream. If nothing was dropped, `head` holds
/// all of it. Offsets into the stream count the dropped bytes too.
#[derive(Clone, Debug, Default)]
pub struct CapturedOutput {
    pub head: String,
    /// The number of bytes that were dropped between `head` and `tail`.
    pub dropped: usize,
    pub tail: String,
}

impl OutputBuffer {
    pub fn new(secrets: &[String], audience: Audience) -> Self {
        let whole = (audience == Audience::Gate).then(Vec::new);
        Self { secrets: secrets.to_vec(), whole, ..Self::default() }
    }

    /// Adds the bytes of one read, which may end in the middle of a line, an escape or a secret.
    pub fn push(&mut self, bytes: &[u8]) {
        // Most output is plain lines, which need not go through the parser byte by byte.
        let mut escapes = std::mem::take(&mut self.escapes);
        let is_plain = escapes == StripBytes::default() && !CONTROL_CHARACTER.is_match(bytes);
        let last_line_end = bytes.rfind_byte(b'\n').filter(|_| is_plain);
        let (plain, rest) = bytes.split_at(last_line_end.unwrap_or(0));

        for text in [plain].into_iter().chain(escapes.strip_next(rest)) {
            for (index, part) in text.split_str("\r").enumerate() {
                self.has_pending_return |= index > 0;
                if !part.is_empty()
                    && std::mem::take(&mut self.has_pending_return)
                    && part[0] != b'\n'
                {
                    self.held.truncate(self.held.rfind_byte(b'\n').map_or(0, |end| end + 1));
                }
                self.held.extend_from_slice(part);
            }
        }
        self.escapes = escapes;

        let end_of_lines = self.held.rfind_byte(b'\n').map_or(0, |end| end + 1);
        let key = PRIVATE_KEY_START.find_iter(&self.held).last().map(|found| found.start());
        let open_key = key.filter(|start| !self.held[*start..].contains_str("-----END "));
        let mut ready = open_key.map_or(end_of_lines, |start| start.min(end_of_lines));
        if self.held.len() - ready > MAX_HELD_BYTES {
            // Too much is held. Release it up to a gap between words if there is one near the end,
            // so that no secret is cut in two.
            let last_space =
                self.held.rfind_byteset(b" \n").filter(|at| self.held.len() - at < 4096);
            ready = last_space.unwrap_or(self.held.len());
        }
        let rest = self.held.split_off(ready);
        let ready = std::mem::replace(&mut self.held, rest);
        self.keep(&self.redact(&ready));
    }

    /// Returns the output so far. That includes the unfinished last line, which may be a prompt.
    pub fn captured(&self) -> CapturedOutput {
        let (front, back) = self.tail.as_slices();
        let mut tail = [front, back, &self.redact(&self.held)].concat();
        if self.dropped == 0 {
            let head = [&self.head[..], &tail].concat().to_str_lossy().into_owned();
            return CapturedOutput { head, ..CapturedOutput::default() };
        }

        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
        CapturedOutput {
            head: self.head.to_str_lossy().into_owned(),
            dropped: self.dropped + excess,
            tail: tail.to_str_lossy().into_owned(),
        }
    }

    /// Like [`Self::captured`], with nothing dropped if the whole text has been kept.
    pub fn captured_at_length(&self) -> CapturedOutput {
        let Some(whole) = &self.whole else { return self.captured() };
        let head = [whole, &*self.redact(&self.held)].concat().to_str_lossy().into_owned();
        CapturedOutput { head, ..CapturedOutput::default() }
    }

    fn redact<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let mut text = redact_bytes(text);
        for secret in &self.secrets {
            if text.contains_str(secret) {
                text = text.replace(secret, MASK).into();
            }
        }
        text
    }

    /// Appends finished text to the head while that has room, and the rest to the tail.
    fn keep(&mut self, text: &[u8]) {
        self.whole.take_if(|whole| whole.len() + text.len() > MAX_GATE_BYTES);
        if let Some(whole) = &mut self.whole {
            whole.extend(text);
        }

        let (for_head, rest) = text.split_at(text.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(for_head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess;
    }
}

impl CapturedOutput {
    /// Returns the length of the whole stream, including the dropped bytes.
    pub fn len(&self) -> usize {
        self.head.len() + self.dropped + self.tail.len()
    }

    /// Returns the offset at which the text really begins, and the unbroken text from there on. An
    /// `offset` in the dropped part moves to the start of the tail.
    pub fn text_from(&self, offset: usize) -> (usize, &str) {
        let (base, text) = if offset < self.head.len() || self.tail.is_empty() {
            (0, &self.head)
        } else {
            (self.head.len() + self.dropped, &self.tail)
        };
        let start = text.ceil_char_boundary(offset.saturating_sub(base));
        (base + start, &text[start..])
    }

    /// Returns everything from `offset` on, with the dropped part marked as omitted.
    pub fn excerpt_from(&self, offset: usize) -> Excerpt {
        let mut excerpt = Excerpt::default();
        let mut position = offset.min(self.len());
        while position < self.len() {
            let (start, text) = self.text_from(position);
            excerpt.omit(start.saturating_sub(position));
            excerpt.add(text);
            position = (start + text.len()).max(position + 1);
        }
        excerpt
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the output when it arrives whole, and when it is cut in two at every position.
    fn check(output: &str, expected: &str) {
        for cut in 0..=output.len() {
            let mut capture = OutputBuffer::default();
            capture.push(&output.as_bytes()[..cut]);
            capture.push(&output.as_bytes()[cut..]);
            assert_eq!(capture.captured().head, expected, "cut at {cut}");
        }
    }

    #[test]
    fn escapes_and_redraws_are_gone_wherever_a_read_ends() {
        check("1/3\r2/3\r3/3\n\x1b[31mbad\x1b[0m\r\n", "3/3\nbad\n");
        check("\x1b]0;title\x07héllo 日本\nName? ", "héllo 日本\nName? ");
        check("50%\r100%\r", "100%");
    }

    #[test]
    fn a_secret_is_redacted_wherever_a_read_ends() {
        check("API_TOKEN=abcd1234\nok\n", "API_TOKEN=[REDACTED]\nok\n");
        let [begin, end] = ["BEGIN", "END"].map(|mark| format!("-----{mark} PRIVATE KEY-----\n"));
        check(&format!("{begin}AAAA\nBBBB\n{end}"), &format!("{begin}[REDACTED]\n{end}"));
    }

    #[test]
    fn a_long_stream_keeps_its_start_and_end_and_counts_the_rest() {
        let mut capture = OutputBuffer::default();
        capture.push(b"FIRST\n");
        (0..100).for_each(|_| capture.push(&[b'x'; 10_000]));
        capture.push(b"\nLAST");

        let captured = capture.captured();
        assert!(captured.head.starts_with("FIRST\n") && captured.tail.ends_with("x\nLAST"));
        assert_eq!(
            (captured.len(), captured.len() - captured.dropped),
            (1_000_011, MAX_CAPTURED_BYTES)
        );
    }
}
