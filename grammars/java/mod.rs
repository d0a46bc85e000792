//! Java.

use std::sync::OnceLock;

use crate::extract::Extraction;
use crate::layout::nowhere;
use crate::syntax::Part::{Field, First, Last};
use crate::syntax::{Shape, Syntax, is_a_class_name, is_capitalised};
use crate::tree::Node;
use crate::*;

pub static JAVA: Language = Language {
    name: "java",
    family: "java",
    extensions: &["java"],
    lookup: Lookup {
        own_members: OwnMembers::Everywhere,
        has_namespaces: true,
        keeps_fields_apart: true,
        ..Lookup::LEXICAL
    },
    library: Library {
        keeps: &["filter", "findFirst", "iterator", "sorted", "stream", "toList", "values"],
        unwraps: &["get", "getOrDefault", "next", "orElse", "orElseThrow", "peek", "poll", "pop"],
        visits: &["allMatch", "anyMatch", "filter", "flatMap", "forEach", "ifPresent", "map"],
        // Any other is a package, or a member that an anonymous class or a library hands down.
        provides: |name| name == "java" || is_a_class_name(name),
        ..Library::EMPTY
    },
    locate: nowhere,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: &[
            ("identifier type_identifier", Shape::Name),
            ("field_access scoped_type_identifier method_reference", Shape::Member(First, Last)),
            ("method_invocation", Shape::MemberCall(Field("object"), Field("name"))),
            ("object_creation_expression", Shape::New(Field("type"))),
            ("cast_expression", Shape::Cast(Field("type"))),
            ("parenthesized_expression wildcard annotated_type", Shape::Wrapper(Last)),
            ("array_access", Shape::Content(First)),
            ("generic_type", Shape::Generic),
            ("string_literal decimal_integer_literal class_literal", Shape::Literal),
            ("integral_type floating_point_type boolean_type", Shape::BuiltinType),
            ("null_literal void_type", Shape::Nothing),
            ("array_type", Shape::ListType(Field("element"))),
            ("ternary_expression", Shape::Either(&[Field("consequence"), Field("alternative")])),
            ("type_bound catch_type", Shape::Either(&[])),
            ("lambda_expression", Shape::Lambda),
            ("element_value_pair", Shape::Pair(First, Last)),
        ],
        read_directive,
        ..Syntax::new(|| tree_sitter_java::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

fn read_directive<'a>(file: &mut Extraction<'a>, statement: Node<'a>) {
    let Some(path) = statement.children().find(|child| child.kind().ends_with("identifier")) else {
        return;
    };
    file.ignore(statement);
    if statement.kind() == "package_declaration" {
        file.facts.namespace = Some(file.name(file.text(path)));
        return;
    }
    let target = follow(file, path);
    let is_wildcard = statement.children().any(|child| child.kind() == "asterisk");
    file.import(statement, file.text(path).rsplit('.').next().filter(|_| !is_wildcard), target);
}

/// By convention a package's names are in lower case, and the first capital begins a class.
fn follow<'a>(file: &mut Extraction<'a>, path: Node<'a>) -> ExprId {
    let parts = path.field("scope").zip(path.field("name"));
    match parts.filter(|_| file.text(path).split('.').any(is_capitalised)) {
        Some((scope, name)) => {
            let scope = follow(file, scope);
            let target = file.member(scope, file.text(name));
            file.refer(name.byte_range(), Usage::Import, target);
            target
        }
        None => file.namespace(file.text(path)),
    }
}
