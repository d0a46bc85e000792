//! Describes the components of Vue, Svelte and Astro, which are markup with TypeScript in it.
//!
//! They need no grammar of their own. A component is translated to a TypeScript module: first its
//! scripts, and then a function with the expressions of its template.
//!
//! ```text
//! <li v-for="user in users">     for (const [user] of [[(users)[0]]]) {
//!   {{ greet(user) }}                (greet(user));
//! </li>                          }
//! ```
//!
//! The facts of that module are then moved to their places in the component.

mod astro;
mod markup;
mod names;
mod svelte;
mod translation;
mod vue;

use std::ops::Range;

use self::markup::{Interpolation, Tag, Token};
use self::translation::Translation;
use crate::typescript::{TSX, TYPESCRIPT, component_dialect};
use crate::{Facts, Language};

pub static ASTRO: Language = component_dialect("astro", &["astro"], Framework::Astro);
pub static SVELTE: Language = component_dialect("svelte", &["svelte"], Framework::Svelte);
pub static VUE: Language = component_dialect("vue", &["vue"], Framework::Vue);

/// A framework decides what the marks in a component's template mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framework {
    Astro,
    Svelte,
    Vue,
}

/// A script is a block of TypeScript or JavaScript in a component.
pub struct Script {
    pub bytes: Range<usize>,
    pub may_have_jsx: bool,
}

impl Language {
    /// Whether the language's files are markup with scripts in it.
    pub fn is_component(&self) -> bool {
        self.syntax.framework.is_some()
    }

    /// Returns the scripts of a component. A file of any other language has none.
    pub fn scripts(&self, source: &str) -> Vec<Script> {
        self.syntax.framework.map(|framework| framework.split(source).0).unwrap_or_default()
    }
}

impl Framework {
    /// Extracts the facts of a component. Returns `None` if that takes too long.
    pub(crate) fn extract(self, source: &str) -> Option<Facts> {
        let (scripts, tokens) = self.split(source);
        let mut translation = Translation::new(source, &scripts);
        for token in &tokens {
            match self {
                Self::Astro => astro::translate(token, &mut translation),
                Self::Svelte => svelte::translate(token, &mut translation),
                Self::Vue => vue::translate(token, &mut translation),
            }
        }

        let has_jsx = self == Self::Astro || scripts.iter().any(|script| script.may_have_jsx);
        let language = if has_jsx { &TSX } else { &TYPESCRIPT };
        let mut facts = language.extract(translation.finish())?;

        names::bind_free_names(&mut facts, self, translation.first_line_of_template());
        translation.move_to_source(&mut facts);
        Some(facts)
    }

    /// Returns a component's scripts, and the tokens of its markup.
    fn split(self, source: &str) -> (Vec<Script>, Vec<Token<'_>>) {
        let frontmatter = astro::frontmatter(source).filter(|_| self == Self::Astro);
        let markup_start = frontmatter.as_ref().map_or(0, |bytes| bytes.end);
        let interpolation =
            if self == Self::Vue { Interpolation::DoubleBraces } else { Interpolation::Braces };
        let tokens = markup::tokens(source, markup_start, interpolation);

        let mut scripts =
            Vec::from_iter(frontmatter.map(|bytes| Script { bytes, may_have_jsx: false }));
        for token in &tokens {
            if let Token::RawText(tag, content) = token
                && is_script(tag)
            {
                let may_have_jsx = matches!(tag.value_of("lang"), Some("jsx" | "tsx"));
                scripts.push(Script { bytes: content.bytes(), may_have_jsx });
            }
        }
        (scripts, tokens)
    }
}

/// A `script` element may also hold data, or another language.
fn is_script(tag: &Tag<'_>) -> bool {
    tag.name.text == "script"
        && matches!(tag.value_of("lang"), None | Some("js" | "jsx" | "ts" | "tsx" | "typescript"))
        && matches!(tag.value_of("type"), None | Some("module" | "text/javascript"))
}
