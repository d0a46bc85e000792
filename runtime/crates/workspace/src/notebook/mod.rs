//! Reads the cells of a Jupyter notebook, and works out edits to them.
//!
//! An edit touches only the bytes of its cell. So outputs, metadata and the layout of the JSON stay
//! as the user's editor wrote them.

mod outputs;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;

use crate::{ByteEdit, WorkspacePath, line_ending_at};

/// Plots make notebooks far larger than their text, so they have a size limit of their own.
pub(crate) const MAX_NOTEBOOK_BYTES: u64 = 64 << 20;

/// A notebook is a list of cells, each of which knows its place in the file's JSON.
pub struct Notebook<'a> {
    json: &'a str,
    cell_list: &'a RawValue,
    /// Whether the format is 4.5 or later, in which each cell has an id.
    has_cell_ids: bool,
    pub cells: Vec<Cell<'a>>,
}

/// A cell is one block of code or prose.
pub struct Cell<'a> {
    /// This is `code`, `markdown` or `raw`.
    pub kind: String,
    pub source: String,
    json: &'a RawValue,
    source_json: &'a RawValue,
    outputs: Vec<&'a RawValue>,
}

/// These are the parts of a notebook's JSON that matter here.
#[derive(Deserialize)]
struct NotebookFields<'a> {
    #[serde(borrow)]
    cells: &'a RawValue,
    #[serde(default)]
    nbformat_minor: u32,
}

/// These are the parts of a cell's JSON that matter here.
#[derive(Deserialize)]
struct CellFields<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(borrow, default)]
    outputs: Vec<&'a RawValue>,
}

pub fn is_notebook(path: &WorkspacePath) -> bool {
    path.has_extension("ipynb")
}

impl<'a> Notebook<'a> {
    /// Reads a notebook of format 4.
    pub fn parse(json: &'a [u8]) -> Result<Self> {
        let json = str::from_utf8(json).map_err(not_a_notebook)?;
        let fields: NotebookFields<'_> = serde_json::from_str(json).map_err(not_a_notebook)?;
        let cells: Vec<&RawValue> =
            serde_json::from_str(fields.cells.get()).map_err(not_a_notebook)?;
        let cells = cells.into_iter().map(Cell::parse).collect::<serde_json::Result<_>>();
        Ok(Self {
            json,
            cell_list: fields.cells,
            has_cell_ids: fields.nbformat_minor >= 5,
            cells: cells.map_err(not_a_notebook)?,
        })
    }

    /// Returns the cell with a number, which counts from 1.
    pub fn cell(&self, number: usize) -> Result<&Cell<'a>> {
        let found = number.checked_sub(1).and_then(|index| self.cells.get(index));
        found.ok_or_else(|| self.no_such_cell(number))
    }

    /// Returns the edit that gives a cell a new source.
    pub fn set_source(&self, cell: &Cell<'_>, source: &str) -> ByteEdit {
        let is_one_string = cell.source_json.get().starts_with('"');
        let value = if is_one_string { json!(source) } else { lines_of(source) };

        let range = self.range_of(cell.source_json);
        let replacement = self.format(&value, self.indent_at(range.start));
        ByteEdit { range, replacement: replacement.into() }
    }

    /// Returns the edit that adds a cell, which gets this number.
    pub fn insert(&self, number: usize, kind: &str, source: &str) -> Result<ByteEdit> {
        if !(1..=self.cells.len() + 1).contains(&number) {
            return Err(self.no_such_cell(number));
        }

        let mut cell = json!({ "cell_type": kind, "metadata": {}, "source": lines_of(source) });
        if self.has_cell_ids {
            cell["id"] = workgate_base::id::new_id("cell").into();
        }
        if kind == "code" {
            cell["execution_count"] = Value::Null;
            cell["outputs"] = json!([]);
        }
        // Jupyter sorts the keys, and would otherwise change them at its next save.
        cell.sort_all_objects();

        let list = self.range_of(self.cell_list);
        let Some(neighbour) = self.cells.get(number - 1).or(self.cells.last()) else {
            let replacement = self.format(&json!([cell]), self.indent_at(list.start));
            return Ok(ByteEdit { range: list, replacement: replacement.into() });
        };

        let neighbour = self.range_of(neighbour.json);
        let before = &self.json[..neighbour.start];
        let gap = &before[before.trim_end().len()..];
        let cell = self.format(&cell, self.indent_at(neighbour.start));
        let (offset, replacement) = if number <= self.cells.len() {
            (neighbour.start, format!("{cell},{gap}"))
        } else {
            (neighbour.end, format!(",{gap}{cell}"))
        };
        Ok(ByteEdit { range: offset..offset, replacement: replacement.into() })
    }

    /// Returns the edit that removes a cell, and one of the commas beside it.
    pub fn remove(&self, number: usize) -> Result<ByteEdit> {
        let own = self.range_of(self.cell(number)?.json);
        let range = if let Ok(next) = self.cell(number + 1) {
            own.start..self.range_of(next.json).start
        } else if let Ok(previous) = self.cell(number - 1) {
            self.range_of(previous.json).end..own.end
        } else {
            let list = self.range_of(self.cell_list);
            list.start + 1..list.end - 1
        };
        Ok(ByteEdit { range, replacement: Vec::new() })
    }

    fn range_of(&self, value: &RawValue) -> Range<usize> {
        let start = value.get().as_ptr().addr() - self.json.as_ptr().addr();
        start..start + value.get().len()
    }

    /// Returns the indentation of the line that holds an offset.
    fn indent_at(&self, offset: usize) -> &'a str {
        let line = self.json[..offset].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start().len()]
    }

    /// Writes a value in the file's own layout, for a line that has this indentation.
    fn format(&self, value: &Value, indent: &str) -> String {
        let level = self.indent_at(self.range_of(self.cell_list).start);
        if level.is_empty() {
            return value.to_string();
        }

        let formatter = PrettyFormatter::with_indent(level.as_bytes());
        let mut serializer = serde_json::Serializer::with_formatter(Vec::new(), formatter);
        value.serialize(&mut serializer).expect("a value can be written to memory");
        let line_break = format!("{}{indent}", line_ending_at(self.json.as_bytes(), 0));
        String::from_utf8_lossy(&serializer.into_inner()).replace('\n', &line_break)
    }

    fn no_such_cell(&self, number: usize) -> Error {
        let count = wording::count(self.cells.len(), "cell");
        let message = format!("there is no cell {number}: the notebook has {count}");
        Error::new(Code::NotFound, message, "read_file shows the cells with their numbers.")
    }
}

impl<'a> Cell<'a> {
    fn parse(json: &'a RawValue) -> serde_json::Result<Self> {
        let CellFields { cell_type, source, outputs } = serde_json::from_str(json.get())?;
        Ok(Self { kind: cell_type, source: text_in(source)?, json, source_json: source, outputs })
    }

    pub fn has_outputs(&self) -> bool {
        !self.outputs.is_empty()
    }
}

/// Reads a text, which a notebook stores either as one string or as a list of lines.
fn text_in(value: &RawValue) -> serde_json::Result<String> {
    if value.get().starts_with('[') {
        Ok(serde_json::from_str::<Vec<String>>(value.get())?.concat())
    } else {
        serde_json::from_str(value.get())
    }
}

fn lines_of(source: &str) -> Value {
    source.split_inclusive('\n').collect()
}

fn not_a_notebook(cause: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("it is not a notebook of format 4: {cause}"),
        "Read and edit it as plain text, without `cell`.",
    )
}
