//! Reads, adds and removes Workgate's entry in a TOML file, keeping the user's comments.
//!
//! `servers_key` is the top-level table that holds the client's servers.

use toml_edit::{DocumentMut, Item, TableLike, Value};
use workgate_base::config::editing::{get_or_create_table, parse_toml};
use workgate_base::error::Result;

use super::{ENTRY_NAME, ServerEntry, malformed_file_error};

pub fn read_entry(text: &str, servers_key: &str) -> Result<Option<ServerEntry>> {
    let root: toml::Table = text.parse().map_err(malformed_file_error)?;
    let entry = root.get(servers_key).and_then(|servers| servers.get(ENTRY_NAME));
    entry.map(|entry| entry.clone().try_into().map_err(malformed_file_error)).transpose()
}

/// Returns the text with the entry added or updated.
pub fn with_entry(text: &str, servers_key: &str, entry: &ServerEntry) -> Result<String> {
    // A new table is appended as text, so that it cannot land between a comment and its subject.
    let table = render_with_entry(DocumentMut::new(), servers_key, entry)?;
    let separator = if text.is_empty() { "" } else { "\n" };
    let appended = format!("{text}{separator}{table}");
    if parse_toml(&appended).is_ok() {
        return Ok(appended);
    }

    // Appending is invalid if the entry exists already, or the servers are in an inline table.
    render_with_entry(parse_toml(text)?, servers_key, entry)
}

/// Returns the text without the entry.
pub fn without_entry(text: &str, servers_key: &str) -> Result<String> {
    let document = toml_edit::Document::parse(text).map_err(malformed_file_error)?;
    let table = document.get(servers_key).and_then(|servers| servers.get(ENTRY_NAME)?.as_table());

    // `toml_edit` would also remove the comments above the table, so cutting lines is preferred.
    if let Some(shortened) = table.and_then(|table| without_lines_of_table(text, table)) {
        return Ok(shortened);
    }

    let mut document = document.into_mut();
    get_or_create_table(document.as_table_mut(), servers_key)?.remove(ENTRY_NAME);
    Ok(document.to_string())
}

/// Sets the entry's command and arguments in the document, and returns the document's text.
fn render_with_entry(
    mut document: DocumentMut,
    servers_key: &str,
    entry: &ServerEntry,
) -> Result<String> {
    let servers = get_or_create_table(document.as_table_mut(), servers_key)?;
    let table = get_or_create_table(servers, ENTRY_NAME)?;
    set_value(table, "command", Value::from(&entry.command));
    set_value(table, "args", entry.args.iter().collect());
    Ok(document.to_string())
}

/// Sets a key of the table. A value that is replaced passes its spacing and comment on.
fn set_value(table: &mut dyn TableLike, key: &str, mut value: Value) {
    if let Some(existing) = table.get_mut(key).and_then(Item::as_value_mut) {
        *value.decor_mut() = existing.decor().clone();
        *existing = value;
    } else {
        table.insert(key, value.into());
    }
}

/// Cuts a table out of the text, from its header to the end of the line of its last value.
///
/// Returns `None` unless the table has its own header and holds only plain values, at least one.
fn without_lines_of_table(text: &str, table: &toml_edit::Table) -> Option<String> {
    if table.is_dotted() {
        return None;
    }
    let mut value_ends = Vec::new();
    for (_, item) in table.iter() {
        value_ends.push(item.as_value()?.span()?.end);
    }
    let end = value_ends.into_iter().max()?;

    let mut before = &text[..table.span()?.start];
    let after = text[end..].split_once('\n').map_or("", |(_, next_lines)| next_lines);

    // The line break that `with_entry` put before the table is removed with it.
    if before.ends_with("\n\n") || after.is_empty() {
        before = before.strip_suffix('\n').unwrap_or(before);
    }
    Some(format!("{before}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_comes_and_goes_without_a_trace() {
        let ours =
            ServerEntry { command: "/a \"b\"".into(), args: vec!["serve".into()], env: None };
        for before in ["", "a = 1", "[s.other]\nx = 1\n\n# the end\n", "s = { other = {}}\n"] {
            let installed = with_entry(before, "s", &ours).unwrap();
            assert!(read_entry(&installed, "s").unwrap() == Some(ours.clone()), "{installed}");
            assert_eq!(without_entry(&installed, "s").unwrap(), before);
        }
    }
}
