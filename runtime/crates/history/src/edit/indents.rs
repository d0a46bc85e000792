//! Corrects the indentation of the lines that a hunk adds. A hunk that has the indentation of its
//! old lines wrong is taken to have that of its new lines wrong in the same way.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::hunks::Hunk;

/// A map from each indentation in a hunk's old lines to the one that the file has in its place.
pub(super) struct IndentMap<'a>(BTreeMap<&'a [u8], &'a [u8]>);

impl<'a> IndentMap<'a> {
    /// Compares a hunk's old lines with the lines of the file that they matched. The map is empty,
    /// and so changes nothing, if one indentation in the hunk stands for two in the file, or if no
    /// added line is indented like an old one.
    pub(super) fn between(hunk: &'a Hunk, file_lines: &[&'a [u8]]) -> Self {
        let mut pairs = Vec::new();
        for (hunk_line, file_line) in hunk.old_lines().zip(file_lines) {
            if !hunk_line.trim().is_empty() {
                pairs.push((indent_of(hunk_line), indent_of(file_line)));
            }
        }
        let mut indents: BTreeMap<&[u8], &[u8]> = pairs.iter().copied().collect();

        let is_consistent = pairs.iter().all(|&(in_hunk, in_file)| indents[in_hunk] == in_file);
        let is_used_by_added_lines =
            hunk.added_lines().any(|line| indents.contains_key(indent_of(line)));
        if !is_consistent || !is_used_by_added_lines {
            indents.clear();
        }
        Self(indents)
    }

    /// Returns a line of the hunk with the indentation that the file would give it.
    pub(crate) fn translate<'l>(&self, line: &'l [u8]) -> Cow<'l, [u8]> {
        if line.trim().is_empty() {
            return line.into();
        }
        let Some((in_hunk, in_file)) = self.longest_prefix_of(line) else {
            return line.into();
        };
        let mut translated = in_file.to_vec();
        let mut rest = &line[in_hunk.len()..];

        // A line may be indented more deeply than any old one. If the hunk has spaces where the
        // file has tabs, or the reverse, the rest is translated a level at a time.
        while let Some((in_hunk, in_file)) = self.longest_prefix_of(rest)
            && !in_hunk.is_empty()
            && !in_file.is_empty()
            && in_hunk[0] != in_file[0]
        {
            translated.extend(in_file);
            rest = &rest[in_hunk.len()..];
        }
        translated.extend(rest);
        translated.into()
    }

    /// Returns the longest of the hunk's indentations that `text` begins with, and its counterpart
    /// in the file.
    fn longest_prefix_of(&self, text: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
        let (&in_hunk, &in_file) = self.0.iter().rfind(|(in_hunk, _)| text.starts_with(in_hunk))?;
        Some((in_hunk, in_file))
    }
}

/// Returns the spaces and tabs at the start of a line.
pub(crate) fn indent_of(line: &[u8]) -> &[u8] {
    &line[..line.find_not_byteset(" \t").unwrap_or(line.len())]
}
