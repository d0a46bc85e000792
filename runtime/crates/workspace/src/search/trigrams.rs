//! Tells that a file cannot match a pattern, by comparing their trigrams, which are runs of three
//! bytes. Case is folded on both sides, so one filter serves searches that do and do not ignore it.

use regex_syntax::hir::{Hir, HirKind};

/// The Kelvin sign and the long s are the two letters outside ASCII that match an ASCII letter, `k`
/// and `s`, when case is ignored.
const ASCII_LOOKALIKES: [&str; 2] = ["\u{212a}", "\u{17f}"];
const MAX_FILTER_BITS: usize = 1 << 18;

/// This is a Bloom filter of a text's trigrams, with one hash. Its length is a power of two.
#[derive(Clone)]
pub struct BloomFilter(Box<[u64]>);

/// This says which trigrams a text must have for a pattern to match it.
pub enum RequiredTrigrams {
    /// The text must have a trigram with each of these hashes.
    Hashes(Vec<usize>),
    All(Vec<RequiredTrigrams>),
    Any(Vec<RequiredTrigrams>),
}

impl BloomFilter {
    /// Returns a filter that rules nothing out, for content whose trigrams are not known.
    pub(super) fn passing_all() -> Self {
        Self([u64::MAX].into())
    }

    /// Builds the filter of a file's bytes. A binary file gets a filter without any trigram.
    pub fn of(bytes: &[u8]) -> Self {
        let text = if crate::text::is_binary(bytes) { &[] } else { bytes };

        // In these two cases, text can match a pattern without having the pattern's bytes.
        let occurs = |character: &&str| memchr::memmem::find(text, character.as_bytes()).is_some();
        let is_utf_16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        if is_utf_16 || ASCII_LOOKALIKES.iter().any(occurs) {
            return Self::passing_all();
        }

        let bit_count = (text.len() * 2).next_power_of_two().clamp(64, MAX_FILTER_BITS);
        let mut words = vec![0_u64; bit_count / 64];
        for bit in text.array_windows().map(|trigram| hash(trigram) & (bit_count - 1)) {
            words[bit / 64] |= 1 << (bit % 64);
        }

        // The filter is halved for as long as the half would be at most a quarter full. Laying the
        // upper half over the lower one amounts to dropping one bit of the hash.
        let set_bits: usize = words.iter().map(|word| word.count_ones() as usize).sum();
        while words.len() > 1 && set_bits * 4 <= words.len() * 32 {
            let upper_half = words.split_off(words.len() / 2);
            for (word, upper_word) in words.iter_mut().zip(upper_half) {
                *word |= upper_word;
            }
        }
        Self(words.as_slice().into())
    }

    /// Returns false only if the file certainly lacks the required trigrams.
    pub fn may_contain(&self, required: &RequiredTrigrams) -> bool {
        let has = |hash: &usize| self.0[(hash / 64) & (self.0.len() - 1)] >> (hash % 64) & 1 == 1;
        match required {
            // Stopping at the first miss would be a branch that the processor cannot predict.
            RequiredTrigrams::Hashes(hashes) => {
                hashes.chunks(3).all(|few| few.iter().fold(true, |all, hash| all & has(hash)))
            }
            RequiredTrigrams::All(parts) => parts.iter().all(|part| self.may_contain(part)),
            RequiredTrigrams::Any(choices) => choices.iter().any(|choice| self.may_contain(choice)),
        }
    }
}

impl RequiredTrigrams {
    /// Works out what a regular expression requires. Returns `None` if it could match without any
    /// particular trigram, so that no file can be ruled out.
    pub fn of(pattern: &str) -> Option<Self> {
        Self::of_part(&regex_syntax::parse(pattern).ok()?)
    }

    fn of_part(part: &Hir) -> Option<Self> {
        match part.kind() {
            HirKind::Literal(literal) => {
                // Only ASCII trigrams count, because the hash folds the case of no other letters.
                let trigrams = literal.0.array_windows().filter(|trigram| trigram.is_ascii());
                let hashes: Vec<_> = trigrams.map(hash).collect();
                (!hashes.is_empty()).then_some(Self::Hashes(hashes))
            }
            HirKind::Concat(parts) => {
                let parts: Vec<_> = parts.iter().filter_map(Self::of_part).collect();
                (!parts.is_empty()).then_some(Self::All(parts))
            }
            HirKind::Alternation(choices) => {
                // If one choice requires nothing, neither does the whole alternation.
                choices.iter().map(Self::of_part).collect::<Option<_>>().map(Self::Any)
            }
            HirKind::Capture(group) => Self::of_part(&group.sub),
            HirKind::Repetition(repeated) if repeated.min > 0 => Self::of_part(&repeated.sub),
            _ => None,
        }
    }
}

/// Hashes a trigram to a number below [`MAX_FILTER_BITS`], ignoring case. The bit that tells
/// ASCII's cases apart is set in every byte. That merges some other bytes too, which is harmless.
fn hash(&[a, b, c]: &[u8; 3]) -> usize {
    let folded = u32::from_le_bytes([a, b, c, 0]) | 0x20_20_20;
    (folded.wrapping_mul(0x9e37_79b1) >> (32 - MAX_FILTER_BITS.ilog2())) as usize
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn passes(text: &str, pattern: &str) -> bool {
        RequiredTrigrams::of(pattern)
            .is_none_or(|required| BloomFilter::of(text.as_bytes()).may_contain(&required))
    }

    #[test]
    fn a_text_without_the_patterns_literals_is_ruled_out() {
        let text = "def get_object(self):\n    return self.model\n";
        for pattern in ["get_queryset", r"def \w+_queryset", "queryset|manager", "(queryset)+"] {
            assert!(!passes(text, pattern), "{pattern}");
        }
        for pattern in ["GET_OBJECT", "queryset|model", "(queryset)?", r"\d{5}", "queryset|.f"] {
            assert!(passes(text, pattern), "{pattern}");
        }
    }

    #[test]
    fn a_binary_file_is_ruled_out_whatever_letters_its_bytes_spell() {
        assert!(!passes("\0 \u{17f} get_queryset", "get_queryset"));
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::with_cases(500)
        })]

        #[test]
        fn a_text_that_matches_is_never_ruled_out(
            text in "[kKsSéÉ]{0,200}[\u{212a}\u{17f}]?[kKsS]{0,4}",
            pattern in r"([ksSé]{1,5}|\([ks]{3}\|[ksé]{0,4}\)[?+*]?|\.){1,3}",
        ) {
            let regex = regex::RegexBuilder::new(&pattern).case_insensitive(true).build().unwrap();
            prop_assert!(!regex.is_match(&text) || passes(&text, &pattern));
        }
    }
}
