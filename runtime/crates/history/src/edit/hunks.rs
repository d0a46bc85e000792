//! Finds where the hunks of a diff belong, and applies them. It never guesses between two places.

use std::ops::Range;

use bstr::ByteSlice;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::text::{BOM, Text};
use workgate_workspace::{ByteEdit, line_ending_at, splice};

use super::indents::Indents;
use super::nearest;

#[derive(Clone, Debug, Default)]
pub struct Hunk {
    /// How many lines of the old file precede it, if the diff says.
    pub stated_start: Option<usize>,
    /// Lines that lead to it, outermost first, such as a class's and then a method's first line.
    pub anchors: Vec<String>,
    pub ends_the_file: bool,
    /// Each with its line end, unless the diff says that the file has none there.
    pub lines: Vec<(Sign, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Context,
    Removed,
    Added,
}

/// How closely a hunk's old lines have to agree with the file's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strictness {
    ButForLineEnds,
    ButForWhiteSpace,
}

struct File<'a> {
    body: &'a [u8],
    lines: Vec<&'a [u8]>,
    /// Where each line begins, and then where the text ends.
    offsets: Vec<usize>,
}

/// All hunks refer to the text as it is before any of them.
pub fn apply(text: &mut Text, hunks: &[Hunk]) -> Result<Option<String>> {
    // Git sees a BOM as part of the first line, and its diffs can add or remove one.
    let mut lines = hunks.iter().flat_map(|hunk| &hunk.lines);
    if text.form.has_bom && lines.any(|(sign, line)| *sign != Sign::Added && line.starts_with(BOM))
    {
        text.form.has_bom = false;
        text.body.splice(..0, BOM.bytes());
    }

    let file = File::new(&text.body);
    let mut placed: Vec<(Range<usize>, &Hunk)> = Vec::new();
    let mut loose = Vec::new();
    for (number, hunk) in (1..).zip(hunks) {
        hunk.added_lines().try_for_each(|line| text.accept(line))?;

        let previous_end = placed.last().map_or(0, |(range, _)| range.end);
        let (start, strictness) = file.locate(hunk, previous_end, &format!("hunk {number}"))?;
        placed.push((start..start + hunk.old_lines().count(), hunk));
        loose.extend((strictness == Strictness::ButForWhiteSpace).then_some(start + 1));
    }

    let mut edits: Vec<_> =
        placed.iter().map(|(lines, hunk)| file.edit(lines.clone(), hunk)).collect();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    if edits.windows(2).any(|pair| pair[0].range.end > pair[1].range.start) {
        return Err(Error::invalid("two hunks change the same lines", "Join them into one hunk."));
    }
    text.body = splice(&text.body, edits);

    let lines = wording::list(&loose);
    Ok((!loose.is_empty()).then(|| format!("loose match, ignoring white space, at line {lines}")))
}

impl Hunk {
    pub fn new_text(&self) -> String {
        let kept = self.lines.iter().filter(|(sign, _)| *sign != Sign::Removed);
        kept.map(|(_, line)| line.as_str()).collect()
    }

    pub(super) fn added_lines(&self) -> impl Iterator<Item = &[u8]> {
        let added = self.lines.iter().filter(|(sign, _)| *sign == Sign::Added);
        added.map(|(_, line)| line.as_bytes())
    }

    pub(super) fn old_lines(&self) -> impl Iterator<Item = &[u8]> {
        let old = self.lines.iter().filter(|(sign, _)| *sign != Sign::Added);
        old.map(|(_, line)| line.as_bytes())
    }
}

impl Strictness {
    fn equates(self, a: &[u8], b: &[u8]) -> bool {
        match self {
            Self::ButForLineEnds => without_ending(a) == without_ending(b),
            Self::ButForWhiteSpace => {
                a.fields_with(char::is_whitespace).eq(b.fields_with(char::is_whitespace))
            }
        }
    }
}

impl<'a> File<'a> {
    fn new(body: &'a [u8]) -> Self {
        let lines: Vec<_> = body.lines_with_terminator().collect();
        let ends = lines.iter().scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        let offsets = [0].into_iter().chain(ends).collect();
        Self { body, lines, offsets }
    }

    /// The line at which the hunk's old lines begin.
    fn locate(&self, hunk: &Hunk, previous_end: usize, name: &str) -> Result<(usize, Strictness)> {
        let old: Vec<&[u8]> = hunk.old_lines().collect();
        let block = self.block_under(&hunk.anchors, name)?;
        if old.is_empty() {
            let after_anchor =
                (!hunk.anchors.is_empty() && !hunk.ends_the_file).then_some(block.start + 1);
            let start = hunk.stated_start.or(after_anchor).unwrap_or(self.lines.len());
            return Ok((start.min(self.lines.len()), Strictness::ButForLineEnds));
        }

        for strictness in [Strictness::ButForLineEnds, Strictness::ButForWhiteSpace] {
            let fits = |start: &usize| {
                let lines = self.lines.get(*start..).and_then(|rest| rest.get(..old.len()));
                lines.is_some_and(|lines| {
                    lines.iter().zip(&old).all(|(a, b)| strictness.equates(a, b))
                })
            };
            let last = hunk.ends_the_file.then(|| self.lines.len().saturating_sub(old.len()));
            if let Some(start) = hunk.stated_start.into_iter().chain(last).find(fits) {
                return Ok((start, strictness));
            }

            // Hunks come in order, and an anchor's own block is closer than what follows it.
            let from = block.start.max(previous_end);
            for region in [from..block.end, from..self.lines.len(), block.start..self.lines.len()] {
                match region.filter(fits).collect::<Vec<_>>()[..] {
                    [] => {}
                    [start] => return Ok((start, strictness)),
                    ref starts => return Err(ambiguous(name, starts)),
                }
            }
        }
        Err(nearest::no_match(&format!("the text of {name}"), self.body, &old.concat()))
    }

