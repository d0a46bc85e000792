//! Shows a notebook as its cells, without the JSON around them and without the data of images.

use workgate_workspace::notebook::Cell;

use crate::tools::prelude::*;

/// An output can be a table of any length, and says the most at its start.
const MAX_OUTPUT_BYTES: usize = 1000;

/// This is the part of one cell that is on a page.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct CellText {
    /// The cell's number, which counts from 1.
    cell: usize,
    #[serde(rename = "type")]
    kind: String,
    source: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    output: String,
    /// Whether the cell began on an earlier page.
    #[serde(skip)]
    is_continued: bool,
}

impl CellText {
    pub(super) fn new(number: usize, cell: &Cell<'_>) -> Self {
        Self {
            cell: number,
            kind: cell.kind.clone(),
            source: cell.source.clone(),
            output: wording::shorten(&cell.output_text(), MAX_OUTPUT_BYTES),
            is_continued: false,
        }
    }

    /// Trims the cell to the page, and returns whether any of it is there. Its heading is a unit,
    /// so that an empty cell has a place too.
    pub(super) fn slice(&mut self, slicer: &mut PageSlicer) -> bool {
        let has_heading = !self.is_continued && !slicer.units(1).is_empty();
        self.is_continued = !has_heading;
        slicer.text(&mut self.source);
        slicer.text(&mut self.output);
        has_heading || !self.source.is_empty() || !self.output.is_empty()
    }
}

impl std::fmt::Display for CellText {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let continued = if self.is_continued { ", continued" } else { "" };
        writeln!(out, "[cell {}, {}{continued}]", self.cell, self.kind)?;
        if !self.source.is_empty() {
            writeln!(out, "{}", self.source.strip_suffix('\n').unwrap_or(&self.source))?;
        }
        if !self.output.is_empty() {
            writeln!(out, "[output]\n{}", self.output.trim_end_matches('\n'))?;
        }
        Ok(())
    }
}
