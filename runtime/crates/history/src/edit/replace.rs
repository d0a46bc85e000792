//! Replaces text by splicing bytes, so that whatever is not edited stays as it was. A line end in
//! the search text matches any line end in the file.

use bstr::ByteSlice;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::text::{BOM, Text};
use workgate_workspace::{ByteEdit, line_ending_at};

use super::substitution::Substitution;
use super::{line_diff, nearest};

/// A replacement adds at most this much to one file. A short pattern and a long replacement could
/// otherwise fill the memory.
const MAX_INSERTED_BYTES: usize = 64 << 20;

/// A replacement is a text or a pattern to look for, and the text that takes the place of a match.
pub struct Replacement {
    search: String,
    new_text: String,
    /// This is `None` if both texts are meant literally.
    substitution: Option<Substitution>,
}

/// This says how many matches a caller expects. All of them are replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExpectedMatches {
    One,
    Any,
    Exactly(usize),
}

/// These are the matches of a replacement in one text.
#[derive(Default)]
pub(super) struct Matches {
    /// The offset at which each match begins.
    pub starts: Vec<usize>,
    /// The edits that replace them, in order.
    pub edits: Vec<ByteEdit>,
    /// Where a further match begins inside the first one, as in `aaa` for `aa`.
    pub overlapping_start: Option<usize>,
}

/// A copy of a text in which every CRLF has become LF. It can map its offsets back to the original.
struct NormalizedText {
    text: Vec<u8>,
    /// The offsets in `text` of the line ends that lost a CR, in ascending order.
    crlf_offsets: Vec<usize>,
}

impl Replacement {
    pub fn literal(search: String, new_text: String) -> Result<Self> {
        if search.trim_start_matches(BOM).is_empty() {
            let hint = "To insert, search for a neighbouring line and repeat it in `replacement`.";
            return Err(Error::invalid("`search` is empty", hint));
        }
        Ok(Self { search, new_text, substitution: None })
    }

    /// Makes a replacement whose new text may refer to the groups of a regular expression.
    pub fn regex(pattern: String, new_text: String) -> Result<Self> {
        let substitution = Some(Substitution::new(&pattern, &new_text.replace("\r\n", "\n"))?);
        Ok(Self { substitution, ..Self::literal(pattern, new_text)? })
    }

    pub(super) fn is_literal(&self) -> bool {
        self.substitution.is_none()
    }

    pub(super) fn new_text(&self) -> &str {
        &self.new_text
    }

    /// Whether the matches are the same in any encoding that extends ASCII.
    pub(super) fn needs_no_encoding(&self) -> bool {
        self.is_literal() && self.search.is_ascii()
    }

    /// Finds the matches in a text, and works out their edits.
    pub(super) fn find(&self, text: &Text) -> Result<Matches> {
        if text.has_unknown_encoding && !self.is_literal() {
            let hint = "Pass the file's `encoding`, such as windows-1252.";
            return Err(Error::invalid("the file is not UTF-8, which a regex needs", hint));
        }
        let search = without_bom(&self.search, text);
        let new_text = without_bom(&self.new_text, text);

        // An edit that changes nothing but line ends must mean them literally.
        let changes_only_line_ends = self.is_literal()
            && search != new_text
            && NormalizedText::new(search).text == NormalizedText::new(new_text).text;
        let normalize =
            if changes_only_line_ends { NormalizedText::verbatim } else { NormalizedText::new };
        let body = normalize(&text.body);

        let mut matches = Matches::default();
        let mut inserted_bytes = 0;
        let mut add = |start: usize, old: &[u8], new: &[u8]| -> Result<()> {
            inserted_bytes += new.len();
            check_growth(inserted_bytes)?;
            text.check_match_start(body.original_offset(start))?;
            matches.starts.push(body.original_offset(start));

            // The lines that both texts share are not touched, and so keep their own ends.
            for difference in line_diff::differing_lines(old, new) {
                let range = body.original_offset(start + difference.old.start)
                    ..body.original_offset(start + difference.old.end);
                let mut replacement = new[difference.new].to_vec();
                if replacement.contains(&b'\n') && !changes_only_line_ends {
                    replacement =
                        replacement.replace("\n", line_ending_at(&text.body, range.start));
                }
                matches.edits.push(ByteEdit { range, replacement });
            }
            Ok(())
        };

        if let Some(substitution) = &self.substitution {
            for (range, new) in substitution.matches(&body.text) {
                add(range.start, &body.text[range], &new)?;
            }
        } else {
            let [old, new] = [search, new_text].map(|given| normalize(given).text);
            body.text.find_iter(&old).try_for_each(|start| add(start, &old, &new))?;
            if matches.starts.len() == 1 {
                matches.overlapping_start = body.second_start_of(&old);
            }
        }

        if !matches.starts.is_empty() {
            text.check_new_text(new_text)?;
        }
        Ok(matches)
    }

