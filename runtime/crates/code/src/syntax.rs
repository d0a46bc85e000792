//! Syntax errors in source and data files, and which of them a change brought.

use schemars::JsonSchema;
use serde::Serialize;
use workgate_grammars::language_of;
use workgate_workspace::WorkspacePath;

/// Something that is wrong at one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize, JsonSchema)]
pub struct Problem {
    pub path: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub message: String,
}

pub struct Verdict {
    pub introduced: Vec<Problem>,
    /// Whether the file still has an older error, behind which a new one could hide.
    pub has_older_errors: bool,
}

enum Checker {
    Grammar(&'static workgate_grammars::Language),
    Json { allows_comments: bool },
    Toml,
    Yaml,
}

impl Problem {
    pub fn at(path: &WorkspacePath, line: u32, column: u32, message: &str) -> Self {
        Self {
            path: Some(path.to_string()),
            line: Some(line),
            column: Some(column),
            message: workgate_base::wording::shorten(message, 400),
        }
    }

    /// Takes out of `now` each problem that was there before, wherever its line has moved.
    pub fn subtract(now: &mut Vec<Self>, mut before: Vec<Self>, [old, new]: [&str; 2]) {
        let line_of = |problem: &Self, text: &'_ str| {
            text.lines()
                .nth(problem.line.unwrap_or(1).saturating_sub(1) as usize)
                .unwrap_or_default()
                .trim()
                .to_owned()
        };
        // Those on untouched lines go first, so that what remains is the new one of a kind.
        for needs_same_line in [true, false] {
            now.retain(|problem| {
                let is_it = |earlier: &Self| {
                    earlier.message == problem.message
                        && (!needs_same_line || line_of(earlier, old) == line_of(problem, new))
                };
                before.iter().position(is_it).map(|place| before.swap_remove(place)).is_none()
            });
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(path) = &self.path {
            write!(out, "{path}:")?;
            self.line.iter().chain(&self.column).try_for_each(|number| write!(out, "{number}:"))?;
            out.write_str(" ")?;
        }
        out.write_str(&self.message)
    }
}

pub fn is_checked(path: &WorkspacePath) -> bool {
    Checker::of(path).is_some()
}

/// Unlike the parsers of data files, a grammar can be wrong.
pub fn has_grammar(path: &WorkspacePath) -> bool {
    matches!(Checker::of(path), Some(Checker::Grammar(_)))
}

/// `None` if no checker covers the file, or it gave up. The old text is asked for only if needed.
pub fn compare(
    path: &WorkspacePath,
    new: &str,
    old: impl FnOnce() -> Option<String>,
) -> Option<Verdict> {
    let checker = Checker::of(path)?;
    let mut introduced = checker.problems(path, new)?;
    let count = introduced.len();
    if let Some(old) = (count > 0).then(old).flatten() {
        Problem::subtract(&mut introduced, checker.problems(path, &old)?, [&old, new]);
    }
    Some(Verdict { has_older_errors: introduced.len() < count, introduced })
}

impl Checker {
    fn of(path: &WorkspacePath) -> Option<Self> {
        let name = String::from_utf8_lossy(path.name());
        Some(match name.rsplit_once('.')?.1 {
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

    fn problems(&self, path: &WorkspacePath, text: &str) -> Option<Vec<Problem>> {
        let first = |error: Option<(usize, usize, String)>| {
            let problem = error.map(|(line, column, message)| {
                Problem::at(path, line as u32, column as u32, &message)
            });
            Some(Vec::from_iter(problem))
        };
        match self {
            Self::Grammar(language) => {
                let errors = language.syntax_errors(text)?.into_iter();
                Some(
                    errors
                        .map(|error| {
                            Problem::at(path, error.at.line, error.at.column, &error.message)
                        })
                        .collect(),
                )
            }
            Self::Json { allows_comments } => first(json_error(text, *allows_comments)),
            Self::Toml => first(text.parse::<toml::Table>().err().map(|error| {
                let before =
                    &text[..error.span().map_or(0, |span| text.floor_char_boundary(span.start))];
                let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
                (before.matches('\n').count() + 1, column + 1, error.message().to_owned())
            })),
            Self::Yaml => first(yaml_error(text)),
        }
    }
}

/// Plain JSON, or JSON with comments and trailing commas.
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

fn json_error(text: &str, allows_comments: bool) -> Option<(usize, usize, String)> {
    let error = jsonc_parser::parse_to_value(text, &json_dialect(allows_comments)).err()?;
    Some((error.line_display(), error.column_display(), error.kind().to_string()))
}

/// Only events are read, so aliases are never expanded.
fn yaml_error(text: &str) -> Option<(usize, usize, String)> {
    let mut parser = yaml_rust2::parser::Parser::new_from_str(text);
    loop {
        match parser.next_token() {
            Ok((yaml_rust2::Event::StreamEnd, _)) => return None,
            Ok(_) => {}
            Err(error) => {
                return Some((
                    error.marker().line(),
                    error.marker().col() + 1,
                    error.info().to_owned(),
                ));
            }
        }
    }
}
