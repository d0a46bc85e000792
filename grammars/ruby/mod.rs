//! Describes Ruby. All files share one top level, and any of them may continue a class or module.
//!
//! `@name`, `attr_reader :name`, `def name` and `def name=` of one class count as one symbol, since
//! a rename must change them together.

use std::sync::OnceLock;

use crate::extract::Extractor;
use crate::layout::{ProjectLayout, first_existing, folder_of, folders_above, join};
use crate::syntax::ChildSelector::{Field, First, Last};
use crate::syntax::{Shape, Syntax, is_capitalised};
use crate::tree::Node;
use crate::{
    Expr, ExprId, ImplicitMemberAccess, Language, LookupRules, OpenTypes, Shorthand, ShorthandForm,
    StandardLibrary, Usage,
};

pub static RUBY: Language = Language {
    name: "ruby",
    family: "ruby",
    extensions: &["rb", "rake", "gemspec", "ru"],
    lookup: LookupRules {
        implicit_member_access: ImplicitMemberAccess::Everywhere,
        has_namespaces: true,
        open_types: OpenTypes::All,
        prefers_later_bases: true,
        constructor: Some("initialize"),
        ..LookupRules::LEXICAL
    },
    library: StandardLibrary {
        visitor_methods: &["all?", "any?", "each", "find", "flat_map", "map", "reject", "select"],
        // A constant that the index cannot find may come from a module that a library mixes in.
        provides_name: |name| CORE_CLASSES.contains(&name),
        ..StandardLibrary::EMPTY
    },
    locate,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: SHAPES,
        this_keywords: &["self"],
        super_keywords: &[],
        definition_wrappers: &["argument_list", "call"],
        hoists_locals: true,
        sigils: &['@', ':'],
        read_directive,
        lower_special_case,
        ..Syntax::new(|| tree_sitter_ruby::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

const SHAPES: &[(&str, Shape)] = &[
    ("identifier constant hash_key_symbol", Shape::Name),
    ("scope_resolution", Shape::Member(Field("scope"), Field("name"))),
    ("call", Shape::MemberCall(Field("receiver"), Field("method"))),
    ("parenthesized_statements body_statement then else begin assignment", Shape::Wrapper(Last)),
    ("element_reference", Shape::Content(First)),
    ("string integer float simple_symbol regex range true false hash", Shape::Literal),
    ("nil return", Shape::Nothing),
    ("array", Shape::List),
    ("conditional if unless", Shape::Either(&[Field("consequence"), Field("alternative")])),
    ("operator_assignment", Shape::Either(&[Field("left"), Field("right")])),
    ("block do_block", Shape::Lambda),
];

const CORE_CLASSES: [&str; 14] = [
    "Array", "Dir", "ENV", "File", "Hash", "IO", "Integer", "JSON", "Kernel", "Process", "Regexp",
    "Set", "String", "Time",
];

/// These take symbols that name members of the class in which they stand.
const MEMBER_MACROS: [&str; 8] = [
    "alias_method",
    "module_function",
    "private",
    "private_class_method",
    "private_constant",
    "protected",
    "public",
    "public_class_method",
];

/// Finds the file for `require_relative`, whose path begins with a dot here, or for `require`. The
/// latter looks in the `lib` of each folder above, and then in any `lib` of the project.
fn locate(from: &str, module: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let file = format!("{}.rb", module.trim_end_matches(".rb"));
    if module.starts_with('.') {
        return first_existing([join(folder_of(from), &file)], layout);
    }

    let in_library = format!("lib/{file}");
    let nearby = folders_above(from).map(|folder| join(folder, &in_library));
    first_existing(nearby.chain(layout.files_ending(&in_library)), layout)
}

/// Reads a `require`, a variable of an object, a symbol, or the key in `load(path:)`.
fn read_directive<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>) {
    if directive.kind() == "call" {
        read_require(extractor, directive);
    } else if directive.kind() == "hash_key_symbol" {
        read_label(extractor, directive);
    } else if !extractor.is_ignored(directive)
        && let Some(target) = target_of(extractor, directive)
    {
        extractor.ignore(directive);
        extractor.add_reference(directive.byte_range(), Usage::Reference, target);
    }
}

/// Reads the key in `load(path:)`, whose value is a local or a call of that name.
fn read_label<'a>(extractor: &mut Extractor<'a>, key: Node<'a>) {
    extractor.ignore(key);
    if extractor.locals_named(key).is_none() {
        let method = lower_bare_call(extractor, key);
        let reference = extractor.add_reference(key.byte_range(), Usage::Call, method);
        reference.shorthand = Some(Shorthand::Value(ShorthandForm::Label));
    }
}

