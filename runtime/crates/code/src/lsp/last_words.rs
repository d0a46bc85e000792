//! Keeps the end of what a server has said outside of its answers, to explain why it stopped.

use std::io::{self, Read};
use std::sync::Arc;

use parking_lot::Mutex;

const MAX_BYTES: usize = 600;

/// The last words are those on standard error, in logged errors, and in output that is no message.
#[derive(Clone, Default)]
pub(super) struct LastWords(Arc<Mutex<String>>);

/// This is a server's standard output. If that does not begin as the protocol's messages do, it is
/// taken for last words, as when a program prints its usage.
pub(super) struct WatchedOutput<R> {
    output: R,
    last_words: LastWords,
    has_begun: bool,
}

impl LastWords {
    pub(super) fn add(&self, text: &str) {
        let mut words = self.0.lock();
        words.push_str(text);

        // The frames of a stack trace would push out the message that stands above them.
        let is_frame = |line: &str| line.ends_with('\n') && line.trim_start().starts_with("at ");
        *words = words.split_inclusive('\n').filter(|line| !is_frame(line)).collect();

        let keep_from = words.floor_char_boundary(words.len().saturating_sub(MAX_BYTES));
        words.drain(..keep_from);
    }

    /// Reads a stream until it closes.
    pub(super) fn add_all(&self, mut stream: impl Read) {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = stream.read(&mut buffer) {
            self.add(&String::from_utf8_lossy(&buffer[..length]));
        }
    }

    pub(super) fn watch<R>(&self, output: R) -> WatchedOutput<R> {
        WatchedOutput { output, last_words: self.clone(), has_begun: false }
    }

    pub(super) fn text(&self) -> String {
        self.0.lock().trim().to_owned()
    }
}

impl<R: Read> Read for WatchedOutput<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.output.read(buffer)?;
        if !std::mem::replace(&mut self.has_begun, true)
            && !buffer[..length].starts_with(b"Content-")
        {
            self.last_words.add(&String::from_utf8_lossy(&buffer[..length]));
        }
        Ok(length)
    }
}
