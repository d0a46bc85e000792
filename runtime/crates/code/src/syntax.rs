//! Finds the syntax errors in source and data files, and tells which of them a change introduced.

use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::wording;
use workgate_grammars::language_of;
use workgate_workspace::WorkspacePath;

const MAX_MESSAGE_BYTES: usize = 400;

/// A problem is an error that a check reported, with its place if that is known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize, JsonSchema)]
pub struct Problem {
    pub path: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub message: String,
}

/// This is the outcome of comparing the syntax errors of a file before and after a change.
pub struct SyntaxComparison {
    /// The errors that the file did not have before the change.
    pub introduced: Vec<Problem>,
    /// Whether the file still has an older error, behind which a new one could hide.
    pub has_older_errors: bool,
}

/// A checker is the parser that finds the syntax errors in one kind of file.
enum Checker {
    Grammar(&'static workgate_grammars::Language),
    Json { allows_comments: bool },
    Toml,
    Yaml,
}

/// This is the first syntax error in a data file, at which its parser stopped. The line and the
/// column count from 1.
struct ParseError {
    line: usize,
    column: usize,
    message: String,
}

impl Problem {
    /// Creates a problem at a known place. A long message is shortened.
    pub fn at(path: &WorkspacePath, line: u32, column: u32, message: &str) -> Self {
        Self {
            path: Some(path.to_string()),
            line: Some(line),
            column: Some(column),
            message: wording::shorten(message, MAX_MESSAGE_BYTES),
        }
    }

    /// Removes from `now` each problem that was there `before`, wherever its line has moved. The
    /// last argument holds the file's old and new text.
    pub fn subtract(now: &mut Vec<Self>, mut before: Vec<Self>, [old_text, new_text]: [&str; 2]) {
        // Problems on untouched lines are paired first. So if several problems have the same
        // message, the one that remains is the one on a changed line.
        for needs_same_line in [true, false] {
            now.retain(|problem| {
                let is_same_problem = |earlier: &Self| {
                    earlier.message == problem.message
                        && (!needs_same_line
                            || earlier.line_in(old_text) == problem.line_in(new_text))
                };
                let Some(index) = before.iter().position(is_same_problem) else {
                    return true;
                };
                before.swap_remove(index);
                false
            });
        }
    }

    /// Returns the trimmed line of `text` on which the problem lies.
    fn line_in<'t>(&self, text: &'t str) -> &'t str {
        let index = self.line.unwrap_or(1).saturating_sub(1) as usize;
        text.lines().nth(index).unwrap_or_default().trim()
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(path) = &self.path {
            write!(out, "{path}:")?;
            if let Some(line) = self.line {
                write!(out, "{line}:")?;
            }
            if let Some(column) = self.column {
                write!(out, "{column}:")?;
            }
            out.write_str(" ")?;
        }
        out.write_str(&self.message)
    }
}

/// Returns whether the syntax of a file with this path can be checked.
pub fn is_checked(path: &WorkspacePath) -> bool {
    Checker::for_path(path).is_some()
}

/// Returns whether the file is checked by a language's grammar. Unlike the parsers of data files, a
/// grammar can report an error in valid text.
pub fn has_grammar(path: &WorkspacePath) -> bool {
    matches!(Checker::for_path(path), Some(Checker::Grammar(_)))
}

/// Finds the syntax errors that a change introduced. Returns `None` if no checker covers the file,
/// or the checker gave up. `read_old_text` is called only if the new text has errors.
pub fn compare(
    path: &WorkspacePath,
    new_text: &str,
    read_old_text: impl FnOnce() -> Option<String>,
) -> Option<SyntaxComparison> {
    let checker = Checker::for_path(path)?;
    let mut problems = checker.problems(path, new_text)?;
    let total = problems.len();

    if total > 0
        && let Some(old_text) = read_old_text()
    {
        let old_problems = checker.problems(path, &old_text)?;
        Problem::subtract(&mut problems, old_problems, [&old_text, new_text]);
    }
    Some(SyntaxComparison { has_older_errors: problems.len() < total, introduced: problems })
}

/// Returns the parser's options for plain JSON, or for JSON with comments and trailing commas.
pub fn json_dialect(allows_comments: bool) -> jsonc_parser::ParseOptions {
    jsonc_parser::ParseOptions {
        allow_comments: allows_comments,
        allow_trailing_commas: allows_comments,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_extended_string_escapes: false,
        allow_non_finite_numbers: false,
    }
}

impl Checker {
    fn for_path(path: &WorkspacePath) -> Option<Self> {
        let name = String::from_utf8_lossy(path.name());
        let (_, extension) = name.rsplit_once('.')?;
        Some(match extension {
            "jsonc" => Self::Json { allows_comments: true },
            // Editors and compilers read their own settings leniently.
            "json" => Self::Json {
                allows_comments: name.contains("config")
                    || name == "deno.json"
                    || path.is_hidden_below(&WorkspacePath::root()),
            },
            "toml" => Self::Toml,
            "yaml" | "yml" => Self::Yaml,
            _ => Self::Grammar(language_of(path.as_bytes())?),
        })
    }

    /// Returns the syntax errors in `text`, or `None` if the parser gave up. For a data file, only
    /// the first error is found.
    fn problems(&self, path: &WorkspacePath, text: &str) -> Option<Vec<Problem>> {
        let first_error = match self {
            Self::Grammar(language) => {
                let errors = language.syntax_errors(text)?.into_iter();
                let problems = errors
                    .map(|error| Problem::at(path, error.at.line, error.at.column, &error.message));
                return Some(problems.collect());
            }
            Self::Json { allows_comments } => json_error(text, *allows_comments),
            Self::Toml => toml_error(text),
            Self::Yaml => yaml_error(text),
        };

        let Some(error) = first_error else {
            return Some(Vec::new());
        };
        Some(vec![Problem::at(path, error.line as u32, error.column as u32, &error.message)])
    }
}

fn json_error(text: &str, allows_comments: bool) -> Option<ParseError> {
    let error = jsonc_parser::parse_to_value(text, &json_dialect(allows_comments)).err()?;
    Some(ParseError {
        line: error.line_display(),
        column: error.column_display(),
        message: error.kind().to_string(),
    })
}

fn toml_error(text: &str) -> Option<ParseError> {
    let error = text.parse::<toml::Table>().err()?;
    let offset = error.span().map_or(0, |span| text.floor_char_boundary(span.start));
    let before = &text[..offset];
    let before_on_line = before.rsplit('\n').next().unwrap_or_default();
    Some(ParseError {
        line: before.matches('\n').count() + 1,
        column: before_on_line.chars().count() + 1,
        message: error.message().to_owned(),
    })
}

/// Reads only the parser's events and builds no document, so aliases are never expanded.
fn yaml_error(text: &str) -> Option<ParseError> {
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
