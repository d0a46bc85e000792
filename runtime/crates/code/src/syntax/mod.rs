//! Finds the syntax errors in source and data files, and tells which of them a change introduced.

mod data;
mod parsers;
mod preprocessor;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::wording;
use workgate_grammars::language_of;
use workgate_workspace::WorkspacePath;

const MAX_MESSAGE_BYTES: usize = 400;
/// Only this many of a component's scripts are checked.
const MAX_SCRIPTS: usize = 16;
/// The starts of the names of further JSON files whose readers take comments.
const JSON_WITH_COMMENTS: [&str; 8] = [
    "api-extractor.",
    "appsettings.",
    "deno.",
    "devcontainer.",
    "launchSettings.",
    "rush.",
    "turbo.",
    "typedoc.",
];
const TOO_MUCH_TO_PARSE: &str = "it is too large, too deep or too slow to parse";

/// Matches a placeholder of Helm, ERB or Maven. The `${{` of GitHub's workflows is plain YAML.
static YAML_PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(^|[^$])\{\{|<%|@[\w.]+@").expect("the pattern is valid"));

/// A problem is an error that a check reported, with its place if that is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, serde::Deserialize, JsonSchema)]
pub struct Problem {
    pub path: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// The name of the test that has failed, as its runner gives it.
    pub test: Option<String>,
    pub message: String,
}

/// This is the outcome of comparing the syntax errors of a file before and after a change.
pub struct SyntaxComparison {
    /// The errors that the file did not have before the change.
    pub introduced: Vec<Problem>,
    /// Why the file could have a new error that is not listed, if there is a reason.
    pub gap: Option<String>,
}

/// A checker is the parser that finds the syntax errors in one kind of file.
enum Checker {
    Python,
    Script,
    Rust,
    Component(&'static workgate_grammars::Language),
    Grammar(&'static workgate_grammars::Language),
    Json { allows_comments: bool },
    Toml,
    Yaml,
}

/// This is an error that a parser has found. The line and the column count from 1.
struct ParseError {
    line: usize,
    column: usize,
    message: String,
}

/// A reading is what a checker makes of one text.
struct Reading {
    errors: Vec<Problem>,
    /// Why some or all of the text was not checked.
    gap: Option<String>,
}

impl Problem {
    /// Creates a problem at a known place. A long message is shortened.
    pub fn at(path: &WorkspacePath, line: u32, column: u32, message: &str) -> Self {
        Self {
            path: Some(path.to_string()),
            line: Some(line),
            column: Some(column),
            test: None,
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
    pub fn line_in<'t>(&self, text: &'t str) -> &'t str {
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
        if let Some(test) = &self.test {
            write!(out, "[{test}] ")?;
        }
        out.write_str(&self.message)
    }
}

/// Returns whether the syntax of a file with this path can be checked.
pub fn is_checked(path: &WorkspacePath) -> bool {
    Checker::for_path(path).is_some()
}

/// Returns whether the file is checked by a language's grammar. Unlike a real parser, a grammar can
/// report an error in valid text.
pub fn has_grammar(path: &WorkspacePath) -> bool {
    matches!(Checker::for_path(path), Some(Checker::Grammar(_)))
}

/// Whether the file is source code that the index reads.
pub fn is_source(path: &WorkspacePath) -> bool {
    language_of(path.as_bytes()).is_some()
}

/// Whether a language server checks the types in such a file, which JavaScript's does not.
pub fn has_checked_types(path: &WorkspacePath) -> bool {
    language_of(path.as_bytes())
        .is_some_and(|language| !matches!(language.name, "javascript" | "ruby" | "vue"))
}

/// Finds the syntax errors that a change introduced. `read_old_text` is called only if the new text
/// has errors.
pub fn compare(
    path: &WorkspacePath,
    new_text: &str,
    read_old_text: impl FnOnce() -> Option<String>,
) -> SyntaxComparison {
    let read = |text: &str| match Checker::for_path(path) {
        Some(checker) => checker.read(path, text),
        None => Reading::unchecked("no parser covers it"),
    };
    let Reading { mut errors, mut gap } = read(new_text);
    let total = errors.len();

    if total > 0
        && let Some(old_text) = read_old_text()
    {
        Problem::subtract(&mut errors, read(&old_text).errors, [&old_text, new_text]);
    }
    if errors.len() < total {
        gap = Some("it has older syntax errors, which can hide new ones".to_owned());
    }
    SyntaxComparison { introduced: errors, gap }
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
                    || JSON_WITH_COMMENTS.iter().any(|start| name.starts_with(start))
                    || path.is_hidden_below(&WorkspacePath::root()),
            },
            "ipynb" => Self::Json { allows_comments: false },
            "toml" => Self::Toml,
            "yaml" | "yml" => Self::Yaml,
            _ => match language_of(path.as_bytes())? {
                language if language.name == "python" => Self::Python,
                language if language.name == "rust" => Self::Rust,
                language if language.is_component() => Self::Component(language),
                language if language.family == "javascript" => Self::Script,
                language => Self::Grammar(language),
            },
        })
    }

    /// For Rust and for a data file, only the first error is found.
    fn read(&self, path: &WorkspacePath, text: &str) -> Reading {
        let name = String::from_utf8_lossy(path.name()).into_owned();
        let errors = match self {
            Self::Python => parsers::run(text, parsers::python_errors),
            Self::Script if text.lines().take(20).any(|line| line.contains("@flow")) => {
                return Reading::unchecked("it has Flow's types");
            }
            Self::Script => parsers::run(text, move |text| parsers::script_errors(&name, text)),
            Self::Rust => parsers::run(text, parsers::rust_errors),
            Self::Component(language) => return Reading::of_scripts(language, path, text),
            Self::Grammar(language) => return Reading::by_grammar(language, path, text),
            Self::Json { allows_comments } => {
                Some(Vec::from_iter(data::json_error(text, *allows_comments)))
            }
            Self::Toml => Some(Vec::from_iter(data::toml_error(text))),
            Self::Yaml => Some(Vec::from_iter(data::yaml_error(text))),
        };

        let Some(errors) = errors else { return Reading::unchecked(TOO_MUCH_TO_PARSE) };
        if !errors.is_empty() && self.is_template(text) {
            return Reading::unchecked("it is a template");
        }
        let problems = errors.into_iter().map(|error| error.in_file(path));
        Reading { errors: problems.collect(), gap: None }
    }

    /// Whether a text has the markers of a template, in a way that its language has not.
    fn is_template(&self, text: &str) -> bool {
        text.lines().any(|line| line.trim_start().starts_with("{%"))
            || (matches!(self, Self::Yaml) && YAML_PLACEHOLDER.is_match(text))
    }
}

