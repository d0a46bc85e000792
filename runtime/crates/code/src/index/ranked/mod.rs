//! Answers a question in plain words with the symbols and passages that fit it best.
//!
//! A search has two stages. The first ranks all files by BM25, from the `postings` in `index.db`.
//! The second reads the best few from the disk, and does the `scoring` of each passage in them.

mod paths;
mod postings;
mod question;
mod scoring;
mod updating;
mod words;

use rayon::prelude::*;
use rusqlite::Connection;
use rustc_hash::FxHashMap;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;

use self::paths::Penalties;
use self::postings::{DocumentId, Strength};
use self::question::Question;
pub use self::scoring::Passage;
use self::scoring::{Candidate, Scorer};
pub(super) use self::updating::WordIndex;
use self::words::Vocabulary;
use super::Codebase;

/// The first stage looks up the paths of this many files, and the second reads the best of those.
const FILES_CONSIDERED: usize = 400;
const FILES_READ: usize = 40;
/// What a file's score in the first stage is worth against the penalty for its path.
const FIRST_STAGE_WEIGHT: f32 = 12.0;

impl WordIndex {
    /// Returns the passages at or below `within` that answer a question, the best first.
    pub(super) fn search(
        &self,
        code: &Codebase,
        question: &str,
        within: &WorkspacePath,
        context: &CallContext,
    ) -> Result<Vec<Passage>> {
        let mut question = Question::new(question);
        let is_wanted = |path: &WorkspacePath| {
            path.is_within(within) && !code.state.workspace.hides_as_secret(path)
        };
        let candidates = self.database.read(|db| best_files(db, &mut question, is_wanted))?;

        let scorer = Scorer::new(code, &question);
        let score = |vocabulary: &mut Vocabulary, candidate| {
            context.check()?;
            scorer.best_passages(candidate, vocabulary)
        };
        // Each task fills a vocabulary of its own, so there are few.
        let files = candidates.par_iter().with_min_len(FILES_READ / 4);
        let by_file: Vec<_> = files.map_init(Vocabulary::default, score).collect::<Result<_>>()?;

        let mut passages: Vec<_> = by_file.into_iter().flatten().collect();
        passages.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(passages)
    }
}

/// Weighs the question's words, and returns the files that are worth reading.
fn best_files(
    db: &Connection,
    question: &mut Question,
    is_wanted: impl Fn(&WorkspacePath) -> bool,
) -> Result<Vec<Candidate>> {
    let files = postings::files_with(db, question.variants().map(|variant| variant.term))?;
    question.weigh(postings::file_count(db)?, |term| files[&term].len());

    let mut scores = FxHashMap::<DocumentId, f32>::default();
    for keyword in &question.keywords {
        // Of a keyword's variants, the best one in each file counts.
        let mut best = FxHashMap::<DocumentId, f32>::default();
        for variant in &keyword.variants {
            for &(id, strength) in &files[&variant.term] {
                let score = variant.weight * f32::from(strength) / f32::from(Strength::MAX);
                best.entry(id).and_modify(|known| *known = known.max(score)).or_insert(score);
            }
        }
        for (id, score) in best {
            *scores.entry(id).or_default() += score;
        }
    }

    let mut scores = Vec::from_iter(scores);
    scores.sort_by(|(_, a), (_, b)| b.total_cmp(a));

    let penalties = Penalties::for_question(question);
    let mut candidates = Vec::new();
    for (id, score) in scores {
        if let Some(path) = postings::path_of(db, id)?.filter(&is_wanted) {
            candidates.push(Candidate { penalty: penalties.of(&path), path, score });
        }
        if candidates.len() == FILES_CONSIDERED {
            break;
        }
    }

    let merit = |candidate: &Candidate| candidate.score * FIRST_STAGE_WEIGHT - candidate.penalty;
    candidates.sort_by(|a, b| merit(b).total_cmp(&merit(a)).then_with(|| a.path.cmp(&b.path)));
    candidates.truncate(FILES_READ);
    Ok(candidates)
}
