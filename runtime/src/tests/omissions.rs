//! No answer leaves something out in silence.

use super::harness::*;

const WITH_GROOVY: &[(&str, &str)] = &[
    ("src/Cart.java", "class Cart {\n    int total() { return 0; }\n}\n"),
    ("test/CartSpec.groovy", "expect:\nnew Cart().total() == subtotal\n"),
    ("web/cart.html", "<p>Your total</p>\n<total>{{ cart.total }}</total>\n"),
];

#[test]
fn a_name_in_a_file_that_no_grammar_reads_is_a_possible_use() {
    let project = Project::new(WITH_GROOVY);
    let mut server = project.serve(&[]);
    let total = json!({ "symbol": "total" });

    let pages = server.pages("find_references", with(total.clone(), json!({ "maxResults": 1 })));
    let found = pages.iter().map(|page| {
        let found = &page.data()["references"][0];
        format!("{}:{}:{} {}", found["path"], found["line"], found["column"], found["confidence"])
    });
    let expected =
        [r#""test/CartSpec.groovy":2:12 "possible""#, r#""web/cart.html":2:16 "possible""#];
    assert_eq!(Vec::from_iter(found), expected);
    assert_eq!(pages[0].data()["index"]["unindexed"], json!({ "groovy": 1, "html": 1 }));

    let impact = server.ok("impact_analysis", total.clone());
    assert_eq!(impact["affectedFiles"], json!(["test/CartSpec.groovy", "web/cart.html"]));
    for (tool, arguments) in [
        ("find_references", total.clone()),
        ("impact_analysis", total.clone()),
        ("repo_map", json!({})),
        ("project_graph", json!({})),
    ] {
        assert_has(server.call(tool, arguments).text(), ": 1 .groovy, 1 .html");
    }

    std::fs::remove_dir_all(project.path("web")).unwrap();
    assert_eq!(server.ok("find_references", total)["index"]["unindexed"], json!({ "groovy": 1 }));
}

#[test]
fn neither_an_extension_in_capitals_nor_the_lack_of_one_hides_a_file() {
    let project = Project::new(&[
        ("FORM.CS", "class Form {}"),
        ("OLD.VB", "Dim main As Form"),
        ("Rakefile", "Form.new"),
        ("bin/run", "#!/usr/bin/env ruby\nForm.new"),
        ("LICENSE", "in Source Form"),
    ]);
    let reply = project.serve(&[]).call("find_references", json!({ "symbol": "Form" }));
    assert_eq!(column(&reply.data()["references"], "path"), ["OLD.VB", "Rakefile", "bin/run"]);
    assert_has(reply.text(), "2 with no extension, 1 .vb");
}

#[test]
fn a_rename_asks_about_such_a_use_and_can_include_it() {
    let project = Project::new(WITH_GROOVY);
    let mut server = project.serve(&[]);
    let rename = rename_symbol("src/Cart.java", "total", "sum");
    assert_has(
        server.patch_fails("AMBIGUOUS", std::slice::from_ref(&rename)),
        "CartSpec.groovy:2:12",
    );

    server.patch(&[with(rename, json!({ "possible": "include" }))]);
    assert_eq!(project.read("test/CartSpec.groovy"), "expect:\nnew Cart().sum() == subtotal\n");
    assert_eq!(project.read("web/cart.html"), "<p>Your total</p>\n<total>{{ cart.sum }}</total>\n");
}

#[test]
fn a_rename_never_leaves_a_use_that_is_spelt_otherwise() {
    let project = Project::new(&[
        ("badge.js", "export const PriceBadge = {};\n"),
        ("a.vue", "<script setup>import { PriceBadge } from './badge'</script>\n<price-badge/>"),
    ]);
    let rename =
        with(rename_symbol("badge.js", "PriceBadge", "Tag"), json!({ "possible": "include" }));
    assert_has(
        project.serve(&[]).patch_fails("INVALID_ARGUMENTS", &[rename]),
        "a.vue:2:2 <price-badge/>",
    );
}

#[test]
fn a_worktree_inside_the_checkout_is_not_indexed_a_second_time() {
    let project = Project::repository(&[("a.py", "def total():\n    'Adds the prices.'\n")]);
    let mut server = project.serve(&[]);
    let mut count =
        |query| server.ok("code_search", json!({ "query": query }))["totalResults"].take();
    assert_eq!([count("total"), count("add a price")], [1, 1]);

    project.git("worktree add -q trees/fix");
    assert_eq!([count("total"), count("add a price")], [1, 1]);
    assert_has(server.call("repo_map", json!({})).text(), "worktrees of this project: trees/fix");

    std::fs::remove_file(project.path("trees/fix/.git")).unwrap();
    assert_eq!(server.ok("code_search", json!({ "query": "total" }))["totalResults"], 2);
}

#[test]
fn a_search_names_the_hidden_files_that_match_too() {
    let project = Project::repository(&[
        ("Makefile", "cargo test"),
        (".github/workflows/ci.yml", "cargo test"),
    ]);
    project.write(".env", "cargo test");
    let mut server = project.serve(&[]);
    for (tool, arguments) in [
        ("search_text", json!({ "query": "cargo test" })),
        ("code_search", json!({ "query": "cargo test" })),
        ("search_files", json!({ "patterns": ["*.yml", "Makefile"] })),
    ] {
        let reply = server.call(tool, arguments);
        assert_eq!(reply.data()["totalResults"], 1);
        assert_has(reply.text(), "Hidden files match too: .github/workflows/ci.yml. ");
    }
}

#[test]
fn a_name_that_only_looks_the_same_is_found_or_spelt_out() {
    for (stored, typed, escaped) in [
        ("cafe\u{301}.txt", "caf\u{e9}.txt", r"cafe\u0301.txt"),
        ("caf\u{e9}.txt", "cafe\u{301}.txt", r"caf\u00e9.txt"),
        ("9.41\u{202f}AM.png", "9.41 AM.png", r"9.41\u202fAM.png"),
        ("Ada\u{2019}s.md", "Ada's.md", r"Ada\u2019s.md"),
        ("\u{441}art.py", "cart.py", r"\u0441art.py"),
        ("a\u{200b}b.py", "ab.py", r"a\u200bb.py"),
    ] {
        let project = Project::new(&[(stored, "")]);
        let mut server = project.serve(&[]);
        let found = server.ok("search_files", json!({ "patterns": [format!("*{typed}")] }));
        assert_eq!(column(&found["files"], "path"), [stored]);
        assert_has(server.fails("NOT_FOUND", "read_file", json!({ "path": typed })), escaped);
    }
}
