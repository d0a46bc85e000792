//! The index's tools, and that their answers match the disk.

use proptest::prelude::*;

use super::harness::*;

const SHOP: &[(&str, &str)] = &[
    (
        "core/money.py",
        "import math\nimport os\n\n# Rounds.\ndef round_up(x):\n    return math.ceil(x)\n",
    ),
    (
        "core/cart.py",
        "from core.money import round_up\nfrom web.page import show\n\n\
         class Cart:\n    def total(self):\n        \
         return round_up(1)\n\n    def total_weight(self):\n        pass\n",
    ),
    (
        "web/page.py",
        "from core.cart import Cart\n\ndef show():\n    Cart().total()\n\ndef total(): ...\n",
    ),
    ("tests/test_page.py", "from web.page import show\n\ndef test_show():\n    show()\n"),
];

fn names(server: &mut Server, query: &str) -> Vec<String> {
    column(
        &server.ok("code_search", json!({ "query": query, "mode": "symbol" }))["results"],
        "qualifiedName",
    )
}

#[test]
fn a_search_goes_from_exact_names_to_words_guesses_and_text() {
    let project = Project::new(SHOP);
    let mut server = project.serve(&[]);
    assert_eq!(names(&mut server, "total"), ["Cart.total", "total", "Cart.total_weight"]);
    assert_eq!(names(&mut server, "Cart::total_w"), ["Cart.total_weight"]);
    assert_eq!(names(&mut server, "weight total"), ["Cart.total_weight"]);
    assert_eq!(names(&mut server, "ruond_up"), ["round_up"]);

    let found = server.ok("code_search", json!({ "query": "math.ceil(" }));
    assert_eq!((&found["modeUsed"], &found["results"][0]["line"]), (&json!("text"), &json!(6)));
    let expected =
        json!({ "status": "indexed", "fileCount": 4, "symbolCount": 7, "languages": ["python"] });
    assert_eq!([&found["index"], &server.ok("server_info", json!({}))["index"]], [&expected; 2]);
}

