//! Counts, lists and near misses, worded the same in every message.

use std::fmt::Display;

/// "1 file", "3 files".
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// The first `most` names, then how many are left: "a, b and 7 more".
pub fn some_of(names: impl IntoIterator<Item: Display>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown = list(names.by_ref().take(most));
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn list(names: impl IntoIterator<Item: Display>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    names.join(", ")
}

pub fn unread(paths: &[impl Display]) -> Option<String> {
    (!paths.is_empty()).then(|| format!("Incomplete: could not read {}.", some_of(paths, 5)))
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

/// At most `most` bytes of the text, with a mark where it was cut.
pub fn shorten(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(most.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// The valid name that `given` was most likely meant to be.
pub fn nearest<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let given = plain(given);
    valid
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&given, &plain(name)), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// A sentence to put before a hint, or nothing when no name is close.
pub fn did_you_mean<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    nearest(given, valid).map_or_else(String::new, |name| format!("Did you mean `{name}`? "))
}

/// The name of an enum's variant, as results spell it.
pub fn variant(value: impl serde::Serialize) -> String {
    std::fmt::from_fn(|out| value.serialize(out)).to_string()
}
