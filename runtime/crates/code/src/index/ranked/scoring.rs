//! Reads a file that may answer a question, and scores its passages.
//!
//! Most signals are *coverages*: the share of the question's weight that some text has, from 0 to
//! 1. Their weights were fitted to the tuning packages of the benchmark `questions`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use workgate_base::error::Result;
use workgate_base::wording;
use workgate_grammars::{Facts, SymbolId, SymbolKind};
use workgate_workspace::WorkspacePath;

use super::paths::{PathParts, is_data};
use super::question::Question;
use super::words::{Beginning, Term, Vocabulary, beginning_of, words};
use crate::index::{Codebase, DefinitionSite};

/// The weights of the signals: the file's score in the first stage, and those of its passages.
const FILE_WEIGHT: f32 = 2.7;
const BEST_PASSAGE_WEIGHT: f32 = 4.4;
const NEXT_PASSAGES_WEIGHT: f32 = 2.7;
/// The share of the question's pairs of words that the file has side by side too.
const PHRASE_WEIGHT: f32 = 2.3;
const FILE_NAME_WEIGHT: f32 = 5.0;
const FOLDER_WEIGHT: f32 = 2.7;
/// A file's first lines and its comments say in plain words what it is for.
const HEAD_WEIGHT: f32 = 2.5;
const COMMENT_WEIGHT: f32 = 1.8;
/// The question is the very name of one of the file's symbols.
const EXACT_NAME_WEIGHT: f32 = 5.0;

/// BM25's parameters within a file, and the number of uses as which a symbol's name counts.
const USES_FOR_HALF_SCORE: f32 = 1.2;
const LENGTH_INFLUENCE: f32 = 0.8;
const USUAL_WORD_COUNT: f32 = 100.0;
const USES_PER_NAME: f32 = 2.0;

/// Each passage of a file ranks this much lower than the one before, so that other files get seen.
const REPEAT_PENALTY: f32 = 2.5;
const MAX_PASSAGES_PER_FILE: usize = 5;

const HEAD_LINES: u32 = 10;
/// Text that is in no symbol is cut into passages of at most this many lines.
const LINES_PER_PASSAGE: u32 = 40;
const MAX_QUOTED_LINES: usize = 2;
const MAX_QUOTED_BYTES: usize = 110;
/// A stem this long also matches inside a word of a path, as `hash` does in `hashers`.
const MIN_INNER_STEM_BYTES: usize = 4;
const COMMENT_PREFIXES: [&str; 6] = ["//", "#", "*", "/*", "--", "\"\"\""];

/// A candidate is a file that the first stage has found.
pub(super) struct Candidate {
    pub path: WorkspacePath,
    pub score: f32,
    pub penalty: f32,
}

/// A passage is one result of a ranked search: a symbol, or some lines that are in none.
pub struct Passage {
    pub path: WorkspacePath,
    pub symbol: Option<DefinitionSite>,
    pub lines: RangeInclusive<u32>,
    /// The lines that have most of the question, with their numbers, in order.
    pub best_lines: Vec<(u32, String)>,
    pub(super) score: f32,
}

/// The scorer holds what the scoring of all files shares.
pub(super) struct Scorer<'a> {
    code: &'a Codebase,
    question: &'a Question,
    /// For each term, the indexes of the keywords of which it is a variant, and its weight there.
    meanings: FxHashMap<Term, Vec<(usize, f32)>>,
    /// A word that begins otherwise than all variants is none of them, and need not be stemmed.
    beginnings: FxHashSet<Beginning>,
}

/// A hit is a word of a file that matches a keyword.
#[derive(Clone, Copy)]
struct Hit {
    keyword: usize,
    term: Term,
    weight: f32,
    line: u32,
    /// The word's index among all words of the file.
    position: usize,
    is_in_comment: bool,
}

/// This says to which passage a line belongs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Symbol(SymbolId),
    /// The lines outside of symbols, from this one on.
    Lines(u32),
}

#[derive(Default)]
struct Tally {
    hits: Vec<Hit>,
    word_count: usize,
    last_line: u32,
}

impl<'a> Scorer<'a> {
    pub(super) fn new(code: &'a Codebase, question: &'a Question) -> Self {
        let mut meanings = FxHashMap::<_, Vec<_>>::default();
        for (index, keyword) in question.keywords.iter().enumerate() {
            for variant in keyword.variants.iter().filter(|variant| variant.weight > 0.0) {
                meanings.entry(variant.term).or_default().push((index, variant.weight));
            }
        }
        let beginnings = question.variants().map(|variant| beginning_of(&variant.stem)).collect();
        Self { code, question, meanings, beginnings }
    }

