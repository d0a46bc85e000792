//! Reads one source file and returns its [`Facts`]: the symbols that it defines, what it imports,
//! and the names that it uses. The crate also has each language's rules for finding the file of an
//! imported module. It does no I/O.
//!
//! ```text
//! from store import load    an import, which binds `load`
//!
//! def main():               a symbol, `main`
//!     user = load()         a reference to the name `load`
//!     user.save()           a reference to "member `save` of what `load` returns"
//! ```
//!
//! One file cannot tell which `save` that is. So the target of a reference is a small expression,
//! an [`Expr`], which the index evaluates later with the whole project at hand. Local variables,
//! such as `user`, are not in the facts: each use is replaced by what is known of its value.
//!
//! The code in `src` serves all languages, and [`Language::extract`] is the place to start reading
//! it. Each language has a folder beside `src`, with its [`Language`], its query and its fixture.

mod callbacks;
mod captures;
mod defining_words;
mod expr;
mod extent;
mod extract;
mod facts;
mod language;
mod layout;
mod lines;
mod lowering;
mod names;
mod narrowing;
mod parse;
mod parsed_source;
mod patterns;
mod query;
mod references;
mod relocation;
mod scopes;
mod shorthand;
mod symbols;
mod syntax;
mod tree;
mod type_parameters;
mod values;
mod words;

#[path = "../c/mod.rs"]
mod c;
#[path = "../components/mod.rs"]
mod components;
#[path = "../csharp/mod.rs"]
mod csharp;
#[path = "../go/mod.rs"]
mod go;
#[path = "../java/mod.rs"]
mod java;
#[path = "../kotlin/mod.rs"]
mod kotlin;
#[path = "../php/mod.rs"]
mod php;
#[path = "../python/mod.rs"]
mod python;
#[path = "../ruby/mod.rs"]
mod ruby;
#[path = "../rust/mod.rs"]
mod rust;
#[path = "../typescript/mod.rs"]
mod typescript;

pub use self::components::Script;
pub use self::expr::Expr;
pub use self::facts::*;
pub use self::language::{ImplicitMemberAccess, Language, LookupRules, OpenTypes, StandardLibrary};
pub use self::layout::{ProjectLayout, file_name, folder_of};
pub use self::lines::LineIndex;
pub use self::parse::SyntaxError;
pub use self::parsed_source::ParsedSource;
pub use self::relocation::{Relocation, StaleImport, TextEdit, language_of_imports};
pub use self::shorthand::{Shorthand, ShorthandForm};

/// A hash of this crate's files. Cached facts carry it, so that facts which another version of the
/// crate extracted are never used.
pub const REVISION: &str = env!("GRAMMARS_REVISION");

/// All supported languages.
pub static LANGUAGES: [&Language; 16] = [
    &c::C,
    &c::CPP,
    &components::ASTRO,
    &components::SVELTE,
    &components::VUE,
    &csharp::CSHARP,
    &go::GO,
    &java::JAVA,
    &kotlin::KOTLIN,
    &php::PHP,
    &python::PYTHON,
    &ruby::RUBY,
    &rust::RUST,
    &typescript::JAVASCRIPT,
    &typescript::TSX,
    &typescript::TYPESCRIPT,
];

/// Returns the language of a file, going by its extension.
pub fn language_of(path: &[u8]) -> Option<&'static Language> {
    // The names in a minified file mean nothing, and its single line is of no use in an answer.
    if path.ends_with(b".min.js") {
        return None;
    }

    let last_dot = path.iter().rposition(|byte| *byte == b'.')?;
    let extension = &path[last_dot + 1..];
    let find = |is_same: fn(&[u8], &[u8]) -> bool| {
        LANGUAGES.into_iter().find(|language| {
            language.extensions.iter().any(|known| is_same(known.as_bytes(), extension))
        })
    };
    // `Form.CS` is C#, but `main.C` is C++.
    find(<[u8]>::eq).or_else(|| find(<[u8]>::eq_ignore_ascii_case))
}
