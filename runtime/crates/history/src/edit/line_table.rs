//! Finds a file's lines by their text, so that placing a hunk does not take a pass over the file.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;

/// A line table answers questions about a list of lines. Each of its parts is built on first use.
pub(super) struct LineTable<'a> {
    lines: &'a [&'a [u8]],
    /// The indexes of the lines, under a hash of their words.
    by_words: OnceCell<HashMap<u64, Vec<usize>>>,
    /// The indexes of all lines, in the order of their trimmed text.
    sorted: OnceCell<Vec<usize>>,
    anchors: RefCell<HashMap<Vec<u8>, Rc<AnchorLines>>>,
    /// For each line, the index of the line after its block.
    block_ends: OnceCell<Vec<usize>>,
}

/// These are the indexes of the lines that fit an anchor when they are trimmed, in order.
struct AnchorLines {
    equal: Vec<usize>,
    beginning_with_it: Vec<usize>,
}

impl<'a> LineTable<'a> {
    pub(super) fn new(lines: &'a [&'a [u8]]) -> Self {
        Self {
            lines,
            by_words: OnceCell::new(),
            sorted: OnceCell::new(),
            anchors: RefCell::default(),
            block_ends: OnceCell::new(),
        }
    }

    /// Returns the indexes in `region` at which `wanted` may begin if white space is ignored. Only
    /// the rarest of its lines has been compared.
    pub(super) fn possible_starts(
        &self,
        wanted: &[&[u8]],
        region: Range<usize>,
    ) -> impl Iterator<Item = usize> {
        let by_words = self.by_words.get_or_init(|| {
            let mut by_words = HashMap::<u64, Vec<usize>>::new();
            for (index, line) in self.lines.iter().enumerate() {
                by_words.entry(hash_of_words(line)).or_default().push(index);
            }
            by_words
        });

        let places = wanted.iter().enumerate().map(|(offset, line)| {
            let indexes = by_words.get(&hash_of_words(line)).map_or(&[][..], Vec::as_slice);
            (offset, within(indexes, region.start + offset..region.end + offset))
        });
        let (offset, indexes) = places.min_by_key(|(_, indexes)| indexes.len()).unwrap_or_default();
        indexes.iter().map(move |index| index - offset)
    }

    /// Returns the first and the last line in `region` that equal the anchor when trimmed. If none
    /// does, the lines that begin with it count.
    pub(super) fn find_anchor(
        &self,
        anchor: &[u8],
        region: Range<usize>,
    ) -> Option<(usize, usize)> {
        let lines = self.anchor_lines(anchor);
        [&lines.equal, &lines.beginning_with_it].into_iter().find_map(|indexes| {
            let found = within(indexes, region.clone());
            Some((*found.first()?, *found.last()?))
        })
    }

    /// Returns the index of the first line after `header` that is neither blank nor indented more
    /// deeply than `header`, or else the number of lines.
    pub(super) fn end_of_block(&self, header: usize) -> usize {
        let block_ends = self.block_ends.get_or_init(|| {
            let indent =
                |index: usize| self.lines[index].len() - self.lines[index].trim_start().len();
            let mut ends = vec![self.lines.len(); self.lines.len()];
            let mut open_headers: Vec<usize> = Vec::new();
            for index in (0..self.lines.len()).filter(|index| !self.trimmed(*index).is_empty()) {
                while let Some(closed) = open_headers.pop_if(|open| indent(index) <= indent(*open))
                {
                    ends[closed] = index;
                }
                open_headers.push(index);
            }
            ends
        });
        block_ends[header]
    }

    fn anchor_lines(&self, anchor: &[u8]) -> Rc<AnchorLines> {
        let sorted = self.sorted.get_or_init(|| {
            let mut indexes: Vec<usize> = (0..self.lines.len()).collect();
            indexes.sort_by_cached_key(|index| self.trimmed(*index));
            indexes
        });

        let find = || {
            let first = sorted.partition_point(|index| self.trimmed(*index) < anchor);
            let begins_with_it = |index: &usize| self.trimmed(*index).starts_with(anchor);
            let mut beginning_with_it: Vec<_> =
                sorted[first..].iter().copied().take_while(begins_with_it).collect();
            beginning_with_it.sort_unstable();

            let mut equal = beginning_with_it.clone();
            equal.retain(|index| self.trimmed(*index) == anchor);
            Rc::new(AnchorLines { equal, beginning_with_it })
        };
        Rc::clone(self.anchors.borrow_mut().entry(anchor.to_vec()).or_insert_with(find))
    }

    fn trimmed(&self, index: usize) -> &'a [u8] {
        self.lines[index].trim()
    }
}

/// Returns the part of a sorted list that lies in `region`.
fn within(indexes: &[usize], region: Range<usize>) -> &[usize] {
    let from_start = &indexes[indexes.partition_point(|index| *index < region.start)..];
    &from_start[..from_start.partition_point(|index| *index < region.end)]
}

fn hash_of_words(line: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    line.fields_with(char::is_whitespace).for_each(|word| hasher.write(word));
    hasher.finish()
}
