//! What a project's code means: the symbol index, syntax errors, language servers, and edits by
//! symbol.
//!
//! This crate writes none of the user's files, and must not know of history. An edit by symbol
//! comes out as byte edits, which its caller applies.

#![warn(unreachable_pub)]

pub mod index;
pub mod lsp;
pub mod refactor;
pub mod syntax;
