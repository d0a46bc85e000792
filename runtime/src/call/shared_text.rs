//! Lets several texts share a page fairly, so that a long one does not crowd out the others.
//!
//! The lines of all texts form one sequence, in the order of the offsets at which they end. Any
//! range of it has about as many bytes of each text, and a short text leaves its room to the rest.

use schemars::JsonSchema;
use serde::Serialize;

use super::PageSlicer;

/// A longer line is taken in pieces, so that every page can hold one.
const MAX_PIECE_BYTES: usize = 500;

/// A shared text is the part of one text that is on a page.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct SharedText {
    pub text: String,
    /// How many lines were on earlier pages.
    #[serde(skip)]
    pub skipped_lines: usize,
    #[serde(skip)]
    skipped_bytes: usize,
}

impl From<String> for SharedText {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl PageSlicer {
    /// Trims the texts of `parts` to the page, and drops the parts of which nothing is on it.
    pub fn share<T>(&mut self, parts: &mut Vec<T>, text_of: fn(&mut T) -> &mut SharedText) {
        let piece_ends: Vec<_> = parts.iter_mut().map(|part| text_of(part).piece_ends()).collect();

        // A text's first piece comes before all others, so that the first page names every text.
        let mut sequence = Vec::new();
        for (index, ends) in piece_ends.iter().enumerate() {
            let skipped = text_of(&mut parts[index]).skipped_bytes;
            let rank = |(number, end)| if skipped + number == 0 { 0 } else { skipped + end };
            sequence.extend(ends.iter().enumerate().map(|piece| (rank(piece), index)));
        }
        sequence.sort_unstable();

        let page = self.units(sequence.len());
        let mut pieces_on_page = vec![0..0; parts.len()];
        for (position, &(_, index)) in sequence[..page.end].iter().enumerate() {
            pieces_on_page[index].start += usize::from(position < page.start);
            pieces_on_page[index].end += 1;
        }

        let mut selections = pieces_on_page.into_iter().zip(piece_ends);
        parts.retain_mut(|part| {
            let (pieces, ends) = selections.next().expect("there is one for each part");
            let offset_of =
                |piece: usize| piece.checked_sub(1).map_or(0, |previous| ends[previous]);
            text_of(part).keep(offset_of(pieces.start), offset_of(pieces.end));
            !pieces.is_empty()
        });
    }
}

impl SharedText {
    /// Returns the offset at which each piece ends. An empty text has one empty piece.
    fn piece_ends(&self) -> Vec<usize> {
        let mut ends = Vec::new();
        let mut rest = self.text.as_str();
        loop {
            let most = &rest[..rest.floor_char_boundary(MAX_PIECE_BYTES)];
            rest = &rest[most.find('\n').map_or(most.len(), |newline| newline + 1)..];
            ends.push(self.text.len() - rest.len());
            if rest.is_empty() {
                return ends;
            }
        }
    }

    fn keep(&mut self, start: usize, end: usize) {
        self.text.truncate(end);
        self.skipped_lines += self.text.drain(..start).filter(|letter| *letter == '\n').count();
        self.skipped_bytes += start;
    }
}
