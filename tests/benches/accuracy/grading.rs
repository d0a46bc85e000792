//! Compares Workgate's references with the type checker's answers. It prints a row of a Markdown
//! table for each corpus, and writes each faulty call site to `target/accuracy-CORPUS.txt`.

use std::collections::BTreeMap;

use crate::call_sites::CheckedCall;
use crate::harness::*;
use crate::symbols::{Confidence, IndexedSymbol, symbols_named};
use crate::{SourcePosition, read_source};

/// The counts behind one row of the table.
#[derive(Default)]
struct Scores {
    /// How many references Workgate lists as `resolved`.
    resolved: usize,
    /// How many of the `resolved` references the checker agrees with.
    resolved_correctly: usize,
    /// The recall for every kind of symbol except methods and fields.
    functions: Recall,
    /// The recall for methods and fields.
    methods: Recall,
}

/// How many of the checker's calls Workgate finds.
#[derive(Default)]
struct Recall {
    /// The calls that the checker binds to a symbol in Workgate's index.
    calls: usize,
    /// The calls that Workgate lists for that symbol as `resolved`.
    resolved: usize,
    /// The calls that Workgate lists for that symbol at all, as `resolved` or as `possible`.
    listed: usize,
}

pub fn print_header() {
    println!(
        "| corpus | `resolved` is right | it finds, functions | it finds, methods | \
         with `possible` |"
    );
    println!("|---|---|---|---|---|");
}

/// Grades Workgate on these calls, prints the corpus's row, and writes the report of faults.
pub fn grade(
    project: &Project,
    server: &mut Server,
    calls: &BTreeMap<SourcePosition, CheckedCall>,
    corpus: &str,
) {
    let mut calls_by_name = BTreeMap::<&str, Vec<(&SourcePosition, &CheckedCall)>>::new();
    for (position, call) in calls {
        calls_by_name.entry(&call.name).or_default().push((position, call));
    }

    let mut scores = Scores::default();
    let mut report = String::new();
    for (name, calls) in calls_by_name {
        let symbols = symbols_named(server, name);
        for (position, call) in calls {
            if !scores.count_precision(&symbols, position, call) {
                report.push_str(&report_line(project, "wrong", position, call));
            }

            for symbol in symbols.iter().filter(|symbol| is_target_of(symbol, call)) {
                let confidence = symbol.references.get(position).copied();
                scores.recall_for(symbol).count(confidence);
                let fault = match confidence {
                    None => "missed",
                    Some(Confidence::Possible) => "possible",
                    Some(Confidence::Resolved) => continue,
                };
                report.push_str(&report_line(project, fault, position, call));
            }
        }
    }

    scores.print_row(corpus);
    let report_file = repository_file("target").join(format!("accuracy-{corpus}.txt"));
    std::fs::write(report_file, report).unwrap();
}

impl Scores {
    /// Counts the symbols that Workgate resolves a call to. Returns whether the checker agrees with
    /// all of them.
    fn count_precision(
        &mut self,
        symbols: &[IndexedSymbol],
        position: &SourcePosition,
        call: &CheckedCall,
    ) -> bool {
        let mut are_all_correct = true;
        for symbol in symbols {
            if symbol.references.get(position) != Some(&Confidence::Resolved) {
                continue;
            }
            self.resolved += 1;
            if is_target_of(symbol, call) {
                self.resolved_correctly += 1;
            } else {
                are_all_correct = false;
            }
        }
        are_all_correct
    }

    fn recall_for(&mut self, symbol: &IndexedSymbol) -> &mut Recall {
        match symbol.kind.as_str() {
            "method" | "field" => &mut self.methods,
            _ => &mut self.functions,
        }
    }

    fn print_row(&self, corpus: &str) {
        let Self { functions, methods, .. } = self;
        println!(
            "| {corpus} | {} | {} | {} | {} |",
            format_share(self.resolved_correctly, self.resolved),
            format_share(functions.resolved, functions.calls),
            format_share(methods.resolved, methods.calls),
            format_share(functions.listed + methods.listed, functions.calls + methods.calls)
        );
    }
}

impl Recall {
    /// Counts one call, given the confidence with which Workgate lists it, if it does.
    fn count(&mut self, confidence: Option<Confidence>) {
        self.calls += 1;
        if confidence.is_some() {
            self.listed += 1;
        }
        if confidence == Some(Confidence::Resolved) {
            self.resolved += 1;
        }
    }
}

/// Whether the checker binds the call to this symbol.
fn is_target_of(symbol: &IndexedSymbol, call: &CheckedCall) -> bool {
    call.definitions.iter().any(|definition| symbol.definition_lines.contains(definition))
}

/// Describes a fault, with the call's line of source and the checker's definitions.
fn report_line(
    project: &Project,
    fault: &str,
    position: &SourcePosition,
    call: &CheckedCall,
) -> String {
    let source = read_source(project, &position.path);
    let line_text = source.lines().nth(position.line as usize - 1).unwrap().trim();
    format!(
        "{fault} {} {}:{} {line_text} => {:?}\n",
        call.name, position.path, position.line, call.definitions
    )
}

fn format_share(part: usize, whole: usize) -> String {
    format!("{:.1} % of {whole}", 100.0 * part as f64 / whole as f64)
}