    pub(super) fn best_passages(
        &self,
        candidate: &Candidate,
        vocabulary: &mut Vocabulary,
    ) -> Result<Vec<Passage>> {
        let path = &candidate.path;
        let file = self.code.id_of(path);
        let facts = file.map(|file| self.code.facts(file));
        let text = match file {
            Some(file) => self.code.source(file)?.0,
            None if is_data(path) => String::new(),
            None => self.code.state.workspace.read_text(path).unwrap_or_default(),
        };
        let lines: Vec<_> = text.lines().collect();

        let tallies = self.tally(&lines, facts, vocabulary);
        let name_of = |place: Place| match place {
            Place::Symbol(id) => facts.map_or("", |facts| facts.name_of(id)),
            Place::Lines(_) => "",
        };
        let mut ranked: Vec<_> = tallies
            .iter()
            .filter(|(_, tally)| !tally.hits.is_empty())
            .map(|(place, tally)| (self.score_passage(tally, name_of(*place), vocabulary), *place))
            .collect();
        let is_named = |place: Place| name_of(place) == self.question.text;
        ranked.sort_by(|a, b| is_named(b.1).cmp(&is_named(a.1)).then(b.0.total_cmp(&a.0)));

        // A file that only its path speaks for is shown by its beginning.
        if ranked.is_empty() {
            ranked.push((0.0, Place::Lines(1)));
        }
        let (best_score, best_place) = ranked[0];
        let next_scores: f32 = ranked.iter().skip(1).take(2).map(|(score, _)| score).sum();
        let file_score = self.score_file(candidate, &tallies, vocabulary)
            + NEXT_PASSAGES_WEIGHT * next_scores
            + BEST_PASSAGE_WEIGHT * best_score
            + if is_named(best_place) { EXACT_NAME_WEIGHT } else { 0.0 };

        let mut passages = Vec::new();
        for (rank, (score, place)) in ranked.into_iter().take(MAX_PASSAGES_PER_FILE).enumerate() {
            let tally = tallies.get(&place);
            let (symbol, line_range) = match (place, file) {
                (Place::Symbol(id), Some(file)) => {
                    let site = DefinitionSite { file, id };
                    let symbol = self.code.symbol(site);
                    (Some(site), symbol.start_line..=symbol.end_line)
                }
                (Place::Lines(first), _) => (None, first..=tally.map_or(first, |it| it.last_line)),
                (Place::Symbol(_), None) => continue,
            };

            // A result has the symbol's signature anyway.
            let name_line = symbol.map(|site| self.code.symbol(site).name_at.line);
            let hits = tally.map_or(&[][..], |tally| &tally.hits);
            let shortfall = (best_score - score).max(0.0) * 2.0 * BEST_PASSAGE_WEIGHT;
            passages.push(Passage {
                path: path.clone(),
                symbol,
                lines: line_range,
                best_lines: self.best_lines(hits, &lines, name_line),
                score: file_score - shortfall - REPEAT_PENALTY * rank as f32,
            });
        }
        Ok(passages)
    }

    /// Finds the hits in a file's lines, and sorts them into its passages.
    fn tally(
        &self,
        lines: &[&str],
        facts: Option<&Facts>,
        vocabulary: &mut Vocabulary,
    ) -> BTreeMap<Place, Tally> {
        let mut tallies = BTreeMap::<Place, Tally>::new();
        let mut position = 0;
        for ((line, text), place) in (1..).zip(lines).zip(places_of_lines(lines.len(), facts)) {
            let tally = tallies.entry(place).or_default();
            tally.last_line = line;
            let is_in_comment =
                COMMENT_PREFIXES.iter().any(|prefix| text.trim_start().starts_with(prefix));

            for word in words(text) {
                tally.word_count += 1;
                position += 1;
                if !self.beginnings.contains(&beginning_of(word)) {
                    continue;
                }

                let term = vocabulary.term(word);
                for &(keyword, weight) in self.meanings.get(&term).into_iter().flatten() {
                    tally.hits.push(Hit { keyword, term, weight, line, position, is_in_comment });
                }
            }
        }
        tallies
    }

    /// Scores a passage by BM25. `name` is that of its symbol.
    fn score_passage(&self, tally: &Tally, name: &str, vocabulary: &mut Vocabulary) -> f32 {
        let terms_of_name: Vec<_> = words(name).map(|word| vocabulary.term(word)).collect();
        let length_factor =
            1.0 - LENGTH_INFLUENCE + LENGTH_INFLUENCE * tally.word_count as f32 / USUAL_WORD_COUNT;

        let mut counts = FxHashMap::<(usize, Term), (f32, f32)>::default();
        for hit in &tally.hits {
            counts.entry((hit.keyword, hit.term)).or_insert((hit.weight, 0.0)).1 += 1.0;
        }
        self.coverage(counts.into_iter().map(|((keyword, term), (weight, count))| {
            let in_name = if terms_of_name.contains(&term) { USES_PER_NAME } else { 0.0 };
            let uses = count / length_factor + in_name;
            (keyword, weight * uses / (uses + USES_FOR_HALF_SCORE))
        }))
    }

