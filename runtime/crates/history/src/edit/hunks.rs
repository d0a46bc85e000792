//! Finds where the hunks of a diff belong in a text, and applies them. A hunk that fits two places
//! equally well is refused, since a guess could edit the wrong one.

use std::ops::Range;

use bstr::ByteSlice;
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::text::{BOM, Text};
use workgate_workspace::{ByteEdit, line_ending_at, splice};

use super::indents::IndentMap;
use super::line_table::LineTable;
use super::nearest;

/// One block of a diff: the lines that it changes, the lines around them, and hints on where in the
/// file they are. Its *old lines* are the context and the removed lines.
#[derive(Clone, Debug, Default)]
pub struct Hunk {
    /// The number of lines in the old file that precede the hunk, if the diff says.
    pub(crate) stated_start: Option<usize>,
    /// Lines of the file that lead to the hunk, outermost first, such as the first line of a class
    /// and then that of a method.
    pub(crate) anchors: Vec<String>,
    /// Whether the diff says that the hunk is at the end of the file.
    pub(crate) ends_the_file: bool,
    pub lines: Vec<HunkLine>,
}

/// One line in the body of a hunk.
#[derive(Clone, Debug)]
pub struct HunkLine {
    pub sign: Sign,
    /// The text after the sign. It has its line end, unless the diff says that the file has none.
    pub text: String,
}

/// The meaning of the space, `-` or `+` that begins a line of a hunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Context,
    Removed,
    Added,
}

/// How closely a hunk's old lines have to agree with the file's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strictness {
    IgnoreLineEnds,
    IgnoreWhiteSpace,
}

/// The text that the hunks apply to, split into lines.
struct FileLines<'a> {
    body: &'a [u8],
    /// The lines, each with its line end.
    lines: &'a [&'a [u8]],
    table: LineTable<'a>,
    /// The offset at which each line begins, followed by the length of the text.
    offsets: Vec<usize>,
}

/// Applies the hunks, all of which refer to the text as it was before any of them. Returns a remark
/// if some hunk matched only when white space was ignored.
pub(super) fn apply(
    text: &mut Text,
    hunks: &[Hunk],
    context: &CallContext,
) -> Result<Option<String>> {
    // Git sees a BOM as part of the first line, and its diffs can add or remove one.
    let mut old_lines = hunks.iter().flat_map(|hunk| hunk.old_lines());
    if text.format.has_bom && old_lines.any(|line| line.starts_with(BOM.as_bytes())) {
        text.format.has_bom = false;
        text.body.splice(..0, BOM.bytes());
    }

    let lines: Vec<_> = text.body.lines_with_terminator().collect();
    let file = FileLines::new(&text.body, &lines);
    let mut placed: Vec<(Range<usize>, &Hunk)> = Vec::new();
    let mut loose_line_numbers = Vec::new();
    for (number, hunk) in (1..).zip(hunks) {
        context.check()?;
        for line in hunk.added_lines() {
            text.check_new_text(line)?;
        }

        let previous_end = placed.last().map_or(0, |(range, _)| range.end);
        let (start, strictness) = file.locate(hunk, previous_end, &format!("hunk {number}"))?;
        placed.push((start..start + hunk.old_lines().count(), hunk));
        if strictness == Strictness::IgnoreWhiteSpace {
            loose_line_numbers.push(start + 1);
        }
    }

    let mut edits: Vec<_> =
        placed.into_iter().map(|(place, hunk)| file.byte_edit(place, hunk)).collect();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    if edits.windows(2).any(|pair| pair[0].range.end > pair[1].range.start) {
        return Err(Error::invalid("two hunks change the same lines", "Join them into one hunk."));
    }
    text.body = splice(&text.body, edits);

    if loose_line_numbers.is_empty() {
        return Ok(None);
    }
    let lines = wording::list_at_most(loose_line_numbers, 10);
    Ok(Some(format!("loose match, ignoring white space, at line {lines}")))
}

impl Hunk {
    /// Returns the text that the hunk leaves: its context and its added lines.
    pub fn new_text(&self) -> String {
        let kept = self.lines.iter().filter(|line| line.sign != Sign::Removed);
        kept.map(|line| line.text.as_str()).collect()
    }

