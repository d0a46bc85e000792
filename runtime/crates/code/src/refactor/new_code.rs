//! Gives new code the indentation and the line ends of the place where it goes. The lines of a
//! string are left as they are, since their indentation is part of its value.

use std::ops::Range;

use workgate_grammars::{Language, ParsedSource};

/// A destination is the place in a file for which new code is laid out.
pub(super) struct Destination<'a> {
    pub language: &'static Language,
    pub source: &'a str,
    /// The bytes that the code replaces, or the offset at which it is inserted.
    pub bytes: Range<usize>,
    /// The indentation of the line on which the code begins.
    pub indent: &'a str,
    pub line_ending: &'static str,
}

impl Destination<'_> {
    /// Returns `content` as it has to stand here, without the indentation of its first line and
    /// without blank lines around it.
    pub(super) fn lay_out(&self, content: &str) -> String {
        let content = content.trim_end();
        let blank_start = &content[..content.len() - content.trim_start().len()];
        let own_indent = blank_start.rsplit('\n').next().unwrap_or_default();
        let mut code = content.trim_start().to_owned();

        // Code that has CRLF for a file that has CRLF is taken to know the end of each line.
        if !(code.contains("\r\n") && self.source.contains("\r\n")) {
            code = code.replace("\r\n", "\n").replace('\n', self.line_ending);
        }

        let own_indent = if own_indent.is_empty() && self.is_cut_from_here(&code) {
            self.indent
        } else {
            own_indent
        };
        let needs_tabs = code.contains("\n  ") && !code.contains("\n\t") && self.uses_tabs();
        if !code.contains('\n') || (own_indent == self.indent && !needs_tabs) {
            return code;
        }
        self.shift(&code, own_indent, needs_tabs)
    }

    /// Returns the offset in `code` of the comment with which it ends, if it ends with one.
    pub(super) fn final_comment_in(&self, code: &str) -> Option<usize> {
        let last_line = code.rsplit('\n').next()?;
        if !["//", "#", "*/"].iter().any(|mark| last_line.contains(mark)) {
            return None;
        }
        let end = self.bytes.start + code.len();
        let comments = self.parse_with(code)?.comments;
        let comment =
            comments.into_iter().find(|comment| comment.start < end && end <= comment.end)?;
        comment.start.checked_sub(self.bytes.start)
    }

    /// Whether the lines after the first already have this place's indentation, as they do in code
    /// that was copied from the definition's first word on.
    fn is_cut_from_here(&self, code: &str) -> bool {
        let is_filled = |line: &&str| !line.trim().is_empty();
        let mut later_lines: Vec<_> = code.lines().skip(1).filter(is_filled).collect();
        let Some(second) = later_lines.first().filter(|_| !self.indent.is_empty()) else {
            return false;
        };
        let old_second = self.source[self.bytes.clone()].lines().skip(1).find(is_filled);
        if old_second.is_some_and(|old| old.starts_with(second) || second.starts_with(old)) {
            return true;
        }

        let is_further_left = |line: &&str| !line.starts_with(self.indent);
        if later_lines.iter().any(is_further_left) {
            let is_in_string = self.string_test(code);
            later_lines.retain(|line| !is_in_string(line));
        }

        // A body that only its indentation marks begins one level in, which may be just as deep.
        let closes = |line: &&str| line.trim().starts_with(['}', ')', ']']) || line.trim() == "end";
        let mut level_lines = later_lines.iter().filter(|line| indent_of(line) == self.indent);
        let has_a_preamble = code.starts_with(['@', '#', '/']);
        !later_lines.iter().any(is_further_left)
            && (has_a_preamble || later_lines.last().is_some_and(closes) || level_lines.all(closes))
    }

    /// Returns a function that tells whether a line begins inside a string. The line must be a
    /// slice of `code`, since its address gives its place.
    fn string_test(&self, code: &str) -> impl Fn(&str) -> bool {
        let strings = self.parse_with(code).map(|parsed| parsed.strings).unwrap_or_default();
        move |line| {
            let offset = self.bytes.start + (line.as_ptr().addr() - code.as_ptr().addr());
            let next = strings.partition_point(|string| string.end <= offset);
            strings.get(next).is_some_and(|string| string.start < offset)
        }
    }

    /// Moves the lines after the first from one indentation to this place's.
    fn shift(&self, code: &str, own_indent: &str, needs_tabs: bool) -> String {
        let is_in_string = self.string_test(code);
        let movable_part = |line| match str::strip_prefix(line, own_indent) {
            // A label or a directive stands further left than its definition, and stays there.
            Some(relative) if !is_in_string(line) && !line.trim().is_empty() => Some(relative),
            _ => None,
        };

        let later_lines = || code.split_inclusive('\n').skip(1);
        let levels = later_lines().filter_map(movable_part).map(leading_spaces);
        let spaces_per_tab = levels.filter(|spaces| needs_tabs && *spaces > 1).min();

        let mut shifted = code.split_inclusive('\n').next().unwrap_or_default().to_owned();
        for line in later_lines() {
            let Some(relative) = movable_part(line) else {
                let is_blank = line.trim().is_empty() && !is_in_string(line);
                shifted.push_str(if is_blank {
                    line.trim_start_matches([' ', '\t'])
                } else {
                    line
                });
                continue;
            };
            let tabs = spaces_per_tab.map_or(0, |width| leading_spaces(relative) / width);
            let rest = &relative[tabs * spaces_per_tab.unwrap_or(0)..];
            shifted.extend([self.indent, &"\t".repeat(tabs), rest]);
        }
        shifted
    }

    /// Parses the file with the code in its place, since only that tells what is a string.
    fn parse_with(&self, code: &str) -> Option<ParsedSource> {
        let Range { start, end } = self.bytes;
        self.language.parse(&[&self.source[..start], code, "\n", &self.source[end..]].concat())
    }

    fn uses_tabs(&self) -> bool {
        self.indent.starts_with('\t')
            || (self.source.contains("\n\t") && !self.source.contains("\n  "))
    }
}

/// Returns the spaces and tabs with which a line begins.
pub(super) fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn leading_spaces(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