    /// Adds up the signals that are about the file as a whole.
    fn score_file(
        &self,
        candidate: &Candidate,
        tallies: &BTreeMap<Place, Tally>,
        vocabulary: &mut Vocabulary,
    ) -> f32 {
        let mut hits: Vec<_> = tallies.values().flat_map(|tally| &tally.hits).copied().collect();
        hits.sort_unstable_by_key(|hit| hit.position);
        let coverage_where = |counts: fn(&&Hit) -> bool| {
            self.coverage(hits.iter().filter(counts).map(|hit| (hit.keyword, hit.weight)))
        };

        let PathParts { folders, name } = PathParts::of(&candidate.path);
        let (name_coverage, matched_share_of_name) = self.match_path_part(&name, vocabulary);
        let (folder_coverage, _) = self.match_path_part(&folders, vocabulary);

        FILE_WEIGHT * candidate.score
            + PHRASE_WEIGHT * self.share_of_phrases(&hits)
            + FILE_NAME_WEIGHT * name_coverage * matched_share_of_name
            + FOLDER_WEIGHT * folder_coverage
            + HEAD_WEIGHT * coverage_where(|hit| hit.line <= HEAD_LINES)
            + COMMENT_WEIGHT * coverage_where(|hit| hit.is_in_comment)
            - candidate.penalty
    }

    /// Returns the coverage of a part of a path, and the share of its words that match.
    fn match_path_part(&self, part: &str, vocabulary: &mut Vocabulary) -> (f32, f32) {
        let mut matches = Vec::new();
        let (mut word_count, mut matched_count) = (0_u16, 0_u16);
        for word in words(part) {
            let (term, lowercase) = (vocabulary.term(word), word.to_lowercase());
            let earlier_count = matches.len();
            for (index, keyword) in self.question.keywords.iter().enumerate() {
                let matching = keyword.variants.iter().filter(|variant| {
                    let may_be_inside = variant.stem.len() >= MIN_INNER_STEM_BYTES;
                    variant.term == term || (may_be_inside && lowercase.contains(&variant.stem))
                });
                matches.extend(matching.map(|variant| (index, variant.weight)));
            }
            word_count += 1;
            matched_count += u16::from(matches.len() > earlier_count);
        }
        (
            self.coverage(matches.into_iter()),
            f32::from(matched_count) / f32::from(word_count.max(1)),
        )
    }

    /// Returns the share of the question's neighbouring keywords that stand together on some line,
    /// with at most one word between them. The hits are in the file's order.
    fn share_of_phrases(&self, hits: &[Hit]) -> f32 {
        let pair_count = self.question.keywords.len().saturating_sub(1).max(1);
        let mut has_pair = vec![false; pair_count];
        for (index, first) in hits.iter().enumerate() {
            let is_near =
                |next: &&Hit| next.line == first.line && next.position <= first.position + 2;
            for second in hits[index + 1..].iter().take_while(is_near) {
                if first.term != second.term && first.keyword.abs_diff(second.keyword) == 1 {
                    has_pair[first.keyword.min(second.keyword)] = true;
                }
            }
        }
        has_pair.iter().filter(|is_found| **is_found).count() as f32 / pair_count as f32
    }

    fn best_lines(&self, hits: &[Hit], lines: &[&str], except: Option<u32>) -> Vec<(u32, String)> {
        let mut best: Vec<_> = hits
            .chunk_by(|a, b| a.line == b.line)
            .map(|hits| {
                (hits[0].line, self.coverage(hits.iter().map(|hit| (hit.keyword, hit.weight))))
            })
            .filter(|(line, _)| Some(*line) != except)
            .collect();
        best.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        best.truncate(MAX_QUOTED_LINES);
        best.sort_by_key(|(line, _)| *line);

        let quote = |line: u32| wording::shorten(lines[line as usize - 1].trim(), MAX_QUOTED_BYTES);
        best.into_iter().map(|(line, _)| (line, quote(line))).collect()
    }

    /// Adds up the best weight with which each keyword is matched.
    fn coverage(&self, matches: impl Iterator<Item = (usize, f32)>) -> f32 {
        let mut best = vec![0.0_f32; self.question.keywords.len()];
        for (keyword, weight) in matches {
            best[keyword] = best[keyword].max(weight);
        }
        best.iter().sum()
    }
}

/// Returns the passage of each line. That is the innermost symbol around it, other than a field or
/// a variant, which say too little by themselves.
fn places_of_lines(line_count: usize, facts: Option<&Facts>) -> Vec<Place> {
    let mut owners = vec![None; line_count];
    for (id, symbol) in (0..).zip(facts.map_or(&[][..], |facts| &facts.symbols)) {
        let is_small = matches!(symbol.kind, SymbolKind::Field | SymbolKind::Variant);
        let lines = symbol.start_line as usize - 1..(symbol.end_line as usize).min(line_count);
        if let Some(lines) = owners.get_mut(lines).filter(|_| symbol.is_shown() && !is_small) {
            lines.fill(Some(id));
        }
    }

    let mut places: Vec<Place> = Vec::with_capacity(line_count);
    for (line, owner) in (1..).zip(owners) {
        places.push(match (owner, places.last()) {
            (Some(id), _) => Place::Symbol(id),
            (None, Some(&Place::Lines(first))) if line - first < LINES_PER_PASSAGE => {
                Place::Lines(first)
            }
            (None, _) => Place::Lines(line),
        });
    }
    places
}
