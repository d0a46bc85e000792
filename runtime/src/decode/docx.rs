//! Extracts the text of a Word document: a line for each paragraph and for each row of a table.
//! Tracked changes are shown as accepted.

use std::io::{Cursor, Read};

use roxmltree::{Document, Node};
use workgate_base::wording;
use zip::ZipArchive;

use super::{Decoded, DocumentFacts, Refusal};

/// The XML of one part may unpack to this size.
const MAX_PART_BYTES: u64 = 64 << 20;

/// These parts follow the main text, each under a heading.
const FURTHER_PARTS: [&str; 3] = ["footnotes", "endnotes", "comments"];

/// These elements hold what a reader does not see: the properties of a paragraph, text that has
/// been moved away, and the second copy of a text box.
const UNSEEN_ELEMENTS: [&str; 4] = ["pPr", "del", "moveFrom", "Fallback"];

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub(super) fn text_of(bytes: &[u8]) -> Decoded<DocumentFacts> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(Refusal::damaged)?;

    // Word on the web calls the main part `document2.xml`.
    let main_part = part_text(&mut archive, "document").transpose();
    let main_part = main_part.or_else(|| part_text(&mut archive, "document2").transpose());
    let mut text = main_part.unwrap_or_else(|| Err(Refusal::damaged("it has no main text")))?;

    for name in FURTHER_PARTS {
        if let Some(part) = part_text(&mut archive, name)?.filter(|part| !part.is_empty()) {
            text.push_str(&format!("[{name}]\n{part}"));
        }
    }
    Ok((DocumentFacts::default(), text.into_bytes()))
}

/// Returns `None` if the document has no such part.
fn part_text(archive: &mut Archive<'_>, name: &str) -> Result<Option<String>, Refusal> {
    let Some(index) = archive.index_for_name(&format!("word/{name}.xml")) else { return Ok(None) };
    let part = archive.by_index(index).map_err(Refusal::damaged)?;
    if part.size() > MAX_PART_BYTES {
        return Err(Refusal::over_limit(&format!("{} of XML", wording::size(MAX_PART_BYTES))));
    }

    let mut xml = String::new();
    part.take(MAX_PART_BYTES).read_to_string(&mut xml).map_err(Refusal::damaged)?;
    let document = Document::parse(&xml).map_err(Refusal::damaged)?;
    Ok(Some(text_in(document.root())))
}

/// Returns the text of an element's content.
fn text_in(element: Node<'_, '_>) -> String {
    let mut text = String::new();
    for child in element.children() {
        match child.tag_name().name() {
            "t" => text.push_str(child.text().unwrap_or_default()),
            "tab" => text.push('\t'),
            "br" | "cr" => text.push('\n'),
            "noBreakHyphen" => text.push('-'),
            "blip" | "imagedata" => text.push_str("[picture]"),
            "r" if is_hidden(child) => {}
            "p" => text.push_str(&paragraph(child)),
            "tr" => text.push_str(&row(child)),
            name if UNSEEN_ELEMENTS.contains(&name) => {}
            _ => text.push_str(&text_in(child)),
        }
    }
    text
}

/// Marks headings and the items of lists as Markdown does.
fn paragraph(paragraph: Node<'_, '_>) -> String {
    let text = text_in(paragraph);
    if text.trim().is_empty() {
        return String::new();
    }

    let property = |name| child_named(child_named(paragraph, "pPr")?, name);
    let style = property("pStyle").and_then(|style| style.attributes().next());
    let style = style.map_or("", |value| value.value());
    let heading_level = style.strip_prefix("Heading").and_then(|level| level.parse::<usize>().ok());
    let is_list_style = style.starts_with("ListBullet") || style.starts_with("ListNumber");
    let mark = match heading_level {
        Some(level) => format!("{} ", "#".repeat(level.min(6))),
        None if property("numPr").is_some() || is_list_style => "- ".to_owned(),
        None => String::new(),
    };
    format!("{mark}{}\n", text.trim_end_matches('\n'))
}

fn row(row: Node<'_, '_>) -> String {
    let cells = row.children().filter(|cell| matches!(cell.tag_name().name(), "tc" | "sdt"));
    let cells: Vec<_> = cells.map(|cell| text_in(cell).trim().replace('\n', " ")).collect();
    format!("| {} |\n", cells.join(" | "))
}

fn is_hidden(run: Node<'_, '_>) -> bool {
    let mark = child_named(run, "rPr").and_then(|properties| child_named(properties, "vanish"));
    mark.is_some_and(|mark| mark.attributes().all(|on| !matches!(on.value(), "0" | "false")))
}

fn child_named<'a, 'input>(parent: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    parent.children().find(|child| child.tag_name().name() == name)
}
