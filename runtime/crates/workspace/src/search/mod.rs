//! Finding files by name and lines by content.

mod patterns;
mod sieves;
mod text;
mod trigrams;

pub use self::patterns::Patterns;
pub use self::sieves::Sieves;
pub use self::text::{Match, Query, line_around};
