//! A file's bytes as text, and back again without changing what was not edited.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;

use super::WorkspacePath;

pub const BOM: &str = "\u{feff}";

/// How many bytes decide whether a file is binary.
pub const SNIFFED: usize = 8000;

/// How a file stores its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub encoding: &'static Encoding,
    pub has_bom: bool,
}

/// Text that is ready to be edited.
#[derive(Clone, Debug)]
pub struct Text {
    /// UTF-8 without a BOM; or, when `is_lossy`, the file's own bytes in an unknown encoding.
    pub body: Vec<u8>,
    pub form: Form,
    is_lossy: bool,
}

impl Form {
    /// A BOM decides; else the caller's `label`; else it is UTF-8.
    pub fn of(bytes: &[u8], label: Option<&str>) -> Result<Self> {
        let declared = label.map(encoding_named).transpose()?;
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        Ok(Self { encoding: marked.or(declared).unwrap_or(UTF_8), has_bom: marked.is_some() })
    }

    /// Git's test: a NUL near the start, which UTF-16 is excused.
    pub fn is_binary(self, bytes: &[u8]) -> bool {
        self.encoding.is_ascii_compatible() && bytes[..bytes.len().min(SNIFFED)].contains(&0)
    }

    /// The text, and whether any bytes had to be replaced.
    pub fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        self.encoding.decode_with_bom_removal(bytes)
    }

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
        match self.encoding.encode(&text) {
            (bytes, _, false) => Ok(bytes.into_owned()),
            _ => Err(Error::invalid(
                format!("the new text has characters that {} lacks", self.encoding.name()),
                "Use other characters, or the language's escapes for them.",
            )),
        }
    }
}

/// Judged by a file's first [`SNIFFED`] bytes.
pub fn is_binary(bytes: &[u8]) -> bool {
    Form::of(bytes, None).is_ok_and(|form| form.is_binary(bytes))
}

impl Text {
    pub fn new(path: &WorkspacePath, bytes: &[u8], label: Option<&str>) -> Result<Self> {
        let form = Form::of(bytes, label)?;
        if form.is_binary(bytes) {
            return Err(binary(path));
        }

        let (text, is_lossy) = form.decode(bytes);
        let body = if form.encoding == UTF_8 {
            &bytes[if form.has_bom { BOM.len() } else { 0 }..]
        } else if form.encode(&text).is_ok_and(|again| again == bytes) {
            text.as_bytes()
        } else {
            return Err(Error::invalid(
                format!("{path} is not valid {}, so an edit would damage it", form.encoding.name()),
                "Pass the encoding that the file really has.",
            ));
        };
        Ok(Self { body: body.to_vec(), form, is_lossy })
    }

    /// Refuses new text that could end up in another encoding than the rest of the file.
    pub fn accept(&self, new_text: &[u8]) -> Result<()> {
        if !self.is_lossy || new_text.is_ascii() {
            return Ok(());
        }
        Err(Error::invalid(
            "the file is not UTF-8, and the edit has characters outside ASCII",
            "Pass the file's `encoding`, such as windows-1252.",
        ))
    }

    /// In Shift JIS, GBK and Big5, the second byte of a character can look like an ASCII letter.
    pub fn accept_start(&self, offset: usize) -> Result<()> {
        match self.body[offset.saturating_sub(1)..] {
            [0x81..=0xFF, b'@'..=b'~', ..] if self.is_lossy && offset > 0 => Err(Error::invalid(
                "the file is not UTF-8, and a match may begin in the middle of a character",
                "Pass the file's `encoding`, such as shift_jis or windows-1252.",
            )),
            _ => Ok(()),
        }
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        if self.form.encoding != UTF_8 {
            return self.form.encode(&String::from_utf8_lossy(&self.body));
        }
        let bom = if self.form.has_bom { BOM } else { "" };
        Ok([bom.as_bytes(), &self.body].concat())
    }
}

/// The text of a file for showing; `None` if it is binary.
pub fn readable(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let form = Form::of(bytes, None).ok()?;
    (!form.is_binary(bytes)).then(|| form.decode(bytes).0)
}

pub fn binary(path: &WorkspacePath) -> Error {
    Error::new(
        Code::BinaryFile,
        format!("{path} is not text: it holds NUL bytes"),
        "Use view_image for a picture and stat_file for size and hash. \
         For UTF-16 without a BOM, pass encoding: \"utf-16le\".",
    )
}

pub fn too_large(path: &WorkspacePath, size: u64, limit: u64) -> Error {
    let (size, limit) = (wording::size(size), wording::size(limit));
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
