//! Takes a page of bytes out of a range of a text's lines, and holds no more in memory.

use std::io::{self, BufRead};
use std::ops::{Range, RangeInclusive};

use workgate_base::context::CallContext;

/// While lines are skipped, the call's deadline and cancellation are checked this often.
const LINES_BETWEEN_CHECKS: usize = 65_536;

/// This is a part of a text.
pub(super) struct Lines {
    pub text: String,
    /// The number of the line in which the part begins.
    pub start_line: usize,
    /// How many lines of the text come before the range that was asked for.
    pub lines_before_range: usize,
}

/// Reads the bytes at `page`, which count from the start of the first of the `lines`.
pub(super) fn read_lines(
    mut source: impl BufRead,
    lines: &RangeInclusive<usize>,
    page: &Range<usize>,
    context: &CallContext,
) -> io::Result<Lines> {
    let lines_before_range = skip_to_line(&mut source, *lines.start(), context)?;
    let lines_on_earlier_pages = skip_bytes(&mut source, page.start)?;
    let start_line = lines_before_range + lines_on_earlier_pages + 1;

    // Three more bytes are read, so that a character which is cut in two lies past the page.
    let mut page_source = source.take((page.len() as u64).saturating_add(3));
    let mut bytes = Vec::new();
    let mut line = start_line;
    while line <= *lines.end() && page_source.read_until(b'\n', &mut bytes)? > 0 {
        line += 1;
    }
    Ok(Lines { text: String::from_utf8_lossy(&bytes).into_owned(), start_line, lines_before_range })
}

/// Puts its number and a tab before each line.
pub(super) fn numbered(text: &str, start_line: usize) -> String {
    let lines = (start_line..).zip(text.split_inclusive('\n'));
    lines.map(|(number, line)| format!("{number}\t{line}")).collect()
}

/// Advances to the start of `line`, or to the end of a shorter text. Returns how many lines it
/// has skipped.
fn skip_to_line(
    source: &mut impl BufRead,
    line: usize,
    context: &CallContext,
) -> io::Result<usize> {
    let mut skipped: usize = 0;
    while skipped + 1 < line && source.skip_until(b'\n')? > 0 {
        skipped += 1;
        if skipped.is_multiple_of(LINES_BETWEEN_CHECKS) {
            context.check().map_err(io::Error::other)?;
        }
    }
    Ok(skipped)
}

/// Advances by `count` bytes. Returns how many newlines were among them.
fn skip_bytes(source: impl BufRead, count: usize) -> io::Result<usize> {
    let mut to_skip = source.take(count as u64);
    let mut newlines = 0;
    loop {
        let chunk = to_skip.fill_buf()?;
        if chunk.is_empty() {
            return Ok(newlines);
        }
        let length = chunk.len();
        newlines += memchr::memchr_iter(b'\n', chunk).count();
        to_skip.consume(length);
    }
}

/// Counts the lines of a text, including a last one that has no newline.
pub(super) fn count_lines(text: &str) -> usize {
    let newlines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    let has_unfinished_line = !text.is_empty() && !text.ends_with('\n');
    newlines + usize::from(has_unfinished_line)
}
