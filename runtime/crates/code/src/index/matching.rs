//! Searches for symbols by a name that is only roughly known. The stored spellings are read of the
//! files that may have its words, and the facts of only those that have a match.

use regex::{Regex, RegexBuilder};
use rustc_hash::{FxHashMap, FxHashSet};
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;
use workgate_workspace::search::{BloomFilter, RequiredTrigrams};

use super::files::SourceFile;
use super::logical_symbol::{LinkName, SharedName};
use super::parts::Part;
use super::symbol_query::to_dotted_name;
use super::{Codebase, DefinitionSite, FileId};

/// A query of fewer bytes than this is never matched fuzzily.
const MIN_FUZZY_QUERY_BYTES: usize = 4;
/// A fuzzy match allows one typo for each this many bytes of the query.
const QUERY_BYTES_PER_TYPO: usize = 5;
const MAX_TYPOS: usize = 3;
/// The start of a word is enough to find the names that may have all of it.
const MAX_SOUGHT_BYTES: usize = 32;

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
    /// This finds the longest run of ASCII in a word, which all matches have but the fuzzy ones.
    longest_part: Regex,
    /// The trigrams of all such runs.
    trigrams: Option<RequiredTrigrams>,
}

/// A search is one pass over the names of a project's symbols.
struct Search<'a> {
    pattern: &'a NamePattern<'a>,
    is_fuzzy: bool,
    /// The end of the names around a symbol, in lower case. It is empty if any will do.
    qualifier: &'a str,
}

/// A match is a symbol that a search has found. The best one sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    quality: MatchQuality,
    /// Whether the symbol is in a test, is data, and is a mere declaration.
    penalties: [bool; 3],
    name_length: usize,
    path: WorkspacePath,
    name: String,
    site: DefinitionSite,
    shared_name: Option<SharedName>,
}

impl Codebase {
    /// Returns the symbols at or below `within` that match a query, best first, with one site for
    /// each logical symbol. Fuzzy matches are returned only if there are no others.
    ///
    /// In a qualified query such as `User.save`, the first part must be the end of the name of the
    /// type or module around the symbol.
    pub fn search_symbols(
        &self,
        query: &str,
        within: &WorkspacePath,
        context: &CallContext,
    ) -> Result<Vec<DefinitionSite>> {
        let dotted = to_dotted_name(query);
        let (qualifier, name) = dotted.rsplit_once('.').unwrap_or(("", &dotted));
        let (pattern, qualifier) = (&NamePattern::new(name), &qualifier.to_lowercase());
        let files: Vec<_> =
            self.files().filter(|file| self.path(*file).is_within(within)).collect();

        let run = |is_fuzzy| {
            let search = Search { pattern, is_fuzzy, qualifier };
            let mut files = files.clone();
            files.retain(|file| search.may_match(self.state.files.get(*file)));
            self.map_chunks(&files, |code, files| {
                context.check().map(|()| code.matches_in(files, &search))
            })
        };
        let mut matches = run(false)?;
        if matches.is_empty() {
            matches = run(true)?;
        }

        matches.sort_unstable();
        Ok(best_site_of_each_symbol(&matches))
    }

    /// Returns the matches in some files, with one for each of a file's logical symbols.
    fn matches_in(&self, files: &[FileId], search: &Search<'_>) -> Vec<Match> {
        let mut all_matches = Vec::new();
        for (&file, spellings) in files.iter().zip(self.state.files.parts(Part::Spellings, files)) {
            self.state.files.get(file).spelling_filter.get_or_init(|| BloomFilter::of(&spellings));
            let spellings = str::from_utf8(&spellings).unwrap_or_default();
            let mut matches = Vec::new();
            for (name, quality) in search.matching_names(spellings) {
                let sites = self.definitions_in(file, name).filter(|site| {
                    self.symbol(*site).is_shown()
                        && (search.qualifier.is_empty()
                            || self.has_qualifier(*site, search.qualifier))
                });
                matches.extend(sites.map(|site| Match::new(self, site, quality)));
            }

            matches.sort_unstable();
            let mut seen = FxHashSet::default();
            matches.retain(|found| seen.insert(self.name_in_file(found.site)));
            all_matches.extend(matches);
        }
        all_matches
    }

