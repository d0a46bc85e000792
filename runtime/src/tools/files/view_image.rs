//! The `view_image` tool sends an image to the model, from a file or from a notebook's cell.

use std::sync::Arc;

use base64::prelude::*;
use workgate_workspace::notebook::{Notebook, is_notebook};
use workgate_workspace::text::Text;

use crate::call::Image;
use crate::decode::{self, PictureFacts, PictureShape};
use crate::tools::prelude::*;

pub struct ViewImage;

/// The arguments name the image.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    path: String,
    /// Of a long image, to see it larger.
    #[serde(default)]
    part: u32,
    /// Of a notebook, for its plot.
    #[serde(default)]
    cell: usize,
}

/// The result describes the image, and carries its bytes outside of the JSON.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    path: WorkspacePath,
    #[serde(flatten)]
    file: PictureShape,
    /// The image that is sent, if the file had to be scaled, cut or converted.
    sent: Option<PictureShape>,
    /// How many parts a long image has.
    parts: Option<u32>,
    #[serde(skip)]
    bytes: Arc<Vec<u8>>,
}

impl Tool for ViewImage {
    const NAME: &str = "view_image";
    const DESCRIPTION: &str = "Look at a PNG, JPEG, GIF or WebP file. For SVG, use read_file.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const READS_ONE_FILE: bool = true;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let (path, _) = call.workspace().readable_file(&arguments.path)?;
        let mut bytes = decode::read(call.workspace(), &path)?;
        if is_notebook(&path) {
            let number = required(Some(arguments.cell).filter(|number| *number > 0), "cell")?;
            bytes = plot_of(&path, &bytes, number).map_err(|error| error.within(&path))?;
        }

        let part = Some(arguments.part).filter(|number| *number > 0);
        let (facts, bytes) = decode::prepare_picture(&path, &bytes, part, call.context())?;
        let PictureFacts { file, sent, part_count } = facts;
        let parts = Some(part_count).filter(|count| *count > 1);
        Ok(Output { path, file, sent, parts, bytes: Arc::new(bytes) })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let mime_type = self.sent.as_ref().unwrap_or(&self.file).mime_type.clone();
        let parts = self.parts.map(|count| format!("{count}; `part` shows one of them larger"));
        View::default()
            .text(format!("{}: {}", self.path, self.file))
            .optional("sent as", self.sent.as_ref())
            .optional("parts", parts)
            .image(Image { bytes: Arc::clone(&self.bytes), mime_type })
    }
}

/// Returns the first image among the outputs of a notebook's cell.
fn plot_of(path: &WorkspacePath, bytes: &[u8], number: usize) -> Result<Vec<u8>> {
    let text = Text::new(path, bytes, None)?;
    let notebook = Notebook::parse(&text.body)?;
    let Some(encoded) = notebook.cell(number)?.images().next() else {
        let hint = "read_file marks the cells that have one.";
        return Err(Error::new(Code::NotFound, format!("cell {number} has no image"), hint));
    };

    let encoded: String = encoded.split_whitespace().collect();
    BASE64_STANDARD.decode(encoded).map_err(|cause| {
        Error::invalid(format!("the image of cell {number} is damaged: {cause}"), "Run it again.")
    })
}
