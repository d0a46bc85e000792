//! All that sets one language apart.

use std::sync::OnceLock;

use crate::Layout;
use crate::syntax::{Compiled, Syntax};

pub struct Language {
    pub name: &'static str,
    /// Languages of one family import each other's files.
    pub family: &'static str,
    pub extensions: &'static [&'static str],
    pub lookup: Lookup,
    pub library: Library,
    /// The files of a module that is named in the file `from`.
    pub locate: fn(from: &str, module: &str, layout: &dyn Layout) -> Vec<String>,
    pub(crate) syntax: Syntax,
    pub(crate) compiled: OnceLock<Compiled>,
}

/// How a language finds what a name means.
#[derive(Clone, Copy)]
pub struct Lookup {
    pub own_members: OwnMembers,
    /// Whether a name that nothing binds may be a module, as a crate's is.
    pub has_unimported_modules: bool,
    /// The name of the file that stands for a package, whose members include the files beside it.
    pub package_file: Option<&'static str>,
    /// Whether the files that declare one namespace, or none, see each other's names.
    pub has_namespaces: bool,
    /// Whether a name may be defined in any file, as for a linker.
    pub is_linked: bool,
    /// Whether the files that import nothing share their top-level names, as scripts do.
    pub has_scripts: bool,
    /// Whether a type fits an interface without saying so.
    pub is_structural: bool,
    /// What a constructor is called, where that is not its type's name.
    pub constructor: Option<&'static str>,
    /// Whether a field and a method may have one name.
    pub keeps_fields_apart: bool,
}

/// Where the members of the enclosing type can be named without `this`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OwnMembers {
    Nowhere,
    InEnums,
    OutsideMethods,
    Everywhere,
}

/// What is known of a language's own types, through which the project's values pass.
#[derive(Clone, Copy)]
pub struct Library {
    /// Types that say nothing of a value.
    pub opaque: &'static [&'static str],
    /// Generic types whose members are those of their argument.
    pub pointers: &'static [&'static str],
    /// Generic types that hold one value or none.
    pub optionals: &'static [&'static str],
    /// Generic types whose last argument is what awaiting them gives.
    pub futures: &'static [&'static str],
    /// Methods of any type that give a value of that type again.
    pub copies: &'static [&'static str],
    /// Methods of a container that give a container of the same content.
    pub keeps: &'static [&'static str],
    /// Methods of a container that give a container of what a loop over it gives.
    pub iterates: &'static [&'static str],
    /// Methods of a map or a list that give a container of its keys or places, each with its value.
    pub pairs: &'static [&'static str],
    /// Whether a loop over a map gives such pairs.
    pub loops_over_pairs: bool,
    /// Methods of a container that give its content.
    pub unwraps: &'static [&'static str],
    /// Methods of a container that hand each element to a function.
    pub visits: &'static [&'static str],
    /// Whether a name that nothing binds is the language's own. If not, its meaning is unknown.
    pub provides: fn(&str) -> bool,
    /// Whether calling this name, or this member of a type, makes a value of that type.
    pub constructs: fn(&str) -> bool,
    /// The member type to which an object passes the members that it lacks.
    pub delegate: Option<&'static str>,
}

impl Language {
    pub(crate) fn compiled(&self) -> &Compiled {
        self.compiled.get_or_init(|| self.syntax.compile())
    }
}

impl Lookup {
    pub(crate) const LEXICAL: Self = Self {
        own_members: OwnMembers::Nowhere,
        has_unimported_modules: false,
        package_file: None,
        has_namespaces: false,
        is_linked: false,
        has_scripts: false,
        is_structural: false,
        constructor: None,
        keeps_fields_apart: false,
    };
}

impl Library {
    /// Whether it is one of the containers' methods.
    pub fn knows(&self, method: &str) -> bool {
        let lists = [self.copies, self.keeps, self.iterates, self.pairs, self.unwraps, self.visits];
        lists.iter().any(|methods| methods.contains(&method))
    }

    pub(crate) const EMPTY: Self = Self {
        opaque: &[],
        pointers: &[],
        optionals: &[],
        futures: &[],
        copies: &[],
        keeps: &[],
        iterates: &[],
        pairs: &[],
        loops_over_pairs: false,
        unwraps: &[],
        visits: &[],
        provides: |_| true,
        constructs: |_| false,
        delegate: None,
    };
}
