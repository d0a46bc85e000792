//! Reads what a notebook's cell gave when it last ran.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Cell, text_in};

/// The forms of a result that can be shown as text, the best first.
const TEXT_TYPES: [&str; 3] = ["text/markdown", "text/plain", "text/latex"];
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// An output is printed text, an error, or a result in several forms.
#[derive(Deserialize)]
struct Output<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    ename: Option<String>,
    #[serde(default)]
    evalue: String,
    /// The forms of a result, by their media types.
    #[serde(borrow, default)]
    data: BTreeMap<String, &'a RawValue>,
}

impl Cell<'_> {
    /// Returns the cell's outputs as text. One that is not text is only named, as in `[image/png]`.
    pub fn output_text(&self) -> String {
        let mut text = String::new();
        for output in self.parsed_outputs() {
            text.push_str(output.describe().trim_end_matches('\n'));
            text.push('\n');
        }
        text
    }

    /// Returns the images among the cell's outputs, in base64.
    pub fn images(&self) -> impl Iterator<Item = String> {
        self.parsed_outputs().filter_map(|output| text_in(output.form_among(&IMAGE_TYPES)?.1).ok())
    }

    fn parsed_outputs(&self) -> impl Iterator<Item = Output<'_>> {
        self.outputs.iter().filter_map(|output| serde_json::from_str(output.get()).ok())
    }
}

impl<'a> Output<'a> {
    fn describe(&self) -> String {
        if let Some(name) = &self.ename {
            return format!("{name}: {}", self.evalue);
        }
        if let Some((media_type, _)) = self.form_among(&IMAGE_TYPES) {
            return format!("[{media_type}]");
        }

        let text = self.text.or(self.form_among(&TEXT_TYPES).map(|(_, text)| text));
        text.and_then(|text| text_in(text).ok())
            .unwrap_or_else(|| format!("[{}]", workgate_base::wording::list(self.data.keys())))
    }

    /// Returns the first of these media types that the output has, with its content.
    fn form_among(&self, media_types: &[&'static str]) -> Option<(&'static str, &'a RawValue)> {
        media_types.iter().find_map(|&name| Some((name, *self.data.get(name)?)))
    }
}
