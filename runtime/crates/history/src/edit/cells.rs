//! Edits a notebook by its cells, whose text is plain code and not the JSON that stores it.

use workgate_base::error::Result;
use workgate_base::wording;
use workgate_workspace::notebook::{Cell, Notebook};
use workgate_workspace::text::Text;
use workgate_workspace::{ByteEdit, splice};

use super::replace::{ExpectedMatches, Replacement};

/// A cell edit changes one whole cell. Cells count from 1.
pub enum CellEdit {
    SetSource {
        number: usize,
        source: String,
    },
    /// Adds a cell that gets this number, or without one a last cell.
    Insert {
        number: Option<usize>,
        kind: &'static str,
        source: String,
    },
    Remove {
        number: usize,
    },
}

/// These are the matches of a replacement in the source of one cell.
pub(super) struct CellMatches {
    pub number: usize,
    pub count: usize,
    /// The offset in `new_source` at which the first replacement begins.
    pub first_start: usize,
    pub new_source: String,
    pub edit: ByteEdit,
}

impl CellEdit {
    /// Returns the edit of the notebook's JSON, and perhaps a remark for the caller.
    pub(super) fn edits_in(&self, text: &Text) -> Result<(Vec<ByteEdit>, Option<String>)> {
        let notebook = Notebook::parse(&text.body)?;
        let mut remark = None;
        let edit = match self {
            Self::SetSource { number, source } => {
                let cell = notebook.cell(*number)?;
                remark = remark_on_outputs([(*number, cell)]);
                notebook.set_source(cell, source)
            }
            Self::Insert { number, kind, source } => {
                notebook.insert(number.unwrap_or(notebook.cells.len() + 1), kind, source)?
            }
            Self::Remove { number } => notebook.remove(*number)?,
        };
        Ok((vec![edit], remark))
    }
}

impl Replacement {
    /// Works like [`Self::edits_in`] for a notebook: in the cell with this number, or else in all.
    /// A replacement that names no cell may also be written in terms of the JSON.
    pub(super) fn edits_in_notebook(
        &self,
        text: &Text,
        cell: Option<usize>,
        expected: ExpectedMatches,
    ) -> Result<(Vec<ByteEdit>, Option<String>)> {
        let notebook = match Notebook::parse(&text.body) {
            Err(_) if cell.is_none() => return self.edits_in(text, expected),
            outcome => outcome?,
        };
        let mut matches = self.find_in_cells(&notebook)?;

        if let Some(number) = cell {
            let source = Text::plain(&notebook.cell(number)?.source);
            self.edits_in(&source, expected)
                .map_err(|error| error.within(format!("cell {number}")))?;
            matches.retain(|in_cell| in_cell.number == number);
        } else if matches.is_empty() || self.is_written_as_json(text, expected) {
            return self.edits_in(text, expected);
        }

        let count = matches.iter().map(|in_cell| in_cell.count).sum();
        expected.check(count, || {
            let numbers = matches.iter().map(|in_cell| in_cell.number);
            format!("in cells {} (`cell` chooses one)", wording::list_at_most(numbers, 10))
        })?;

        let cells = matches.iter().map(|found| (found.number, &notebook.cells[found.number - 1]));
        let remarks = expected.remark(count).into_iter().chain(remark_on_outputs(cells));
        let remark = remarks.reduce(|first, second| format!("{first}; {second}"));
        Ok((matches.into_iter().map(|in_cell| in_cell.edit).collect(), remark))
    }

    /// Returns the matches of each cell that has any.
    pub(super) fn find_in_cells(&self, notebook: &Notebook<'_>) -> Result<Vec<CellMatches>> {
        let mut found = Vec::new();
        for (number, cell) in (1..).zip(&notebook.cells) {
            let matches = self.find(&Text::plain(&cell.source))?;
            let Some(&first_start) = matches.starts.first() else { continue };

            let new_source = splice(cell.source.as_bytes(), matches.edits);
            let new_source = String::from_utf8_lossy(&new_source).into_owned();
            let edit = notebook.set_source(cell, &new_source);
            let count = matches.starts.len();
            found.push(CellMatches { number, count, first_start, new_source, edit });
        }
        Ok(found)
    }

    /// The quotes of plain code would break the JSON, so quotes that do not are meant for it.
    fn is_written_as_json(&self, text: &Text, expected: ExpectedMatches) -> bool {
        let stays_a_notebook = |(edits, _)| Notebook::parse(&splice(&text.body, edits)).is_ok();
        self.is_literal()
            && self.new_text().contains('"')
            && self.edits_in(text, expected).is_ok_and(stays_a_notebook)
    }
}

fn remark_on_outputs<'a>(cells: impl IntoIterator<Item = (usize, &'a Cell<'a>)>) -> Option<String> {
    let with_outputs = cells.into_iter().filter(|(_, cell)| cell.has_outputs());
    let numbers = wording::list_at_most(with_outputs.map(|(number, _)| number), 10);
    (!numbers.is_empty()).then(|| format!("the output of cell {numbers} is from before the edit"))
}
