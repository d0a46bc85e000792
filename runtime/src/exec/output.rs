//! One stream of a command's output: cleaned and redacted as it arrives, with its start and its
//! end kept, in memory that does not grow.

use std::collections::VecDeque;
use std::sync::LazyLock;

use anstream::adapter::StripBytes;
use bstr::ByteSlice;
use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use workgate_base::redact::redact_bytes;

use super::Excerpt;

pub const KEPT_BYTES: usize = 256 << 10;
const HEAD_BYTES: usize = KEPT_BYTES / 4;
const TAIL_BYTES: usize = KEPT_BYTES - HEAD_BYTES;

/// Text that a redraw or a redaction may still change is held back up to this length.
const LONGEST_HELD: usize = 32 << 10;

static CONTROL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[[:cntrl:]&&[^\t\r\n]]").expect("it is valid"));

/// A private key is recognised only as a whole, so one that has begun is held until it ends.
static OPEN_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----").expect("it is valid")
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    #[default]
    Stdout,
    Stderr,
}

#[derive(Default)]
pub struct Capture {
    escapes: StripBytes,
    held: Vec<u8>,
    /// A carriage return has come, and the next byte tells whether it ends the line or redraws it.
    has_returned: bool,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

/// What is kept of a stream. Offsets count the dropped bytes too.
#[derive(Clone, Debug, Default)]
pub struct Kept {
    pub head: String,
    pub dropped: usize,
    pub tail: String,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        // Most output is plain lines, which need not go through the parser byte by byte.
        let mut escapes = std::mem::take(&mut self.escapes);
        let is_plain = escapes == StripBytes::default() && !CONTROL.is_match(bytes);
        let last_line_end = bytes.rfind_byte(b'\n').filter(|_| is_plain);
        let (plain, rest) = bytes.split_at(last_line_end.unwrap_or(0));

        for text in [plain].into_iter().chain(escapes.strip_next(rest)) {
            for (index, part) in text.split_str("\r").enumerate() {
                self.has_returned |= index > 0;
                if !part.is_empty() && std::mem::take(&mut self.has_returned) && part[0] != b'\n' {
                    self.held.truncate(self.held.rfind_byte(b'\n').map_or(0, |end| end + 1));
                }
                self.held.extend_from_slice(part);
            }
        }
        self.escapes = escapes;

        let lines = self.held.rfind_byte(b'\n').map_or(0, |end| end + 1);
        let key = OPEN_KEY.find_iter(&self.held).last().map(|found| found.start());
        let open_key = key.filter(|start| !self.held[*start..].contains_str("-----END "));
        let mut ready = open_key.map_or(lines, |start| start.min(lines));
        if self.held.len() - ready > LONGEST_HELD {
            // Between words if it can be, so that no secret is cut in two.
            let last_space =
                self.held.rfind_byteset(b" \n").filter(|at| self.held.len() - at < 4096);
            ready = last_space.unwrap_or(self.held.len());
        }
        let rest = self.held.split_off(ready);
        let ready = std::mem::replace(&mut self.held, rest);
        self.keep(&redact_bytes(&ready));
    }

    /// With the unfinished last line, which may be a prompt.
    pub fn kept(&self) -> Kept {
        let (front, back) = self.tail.as_slices();
        let mut tail = [front, back, &redact_bytes(&self.held)].concat();
        if self.dropped == 0 {
            let head = [&self.head[..], &tail].concat().to_str_lossy().into_owned();
            return Kept { head, ..Kept::default() };
        }

        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
        Kept {
            head: self.head.to_str_lossy().into_owned(),
            dropped: self.dropped + excess,
            tail: tail.to_str_lossy().into_owned(),
        }
    }

    fn keep(&mut self, text: &[u8]) {
        let (for_head, rest) = text.split_at(text.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(for_head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess;
    }
}

impl Kept {
    pub fn len(&self) -> usize {
        self.head.len() + self.dropped + self.tail.len()
    }

    /// The unbroken text from `offset` on, and the offset at which it really begins: one in the
    /// dropped part moves to the end of that.
    pub fn run_from(&self, offset: usize) -> (usize, &str) {
        let (base, text) = match offset < self.head.len() || self.tail.is_empty() {
            true => (0, &self.head),
            false => (self.head.len() + self.dropped, &self.tail),
        };
        let start = text.ceil_char_boundary(offset.saturating_sub(base));
        (base + start, &text[start..])
    }

    pub fn excerpt_from(&self, offset: usize) -> Excerpt {
        let mut excerpt = Excerpt::default();
        let mut position = offset.min(self.len());
        while position < self.len() {
            let (start, text) = self.run_from(position);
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

    /// Whole, and cut in two at every place.
    fn check(output: &str, expected: &str) {
        for cut in 0..=output.len() {
            let mut capture = Capture::default();
            capture.push(&output.as_bytes()[..cut]);
            capture.push(&output.as_bytes()[cut..]);
            assert_eq!(capture.kept().head, expected, "cut at {cut}");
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
        let mut capture = Capture::default();
        capture.push(b"FIRST\n");
        (0..100).for_each(|_| capture.push(&[b'x'; 10_000]));
        capture.push(b"\nLAST");

        let kept = capture.kept();
        assert!(kept.head.starts_with("FIRST\n") && kept.tail.ends_with("x\nLAST"));
        assert_eq!((kept.len(), kept.len() - kept.dropped), (1_000_011, KEPT_BYTES));
    }
}