#[test]
fn a_symbol_is_read_in_each_context_and_a_miss_says_what_there_is() {
    let project = Project::new(SHOP);
    let mut server = project.serve(&[]);
    let mut read =
        |symbol, context| server.ok("read_symbol", json!({ "symbol": symbol, "context": context }));

    assert_eq!(
        read("round_up", "minimal")["source"],
        "# Rounds.\ndef round_up(x):\n    return math.ceil(x)\n"
    );
    assert_eq!(read("round_up", "editable")["imports"], json!(["1: import math"]));
    assert_eq!(column(&read("Cart", "signature")["members"], "name"), ["total", "total_weight"]);
    assert_eq!(column(&read("Cart.total", "dependencies")["dependencies"], "name"), ["round_up"]);
    let full = read("Cart.total", "full");
    assert_eq!(
        (&full["enclosing"]["name"], &full["callers"][0]["name"]),
        (&json!("Cart"), &json!("show"))
    );
    assert_eq!(full["sha256"], server.ok("stat_file", json!({ "path": "core/cart.py" }))["sha256"]);

    let refusal = server.fails("AMBIGUOUS", "read_symbol", json!({ "symbol": "total" }));
    insta::assert_snapshot!(refusal, @r"
    AMBIGUOUS: `total` fits 2 symbols:
    method Cart.total at core/cart.py:5
    function total at web/page.py:6
    hint: Give the qualified name, or add the definition's `path`, and if need be its `line`.
    ");
    assert_has(
        server.fails("NOT_FOUND", "read_symbol", json!({ "symbol": "roundup" })),
        "round_up in core/money.py",
    );
}

#[test]
fn references_go_both_ways_and_impact_does_not_depend_on_the_page() {
    let project = Project::new(SHOP);
    let mut server = project.serve(&[]);
    let both =
        server.call("find_references", json!({ "symbol": "Cart.total", "direction": "both" }));
    insta::assert_snapshot!(both.text(), @r"
    method Cart.total at core/cart.py:5-6: 2 resolved, 0 possible
    web/page.py (resolved)
    4:12 call in show: Cart().total()
    core/cart.py (resolved)
    6:16 call of round_up: return round_up(1)
    ");

    let deep = json!({ "symbol": "round_up", "depth": 3 });
    let whole = server.ok("impact_analysis", deep.clone());
    assert_eq!(column(&whole["callers"], "qualifiedName"), ["Cart.total", "show", "test_show"]);
    assert_eq!(
        (&whole["relatedTests"], &whole["riskLevel"]),
        (&json!(["tests/test_page.py"]), &json!("low"))
    );
    let pages = server.pages("impact_analysis", with(deep, json!({ "maxTokens": 700 })));
    let callers: Vec<_> =
        pages.iter().flat_map(|page| column(&page.data()["callers"], "name")).collect();
    assert!(pages.len() > 1 && callers == column(&whole["callers"], "name"));
}

#[test]
fn the_map_follows_the_focus_and_the_graph_shows_cycles() {
    let project = Project::new(SHOP);
    let mut server = project.serve(&[]);
    assert_eq!(server.ok("repo_map", json!({}))["files"][3]["path"], "tests/test_page.py");
    let focused = server.ok("repo_map", json!({ "focusSymbols": ["test_show"] }));
    assert_eq!(column(&focused["files"], "path")[..2], ["tests/test_page.py", "web/page.py"]);

    assert_eq!(server.ok("project_graph", json!({}))["cycles"], json!([["core", "web"]]));
    let near = server
        .ok("project_graph", json!({ "level": "file", "focus": "core/money.py", "depth": 1 }));
    assert_eq!(near["nodes"], json!(["core/cart.py", "core/money.py"]));
    let calls =
        server.ok("project_graph", json!({ "level": "symbol", "focus": "round_up", "depth": 1 }));
    let (from, to) = ("core/cart.py#Cart.total", "core/money.py#round_up");
    let edge = json!({ "from": from, "to": to, "type": "call", "count": 1 });
    assert_eq!(calls["edges"], json!([edge]));
}

#[test]
fn a_diff_names_the_symbols_that_changed() {
    let project = Project::repository(SHOP);
    let mut server = project.serve(&[]);
    let id = server.patch(&[
        replace("core/cart.py", "(1)", "(2)"),
        replace("core/cart.py", "total_weight", "weight"),
    ]);
    project.git("add -A");
    for arguments in [json!({ "staged": true }), json!({ "mutationId": id })] {
        let file = server.ok("git_diff", arguments)["files"][0].take();
        assert_eq!(column(&file["symbols"], "name"), ["total", "weight", "total_weight"]);
        assert_eq!(column(&file["symbols"], "status"), ["modified", "added", "deleted"]);
    }
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let source = "def größe(): ...\nx = 'é'; größe()\n";
    let wide: Vec<u8> =
        format!("\u{feff}{source}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        source.into(),
        source.replace('\n', "\r\n").into(),
        format!("\u{feff}{source}").into(),
        wide,
    ] {
        let project = Project::new(&[]);
        project.write("naïve name.py", bytes);
        let found =
            project.serve(&[]).ok("find_references", json!({ "symbol": "größe" }))["references"][0]
                .take();
        assert_eq!(
            json!([found["line"], found["column"], found["text"]]),
            json!([2, 10, "x = 'é'; größe()"])
        );
    }
}

const PATHS: [&str; 7] =
    ["a.py", "p/__init__.py", "p/b.py", "q/b.py", "a.ts", "p/index.ts", "tsconfig.json"];
const TEXTS: [&str; 9] = [
    "def f(): g()\nclass C:\n    def m(self): f()\n",
    "from p.b import *\nfrom a import f as g\ng(); C().m()\n",
    "from .b import f, C\nclass D(C):\n    def m(self): x.m()\n",
    "import p\ndef g(): p.f(); p.D().m()\n",
    "export function f() {}\nexport class C { m() { f() } }\n",
    "import { f, C } from '@x';\nnew C().m(); f();\n",
    "export * from '../a';\n",
    r#"{ "compilerOptions": { "paths": { "@x": ["./p"] } } }"#,
    r#"{ "compilerOptions": { "paths": { "@x": ["./a"] } } }"#,
];

/// All that the index's tools say of a project.
fn answers(server: &mut Server) -> Vec<Value> {
    let mut answers = vec![
        server.ok("repo_map", json!({})),
        server.ok("project_graph", json!({ "level": "symbol" })),
    ];
    for name in ["f", "g", "m", "C"] {
        for symbol in
            server.ok("code_search", json!({ "query": name, "mode": "symbol" }))["results"]
                .as_array()
                .unwrap()
        {
            answers.push(server.ok(
                "find_references",
                json!({ "symbol": symbol["qualifiedName"], "path": symbol["path"] }),
            ));
        }
    }
    answers
        .iter_mut()
        .for_each(|answer| drop(answer.as_object_mut().unwrap().remove("loopWarning")));
    answers
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn after_any_edits_renames_and_deletions_the_index_equals_a_new_one(
        steps in prop::collection::vec((0..8, 0..PATHS.len(), 0..TEXTS.len()), 1..40),
    ) {
        let project = Project::new(&[]);
        let mut updated = project.serve(&["--budget", "64000"]);
        for (action, path, other) in steps {
            let path = project.path(PATHS[path]);
            // Many steps find nothing to move or delete.
            let _ = match action {
                0 => std::fs::remove_file(path),
                1 => std::fs::rename(path, project.path(PATHS[other % PATHS.len()])),
                2 => std::fs::rename(
                    project.path(["p", "q"][other % 2]),
                    project.path(["q", "p"][other % 2]),
                ),
                _ => {
                    project.write(path, TEXTS[other]);
                    Ok(())
                }
            };
            answers(&mut updated);
        }

        let mut without_a_cache = Project::new(&[]);
        without_a_cache.root = project.root.clone();
        let expected = answers(&mut without_a_cache.serve(&["--budget", "64000"]));
        prop_assert_eq!(&answers(&mut updated), &expected);
        prop_assert_eq!(&answers(&mut project.serve(&["--budget", "64000"])), &expected);
    }
}

#[test]
fn references_come_with_the_methods_that_override_the_symbol() {
    let source = "class A:\n def go(self): pass\nclass B(A):\n def go(self): pass\n\
                  class C:\n def go(self): pass\n";
    let project = Project::new(&[("a.py", source)]);
    let found = project.serve(&[]).ok("find_references", json!({ "symbol": "A.go" }));
    assert_eq!(found["overriddenBy"], "B.go");
}

#[test]
fn a_method_that_its_constructor_binds_is_read_as_the_method() {
    let source = "class S {\n  constructor() { this.go = this.go.bind(this); }\n  go() {}\n}\n";
    let project = Project::new(&[("a.js", source)]);
    let mut server = project.serve(&[]);
    assert_eq!(server.ok("read_symbol", json!({ "symbol": "S.go" }))["startLine"], 3);
}

/// A project with more files than one chunk of a search, one part of the graph or one group of the
/// name table has.
fn project_of_many_callers() -> Project {
    let project = Project::new(&[("lib.py", "def save(): ...\n")]);
    for number in 0..1100 {
        let text = format!("from lib import *\n\ndef user_{number}():\n    save(); later()\n");
        project.write(format!("users/u{number:04}.py"), text);
    }
    project.write("users/z.py", "from lib import save as store\n");
    project.write("a.py", "from users.z import store\n\ndef indirect():\n    store()\n");
    project
}

#[test]
fn a_search_in_many_files_finds_each_use_and_follows_an_alias_from_its_last_file() {
    let project = project_of_many_callers();
    let mut server = project.serve(&[]);
    let found = server.ok("find_references", json!({ "symbol": "save" }));
    assert_eq!(column(&found["references"], "path")[..3], ["a.py", "a.py", "users/u0000.py"]);
    assert_eq!(found["resolvedCount"], found["totalResults"]);

    let impact = server.ok("impact_analysis", json!({ "symbol": "save" }));
    assert_eq!((&impact["totalResults"], &impact["notes"]), (&json!(1101), &Value::Null));
    assert_eq!(server.ok("code_search", json!({ "query": "user_" }))["totalResults"], 1100);

    let pages = server.pages("repo_map", json!({ "maxTokens": 16_000 }));
    let mapped = pages.iter().flat_map(|page| column(&page.data()["files"], "path"));
    assert_eq!(mapped.count(), 1102);
}

#[test]
fn the_graph_follows_a_change_that_gives_a_meaning_to_names_in_other_files() {
    let project = project_of_many_callers();
    let mut server = project.serve(&[]);
    let mut uses_of_lib = || {
        let edges = server.ok("project_graph", json!({}))["edges"].take();
        edges[0]["count"].as_u64().unwrap()
    };
    let before = uses_of_lib();
    project.write("lib.py", "def save(): ...\ndef later(): ...\n");
    assert_eq!(uses_of_lib(), before + 1100);

    // No part of the graph has read the second file, as it had none of the names that were sought.
    let calls =
        (0..200).map(|number| (format!("c/m{number:03}.c"), "void f(void) { helper(); }\n"));
    calls.for_each(|(path, text)| project.write(path, text));
    project.write("zz/helper.c", "void other(void) {}\n");
    let mut edges_of_c = || server.ok("project_graph", json!({ "focus": "c" }))["edges"].take();
    assert_eq!(edges_of_c(), json!([]));
    project.write("zz/helper.c", "void helper(void) {}\n");
    assert_eq!(edges_of_c()[0]["count"], 200);
}

#[test]
fn facts_that_the_store_loses_or_damages_under_a_runtime_change_no_answer() {
    let project = Project::new(SHOP);
    let ask = |server: &mut Server| {
        let found = server.ok("find_references", json!({ "symbol": "round_up" }));
        // The map needs every file, and a loss is mended only once a query has met it.
        let map = server.ok("repo_map", json!({}));
        (found["references"].clone(), names(server, "total"), map["files"].clone())
    };
    let expected = ask(&mut project.serve(&[]));

    for damage in [
        "DELETE FROM facts",
        "UPDATE used_names SET bytes = x'00000000'",
        "UPDATE defined_names SET bytes = x''; DELETE FROM spellings",
    ] {
        let mut server = project.serve(&[]);
        wait_until(|| server.ok("server_info", json!({}))["index"]["status"] == "indexed");
        let file = project.database().with_file_name("index.db");
        let database = rusqlite::Connection::open(file).unwrap();
        database.execute_batch(damage).unwrap();

        assert_eq!([ask(&mut server), ask(&mut server)], [expected.clone(), expected.clone()]);
        let sql = "SELECT count(*) FROM facts JOIN spellings USING (file)";
        assert_eq!(database.query_row(sql, [], |row| row.get(0)), Ok(SHOP.len()), "{damage}");
    }
}
#[test]
fn runtimes_with_different_size_limits_each_keep_to_their_own() {
    let long =
        format!("from core.money import round_up\nround_up(2)\n# {}\n", "walrus ".repeat(900));
    for first_is_strict in [true, false] {
        let project = Project::new(SHOP);
        project.write("long.py", &long);
        // Only a file that is no longer new gets a fingerprint, by which its rows are adopted.
        std::thread::sleep(std::time::Duration::from_millis(50));

        for is_strict in [first_is_strict, !first_is_strict] {
            let mut server =
                project.serve(if is_strict { &["--max-file-size", "4096"] } else { &[] });
            let found = server.ok("find_references", json!({ "symbol": "round_up" }));
            assert_eq!(found["index"]["skipped"] == json!(["long.py"]), is_strict);

            let ranked = server.ok("code_search", json!({ "query": "walrus", "mode": "ranked" }));
            assert_eq!(ranked["totalResults"] == 0, is_strict);
        }
    }
}

#[test]
fn deleting_the_database_under_one_runtime_does_not_spoil_it_for_the_next() {
    let project = Project::new(SHOP);
    let question = json!({ "query": "rounds", "mode": "ranked" });
    let mut first = project.serve(&[]);
    let expected = first.ok("code_search", question.clone());

    std::fs::remove_file(project.database().with_file_name("index.db")).unwrap();
    assert_eq!(project.serve(&[]).ok("code_search", question.clone()), expected);
    assert_eq!(first.ok("code_search", question), expected);
}

#[test]
fn a_search_goes_on_without_a_database_that_it_cannot_use() {
    let project = Project::new(SHOP);
    project.serve(&[]).ok("repo_map", json!({}));
    let database = rusqlite::Connection::open(project.database().with_file_name("index.db"));
    database.unwrap().execute_batch("PRAGMA user_version = 99").unwrap();

    let mut server = project.serve(&[]);
    assert_eq!(names(&mut server, "round_up"), ["round_up"]);
    let nothing = server.ok("code_search", json!({ "query": "walrus" }));
    assert_has(nothing["notes"].to_string(), "The search by words has failed");
}

#[test]
fn a_search_finds_new_names_and_those_whose_letters_grow_in_lower_case() {
    let project = Project::new(&[("a.py", "def İl(): ...\ndef İşle(): ...\ndef пароль(): ...\n")]);
    let mut server = project.serve(&[]);
    assert_eq!(names(&mut server, "İl"), ["İl"]);
    assert_eq!(names(&mut server, "ПАР"), ["пароль"]);

    assert_eq!(names(&mut server, "walrus"), [""; 0]);
    project.write("a.py", "def feed_the_walrus(): ...\n");
    assert_eq!(names(&mut server, "walrus feed"), ["feed_the_walrus"]);
}

#[test]
fn a_search_lists_a_function_once_wherever_its_prototypes_sort() {
    let project = Project::new(&[
        ("net.h", "int send_all(void);\nint send_one(void);\n"),
        (
            "all.c",
            "static int send_own(void);\nint send_all(void) { return 1; }\n\
                   static int send_own(void) { return 1; }\n",
        ),
        ("one.c", "int send_one(void) { return 1; }\n"),
    ]);
    assert_eq!(names(&mut project.serve(&[]), "send"), ["send_all", "send_own", "send_one"]);
}

#[test]
fn a_name_from_an_import_of_several_lines_is_quoted_with_its_module() {
    let source =
        "import {\n  Key,\n  other,\n} from './types';\nexport function hash(key: Key) {}\n";
    let project = Project::new(&[("a.ts", source)]);
    let wanted = json!({ "symbol": "hash", "context": "editable" });
    let imports = project.serve(&[]).ok("read_symbol", wanted)["imports"].take();
    assert_eq!(imports, json!(["2: Key, (from ./types)"]));
}

#[test]
fn a_file_whose_lost_facts_cannot_be_made_again_is_named_as_skipped() {
    let project = Project::new(SHOP);
    // No watcher of the project sees a write through this name.
    std::fs::hard_link(project.path("core/cart.py"), project.path("../cart.py")).unwrap();
    project.serve(&[]).ok("repo_map", json!({}));
    let mut server = project.serve(&[]);
    wait_until(|| server.ok("server_info", json!({}))["index"]["status"] == "indexed");

    project.write("../cart.py", "from core.money import round_up\n");
    let database = rusqlite::Connection::open(project.database().with_file_name("index.db"));
    database.unwrap().execute_batch("DELETE FROM facts").unwrap();

    let mut ask = || server.ok("find_references", json!({ "symbol": "round_up" }));
    assert_eq!(ask()["index"]["skipped"], json!(["core/cart.py"]));
    assert_eq!(column(&ask()["references"], "path"), ["core/cart.py"]);
}

#[test]
fn a_change_to_what_a_header_includes_reaches_references_and_the_graph() {
    let project = Project::new(&[
        ("main.c", "#include \"all.h\"\nint main(void) { return size(); }\n"),
        ("all.h", "#include \"big.h\"\n"),
        ("big.h", "static int size(void) { return 2; }\n"),
        ("small.h", "static int size(void) { return 1; }\n"),
    ]);
    let mut server = project.serve(&[]);
    for header in ["big.h", "small.h", "big.h"] {
        project.write("all.h", format!("#include \"{header}\"\n"));
        let main = json!({ "symbol": "main", "context": "dependencies" });
        assert_eq!(column(&server.ok("read_symbol", main)["dependencies"], "path"), [header]);

        let edges =
            server.ok("project_graph", json!({ "focus": "main.c", "level": "file", "depth": 1 }));
        assert_has(edges["edges"].to_string(), header);
    }
}
