//! Shortens a long line to the part that a result quotes.

use bstr::ByteSlice;
use workgate_base::wording;

const MAX_EXCERPT_BYTES: usize = 240;
/// The excerpt of a long line begins this many bytes before the point of interest.
const LEAD_IN_BYTES: usize = 60;
/// A character takes at most this many bytes in UTF-8.
const MAX_CHARACTER_BYTES: usize = 4;

/// Returns a line of source as results quote it: trimmed, and if the line is long, only the part
/// near `column`, which counts characters from 1.
pub fn line_around(line: &str, column: u32) -> String {
    let characters_before = column.saturating_sub(1) as usize;
    let focus = line.char_indices().nth(characters_before).map_or(0, |(offset, _)| offset);
    line_excerpt(line.as_bytes(), focus).trim().to_owned()
}

/// Returns the line without its ending, or for a long line the part around the byte at `focus`.
pub(super) fn line_excerpt(line: &[u8], focus: usize) -> String {
    let line = line.trim_end_with(|character| character == '\n' || character == '\r');
    let is_long = line.len() > MAX_EXCERPT_BYTES;
    let mut start = if is_long { focus.saturating_sub(LEAD_IN_BYTES) } else { 0 };

    // The excerpt must not begin in the middle of a character.
    let is_continuation = |byte: &u8| byte & 0xc0 == 0x80;
    while start > 0 && line.get(start).is_none_or(is_continuation) {
        start -= 1;
    }

    // A little more than fits is taken, so that `shorten` sees that the line goes on.
    let end = line.len().min(start + MAX_EXCERPT_BYTES + MAX_CHARACTER_BYTES);
    let part = line[start..end].to_str_lossy();
    let ellipsis = if start > 0 { "…" } else { "" };
    format!("{ellipsis}{}", wording::shorten(&part, MAX_EXCERPT_BYTES))
}
