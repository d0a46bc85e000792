use std::io::{self, BufRead, BufReader, Read};
use std::ops::{Range, RangeInclusive};

use encoding_rs_io::DecodeReaderBytesBuilder;
use workgate_base::context::CallContext;
use workgate_base::error::About;
use workgate_base::hash::Hash;
use workgate_workspace::text;
use workgate_workspace::text::Form;

use crate::tools::prelude::*;

pub struct ReadFile;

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

#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    text: String,
    sha256: Option<String>,
    start_line: usize,
    end_line: usize,
    total_lines: Option<usize>,
    lossy: bool,
    #[serde(skip)]
    window: Window,
}

impl Tool for ReadFile {
    const NAME: &str = "read_file";
    const DESCRIPTION: &str = "Read a text file, or a range of its lines, exactly as it is on \
        disk. To find the place first, use search_text.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let workspace = call.workspace();
        let (path, stamp) = workspace.readable_file(&arguments.path)?;
        let lines = arguments.start_line.unwrap_or(1)..=arguments.end_line.unwrap_or(usize::MAX);
        if lines.is_empty() {
            return Err(Error::invalid("`endLine` is before `startLine`", "Both count from 1."));
        }
        let limit = workspace.settings.max_file_size.0;
        let is_streamed =
            stamp.size > limit && arguments.start_line.or(arguments.end_line).is_some();

        let mut bytes = Vec::new();
        let (mut file, _) = workspace.open_file(&path)?;
        let wanted = if stamp.size > limit { text::SNIFFED as u64 } else { limit };
        file.by_ref().take(wanted).read_to_end(&mut bytes).about(&path)?;
        let form = Form::of(&bytes, arguments.encoding.as_deref())?;
        if form.is_binary(&bytes) {
            return Err(text::binary(&path));
        }

        let mut output = Output::default();
        let lines_passed = if is_streamed {
            let mut decoder = DecodeReaderBytesBuilder::new();
            let decoded =
                decoder.encoding(Some(form.encoding)).strip_bom(true).build(bytes.chain(file));
            // A log that grows keeps its earlier lines where they are.
            output.window.version = stamp.inode;
            let passed = output.fill(
                BufReader::with_capacity(64 << 10, decoded),
                &lines,
                call.wanted(),
                call.context(),
            );
            output.lossy = output.text.contains('\u{fffd}');
            passed
        } else if stamp.size > limit {
            return Err(text::too_large(&path, stamp.size, limit));
        } else {
            let (hash, (text, is_lossy)) = (Hash::of(&bytes), form.decode(&bytes));
            output.window.version = hash.short();
            output.sha256 = Some(hash.to_string());
            output.total_lines = Some(count_lines(&text));
            output.lossy = is_lossy;
            output.fill(text.as_bytes(), &lines, call.wanted(), call.context())
        };

        let lines_passed = lines_passed.about(&path)?;
        if output.text.is_empty() && *lines.start() > 1 && output.window.start == 0 {
            let message = format!(
                "`startLine` is past the end: {path} has {}",
                wording::count(lines_passed, "line")
            );
            return Err(Error::invalid(message, "Lines count from 1."));
        }
        Ok(output)
    }
}

impl Output {
    /// Takes the `wanted` bytes of the text in `lines`, in flat memory. Returns how many lines
    /// came before those.
    fn fill(
        &mut self,
        mut source: impl BufRead,
        lines: &RangeInclusive<usize>,
        wanted: Range<usize>,
        context: &CallContext,
    ) -> io::Result<usize> {
        let mut passed = 0;
        while passed + 1 < *lines.start() && source.skip_until(b'\n')? > 0 {
            passed += 1;
            if passed % 65_536 == 0 {
                context.check().map_err(io::Error::other)?;
            }
        }
        self.start_line = passed + 1;
        let mut earlier_pages = source.by_ref().take(wanted.start as u64);
        while let chunk @ [_, ..] = earlier_pages.fill_buf()? {
            let length = chunk.len();
            self.start_line += memchr::memchr_iter(b'\n', chunk).count();
            earlier_pages.consume(length);
        }

        // Three bytes more, so that a letter that is cut in two lies past the page's end.
        let (mut page, mut bytes) = (source.take(wanted.len() as u64 + 3), Vec::new());
        let mut line = self.start_line;
        while line <= *lines.end() && page.read_until(b'\n', &mut bytes)? > 0 {
            line += 1;
        }
        self.text = String::from_utf8_lossy(&bytes).into_owned();
        self.window.start = wanted.start;
        Ok(passed)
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

    fn cut(&mut self, cutter: &mut Cutter) {
        self.start_line += cutter.text(&mut self.text);
        self.end_line = self.start_line + count_lines(&self.text) - 1;
    }

    fn window(&self) -> Option<Window> {
        Some(self.window)
    }
}

fn count_lines(text: &str) -> usize {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    ends + usize::from(!text.is_empty() && !text.ends_with('\n'))
}
