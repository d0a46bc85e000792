//! Searches for symbols by a name that is only roughly known.

use workgate_workspace::WorkspacePath;

use super::symbol_query::to_dotted_name;
use super::{Codebase, DefinitionSite};

/// A query of fewer bytes than this is never matched fuzzily.
const MIN_FUZZY_QUERY_BYTES: usize = 4;
/// A fuzzy match allows one typo for each this many bytes of the query.
const QUERY_BYTES_PER_TYPO: usize = 5;
const MAX_TYPOS: usize = 3;

/// This says how well a name matches a query. A better match sorts first.
///
/// The examples are queries that match the name `readFile`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchQuality {
    Exact,
    /// The name differs only in case: `readfile`.
    IgnoringCase,
    /// The name starts with the query: `read`.
    Prefix,
    /// The name contains all the words of the query: `file read`.
    AllWords,
    /// The query is a misspelling or an abbreviation of the name: `raedFile` or `rdfl`.
    Fuzzy,
}

/// This is a search text, in each of the forms with which names are compared.
struct NamePattern<'a> {
    text: &'a str,
    lowercase: String,
    /// The words of the text, in lower case.
    words: Vec<String>,
    /// The words with nothing between them.
    joined_words: String,
    /// The text's [`letters_of`], by which most names are ruled out at little cost.
    letters: u32,
}

impl Codebase {
    /// Returns the symbols at or below `within` that match a query, best first, with one site for
    /// each logical symbol. Fuzzy matches are returned only if there are no others.
    ///
    /// In a qualified query such as `User.save`, the first part must be the end of the name of the
    /// type or module around the symbol.
    pub fn search_symbols(&self, query: &str, within: &WorkspacePath) -> Vec<DefinitionSite> {
        let dotted = to_dotted_name(query);
        let (qualifier, name) = dotted.rsplit_once('.').unwrap_or(("", &dotted));
        let pattern = NamePattern::new(name);
        let qualifier = qualifier.to_lowercase();
        let is_eligible = |site: DefinitionSite| {
            self.symbol(site).is_shown()
                && self.path(site.file).is_within(within)
                && (qualifier.is_empty() || self.has_qualifier(site, &qualifier))
        };

        let mut matches = self.collect_matches(|name| pattern.match_quality(name), &is_eligible);
        if matches.is_empty() {
            matches = self.collect_matches(
                |name| pattern.matches_fuzzily(name).then_some(MatchQuality::Fuzzy),
                &is_eligible,
            );
        }

        // Among equally good matches, those in tests, data and mere declarations come later.
        matches.sort_by_cached_key(|&(quality, site)| {
            let symbol = self.symbol(site);
            let path = self.path(site.file);
            let name = self.name(site);
            let penalties = (path.is_test(), symbol.kind.is_data(), symbol.is_declaration);
            (quality, penalties, name.len(), path, name, site.id)
        });

        let mut sites: Vec<_> = matches.into_iter().map(|(_, site)| site).collect();
        sites.dedup_by(|a, b| self.are_same_symbol(*a, *b));
        sites
    }

    /// Returns the eligible definitions of all the names to which `quality_of` gives a quality.
    fn collect_matches(
        &self,
        quality_of: impl Fn(&str) -> Option<MatchQuality>,
        is_eligible: &impl Fn(DefinitionSite) -> bool,
    ) -> Vec<(MatchQuality, DefinitionSite)> {
        let mut matches = Vec::new();
        for name in self.definitions.names() {
            let Some(quality) = quality_of(name) else { continue };
            for entry in self.definitions.get(name) {
                let site = DefinitionSite { file: entry.file, id: entry.index };
                if is_eligible(site) {
                    matches.push((quality, site));
                }
            }
        }
        matches
    }

    /// Whether the dotted names of the types and modules around a symbol end with this text.
    fn has_qualifier(&self, site: DefinitionSite, lowercase_qualifier: &str) -> bool {
        let full_name = self.facts(site.file).full_name(site.id).to_lowercase();
        full_name.rsplit_once('.').is_some_and(|(outer, _)| outer.ends_with(lowercase_qualifier))
    }
}

impl<'a> NamePattern<'a> {
    fn new(text: &'a str) -> Self {
        let words = lowercase_words(text);
        let (lowercase, letters) = (text.to_lowercase(), letters_of(text));
        Self { text, lowercase, joined_words: words.concat(), words, letters }
    }

    /// Counts the distinct letters of the pattern that a name does not have.
    fn letters_missing_from(&self, name: &str) -> usize {
        (self.letters & !letters_of(name)).count_ones() as usize
    }

    /// Returns how well a name matches, without considering fuzzy matches.
    fn match_quality(&self, name: &str) -> Option<MatchQuality> {
        if self.letters_missing_from(name) > 0 {
            return None;
        }

        let lowercase_name = name.to_lowercase();
        match lowercase_name.strip_prefix(&self.lowercase) {
            Some("") if name == self.text => Some(MatchQuality::Exact),
            Some("") => Some(MatchQuality::IgnoringCase),
            Some(_) => Some(MatchQuality::Prefix),
            None => {
                let has_all_words = !self.words.is_empty()
                    && self.words.iter().all(|word| lowercase_name.contains(word));
                has_all_words.then_some(MatchQuality::AllWords)
            }
        }
    }

    /// Whether the pattern is an abbreviation or a misspelling of a name.
    fn matches_fuzzily(&self, name: &str) -> bool {
        let query = &self.joined_words;
        let max_typos = MAX_TYPOS.min(query.len() / QUERY_BYTES_PER_TYPO);
        if query.len() < MIN_FUZZY_QUERY_BYTES
            || name.len() + max_typos < query.len()
            || self.letters_missing_from(name) > max_typos
        {
            return false;
        }

        let name = name.replace('_', "").to_lowercase();
        is_abbreviation(query, &name) || is_misspelling(query, &name, max_typos)
    }
}

/// Returns a bit for each letter of the English alphabet that a text has, in either case.
fn letters_of(text: &str) -> u32 {
    let letters = text.bytes().filter(u8::is_ascii_alphabetic);
    letters.fold(0, |bits, letter| bits | 1 << (letter.to_ascii_lowercase() - b'a'))
}

/// Splits a text into words at spaces, underscores, hyphens, and the capitals of camel case.
fn lowercase_words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in text.chars() {
        if character.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        previous = character;
    }

    spaced.split([' ', '_', '-']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Whether the query consists of at least half of the name's characters, in their order.
fn is_abbreviation(query: &str, name: &str) -> bool {
    let mut rest_of_name = name.chars();
    name.len() <= 2 * query.len()
        && query.chars().all(|wanted| rest_of_name.any(|character| character == wanted))
}

fn is_misspelling(query: &str, name: &str, max_typos: usize) -> bool {
    // Comparing the lengths first spares most names the costly edit distance.
    name.len().abs_diff(query.len()) <= max_typos && strsim::osa_distance(query, name) <= max_typos
}
