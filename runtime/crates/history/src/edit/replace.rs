//! Replaces text by splicing bytes, so that whatever is not edited stays as it was. A line end in
//! the search text matches any line end in the file.

use bstr::ByteSlice;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::text::{BOM, Text};
use workgate_workspace::{ByteEdit, line_ending_at, splice};

use super::{diff, nearest};

/// A copy of a text in which every CRLF has become LF. It can map its offsets back to the original.
struct NormalizedText {
    text: Vec<u8>,
    /// The offsets in `text` of the line ends that lost a CR, in ascending order.
    crlf_offsets: Vec<usize>,
}

/// Replaces the only match of `search`, or with `replace_all` every match. In the latter case it
/// returns a remark that says how many matches there were.
pub(super) fn replace(
    text: &mut Text,
    search: &str,
    replacement: &str,
    replace_all: bool,
) -> Result<Option<String>> {
    let search = without_bom(search, text);
    let replacement = without_bom(replacement, text);
    if search.is_empty() {
        let hint = "To insert, search for a neighbouring line and repeat it in `replacement`.";
        return Err(Error::invalid("`search` is empty", hint));
    }
    text.check_new_text(replacement)?;

    // An edit that changes nothing but line ends must mean them literally.
    let changes_only_line_ends = search != replacement
        && NormalizedText::new(search).text == NormalizedText::new(replacement).text;
    let normalize =
        if changes_only_line_ends { NormalizedText::verbatim } else { NormalizedText::new };
    let body = normalize(&text.body);
    let old = normalize(search).text;
    let new = normalize(replacement).text;

    let match_starts = body.find_matches(&old, replace_all)?;
    for &match_start in &match_starts {
        text.check_match_start(body.original_offset(match_start))?;
    }

    // The lines that `search` and `replacement` share are not touched, and so keep their own ends.
    let differences = diff::differing_lines(&old, &new);
    let edit_at = |match_start: usize, difference: &diff::DifferingLines| {
        let start = body.original_offset(match_start + difference.old.start);
        let end = body.original_offset(match_start + difference.old.end);
        let inserted = &new[difference.new.clone()];
        let ending = if changes_only_line_ends { "\n" } else { line_ending_at(&text.body, start) };
        ByteEdit { range: start..end, replacement: inserted.replace("\n", ending) }
    };
    let edits = match_starts
        .iter()
        .flat_map(|&start| differences.iter().map(move |difference| (start, difference)))
        .map(|(start, difference)| edit_at(start, difference));
    text.body = splice(&text.body, edits);

    Ok(replace_all.then(|| format!("replaced {}", wording::count(match_starts.len(), "match"))))
}

/// Strips a BOM from the caller's text if the file has one, since the file's body leaves it out.
fn without_bom<'a>(given: &'a str, file: &Text) -> &'a [u8] {
    if file.format.has_bom {
        given.strip_prefix(BOM).unwrap_or(given).as_bytes()
    } else {
        given.as_bytes()
    }
}

impl NormalizedText {
    fn new(text: &[u8]) -> Self {
        // Each CR that is removed shifts the later offsets down by one.
        let crlf_offsets =
            text.find_iter("\r\n").enumerate().map(|(removed, offset)| offset - removed).collect();
        Self { text: text.replace("\r\n", "\n"), crlf_offsets }
    }

    /// Copies a text without changing its line ends.
    fn verbatim(text: &[u8]) -> Self {
        Self { text: text.to_vec(), crlf_offsets: Vec::new() }
    }

    fn original_offset(&self, offset: usize) -> usize {
        offset + self.crlf_offsets.partition_point(|&line_end| line_end < offset)
    }

    /// Returns the offsets at which `search` begins. Fails if there are none, or if there are
    /// several and `allows_several` is not set.
    fn find_matches(&self, search: &[u8], allows_several: bool) -> Result<Vec<usize>> {
        let mut starts: Vec<usize> = self.text.find_iter(search).collect();
        if starts.is_empty() {
            return Err(nearest::no_match("the search text", &self.text, search));
        }
        if allows_several {
            return Ok(starts);
        }

        // `find_iter` skips matches that overlap, but `aa` is ambiguous in `aaa` all the same.
        if starts.len() == 1 {
            let next = starts[0] + 1;
            if let Some(distance) = self.text[next..].find(search) {
                starts.push(next + distance);
            }
        }

        if starts.len() > 1 {
            let line_number = |start: &usize| self.text[..*start].find_iter("\n").count() + 1;
            let lines = wording::list(starts.iter().take(10).map(line_number));
            return Err(Error::new(
                Code::Ambiguous,
                format!("the search text fits {} times, at lines {lines}", starts.len()),
                "Add neighbouring lines until it fits once, or pass replaceAll: true.",
            ));
        }
        Ok(starts)
    }
}
