//! Finds the first syntax error in a data file, at which its parser stops.

use super::{ParseError, json_dialect};

pub(super) fn json_error(text: &str, allows_comments: bool) -> Option<ParseError> {
    let error = jsonc_parser::parse_to_value(text, &json_dialect(allows_comments)).err()?;
    Some(ParseError {
        line: error.line_display(),
        column: error.column_display(),
        message: error.kind().to_string(),
    })
}

pub(super) fn toml_error(text: &str) -> Option<ParseError> {
    let error = text.parse::<toml::Table>().err()?;
    let offset = error.span().map_or(0, |span| span.start);
    Some(ParseError::at_offset(text, offset, error.message().to_owned()))
}

/// Reads only the parser's events and builds no document, so aliases are never expanded.
pub(super) fn yaml_error(text: &str) -> Option<ParseError> {
    let mut parser = yaml_rust2::parser::Parser::new_from_str(text);
    loop {
        match parser.next_token() {
            Ok((yaml_rust2::Event::StreamEnd, _)) => return None,
            Ok(_) => {}
            Err(error) => {
                return Some(ParseError {
                    line: error.marker().line(),
                    column: error.marker().col() + 1,
                    message: error.info().to_owned(),
                });
            }
        }
    }
}
