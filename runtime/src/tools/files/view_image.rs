//! The `view_image` tool sends an image file to the model.

use std::sync::Arc;

use imagesize::ImageType;

use crate::call::Image;
use crate::tools::prelude::*;

/// In base64 this is 5 MiB, the most that some model providers take.
const MAX_IMAGE_BYTES: u64 = 15 << 18;

/// The `view_image` tool.
pub struct ViewImage;

/// The arguments name the image file.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    path: String,
}

/// The result describes the image, and carries its bytes outside of the JSON.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    path: WorkspacePath,
    mime_type: &'static str,
    width: usize,
    height: usize,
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
        let bytes = call.workspace().read(&path, MAX_IMAGE_BYTES).map_err(|mut error| {
            if error.code == Code::TooLarge {
                error.hint = "Make a smaller copy with a command, and view that.".to_owned();
            }
            error
        })?;

        let mime_type = supported_mime_type(&bytes);
        let size = imagesize::blob_size(&bytes);
        let (Some(mime_type), Ok(size)) = (mime_type, size) else {
            let message = format!("{path} is not a PNG, JPEG, GIF or WebP image");
            return Err(Error::invalid(message, "If it is text, such as SVG, use read_file."));
        };
        Ok(Output {
            path,
            mime_type,
            width: size.width,
            height: size.height,
            bytes: Arc::new(bytes),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let Self { path, mime_type, width, height, bytes } = self;
        View::default()
            .text(format!("{path}: {mime_type}, {width}×{height}"))
            .image(Image { bytes: Arc::clone(bytes), mime_type })
    }
}

/// Tells an image's format from its content, whatever the file is called.
fn supported_mime_type(bytes: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(bytes) {
        Ok(ImageType::Png) => Some("image/png"),
        Ok(ImageType::Jpeg) => Some("image/jpeg"),
        Ok(ImageType::Gif) => Some("image/gif"),
        Ok(ImageType::Webp) => Some("image/webp"),
        _ => None,
    }
}
