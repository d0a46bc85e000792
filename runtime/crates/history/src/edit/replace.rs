//! Replaces text by splicing bytes, so that whatever is not edited stays as it was. A line end in
//! the search text fits any line end in the file.

use bstr::ByteSlice;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::text::{BOM, Text};
use workgate_workspace::{ByteEdit, line_ending_at, splice};

use super::{diff, nearest};

/// Text with every CRLF read as LF, and the way back to the real offsets.
struct Folded {
    text: Vec<u8>,
    /// The offsets in `text` of the line ends that had a CR.
    returns: Vec<usize>,
}

pub fn replace(
    text: &mut Text,
    search: &str,
    replacement: &str,
    replace_all: bool,
) -> Result<Option<String>> {
    let [search, replacement] = [search, replacement].map(|given| match text.form.has_bom {
        true => given.strip_prefix(BOM).unwrap_or(given).as_bytes(),
        false => given.as_bytes(),
    });
    if search.is_empty() {
        let hint = "To insert, search for a neighbouring line and repeat it in `replacement`.";
        return Err(Error::invalid("`search` is empty", hint));
    }
    text.accept(replacement)?;

    // An edit that changes nothing but line ends means them literally.
    let is_literal =
        search != replacement && Folded::new(search).text == Folded::new(replacement).text;
    let fold = if is_literal { Folded::verbatim } else { Folded::new };
    let (body, old, new) = (fold(&text.body), fold(search).text, fold(replacement).text);

    let places = body.places_of(&old, replace_all)?;
    places.iter().try_for_each(|place| text.accept_start(body.real(*place)))?;
    // The lines that the two have in common are not touched, and so keep their own ends.
    let differences = diff::differing_lines(&old, &new);
    let pairs = places
        .iter()
        .flat_map(|place| differences.iter().map(move |difference| (place, difference)));

    let edits = pairs.map(|(place, (removed, added))| {
        let range = body.real(place + removed.start)..body.real(place + removed.end);
        let inserted = &new[added.clone()];
        let ending = if is_literal { "\n" } else { line_ending_at(&text.body, range.start) };
        ByteEdit { range, replacement: inserted.replace("\n", ending) }
    });
    text.body = splice(&text.body, edits);
    Ok(replace_all.then(|| format!("replaced {}", wording::count(places.len(), "match"))))
}

impl Folded {
    fn new(text: &[u8]) -> Self {
        let returns = text.find_iter("\r\n").enumerate().map(|(earlier, offset)| offset - earlier);
        Self { returns: returns.collect(), text: text.replace("\r\n", "\n") }
    }

    fn verbatim(text: &[u8]) -> Self {
        Self { text: text.to_vec(), returns: Vec::new() }
    }

    fn real(&self, offset: usize) -> usize {
        offset + self.returns.partition_point(|&line_end| line_end < offset)
    }

    fn places_of(&self, search: &[u8], wants_all: bool) -> Result<Vec<usize>> {
        let mut places: Vec<usize> = self.text.find_iter(search).collect();
        if let ([only], false) = (&places[..], wants_all) {
            // `aa` fits `aaa` twice, although the two overlap.
            let next = only + 1;
            places.extend(self.text[next..].find(search).map(|distance| next + distance));
        }

        match places.len() {
            0 => Err(nearest::no_match("the search text", &self.text, search)),
            2.. if !wants_all => {
                let line_at = |place: &usize| self.text[..*place].find_iter("\n").count() + 1;
                let lines = wording::list(places.iter().take(10).map(line_at));
                Err(Error::new(
                    Code::Ambiguous,
                    format!("the search text fits {} times, at lines {lines}", places.len()),
                    "Add neighbouring lines until it fits once, or pass replaceAll: true.",
                ))
            }
            _ => Ok(places),
        }
    }
}