    /// Returns the error that says why a text has no match.
    pub(super) fn no_match_in(&self, text: &Text) -> Error {
        if !self.is_literal() {
            let hint = "Try the pattern with search_text. Case counts, and . matches no line end.";
            return Error::new(Code::NoMatch, "the pattern was not found", hint);
        }
        let [body, search] = [&text.body, without_bom(&self.search, text)].map(NormalizedText::new);
        nearest::no_match("the search text", &body.text, &search.text)
    }

    /// Returns the edits of a whole file, and a remark that counts them if there may be several.
    pub(super) fn edits_in(
        &self,
        text: &Text,
        expected: ExpectedMatches,
    ) -> Result<(Vec<ByteEdit>, Option<String>)> {
        let Matches { mut starts, edits, overlapping_start } = self.find(text)?;
        if starts.is_empty() {
            return Err(self.no_match_in(text));
        }

        starts.extend(overlapping_start.filter(|_| expected == ExpectedMatches::One));
        expected.check(starts.len(), || {
            let lines = starts.iter().take(10).map(|start| line_number_at(&text.body, *start));
            format!("at lines {}", wording::list(lines))
        })?;
        Ok((edits, expected.remark(starts.len())))
    }
}

impl ExpectedMatches {
    /// Fails unless `count` is as expected. `places` says where the matches are.
    pub(super) fn check(self, count: usize, places: impl FnOnce() -> String) -> Result<()> {
        match self {
            Self::One if count > 1 => Err(Error::new(
                Code::Ambiguous,
                format!("the search text fits {count} times, {}", places()),
                "Add neighbouring lines until it fits once, or pass replaceAll: true.",
            )),
            Self::Exactly(expected) if count != expected => Err(Error::new(
                Code::Conflict,
                format!(
                    "found {} and not {expected}, so nothing was replaced: {}",
                    wording::count(count, "match"),
                    places()
                ),
                "Look at them with dryRun and no expectedCount, then narrow the search.",
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn remark(self, count: usize) -> Option<String> {
        (self != Self::One).then(|| format!("replaced {}", wording::count(count, "match")))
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

    /// Returns the original offset of the second place where `search` begins, even if that overlaps
    /// the first.
    fn second_start_of(&self, search: &[u8]) -> Option<usize> {
        let next = self.text.find(search)? + 1;
        Some(self.original_offset(next + self.text[next..].find(search)?))
    }
}

pub(super) fn line_number_at(body: &[u8], offset: usize) -> usize {
    body[..offset].find_iter("\n").count() + 1
}

/// Strips a BOM from the caller's text if the file has one, since the file's body leaves it out.
fn without_bom<'a>(given: &'a str, file: &Text) -> &'a [u8] {
    if file.format.has_bom {
        given.strip_prefix(BOM).unwrap_or(given).as_bytes()
    } else {
        given.as_bytes()
    }
}

fn check_growth(inserted_bytes: usize) -> Result<()> {
    if inserted_bytes <= MAX_INSERTED_BYTES {
        return Ok(());
    }
    let limit = wording::size(MAX_INSERTED_BYTES as u64);
    let message = format!("the replacements add up to more than {limit}");
    Err(Error::new(Code::TooLarge, message, "Narrow the search."))
}
