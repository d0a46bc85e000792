//! The error for text that is not in a file, showing what is there instead.

use std::collections::HashMap;
use std::fmt::Write;

use bstr::ByteSlice;
use workgate_base::error::{Code, Error};

const MOST_DIFFERENCES: usize = 3;
const SHOWN_WIDTH: usize = 160;

pub fn no_match(what: &str, body: &[u8], wanted: &[u8]) -> Error {
    let (body, wanted) = (body.to_str_lossy(), wanted.to_str_lossy());
    let lines: Vec<&str> = body.lines().collect();
    let wanted: Vec<&str> = wanted.lines().collect();

    let mut message = format!("{what} was not found");
    let mut hint = "Read the file again, and copy the text exactly.".to_owned();
    if let Some(start) = likeliest_start(&lines, &wanted) {
        let _ = write!(message, ". The nearest text begins at line {}", start + 1);
        let pairs = (start..).zip(&wanted).map(|(at, yours)| (at, lines.get(at).copied(), *yours));
        let differing = pairs.filter(|&(at, file, yours)| {
            // The text may begin and end in the middle of a line.
            !file.is_some_and(|file| match (at == start, at + 1 == start + wanted.len()) {
                (true, true) => file.contains(yours),
                (true, false) => file.ends_with(yours),
                (false, true) => file.starts_with(yours),
                (false, false) => file == yours,
            })
        });
        let mut differing = differing.take(MOST_DIFFERENCES).peekable();
        message.extend(differing.peek().map(|_| ':'));
        for (at, file, yours) in differing {
            let [file, yours] = contrast(file.unwrap_or("(the end of the file)"), yours);
            let _ = write!(message, "\nline {} has: {file}\n   you gave: {yours}", at + 1);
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

/// Each wanted line votes for the starts at which it would fit, apart from white space. If none
/// fits anywhere, the line most like the longest one decides.
fn likeliest_start(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let bare = |line: &str| line.split_whitespace().collect::<String>();
    let mut offsets = HashMap::<String, Vec<usize>>::new();
    for (offset, line) in wanted.iter().enumerate().take(200) {
        offsets.entry(bare(line)).or_default().push(offset);
    }

    let mut votes = vec![0; lines.len()];
    for (at, line) in lines.iter().map(|line| bare(line)).enumerate() {
        for start in
            offsets.get(&line).into_iter().flatten().filter_map(|offset| at.checked_sub(*offset))
        {
            votes[start] += line.len();
        }
    }
    let elected = votes.iter().enumerate().rev().max_by_key(|(_, votes)| **votes);
    if let Some((start, 4..)) = elected {
        return Some(start);
    }

    let (offset, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;
    // It may be only part of a line, so what counts is how much of it the line has.
    let longest = bare(longest);
    let triples: Vec<&[u8]> = longest.as_bytes().windows(3).take(200).collect();
    let likeness = |line: &str| {
        let line = bare(line);
        let shared = triples.iter().filter(|triple| line.as_bytes().contains_str(triple)).count();
        shared as f64 / triples.len().max(1) as f64
    };
    let scored = lines.iter().map(|line| likeness(line)).enumerate().rev();
    let (at, score) = scored.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (score > 0.4).then(|| at.saturating_sub(offset))
}

/// Both lines from shortly before their first difference, with invisible differences shown.
fn contrast(file: &str, yours: &str) -> [String; 2] {
    let differ_only_in_space = file
        .split_whitespace()
        .flat_map(str::chars)
        .eq(yours.split_whitespace().flat_map(str::chars));
    let shared = file.chars().zip(yours.chars()).take_while(|(a, b)| a == b).count();
    let skipped = if shared > SHOWN_WIDTH / 2 { shared - SHOWN_WIDTH / 4 } else { 0 };

    [file, yours].map(|line| {
        let mut shown = String::from(if skipped > 0 { "…" } else { "" });
        for letter in line.chars().skip(skipped).take(SHOWN_WIDTH) {
            match letter {
                '\t' => shown.push('→'),
                ' ' if differ_only_in_space => shown.push('·'),
                ' ' => shown.push(' '),
                '\u{300}'..='\u{36f}' | '\u{200b}'..='\u{200f}' | '\u{feff}' => {
                    shown.extend(letter.escape_unicode());
                }
                _ if letter.is_whitespace() || letter.is_control() => {
                    shown.extend(letter.escape_unicode())
                }
                _ => shown.push(letter),
            }
        }
        shown
    })
}
