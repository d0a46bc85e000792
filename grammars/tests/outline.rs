//! Checks the symbols that are extracted from each language's fixture against a snapshot, and how
//! broken code is handled.

#![expect(clippy::unwrap_used, reason = "a test")]

use std::fmt::Write;

use workgate_grammars::{LANGUAGES, language_of};

/// Lists the symbols of each file in a fixture, where a line `--- PATH` starts a file.
fn outline(fixture: &str) -> String {
    // Markers such as `[>name]` are for the tests of references, and are no part of the source.
    let markers = regex::Regex::new(r"\[[=>?]\w+\]").unwrap();

    let mut outline = String::new();
    for (path, source) in fixture.split("--- ").filter_map(|file| file.split_once('\n')) {
        let Some(language) = language_of(path.as_bytes()) else { continue };
        let facts = language.extract(&markers.replace_all(source, "")).unwrap();

        writeln!(outline, "{path}").unwrap();
        for id in facts.shown_symbols() {
            let symbol = facts.symbol(id);
            let lines = symbol.start_line..=symbol.end_line;
            let name = facts.qualified_name(id);
            let signature = facts.text(symbol.signature);
            writeln!(outline, "  {lines:?} {} {name}: {signature}", symbol.kind).unwrap();
        }
    }
    outline
}

#[test]
fn each_fixture_has_its_symbols() {
    for folder in "c components csharp go java kotlin php python ruby rust typescript".split(' ') {
        let fixture = std::fs::read_to_string(format!("{folder}/fixture.txt")).unwrap();
        insta::with_settings!({
            snapshot_path => format!("../{folder}"),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, {
            insta::assert_snapshot!("outline", outline(&fixture));
        });
    }
}

#[test]
fn broken_and_deeply_nested_text_is_read_without_a_panic() {
    let nested = format!("x = {}1{}", "f(".repeat(5000), ")".repeat(5000));
    for language in LANGUAGES {
        for source in ["", "yield 1", "class é { def (", "}}}\0\r", &nested] {
            assert!(language.extract(source).is_some(), "{}", language.name);
        }
    }
}

#[test]
fn a_syntax_error_has_its_place_in_characters() {
    let errors = language_of(b"a.js").unwrap().syntax_errors("a();\nf('é', (1);\n").unwrap();
    let found: Vec<_> =
        errors.iter().map(|error| (error.at.line, error.at.column, &*error.message)).collect();
    assert_eq!(found, [(2, 11, "expected `)`")]);
}

#[test]
fn a_gap_in_the_grammar_is_no_syntax_error_and_hides_none() {
    let error_lines = |source| {
        let errors = language_of(b"a.ts").unwrap().syntax_errors(source).unwrap();
        errors.iter().map(|error| error.at.line).collect::<Vec<_>>()
    };

    let valid = "interface Box<in out T> { item: T }\nexport type * from 'a';\n";
    assert_eq!(error_lines(valid), [0; 0]);

    let broken = "interface Box<in out T> { item: T }\nf((1);\n";
    assert_eq!(error_lines(broken), [2]);
}
