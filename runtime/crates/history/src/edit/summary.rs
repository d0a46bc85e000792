//! Sums up an edit of many files as a count and a few of its lines.

use std::collections::HashSet;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::wording;
use workgate_workspace::WorkspacePath;
use workgate_workspace::search::line_around;

use super::replace::line_number_at;

const MAX_SAMPLES: usize = 2;
const MAX_SAMPLE_BYTES: usize = 120;

/// A summary is what the caller learns of an edit that it has not spelt out place by place.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EditSummary {
    /// The number of places that were edited.
    pub count: usize,
    pub file_count: usize,
    /// A few of the lines as they have become, from different files.
    pub samples: Vec<Sample>,
}

/// A sample is one edited line.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Sample {
    path: WorkspacePath,
    /// In a notebook, the cell in which `line` counts.
    pub(super) cell: Option<usize>,
    line: usize,
    text: String,
}

impl EditSummary {
    /// Keeps a few of the samples, of which there is one for each file: the shortest that differ.
    pub fn new(count: usize, mut samples: Vec<Sample>) -> Self {
        let file_count = samples.len();
        samples.sort_by_key(|sample| sample.path.as_bytes().len() + sample.text.len());
        let mut seen = HashSet::new();
        samples.retain(|sample| seen.len() < MAX_SAMPLES && seen.insert(sample.text.clone()));
        Self { count, file_count, samples }
    }
}

impl Sample {
    /// Quotes the line that holds an offset.
    pub fn at(path: &WorkspacePath, body: &[u8], offset: usize) -> Self {
        let line_start = body[..offset].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        let line = body[line_start..].lines().next().unwrap_or_default().to_str_lossy();
        let column = body[line_start..offset].chars().count() as u32 + 1;
        let text = wording::shorten(line_around(&line, column).trim(), MAX_SAMPLE_BYTES);
        Self { path: path.clone(), cell: None, line: line_number_at(body, offset), text }
    }
}

impl std::fmt::Display for Sample {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.cell {
            Some(cell) => write!(out, "{}, cell {cell}: {}", self.path, self.text),
            None => write!(out, "{}:{}: {}", self.path, self.line, self.text),
        }
    }
}