    /// Whether the dotted names of the types and modules around a symbol end with this text.
    fn has_qualifier(&self, site: DefinitionSite, lowercase_qualifier: &str) -> bool {
        let full_name = self.facts(site.file).full_name(site.id).to_lowercase();
        full_name.rsplit_once('.').is_some_and(|(outer, _)| outer.ends_with(lowercase_qualifier))
    }
}

impl Search<'_> {
    /// Returns false only if none of a file's names can match.
    fn may_match(&self, file: &SourceFile) -> bool {
        let known = file.spelling_filter.get().zip(self.pattern.trigrams.as_ref());
        self.is_fuzzy || known.is_none_or(|(filter, trigrams)| filter.may_contain(trigrams))
    }

    /// Returns the distinct names that match, of a text that has one on each line.
    fn matching_names<'t>(&self, spellings: &'t str) -> Vec<(&'t str, MatchQuality)> {
        let mut names: Vec<_> = if self.is_fuzzy {
            let matching = spellings.lines().filter(|name| self.pattern.matches_fuzzily(name));
            matching.map(|name| (name, MatchQuality::Fuzzy)).collect()
        } else {
            let hits = self.pattern.longest_part.find_iter(spellings);
            let candidates = hits.map(|hit| name_around(spellings, hit.start()));
            candidates.filter_map(|name| Some((name, self.pattern.match_quality(name)?))).collect()
        };
        names.sort_unstable();
        names.dedup();
        names
    }
}

impl Match {
    fn new(code: &Codebase, site: DefinitionSite, quality: MatchQuality) -> Self {
        let (symbol, path, name) = (code.symbol(site), code.path(site.file), code.name(site));
        Self {
            quality,
            penalties: [path.is_test(), symbol.kind.is_data(), symbol.is_declaration],
            name_length: name.len(),
            path: path.clone(),
            name: name.to_owned(),
            site,
            shared_name: code.shared_name(site),
        }
    }
}

impl<'a> NamePattern<'a> {
    fn new(text: &'a str) -> Self {
        let words = lowercase_words(text);
        let (lowercase, letters) = (text.to_lowercase(), letters_of(text));

        // Other letters may change their length with their case, so only ASCII is looked for.
        let parts = lowercase_words(&text.replace(|letter: char| !letter.is_ascii(), " "));
        let start_of = |part: &String| regex::escape(&part[..part.len().min(MAX_SOUGHT_BYTES)]);
        let parts: Vec<_> = parts.iter().map(start_of).collect();
        let trigrams = RequiredTrigrams::of(&parts.join(".*"));
        let longest = parts.iter().max_by_key(|part| part.len()).map_or("^", String::as_str);
        let longest_part =
            RegexBuilder::new(longest).case_insensitive(true).multi_line(true).build();
        let longest_part = longest_part.expect("a short literal is a valid pattern");

        let joined_words = words.concat();
        Self { text, lowercase, joined_words, words, letters, longest_part, trigrams }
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

/// Returns the sites of sorted matches, less each that is another part of an earlier symbol.
fn best_site_of_each_symbol(matches: &[Match]) -> Vec<DefinitionSite> {
    let mut listed = FxHashMap::<&LinkName, Vec<&SharedName>>::default();
    let mut sites = Vec::new();
    for found in matches {
        if let Some(shared) = &found.shared_name {
            let namesakes = listed.entry(&shared.name).or_default();
            if namesakes.iter().any(|other| other.is_same_symbol(shared)) {
                continue;
            }
            namesakes.push(shared);
        }
        sites.push(found.site);
    }
    sites
}

fn name_around(text: &str, offset: usize) -> &str {
    let start = text[..offset].rfind('\n').map_or(0, |line_feed| line_feed + 1);
    text[start..].lines().next().unwrap_or_default()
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
