//! Source text in, [`Facts`] out, and the rules by which each language finds its modules. There is
//! no I/O here. A language is one folder: its [`Language`], its query and its fixture.

mod callbacks;
mod expression;
mod extent;
mod extract;
mod facts;
mod language;
mod layout;
mod lines;
mod narrowing;
mod parse;
mod patterns;
mod query;
mod references;
mod scopes;
mod symbols;
mod syntax;
mod tree;
mod words;

#[path = "../c/mod.rs"]
mod c;
#[path = "../go/mod.rs"]
mod go;
#[path = "../java/mod.rs"]
mod java;
#[path = "../php/mod.rs"]
mod php;
#[path = "../python/mod.rs"]
mod python;
#[path = "../rust/mod.rs"]
mod rust;
#[path = "../typescript/mod.rs"]
mod typescript;

pub use self::facts::*;
pub use self::language::{Language, Library, Lookup, OwnMembers};
pub use self::layout::Layout;
pub use self::parse::SyntaxError;

/// Differs whenever this crate does, so that stored facts are never older than their reader.
pub const REVISION: &str = env!("GRAMMARS_REVISION");

pub static LANGUAGES: [&Language; 10] = [
    &c::C,
    &c::CPP,
    &go::GO,
    &java::JAVA,
    &php::PHP,
    &python::PYTHON,
    &rust::RUST,
    &typescript::JAVASCRIPT,
    &typescript::TSX,
    &typescript::TYPESCRIPT,
];

pub fn language_of(path: &[u8]) -> Option<&'static Language> {
    // Its names mean nothing, and its one line is of no use in an answer.
    if path.ends_with(b".min.js") {
        return None;
    }
    let extension = &path[path.iter().rposition(|byte| *byte == b'.')? + 1..];
    let is_its = |known: &&str| known.as_bytes() == extension;
    LANGUAGES.into_iter().find(|language| language.extensions.iter().any(is_its))
}
