//! From a byte of a text to its line and column.

use crate::Position;

pub struct Lines {
    starts: Vec<usize>,
    /// The bytes that continue a character, and so take up no column.
    continuations: Vec<usize>,
}

impl Lines {
    pub fn of(source: &str) -> Self {
        let later_starts = memchr::memchr_iter(b'\n', source.as_bytes()).map(|end| end + 1);
        let continuations = match source.is_ascii() {
            true => Vec::new(),
            false => (0..source.len()).filter(|at| !source.is_char_boundary(*at)).collect(),
        };
        Self { starts: std::iter::once(0).chain(later_starts).collect(), continuations }
    }

    /// Counts from 1.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.starts.partition_point(|start| *start <= offset) as u32
    }

    pub fn position_of(&self, offset: usize) -> Position {
        let line = self.line_of(offset);
        let characters_before =
            |offset: usize| offset - self.continuations.partition_point(|at| *at < offset);
        let column = characters_before(offset) - characters_before(self.starts[line as usize - 1]);
        Position { line, column: column as u32 + 1 }
    }
}
