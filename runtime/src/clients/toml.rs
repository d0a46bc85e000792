//! The entry in a TOML file.

use toml_edit::{DocumentMut, Item, Value};
use workgate_base::config::editing::{parse_toml, table_in};
use workgate_base::error::Result;

use super::{Entry, NAME, misshapen};

pub fn entry(text: &str, key: &str) -> Result<Option<Entry>> {
    let top: toml::Table = text.parse().map_err(misshapen)?;
    let entry = top.get(key).and_then(|servers| servers.get(NAME));
    entry.map(|entry| entry.clone().try_into().map_err(misshapen)).transpose()
}

pub fn with_entry(text: &str, key: &str, entry: &Entry) -> Result<String> {
    let fill = |mut document: DocumentMut| {
        let table = table_in(table_in(document.as_table_mut(), key)?, NAME)?;
        for (name, mut new) in
            [("command", Value::from(&entry.command)), ("args", entry.args.iter().collect())]
        {
            match table.get_mut(name).and_then(Item::as_value_mut) {
                Some(old) => {
                    *new.decor_mut() = old.decor().clone();
                    *old = new;
                }
                None => drop(table.insert(name, new.into())),
            }
        }
        Ok(document.to_string())
    };

    // Added as text, a new table cannot come between a comment and what it is about.
    let gap = if text.is_empty() { "" } else { "\n" };
    let appended = format!("{text}{gap}{}", fill(DocumentMut::new())?);
    if parse_toml(&appended).is_ok() { Ok(appended) } else { fill(parse_toml(text)?) }
}

pub fn without_entry(text: &str, key: &str) -> Result<String> {
    let document = toml_edit::Document::parse(text).map_err(misshapen)?;
    let table = document.get(key).and_then(|servers| servers.get(NAME)?.as_table());

    // By its bytes where it is a plain table, since `toml_edit` takes the comments above along.
    let lines = table.filter(|table| !table.is_dotted()).and_then(|table| {
        let ends = table.iter().map(|(_, item)| Some(item.as_value()?.span()?.end));
        let end = ends.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        Some((&text[..table.span()?.start], text[end..].split_once('\n').unzip().1))
    });
    if let Some((head, tail)) = lines {
        let is_apart = head.ends_with("\n\n") || tail.is_none_or(str::is_empty);
        let head = head.strip_suffix('\n').filter(|_| is_apart).unwrap_or(head);
        return Ok([head, tail.unwrap_or_default()].concat());
    }
    let mut document = document.into_mut();
    table_in(document.as_table_mut(), key)?.remove(NAME);
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_comes_and_goes_without_a_trace() {
        let ours = Entry { command: "/a \"b\"".into(), args: vec!["serve".into()], env: None };
        for before in ["", "a = 1", "[s.other]\nx = 1\n\n# the end\n", "s = { other = {}}\n"] {
            let installed = with_entry(before, "s", &ours).unwrap();
            assert!(entry(&installed, "s").unwrap() == Some(ours.clone()), "{installed}");
            assert_eq!(without_entry(&installed, "s").unwrap(), before);
        }
    }
}
