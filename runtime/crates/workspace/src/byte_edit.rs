//! Applies edits to a text's bytes. Whatever lies outside an edit stays exactly as it was.

use std::ops::Range;

use bstr::ByteSlice;

/// An edit is a range of a text's bytes, and the bytes that take its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ByteEdit {
    pub range: Range<usize>,
    pub replacement: Vec<u8>,
}

/// Applies the edits to `body`. They must be in order, and must not overlap.
pub fn splice(body: &[u8], edits: impl IntoIterator<Item = ByteEdit>) -> Vec<u8> {
    let mut spliced = Vec::with_capacity(body.len());
    let mut copied_up_to = 0;
    for edit in edits {
        spliced.extend(&body[copied_up_to..edit.range.start]);
        spliced.extend(edit.replacement);
        copied_up_to = edit.range.end;
    }
    spliced.extend(&body[copied_up_to..]);
    spliced
}

/// Returns the line ending of the line at `offset`. A last line that has no ending takes that of
/// the line before it.
pub fn line_ending_at(body: &[u8], offset: usize) -> &'static str {
    let next_newline = body[offset..].find_byte(b'\n').map(|distance| offset + distance);
    match next_newline.or_else(|| body.rfind_byte(b'\n')) {
        Some(end) if body[..end].ends_with(b"\r") => "\r\n",
        _ => "\n",
    }
}
