//! Decodes an image, and brings it into a format and a size that every provider of models takes.
//! A provider that rejects an image rejects the whole conversation, on every later turn too.

use std::io::Cursor;

use bstr::ByteSlice;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Decoded, Refusal};

/// Claude refuses an image with a longer side, once a conversation has more than 20 images.
const MAX_SIDE: u32 = 2000;
/// In base64 this is 5 MiB, the most that Claude takes.
const MAX_BYTES: usize = 15 << 18;
/// At four bytes each, these fill most of the decoder's memory.
const MAX_PIXELS: u64 = 80_000_000;
const JPEG_QUALITIES: [u8; 3] = [85, 60, 30];

/// These are the facts that come with a prepared image.
#[derive(Serialize, Deserialize)]
pub struct PictureFacts {
    pub file: PictureShape,
    /// The image that is sent, if that is not the file itself.
    pub sent: Option<PictureShape>,
    /// The number of pieces in which a long image can be shown at a larger scale.
    pub part_count: u32,
}

/// A shape is an image's format and its size in pixels.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PictureShape {
    pub mime_type: String,
    pub width: u32,
    pub height: u32,
}

pub(super) fn prepare(bytes: Vec<u8>, part: Option<u32>) -> Decoded<PictureFacts> {
    let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled);
    let Some(format) = format else {
        let hint = "For SVG, PDF or other text, use read_file. Else convert it with a command.";
        return Err(Refusal::new("is not a PNG, JPEG, GIF or WebP image", hint));
    };

    let mut decoder = ImageReader::with_format(Cursor::new(&bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        let problem = format!("has {width}×{height} pixels, and the limit is {MAX_PIXELS}");
        let hint = "Make a smaller copy with a command, and view that.";
        return Err(Refusal { is_too_large: true, ..Refusal::new(problem, hint) });
    }
    if width == 0 || height == 0 {
        return Err(Refusal::damaged("it has no pixels"));
    }

    if format == ImageFormat::Jpeg && is_cut_short(&bytes) {
        return Err(Refusal::damaged("its end is missing"));
    }

    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    let mut facts =
        PictureFacts { file: PictureShape::of(&picture, format), sent: None, part_count: 1 };

    let is_fit = width.max(height) <= MAX_SIDE && bytes.len() <= MAX_BYTES;
    let is_upright = orientation == Orientation::NoTransforms;
    if is_fit && is_upright && part.unwrap_or(1) == 1 && is_taken_everywhere(&bytes, format) {
        return Ok((facts, bytes));
    }

    picture.apply_orientation(orientation);
    facts.part_count = part_count(&picture);
    if let Some(number) = part {
        picture = cut_part(&picture, number, facts.part_count)?;
    }
    if picture.width().max(picture.height()) > MAX_SIDE {
        picture = picture.thumbnail(MAX_SIDE, MAX_SIDE);
    }

    let (format, bytes) = encode(&picture, format)?;
    facts.sent = Some(PictureShape::of(&picture, format));
    Ok((facts, bytes))
}

impl PictureShape {
    fn of(picture: &DynamicImage, format: ImageFormat) -> Self {
        let mime_type = format.to_mime_type().to_owned();
        Self { mime_type, width: picture.width(), height: picture.height() }
    }
}

impl std::fmt::Display for PictureShape {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}, {}×{}", self.mime_type, self.width, self.height)
    }
}

impl From<ImageError> for Refusal {
    fn from(cause: ImageError) -> Self {
        Self::damaged(cause)
    }
}

/// The decoder takes a JPEG whose last scan has no end marker after it, and fills it up with grey.
fn is_cut_short(jpeg: &[u8]) -> bool {
    // A video or another image may follow the end, with bytes that look like any marker.
    let last = |marker: [u8; 2]| jpeg.rfind(marker);
    last([0xFF, 0xD9]) < last([0xFF, 0xDA]) && jpeg.find_iter(&[0xFF, 0xD9]).count() <= 1
}

/// Gemini takes no GIF, and no provider takes an animation.
fn is_taken_everywhere(bytes: &[u8], format: ImageFormat) -> bool {
    let input = Cursor::new(bytes);
    match format {
        ImageFormat::Jpeg => bytes.ends_with(&[0xFF, 0xD9]),
        ImageFormat::Png => {
            PngDecoder::new(input).and_then(|png| png.is_apng()).is_ok_and(|is| !is)
        }
        ImageFormat::WebP => WebPDecoder::new(input).is_ok_and(|webp| !webp.has_animation()),
        _ => false,
    }
}

/// A part is as long as an image may be, or square if the image is wider than that.
fn part_count(picture: &DynamicImage) -> u32 {
    let (width, height) = (picture.width(), picture.height());
    width.max(height).div_ceil(width.min(height).max(MAX_SIDE))
}

fn cut_part(picture: &DynamicImage, number: u32, count: u32) -> Result<DynamicImage, Refusal> {
    if number > count {
        let parts = workgate_base::wording::count(count as usize, "part");
        return Err(Refusal::new(format!("has only {parts}"), "Parts count from 1."));
    }

    let (width, height) = (picture.width(), picture.height());
    let length = width.max(height).div_ceil(count);
    let start = (number - 1) * length;
    if height >= width {
        Ok(picture.crop_imm(0, start, width, length))
    } else {
        Ok(picture.crop_imm(start, 0, length, height))
    }
}

/// PNG keeps text sharp, so only a photograph, or what would be too large, becomes JPEG.
fn encode(
    picture: &DynamicImage,
    original: ImageFormat,
) -> Result<(ImageFormat, Vec<u8>), Refusal> {
    let mut bytes = Vec::new();
    if original != ImageFormat::Jpeg {
        let pixels = DynamicImage::from(picture.to_rgba8());
        pixels.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= MAX_BYTES {
            return Ok((ImageFormat::Png, bytes));
        }
    }

    let pixels = picture.to_rgb8();
    for quality in JPEG_QUALITIES {
        bytes.clear();
        JpegEncoder::new_with_quality(&mut bytes, quality).encode_image(&pixels)?;
        if bytes.len() <= MAX_BYTES {
            break;
        }
    }
    Ok((ImageFormat::Jpeg, bytes))
}
