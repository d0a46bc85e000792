//! Rust.

mod conditions;
mod macros;
mod modules;

use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use crate::extract::Extraction;
use crate::syntax::Part::{Field, First, Last};
use crate::syntax::{Shape, Syntax};
use crate::tree::Node;
use crate::words::Word;
use crate::*;

/// Functions and macros whose result has the members of their argument.
const PASSING: &[&str] = &[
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
    "dbg",
    "pin",
    "ready",
];

/// The same, unless the project has a type of that name.
const GUARDING: &[&str] = &["Mutex::new", "RefCell::new", "RwLock::new"];

pub static RUST: Language = Language {
    name: "rust",
    family: "rust",
    extensions: &["rs"],
    lookup: Lookup { has_unimported_modules: true, keeps_fields_apart: true, ..Lookup::LEXICAL },
    library: Library {
        pointers: &[
            "Arc",
            "Box",
            "Cow",
            "LazyLock",
            "ManuallyDrop",
            "Mutex",
            "MutexGuard",
            "NonNull",
            "Pin",
            "Rc",
            "Ref",
            "RefCell",
            "RefMut",
            "RwLock",
            "RwLockReadGuard",
            "RwLockWriteGuard",
        ],
        optionals: &["Option", "Result"],
        futures: &["BoxFuture", "Future"],
        copies: &[
            "as_mut",
            "as_ref",
            "borrow",
            "borrow_mut",
            "clone",
            "default",
            "expect",
            "get_mut",
            "get_unchecked_mut",
            "lock",
            "project",
            "read",
            "to_owned",
            "unwrap",
            "write",
        ],
        keeps: &[
            "as_deref",
            "as_deref_mut",
            "as_mut",
            "as_ref",
            "as_slice",
            "back",
            "clone",
            "cloned",
            "context",
            "copied",
            "entry",
            "filter",
            "find",
            "first",
            "front",
            "get",
            "get_mut",
            "last",
            "last_mut",
            "map_err",
            "next",
            "ok",
            "ok_or",
            "ok_or_else",
            "or",
            "or_else",
            "peek",
            "pop",
            "pop_back",
            "pop_front",
            "remove",
            "rev",
            "skip",
            "take",
            "upgrade",
            "values",
            "values_mut",
            "with_context",
        ],
        iterates: &["drain", "into_iter", "iter", "iter_mut"],
        pairs: &["enumerate"],
        loops_over_pairs: true,
        unwraps: &[
            "expect",
            "get_or_init",
            "get_or_insert_with",
            "into_inner",
            "or_default",
            "or_insert",
            "or_insert_with",
            "unwrap",
            "unwrap_or",
            "unwrap_or_default",
            "unwrap_or_else",
        ],
        visits: &[
            "all",
            "and_then",
            "any",
            "filter",
            "filter_map",
            "find",
            "find_map",
            "flat_map",
            "for_each",
            "is_none_or",
            "is_some_and",
            "map",
            "map_or",
            "position",
            "retain",
            "try_with",
            "with",
        ],
        constructs: |name| ["new", "default", "with_capacity"].contains(&name),
        delegate: Some("Target"),
        ..Library::EMPTY
    },
    locate: modules::locate,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: &[
            ("identifier type_identifier field_identifier shorthand_field_identifier", Shape::Name),
            ("shorthand_field_initializer", Shape::Shorthand),
            ("field_expression", Shape::Member(Field("value"), Field("field"))),
            (
                "scoped_identifier scoped_type_identifier",
                Shape::Member(Field("path"), Field("name")),
            ),
            ("call_expression macro_invocation", Shape::Call(First)),
            ("struct_expression", Shape::New(Field("name"))),
            ("type_cast_expression", Shape::Cast(Field("type"))),
            (
                "parenthesized_expression reference_expression unary_expression",
                Shape::Wrapper(Last),
            ),
            ("reference_type pointer_type dynamic_type abstract_type", Shape::Wrapper(Last)),
            (
                "block unsafe_block else_clause match_arm bracketed_type type_binding",
                Shape::Wrapper(Last),
            ),
            ("reference_pattern ref_pattern mut_pattern", Shape::Wrapper(Last)),
            (
                "generic_function match_pattern qualified_type expression_statement",
                Shape::Wrapper(First),
            ),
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
        ],
        this: &["self"],
        own_type: &["Self"],
        inherited: &[],
        matches_constants: true,
        containers: &["Some", "Ok"],
        expand: macros::expand,
        read_directive,
        lower,
        ..Syntax::new(|| tree_sitter_rust::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

fn read_directive<'a>(file: &mut Extraction<'a>, directive: Node<'a>) {
    match directive.kind() {
        "attribute_item" => {
            conditions::read_attribute(file, directive);
            let values = file.names_in(directive).filter(|word| word.before.ends_with('='));
            values.for_each(|word| file.refer_to_word(word, false));
        }
        "string_literal" | "raw_string_literal" => read_format(file, directive),
        "macro_definition" => conditions::read_macro(file, directive),
        "mod_item" => drop(modules::read_module(file, directive)),
        _ => {
            file.ignore(directive);
            directive
                .field("argument")
                .into_iter()
                .for_each(|tree| modules::read_use(file, tree, None, None));
        }
    }
}

/// `println!("{LIMIT:WIDTH$}")` uses two constants, but only the macro knows whether it formats.
fn read_format<'a>(file: &mut Extraction<'a>, string: Node<'a>) {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{\{|\\u\{|\{(?<name>\p{Lu}\w*)|[:.<^>](?<count>\p{Lu}\w*)\$").expect("valid")
    });
    let arguments = string.parent().unwrap_or(string);
    if !file.source[..arguments.start_byte()].trim_end().ends_with('!') {
        return;
    }
    for place in PLACE.captures_iter(file.text(string)) {
        if let Some(name) = place.name("name").or(place.name("count")) {
            let (start, end) =
                (string.start_byte() + name.start(), string.start_byte() + name.end());
            file.refer_to_word(Word::by_itself(&file.source[start..end], start), false);
        }
    }
}

