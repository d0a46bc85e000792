//! Turns a question into the terms to look for. Code seldom uses a question's very words, so each
//! word also stands, with less weight, for its synonyms and its abbreviations.

use std::sync::LazyLock;

use super::words::{Term, stem, term_of_stem, words};

/// Only this many of a question's words count.
const MAX_KEYWORDS: usize = 16;

/// Below 1, this evens the weights out, so that one rare word counts less than several common ones.
const RARITY_POWER: f32 = 0.6;
const SYNONYM_WEIGHT: f32 = 0.6;
const ABBREVIATION_WEIGHT: f32 = 0.6;
/// An abbreviation is the start of a word, such as `auth` or `config`, of one of these lengths.
const ABBREVIATION_LENGTHS: std::ops::RangeInclusive<usize> = 3..=6;

/// These words shape a question, and say nothing of its subject.
const STOP_WORDS: &str = "about after all an and any are as at be been before being between both \
    but by can code could did do does doing done during each for from get gets had happens has \
    have how if implementation implemented in inside instead into is it its may me must my no not \
    of on one or other our out over own same should so some such than that the their them then \
    there these they this those through to too under up upon us use used uses using via was we \
    were what when where whether which while who why will with within without work works would \
    you your";

/// Each line of the file has words that programmers use for one another, or a word's odd forms.
static SYNONYMS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    include_str!("synonyms.txt").lines().map(|line| line.split(' ').map(stem).collect()).collect()
});

/// A question is the list of its keywords, in their order.
pub(super) struct Question {
    pub text: String,
    pub keywords: Vec<Keyword>,
}

/// A keyword is one word of a question, with all the ways in which a file may have it.
pub(super) struct Keyword {
    /// The first variant is the word itself.
    pub variants: Vec<Variant>,
}

pub(super) struct Variant {
    pub stem: String,
    pub term: Term,
    /// What a match is worth. Once the variant is [weighed](Question::weigh), a rare one is worth
    /// more, and the best variants of all keywords add up to 1.
    pub weight: f32,
}

impl Question {
    pub(super) fn new(text: &str) -> Self {
        let words: Vec<_> = words(text).map(str::to_lowercase).collect();
        let is_stop_word = |word: &String| STOP_WORDS.split(' ').any(|known| known == word);
        let has_subject = !words.iter().all(is_stop_word);

        let mut keywords: Vec<Keyword> = Vec::new();
        for index in (0..words.len()).filter(|index| !has_subject || !is_stop_word(&words[*index]))
        {
            let keyword = Keyword::new(&words, index);
            if keywords.iter().all(|earlier| earlier.variants[0].term != keyword.variants[0].term) {
                keywords.push(keyword);
            }
            if keywords.len() == MAX_KEYWORDS {
                break;
            }
        }
        Self { text: text.trim().to_owned(), keywords }
    }

    pub(super) fn variants(&self) -> impl Iterator<Item = &Variant> {
        self.keywords.iter().flat_map(|keyword| &keyword.variants)
    }

    /// Whether the question has any of these words.
    pub(super) fn mentions(&self, words: &[&str]) -> bool {
        let stems: Vec<_> = words.iter().map(|word| stem(word)).collect();
        self.keywords.iter().any(|keyword| stems.contains(&keyword.variants[0].stem))
    }

    /// Weighs each variant by how few of the `file_count` files have it, as BM25 does.
    pub(super) fn weigh(&mut self, file_count: usize, files_with: impl Fn(Term) -> usize) {
        let rarity = |term| {
            let count = files_with(term) as f32;
            (1.0 + (file_count as f32 - count + 0.5) / (count + 0.5))
                .ln()
                .max(0.0)
                .powf(RARITY_POWER)
        };

        let mut total = 0.0;
        for Keyword { variants } in &mut self.keywords {
            // A rare synonym of a common word says no more than the word does.
            let own_rarity = rarity(variants[0].term);
            for variant in variants.iter_mut() {
                let is_used = files_with(variant.term) > 0;
                variant.weight *= if is_used { rarity(variant.term).min(own_rarity) } else { 0.0 };
            }
            total += variants.iter().map(|variant| variant.weight).fold(0.0, f32::max);
        }

        for variant in self.keywords.iter_mut().flat_map(|keyword| &mut keyword.variants) {
            variant.weight /= total.max(f32::MIN_POSITIVE);
        }
    }
}

impl Keyword {
    fn new(words: &[String], index: usize) -> Self {
        let word = &words[index];
        let own_stem = stem(word);
        let mut keyword = Self { variants: Vec::new() };
        keyword.add(own_stem.clone(), 1.0);

        // Code may write `queryset` or `timeout` for two words.
        for pair in words[index.saturating_sub(1)..].windows(2).take(1 + index.min(1)) {
            keyword.add(stem(&pair.concat()), 1.0);
        }
        for synonym in SYNONYMS.iter().filter(|group| group.contains(&own_stem)).flatten() {
            keyword.add(synonym.clone(), SYNONYM_WEIGHT);
        }
        for length in ABBREVIATION_LENGTHS.filter(|length| length + 1 < word.len()) {
            if let Some(start) = word.get(..length) {
                keyword.add(stem(start), ABBREVIATION_WEIGHT);
            }
        }
        keyword
    }

    fn add(&mut self, stem: String, weight: f32) {
        let term = term_of_stem(&stem);
        if self.variants.iter().all(|known| known.term != term) {
            self.variants.push(Variant { stem, term, weight });
        }
    }
}
