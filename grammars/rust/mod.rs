//! Describes Rust.

mod conditions;
mod library;
mod macros;
mod modules;

use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use crate::extract::Extractor;
use crate::syntax::ChildSelector::{Field, First, Last};
use crate::syntax::{Shape, Syntax};
use crate::tree::Node;
use crate::words::{Certainty, Word};
use crate::{Expr, ExprId, Language, LookupRules};

pub static RUST: Language = Language {
    name: "rust",
    family: "rust",
    extensions: &["rs"],
    lookup: LookupRules {
        has_unimported_modules: true,
        keeps_fields_apart: true,
        ..LookupRules::LEXICAL
    },
    library: library::LIBRARY,
    locate: modules::locate,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: SHAPES,
        this_keywords: &["self"],
        own_type_keywords: &["Self"],
        super_keywords: &[],
        has_constant_patterns: true,
        container_variants: &["Some", "Ok"],
        preprocess: macros::preprocess,
        infers_callback_types: true,
        read_directive,
        lower_special_case,
        ..Syntax::new(|| tree_sitter_rust::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

const SHAPES: &[(&str, Shape)] = &[
    ("identifier type_identifier field_identifier shorthand_field_identifier", Shape::Name),
    ("shorthand_field_initializer", Shape::Shorthand),
    ("field_expression", Shape::Member(Field("value"), Field("field"))),
    ("scoped_identifier scoped_type_identifier", Shape::Member(Field("path"), Field("name"))),
    ("call_expression macro_invocation", Shape::Call(First)),
    ("struct_expression", Shape::New(Field("name"))),
    ("type_cast_expression", Shape::Cast(Field("type"))),
    ("parenthesized_expression reference_expression unary_expression", Shape::Wrapper(Last)),
    ("reference_type pointer_type dynamic_type abstract_type", Shape::Wrapper(Last)),
    ("block unsafe_block else_clause match_arm bracketed_type type_binding", Shape::Wrapper(Last)),
    ("reference_pattern ref_pattern mut_pattern", Shape::Wrapper(Last)),
    ("generic_function match_pattern qualified_type expression_statement", Shape::Wrapper(First)),
    ("match_expression", Shape::Wrapper(Field("body"))),
    ("try_expression index_expression", Shape::Content(First)),
    ("await_expression", Shape::Awaited(First)),
    ("generic_type generic_type_with_turbofish", Shape::Generic),
    ("string_literal raw_string_literal integer_literal float_literal", Shape::Literal),
    ("char_literal boolean_literal range_expression", Shape::Literal),
    ("primitive_type unit_type", Shape::BuiltinType),
    ("return_expression break_expression continue_expression lifetime", Shape::Nothing),
    ("tuple_expression tuple_pattern tuple_struct_pattern", Shape::Tuple),
    ("tuple_type ordered_field_declaration_list", Shape::TupleType),
    ("array_expression", Shape::List),
    ("array_type", Shape::ListType(Field("element"))),
    ("if_expression", Shape::Either(&[Field("consequence"), Field("alternative")])),
    ("match_block bounded_type trait_bounds", Shape::Either(&[])),
    ("function_type", Shape::FunctionType(Field("return_type"))),
    ("closure_expression", Shape::Lambda),
    ("struct_pattern", Shape::Record),
    ("field_pattern", Shape::Pair(Field("name"), Field("pattern"))),
    ("field_initializer", Shape::Pair(Field("field"), Field("value"))),
    ("token_tree token_repetition", Shape::Tokens),
];

/// These functions and macros return something that has the members of their first argument.
const PASS_THROUGH_CALLS: &[&str] = &[
    "Arc::clone",
    "Arc::new",
    "Box::new",
    "Box::pin",
    "Pin::new",
    "Pin::new_unchecked",
    "Rc::clone",
    "Rc::new",
    "mem::replace",
    "mem::take",
    "assert_ready",
    "dbg",
    "pin",
    "ready",
];

/// These macros take the content out of a result, as `?` does.
const UNWRAPPING_MACROS: &[&str] = &["assert_ok", "assert_ready_ok", "r#try", "tri"];

/// These are treated like [`PASS_THROUGH_CALLS`], unless the project has its own type of that name.
const LOCK_CONSTRUCTORS: &[&str] = &["Mutex::new", "RefCell::new", "RwLock::new"];

/// Matches a capitalised name in a format string, either as the `name` in `{NAME}` or as the
/// `count` in `{:COUNT$}`. It also matches `{{` and `\u{`, so that those start no placeholder.
static FORMAT_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{|\\u\{|\{(?<name>\p{Lu}\w*)|[:.<^>](?<count>\p{Lu}\w*)\$").expect("valid")
});

/// Reads an attribute, a string with braces, a macro's definition, a `mod name;` or a `use`.
fn read_directive<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>) {
    match directive.kind() {
        "attribute_item" => {
            conditions::read_attribute(extractor, directive);
            read_attribute_values(extractor, directive);
        }
        "string_literal" | "raw_string_literal" => read_format_string(extractor, directive),
        "macro_definition" => conditions::read_macro_definition(extractor, directive),
        "mod_item" => modules::read_mod(extractor, directive),
        _ => {
            extractor.ignore(directive);
            if let Some(tree) = directive.field("argument") {
                modules::read_use_tree(extractor, tree, None, None);
            }
        }
    }
}

/// Records each name that follows `=` in an attribute, such as `LIMIT` in `#[arg(max = LIMIT)]`.
/// These are guesses, since each attribute gives its arguments a meaning of its own.
fn read_attribute_values<'a>(extractor: &mut Extractor<'a>, attribute: Node<'a>) {
    for word in extractor.words_in(attribute) {
        if word.before.ends_with('=') {
            extractor.add_word_reference(word, Certainty::Guess);
        }
    }
}

/// Records the constants in a format string, such as the two in `println!("{LIMIT:WIDTH$}")`. These
/// are guesses, since only the macro knows whether it formats the string.
fn read_format_string<'a>(extractor: &mut Extractor<'a>, string: Node<'a>) {
    let arguments = string.parent().unwrap_or(string);
    let is_macro_argument = extractor.source[..arguments.start_byte()].trim_end().ends_with('!');
    if !is_macro_argument {
        return;
    }

    let text = extractor.text(string);
    for placeholder in FORMAT_PLACEHOLDER.captures_iter(text) {
        if let Some(name) = placeholder.name("name").or(placeholder.name("count")) {
            let word = Word::without_context(name.as_str(), string.start_byte() + name.start());
            extractor.add_word_reference(word, Certainty::Guess);
        }
    }
}

