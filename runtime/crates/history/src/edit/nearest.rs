//! Builds the error for text that is not in a file. The error shows the most similar place in the
//! file, and how it differs.

use std::collections::HashMap;
use std::fmt::Write;

use bstr::ByteSlice;
use workgate_base::error::{Code, Error};

const MAX_DIFFERENCES_SHOWN: usize = 3;
const MAX_CHARS_SHOWN_PER_LINE: usize = 160;

/// Returns the error that says `wanted` is not in `body`. `subject` is what the message calls the
/// wanted text, such as "the search text".
pub(crate) fn no_match(subject: &str, body: &[u8], wanted: &[u8]) -> Error {
    let body = body.to_str_lossy();
    let wanted = wanted.to_str_lossy();
    let file_lines: Vec<&str> = body.lines().collect();
    let wanted_lines: Vec<&str> = wanted.lines().collect();

    let mut message = format!("{subject} was not found");
    let mut hint = "Read the file again, and copy the text exactly.".to_owned();
    let nearest_start = start_by_equal_lines(&file_lines, &wanted_lines)
        .or_else(|| start_by_most_similar_line(&file_lines, &wanted_lines));
    if let Some(start) = nearest_start {
        let _ = write!(message, ". The nearest text begins at line {}", start + 1);
        let differences = describe_differences(&file_lines, &wanted_lines, start);
        if !differences.is_empty() {
            let _ = write!(message, ":\n{}", differences.join("\n"));
        }
        if message.contains(['→', '·']) {
            hint.push_str(" Above, → is a tab and · a space.");
        }
    }

    if body.contains('\r') && !body.contains('\n') {
        hint.push_str(" The file ends its lines with CR alone, so the text must too.");
    }
    if body.contains('\u{fffd}') {
        hint.push_str(" The file is not UTF-8: pass its `encoding`.");
    }
    Error::new(Code::NoMatch, message, hint)
}

/// Finds the index of the file's line at which the wanted text most likely begins. Each wanted line
/// that the file has, apart from white space, votes for the start that this implies. The vote
/// counts as many times as the line has bytes, and the first of the best starts wins.
fn start_by_equal_lines(file_lines: &[&str], wanted_lines: &[&str]) -> Option<usize> {
    const MAX_VOTING_LINES: usize = 200;
    const MIN_VOTES: usize = 4;

    let mut wanted_indexes = HashMap::<String, Vec<usize>>::new();
    for (index, line) in wanted_lines.iter().enumerate().take(MAX_VOTING_LINES) {
        wanted_indexes.entry(without_white_space(line)).or_default().push(index);
    }

    let mut votes = vec![0; file_lines.len()];
    for (file_index, line) in file_lines.iter().enumerate() {
        let line = without_white_space(line);
        for &wanted_index in wanted_indexes.get(&line).into_iter().flatten() {
            if let Some(start) = file_index.checked_sub(wanted_index) {
                votes[start] += line.len();
            }
        }
    }

    let (start, &count) = votes.iter().enumerate().rev().max_by_key(|(_, count)| **count)?;
    (count >= MIN_VOTES).then_some(start)
}

/// Guesses where the wanted text begins from the file's line that is most like the longest wanted
/// line.
fn start_by_most_similar_line(file_lines: &[&str], wanted_lines: &[&str]) -> Option<usize> {
    const MAX_TRIGRAMS: usize = 200;
    const SIMILARITY_THRESHOLD: f64 = 0.4;

    let (wanted_index, longest) =
        wanted_lines.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;
    let longest = without_white_space(longest);
    let trigrams: Vec<&[u8]> = longest.as_bytes().windows(3).take(MAX_TRIGRAMS).collect();

    // The wanted line may be only part of a line in the file, so what counts is the share of its
    // trigrams that the file's line has.
    let similarity = |line: &str| {
        let line = without_white_space(line);
        let shared =
            trigrams.iter().filter(|trigram| line.as_bytes().contains_str(trigram)).count();
        shared as f64 / trigrams.len().max(1) as f64
    };
    let scores = file_lines.iter().map(|line| similarity(line)).enumerate();
    let (file_index, score) = scores.rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    (score > SIMILARITY_THRESHOLD).then(|| file_index.saturating_sub(wanted_index))
}

/// Compares the wanted lines with the file's lines from `start` on, and describes the first few
/// pairs that differ.
fn describe_differences(file_lines: &[&str], wanted_lines: &[&str], start: usize) -> Vec<String> {
    let mut differences = Vec::new();
    for (index, &wanted) in wanted_lines.iter().enumerate() {
        let actual = file_lines.get(start + index).copied();

        // The wanted text may begin and end in the middle of a line.
        let is_first = index == 0;
        let is_last = index + 1 == wanted_lines.len();
        let is_match = actual.is_some_and(|actual| match (is_first, is_last) {
            (true, true) => actual.contains(wanted),
            (true, false) => actual.ends_with(wanted),
            (false, true) => actual.starts_with(wanted),
            (false, false) => actual == wanted,
        });
        if is_match {
            continue;
        }

        let actual = actual.unwrap_or("(the end of the file)");
        differences.push(describe_difference(start + index + 1, actual, wanted));
        if differences.len() == MAX_DIFFERENCES_SHOWN {
            break;
        }
    }
    differences
}

/// Shows the file's line above the wanted one. If they begin with a long equal part, both are shown
/// from shortly before their first difference.
fn describe_difference(line_number: usize, actual: &str, wanted: &str) -> String {
    let differ_only_in_white_space = without_white_space(actual) == without_white_space(wanted);
    let equal_chars = actual.chars().zip(wanted.chars()).take_while(|(a, b)| a == b).count();
    let skipped_chars = if equal_chars > MAX_CHARS_SHOWN_PER_LINE / 2 {
        equal_chars - MAX_CHARS_SHOWN_PER_LINE / 4
    } else {
        0
    };

    let actual = visible_excerpt(actual, skipped_chars, differ_only_in_white_space);
    let wanted = visible_excerpt(wanted, skipped_chars, differ_only_in_white_space);
    format!("line {line_number} has: {actual}\n   you gave: {wanted}")
}

/// Returns part of a line, with marks or escapes in place of the characters that cannot be seen.
fn visible_excerpt(line: &str, skipped_chars: usize, marks_spaces: bool) -> String {
    let mut shown = String::from(if skipped_chars > 0 { "…" } else { "" });
    for character in line.chars().skip(skipped_chars).take(MAX_CHARS_SHOWN_PER_LINE) {
        match character {
            '\t' => shown.push('→'),
            ' ' if marks_spaces => shown.push('·'),
            ' ' => shown.push(' '),
            _ if is_hard_to_see(character) => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    shown
}

fn is_hard_to_see(character: char) -> bool {
    let is_combining_accent = matches!(character, '\u{300}'..='\u{36f}');
    let has_no_width = matches!(character, '\u{200b}'..='\u{200f}' | '\u{feff}');
    is_combining_accent || has_no_width || character.is_whitespace() || character.is_control()
}

fn without_white_space(line: &str) -> String {
    line.split_whitespace().collect()
}
