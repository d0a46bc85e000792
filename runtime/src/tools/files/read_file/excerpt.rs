//! Reads the wanted part of one file, whether that is text, a document or a notebook. A text file
//! above the size limit can be read only by a range, which is streamed from the disk.

use std::io::{BufRead, BufReader, Read};
use std::ops::{Range, RangeInclusive};

use encoding_rs_io::DecodeReaderBytesBuilder;
use workgate_base::error::About;
use workgate_base::hash::Hash;
use workgate_workspace::notebook::{Notebook, is_notebook};
use workgate_workspace::text::{self, TextFormat};

use super::cells::CellText;
use super::lines::{count_lines, read_lines};
use crate::decode::{self, DocumentKind};
use crate::tools::prelude::*;

const STREAM_BUFFER_BYTES: usize = 64 << 10;

/// A selection says which part of a file is wanted, and how to decode it.
#[derive(Clone)]
pub(super) struct Selection<'a> {
    /// The numbers of the lines, which count from 1.
    pub lines: Option<RangeInclusive<usize>>,
    /// The numbers of a PDF's pages, or of a notebook's cells.
    pub pages: Option<RangeInclusive<usize>>,
    pub encoding: Option<&'a str>,
    /// The bytes to keep, counted from the start of the first wanted line.
    pub bytes: Range<usize>,
}

/// An excerpt is the part of a file's text that has been read.
#[derive(Default)]
pub(super) struct Excerpt {
    pub text: String,
    pub facts: ExcerptFacts,
    pub cells: Option<Vec<CellText>>,
    pub window: ReportWindow,
}

/// These are the facts that come with a file's text.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ExcerptFacts {
    /// The hash of the whole file. A streamed file has neither this nor `total_lines`.
    pub sha256: Option<String>,
    pub start_line: usize,
    pub end_line: usize,
    pub total_lines: Option<usize>,
    pub total_pages: Option<usize>,
    pub total_cells: Option<usize>,
    /// Whether bytes that are not valid in the encoding were replaced.
    pub lossy: bool,
}

/// A reader reads one file for one call.
struct Reader<'a> {
    call: &'a Call<'a>,
    path: WorkspacePath,
    selection: &'a Selection<'a>,
}

impl Excerpt {
    pub(super) fn read(call: &Call<'_>, named: &str, selection: &Selection<'_>) -> Result<Self> {
        let workspace = call.workspace();
        let (path, stamp) = workspace.readable_file(named)?;
        let (mut file, _) = workspace.open_file(&path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(text::BINARY_SNIFF_BYTES as u64).read_to_end(&mut bytes).about(&path)?;

        let reader = Reader { call, path, selection };
        let path = &reader.path;
        if let Some(kind) = DocumentKind::of(path, &bytes).filter(|_| selection.encoding.is_none())
        {
            return reader.document(kind);
        }
        let format = TextFormat::of(&bytes, selection.encoding)?;
        if format.is_binary(&bytes) {
            return Err(text::binary(path));
        }

        let size_limit = workspace.settings.max_file_size.0;
        if selection.lines.is_some() && stamp.size > size_limit {
            return reader.streamed(bytes.chain(file), format, stamp.inode);
        }
        let size_limit = workspace.size_limit_for(path);
        if stamp.size > size_limit {
            return Err(text::too_large(path, stamp.size, size_limit));
        }
        file.take(size_limit).read_to_end(&mut bytes).about(path)?;
        reader.whole(&bytes, format)
    }
}

impl Reader<'_> {
    fn whole(&self, bytes: &[u8], format: TextFormat) -> Result<Excerpt> {
        let (text, is_lossy) = format.decode(bytes);
        let wants_cells = is_notebook(&self.path) && self.selection.lines.is_none();
        let notebook = wants_cells.then(|| Notebook::parse(text.as_bytes()).ok()).flatten();

        let is_within_limit = bytes.len() as u64 <= self.call.workspace().settings.max_file_size.0;
        let mut excerpt = match notebook {
            Some(notebook) => self.cells_of(&notebook, if is_within_limit { &text } else { "" })?,
            None => {
                self.refuse_pages()?;
                self.lines_of(text.as_bytes())?
            }
        };
        excerpt.facts.total_lines = Some(count_lines(&text));
        excerpt.facts.lossy = is_lossy;
        Ok(excerpt.of_content(bytes))
    }

    /// A log that grows keeps its earlier lines where they are, so a cursor stays valid for as long
    /// as the file's inode is the same.
    fn streamed(&self, file: impl Read, format: TextFormat, inode: u64) -> Result<Excerpt> {
        self.refuse_pages()?;
        let mut builder = DecodeReaderBytesBuilder::new();
        let decoder = builder.encoding(Some(format.encoding)).strip_bom(true).build(file);

        let mut excerpt = self.lines_of(BufReader::with_capacity(STREAM_BUFFER_BYTES, decoder))?;
        excerpt.facts.lossy = excerpt.text.contains(char::REPLACEMENT_CHARACTER);
        excerpt.window.version = inode;
        Ok(excerpt)
    }

