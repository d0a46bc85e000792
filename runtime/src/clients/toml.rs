//! Changes the text of a TOML file as little as new data requires.

use serde_json::Value;
use toml_edit::{Array, Item, TableLike};
use workgate_base::config::editing::{get_or_create_table, parse_toml};
use workgate_base::error::Result;

use super::malformed_file_error;

pub fn parse(text: &str) -> Result<Value> {
    let table: toml::Table = text.parse().map_err(malformed_file_error)?;
    serde_json::to_value(table).map_err(malformed_file_error)
}

/// Returns the text, whose data is `old`, with `new` as its data.
pub fn update(text: &str, old: &Value, new: &Value) -> Result<String> {
    let mut document = parse_toml(text)?;
    let mut comments = String::new();
    update_table(document.as_table_mut(), old, new, &mut comments)?;

    comments += document.trailing().as_str().unwrap_or_default();
    document.set_trailing(comments);
    Ok(document.to_string())
}

/// The comments above a table that is removed may be about anything, and are added to `comments`.
fn update_table(
    table: &mut dyn TableLike,
    old: &Value,
    new: &Value,
    comments: &mut String,
) -> Result<()> {
    let old_keys = old.as_object().into_iter().flat_map(|object| object.keys());
    for key in old_keys.filter(|key| new.get(key).is_none()) {
        table.remove(key).inspect(|item| add_comments_above(item, comments));
    }

    let pairs = new.as_object().into_iter().flatten();
    for (key, value) in pairs.filter(|(key, value)| old[key] != **value) {
        if value.is_object() {
            update_table(get_or_create_table(table, key)?, &old[key], value, comments)?;
            continue;
        }

        let mut value: toml_edit::Value = toml::Value::try_from(value)
            .map_err(malformed_file_error)?
            .to_string()
            .parse()
            .map_err(malformed_file_error)?;
        if let Some((list, new)) =
            table.get_mut(key).and_then(Item::as_array_mut).zip(value.as_array())
        {
            update_list(list, new);
        } else if let Some(existing) = table.get_mut(key).and_then(Item::as_value_mut) {
            // A value that is replaced passes its spacing and comment on.
            *value.decor_mut() = existing.decor().clone();
            *existing = value;
        } else {
            table.insert(key, value.into());
        }
    }
    Ok(())
}

/// Leaves the strings of a list that stay where they are, with their comments.
fn update_list(list: &mut Array, new: &Array) {
    for (index, wanted) in new.iter().enumerate() {
        let is_wanted = |item: &toml_edit::Value| item.is_str() && item.as_str() == wanted.as_str();
        let distance = list.iter().skip(index).position(is_wanted);
        match distance {
            Some(distance) => (0..distance).for_each(|_| drop(list.remove(index))),
            None => list.insert(index, wanted.clone()),
        }
    }
    while list.len() > new.len() {
        list.remove(new.len());
    }
}

fn add_comments_above(item: &Item, comments: &mut String) {
    let Some(table) = item.as_table() else { return };
    let above = table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default();
    if above.contains('#') {
        *comments += &format!("{}\n", above.trim_end());
    }
    table.iter().for_each(|(_, inner)| add_comments_above(inner, comments));
}
