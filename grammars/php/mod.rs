//! PHP.

use std::sync::OnceLock;

use crate::extract::Extraction;
use crate::layout::nowhere;
use crate::syntax::Part::{Field, First, Last};
use crate::syntax::{Shape, Syntax};
use crate::tree::Node;
use crate::*;

pub static PHP: Language = Language {
    name: "php",
    family: "php",
    extensions: &["php"],
    lookup: Lookup {
        has_namespaces: true,
        keeps_fields_apart: true,
        constructor: Some("__construct"),
        ..Lookup::LEXICAL
    },
    library: Library::EMPTY,
    locate: nowhere,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: &[
            ("name variable_name", Shape::Name),
            (
                "member_access_expression nullsafe_member_access_expression",
                Shape::Member(First, Last),
            ),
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
            (
                "parenthesized_expression named_type optional_type clone_expression",
                Shape::Wrapper(Last),
            ),
            ("string encapsed_string integer array_creation_expression", Shape::Literal),
            ("null", Shape::Nothing),
            ("conditional_expression", Shape::Either(&[Field("body"), Field("alternative")])),
            ("union_type intersection_type type_list", Shape::Either(&[])),
            ("arrow_function anonymous_function", Shape::Lambda),
        ],
        this: &["$this"],
        own_type: &["self", "static"],
        inherited: &["parent"],
        hoists: true,
        sigil: "$",
        read_directive,
        lower,
        ..Syntax::new(|| tree_sitter_php::LANGUAGE_PHP.into())
    },
    compiled: OnceLock::new(),
};

fn read_directive<'a>(file: &mut Extraction<'a>, statement: Node<'a>) {
    file.ignore(statement);
    if statement.kind() == "namespace_name" {
        file.facts.namespace = Some(file.name(file.text(statement)));
        // Functions and constants fall back to the global namespace.
        let global = file.namespace("");
        return file.import(statement, None, global);
    }

    let shared = statement
        .children()
        .find(|child| child.kind() == "namespace_name")
        .map(|name| file.text(name));
    let group = statement.field("body").unwrap_or(statement);
    for clause in group.children().filter(|child| child.kind() == "namespace_use_clause") {
        let Some(path) = First.of(clause) else { continue };
        let own = file.text(path).rsplit_once('\\').map(|(namespace, _)| namespace);
        let spelling = shared.into_iter().chain(own).collect::<Vec<_>>().join("\\");

        let (namespace, name) =
            (file.namespace(spelling.trim_start_matches('\\')), Last.of(path).unwrap_or(path));
        let target = file.member(namespace, file.text(name));
        file.import_named(name, clause.field("alias"), target);
    }
}

fn lower<'a>(file: &mut Extraction<'a>, node: Node<'a>) -> Option<ExprId> {
    match node.kind() {
        "primitive_type" if ["void", "null", "never"].contains(&file.text(node)) => {
            Some(file.intern(Expr::Nothing))
        }
        "variable_name" if file.text(node) != "$this" => {
            file.bound_name(node).or_else(|| Some(file.intern(Expr::Unknown)))
        }
        "qualified_name" => {
            let (path, name) = file.text(node).rsplit_once('\\')?;
            let own = file.facts.namespace.filter(|_| !file.text(node).starts_with('\\'));
            let spelling = match own {
                Some(own) => format!("{}\\{path}", file.facts.text(own)),
                None => path.trim_start_matches('\\').to_owned(),
            };
            let namespace = file.namespace(&spelling);
            Some(file.member(namespace, name))
        }
        _ => None,
    }
}
