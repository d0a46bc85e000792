//! Lists the ways in which new code can be put beside a piece of source, or in its place.
//!
//! For a definition on lines of its own there is one way. One that shares its line, or is an item
//! of a list, has several, and only a parser can tell which of them is right.

use std::ops::Range;

use workgate_grammars::{Language, ParsedSource};
use workgate_workspace::line_ending_at;

use super::new_code::{Destination, indent_of};

/// A candidate is one way to make an edit: a range of the source, and the text that replaces it.
pub(super) struct Candidate {
    pub range: Range<usize>,
    pub text: String,
}

/// A span is a definition, or a statement around one, with the text that shares its lines.
pub(super) struct Span<'a> {
    language: &'static Language,
    source: &'a str,
    parsed: &'a ParsedSource,
    bytes: Range<usize>,
    /// The text before the span on its first line.
    leading: &'a str,
    /// The `,` or `;` after the span, with any spaces before it. It is empty if there is none.
    separator: &'a str,
    /// The offset after the separator and the comments that follow it on its line.
    tail_end: usize,
    /// Whether inserted code is kept apart from the span by a blank line.
    is_block: bool,
}

impl<'a> Span<'a> {
    pub(super) fn new(
        language: &'static Language,
        source: &'a str,
        parsed: &'a ParsedSource,
        bytes: Range<usize>,
        is_callable: bool,
    ) -> Self {
        let after_spaces = |offset: usize| offset + indent_of(&source[offset..]).len();
        let separator_end = Some(after_spaces(bytes.end))
            .filter(|next| source[*next..].starts_with([',', ';']))
            .map_or(bytes.end, |next| next + 1);

        let mut tail_end = separator_end;
        while let Ok(index) =
            parsed.comments.binary_search_by_key(&after_spaces(tail_end), |comment| comment.start)
        {
            tail_end = parsed.comments[index].end.max(tail_end + 1);
        }

        Self {
            leading: source[..bytes.start].rsplit('\n').next().unwrap_or_default(),
            separator: &source[bytes.end..separator_end],
            is_block: is_callable || source[bytes.clone()].contains('\n'),
            language,
            source,
            parsed,
            bytes,
            tail_end,
        }
    }

    /// Whether the span is a whole statement on lines of its own, and `content` ends as that does.
    pub(super) fn has_room_for(&self, content: &str) -> bool {
        let has_a_semicolon = self.source[..self.bytes.end + self.separator.len()].ends_with(';');
        self.begins_its_line()
            && self.ends_its_line()
            && !self.is_list_item()
            && (!has_a_semicolon || content.trim_end().ends_with(';'))
    }

    pub(super) fn insertions_before(&self, content: &str) -> Vec<Candidate> {
        let destination = self.destination(self.bytes.start..self.bytes.start);
        let code = destination.lay_out(content);
        let final_comment = destination.final_comment_in(&code);

        let (offset, gap) = if self.begins_its_line() {
            (self.start_of_comments_above(), self.gap())
        } else if final_comment.is_some() {
            (self.bytes.start, self.line_break())
        } else {
            (self.bytes.start, " ".to_owned())
        };
        let forms = self.separated_forms(&code, final_comment).into_iter();
        forms.map(|form| Candidate::insertion(offset, format!("{form}{gap}"))).collect()
    }

    pub(super) fn insertions_after(&self, content: &str) -> Vec<Candidate> {
        let destination = self.destination(self.bytes.start..self.bytes.start);
        let code = destination.lay_out(content);
        let final_comment = destination.final_comment_in(&code);

        let (offset, gap, ending) = if self.ends_its_line() {
            (self.tail_end + self.rest_of_line(self.tail_end).len(), self.gap(), String::new())
        } else {
            let ending = final_comment.map(|_| self.line_break()).unwrap_or_default();
            (self.tail_end, " ".to_owned(), ending)
        };
        let forms = self.separated_forms(&code, final_comment).into_iter();
        let mut candidates: Vec<_> = forms
            .map(|form| Candidate::insertion(offset, format!("{gap}{form}{ending}")))
            .collect();

        // The last item of a list, or statement of a line, may lack its separator until now.
        for separator in
            self.likely_separators().into_iter().filter(|mark| *mark != self.separator.trim())
        {
            let tail = &self.source[self.bytes.end + self.separator.len()..offset];
            let code = code.trim_end_matches(separator);
            let own = self.separator;
            let text = format!("{separator}{tail}{gap}{code}{own}{ending}");
            candidates.push(Candidate { range: self.bytes.end..offset, text });
        }
        candidates
    }

