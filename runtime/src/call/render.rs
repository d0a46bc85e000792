//! Writes a view as text or as Markdown tables.

use workgate_base::config::{Format, Settings, Verbosity};

use super::view::Block;
use super::{Catalog, View};

pub fn render(view: &View, settings: &Settings, catalog: &Catalog) -> String {
    let mut text = String::new();
    for block in &view.blocks {
        let part = match block {
            Block::Text(text) => text.clone(),
            Block::Advice(advice) => catalog.with_prefix(advice),
            Block::Field(name, value) => format!("{name}: {value}"),
            Block::Rows { columns, rows, .. } if settings.format == Format::Table => {
                table(columns, rows)
            }
            Block::Rows { as_text: Some(text), .. } => text.clone(),
            Block::Rows { rows, .. } => rows.iter().map(|cells| line(cells)).collect(),
            Block::Detail(view) if settings.verbosity == Verbosity::Full => {
                render(view, settings, catalog)
            }
            Block::Detail(_) => String::new(),
        };
        append(&mut text, &part);
    }
    text
}

/// Begins a new line if one is open. The last part stays as it is, since it may be a file's text.
pub fn append(text: &mut String, part: &str) {
    if !text.is_empty() && !text.ends_with('\n') && !part.is_empty() {
        text.push('\n');
    }
    text.push_str(part);
}

fn line(cells: &[String]) -> String {
    let cells: Vec<&str> =
        cells.iter().map(String::as_str).filter(|cell| !cell.is_empty()).collect();
    cells.join("  ") + "\n"
}

fn table(columns: &[&str], rows: &[Vec<String>]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut table = format!("| {} |\n|{}\n", columns.join(" | "), "---|".repeat(columns.len()));
    for cells in rows {
        let cells: Vec<_> =
            cells.iter().map(|cell| cell.replace('|', "\\|").replace('\n', "<br>")).collect();
        table.push_str(&format!("| {} |\n", cells.join(" | ")));
    }
    table
}
