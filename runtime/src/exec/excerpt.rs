//! Represents parts of a command's output, with an exact count of the bytes that lie between them.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;

/// An `Excerpt` is a text with gaps. It is displayed and serialised as one string, in which each
/// gap is a line that says how many bytes were omitted.
#[derive(Clone, Debug, Default)]
pub struct Excerpt(Vec<Piece>);

/// A `Piece` is either text that is shown, or the length in bytes of a gap.
#[derive(Clone, Debug)]
enum Piece {
    Text(String),
    Omitted(usize),
}

impl Excerpt {
    pub fn add(&mut self, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(Piece::Text(last)) => last.push_str(text),
            _ => self.0.push(Piece::Text(text.to_owned())),
        }
    }

    pub fn omit(&mut self, bytes: usize) {
        match self.0.last_mut() {
            _ if bytes == 0 => {}
            Some(Piece::Omitted(last)) => *last += bytes,
            _ => self.0.push(Piece::Omitted(bytes)),
        }
    }

    /// Returns the number of bytes that are shown.
    pub fn len(&self) -> usize {
        self.texts().map(str::len).sum()
    }

    pub fn is_whole(&self) -> bool {
        self.0.iter().all(|piece| matches!(piece, Piece::Text(_)))
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Text(text) => Some(text.as_str()),
            Piece::Omitted(_) => None,
        })
    }

    /// Returns an excerpt with only the lines for which `is_kept` holds. `is_kept` is given each
    /// line's number, counted from 0.
    pub fn select(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let mut selected = Self::default();
        let mut numbers = 0..;
        for piece in &self.0 {
            match piece {
                Piece::Omitted(bytes) => selected.omit(*bytes),
                Piece::Text(text) => {
                    for (line, number) in text.split_inclusive('\n').zip(&mut numbers) {
                        if is_kept(number) { selected.add(line) } else { selected.omit(line.len()) }
                    }
                }
            }
        }
        selected
    }

    /// Omits the middle until at most `max_bytes` are shown, cutting between lines where it can.
    /// `start_share` is the percentage of those bytes that comes from the start.
    pub fn shorten(&mut self, max_bytes: usize, start_share: usize) {
        let length = self.len();
        if length <= max_bytes {
            return;
        }
        let start = max_bytes * start_share / 100;
        let gap = start..length - (max_bytes - start);
        let mut seen = 0;

        for piece in std::mem::take(&mut self.0) {
            let text = match piece {
                Piece::Text(text) => text,
                Piece::Omitted(bytes) => {
                    self.omit(bytes);
                    continue;
                }
            };
            let mut from = text.floor_char_boundary(gap.start.saturating_sub(seen));
            let mut to = text.ceil_char_boundary(gap.end.saturating_sub(seen));
            if from < to {
                from = text[..from].rfind('\n').map_or(from, |end| end + 1);
                let next_line =
                    memchr::memchr(b'\n', &text.as_bytes()[to - 1..]).map(|end| to + end);
                to = next_line.filter(|next| *next < text.len()).unwrap_or(to);
            }
            self.add(&text[..from]);
            self.omit(to - from);
            self.add(&text[to..]);
            seen += text.len();
        }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut is_at_line_start = true;
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => {
                    is_at_line_start = text.ends_with('\n');
                    out.write_str(text)?;
                }
                Piece::Omitted(bytes) => {
                    let line_break = if is_at_line_start { "" } else { "\n" };
                    writeln!(out, "{line_break}[… {bytes} bytes omitted]")?;
                }
            }
        }
        Ok(())
    }
}

impl serde::Serialize for Excerpt {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl JsonSchema for Excerpt {
    fn schema_name() -> Cow<'static, str> {
        "Excerpt".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_twice_still_counts_every_omitted_byte() {
        let mut excerpt = Excerpt::default();
        excerpt.add("one\ntwo\nthree\nfour\nfive\nsix\n");
        excerpt.shorten(20, 50);
        excerpt.shorten(10, 50);
        assert_eq!(excerpt.to_string(), "one\n[… 20 bytes omitted]\nsix\n");
    }
}
