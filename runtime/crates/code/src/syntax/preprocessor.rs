//! Sorts the errors that a grammar finds in C and C++. The grammar does not run the preprocessor,
//! so beside a macro or a directive it rejects valid code. Only brackets can be judged there,
//! and in the intricate parts of C++.

use std::sync::LazyLock;

use regex::Regex;
use workgate_grammars::SyntaxError;
use workgate_workspace::WorkspacePath;

use super::{ParseError, Problem, Reading};

/// An error is doubtful if there is a macro or a directive within this many lines of code.
const REACH: usize = 3;

/// Matches a directive, a continued line, or a name that is spelt like a macro's.
static PREPROCESSED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^\s*#|\\$|\b([A-Z][A-Z0-9_]{2,}|\w+_[A-Z]{2,}|__\w+|_[A-Z]\w*)\b";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Matches the parts of C++ of which the grammar knows only the usual forms.
static INTRICATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\w<|(::|->)\*|[*&] =|= \{|\.\.\.|\b(new|operator|template|decltype|typename|requires|enum :)")
        .expect("the pattern is valid")
});

/// Matches a bracket, a directive, or a comment or a literal, in which neither counts.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(?m)^[ \t]*#[ \t]*(?<directive>\w*)(\\\r?\n|/\*(?s:.*?)\*/|.)*",
        r"//.*|/\*(?s:.*?)\*/",
        r#"R"\w*\((?s:.*?)\)\w*"|"(\\(?s:.)|[^"\\\n])*"|\b\d[\w']*|'(\\.|[^'\\\n])*'"#,
        r"(?<bracket>[(){}])",
    ];
    Regex::new(&patterns.join("|")).expect("the pattern is valid")
});

pub(super) fn sift(errors: Vec<SyntaxError>, path: &WorkspacePath, text: &str) -> Reading {
    let lines: Vec<_> = text.lines().collect();
    let first_dead_line =
        lines.iter().position(|line| line.trim() == "#if 0").unwrap_or(usize::MAX);
    let is_code = |line: &&&str| {
        !line.trim().is_empty()
            && !["//", "/*", "*"].iter().any(|start| line.trim().starts_with(start))
    };
    let is_doubtful = |error: &SyntaxError| {
        let end = lines.len().min(error.last_line as usize);
        let start = end.min(error.at.line as usize - 1);
        let before = lines[..start].iter().rev().filter(is_code).take(REACH);
        let after = lines[end..].iter().filter(is_code).take(REACH);
        let own = &lines[start..end];

        // A call with a block after it is a macro for a loop.
        let opens_a_block = lines[start..].iter().take(2).any(|it| it.trim_end().ends_with('{'));
        let is_loop_macro = error.message.contains(';') && opens_a_block;
        start > first_dead_line
            || before.chain(own).chain(after).any(|line| PREPROCESSED.is_match(line))
            || is_loop_macro
            || own.iter().any(|line| INTRICATE.is_match(line))
    };
    let problem_of =
        |error: &SyntaxError| Problem::at(path, error.at.line, error.at.column, &error.message);

    // Once the grammar has lost its way, its later errors may only follow from that.
    let Some(doubt) = errors.iter().position(is_doubtful) else {
        return Reading { errors: errors.iter().map(problem_of).collect(), gap: None };
    };
    let mut certain: Vec<_> = errors[..doubt].iter().map(problem_of).collect();
    if certain.is_empty() {
        certain.extend(unmatched_bracket(text).map(|error| error.in_file(path)));
    }
    let line = errors[doubt].at.line;
    let gap = format!("from line {line} on, only its brackets can be checked without a compiler");
    Reading { errors: certain, gap: Some(gap) }
}

/// Finds a bracket without a partner. Of each conditional, only the first branch is read.
fn unmatched_bracket(text: &str) -> Option<ParseError> {
    let mut open = Vec::new();
    // For each conditional that is open, whether its present branch is passed over.
    let mut conditionals = Vec::new();
    for token in TOKEN.captures_iter(text) {
        match token.name("directive").map(|directive| directive.as_str()) {
            Some("if" | "ifdef" | "ifndef") => {
                conditionals.push(token[0].trim_end().ends_with("if 0"))
            }
            Some("else" | "elif") => *conditionals.last_mut()? = true,
            Some("endif") => drop(conditionals.pop()),
            _ => {}
        }

        let Some(bracket) = token.name("bracket").filter(|_| !conditionals.contains(&true)) else {
            continue;
        };
        if let "(" | "{" = bracket.as_str() {
            open.push(bracket);
        } else if open
            .pop()
            .is_none_or(|opening| (opening.as_str() == "(") != (bracket.as_str() == ")"))
        {
            let message = format!("`{}` closes nothing of its kind", bracket.as_str());
            return Some(ParseError::at_offset(text, bracket.start(), message));
        }
    }
    let last = open.pop()?;
    Some(ParseError::at_offset(text, last.start(), format!("`{}` is not closed", last.as_str())))
}
