//! Changes a list in `config.toml` without losing the comments inside it.
//!
//! To `toml_edit`, a comment is a part of the space before the next entry, or before the `]`.

use toml_edit::{Array, RawString, Value};

/// Returns `old` with the entries of `wanted`, and with its own comments and layout.
pub(super) fn with_entries(old: &Array, wanted: &Array) -> Array {
    let mut list = Array::new();
    let mut wanted = wanted.iter().peekable();
    let mut space = String::new();
    let mut follows_removed_entry = false;

    for entry in old {
        add_space(&mut space, text_of(entry.decor().prefix()), follows_removed_entry);
        follows_removed_entry = wanted.next_if(|next| is_same(next, entry)).is_none();
        if !follows_removed_entry {
            list.push_formatted(entry.clone().decorated(std::mem::take(&mut space), ""));
        }
        add_space(&mut space, text_of(entry.decor().suffix()), false);
    }
    add_space(&mut space, text_of(Some(old.trailing())), follows_removed_entry);

    for entry in wanted {
        let prefix = if space.contains('\n') {
            let comments = std::mem::replace(&mut space, "\n".to_owned());
            format!("{}\n{}", comments.trim_end(), indent_of(old))
        } else {
            if list.is_empty() { "" } else { " " }.to_owned()
        };
        list.push_formatted(entry.clone().decorated(prefix, ""));
    }

    list.set_trailing(if space.contains('\n') { space } else { String::new() });
    list.set_trailing_comma(old.trailing_comma());
    list
}

/// Returns the comments inside a list, each as a line of its own.
pub(super) fn comments_in(list: &Array) -> String {
    let emptied = with_entries(list, &Array::new());
    let lines = text_of(Some(emptied.trailing())).lines().map(str::trim);
    lines.filter(|line| !line.is_empty()).map(|comment| format!("{comment}\n")).collect()
}

/// Where an entry has been removed, the spaces on its two sides become one.
fn add_space(space: &mut String, more: &str, follows_removed_entry: bool) {
    let more = if follows_removed_entry { more.trim_start_matches(' ') } else { more };
    if follows_removed_entry && more.starts_with('\n') {
        space.truncate(space.trim_end().len());
    }
    space.push_str(more);
}

fn indent_of(list: &Array) -> &str {
    let mut prefixes = list.iter().map(|entry| text_of(entry.decor().prefix()));
    prefixes.find_map(|prefix| Some(prefix.rsplit_once('\n')?.1)).unwrap_or("    ")
}

fn is_same(one: &Value, other: &Value) -> bool {
    (one.as_str(), one.as_integer()) == (other.as_str(), other.as_integer())
}

fn text_of(space: Option<&RawString>) -> &str {
    space.and_then(RawString::as_str).unwrap_or_default()
}
