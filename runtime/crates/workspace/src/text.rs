//! Decodes a file's bytes as text, and encodes the text again without changing what was not edited.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;

use super::WorkspacePath;

/// This is the byte order mark, with which a file may begin to declare its encoding.
pub const BOM: &str = "\u{feff}";

/// A PDF begins with this. It may have no NUL, and yet holds the offsets of its own parts.
pub const PDF_SIGNATURE: &[u8] = b"%PDF-";

/// This many bytes at its start decide whether a file is binary.
pub const BINARY_SNIFF_BYTES: usize = 8000;

/// A format is the way in which a file stores its text: the encoding, and whether a BOM leads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextFormat {
    pub encoding: &'static Encoding,
    pub has_bom: bool,
}

/// This is a file's text, ready to be edited and then stored in the file's own format again.
#[derive(Clone, Debug)]
pub struct Text {
    /// The text as UTF-8 without a BOM. If the encoding is unknown, these are the file's own bytes.
    pub body: Vec<u8>,
    pub format: TextFormat,
    /// Whether the file was taken for UTF-8 but is not valid as such.
    pub has_unknown_encoding: bool,
}

impl TextFormat {
    /// Detects the format of a file's bytes. A BOM decides the encoding. Without a BOM the caller's
    /// `label` does, and the default is UTF-8.
    pub fn of(bytes: &[u8], label: Option<&str>) -> Result<Self> {
        let declared = label.map(encoding_named).transpose()?;
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        Ok(Self { encoding: marked.or(declared).unwrap_or(UTF_8), has_bom: marked.is_some() })
    }

    /// Applies git's test, by which a file is binary if it has a NUL near its start. UTF-16 is
    /// exempt, because ordinary text in it has NUL bytes.
    pub fn is_binary(self, bytes: &[u8]) -> bool {
        let start = &bytes[..bytes.len().min(BINARY_SNIFF_BYTES)];
        self.encoding.is_ascii_compatible() && start.contains(&0)
    }

    /// Returns the text without its BOM, and whether any invalid bytes had to be replaced.
    pub fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        self.encoding.decode_with_bom_removal(bytes)
    }

    /// Returns the bytes of `text` in this format. Fails if the encoding lacks a character.
    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let bom = if self.has_bom { BOM } else { "" };
        let text = [bom, text.strip_prefix(bom).unwrap_or(text)].concat();

        // The Encoding Standard has no encoder for UTF-16.
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }

        let (bytes, _, has_unmappable_characters) = self.encoding.encode(&text);
        if has_unmappable_characters {
            return Err(Error::invalid(
                format!("the new text has characters that {} lacks", self.encoding.name()),
                "Use other characters, or the language's escapes for them.",
            ));
        }
        Ok(bytes.into_owned())
    }
}

impl Text {
    /// Decodes a file for editing. `label` names its encoding, if the caller knows it. Fails if the
    /// file is binary, or if encoding the text again would not give the same bytes.
    pub fn new(path: &WorkspacePath, bytes: &[u8], label: Option<&str>) -> Result<Self> {
        let format = TextFormat::of(bytes, label)?;
        if format.is_binary(bytes) {
            return Err(binary(path));
        }
        if label.is_none() && bytes.starts_with(PDF_SIGNATURE) {
            let message = format!("{path} is a PDF, which an edit of its text would damage");
            return Err(Error::new(Code::BinaryFile, message, "Edit what it is made from."));
        }

        let (text, has_unknown_encoding) = format.decode(bytes);
        let body = if format.encoding == UTF_8 {
            let bom_length = if format.has_bom { BOM.len() } else { 0 };
            &bytes[bom_length..]
        } else if format.encode(&text).is_ok_and(|encoded| encoded == bytes) {
            text.as_bytes()
        } else {
            return Err(Error::invalid(
                format!(
                    "{path} is not valid {}, so an edit would damage it",
                    format.encoding.name()
                ),
                "Pass the encoding that the file really has.",
            ));
        };
        Ok(Self { body: body.to_vec(), format, has_unknown_encoding })
    }

    /// Makes the text of a file in plain UTF-8.
    pub fn plain(text: &str) -> Self {
        let format = TextFormat { encoding: UTF_8, has_bom: false };
        Self { body: text.into(), format, has_unknown_encoding: false }
    }

    /// Refuses new text that could end up in another encoding than the rest of the file.
    pub fn check_new_text(&self, new_text: &[u8]) -> Result<()> {
        if !self.has_unknown_encoding || new_text.is_ascii() {
            return Ok(());
        }
        Err(Error::invalid(
            "the file is not UTF-8, and the edit has characters outside ASCII",
            "Pass the file's `encoding`, such as windows-1252.",
        ))
    }

    /// Refuses a match at `offset` that may begin in the middle of a character. In Shift JIS, GBK
    /// and Big5, the second byte of a character can look like an ASCII letter.
    pub fn check_match_start(&self, offset: usize) -> Result<()> {
        let from_previous_byte = &self.body[offset.saturating_sub(1)..];
        let may_split_character =
            offset > 0 && matches!(from_previous_byte, [0x81..=0xFF, b'@'..=b'~', ..]);
        if self.has_unknown_encoding && may_split_character {
            return Err(Error::invalid(
                "the file is not UTF-8, and a match may begin in the middle of a character",
                "Pass the file's `encoding`, such as shift_jis or windows-1252.",
            ));
        }
        Ok(())
    }

    /// Returns the bytes to store in the file.
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        if self.format.encoding != UTF_8 {
            return self.format.encode(&String::from_utf8_lossy(&self.body));
        }
        let bom = if self.format.has_bom { BOM } else { "" };
        Ok([bom.as_bytes(), &self.body].concat())
    }
}

/// Returns whether a file is binary, judged by its first [`BINARY_SNIFF_BYTES`] bytes.
pub fn is_binary(bytes: &[u8]) -> bool {
    TextFormat::of(bytes, None).is_ok_and(|format| format.is_binary(bytes))
}

/// Decodes a file for showing, with any invalid bytes replaced. Returns `None` if it is binary.
pub fn readable(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let format = TextFormat::of(bytes, None).ok()?;
    if format.is_binary(bytes) {
        return None;
    }
    let (text, _) = format.decode(bytes);
    Some(text)
}

/// Builds the error for a binary file where text is needed.
pub fn binary(path: &WorkspacePath) -> Error {
    Error::new(
        Code::BinaryFile,
        format!("{path} is not text: it holds NUL bytes"),
        "Use view_image for a picture and stat_file for size and hash. \
         For UTF-16 without a BOM, pass encoding: \"utf-16le\".",
    )
}

/// Builds the error for a file that is over the size limit.
pub fn too_large(path: &WorkspacePath, size: u64, limit: u64) -> Error {
    let size = wording::size(size);
    let limit = wording::size(limit);
    Error::new(
        Code::TooLarge,
        format!("{path} has {size}, and the limit is {limit}"),
        "Read it by startLine and endLine, or search it. \
         The user can raise the limit with --max-file-size.",
    )
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::invalid(
            format!("`{label}` is not a known encoding"),
            "Use a name such as utf-8, utf-16le, windows-1252, shift_jis or gbk.",
        )
    })
}
