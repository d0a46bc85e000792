//! Replacing by a regex, and in all the files that some globs select.

use super::harness::*;

fn wide(patterns: &[&str], search: &str, replacement: &str) -> Value {
    json!({ "op": "replace", "patterns": patterns, "search": search, "replacement": replacement })
}

fn regex(search: &str, replacement: &str) -> Value {
    with(replace("a", search, replacement), json!({ "regex": true, "replaceAll": true }))
}

fn utf_16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn every_match_is_replaced_in_each_files_own_format_and_one_undo_takes_all_back() {
    let project = Project::repository(&[
        (".gitignore", "build/\n*.log\n"),
        ("a.py", "old(old)\n"),
        ("crlf.py", "\u{feff}x\r\nold\r\n"),
        (".github/ci.yml", "old\n"),
        ("vendor/b.py", "old\n"),
        ("build/deep/c.py", "old\n"),
        ("d.log", "old\n"),
        (".env", "old\n"),
        ("e.bin", "old\0"),
    ]);
    project.write("wide.py", utf_16("old\r\n"));
    project.write("latin.py", b"gr\xFCn = old\n");
    project.write("huge.txt", "old ".repeat(1 << 20));
    let (before, mut server) = (project.snapshot(), project.serve(&[]));

    let more = json!({ "excludePatterns": ["vendor"], "expectedCount": 6 });
    let reply = server
        .call("apply_patch", json!({ "operations": [with(wide(&["*"], "old", "new\n"), more)] }));
    assert_has(reply.text(), "Replaced 6 matches in 5 files, such as\na.py:1: new\n");
    assert_has(reply.text(), "left out: 1 secret, 2 ignored, 1 binary, 1 too large (huge.txt).");
    assert!(!reply.data().to_string().contains("sha256"));

    assert_eq!(project.read("a.py"), "new\n(new\n)\n");
    assert_eq!(project.read("crlf.py"), "\u{feff}x\r\nnew\r\n\r\n");
    assert_eq!(std::fs::read(project.path("wide.py")).unwrap(), utf_16("new\r\n\r\n"));
    assert_eq!(std::fs::read(project.path("latin.py")).unwrap(), b"gr\xFCn = new\n\n");
    for path in ["vendor/b.py", "build/deep/c.py", "d.log", ".env"] {
        assert_eq!(project.read(path), "old\n");
    }

    server.undo(&reply.data()["mutationId"]).data();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn the_answer_stays_short_however_many_files_change() {
    let project = Project::new(&[]);
    (0..300).for_each(|number| project.write(format!("src/{number}.txt"), "old\n"));
    let reply = project
        .serve(&[])
        .call("apply_patch", json!({ "operations": [wide(&["src"], "old", "new")] }));
    assert_eq!(reply.data()["changeSummary"]["pathCount"], 300);
    assert_eq!(reply.data()["replaced"][0]["count"], 300);
    assert!(reply.text().len() < 200, "{}", reply.text());
}

#[test]
fn nothing_changes_unless_all_of_it_can() {
    let project = Project::new(&[("a", "old old\n"), ("b", "old\n")]);
    project.write("latin", b"gr\xFCn old\n");
    let (before, mut server) = (project.snapshot(), project.serve(&[]));

    let counted = with(wide(&["*"], "old", "new"), json!({ "expectedCount": 3 }));
    assert_has(server.patch_fails("CONFLICT", &[counted]), "4 matches and not 3");
    let in_one = with(replace("a", "old", "new"), json!({ "expectedCount": 1 }));
    server.patch_fails("CONFLICT", &[in_one]);

    assert_has(server.patch_fails("INVALID_ARGUMENTS", &[wide(&["*"], "old", "né")]), "latin");
    assert_has(server.patch_fails("NO_MATCH", &[wide(&["*"], "grün", "x")]), "need `encoding`");
    assert_has(server.patch_fails("NO_MATCH", &[wide(&["*.rs"], "old", "x")]), "select no file");
    let with_a_path = with(wide(&["*"], "old", "x"), json!({ "path": "a" }));
    server.patch_fails("INVALID_ARGUMENTS", &[with_a_path]);
    assert_has(server.patch_fails("INVALID_ARGUMENTS", &[replace("a", "", "x")]), "neighbouring");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_wide_replace_sees_the_operations_before_it() {
    let project = Project::new(&[("a.py", "old\n"), ("b.py", "old\n"), ("c.txt", "old\n")]);
    project.serve(&[]).patch(&[
        delete("a.py"),
        rename("c.txt", "c.py"),
        write("d.py", "old\n"),
        with(wide(&["*.py"], "old", "new"), json!({ "expectedCount": 3 })),
        wide(&["*.py"], "new", "newer"),
    ]);
    assert_eq!(["b.py", "c.py", "d.py"].map(|path| project.read(path)), ["newer\n"; 3]);
}

#[test]
fn a_regex_fills_in_its_groups_as_a_model_expects() {
    for (before, search, replacement, after) in [
        ("get(a, b)\n", r"get\((\w), (\w)\)", "get($2, $1)", "get(b, a)\n"),
        ("size\n", "(size)", "$1_px ${1}2 $$5 $", "size_px size2 $5 $\n"),
        ("a=1\n", r"(?<key>\w)=", "$key: ", "a: 1\n"),
        ("a\r\nb\r\n", r"^(\w)$", "$1;\n", "a;\r\n\r\nb;\r\n\r\n"),
        ("a\r\nb\r\n", r"a\nb", "c", "c\r\n"),
        ("a\nb\n", "^", "# ", "# a\n# b\n"),
        ("é", "x*", "-", "-é-"),
    ] {
        let project = Project::new(&[("a", before)]);
        project.serve(&[]).patch(&[regex(search, replacement)]);
        assert_eq!(project.read("a"), after, "{search}");
    }
}

#[test]
fn a_regex_that_would_lose_text_in_silence_is_refused() {
    let project = Project::new(&[("a", "x x\n")]);
    let mut server = project.serve(&[]);
    for (search, replacement, hint) in [
        ("(x)", "$2", "$$"),
        ("x", "$this->y", "$$"),
        ("x", "`${name}`", "$$"),
        ("(x)", r"\1", "Write $1"),
        ("x", "[$&]", "$0"),
        ("(?=x)", "y", "look-around"),
    ] {
        assert_has(server.patch_fails("INVALID_ARGUMENTS", &[regex(search, replacement)]), hint);
    }
    server.patch_fails("AMBIGUOUS", &[with(regex("x", "y"), json!({ "replaceAll": false }))]);
}

#[test]
fn a_pdf_a_negated_glob_and_for_a_regex_another_encoding_are_left_out() {
    let project = Project::new(&[("a", "old"), ("b", "old"), ("c.pdf", "%PDF-1.4 old")]);
    project.write("latin", b"old\xE9");
    let operation = with(wide(&["*", "!b"], r"\bold\b", "new"), json!({ "regex": true }));
    let reply = project.serve(&[]).call("apply_patch", json!({ "operations": [operation] }));
    assert_has(reply.text(), "Replaced 1 match in 1 file:\na:1: new\n");
    assert_has(reply.text(), "1 binary, 1 not in UTF-8");
}
