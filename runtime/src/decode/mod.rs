//! Takes the text out of documents, and makes images fit for a model.
//!
//! A damaged or hostile file can make a decoder panic, spin or fill the memory. So each file is
//! decoded by a child process, which has limits on its time and, on Linux, on its memory.

mod child;
mod docx;
mod pdf;
mod picture;

use std::io::Write;
use std::ops::RangeInclusive;
use std::time::Duration;

use bstr::ByteSlice;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_sandbox::{Exit, Sandbox};
use workgate_workspace::{Workspace, WorkspacePath, text};

use crate::json::to_json;

pub use self::child::serve_if_requested;
pub use self::picture::{PictureFacts, PictureShape};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_MEMORY_BYTES: u64 = 512 << 20;
const MAX_TIME: Duration = Duration::from_secs(10);

/// One child runs at a time, so that the limit on memory holds for all calls together.
static TURN: Mutex<()> = Mutex::new(());

/// This is a kind of file whose text has to be extracted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DocumentKind {
    Pdf,
    Docx,
}

/// This is the text of a document, or of some of its pages.
pub struct DocumentText {
    pub text: String,
    pub facts: DocumentFacts,
}

/// These are the facts that come with a document's text.
#[derive(Default, Serialize, Deserialize)]
pub struct DocumentFacts {
    /// The number of a PDF's pages.
    pub page_count: Option<usize>,
    /// Whether the extraction stopped before the last wanted page, since it had enough text.
    pub is_cut: bool,
}

/// A job is what a child is asked to do with the bytes on its input.
#[derive(Serialize, Deserialize)]
enum Job {
    Pdf { pages: RangeInclusive<usize>, enough_bytes: usize },
    Docx,
    Picture { part: Option<u32> },
}

/// A refusal says why a child could not do its job. `problem` continues the file's name.
#[derive(Serialize, Deserialize)]
struct Refusal {
    is_too_large: bool,
    problem: String,
    hint: String,
}

/// A child answers with a line of JSON, which is its facts or a refusal, and then with these bytes.
type Decoded<T> = std::result::Result<(T, Vec<u8>), Refusal>;

impl DocumentKind {
    /// Tells a document by its first bytes. A text file is none, whatever it is called.
    pub fn of(path: &WorkspacePath, start: &[u8]) -> Option<Self> {
        let is_binary = text::is_binary(start);
        if start.starts_with(text::PDF_SIGNATURE) || (is_binary && path.has_extension("pdf")) {
            Some(Self::Pdf)
        } else if (is_binary || start.starts_with(b"PK\x03\x04")) && path.has_extension("docx") {
            Some(Self::Docx)
        } else {
            None
        }
    }

    /// Extracts the text. Of a PDF it takes `pages`, and may stop once it has `enough_bytes`.
    pub fn extract(
        self,
        path: &WorkspacePath,
        bytes: &[u8],
        pages: RangeInclusive<usize>,
        enough_bytes: usize,
        context: &CallContext,
    ) -> Result<DocumentText> {
        let job = match self {
            Self::Pdf => Job::Pdf { pages, enough_bytes },
            Self::Docx => Job::Docx,
        };
        let (facts, text) = run(&job, path, bytes, context)?;
        Ok(DocumentText { text: String::from_utf8_lossy(&text).into_owned(), facts })
    }
}

/// Reads a document or an image, unless it is too large to decode.
pub fn read(workspace: &Workspace, path: &WorkspacePath) -> Result<Vec<u8>> {
    workspace.read(path, MAX_FILE_BYTES).map_err(|mut error| {
        if error.code == Code::TooLarge {
            error.hint = "Make a smaller copy with a command, and read that.".to_owned();
        }
        error
    })
}

/// Checks an image, and returns it in a format and a size that every provider of models takes. Of a
/// long image, `part` selects one piece.
pub fn prepare_picture(
    path: &WorkspacePath,
    bytes: &[u8],
    part: Option<u32>,
    context: &CallContext,
) -> Result<(PictureFacts, Vec<u8>)> {
    run(&Job::Picture { part }, path, bytes, context)
}

fn run<T: DeserializeOwned>(
    job: &Job,
    path: &WorkspacePath,
    input: &[u8],
    context: &CallContext,
) -> Result<(T, Vec<u8>)> {
    let _turn = loop {
        match TURN.try_lock_for(POLL_INTERVAL) {
            Some(turn) => break turn,
            None => context.check()?,
        }
    };

    let job = to_json(job)?;
    let mut process = Sandbox::run_self(vec![child::ARGUMENT.into(), job.into()])?;
    let stdin = process.stdin.take();
    let outcome = std::thread::scope(|threads| {
        // If the child ends before it has read everything, its exit says why.
        threads.spawn(|| stdin.map(|mut pipe| pipe.write_all(input)));
        process.collect_output(&context.within(MAX_TIME))
    });
    context.check()?;

    let Ok(output) = outcome else {
        return Err(Refusal::over_limit(&format!("{} s", MAX_TIME.as_secs())).about(path));
    };
    let answer = output.stdout.split_once_str("\n").filter(|_| output.exit == Exit::Code(0));
    let Some((head, body)) = answer else {
        let has_run_out = output.stderr.contains_str("memory");
        let limit = format!("{} of memory", wording::size(MAX_MEMORY_BYTES));
        let refusal = if has_run_out { Refusal::over_limit(&limit) } else { Refusal::damaged("") };
        return Err(refusal.about(path));
    };

    let facts: std::result::Result<T, Refusal> =
        serde_json::from_slice(head).map_err(Error::internal)?;
    Ok((facts.map_err(|refusal| refusal.about(path))?, body.to_vec()))
}

impl Refusal {
    fn new(problem: impl Into<String>, hint: &str) -> Self {
        Self { is_too_large: false, problem: problem.into(), hint: hint.to_owned() }
    }

    fn damaged(cause: impl std::fmt::Display) -> Self {
        let problem = format!("is damaged, or of a kind that cannot be read: {cause}");
        let hint = "Ask the user for another copy, or convert it with a command.";
        Self::new(wording::shorten(problem.trim_end_matches([':', ' ']), 300), hint)
    }

    fn over_limit(limit: &str) -> Self {
        let problem = format!("is damaged or too large: reading it takes more than {limit}");
        let hint = "Ask for fewer `pages`, or convert it with a command.";
        Self { is_too_large: true, ..Self::new(problem, hint) }
    }

    fn about(self, path: &WorkspacePath) -> Error {
        let code = if self.is_too_large { Code::TooLarge } else { Code::InvalidArguments };
        Error::new(code, format!("{path} {}", self.problem), self.hint)
    }
}
