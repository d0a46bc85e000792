//! Reads `import`, `export` and `require`.
//!
//! An export that gives something a name, as `export { a as b }` and `export default a` do, is
//! recorded as an import of that name. Other files then find it among the names of this file.

use crate::extract::Extractor;
use crate::syntax::ChildSelector::First;
use crate::tree::Node;
use crate::{Expr, ExprId};

/// Reads a node that imports or exports something.
pub fn read_directive<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>) {
    match directive.kind() {
        // This is the keyword in `export default value`.
        "default" => {
            if let Some(value) = directive.following_siblings().next() {
                export_default(extractor, directive, value);
            }
        }
        // This is `module.exports = value`.
        "assignment_expression" => {
            if let Some(value) = directive.field("right") {
                export_default(extractor, directive, value);
            }
        }
        // This is `const names = require("module")`.
        "variable_declarator" => {
            if let Some(call) = directive.field("value")
                && let Some(module) = lower_require(extractor, call)
            {
                extractor.ignore(directive);
                import_names(extractor, directive, module);
            }
        }
        _ => read_import_or_export(extractor, directive),
    }
}

/// Whether a definition is that of a function or a variable directly at the top level.
pub fn lacks_export(definition: Node<'_>) -> bool {
    let statement = match definition.kind() {
        "function_declaration" => Some(definition),
        "variable_declarator" => definition.parent(),
        _ => None,
    };
    statement.and_then(Node::parent).is_some_and(|outer| outer.kind() == "program")
}

/// Lowers `require("module")` or `import("module")`. The result is either the module, or the value
/// that the module has put in its own place by assigning to `module.exports`.
pub fn lower_require<'a>(extractor: &mut Extractor<'a>, call: Node<'a>) -> Option<ExprId> {
    let specifier = First.of(call.field("arguments")?)?;
    if specifier.kind() != "string" {
        return None;
    }

    let module = module_named_by(extractor, specifier);
    let replacement = extractor.member_expr(module, "default");
    Some(extractor.intern(Expr::Either(replacement, module)))
}

fn read_import_or_export<'a>(extractor: &mut Extractor<'a>, statement: Node<'a>) {
    // Without `from`, as in `export { a as b }`, the names are those of the enclosing module.
    let module = match statement.field("source") {
        Some(specifier) => module_named_by(extractor, specifier),
        None => extractor.own_module_at(statement.start_byte()),
    };

    // `export * from "module"` has no child but the string.
    if statement.kind() == "export_statement" && statement.children().count() == 1 {
        extractor.add_import(statement, None, module);
    }

    extractor.ignore(statement);
    import_names(extractor, statement, module);
}

fn module_named_by<'a>(extractor: &mut Extractor<'a>, string: Node<'a>) -> ExprId {
    let specifier = extractor.text(string).trim_matches(['"', '\'', '`']);
    extractor.module_expr(specifier)
}

/// Records an import from `module` for each name that is bound anywhere inside `clause`.
fn import_names<'a>(extractor: &mut Extractor<'a>, clause: Node<'a>, module: ExprId) {
    for item in clause.children() {
        match (item.kind(), item.field("name").or(item.field("key"))) {
            // `import { name as alias }`
            ("import_specifier" | "export_specifier", Some(name)) => {
                import_member(extractor, module, name, item.field("alias"));
            }
            // `const { name: alias } = require(…)`
            ("pair_pattern", Some(name)) => {
                import_member(extractor, module, name, item.field("value"));
            }
            // `const { name } = require(…)`
            ("shorthand_property_identifier_pattern", _) => {
                import_member(extractor, module, item, None);
            }
            // `import name from …`
            ("identifier", _) if clause.kind() == "import_clause" => {
                let default_export = extractor.member_expr(module, "default");
                extractor.add_named_import(item, None, default_export);
            }
            // `import * as name from …` and `const name = require(…)`
            ("identifier", _) => extractor.add_import(item, Some(extractor.text(item)), module),
            // The call of `require` itself binds nothing.
            ("call_expression", _) => {}
            _ => import_names(extractor, item, module),
        }
    }
}

fn import_member<'a>(
    extractor: &mut Extractor<'a>,
    module: ExprId,
    name: Node<'a>,
    alias: Option<Node<'a>>,
) {
    let target = extractor.member_expr(module, extractor.text(name));
    extractor.add_named_import(name, alias, target);
}

/// Binds the name `default` to an exported value, unless nothing is known of that value.
fn export_default<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>, value: Node<'a>) {
    let target = match value.field("name") {
        // `export default class User {}` exports the symbol that it defines.
        Some(name) => extractor.free_name(extractor.text(name), directive.start_byte()),
        None => extractor.lower(value),
    };
    if extractor.facts.expression(target) != Expr::Unknown {
        extractor.add_import(directive, Some("default"), target);
    }
}
