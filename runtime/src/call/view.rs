//! Lets a report describe how it reads, apart from the format in which it is written.

use std::fmt::Display;
use std::sync::Arc;

use workgate_base::wording;

use super::NextAction;

/// A view is the readable form of a report: a list of blocks, and perhaps an image. Each of its
/// methods adds to it and returns it, so that calls can be chained.
#[derive(Default)]
pub struct View {
    pub(super) blocks: Vec<Block>,
    pub(super) image: Option<Image>,
}

/// An image is sent to the client beside the text, and does not count against the budget.
#[derive(Clone)]
pub struct Image {
    pub bytes: Arc<Vec<u8>>,
    pub mime_type: String,
}

/// A block is one part of a view, and starts on a new line.
pub(super) enum Block {
    /// Text that is written as it is, such as a heading, a file's content or a diff.
    Text(String),
    /// Workgate's own words, in which the names of tools get the configured prefix.
    Advice(String),
    /// A name and its value, written as `name: value`.
    Field(&'static str, String),
    Rows {
        columns: &'static [&'static str],
        rows: Vec<Vec<String>>,
        /// What the text format shows for the rows. Without this, it writes cell after cell.
        as_text: Option<String>,
    },
    /// Blocks that are shown only at full verbosity.
    Detail(View),
}

impl View {
    pub fn text(self, text: impl Into<String>) -> Self {
        self.with_block(Block::Text(text.into()))
    }

    pub fn text_if(self, is_shown: bool, text: &str) -> Self {
        if is_shown { self.text(text) } else { self }
    }

    pub fn field(self, name: &'static str, value: impl Display) -> Self {
        self.with_block(Block::Field(name, value.to_string()))
    }

    /// Adds a field if it has a value.
    pub fn optional(self, name: &'static str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.field(name, value),
            None => self,
        }
    }

    /// Adds a field that lists the values, unless there are none.
    pub fn list(self, name: &'static str, values: &[impl Display]) -> Self {
        if values.is_empty() { self } else { self.field(name, wording::list(values)) }
    }

    /// Adds rows of cells. Only the table format shows the names of the columns.
    pub fn rows<const N: usize>(
        self,
        columns: &'static [&'static str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        let rows = rows.into_iter().map(Vec::from).collect();
        self.with_block(Block::Rows { columns, rows, as_text: None })
    }

    /// Gives the rows that were just added a more compact form for the text format.
    pub fn or_as_text(mut self, text: String) -> Self {
        if let Some(Block::Rows { as_text, .. }) = self.blocks.last_mut() {
            *as_text = Some(text);
        }
        self
    }

    /// Adds a `note:` line for each note.
    pub fn notes(mut self, notes: &[String]) -> Self {
        for note in notes {
            self.blocks.push(Block::Advice(format!("note: {note}")));
        }
        self
    }

    /// Adds a `next:` line for each suggested call.
    pub fn next<'a>(mut self, actions: impl IntoIterator<Item = &'a NextAction>) -> Self {
        for action in actions {
            self.blocks.push(Block::Text(format!("next: {action}")));
        }
        self
    }

    /// Adds the blocks that `build` makes, to be shown only at full verbosity.
    pub fn detail(self, build: impl FnOnce(Self) -> Self) -> Self {
        self.with_block(Block::Detail(build(Self::default())))
    }

    pub fn image(mut self, image: Image) -> Self {
        self.image = Some(image);
        self
    }

    fn with_block(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }
}
