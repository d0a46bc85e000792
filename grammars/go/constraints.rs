//! Finds the files that `//go:build` leaves out of the usual build, which is taken to be one on
//! Linux with a current compiler and no tags. See [`crate::Condition`].

use std::iter::Peekable;
use std::sync::LazyLock;

use regex::Regex;

/// The tags that are set in the usual build, besides those for versions such as `go1.21`.
const SET_TAGS: [&str; 5] = ["amd64", "cgo", "gc", "linux", "unix"];
/// A longer constraint is not evaluated, which bounds the recursion.
const MAX_CONSTRAINT_BYTES: usize = 500;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w.]+|&&|\|\||\S").expect("valid"));

/// Whether the text before a file's `package` clause has a constraint that is false.
pub fn excludes_file(header: &str) -> bool {
    let constraint = header.lines().find_map(|line| line.strip_prefix("//go:build "));
    constraint.filter(|text| text.len() <= MAX_CONSTRAINT_BYTES).is_some_and(|text| {
        !alternatives(&mut TOKEN.find_iter(text).map(|token| token.as_str()).peekable())
    })
}

/// Evaluates `a && b || c` at the start of the tokens, and advances past it.
fn alternatives<'t>(tokens: &mut Peekable<impl Iterator<Item = &'t str>>) -> bool {
    let mut holds = operand(tokens);
    while tokens.next_if_eq(&"&&").is_some() {
        holds &= operand(tokens);
    }
    if tokens.next_if_eq(&"||").is_some() {
        holds |= alternatives(tokens);
    }
    holds
}

fn operand<'t>(tokens: &mut Peekable<impl Iterator<Item = &'t str>>) -> bool {
    match tokens.next().unwrap_or_default() {
        "!" => !operand(tokens),
        "(" => {
            let holds = alternatives(tokens);
            tokens.next_if_eq(&")");
            holds
        }
        tag => SET_TAGS.contains(&tag) || tag.starts_with("go1."),
    }
}