fn read_require<'a>(extractor: &mut Extractor<'a>, call: Node<'a>) -> Option<()> {
    let string = Last.of(call.field("arguments")?)?;
    let content = First.of(string).filter(|first| Some(*first) == Last.of(string))?;
    if content.kind() != "string_content" {
        return None;
    }

    let is_relative = extractor.text(call.field("method")?) == "require_relative";
    let prefix = if is_relative { "./" } else { "" };
    let module = extractor.module_expr(&format!("{prefix}{}", extractor.text(content)));

    // The import binds no name, so it gets one that no code can spell: the string with its quotes.
    extractor.add_import(call, Some(extractor.text(string)), module);
    Some(())
}

/// Returns what a variable of an object or a symbol may mean.
fn target_of<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    let parent = node.parent()?;
    let macro_name = parent.parent().and_then(|call| call.field("method"));
    let names_own_member =
        macro_name.is_some_and(|name| MEMBER_MACROS.contains(&extractor.text(name)));
    if node.kind().ends_with("_variable") || names_own_member {
        return Some(member_of_self(extractor, node));
    }

    // The key of a hash is data. Any other symbol may be sent to some object.
    let is_key = parent.kind() == "element_reference" || parent.field("key") == Some(node);
    if is_key || extractor.locals_named(node).is_some() {
        return None;
    }
    let unknown = extractor.intern(Expr::Unknown);
    Some(extractor.member_expr(unknown, extractor.text_without_sigil(node)))
}

/// Lowers calls, the variables of objects, and `::Name`.
fn lower_special_case<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    match node.kind() {
        "instance_variable" | "class_variable" => Some(member_of_self(extractor, node)),
        "identifier" if extractor.locals_named(node).is_none() => {
            Some(lower_bare_call(extractor, node))
        }
        "call" => lower_call(extractor, node),
        "scope_resolution" if node.field("scope").is_none() => {
            let top_level = extractor.namespace_expr("");
            Some(extractor.member_expr(top_level, extractor.text(node.field("name")?)))
        }
        "binary" if matches!(node.field("operator")?.kind(), "||" | "or") => {
            Some(extractor.any_of(node.children(), Extractor::lower))
        }
        _ => None,
    }
}

/// Lowers a call to its method, whose value is the call's result.
fn lower_call<'a>(extractor: &mut Extractor<'a>, call: Node<'a>) -> Option<ExprId> {
    let method = call.field("method")?;
    let Some(receiver) = call.field("receiver") else {
        return Some(lower_bare_call(extractor, method));
    };

    match extractor.text(method) {
        "new" => Some(extractor.instance_of(receiver)),
        "class" | "clone" | "dup" | "freeze" | "tap" => Some(extractor.lower(receiver)),
        _ => extractor.lower_member_access(Some(receiver), method),
    }
}

/// Lowers a method that has no receiver. Unlike a constant, it is not looked for in outer classes.
fn lower_bare_call<'a>(extractor: &mut Extractor<'a>, method: Node<'a>) -> ExprId {
    let (name, offset) = (extractor.text(method), method.start_byte());
    if is_capitalised(name) || extractor.this_symbol_at(offset).is_none() {
        return extractor.free_name(name, offset);
    }
    if name == "new" {
        let own_type = extractor.own_type_at(offset);
        return extractor.intern(Expr::Instance(own_type));
    }

    let member = member_of_self(extractor, method);
    let name = extractor.intern_text(name);
    let top_level_method = extractor.intern(Expr::Name(name, None));
    extractor.intern(Expr::Fallback(member, top_level_method))
}

fn member_of_self<'a>(extractor: &mut Extractor<'a>, name: Node<'a>) -> ExprId {
    let own_type = extractor.own_type_at(name.start_byte());
    let object = extractor.intern(Expr::Instance(own_type));
    extractor.member_expr(object, extractor.text_without_sigil(name))
}
