//! C and C++. A header is read as C++, which takes in most of C.

mod macros;

use std::sync::OnceLock;

use crate::extract::Extraction;
use crate::layout::{first_file, folders_above, join};
use crate::syntax::Part::{Field, First, Last};
use crate::syntax::{Shape, Syntax, is_capitalised};
use crate::tree::Node;
use crate::*;

pub static C: Language =
    dialect("c", &["c"], || tree_sitter_c::LANGUAGE.into(), &[include_str!("c.scm")]);
pub static CPP: Language = dialect(
    "cpp",
    &["h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"],
    || tree_sitter_cpp::LANGUAGE.into(),
    &[include_str!("c.scm"), include_str!("cpp.scm")],
);

const SHAPES: &[(&str, Shape)] = &[
    ("identifier type_identifier field_identifier namespace_identifier", Shape::Name),
    ("field_expression", Shape::Member(Field("argument"), Field("field"))),
    ("qualified_identifier", Shape::Member(Field("scope"), Field("name"))),
    ("call_expression", Shape::Call(Field("function"))),
    ("new_expression compound_literal_expression", Shape::New(Field("type"))),
    ("cast_expression", Shape::Cast(Field("type"))),
    ("parenthesized_expression pointer_expression reference_declarator", Shape::Wrapper(Last)),
    ("pointer_declarator array_declarator", Shape::Wrapper(Field("declarator"))),
    ("type_descriptor", Shape::Wrapper(Field("type"))),
    ("struct_specifier union_specifier enum_specifier", Shape::Wrapper(Field("name"))),
    // An array's type is taken to be its element's, as a pointer's is.
    ("subscript_expression", Shape::Wrapper(Field("argument"))),
    ("template_type template_function template_method", Shape::Generic),
    ("string_literal number_literal", Shape::Literal),
    ("primitive_type sized_type_specifier", Shape::BuiltinType),
    ("null", Shape::Nothing),
    ("conditional_expression", Shape::Either(&[Field("consequence"), Field("alternative")])),
    ("field_designator", Shape::Pair(First, Last)),
    ("lambda_expression", Shape::Lambda),
];

const fn dialect(
    name: &'static str,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
    query_parts: &'static [&'static str],
) -> Language {
    Language {
        name,
        family: "c",
        extensions,
        lookup: Lookup { own_members: OwnMembers::Everywhere, is_linked: true, ..Lookup::LEXICAL },
        library: Library {
            pointers: &["unique_ptr", "shared_ptr", "optional"],
            copies: &["get", "value"],
            unwraps: &["at", "back", "front", "top"],
            ..Library::EMPTY
        },
        locate,
        syntax: Syntax {
            query_parts,
            shapes: SHAPES,
            inherited: &[],
            envelopes: &["template_declaration", "type_definition"],
            expand: macros::expand,
            read_directive,
            lower,
            ..Syntax::new(grammar)
        },
        compiled: OnceLock::new(),
    }
}

fn read_directive<'a>(file: &mut Extraction<'a>, statement: Node<'a>) {
    let Some(named) = First.of(statement) else { return };
    match statement.kind() {
        "preproc_include" => {
            let header = file.module(file.text(named).trim_matches(['"', '<', '>']));
            file.import(statement, None, header);
        }
        // A macro's body is one token to the grammar.
        "preproc_def" | "preproc_function_def" | "preproc_call" => read_macro_body(file, statement),
        _ => {
            let target = file.lower(named);
            let is_namespace = file.text(statement).contains("namespace ");
            file.import(
                statement,
                file.text(named).rsplit("::").next().filter(|_| !is_namespace),
                target,
            );
        }
    }
}

fn read_macro_body<'a>(file: &mut Extraction<'a>, definition: Node<'a>) {
    let Some(body) = definition.field("value").or(definition.field("argument")) else { return };
    let parameters = definition.field("parameters").into_iter().flat_map(Node::children);
    let parameters: Vec<_> = parameters.map(|name| file.text(name)).collect();
    for word in file.names_in(body).filter(|word| !parameters.contains(&word.name)) {
        // Another name may be one that the macro declares, pastes, or finds where it is used.
        let is_pasted = word.before.ends_with('#') || word.after.trim_start().starts_with('#');
        file.refer_to_word(word, (word.is_called() || is_capitalised(word.name)) && !is_pasted);
    }
}

fn lower<'a>(file: &mut Extraction<'a>, node: Node<'a>) -> Option<ExprId> {
    let callee = node.field("function").filter(|_| node.kind() == "call_expression")?;
    let (name, _) = file.text(callee).split_once('<')?;
    let gives_its_argument =
        name.ends_with("_cast") || name.ends_with("make_unique") || name.ends_with("make_shared");
    let template =
        callee.field("name").filter(|name| name.kind() == "template_function").unwrap_or(callee);
    let argument = First.of(template.field("arguments").filter(|_| gives_its_argument)?)?;
    Some(file.instance(argument))
}

/// The build's include paths are unknown, so a header elsewhere counts if it is the only one.
fn locate(from: &str, header: &str, layout: &dyn Layout) -> Vec<String> {
    let only =
        Some(layout.files_ending(header)).filter(|found| found.len() == 1).unwrap_or_default();
    let near = folders_above(from)
        .flat_map(|folder| [join(folder, header), join(folder, &format!("include/{header}"))]);
    first_file(near.chain(only), layout)
}
