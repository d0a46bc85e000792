//! Feeds a parser with damaged copies of valid input.

use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::seeded;

const CASES_PER_ROUND: u32 = 200;

/// These are the texts that parsers tend to trip over.
const TOKENS: [&str; 36] = [
    "\n", "\r\n", "\r", " ", "\t", "\0", "\u{feff}", "é", "\u{3000}", "\u{2028}", "🙂", "\"", "'",
    "`", "\\", "/", "..", ".", ",", ":", ";", "-", "+", "--", "@@", "$", "{", "}", "[", "]", "(",
    ")", "<", ">", "#", "null",
];
const NUMBERS: [&str; 7] = [
    "0",
    "-1",
    "65536",
    "4294967295",
    "4294967296",
    "18446744073709551615",
    "99999999999999999999",
];

/// A mutation is one piece of damage, at a place that is chosen once the text is known.
#[derive(Clone, Debug)]
enum Mutation {
    Delete(usize),
    Repeat(usize),
    Insert(&'static str),
    ReplaceNumber(&'static str),
    CopyFromSeed(Index, Index, usize),
    Truncate,
}

/// Calls `check` with mutations of the seeds, and fails with a small input on which it panics.
///
/// It tries the same few cases each time. With `FUZZ_SECONDS` it goes on to others for that long.
pub fn fuzz(seeds: &[impl AsRef<str>], check: impl Fn(&str)) {
    let seeds: Vec<Vec<char>> = seeds.iter().map(|seed| seed.as_ref().chars().collect()).collect();
    let mutations = prop::collection::vec((any::<Index>(), mutation()), 0..6);
    let inputs = (any::<Index>(), mutations).prop_map(|(seed, mutations)| {
        let mut text = seed.get(&seeds).clone();
        mutations
            .into_iter()
            .for_each(|(place, mutation)| mutation.apply(&mut text, place, &seeds));
        String::from_iter(text)
    });

    let seconds = std::env::var("FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let started = Instant::now();
    for round in 1.. {
        let config = Config { rng_seed: RngSeed::Fixed(round), ..seeded(CASES_PER_ROUND) };
        let outcome = TestRunner::new(config).run(&inputs, |text| {
            check(&text);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("in round {round}: {failure}"));

        if started.elapsed() >= Duration::from_secs(seconds) {
            return eprintln!("{} inputs", round * u64::from(CASES_PER_ROUND));
        }
    }
}

fn mutation() -> impl Strategy<Value = Mutation> {
    let length = || prop_oneof![1..4_usize, 1..80_usize];
    prop_oneof![
        4 => length().prop_map(Mutation::Delete),
        2 => length().prop_map(Mutation::Repeat),
        5 => select(&TOKENS[..]).prop_map(Mutation::Insert),
        3 => select(&NUMBERS[..]).prop_map(Mutation::ReplaceNumber),
        3 => (any::<Index>(), any::<Index>(), length())
            .prop_map(|(seed, start, length)| Mutation::CopyFromSeed(seed, start, length)),
        1 => Just(Mutation::Truncate),
    ]
}

impl Mutation {
    fn apply(self, text: &mut Vec<char>, place: Index, seeds: &[Vec<char>]) {
        let at = place.index(text.len() + 1);
        let rest = &text[at..];
        let (removed, inserted): (_, Vec<char>) = match self {
            Self::Delete(length) => (at..at + length.min(rest.len()), Vec::new()),
            Self::Repeat(length) => (at..at, rest.iter().take(length).copied().collect()),
            Self::Insert(token) => (at..at, token.chars().collect()),
            Self::ReplaceNumber(number) => {
                let start = at + rest.iter().take_while(|letter| !letter.is_ascii_digit()).count();
                let length =
                    text[start..].iter().take_while(|letter| letter.is_ascii_digit()).count();
                (start..start + length, number.chars().collect())
            }
            Self::CopyFromSeed(seed, start, length) => {
                let seed = seed.get(seeds);
                (at..at, seed[start.index(seed.len() + 1)..].iter().take(length).copied().collect())
            }
            Self::Truncate => (at..text.len(), Vec::new()),
        };
        text.splice(removed, inserted);
    }
}
