//! Describes the names that are a key and its value at once, as `x` is in `Point { x }`. A rename
//! of either has to spell both out.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// This says which of its two roles a shorthand name has in a reference, and how it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shorthand {
    Key(ShorthandForm),
    Value(ShorthandForm),
}

/// A form is a way to write a shorthand, with the long way that it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ShorthandForm {
    /// `x` for `x: x`.
    Field,
    /// Ruby's `x:` for `x: x`.
    Label,
    /// Vue's `:x` for `:x="x"`.
    Binding,
    /// Svelte's `bind:x` for `bind:x={x}`.
    Directive,
    /// Svelte's and Astro's `{x}` for `x={x}`.
    Braces,
}

impl Shorthand {
    /// Returns the bytes to replace, and their replacement, in order to give a new name to this
    /// role of the shorthand whose `name` is at these bytes of the source.
    pub fn spell_out(self, source: &str, name: Range<usize>, new: &str) -> (Range<usize>, String) {
        let old = &source[name.clone()];
        let (form, key, value) = match self {
            Self::Key(form) => (form, new, old),
            Self::Value(form) => (form, old, new),
        };

        let (before, after) = (&source[..name.start], &source[name.end..]);
        let ends_attribute = |next: char| next.is_whitespace() || matches!(next, '/' | '>');
        let modifiers = after.split(ends_attribute).next().unwrap_or_default();
        let attribute = name.start..name.end + modifiers.len();

        match form {
            ShorthandForm::Field => (name, format!("{key}: {value}")),
            ShorthandForm::Label => (name.start..name.end + ":".len(), format!("{key}: {value}")),
            ShorthandForm::Binding => (attribute, format!("{key}{modifiers}=\"{value}\"")),
            ShorthandForm::Directive => (attribute, format!("{key}{modifiers}={{{value}}}")),
            ShorthandForm::Braces => {
                let start = before.rfind('{').unwrap_or(name.start);
                let end = name.end + after.find('}').map_or(0, |distance| distance + 1);
                (start..end, format!("{key}={{{value}}}"))
            }
        }
    }
}
