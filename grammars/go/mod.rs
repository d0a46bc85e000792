//! Describes Go. What this crate calls a module is a Go package: all the files of one folder.

mod constraints;
mod moves;

use std::sync::OnceLock;

use crate::extract::Extractor;
use crate::layout::{folder_of, join};
use crate::syntax::ChildSelector::{Field, First, Last};
use crate::syntax::{PreprocessedSource, Shape, Syntax};
use crate::tree::Node;
use crate::{Expr, ExprId, Language, LookupRules, ProjectLayout, StandardLibrary, Usage};

pub static GO: Language = Language {
    name: "go",
    family: "go",
    extensions: &["go"],
    lookup: LookupRules {
        is_structural: true,
        has_implicit_interfaces: true,
        ..LookupRules::LEXICAL
    },
    library: StandardLibrary { opaque_types: &["any", "error"], ..StandardLibrary::EMPTY },
    locate,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: SHAPES,
        this_keywords: &[],
        super_keywords: &[],
        definition_wrappers: &["type_declaration", "const_declaration", "var_declaration"],
        read_directive,
        preprocess,
        lower_special_case,
        find_stale_imports: Some(moves::find_stale_imports),
        ..Syntax::new(|| tree_sitter_go::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

const SHAPES: &[(&str, Shape)] = &[
    ("identifier type_identifier field_identifier package_identifier", Shape::Name),
    ("selector_expression qualified_type", Shape::Member(First, Last)),
    ("call_expression", Shape::Call(Field("function"))),
    ("composite_literal", Shape::New(Field("type"))),
    ("type_assertion_expression type_conversion_expression", Shape::Cast(Field("type"))),
    ("parenthesized_expression unary_expression pointer_type", Shape::Wrapper(Last)),
    ("parameter_declaration type_elem type_constraint literal_element", Shape::Wrapper(Last)),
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
];

/// The starts of the types that are not written as a name.
const TYPE_STARTS: [&str; 7] = ["[", "map[", "chan ", "<-chan", "func(", "struct", "interface"];

/// Since Go 1.26, `new` also takes a value, where the grammar allows only a type. Under another
/// name, such a call is parsed like any other.
fn preprocess(source: &str) -> Option<PreprocessedSource> {
    let mut preprocessed = None;
    for (offset, call) in source.match_indices("new(") {
        let argument = source[offset + call.len()..].split(')').next().unwrap_or_default();
        let is_name = |letter: char| letter.is_alphanumeric() || "_.".contains(letter);
        let pointee = argument.trim_start_matches('*');
        let is_type = TYPE_STARTS.iter().any(|start| pointee.starts_with(start))
            || (pointee.chars().all(is_name) && !pointee.starts_with(char::is_numeric));
        if !is_type {
            let copy = preprocessed.get_or_insert_with(|| PreprocessedSource::unchanged(source));
            copy.text[offset] = b'N';
        }
    }
    preprocessed
}

/// Reads a `package` clause, an import, or a key in a composite literal.
fn read_directive<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>) {
    match directive.kind() {
        "keyed_element" => read_key(extractor, directive),
        "package_clause" => {
            if constraints::excludes_file(&extractor.source[..directive.start_byte()]) {
                let never = extractor.intern(Expr::Nothing);
                extractor.conditional_ranges.push((0..extractor.source.len(), never));
            }

            // A file sees all names of its own package, as if it had imported them.
            let own_package = extractor.module_expr(".");
            extractor.ignore(directive);
            extractor.add_import(directive, None, own_package);
        }
        _ => read_import(extractor, directive),
    }
}

fn read_import<'a>(extractor: &mut Extractor<'a>, import: Node<'a>) {
    let Some(path) = import.field("path") else { return };
    let path = extractor.text(path).trim_matches(['"', '`']);
    let name = match import.field("name").map(|alias| extractor.text(alias)) {
        Some(alias) => Some(alias),
        None => usual_name(path),
    };

    let package = extractor.module_expr(path);
    extractor.ignore(import);
    // The name `.` imports all names of the package.
    extractor.add_import(import, name.filter(|name| *name != "."), package);
}

/// Returns the name that a package has by convention, such as `store` for `example.com/store/v2`.
fn usual_name(import_path: &str) -> Option<&str> {
    import_path.rsplit('/').find(|component| !is_major_version(component))
}

fn is_major_version(component: &str) -> bool {
    component.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Records the key in `User{Name: …}` as a reference to a field. In the literal of a map, a key is
/// a value like any other, and is left to the walk for references.
fn read_key<'a>(extractor: &mut Extractor<'a>, element: Node<'a>) {
    let Some(key) = First.of(element).and_then(|wrapper| First.of(wrapper)) else { return };
    let Some(literal) = element.parent().and_then(Node::parent) else { return };
    let object = match literal.field("type") {
        Some(literal_type) if extractor.shape(literal_type) == Shape::MapType(Last) => return,
        Some(literal_type) => extractor.instance_of(literal_type),
        // A literal inside another literal may leave out its type.
        None => extractor.intern(Expr::Unknown),
    };

    let field = extractor.member_expr(object, extractor.text(key));
    extractor.ignore(key);
    extractor.add_reference(key.byte_range(), Usage::Reference, field);
}

/// Lowers lists of one item, and the calls of built-in functions whose result is known.
fn lower_special_case<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    let first_argument = || First.of(node.field("arguments")?);
    match node.kind() {
        // A list of one value or of one result is not a tuple.
        "expression_list" | "parameter_list" if node.children().count() == 1 => {
            Some(extractor.lower(First.of(node)?))
        }
        "call_expression" => match extractor.text(First.of(node)?) {
            "new" | "make" => Some(extractor.instance_of(first_argument()?)),
            "append" => Some(extractor.lower(first_argument()?)),
            _ => None,
        },
        _ => None,
    }
}

/// Returns the files of the package with an import path. The path `.` means the package of `from`.
fn locate(from: &str, import_path: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let folders: Vec<String> = if import_path == "." {
        vec![folder_of(from).to_owned()]
    } else {
        let manifests = layout.files_ending("go.mod");
        manifests.iter().filter_map(|path| package_folder(path, import_path, layout)).collect()
    };

    let files = folders.iter().flat_map(|folder| layout.files_in(folder));
    files.filter(|file| file.ends_with(".go")).collect()
}

/// Returns the folder of a package, if its import path lies in the Go module of this `go.mod`.
fn package_folder(
    manifest_path: &str,
    import_path: &str,
    layout: &dyn ProjectLayout,
) -> Option<String> {
    let subpath = import_path.strip_prefix(&module_path(manifest_path, layout)?)?;
    let is_inside = subpath.is_empty() || subpath.starts_with('/');
    is_inside.then(|| join(folder_of(manifest_path), subpath))
}

/// Returns the import path with which all packages of a `go.mod` begin.
fn module_path(manifest_path: &str, layout: &dyn ProjectLayout) -> Option<String> {
    let manifest = layout.manifest(manifest_path)?;
    let module_line = manifest.lines().find_map(|line| line.strip_prefix("module"))?;
    Some(module_line.split_whitespace().next()?.trim_matches('"').to_owned())
}
