//! Converts byte offsets in a text to lines and columns.

use crate::Position;

/// A line index finds the line and column of any byte of one text by binary search.
pub struct LineIndex {
    /// The offset of each line's first byte.
    line_starts: Vec<usize>,
    /// The offsets of the bytes that continue a UTF-8 character, and so take up no column.
    continuation_bytes: Vec<usize>,
}

impl LineIndex {
    pub fn new(source: &str) -> Self {
        let newlines = memchr::memchr_iter(b'\n', source.as_bytes());
        let line_starts = std::iter::once(0).chain(newlines.map(|newline| newline + 1)).collect();

        let continuation_bytes = if source.is_ascii() {
            Vec::new()
        } else {
            (0..source.len()).filter(|offset| !source.is_char_boundary(*offset)).collect()
        };
        Self { line_starts, continuation_bytes }
    }

    /// Returns the number of the line that holds a byte, counting from 1.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    pub fn position_of(&self, offset: usize) -> Position {
        let line = self.line_of(offset);
        let line_start = self.line_starts[line as usize - 1];
        let column = self.characters_before(offset) - self.characters_before(line_start);
        Position { line, column: column as u32 + 1 }
    }

    pub fn start_of_line(&self, line: u32) -> usize {
        self.line_starts[line as usize - 1]
    }

    /// Returns the offset of the character at a position.
    pub fn offset_of(&self, position: Position) -> usize {
        let line_start = self.start_of_line(position.line);
        let characters = self.characters_before(line_start) + position.column as usize - 1;
        let is_earlier = |offset: &usize| self.characters_before(*offset) <= characters;
        characters + self.continuation_bytes.partition_point(is_earlier)
    }

    fn characters_before(&self, offset: usize) -> usize {
        offset - self.continuation_bytes.partition_point(|byte| *byte < offset)
    }
}