    pub(super) fn added_lines(&self) -> impl Iterator<Item = &[u8]> {
        let added = self.lines.iter().filter(|line| line.sign == Sign::Added);
        added.map(|line| line.text.as_bytes())
    }

    pub(super) fn old_lines(&self) -> impl Iterator<Item = &[u8]> {
        let old = self.lines.iter().filter(|line| line.sign != Sign::Added);
        old.map(|line| line.text.as_bytes())
    }
}

impl Strictness {
    fn lines_match(self, a: &[u8], b: &[u8]) -> bool {
        match self {
            Self::IgnoreLineEnds => without_ending(a) == without_ending(b),
            Self::IgnoreWhiteSpace => {
                a.fields_with(char::is_whitespace).eq(b.fields_with(char::is_whitespace))
            }
        }
    }
}

impl<'a> FileLines<'a> {
    fn new(body: &'a [u8], lines: &'a [&'a [u8]]) -> Self {
        let mut offsets = vec![0];
        let mut end = 0;
        for line in lines {
            end += line.len();
            offsets.push(end);
        }
        Self { body, lines, table: LineTable::new(lines), offsets }
    }

    /// Returns the index of the line at which the hunk's old lines begin, and how closely they
    /// match there. `previous_end` is the index of the line after the previous hunk, and `name` is
    /// what errors call this hunk.
    fn locate(&self, hunk: &Hunk, previous_end: usize, name: &str) -> Result<(usize, Strictness)> {
        let line_count = self.lines.len();
        let old: Vec<&[u8]> = hunk.old_lines().collect();
        let block = self.block_under(&hunk.anchors, name)?;
        if old.is_empty() {
            return Ok((self.insertion_point(hunk, block.start), Strictness::IgnoreLineEnds));
        }

        for strictness in [Strictness::IgnoreLineEnds, Strictness::IgnoreWhiteSpace] {
            let fits = |start: &usize| self.has_lines_at(*start, &old, strictness);

            // A place that the diff names is taken even if the hunk also fits elsewhere.
            let at_the_end = hunk.ends_the_file.then(|| line_count.saturating_sub(old.len()));
            if let Some(start) = hunk.stated_start.filter(fits).or_else(|| at_the_end.filter(fits))
            {
                return Ok((start, strictness));
            }

            // Hunks usually come in order, and within their anchor's block. The search widens from
            // there: first past the end of the block, and then back before the previous hunk.
            let from = block.start.max(previous_end);
            for region in [from..block.end, from..line_count, block.start..line_count] {
                let starts: Vec<usize> =
                    self.table.possible_starts(&old, region).filter(fits).collect();
                match starts[..] {
                    [] => {}
                    [start] => return Ok((start, strictness)),
                    _ => return Err(ambiguous(name, &starts)),
                }
            }
        }
        Err(nearest::no_match(&format!("the text of {name}"), self.body, &old.concat()))
    }

    /// Returns the index of the line before which a hunk without old lines is inserted.
    fn insertion_point(&self, hunk: &Hunk, anchor_line: usize) -> usize {
        let start = match hunk.stated_start {
            Some(start) => start,
            None if !hunk.anchors.is_empty() && !hunk.ends_the_file => anchor_line + 1,
            None => self.lines.len(),
        };
        start.min(self.lines.len())
    }

    fn has_lines_at(&self, start: usize, expected: &[&[u8]], strictness: Strictness) -> bool {
        let actual = self.lines.get(start..).and_then(|rest| rest.get(..expected.len()));
        actual.is_some_and(|actual| {
            actual.iter().zip(expected).all(|(a, b)| strictness.lines_match(a, b))
        })
    }

    /// Returns the range of the last anchor's line and the lines that are indented under it.
    /// Without anchors, that is the whole file.
    fn block_under(&self, anchors: &[String], name: &str) -> Result<Range<usize>> {
        let mut block = 0..self.lines.len();
        for anchor in anchors {
            let anchor = anchor.trim().as_bytes();
            let found = self.table.find_anchor(anchor, block.clone());
            let further_on = || self.table.find_anchor(anchor, block.start..self.lines.len());
            let Some((first, last)) = found.or_else(further_on) else {
                let subject = format!("the @@ line of {name}");
                return Err(nearest::no_match(&subject, self.body, anchor));
            };

            // If the anchor matches several lines, the range spans all of their blocks, and the
            // hunk's text has to decide.
            block = first..self.table.end_of_block(last);
        }
        Ok(block)
    }

    /// Turns a hunk whose old lines matched the lines at `place` into an edit of bytes.
    fn byte_edit(&self, place: Range<usize>, hunk: &Hunk) -> ByteEdit {
        let new_bytes = self.new_bytes(&place, hunk);

        // Neighbouring hunks may share context, so the edit leaves out the context at both ends.
        let is_context = |line: &&HunkLine| line.sign == Sign::Context;
        let leading_lines = hunk.lines.iter().take_while(is_context).count().min(place.len());
        let trailing_lines =
            hunk.lines.iter().rev().take_while(is_context).count().min(place.len() - leading_lines);

        let start = self.offsets[place.start];
        let end = self.offsets[place.end];
        let leading_bytes =
            (self.offsets[place.start + leading_lines] - start).min(new_bytes.len());
        let trailing_bytes = end - self.offsets[place.end - trailing_lines];
        ByteEdit {
            range: start + leading_bytes..end - trailing_bytes,
            replacement: new_bytes[leading_bytes..new_bytes.len() - trailing_bytes].to_vec(),
        }
    }

    /// Returns the bytes that the lines at `place` become, context included.
    fn new_bytes(&self, place: &Range<usize>, hunk: &Hunk) -> Vec<u8> {
        let ending = line_ending_at(self.body, self.offsets[place.start]).as_bytes();
        // A missing final newline stays missing, unless the diff shows that it knows of it.
        let stays_unterminated = place.end == self.lines.len()
            && is_unterminated(self.body)
            && !hunk.old_lines().any(is_unterminated);

        let mut bytes = Vec::new();
        if place.is_empty() && stays_unterminated {
            // The hunk appends to the file, whose last line has to be ended first.
            bytes.extend(ending);
        }
        for line in new_lines(hunk, &self.lines[place.clone()], ending) {
            if is_unterminated(&bytes) {
                bytes.extend(ending);
            }
            bytes.extend(line);
        }
        if stays_unterminated {
            bytes.truncate(without_ending(&bytes).len());
        }
        bytes
    }
}

/// Returns the lines that a hunk makes of the file's lines `matched`. Context keeps the file's own
/// bytes, and added lines are adapted to the file's indentation and to its line `ending`.
fn new_lines(hunk: &Hunk, matched: &[&[u8]], ending: &[u8]) -> Vec<Vec<u8>> {
    // If the diff has exactly the file's line ends, those of its added lines are meant too.
    let has_exact_line_ends = hunk.old_lines().eq(matched.iter().copied())
        && matched.iter().any(|line| line.ends_with(b"\n"));
    let indents = IndentMap::between(hunk, matched);

    let mut file_lines = matched.iter();
    let mut lines = Vec::new();
    for line in &hunk.lines {
        match line.sign {
            Sign::Removed => {
                file_lines.next();
            }
            Sign::Context => {
                if let Some(kept) = file_lines.next() {
                    lines.push(kept.to_vec());
                }
            }
            Sign::Added => {
                let added = indents.translate(line.text.as_bytes());
                let ends_with_bare_lf = added.ends_with(b"\n") && !added.ends_with(b"\r\n");
                if ends_with_bare_lf && !has_exact_line_ends {
                    lines.push([without_ending(&added), ending].concat());
                } else {
                    lines.push(added.into_owned());
                }
            }
        }
    }
    lines
}

/// Whether the text ends in a line that has no line end.
fn is_unterminated(text: &[u8]) -> bool {
    !text.is_empty() && !text.ends_with(b"\n")
}

fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn ambiguous(name: &str, starts: &[usize]) -> Error {
    let lines = wording::list_at_most(starts.iter().map(|start| start + 1), 10);
    Error::new(
        Code::Ambiguous,
        format!("{name} fits {} times, at lines {lines}", starts.len()),
        "Add lines of context until it fits once, or give its exact line number in the @@ line.",
    )
}