impl Reading {
    fn unchecked(reason: &str) -> Self {
        Self { errors: Vec::new(), gap: Some(reason.to_owned()) }
    }

    /// Checks each script of a component by itself.
    fn of_scripts(
        language: &workgate_grammars::Language,
        path: &WorkspacePath,
        text: &str,
    ) -> Self {
        let mut reading = Self::unchecked("only its scripts were parsed");
        for script in language.scripts(text).into_iter().take(MAX_SCRIPTS) {
            let name = if script.may_have_jsx { "script.tsx" } else { "script.ts" };
            let blank = |character| if character == '\n' { '\n' } else { ' ' };
            let before: String = text[..script.bytes.start].chars().map(blank).collect();

            let parse = move |text: &str| parsers::script_errors(name, text);
            let Some(errors) = parsers::run(&(before + &text[script.bytes]), parse) else {
                return Self::unchecked(TOO_MUCH_TO_PARSE);
            };
            reading.errors.extend(errors.into_iter().map(|error| error.in_file(path)));
        }
        reading
    }

    fn by_grammar(
        language: &workgate_grammars::Language,
        path: &WorkspacePath,
        text: &str,
    ) -> Self {
        let Some(errors) = language.syntax_errors(text) else {
            return Self::unchecked(TOO_MUCH_TO_PARSE);
        };
        if language.family == "c" {
            return preprocessor::sift(errors, path, text);
        }
        let problems = errors
            .into_iter()
            .map(|error| Problem::at(path, error.at.line, error.at.column, &error.message));
        Self { errors: problems.collect(), gap: None }
    }
}

impl ParseError {
    fn at_offset(text: &str, offset: usize, message: String) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let before_on_line = before.rsplit('\n').next().unwrap_or_default();
        Self {
            line: before.matches('\n').count() + 1,
            column: before_on_line.chars().count() + 1,
            message,
        }
    }

    fn in_file(self, path: &WorkspacePath) -> Problem {
        Problem::at(path, self.line as u32, self.column as u32, &self.message)
    }
}
