//! The `read_file` tool returns a text file, or a range of its lines. A file above the size limit
//! can be read only by a range, which is streamed from the disk.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::RangeInclusive;

use encoding_rs_io::DecodeReaderBytesBuilder;
use workgate_base::context::CallContext;
use workgate_base::error::About;
use workgate_base::hash::Hash;
use workgate_workspace::text;
use workgate_workspace::text::TextFormat;

use crate::tools::prelude::*;

const STREAM_BUFFER_BYTES: usize = 64 << 10;
/// While lines are skipped, the call's deadline and cancellation are checked this often.
const LINES_BETWEEN_CHECKS: usize = 65_536;

/// The `read_file` tool.
pub struct ReadFile;

/// The arguments name the file and the lines to read.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    path: String,
    #[schemars(range(min = 1))]
    start_line: Option<usize>,
    /// Inclusive.
    #[schemars(range(min = 1))]
    end_line: Option<usize>,
    /// If not UTF-8, such as windows-1252.
    encoding: Option<String>,
}

/// The result holds one page of the text.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    text: String,
    /// The hash of the whole file. A streamed file has neither this nor `total_lines`.
    sha256: Option<String>,
    start_line: usize,
    end_line: usize,
    total_lines: Option<usize>,
    /// Whether bytes that are not valid in the encoding were replaced.
    lossy: bool,
    #[serde(skip)]
    window: ReportWindow,
}

impl Tool for ReadFile {
    const NAME: &str = "read_file";
    const DESCRIPTION: &str = "Read a text file, or a range of its lines, exactly as it is on \
        disk. To find the place first, use search_text.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const IS_PRELOADED: bool = true;
    const READS_ONE_FILE: bool = true;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let workspace = call.workspace();
        let (path, stamp) = workspace.readable_file(&arguments.path)?;
        let lines = arguments.line_range()?;
        let size_limit = workspace.settings.max_file_size.0;
        let is_within_limit = stamp.size <= size_limit;

        // Of a large file, only as much is loaded as it takes to tell its encoding.
        let bytes_to_load =
            if is_within_limit { size_limit } else { text::BINARY_SNIFF_BYTES as u64 };
        let (mut file, _) = workspace.open_file(&path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(bytes_to_load).read_to_end(&mut bytes).about(&path)?;
        let form = TextFormat::of(&bytes, arguments.encoding.as_deref())?;
        if form.is_binary(&bytes) {
            return Err(text::binary(&path));
        }

        let mut output = Output::default();
        let skipped_lines = if is_within_limit {
            output.fill_from_memory(call, &bytes, form, &lines).about(&path)?
        } else if arguments.start_line.is_some() || arguments.end_line.is_some() {
            // A log that grows keeps its earlier lines where they are, so a cursor stays valid for
            // as long as the file is the same one.
            output.window.version = stamp.inode;
            output.fill_from_stream(call, bytes.chain(file), form, &lines).about(&path)?
        } else {
            return Err(text::too_large(&path, stamp.size, size_limit));
        };

        let is_first_page = output.window.start == 0;
        if output.text.is_empty() && *lines.start() > 1 && is_first_page {
            let length = wording::count(skipped_lines, "line");
            let message = format!("`startLine` is past the end: {path} has {length}");
            return Err(Error::invalid(message, "Lines count from 1."));
        }
        Ok(output)
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let of_total = self.total_lines.map_or(String::new(), |total| format!(" of {total}"));
        let hash = self.sha256.as_ref().map_or(String::new(), |hash| format!(", sha256 {hash}"));
        let heading = match self.total_lines {
            Some(0) => format!("[empty file{hash}]"),
            _ => format!("[lines {}-{}{of_total}{hash}]", self.start_line, self.end_line),
        };
        let warning =
            "[lossy: some bytes are not valid in this encoding; pass the right `encoding`]";
        View::default().text(heading).text_if(self.lossy, warning).text(&self.text)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        let skipped_lines = slicer.text(&mut self.text);
        self.start_line += skipped_lines;
        self.end_line = self.start_line + count_lines(&self.text) - 1;
    }

    fn window(&self) -> Option<ReportWindow> {
        Some(self.window)
    }
}

