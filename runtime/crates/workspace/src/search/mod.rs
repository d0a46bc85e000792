//! Finds files by name and lines by content.

mod excerpt;
mod patterns;
mod text;
mod trigram_filters;
mod trigrams;

use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;

pub use self::excerpt::line_around;
pub use self::patterns::PathPatterns;
pub use self::text::{LineMatch, SearchResults, TextQuery};
pub use self::trigram_filters::TrigramFilters;
pub use self::trigrams::{BloomFilter, RequiredTrigrams};

/// Compiling a pattern takes hundreds of times its length in memory.
const MAX_QUERY_BYTES: usize = 64 << 10;

/// Fails if a text to search for, a regular expression or a name is longer than the limit.
pub fn check_query_length(query: &str) -> Result<()> {
    if query.len() <= MAX_QUERY_BYTES {
        return Ok(());
    }
    let [length, limit] = [query.len(), MAX_QUERY_BYTES].map(|bytes| wording::size(bytes as u64));
    let message = format!("the text to search for has {length}, and the limit is {limit}");
    Err(Error::new(Code::TooLarge, message, "Search for a short part of it."))
}