    /// Returns the span of all that shares this one's lines, unless a block opens or closes there.
    pub(super) fn whole_lines(&self) -> Option<Self> {
        let start = self.bytes.start - self.leading.trim_start().len();
        let end = self.tail_end + self.rest_of_line(self.tail_end).trim_end().len();

        let container = self.parsed.nodes_around(self.bytes.clone()).into_iter().next();
        let is_between_siblings = |offset: usize| {
            let mut around = self.parsed.nodes_around(offset..offset).into_iter();
            let holder = around.find(|node| node.start < offset && offset < node.end);
            match &container {
                Some(outer) => {
                    holder.as_ref() == Some(outer)
                        || (self.language.family == "python"
                            && [outer.start, outer.end].contains(&offset))
                }
                None => holder.is_none() && !self.language.is_component(),
            }
        };
        (!self.is_list_item() && is_between_siblings(start) && is_between_siblings(end))
            .then(|| Self::new(self.language, self.source, self.parsed, start..end, self.is_block))
    }

    /// Empty content deletes the span, with its lines if it has them to itself.
    pub(super) fn replacements(&self, content: &str) -> Vec<Candidate> {
        let destination = self.destination(self.bytes.clone());
        let code = destination.lay_out(content);
        if code.is_empty() {
            return self.deletions();
        }

        // A caller who read whole lines gives back the text that shares them with the definition.
        // That text stays in the file, so it is taken off the new code.
        let (leading, trailing) = (self.leading.trim_start(), self.rest_of_line(self.bytes.end));
        let own_text = &self.source[self.bytes.clone()];
        let after_leading = code
            .strip_prefix(leading)
            .filter(|_| !leading.is_empty() && !own_text.starts_with(&code));
        let code = after_leading.unwrap_or(&code);

        let as_given = self.replacement_by(code, &destination);
        let own_part = code.strip_suffix(trailing.trim_end());
        let trimmed =
            own_part.map(|text| Candidate { range: self.bytes.clone(), text: text.into() });
        let mut candidates = match trimmed {
            None => vec![as_given],
            Some(trimmed) if self.ends_its_line() => vec![trimmed],
            Some(trimmed) if after_leading.is_some() => vec![trimmed, as_given],
            // The closing bracket after the definition may just as well be the new code's own.
            Some(trimmed) => vec![as_given, trimmed],
        };

        let without_keywords = self.without_keywords_of_statement(code);
        candidates.extend(without_keywords.map(|code| self.replacement_by(code, &destination)));
        candidates
    }

