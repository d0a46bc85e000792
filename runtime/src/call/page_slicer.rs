//! Cuts a report down to one page.
//!
//! A report's lists and texts form one sequence of *units*: each item of a list is a unit, and so
//! is each byte of a text. A page is a range of that sequence.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

/// A slicer trims a report to a range of its units. The report hands it each list and text in
/// turn, in [`Report::slice`](super::Report::slice).
pub struct PageSlicer {
    /// How many units before the page are still to be dropped.
    units_to_skip: usize,
    /// How many more units the page can take.
    room: usize,
    units_kept: usize,
    is_truncated: bool,
    /// Whether the page was truncated when [`Self::end_of_view`] was called, if it has been.
    is_view_truncated: Option<bool>,
}

/// A window says where a report lies within the whole result, of which it may hold only a part.
#[derive(Clone, Copy, Default)]
pub struct ReportWindow {
    /// The position of the report's first unit in the whole result.
    pub start: usize,
    /// A number that changes when the result has changed so much that a position in it means
    /// something else. A cursor from another version is refused.
    pub version: u64,
}

impl PageSlicer {
    pub(super) fn new(units_to_skip: usize, room: usize) -> Self {
        Self { units_to_skip, room, units_kept: 0, is_truncated: false, is_view_truncated: None }
    }

    /// Keeps those items of a list that belong on the page.
    pub fn items<T>(&mut self, items: &mut Vec<T>) {
        let kept = self.units(items.len());
        items.truncate(kept.end);
        items.drain(..kept.start);
    }

    /// Keeps a value if it belongs on the page.
    pub fn optional<T>(&mut self, value: &mut Option<T>) {
        if self.units(usize::from(value.is_some())).is_empty() {
            *value = None;
        }
    }

    /// Keeps the part of a text that belongs on the page, and returns how many lines came before
    /// it. The text is cut between lines, unless the page would otherwise be empty.
    pub fn text(&mut self, text: &mut String) -> usize {
        let skipped = self.skip(text.len());
        let start = text.ceil_char_boundary(skipped);
        let skipped_lines = text.drain(..start).filter(|&character| character == '\n').count();

        let end = self.end_of_fitting_text(text);
        self.keep(end, text.len());
        text.truncate(end);
        skipped_lines
    }

    /// Makes room for content that shortens itself, and returns how many of its `length` units it
    /// may keep. If the content is not `is_whole` to begin with, the page counts as truncated.
    pub fn allowance(&mut self, length: usize, is_whole: bool) -> usize {
        let kept = length.min(self.room);
        self.keep(kept, length);
        if !is_whole {
            self.is_truncated = true;
        }
        kept
    }

    /// Takes `count` units that the caller keeps track of, and returns those that are on the page.
    pub fn units(&mut self, count: usize) -> Range<usize> {
        let skipped = self.skip(count);
        let kept = (count - skipped).min(self.room);
        self.keep(kept, count - skipped);
        skipped..skipped + kept
    }

    /// Says that what is handed over from here on is only in the JSON. If only that is cut, the
    /// text does not send the model for more.
    pub fn end_of_view(&mut self) {
        self.is_view_truncated = Some(self.is_truncated);
    }

    /// Returns how many units of what is still to be handed over were shown on earlier pages.
    pub fn to_skip(&self) -> usize {
        self.units_to_skip
    }

    pub(super) fn units_kept(&self) -> usize {
        self.units_kept
    }

    /// Whether the report had more than the page holds.
    pub(super) fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    /// Whether the report's view had more than the page holds.
    pub(super) fn is_view_truncated(&self) -> bool {
        self.is_view_truncated.unwrap_or(self.is_truncated)
    }

    /// Returns the length of the part of `text` that goes on the page.
    fn end_of_fitting_text(&self, text: &str) -> usize {
        let limit = text.floor_char_boundary(self.room);
        if limit == text.len() {
            return limit;
        }

        if let Some(last_newline) = text[..limit].rfind('\n') {
            last_newline + 1
        } else if self.units_kept == 0 {
            // Not even one line fits. Given any room, at least one character is kept, so that the
            // cursor moves on.
            let first_character_end = text.ceil_char_boundary(self.room.min(1));
            limit.max(first_character_end)
        } else {
            0
        }
    }

    /// Skips up to `available` units, and returns how many it skipped.
    fn skip(&mut self, available: usize) -> usize {
        let skipped = self.units_to_skip.min(available);
        self.units_to_skip -= skipped;
        skipped
    }

    /// Counts `kept` of `available` units as part of the page.
    fn keep(&mut self, kept: usize, available: usize) {
        self.units_kept += kept;
        if kept < available {
            // A page is one unbroken range, so nothing may follow what was left out.
            self.room = 0;
            self.is_truncated = true;
        } else {
            self.room = self.room.saturating_sub(kept);
        }
    }
}

impl ReportWindow {
    /// Returns a window at the start of a result whose positions hold for as long as `identity`
    /// stays the same.
    pub fn versioned_by(identity: impl Hash) -> Self {
        let version = BuildHasherDefault::<DefaultHasher>::new().hash_one(identity);
        Self { start: 0, version }
    }
}
