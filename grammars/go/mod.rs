//! Go. A module of ours is one of its packages: all the files of a folder.

use std::sync::OnceLock;

use crate::extract::Extraction;
use crate::layout::{folder_of, join};
use crate::syntax::Part::{Field, First, Last};
use crate::syntax::{Shape, Syntax};
use crate::tree::Node;
use crate::*;

pub static GO: Language = Language {
    name: "go",
    family: "go",
    extensions: &["go"],
    lookup: Lookup { is_structural: true, ..Lookup::LEXICAL },
    library: Library { opaque: &["any", "error"], ..Library::EMPTY },
    locate,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: &[
            ("identifier type_identifier field_identifier package_identifier", Shape::Name),
            ("selector_expression qualified_type", Shape::Member(First, Last)),
            ("call_expression", Shape::Call(Field("function"))),
            ("composite_literal", Shape::New(Field("type"))),
            ("type_assertion_expression type_conversion_expression", Shape::Cast(Field("type"))),
            ("parenthesized_expression unary_expression pointer_type", Shape::Wrapper(Last)),
            (
                "parameter_declaration type_elem type_constraint literal_element",
                Shape::Wrapper(Last),
            ),
            ("slice_expression", Shape::Wrapper(First)),
            ("index_expression", Shape::Content(First)),
            ("generic_type", Shape::Generic),
            ("interpreted_string_literal raw_string_literal int_literal", Shape::Literal),
            ("nil", Shape::Nothing),
            ("expression_list", Shape::Tuple),
            ("parameter_list", Shape::TupleType),
            ("slice_type array_type", Shape::ListType(Last)),
            ("map_type", Shape::MapType(Last)),
            ("function_type", Shape::FunctionType(Field("result"))),
        ],
        this: &[],
        inherited: &[],
        envelopes: &["type_declaration", "const_declaration", "var_declaration"],
        read_directive,
        lower,
        ..Syntax::new(|| tree_sitter_go::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

fn read_directive<'a>(file: &mut Extraction<'a>, directive: Node<'a>) {
    match directive.kind() {
        "keyed_element" => drop(read_key(file, directive)),
        "package_clause" => {
            let own_package = file.module(".");
            file.ignore(directive);
            file.import(directive, None, own_package);
        }
        _ => drop(read_import(file, directive)),
    }
}

fn read_import<'a>(file: &mut Extraction<'a>, import: Node<'a>) -> Option<()> {
    let path = file.text(import.field("path")?).trim_matches(['"', '`']);
    let is_version =
        |name: &&str| name.strip_prefix('v').is_some_and(|major| major.parse::<u32>().is_ok());
    let default = path.rsplit('/').find(|name| !is_version(name));
    let name = import.field("name").map(|name| file.text(name)).or(default);

    let package = file.module(path);
    file.ignore(import);
    file.import(import, name.filter(|name| *name != "."), package);
    Some(())
}

/// In a struct's literal a key is a field; in a map's it is a value like any other.
fn read_key<'a>(file: &mut Extraction<'a>, element: Node<'a>) -> Option<()> {
    let key = First.of(First.of(element)?)?;
    let built = match element.parent()?.parent()?.field("type") {
        Some(built) if file.shape(built) == Shape::MapType(Last) => return None,
        Some(built) => file.instance(built),
        None => file.intern(Expr::Unknown),
    };
    let field = file.member(built, file.text(key));
    file.ignore(key);
    file.refer(key.byte_range(), Usage::Reference, field);
    Some(())
}

fn lower<'a>(file: &mut Extraction<'a>, node: Node<'a>) -> Option<ExprId> {
    let argument = || First.of(node.field("arguments")?);
    match node.kind() {
        "expression_list" | "parameter_list" if node.children().count() == 1 => {
            Some(file.lower(First.of(node)?))
        }
        "call_expression" => match file.text(First.of(node)?) {
            "new" | "make" => Some(file.instance(argument()?)),
            "append" => Some(file.lower(argument()?)),
            _ => None,
        },
        _ => None,
    }
}

fn locate(from: &str, module: &str, layout: &dyn Layout) -> Vec<String> {
    let folder_in = |file: String| {
        let manifest = layout.manifest(&file)?;
        let name =
            manifest.lines().find_map(|line| line.strip_prefix("module"))?.trim().trim_matches('"');
        let rest =
            module.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        Some(join(folder_of(&file), rest))
    };
    let folders: Vec<_> = match module {
        "." => vec![folder_of(from).to_owned()],
        _ => layout.files_ending("go.mod").into_iter().filter_map(folder_in).collect(),
    };
    folders
        .iter()
        .flat_map(|folder| layout.files_in(folder))
        .filter(|file| file.ends_with(".go"))
        .collect()
}
