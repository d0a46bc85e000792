//! The description of a language. Each language's folder fills one in, and the code that extracts
//! facts and resolves names goes by it.

use std::sync::OnceLock;

use crate::ProjectLayout;
use crate::syntax::{CompiledSyntax, Syntax};

/// A `Language` holds everything that sets one programming language apart from the others.
pub struct Language {
    pub name: &'static str,
    /// Languages of one family, such as C and C++, can import each other's files.
    pub family: &'static str,
    /// The extensions of the language's files, without the dot.
    pub extensions: &'static [&'static str],
    pub lookup: LookupRules,
    pub library: StandardLibrary,
    /// Returns the files of a module, given the way in which the file `from` spells it. The list is
    /// empty if the module is not found in the project.
    pub locate: fn(from: &str, module: &str, layout: &dyn ProjectLayout) -> Vec<String>,
    pub(crate) syntax: Syntax,
    /// The compiled form of `syntax`, which is built when the first file needs it.
    pub(crate) compiled: OnceLock<CompiledSyntax>,
}

/// These rules say how a language finds the definition that a name means.
#[derive(Clone, Copy)]
pub struct LookupRules {
    pub implicit_member_access: ImplicitMemberAccess,
    /// Whether a name that nothing binds may be a module, as the name of a Rust crate is.
    pub has_unimported_modules: bool,
    /// The name of the file that stands for a package, such as `__init__.py`. The package's members
    /// include the files beside that file.
    pub package_file: Option<&'static str>,
    /// Whether the files that declare the same namespace, or none, see each other's names.
    pub has_namespaces: bool,
    /// Whether one file can import a namespace for all others, as C#'s `global using` does.
    pub has_global_imports: bool,
    pub open_types: OpenTypes,
    /// Whether a base hides the members of those before it, as a module that Ruby includes does.
    pub prefers_later_bases: bool,
    /// Whether a name may be defined in any file, because a linker joins them all, as in C.
    pub is_linked: bool,
    /// Whether the files that import nothing share their top-level names, as a page's scripts do.
    pub has_scripts: bool,
    /// Whether a type implements an interface just by having its members, as in Go.
    pub is_structural: bool,
    /// Whether that is the only way to implement one, so that a type with all of an interface's
    /// methods is taken to mean it.
    pub has_implicit_interfaces: bool,
    /// The name of a constructor, such as `__init__`, if it is not the name of its type.
    pub constructor: Option<&'static str>,
    /// Whether a field and a method of one type may have the same name.
    pub keeps_fields_apart: bool,
}

/// This says where code can name a member of the enclosing type without `this` or `self`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ImplicitMemberAccess {
    Nowhere,
    /// In the values of an enum's variants, as in TypeScript's `enum Size { S = 1, M = S * 2 }`.
    InEnums,
    /// In the body of a class but not in its methods, as in Python.
    OutsideMethods,
    /// In all of the type, including its methods, as in Java and C++.
    Everywhere,
}

/// This says which types may be written in several parts, in any number of files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenTypes {
    None,
    /// Those that are declared as `partial`, as in C#.
    Partial,
    All,
}

/// This is what is known of a language's built-in types and standard library.
///
/// Their source is not indexed, but the project's values pass through them. To find `save` in
/// `users.first().unwrap().save()`, the resolver must know what `first` and `unwrap` return.
#[derive(Clone, Copy)]
pub struct StandardLibrary {
    /// Types that say nothing about a value, such as `Any`.
    pub opaque_types: &'static [&'static str],
    /// Generic types whose members are those of their argument, such as `Box`.
    pub pointer_types: &'static [&'static str],
    /// Generic types that hold one value or none, such as `Option`.
    pub optional_types: &'static [&'static str],
    /// Generic types whose last argument is the result of awaiting them, such as `Promise`.
    pub future_types: &'static [&'static str],
    /// Methods of any type that return a value of that type again, such as `clone`.
    pub same_type_methods: &'static [&'static str],
    /// Methods of a container that return a container of the same content, such as `filter`.
    pub same_content_methods: &'static [&'static str],
    /// Methods of a container that return a container of what a loop over it gives, such as `iter`.
    pub iterator_methods: &'static [&'static str],
    /// Methods of a map or a list that pair each key or index with its value, such as `items`.
    pub pair_methods: &'static [&'static str],
    /// Whether a loop over a map gives pairs of a key and its value.
    pub loops_over_pairs: bool,
    /// Methods of a container that return its content, such as `unwrap`.
    pub unwrap_methods: &'static [&'static str],
    /// Methods of a result that return its error, such as `unwrap_err`.
    pub error_methods: &'static [&'static str],
    /// Methods of a container that pass each element to a function, such as `forEach`.
    pub visitor_methods: &'static [&'static str],
    /// Methods of a container that pass each element as the second argument, such as `reduce`.
    pub folding_methods: &'static [&'static str],
    /// Whether a name that nothing binds belongs to the language. If not, its meaning is unknown.
    pub provides_name: fn(&str) -> bool,
    /// Whether calling this name, or this member of a type, makes a value of that type, as Python's
    /// `dict()` and Rust's `Vec::new()` do.
    pub is_constructor: fn(&str) -> bool,
    /// The name of the member type in which to look for the members that an object lacks, such as
    /// the `Target` of Rust's `Deref`.
    pub deref_target: Option<&'static str>,
    /// The name of the member type that says what indexing an object gives, such as `Output`.
    pub index_result: Option<&'static str>,
    /// The name of the member type that says what a loop over an object gives, such as `Item`.
    pub loop_item: Option<&'static str>,
}

impl LookupRules {
    /// The rules of a language in which only scopes and imports give a name its meaning.
    pub(crate) const LEXICAL: Self = Self {
        implicit_member_access: ImplicitMemberAccess::Nowhere,
        has_unimported_modules: false,
        package_file: None,
        has_namespaces: false,
        has_global_imports: false,
        open_types: OpenTypes::None,
        prefers_later_bases: false,
        is_linked: false,
        has_scripts: false,
        is_structural: false,
        has_implicit_interfaces: false,
        constructor: None,
        keeps_fields_apart: false,
    };
}

impl StandardLibrary {
    /// A library of which nothing is known, except that it provides every name that nothing binds.
    pub(crate) const EMPTY: Self = Self {
        opaque_types: &[],
        pointer_types: &[],
        optional_types: &[],
        future_types: &[],
        same_type_methods: &[],
        same_content_methods: &[],
        iterator_methods: &[],
        pair_methods: &[],
        loops_over_pairs: false,
        unwrap_methods: &[],
        error_methods: &[],
        visitor_methods: &[],
        folding_methods: &[],
        provides_name: |_| true,
        is_constructor: |_| false,
        deref_target: None,
        index_result: None,
        loop_item: None,
    };

    /// Whether any of the lists of methods has this name.
    pub fn has_method(&self, method: &str) -> bool {
        let lists = [
            self.same_type_methods,
            self.same_content_methods,
            self.iterator_methods,
            self.pair_methods,
            self.unwrap_methods,
            self.error_methods,
            self.visitor_methods,
            self.folding_methods,
        ];
        lists.iter().any(|methods| methods.contains(&method))
    }
}
