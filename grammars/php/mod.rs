//! Describes PHP. Its `use` statements name namespaces and not files.

use std::sync::OnceLock;

use crate::extract::Extractor;
use crate::layout::locate_nothing;
use crate::syntax::ChildSelector::{Field, First, Last};
use crate::syntax::{Shape, Syntax};
use crate::tree::Node;
use crate::{Expr, ExprId, Language, LookupRules, StandardLibrary};

pub static PHP: Language = Language {
    name: "php",
    family: "php",
    extensions: &["php"],
    lookup: LookupRules {
        has_namespaces: true,
        keeps_fields_apart: true,
        constructor: Some("__construct"),
        ..LookupRules::LEXICAL
    },
    library: StandardLibrary::EMPTY,
    locate: locate_nothing,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: SHAPES,
        this_keywords: &["$this"],
        own_type_keywords: &["self", "static"],
        super_keywords: &["parent"],
        hoists_locals: true,
        sigils: &['$'],
        read_directive,
        lower_special_case,
        ..Syntax::new(|| tree_sitter_php::LANGUAGE_PHP.into())
    },
    compiled: OnceLock::new(),
};

const SHAPES: &[(&str, Shape)] = &[
    ("name variable_name", Shape::Name),
    ("member_access_expression nullsafe_member_access_expression", Shape::Member(First, Last)),
    (
        "scoped_property_access_expression class_constant_access_expression",
        Shape::Member(First, Last),
    ),
    ("qualified_name", Shape::Member(First, Last)),
    (
        "member_call_expression nullsafe_member_call_expression",
        Shape::MemberCall(First, Field("name")),
    ),
    ("scoped_call_expression", Shape::MemberCall(First, Field("name"))),
    ("function_call_expression", Shape::Call(Field("function"))),
    ("object_creation_expression", Shape::New(First)),
    ("parenthesized_expression named_type optional_type clone_expression", Shape::Wrapper(Last)),
    ("string encapsed_string integer array_creation_expression", Shape::Literal),
    ("null", Shape::Nothing),
    ("conditional_expression", Shape::Either(&[Field("body"), Field("alternative")])),
    ("union_type intersection_type type_list", Shape::Either(&[])),
    ("arrow_function anonymous_function", Shape::Lambda),
];

/// Reads the name in a `namespace` statement, or a `use` statement.
fn read_directive<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>) {
    extractor.ignore(directive);
    if directive.kind() == "namespace_name" {
        read_namespace(extractor, directive);
    } else {
        read_use(extractor, directive);
    }
}

fn read_namespace<'a>(extractor: &mut Extractor<'a>, name: Node<'a>) {
    let text = extractor.text(name);
    extractor.facts.namespace = Some(extractor.intern_text(text));

    // Functions and constants fall back to the global namespace, as if it had been imported.
    let global = extractor.namespace_expr("");
    extractor.add_import(name, None, global);
}

/// Reads `use App\User`, or a group with a shared prefix such as `use App\{User, Auth\Token}`.
fn read_use<'a>(extractor: &mut Extractor<'a>, statement: Node<'a>) {
    let shared_prefix = statement.children().find(|child| child.kind() == "namespace_name");
    let shared_prefix = shared_prefix.map(|prefix| extractor.text(prefix));
    let group = statement.field("body").unwrap_or(statement);

    for clause in group.children().filter(|child| child.kind() == "namespace_use_clause") {
        let Some(path) = First.of(clause) else { continue };
        let own_prefix = extractor.text(path).rsplit_once('\\').map(|(prefix, _)| prefix);
        let prefixes: Vec<_> = shared_prefix.into_iter().chain(own_prefix).collect();
        let namespace = extractor.namespace_expr(prefixes.join("\\").trim_start_matches('\\'));

        let name = Last.of(path).unwrap_or(path);
        let target = extractor.member_expr(namespace, extractor.text(name));
        extractor.add_named_import(name, clause.field("alias"), target);
    }
}

/// Lowers the types that have no values, variables, and names with a namespace.
fn lower_special_case<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    match node.kind() {
        "primitive_type" if matches!(extractor.text(node), "void" | "null" | "never") => {
            Some(extractor.intern(Expr::Nothing))
        }
        // A variable is never looked up as a free name, so one that nothing binds is unknown.
        "variable_name" if extractor.text(node) != "$this" => {
            let value = extractor.lower_bound_name(node);
            Some(value.unwrap_or_else(|| extractor.intern(Expr::Unknown)))
        }
        "qualified_name" => lower_qualified_name(extractor, node),
        _ => None,
    }
}

/// Lowers a name such as `Auth\Token`. It is relative to the file's namespace unless it starts with
/// a backslash.
fn lower_qualified_name<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    let text = extractor.text(node);
    let (prefix, name) = text.rsplit_once('\\')?;
    let full_prefix = match extractor.facts.namespace {
        Some(own) if !text.starts_with('\\') => format!("{}\\{prefix}", extractor.facts.text(own)),
        _ => prefix.trim_start_matches('\\').to_owned(),
    };

    let namespace = extractor.namespace_expr(&full_prefix);
    Some(extractor.member_expr(namespace, name))
}