/// Lowers the keywords in paths, the names of macros, and the standard items that the resolver must
/// see through.
fn lower_special_case<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    let text = extractor.text(node);
    let after = extractor.source.get(node.end_byte()..)?;
    match node.kind() {
        // The metavariable that can start a path is `$crate`.
        "self" | "crate" | "super" | "metavariable" if after.starts_with("::") => {
            modules::lower_path_keyword(extractor, node, None)
        }
        "identifier" | "scoped_identifier"
            if after.starts_with('!') && !after.starts_with("!=") =>
        {
            lower_macro_path(extractor, text)
        }
        "identifier" if text == "None" => Some(extractor.intern(Expr::Nothing)),
        "scoped_identifier" if text.ends_with("::super") => {
            let module = extractor.lower(node.field("path")?);
            Some(extractor.intern(Expr::ParentModule(module)))
        }
        "call_expression" => lower_known_call(extractor, node),
        // `Poll<T>` is read as `T`, which is what `ready!` takes out of it.
        "generic_type" if extractor.text(First.of(node)?) == "Poll" => {
            let argument_list = Last.of(node)?;
            Some(extractor.lower(Last.of(argument_list)?))
        }
        _ => None,
    }
}

/// Lowers the path before a `!` to the macro with its last name. A path in `std` is left to the
/// general rules, so that it is not taken for a macro of the project.
fn lower_macro_path<'a>(extractor: &mut Extractor<'a>, path: &'a str) -> Option<ExprId> {
    if path.starts_with("std::") {
        return None;
    }
    let name = extractor.intern_text(path.rsplit("::").next()?);
    Some(extractor.intern(Expr::Macro(name)))
}

/// Lowers a call of a standard function, variant or macro whose result is known. Preprocessing has
/// blanked out the `!` of a macro, so `format!(…)` is a call too.
fn lower_known_call<'a>(extractor: &mut Extractor<'a>, call: Node<'a>) -> Option<ExprId> {
    let callee = First.of(call)?;
    let first_argument = Last.of(call)?.children().next();

    match extractor.text(callee) {
        "Some" | "Ok" => {
            let content = extractor.lower(first_argument?);
            Some(extractor.container_of([content]))
        }
        "Err" | "panic" | "unreachable" | "todo" => Some(extractor.intern(Expr::Nothing)),
        "format" => {
            let builtin = extractor.intern(Expr::Builtin);
            Some(extractor.intern(Expr::Instance(builtin)))
        }
        path if ends_with_any(path, PASS_THROUGH_CALLS) => Some(extractor.lower(first_argument?)),
        path if ends_with_any(path, UNWRAPPING_MACROS) => {
            let result = extractor.lower(first_argument?);
            Some(extractor.intern(Expr::Content(result)))
        }
        path if ends_with_any(path, LOCK_CONSTRUCTORS) => {
            let constructor = extractor.lower(callee);
            let lock = extractor.intern(Expr::Call(constructor));
            let content = extractor.lower(first_argument?);
            Some(extractor.intern(Expr::Fallback(lock, content)))
        }
        _ => None,
    }
}

/// Whether a path ends with the whole names of one of `endings`, as `std::mem::take` does with
/// `mem::take`.
fn ends_with_any(path: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| {
        path.strip_suffix(*ending).is_some_and(|start| start.is_empty() || start.ends_with("::"))
    })
}
