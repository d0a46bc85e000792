//! Matches a regular expression, and fills its groups into the text that replaces a match.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use workgate_base::error::{Error, Result};
use workgate_workspace::search::check_query_length;

/// Matches `$$`, and a reference to a group: `$1`, `$name`, `${1}` or `${name}`.
static REFERENCE: LazyLock<regex::Regex> = LazyLock::new(|| {
    regex::Regex::new(r"\$(?:\$|\{([^}]*)\}|([0-9]+)|([A-Za-z_][A-Za-z0-9_]*))")
        .expect("the pattern is valid")
});

/// These are the references of sed, Python and JavaScript, which would be inserted as they are.
const FOREIGN_REFERENCES: [&str; 4] = [r"\1", r"\g<", "$&", "$<"];

/// A substitution is a compiled pattern, and a template whose references are all to its groups.
pub(super) struct Substitution {
    pattern: Regex,
    template: String,
}

impl Substitution {
    pub(super) fn new(pattern: &str, template: &str) -> Result<Self> {
        check_query_length(pattern)?;
        let pattern = RegexBuilder::new(pattern).multi_line(true).build().map_err(|cause| {
            let hint = "The syntax is Rust's regex, without look-around or backreferences. \
                        For plain text, leave `regex` out.";
            Error::invalid(cause.to_string(), hint)
        })?;

        let has_own_references = REFERENCE.is_match(template);
        let is_foreign = |mark: &&str| match *mark {
            r"\1" => pattern.captures_len() > 1 && !has_own_references && template.contains(mark),
            _ => template.replace("$$", "").contains(mark),
        };
        if let Some(mark) = FOREIGN_REFERENCES.into_iter().find(is_foreign) {
            return Err(Error::invalid(
                format!("`{mark}` is not a reference to a group here"),
                "Write $1, ${name}, or $0 for the match. For a plain $, write $$; \
                 for a plain \\1, make the groups (?:…).",
            ));
        }
        Ok(Self { template: with_checked_references(template, &pattern)?, pattern })
    }

    /// Returns each match in a text, with the bytes that take its place.
    pub(super) fn matches(&self, text: &[u8]) -> impl Iterator<Item = (Range<usize>, Vec<u8>)> {
        self.pattern.captures_iter(text).filter_map(|groups| {
            let range = groups.get_match().range();
            if range.is_empty() && !is_place_for_an_insertion(text, range.start) {
                return None;
            }
            let mut new = Vec::new();
            groups.expand(self.template.as_bytes(), &mut new);
            Some((range, new))
        })
    }
}

/// Puts each reference in braces, since the library would take `$1_old` for a group named `1_old`.
/// It would also fill in nothing for a group that does not exist, so that is refused here.
fn with_checked_references(template: &str, pattern: &Regex) -> Result<String> {
    let has_group = |name: &str| match name.parse::<usize>() {
        Ok(number) => number < pattern.captures_len(),
        Err(_) => pattern.capture_names().any(|known| known == Some(name)),
    };

    let mut checked = String::new();
    let mut copied_up_to = 0;
    for reference in REFERENCE.captures_iter(template) {
        let Some(name) = reference.iter().skip(1).flatten().next() else { continue };
        if !has_group(name.as_str()) {
            return Err(Error::invalid(
                format!("`{}` in `replacement` names no group of the pattern", &reference[0]),
                "Write $$ for a plain $.",
            ));
        }
        let whole = reference.get_match();
        checked.push_str(&template[copied_up_to..whole.start()]);
        checked.push_str(&format!("${{{}}}", name.as_str()));
        copied_up_to = whole.end();
    }
    Ok(checked + &template[copied_up_to..])
}

/// An empty match counts neither inside a character nor after the last line, as in `sed`.
fn is_place_for_an_insertion(text: &[u8], offset: usize) -> bool {
    match text.get(offset) {
        Some(byte) => !matches!(byte, 0x80..=0xBF),
        None => !text.is_empty() && !text.ends_with(b"\n"),
    }
}
