//! Finds syntax errors with the parsers of real compilers and linters. Unlike a grammar, such a
//! parser takes all valid code, and knows rules such as Python's indentation.

use std::sync::mpsc;
use std::time::Duration;

use oxc_allocator::Allocator;
use oxc_span::SourceType;
use ruff_python_parser::{Mode, ParseOptions};

use super::ParseError;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_TOKENS: usize = 250_000;
const MAX_OPEN_BRACKETS: usize = 1000;
/// A parser that finds many errors has lost its way, and the later ones say nothing.
const MAX_ERRORS: usize = 100;

/// The parsers recurse, in the worst case once for each token. Only the stack that is used takes
/// memory.
const STACK_BYTES_PER_TOKEN: usize = 8 << 10;
const MIN_STACK_BYTES: usize = 1 << 20;

/// Calls a parser on a thread with as much stack as the text could take. Returns `None` if the text
/// is past a limit, or the parser panics.
pub(super) fn run(
    text: &str,
    parse: impl FnOnce(&str) -> Vec<ParseError> + Send + 'static,
) -> Option<Vec<ParseError>> {
    let stack_size = MIN_STACK_BYTES + count_tokens(text)? * STACK_BYTES_PER_TOKEN;
    let (sender, errors) = mpsc::channel();
    let text = text.to_owned();
    let work = move || drop(sender.send(parse(&text)));
    std::thread::Builder::new().stack_size(stack_size).spawn(work).ok()?;
    errors.recv_timeout(TIMEOUT).ok()
}

pub(super) fn python_errors(text: &str) -> Vec<ParseError> {
    let parsed = ruff_python_parser::parse_unchecked(text, ParseOptions::from(Mode::Module));
    let errors = parsed.errors().iter().take(MAX_ERRORS).map(|error| {
        ParseError::at_offset(text, error.location.start().into(), error.error.to_string())
    });
    errors.collect()
}

pub(super) fn script_errors(name: &str, text: &str) -> Vec<ParseError> {
    let source_type = SourceType::from_path(name).unwrap_or_default();
    // Projects write JSX in plain `.js` files too, and CommonJS may return from its top level.
    let source_type = source_type.with_jsx(source_type.is_jsx() || source_type.is_javascript());
    let options =
        oxc_parser::ParseOptions { allow_return_outside_function: true, ..Default::default() };

    let allocator = Allocator::default();
    let parsed =
        oxc_parser::Parser::new(&allocator, text, source_type).with_options(options).parse();
    let errors = parsed.diagnostics.iter().take(MAX_ERRORS).map(|error| {
        let label = error.labels.iter().find(|label| label.primary()).or(error.labels.first());
        let offset = label.map_or(0, |label| label.offset() as usize);
        ParseError::at_offset(text, offset, error.message.to_string())
    });
    errors.collect()
}

/// Returns the first error only. The thread's end frees what `proc_macro2` keeps of the text.
pub(super) fn rust_errors(text: &str) -> Vec<ParseError> {
    let error = syn::parse_file(text).err().map(|error| {
        let proc_macro2::LineColumn { line, column } = error.span().start();
        ParseError { line, column: column + 1, message: error.to_string() }
    });
    Vec::from_iter(error)
}

/// Counts the words and signs of a text. Returns `None` if they are too many, or nest too deeply.
fn count_tokens(text: &str) -> Option<usize> {
    let (mut tokens, mut open_brackets) = (0, 0_usize);
    let mut is_in_word = false;
    for byte in text.bytes() {
        let is_letter = byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
        tokens += usize::from(if is_letter { !is_in_word } else { !byte.is_ascii_whitespace() });
        is_in_word = is_letter;

        match byte {
            b'(' | b'[' | b'{' => open_brackets += 1,
            b')' | b']' | b'}' => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        if tokens > MAX_TOKENS || open_brackets > MAX_OPEN_BRACKETS {
            return None;
        }
    }
    Some(tokens)
}