    /// Takes `const` off `const b = 2`, for a span that is one part of `const a = 1, b = 2`.
    fn without_keywords_of_statement<'c>(&self, code: &'c str) -> Option<&'c str> {
        let own_start = self.source[self.bytes.clone()].split_whitespace().next()?;
        let around = self.parsed.nodes_around(self.bytes.clone()).into_iter().take(2).rev();
        around.filter(|_| !code.starts_with(own_start)).find_map(|statement| {
            let pairs = self.source[statement].split_inclusive(' ').zip(code.split_inclusive(' '));
            let length = pairs.take_while(|(a, b)| a == b).map(|(word, _)| word.len()).sum();
            (length > 0).then(|| &code[length..])
        })
    }

    /// Puts code in the span's place, so that its separator is not doubled, and so that a comment
    /// at its end hides nothing.
    fn replacement_by(&self, code: &str, destination: &Destination<'_>) -> Candidate {
        let trailing = self.rest_of_line(self.bytes.end);
        if trailing.trim().is_empty() {
            return Candidate { range: self.bytes.clone(), text: code.to_owned() };
        }

        let (mut body, comment) = split_comment(code, destination.final_comment_in(code));
        if !self.separator.is_empty() {
            body = body.strip_suffix([';', ',']).unwrap_or(body);
        }
        let separator_end = self.bytes.end + self.separator.len();
        let text = format!("{body}{}{comment}", self.separator);

        let has_old_comment_on_one_line = !self.source[separator_end..self.tail_end].contains('\n');
        if comment.is_empty() {
            Candidate { range: self.bytes.start..separator_end, text }
        } else if self.ends_its_line() && has_old_comment_on_one_line {
            Candidate { range: self.bytes.start..self.tail_end, text }
        } else {
            Candidate { range: self.bytes.start..separator_end, text: text + &self.line_break() }
        }
    }

    /// A span that shares its line takes a separator along: its own, or else the one before it.
    fn deletions(&self) -> Vec<Candidate> {
        let Range { start, end } = self.bytes;
        let separator_end = end + self.separator.len();
        let rest = self.source[separator_end..].split_inclusive('\n').next().unwrap_or_default();

        let own = if self.begins_its_line() && rest.trim().is_empty() {
            start - self.leading.len()..separator_end + rest.len()
        } else {
            start..separator_end + indent_of(rest).len()
        };
        let before = self.source[..start].trim_end().strip_suffix(',');
        let with_previous =
            before.filter(|_| self.separator.trim() != ",").map(|text| text.len()..end);

        let ranges = [own].into_iter().chain(with_previous);
        ranges.map(|range| Candidate { range, text: String::new() }).collect()
    }

    /// Returns the code as it is and with a separator of its own, the likelier first.
    fn separated_forms(&self, code: &str, final_comment: Option<usize>) -> Vec<String> {
        let (body, comment) = split_comment(code, final_comment);
        let bare = body.trim_end_matches([',', ';']);
        let mut forms = vec![code.to_owned()];
        forms.extend(
            self.likely_separators().map(|separator| format!("{bare}{separator}{comment}")),
        );
        if self.separator.trim() == "," && !body.is_empty() && bare == body {
            forms.swap(0, 1);
        }
        forms
    }

    fn likely_separators(&self) -> [&'static str; 2] {
        if self.is_list_item() { [",", ";"] } else { [";", ","] }
    }

    fn destination(&self, bytes: Range<usize>) -> Destination<'a> {
        Destination {
            language: self.language,
            source: self.source,
            bytes,
            indent: indent_of(self.leading),
            line_ending: line_ending_at(self.source.as_bytes(), self.bytes.start),
        }
    }

    fn begins_its_line(&self) -> bool {
        self.leading.trim().is_empty()
    }

    fn ends_its_line(&self) -> bool {
        self.rest_of_line(self.tail_end).trim().is_empty()
    }

    fn is_list_item(&self) -> bool {
        self.separator.trim() == "," || self.parsed.may_be_list_item(self.bytes.clone())
    }

    fn rest_of_line(&self, offset: usize) -> &'a str {
        self.source[offset..].lines().next().unwrap_or_default()
    }

    /// Returns the start of the comments that stand directly above the span. Those of a definition
    /// are a part of it, but those of a statement around one are not.
    fn start_of_comments_above(&self) -> usize {
        let mut start = self.bytes.start;
        let comments = &self.parsed.comments;
        for comment in
            comments[..comments.partition_point(|comment| comment.end <= start)].iter().rev()
        {
            let gap = &self.source[comment.end..start];
            let own_line = self.source[..comment.start].rsplit('\n').next().unwrap_or_default();
            let is_about_the_file = ["//!", "/*!", "#!"]
                .iter()
                .any(|mark| self.source[comment.start..].starts_with(mark));
            let is_adjacent = gap.trim().is_empty() && gap.matches('\n').count() == 1;
            if !is_adjacent || own_line != self.leading || is_about_the_file {
                break;
            }
            start = comment.start;
        }
        start
    }

    fn line_break(&self) -> String {
        let Destination { line_ending, indent, .. } = self.destination(self.bytes.clone());
        format!("{line_ending}{indent}")
    }

    /// Returns the line breaks between the span and inserted code. They leave as many blank lines
    /// as the span has above it: at most two, and at least one next to a function or a definition
    /// of several lines.
    fn gap(&self) -> String {
        let lines_above = self.source[..self.bytes.start - self.leading.len()].lines().rev();
        let blank_lines = lines_above.take_while(|line| line.trim().is_empty()).count();
        let line_ending = line_ending_at(self.source.as_bytes(), self.bytes.start);
        line_ending.repeat(blank_lines.clamp(usize::from(self.is_block), 2)) + &self.line_break()
    }
}

impl Candidate {
    fn insertion(offset: usize, text: String) -> Self {
        Self { range: offset..offset, text }
    }
}

/// Splits code before its final comment. The spaces between the two go with the comment.
fn split_comment(code: &str, final_comment: Option<usize>) -> (&str, &str) {
    code.split_at(final_comment.map_or(code.len(), |start| code[..start].trim_end().len()))
}
