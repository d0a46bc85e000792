//! Writes a view as text, with its rows as plain lines or as Markdown tables.

use workgate_base::config::{Format, Settings, Verbosity};

use super::view::Block;
use super::{Catalog, View};

/// Writes the view's blocks in the format and at the verbosity that the settings ask for.
pub fn render(view: &View, settings: &Settings, catalog: &Catalog) -> String {
    let mut text = String::new();
    for block in &view.blocks {
        let part = match block {
            Block::Text(text) => text.clone(),
            Block::Advice(advice) => catalog.with_prefix(advice),
            Block::Field(name, value) => format!("{name}: {value}"),
            Block::Rows { columns, rows, .. } if settings.format == Format::Table => {
                markdown_table(columns, rows)
            }
            Block::Rows { as_text: Some(text), .. } => text.clone(),
            Block::Rows { rows, .. } => rows.iter().map(|cells| plain_row(cells)).collect(),
            Block::Detail(view) if settings.verbosity == Verbosity::Full => {
                render(view, settings, catalog)
            }
            Block::Detail(_) => String::new(),
        };
        append_on_new_line(&mut text, &part);
    }
    text
}

/// Appends `part`, after ending the last line of `text` if that is still open. No newline is added
/// after `part`, since it may be a file's text, which has to stay exact.
pub fn append_on_new_line(text: &mut String, part: &str) {
    if !text.is_empty() && !text.ends_with('\n') && !part.is_empty() {
        text.push('\n');
    }
    text.push_str(part);
}

/// Writes the cells that are not empty on one line, two spaces apart.
fn plain_row(cells: &[String]) -> String {
    let cells: Vec<&str> =
        cells.iter().map(String::as_str).filter(|cell| !cell.is_empty()).collect();
    cells.join("  ") + "\n"
}

fn markdown_table(columns: &[&str], rows: &[Vec<String>]) -> String {
    if rows.is_empty() {
        return String::new();
    }

    let header = columns.join(" | ");
    let separator = "---|".repeat(columns.len());
    let mut table = format!("| {header} |\n|{separator}\n");
    for cells in rows {
        let escaped_cells: Vec<_> =
            cells.iter().map(|cell| cell.replace('|', "\\|").replace('\n', "<br>")).collect();
        table.push_str(&format!("| {} |\n", escaped_cells.join(" | ")));
    }
    table
}
