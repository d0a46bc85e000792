//! Extracts the text of a PDF, page by page.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, PlainTextOutput, output_doc_page};
use workgate_base::wording;

use super::{Decoded, DocumentFacts, Refusal};

/// Returns the wanted pages, each under a heading. It stops after the page that brings the text to
/// `enough_bytes`.
pub(super) fn text_of(
    bytes: &[u8],
    pages: RangeInclusive<usize>,
    enough_bytes: usize,
) -> Decoded<DocumentFacts> {
    // A document with an empty password is decrypted while it is loaded.
    let document = Document::load_mem(bytes).map_err(Refusal::damaged)?;
    if document.is_encrypted() {
        return Err(Refusal::new("needs a password", "Ask the user for a copy without one."));
    }

    let page_count = document.get_pages().len();
    if page_count == 0 {
        return Err(Refusal::damaged("it has no pages"));
    }
    if *pages.start() > page_count {
        let problem = format!("has only {}", wording::count(page_count, "page"));
        return Err(Refusal::new(problem, "Pages count from 1."));
    }

    let mut text = String::new();
    let mut wanted = *pages.start()..=page_count.min(*pages.end());
    while text.len() < enough_bytes
        && let Some(number) = wanted.next()
    {
        let _ = match page_text(&document, number as u32) {
            None => writeln!(text, "[page {number}: it could not be read]"),
            Some(page) if page.is_empty() => writeln!(text, "[page {number}: no text; a scan?]"),
            Some(page) => write!(text, "[page {number}]\n{page}"),
        };
    }
    let facts = DocumentFacts { page_count: Some(page_count), is_cut: !wanted.is_empty() };
    Ok((facts, text.into_bytes()))
}

/// The library panics on fonts that it does not know, which must not cost the other pages.
fn page_text(document: &Document, number: u32) -> Option<String> {
    let mut raw = String::new();
    let extract = || output_doc_page(document, &mut PlainTextOutput::new(&mut raw), number);
    catch_unwind(AssertUnwindSafe(extract)).ok()?.ok()?;

    let lines = raw.lines().map(str::trim).filter(|line| !line.is_empty());
    Some(lines.flat_map(|line| [line, "\n"]).collect())
}
