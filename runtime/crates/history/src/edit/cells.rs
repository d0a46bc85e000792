//! Edits a notebook by its cells, whose text is plain code and not the JSON that stores it.

use workgate_base::error::{Error, Result};
use workgate_base::wording;
use workgate_workspace::notebook::{Cell, Notebook};
use workgate_workspace::text::Text;
use workgate_workspace::{ByteEdit, splice};

use super::replace::{ExpectedMatches, Replacement};

/// A cell edit changes one whole cell. Cells count from 1.
pub enum CellEdit {
    /// Sets the source of a cell, which has to be of this kind if one is given.
    SetSource {
        number: usize,
        kind: Option<&'static str>,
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
            Self::SetSource { number, kind, source } => {
                let cell = notebook.cell(*number)?;
                if kind.is_some_and(|kind| kind != cell.kind) {
                    let hint = "To change its type, delete it and insert a new one.";
                    return Err(Error::invalid(format!("cell {number} is {}", cell.kind), hint));
                }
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
            let (edits, remark) = self.edits_in(text, expected)?;
            let place = "the edit was made in the JSON, and not as a cell's code".to_owned();
            return Ok((edits, joined([remark, Some(place)])));
        }

        let count = matches.iter().map(|in_cell| in_cell.count).sum();
        expected.check(count, || {
            let numbers = matches.iter().map(|in_cell| in_cell.number);
            format!("in cells {} (`cell` chooses one)", wording::list_at_most(numbers, 10))
        })?;

        let cells = matches.iter().map(|found| (found.number, &notebook.cells[found.number - 1]));
        let remark = joined([expected.remark(count), remark_on_outputs(cells)]);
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

    /// Plain code hardly ever has only escaped quotes, and JSON needs them so.
    fn is_written_as_json(&self, text: &Text, expected: ExpectedMatches) -> bool {
        let [quotes, escaped] = ["\"", "\\\""].map(|mark| self.new_text().matches(mark).count());
        let stays_a_notebook = |(edits, _)| Notebook::parse(&splice(&text.body, edits)).is_ok();
        self.is_literal()
            && escaped > 0
            && escaped == quotes
            && self.edits_in(text, expected).is_ok_and(stays_a_notebook)
    }
}

fn joined(remarks: [Option<String>; 2]) -> Option<String> {
    remarks.into_iter().flatten().reduce(|first, second| format!("{first}; {second}"))
}

fn remark_on_outputs<'a>(cells: impl IntoIterator<Item = (usize, &'a Cell<'a>)>) -> Option<String> {
    let with_outputs = cells.into_iter().filter(|(_, cell)| cell.has_outputs());
    let numbers = wording::list_at_most(with_outputs.map(|(number, _)| number), 10);
    (!numbers.is_empty()).then(|| format!("the output of cell {numbers} is from before the edit"))
}