    /// The last anchor's line with those indented under it; without anchors, the whole file.
    fn block_under(&self, anchors: &[String], name: &str) -> Result<Range<usize>> {
        let mut block = 0..self.lines.len();
        for anchor in anchors.iter().map(|anchor| anchor.trim().as_bytes()) {
            let find = |test: fn(&[u8], &[u8]) -> bool, region: Range<usize>| {
                let found: Vec<usize> =
                    region.filter(|&at| test(self.lines[at].trim(), anchor)).collect();
                (!found.is_empty()).then_some(found)
            };
            let regions = [block.clone(), block.start..self.lines.len()];
            let found = regions.into_iter().find_map(|region| {
                let begins_so = || find(<[u8]>::starts_with, region.clone());
                find(|line, anchor| line == anchor, region.clone()).or_else(begins_so)
            });
            let Some(found) = found else {
                return Err(nearest::no_match(
                    &format!("the @@ line of {name}"),
                    self.body,
                    anchor,
                ));
            };

            // An anchor that fits several lines narrows less, and the hunk's text has to decide.
            let last = found[found.len() - 1];
            let indent = |at: usize| self.lines[at].len() - self.lines[at].trim_start().len();
            let leaves =
                |at: &usize| !self.lines[*at].trim().is_empty() && indent(*at) <= indent(last);
            block = found[0]..(last + 1..self.lines.len()).find(leaves).unwrap_or(self.lines.len());
        }
        Ok(block)
    }

    /// The bytes that the hunk replaces, and with what. Context keeps the file's own bytes.
    fn edit(&self, place: Range<usize>, hunk: &Hunk) -> ByteEdit {
        let old = &self.lines[place.clone()];
        // A diff that has the file's very line ends also means those of its new lines.
        let is_exact = hunk.old_lines().eq(old.iter().copied())
            && old.iter().any(|line| line.ends_with(b"\n"));
        let ending = line_ending_at(self.body, self.offsets[place.start]).as_bytes();

        let mut old_lines = old.iter();
        let mut new: Vec<Vec<u8>> = Vec::new();
        let indents = Indents::between(hunk, old);
        for (sign, line) in &hunk.lines {
            let line = &*indents.translate(line.as_bytes());
            match sign {
                Sign::Removed => drop(old_lines.next()),
                Sign::Context => new.extend(old_lines.next().map(|kept| kept.to_vec())),
                Sign::Added if is_exact || line.ends_with(b"\r\n") || !line.ends_with(b"\n") => {
                    new.push(line.to_vec());
                }
                Sign::Added => new.push([without_ending(line), ending].concat()),
            }
        }

        // A missing final newline stays missing, unless the diff shows that it knows of it.
        let is_unterminated = |line: &[u8]| !line.is_empty() && !line.ends_with(b"\n");
        let stays_unterminated = place.end == self.lines.len()
            && is_unterminated(self.body)
            && !hunk.old_lines().any(is_unterminated);
        let mut bytes = Vec::new();
        if old.is_empty() && stays_unterminated {
            bytes.extend(ending);
        }
        for line in new {
            if is_unterminated(&bytes) {
                bytes.extend(ending);
            }
            bytes.extend(line);
        }
        if stays_unterminated {
            bytes.truncate(without_ending(&bytes).len());
        }

        // Neighbouring hunks may share context, so what stays as it is belongs to neither.
        let is_context = |(sign, _): &&(Sign, String)| *sign == Sign::Context;
        let leading = hunk.lines.iter().take_while(is_context).count().min(old.len());
        let trailing =
            hunk.lines.iter().rev().take_while(is_context).count().min(old.len() - leading);
        let (start, end) = (self.offsets[place.start], self.offsets[place.end]);
        let head = (self.offsets[place.start + leading] - start).min(bytes.len());
        let tail = end - self.offsets[place.end - trailing];
        ByteEdit {
            range: start + head..end - tail,
            replacement: bytes[head..bytes.len() - tail].to_vec(),
        }
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn ambiguous(name: &str, starts: &[usize]) -> Error {
    let lines = wording::some_of(starts.iter().map(|start| start + 1), 10);
    Error::new(
        Code::Ambiguous,
        format!("{name} fits {} times, at lines {lines}", starts.len()),
        "Add lines of context until it fits once, or give its exact line number in the @@ line.",
    )
}
