//! A hunk that has the indentation of its old lines wrong has that of its new lines wrong too.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::hunks::Hunk;

/// For each indentation in a hunk, what the file has in its place.
pub struct Indents<'a>(BTreeMap<&'a [u8], &'a [u8]>);

impl<'a> Indents<'a> {
    pub fn between(hunk: &'a Hunk, file_lines: &[&'a [u8]]) -> Self {
        let pairs = || {
            let lines = hunk.old_lines().zip(file_lines);
            let filled = lines.filter(|(given, _)| !given.trim().is_empty());
            filled.map(|(given, real)| (indent_of(given), indent_of(real)))
        };
        let mut indents: BTreeMap<_, _> = pairs().collect();

        let is_consistent = pairs().all(|(given, real)| indents[given] == real);
        let is_repeated = hunk.added_lines().any(|line| indents.contains_key(indent_of(line)));
        if !is_consistent || !is_repeated {
            indents.clear();
        }
        Self(indents)
    }

    /// A line that lies deeper than any old one is translated a level at a time.
    pub fn translate<'l>(&self, line: &'l [u8]) -> Cow<'l, [u8]> {
        let deepest = |text: &[u8]| self.0.iter().rfind(|(given, _)| text.starts_with(given));
        let Some((given, real)) = deepest(line).filter(|_| !line.trim().is_empty()) else {
            return line.into();
        };
        let (mut translated, mut rest) = (real.to_vec(), &line[given.len()..]);
        let is_other_kind = |(given, real): &(&&[u8], &&[u8])| {
            !given.is_empty() && !real.is_empty() && given[0] != real[0]
        };
        while let Some((given, real)) = deepest(rest).filter(is_other_kind) {
            translated.extend(*real);
            rest = &rest[given.len()..];
        }
        translated.extend(rest);
        translated.into()
    }
}

pub fn indent_of(line: &[u8]) -> &[u8] {
    &line[..line.find_not_byteset(" \t").unwrap_or(line.len())]
}
