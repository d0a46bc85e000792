//! Finds files by name and lines by content.

mod excerpt;
mod patterns;
mod text;
mod trigram_filters;
mod trigrams;

pub use self::excerpt::line_around;
pub use self::patterns::PathPatterns;
pub use self::text::{LineMatch, SearchResults, TextQuery};
pub use self::trigram_filters::TrigramFilters;
