//! How a report reads, apart from the format in which it is written.

use std::fmt::Display;

use super::NextAction;

#[derive(Default)]
pub struct View {
    pub(super) blocks: Vec<Block>,
    pub(super) image: Option<Image>,
}

#[derive(Clone)]
pub struct Image {
    pub bytes: std::sync::Arc<Vec<u8>>,
    pub mime_type: &'static str,
}

pub(super) enum Block {
    /// Written as it is: a heading, a file's text, a diff.
    Text(String),
    /// Workgate's own words, which may name tools.
    Advice(String),
    Field(&'static str, String),
    Rows {
        columns: &'static [&'static str],
        rows: Vec<Vec<String>>,
        /// How the text format shows them, if not cell after cell.
        as_text: Option<String>,
    },
    /// Only at full verbosity.
    Detail(View),
}

impl View {
    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(Block::Text(text.into()))
    }

    pub fn text_if(self, is_shown: bool, text: &str) -> Self {
        if is_shown { self.text(text) } else { self }
    }

    pub fn field(self, name: &'static str, value: impl Display) -> Self {
        self.with(Block::Field(name, value.to_string()))
    }

    pub fn optional(self, name: &'static str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |view, value| view.field(name, value))
    }

    pub fn list(self, name: &'static str, values: &[impl Display]) -> Self {
        self.optional(name, (!values.is_empty()).then(|| workgate_base::wording::list(values)))
    }

    pub fn rows<const N: usize>(
        self,
        columns: &'static [&'static str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        let rows = rows.into_iter().map(Vec::from).collect();
        self.with(Block::Rows { columns, rows, as_text: None })
    }

    /// Gives the rows that were just added a more compact form for the text format.
    pub fn or_as_text(mut self, text: String) -> Self {
        if let Some(Block::Rows { as_text, .. }) = self.blocks.last_mut() {
            *as_text = Some(text);
        }
        self
    }

    pub fn notes(self, notes: &[String]) -> Self {
        notes.iter().fold(self, |view, note| view.with(Block::Advice(format!("note: {note}"))))
    }

    pub fn next<'a>(self, actions: impl IntoIterator<Item = &'a NextAction>) -> Self {
        actions.into_iter().fold(self, |view, action| view.text(format!("next: {action}")))
    }

    pub fn detail(self, build: impl FnOnce(Self) -> Self) -> Self {
        self.with(Block::Detail(build(Self::default())))
    }

    pub fn image(mut self, image: Image) -> Self {
        self.image = Some(image);
        self
    }

    fn with(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }
}