    fn document(&self, kind: DocumentKind) -> Result<Excerpt> {
        if kind != DocumentKind::Pdf {
            self.refuse_pages()?;
        }
        let Selection { lines, pages, bytes: wanted, .. } = self.selection;
        let bytes = decode::read(self.call.workspace(), &self.path)?;
        let pages = pages.clone().unwrap_or(1..=usize::MAX);
        let enough_bytes = if lines.is_some() { usize::MAX } else { wanted.end };
        let document =
            kind.extract(&self.path, &bytes, pages, enough_bytes, self.call.context())?;

        let mut excerpt = self.lines_of(document.text.as_bytes())?;
        excerpt.facts.total_lines = (!document.facts.is_cut).then(|| count_lines(&document.text));
        excerpt.facts.total_pages = document.facts.page_count;
        Ok(excerpt.of_content(&bytes))
    }

    /// The cells come before the JSON on a result's pages, so both are kept from their start.
    fn cells_of(&self, notebook: &Notebook<'_>, json: &str) -> Result<Excerpt> {
        let wanted = self.selection.pages.clone();
        if let Some(numbers) = &wanted {
            notebook.cell(*numbers.start()).map_err(|error| error.within(&self.path))?;
        }

        let numbered = (1..).zip(&notebook.cells);
        let cells =
            numbered.filter(|(number, _)| wanted.as_ref().is_none_or(|it| it.contains(number)));
        Ok(Excerpt {
            text: if wanted.is_some() { String::new() } else { json.to_owned() },
            cells: Some(cells.map(|(number, cell)| CellText::new(number, cell)).collect()),
            facts: ExcerptFacts {
                start_line: 1,
                total_cells: Some(notebook.cells.len()),
                ..ExcerptFacts::default()
            },
            window: ReportWindow::default(),
        })
    }

    fn lines_of(&self, source: impl BufRead) -> Result<Excerpt> {
        let Selection { lines, bytes: page, .. } = self.selection;
        let lines = lines.clone().unwrap_or(1..=usize::MAX);
        let read = read_lines(source, &lines, page, self.call.context()).about(&self.path)?;

        if read.text.is_empty() && *lines.start() > 1 && page.start == 0 {
            let length = wording::count(read.lines_before_range, "line");
            let message = format!("`startLine` is past the end: {} has {length}", self.path);
            return Err(Error::invalid(message, "Lines count from 1."));
        }
        Ok(Excerpt {
            text: read.text,
            facts: ExcerptFacts { start_line: read.start_line, ..ExcerptFacts::default() },
            cells: None,
            window: ReportWindow { start: page.start, version: 0 },
        })
    }

    fn refuse_pages(&self) -> Result<()> {
        if self.selection.pages.is_none() {
            return Ok(());
        }
        let message = format!("`pages` is for a PDF or a notebook's cells, and not {}", self.path);
        Err(Error::invalid(message, "Use startLine and endLine, without `pages`."))
    }
}

impl Excerpt {
    /// Ties the excerpt to the bytes of its whole file.
    fn of_content(mut self, bytes: &[u8]) -> Self {
        let hash = Hash::of(bytes);
        self.window.version = hash.short();
        self.facts.sha256 = Some(hash.to_string());
        self
    }
}

impl ExcerptFacts {
    /// Sets the lines to those of `text`.
    pub(super) fn cover(&mut self, start_line: usize, text: &str) {
        self.start_line = start_line;
        self.end_line = start_line + count_lines(text) - 1;
    }

    /// Says which lines these are, as in `lines 1-40 of 483, sha256 2b3d6c8c`.
    pub(super) fn describe_lines(&self) -> String {
        let of_total = self.total_lines.map_or(String::new(), |total| format!(" of {total}"));
        let mut lines = match self.total_lines {
            Some(0) => "empty file".to_owned(),
            _ => format!("lines {}-{}{of_total}", self.start_line, self.end_line),
        };
        if let Some(count) = self.total_pages {
            lines = format!("the text of a PDF of {}, {lines}", wording::count(count, "page"));
        }
        self.with_hash(lines)
    }

    /// Says what a notebook is, for a view that shows its cells.
    pub(super) fn describe_cells(&self) -> String {
        let cells = wording::count(self.total_cells.unwrap_or_default(), "cell");
        self.with_hash(format!("a notebook of {cells}, which apply_patch edits by `cell`"))
    }

    fn with_hash(&self, mut description: String) -> String {
        if let Some(hash) = &self.sha256 {
            description.push_str(&format!(", sha256 {}", short_hash(hash)));
        }
        if self.lossy {
            description.push_str("; lossy: some bytes are not valid, so pass the right `encoding`");
        }
        description
    }
}
