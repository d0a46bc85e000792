//! `import`, `export` and `require`.

use crate::extract::Extraction;
use crate::syntax::Part;
use crate::tree::Node;
use crate::{Expr, ExprId};

pub fn read<'a>(file: &mut Extraction<'a>, statement: Node<'a>) {
    let field = |name| statement.field(name);
    match statement.kind() {
        "default" => {
            statement.following().take(1).for_each(|value| export_default(file, statement, value))
        }
        "assignment_expression" => {
            field("right").into_iter().for_each(|value| export_default(file, statement, value))
        }
        "variable_declarator" => {
            if let Some(from) = field("value").and_then(|call| required(file, call)) {
                file.ignore(statement);
                read_clause(file, statement, from);
            }
        }
        _ => {
            let from = match field("source") {
                Some(source) => module_named(file, source),
                None => {
                    let own =
                        file.module_at(statement.start_byte()).map_or(Expr::OwnFile, Expr::Symbol);
                    file.intern(own)
                }
            };
            if statement.kind() == "export_statement" && statement.children().count() == 1 {
                file.import(statement, None, from);
            }
            file.ignore(statement);
            read_clause(file, statement, from);
        }
    }
}

/// What `require(…)` gives: the module, or what that puts in its own place.
pub fn required<'a>(file: &mut Extraction<'a>, call: Node<'a>) -> Option<ExprId> {
    let source =
        Part::First.of(call.field("arguments")?).filter(|source| source.kind() == "string")?;
    let module = module_named(file, source);
    let replacement = file.member(module, "default");
    Some(file.intern(Expr::Either(replacement, module)))
}

fn module_named<'a>(file: &mut Extraction<'a>, source: Node<'a>) -> ExprId {
    file.module(file.text(source).trim_matches(['"', '\'', '`']))
}

fn read_clause<'a>(file: &mut Extraction<'a>, clause: Node<'a>, from: ExprId) {
    for item in clause.children() {
        let field = |name| item.field(name);
        let (name, alias) = match (item.kind(), field("name").or(field("key"))) {
            ("import_specifier" | "export_specifier", Some(name)) => (name, field("alias")),
            ("pair_pattern", Some(name)) => (name, field("value")),
            ("shorthand_property_identifier_pattern", _) => (item, None),
            ("identifier", _) if clause.kind() == "import_clause" => {
                let default = file.member(from, "default");
                file.import_named(item, None, default);
                continue;
            }
            ("identifier", _) => {
                file.import(item, Some(file.text(item)), from);
                continue;
            }
            ("call_expression", _) => continue,
            _ => {
                read_clause(file, item, from);
                continue;
            }
        };
        let target = file.member(from, file.text(name));
        file.import_named(name, alias, target);
    }
}

fn export_default<'a>(file: &mut Extraction<'a>, at: Node<'a>, exported: Node<'a>) {
    let target = match exported.field("name") {
        Some(name) => file.free_name(file.text(name), at.start_byte()),
        None => file.lower(exported),
    };
    if file.facts.expression(target) != Expr::Unknown {
        file.import(at, Some("default"), target);
    }
}
