//! Words counts, lists, sizes and spelling suggestions, so that they read the same in every
//! message.

use std::fmt::Display;

/// The Jaro-Winkler similarity that a name must exceed to be suggested, on a scale from 0 to 1.
const SIMILARITY_THRESHOLD: f64 = 0.8;

/// Writes a number with its noun in the singular or plural: "1 file", "3 files", "2 matches".
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// Lists the first `limit` names, then says how many are left: "a, b and 7 more".
pub fn list_at_most(names: impl IntoIterator<Item: Display>, limit: usize) -> String {
    let mut names = names.into_iter();
    let shown = list(names.by_ref().take(limit));
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Lists all the names, with commas between them.
pub fn list(names: impl IntoIterator<Item: Display>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    names.join(", ")
}

/// The caveat for a result that misses these paths because they could not be read. It is `None`
/// if there are no such paths.
pub fn unreadable_caveat(paths: &[impl Display]) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    Some(format!("Incomplete: could not read {}.", list_at_most(paths, 5)))
}

/// Writes a size in the unit that suits it: "512 B", "1.5 KiB", "2.0 MiB".
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

/// Names a path, after the one that it was moved `from` if there is one.
pub fn moved(from: Option<impl Display>, path: impl Display) -> String {
    from.map_or_else(|| path.to_string(), |from| format!("{from} → {path}"))
}

/// Cuts the text to at most `max_bytes`, including the ellipsis that marks the cut.
pub fn shorten(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// The valid name that `given` was most likely meant to be, if any is close. Case, `_` and `-`
/// are ignored.
pub fn nearest<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let normalize = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let given = normalize(given);

    let close_names = valid
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&given, &normalize(name)), name))
        .filter(|(similarity, _)| *similarity > SIMILARITY_THRESHOLD);
    let (_, closest) = close_names.max_by(|(left, _), (right, _)| left.total_cmp(right))?;
    Some(closest)
}

/// A sentence that suggests the nearest name, to put before a hint. It is empty when no name is
/// close.
pub fn did_you_mean<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(given, valid) {
        Some(name) => format!("Did you mean `{name}`? "),
        None => String::new(),
    }
}

/// The name of an enum's variant as serde spells it, and so as it appears in results.
pub fn variant_name(value: impl serde::Serialize) -> String {
    std::fmt::from_fn(|out| value.serialize(out)).to_string()
}
