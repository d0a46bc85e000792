//! Builds the ground truth: a sample of a corpus's call sites, each with the definitions that the
//! type checker gives for it. The sites are found by a regular expression, so that they do not
//! depend on Workgate's parsers.

use std::collections::BTreeMap;

use regex::Regex;
use sha2::{Digest, Sha256};

use crate::checker::TypeChecker;
use crate::harness::*;
use crate::{FileLine, SourcePosition, read_source};

/// The sample holds about this many call sites at most.
const SAMPLE_SIZE: usize = 40_000;

/// A call whose name the type checker could resolve.
pub struct CheckedCall {
    pub name: String,
    /// The lines at which the checker finds the name defined.
    pub definitions: Vec<FileLine>,
}

/// A name in the source that looks like a call.
struct CallSite {
    position: SourcePosition,
    name: String,
}

/// The regular expressions that find call sites in a line of source.
struct CallPatterns {
    /// Matches a `name` before a parenthesis, and the `keyword` before it if this is a definition.
    call: Regex,
    /// Matches the first line of a TypeScript method, which has no keyword to set it apart.
    method_head: Regex,
    /// Matches what stands before the name of a C or C++ function that a line defines or declares.
    before_c_definition: Regex,
}

/// Returns the sampled calls that the checker can resolve. Sites in comments that the patterns let
/// through are dropped in this way too, since the checker has no answer for them.
pub fn checked_calls(
    project: &Project,
    server: &mut Server,
    language: &str,
    corpus: &str,
) -> BTreeMap<SourcePosition, CheckedCall> {
    let mut sites = find_call_sites(project, server, language);
    keep_sample(&mut sites);
    let answers = cached_definitions(project, language, corpus, &sites);

    let mut sources: BTreeMap<String, String> = BTreeMap::new();
    let mut calls = BTreeMap::new();
    for (CallSite { position, name }, mut definitions) in sites.into_iter().zip(answers) {
        // For a call of a variable, TypeScript also gives the signature of the variable's type.
        // So a definition in the project counts only if its line contains the called name.
        definitions.retain(|(path, line)| {
            let read = || text(&std::fs::read(project.path(path)).unwrap_or_default());
            let source = sources.entry(path.clone()).or_insert_with(read);
            path.is_empty() || line_has_word(source, *line, &name)
        });

        let is_own_definition = definitions.contains(&(position.path.clone(), position.line));
        if !definitions.is_empty() && !is_own_definition {
            calls.insert(position, CheckedCall { name, definitions });
        }
    }
    calls
}

/// Finds the call sites in all of the language's files. Those of one file are adjacent.
fn find_call_sites(project: &Project, server: &mut Server, language: &str) -> Vec<CallSite> {
    let glob = match language {
        "python" => "*.py",
        "typescript" => "src/**/*.ts",
        "rust" => "*.rs",
        "cpp" => "**/src/*.cc",
        other => &format!("*.{other}"),
    };
    let pages = server.pages("search_files", json!({ "patterns": [glob], "maxResults": 1000 }));

    let patterns = CallPatterns::new();
    let mut sites = Vec::new();
    for path in pages.iter().flat_map(|page| column(&page.data()["files"], "path")) {
        let source = read_source(project, &path);
        for (line, line_text) in (1..).zip(source.lines()) {
            for name in patterns.called_names(line_text, language) {
                let column = line_text[..name.start()].chars().count() as u32 + 1;
                let position = SourcePosition { path: path.clone(), line, column };
                sites.push(CallSite { position, name: name.as_str().to_owned() });
            }
        }
    }
    sites
}

/// Thins the sites out to about [`SAMPLE_SIZE`]. Names are drawn by their hash, so that a name
/// keeps either all of its sites or none, and every run draws the same names.
fn keep_sample(sites: &mut Vec<CallSite>) {
    let divisor = sites.len().div_ceil(SAMPLE_SIZE);
    sites.retain(|site| usize::from(Sha256::digest(&site.name)[0]) % divisor == 0);
}

/// Returns the checker's definitions for each site. They are cached in a file, because the checker
/// takes minutes and its answers do not change.
fn cached_definitions(
    project: &Project,
    language: &str,
    corpus: &str,
    sites: &[CallSite],
) -> Vec<Vec<FileLine>> {
    let cache_file =
        repository_file("target/fixtures").join(format!("checked-{corpus}-{}.json", sites.len()));
    if !cache_file.exists() {
        let mut checker = TypeChecker::for_language(project, language);
        let mut answers = Vec::new();
        for file_sites in sites.chunk_by(|a, b| a.position.path == b.position.path) {
            let positions: Vec<_> = file_sites.iter().map(|site| site.position.clone()).collect();
            let source = read_source(project, &positions[0].path);
            answers.extend(checker.definitions(language, &source, &positions));
        }
        std::fs::write(&cache_file, json!(answers).to_string()).unwrap();
    }
    serde_json::from_slice(&std::fs::read(cache_file).unwrap()).unwrap()
}

/// Whether the line with this number, counted from 1, contains `word` as a whole identifier.
fn line_has_word(source: &str, line_number: u32, word: &str) -> bool {
    let Some(line_text) = source.lines().nth(line_number.saturating_sub(1) as usize) else {
        return false;
    };
    let is_separator = |character: char| !character.is_alphanumeric() && character != '_';
    line_text.split(is_separator).any(|identifier| identifier == word)
}

impl CallPatterns {
    fn new() -> Self {
        let call = concat!(
            r"(?<keyword>\b(?:def|class|fn|func|function|struct) +)?",
            r"\b(?<name>[A-Za-z_]\w*)(?:::<[^()]*>|<[\w, ]*>)?\("
        );
        let method_head = r"^\s*(\w+ )*\*?\w+(<.*>)?\((.*\)(: .*)? \{)$";
        let before_c_definition =
            r"^([A-Za-z_][^(=]*)?$|^\s+(static|virtual|explicit|void|bool|int|const) [^(=]*$";
        let [call, method_head, before_c_definition] =
            [call, method_head, before_c_definition].map(|pattern| Regex::new(pattern).unwrap());
        Self { call, method_head, before_c_definition }
    }

    /// Finds the names that a line calls. It skips definitions, and lines that begin as comments.
    fn called_names<'a>(&self, line_text: &'a str, language: &str) -> Vec<regex::Match<'a>> {
        let is_comment =
            ["//", "* ", "# "].iter().any(|mark| line_text.trim_start().starts_with(mark));
        if is_comment {
            return Vec::new();
        }

        let mut names = Vec::new();
        for captures in self.call.captures_iter(line_text) {
            if captures.name("keyword").is_some() {
                continue;
            }
            let name = captures.name("name").unwrap();
            let is_first_in_line = !line_text[..name.start()].contains('(');
            if language == "typescript" && is_first_in_line && self.is_method_head(line_text) {
                continue;
            }
            // From a definition, clangd leads to the declaration, as if it were a call.
            let before = &line_text[..name.start()];
            if matches!(language, "c" | "cpp") && self.before_c_definition.is_match(before) {
                continue;
            }
            names.push(name);
        }
        names
    }

    fn is_method_head(&self, line_text: &str) -> bool {
        self.method_head.is_match(line_text) && !line_text.contains("function")
    }
}
