//! Asks Workgate which symbols have a name, where each is defined, and what refers to it.

use std::collections::{BTreeMap, BTreeSet};

use crate::harness::*;
use crate::{FileLine, SourcePosition};

/// A symbol in Workgate's index, with the references that Workgate lists for it.
pub struct IndexedSymbol {
    pub kind: String,
    /// Every line that one of the symbol's definitions spans.
    pub definition_lines: BTreeSet<FileLine>,
    pub references: BTreeMap<SourcePosition, Confidence>,
}

/// How sure Workgate is that a reference means the symbol that it is listed for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Confidence {
    Resolved,
    Possible,
}

/// Returns every symbol that has exactly this name.
pub fn symbols_named(server: &mut Server, name: &str) -> Vec<IndexedSymbol> {
    let results = search_exact_name(server, name);
    results.iter().map(|result| describe_symbol(server, result)).collect()
}

/// Returns the results of `code_search` that have exactly this name.
fn search_exact_name(server: &mut Server, name: &str) -> Vec<Value> {
    let mut results: Vec<Value> = Vec::new();
    let mut arguments = json!({ "query": name, "mode": "symbol" });

    // Exact matches come first, so the search can stop at a page that ends with another name.
    while results.last().is_none_or(|last| last["name"] == name) {
        let mut page = server.ok("code_search", arguments.clone());
        results.append(page["results"].as_array_mut().unwrap());
        arguments["cursor"] = page["nextCursor"].take();
        if arguments["cursor"].is_null() {
            break;
        }
    }

    results.retain(|result| result["name"] == name);
    results
}

/// Fetches the definitions and references of a search result. A symbol that `read_symbol` cannot
/// read gets none of either.
fn describe_symbol(server: &mut Server, result: &Value) -> IndexedSymbol {
    let kind = result["kind"].as_str().unwrap().to_owned();
    let selector = json!({
        "symbol": result["qualifiedName"],
        "path": result["path"],
        "line": result["startLine"],
    });

    let reply =
        server.call("read_symbol", with(selector.clone(), json!({ "context": "signature" })));
    if reply.is_error() {
        return IndexedSymbol {
            kind,
            definition_lines: BTreeSet::new(),
            references: BTreeMap::new(),
        };
    }

    IndexedSymbol {
        kind,
        definition_lines: definition_lines(result, &reply.data()),
        references: find_references(server, selector),
    }
}

/// Collects the lines of a search result, and of the other definitions that `read_symbol` gave.
fn definition_lines(result: &Value, read_symbol_data: &Value) -> BTreeSet<FileLine> {
    let path = result["path"].as_str().unwrap();
    let own_span = format!("{path}:{}-{}", result["startLine"], result["endLine"]);

    let mut lines = BTreeSet::from_iter(lines_of_span(&own_span));
    for other_span in read_symbol_data["alsoAt"].as_array().into_iter().flatten() {
        lines.extend(lines_of_span(other_span.as_str().unwrap()));
    }
    lines
}

/// Expands `PATH:START-END` into each of its lines.
fn lines_of_span(span: &str) -> Vec<FileLine> {
    let (path, range) = span.rsplit_once(':').unwrap();
    let (start, end) = range.split_once('-').unwrap();
    let start: u32 = start.parse().unwrap();
    let end: u32 = end.parse().unwrap();
    (start..=end).map(|line| (path.to_owned(), line)).collect()
}

fn find_references(server: &mut Server, selector: Value) -> BTreeMap<SourcePosition, Confidence> {
    let mut references = BTreeMap::new();
    for page in server.pages("find_references", with(selector, json!({ "maxResults": 1000 }))) {
        for reference in page.data()["references"].as_array().unwrap() {
            let position = SourcePosition {
                path: reference["path"].as_str().unwrap().to_owned(),
                line: reference["line"].as_u64().unwrap() as u32,
                column: reference["column"].as_u64().unwrap() as u32,
            };
            let confidence = if reference["confidence"] == "resolved" {
                Confidence::Resolved
            } else {
                Confidence::Possible
            };
            references.insert(position, confidence);
        }
    }
    references
}