impl Arguments {
    /// Returns the numbers of the lines to read, which count from 1.
    fn line_range(&self) -> Result<RangeInclusive<usize>> {
        let lines = self.start_line.unwrap_or(1)..=self.end_line.unwrap_or(usize::MAX);
        if lines.is_empty() {
            return Err(Error::invalid("`endLine` is before `startLine`", "Both count from 1."));
        }
        Ok(lines)
    }
}

impl Output {
    /// Calls [`Self::fill`] on the `bytes` of a whole file, and notes its hash and length.
    fn fill_from_memory(
        &mut self,
        call: &Call<'_>,
        bytes: &[u8],
        form: TextFormat,
        lines: &RangeInclusive<usize>,
    ) -> io::Result<usize> {
        let hash = Hash::of(bytes);
        let (text, is_lossy) = form.decode(bytes);
        self.window.version = hash.short();
        self.sha256 = Some(hash.to_string());
        self.total_lines = Some(count_lines(&text));
        self.lossy = is_lossy;
        self.fill(call, text.as_bytes(), lines)
    }

    /// Calls [`Self::fill`] on a file that is decoded while it is read.
    fn fill_from_stream(
        &mut self,
        call: &Call<'_>,
        file: impl Read,
        form: TextFormat,
        lines: &RangeInclusive<usize>,
    ) -> io::Result<usize> {
        let mut builder = DecodeReaderBytesBuilder::new();
        let decoder = builder.encoding(Some(form.encoding)).strip_bom(true).build(file);
        let source = BufReader::with_capacity(STREAM_BUFFER_BYTES, decoder);

        let skipped_lines = self.fill(call, source, lines)?;
        self.lossy = self.text.contains(char::REPLACEMENT_CHARACTER);
        Ok(skipped_lines)
    }

    /// Reads the call's page of the text in `lines`, without holding more than that in memory.
    /// Returns how many lines of `source` came before the range.
    fn fill(
        &mut self,
        call: &Call<'_>,
        mut source: impl BufRead,
        lines: &RangeInclusive<usize>,
    ) -> io::Result<usize> {
        // The page is a range of bytes, counted from the start of the first of the `lines`.
        let page = call.wanted_range();
        let skipped_lines = skip_to_line(&mut source, *lines.start(), call.context())?;
        let lines_on_earlier_pages = skip_bytes(&mut source, page.start)?;
        self.start_line = skipped_lines + lines_on_earlier_pages + 1;

        // Three more bytes are read, so that a character which is cut in two lies past the page.
        let mut page_source = source.take(page.len() as u64 + 3);
        let mut bytes = Vec::new();
        let mut line = self.start_line;
        while line <= *lines.end() && page_source.read_until(b'\n', &mut bytes)? > 0 {
            line += 1;
        }

        self.text = String::from_utf8_lossy(&bytes).into_owned();
        self.window.start = page.start;
        Ok(skipped_lines)
    }
}

/// Advances to the start of `line`, or to the end of a shorter text. Returns how many lines it
/// has skipped.
fn skip_to_line(
    source: &mut impl BufRead,
    line: usize,
    context: &CallContext,
) -> io::Result<usize> {
    let mut skipped: usize = 0;
    while skipped + 1 < line && source.skip_until(b'\n')? > 0 {
        skipped += 1;
        if skipped.is_multiple_of(LINES_BETWEEN_CHECKS) {
            context.check().map_err(io::Error::other)?;
        }
    }
    Ok(skipped)
}

/// Advances by `count` bytes. Returns how many newlines were among them.
fn skip_bytes(source: impl BufRead, count: usize) -> io::Result<usize> {
    let mut to_skip = source.take(count as u64);
    let mut newlines = 0;
    loop {
        let chunk = to_skip.fill_buf()?;
        if chunk.is_empty() {
            return Ok(newlines);
        }
        let length = chunk.len();
        newlines += memchr::memchr_iter(b'\n', chunk).count();
        to_skip.consume(length);
    }
}

/// Counts the lines of a text, including a last one that has no newline.
fn count_lines(text: &str) -> usize {
    let newlines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    let has_unfinished_line = !text.is_empty() && !text.ends_with('\n');
    newlines + usize::from(has_unfinished_line)
}
