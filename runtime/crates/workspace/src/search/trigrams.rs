//! Tells that a file cannot match a pattern, from the runs of three bytes that each of them has.
//! Case is folded on both sides, so one filter serves searches with and without it.

use regex_syntax::hir::{Hir, HirKind};

/// The two letters outside ASCII that match one inside it when case is ignored: `k` and `s`.
const LOOKALIKES: [&str; 2] = ["\u{212a}", "\u{17f}"];
const MOST_BITS: usize = 1 << 18;

/// A Bloom filter of a file's trigrams, with one hash. Its length is a power of two.
pub struct Filter(Box<[u64]>);

/// What a text must have for a pattern to match it.
pub enum Need {
    Trigram(usize),
    All(Vec<Need>),
    Any(Vec<Need>),
}

impl Filter {
    /// For content that is not known.
    pub fn passing_all() -> Self {
        Self([u64::MAX].into())
    }

    pub fn of(bytes: &[u8]) -> Self {
        let has = |letter: &&str| memchr::memmem::find(bytes, letter.as_bytes()).is_some();
        let is_utf_16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        if is_utf_16 || LOOKALIKES.iter().any(has) {
            return Self::passing_all();
        }

        let text = if crate::text::is_binary(bytes) { &[] } else { bytes };
        let bits = (text.len() * 2).next_power_of_two().clamp(64, MOST_BITS);
        let mut words = vec![0_u64; bits / 64];
        for bit in text.array_windows().map(|trigram| hash(trigram) & (bits - 1)) {
            words[bit / 64] |= 1 << (bit % 64);
        }

        // Laying one half over the other drops a bit of the hash. A quarter full is full enough.
        let set: usize = words.iter().map(|word| word.count_ones() as usize).sum();
        while words.len() > 1 && set * 4 <= words.len() * 32 {
            let upper = words.split_off(words.len() / 2);
            words.iter_mut().zip(upper).for_each(|(word, other)| *word |= other);
        }
        Self(words.as_slice().into())
    }

    pub fn may_meet(&self, need: &Need) -> bool {
        match need {
            Need::Trigram(hash) => self.0[(hash / 64) & (self.0.len() - 1)] >> (hash % 64) & 1 == 1,
            Need::All(needs) => needs.iter().all(|need| self.may_meet(need)),
            Need::Any(needs) => needs.iter().any(|need| self.may_meet(need)),
        }
    }
}

impl Need {
    /// `None` if the pattern could match without any one trigram.
    pub fn of(pattern: &str) -> Option<Self> {
        Self::of_part(&regex_syntax::parse(pattern).ok()?)
    }

    fn of_part(part: &Hir) -> Option<Self> {
        let all = |needs: Vec<_>| (!needs.is_empty()).then_some(Self::All(needs));
        match part.kind() {
            HirKind::Literal(literal) => {
                let plain = literal.0.array_windows().filter(|trigram| trigram.is_ascii());
                all(plain.map(|trigram| Self::Trigram(hash(trigram))).collect())
            }
            HirKind::Concat(parts) => all(parts.iter().filter_map(Self::of_part).collect()),
            HirKind::Alternation(choices) => {
                choices.iter().map(Self::of_part).collect::<Option<_>>().map(Self::Any)
            }
            HirKind::Capture(group) => Self::of_part(&group.sub),
            HirKind::Repetition(repeated) if repeated.min > 0 => Self::of_part(&repeated.sub),
            _ => None,
        }
    }
}

/// The bit that tells ASCII's cases apart is set in every byte, which only merges a few others.
fn hash(&[a, b, c]: &[u8; 3]) -> usize {
    let folded = u32::from_le_bytes([a, b, c, 0]) | 0x20_20_20;
    (folded.wrapping_mul(0x9e37_79b1) >> (32 - MOST_BITS.ilog2())) as usize
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn passes(text: &str, pattern: &str) -> bool {
        Need::of(pattern).is_none_or(|need| Filter::of(text.as_bytes()).may_meet(&need))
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