fn lower<'a>(file: &mut Extraction<'a>, node: Node<'a>) -> Option<ExprId> {
    let (text, after) = (file.text(node), file.source.get(node.end_byte()..)?);
    let expression = match node.kind() {
        "self" | "crate" | "super" | "metavariable" if after.starts_with("::") => {
            return modules::path_keyword(file, node, None);
        }
        "identifier" | "scoped_identifier"
            if after.starts_with('!') && !after.starts_with("!=") =>
        {
            Expr::Macro(file.name(text.rsplit("::").next().filter(|_| !text.starts_with("std::"))?))
        }
        "identifier" if text == "None" => Expr::Nothing,
        "scoped_identifier" if text.ends_with("::super") => {
            Expr::ParentModule(file.lower(node.field("path")?))
        }
        "call_expression" => {
            let (callee, argument) = (file.text(First.of(node)?), Last.of(node)?.children().next());
            let is_named = |name: &&str| {
                callee
                    .strip_suffix(*name)
                    .is_some_and(|path| path.is_empty() || path.ends_with("::"))
            };
            match callee {
                "Some" | "Ok" => {
                    let content = file.lower(argument?);
                    Expr::Instance(file.container([content]))
                }
                "Err" | "panic" | "unreachable" | "todo" => Expr::Nothing,
                "format" => Expr::Instance(file.intern(Expr::Builtin)),
                _ if PASSING.iter().any(is_named) => return Some(file.lower(argument?)),
                _ if GUARDING.iter().any(is_named) => {
                    let constructor = file.lower(First.of(node)?);
                    Expr::Otherwise(file.intern(Expr::Call(constructor)), file.lower(argument?))
                }
                _ => return None,
            }
        }
        // `Poll` is seen through, as `ready!` does.
        "generic_type" if file.text(First.of(node)?) == "Poll" => {
            return Some(file.lower(Last.of(Last.of(node)?)?));
        }
        _ => return None,
    };
    Some(file.intern(expression))
}
