//! The index's tools, and that their answers match the disk.

use crate::harness::*;

fn names(server: &mut Server, query: &str) -> Vec<String> {
    column(
        &server.ok("code_search", json!({ "query": query, "mode": "symbol" }))["results"],
        "qualifiedName",
    )
}

#[test]
fn each_answer_matches_the_disk_through_restores_restarts_and_damage() {
    let project = Project::repository(&[("a.py", "def first(): ...\n")]);
    let mut server = project.serve(&[]);
    assert_eq!(names(&mut server, "fi"), ["first"]);
    project.write("a.py", "def final(): ...\n");
    assert_eq!(names(&mut server, "fi"), ["final"]);
    project.git("restore .");
    assert_eq!(names(&mut server, "fi"), ["first"]);
    drop(server);

    project.git("switch -q -c other");
    project.write("a.py", "def fifth(): ...\n");
    assert_eq!(names(&mut project.serve(&[]), "fi"), ["fifth"]);
    std::fs::write(project.database().with_file_name("index.db"), "not a database at all").unwrap();
    assert_eq!(names(&mut project.serve(&[]), "fi"), ["fifth"]);
    assert_eq!(text(&project.workgate(&["index"]).stdout), "indexed, 1 file, 1 symbol\n");
}

#[test]
fn a_file_that_stalls_the_parser_or_is_too_large_is_skipped_and_listed() {
    let project = Project::new(&[("a.py", "def kept(): ...\n")]);
    project.write("large.py", "x = 1\n".repeat(400_000));
    project.write("stall.ts", "/* ".repeat(600_000));
    let mut server = project.serve(&[]);
    let search = server.begin("code_search", json!({ "query": "kept" }));
    assert_eq!(server.ok("search_text", json!({ "query": "kept" }))["totalResults"], 1);

    let reply = server.finish(search);
    assert_eq!(reply.data()["index"]["skipped"], json!(["large.py", "stall.ts"]));
    assert_has(reply.text(), "Not indexed");
}

#[test]
fn a_huge_union_and_a_long_line_of_subclasses_are_answered() {
    let names: Vec<_> = (0..30_000).map(|number| format!("C{number}")).collect();
    let subclass = |number: usize| format!("class C{}(C{number}): ...\n", number + 1);
    let subclasses: String = (0..2000).map(subclass).collect();
    let project = Project::new(&[
        (
            "a.ts",
            &format!("class C0 {{ go() {{}} }}\nconst f = (x: {}) => x.go();", names.join("|")),
        ),
        ("b.py", &format!("def f(x: {}): x.go()", names.join("|"))),
        ("c.py", &format!("class C0:\n  def go(self): ...\n{subclasses}C2000().go()")),
    ]);

    let mut server = project.serve(&[]);
    for (path, count) in [("a.ts", 1), ("c.py", 2)] {
        let found = server.ok("find_references", json!({ "symbol": "go", "path": path }));
        assert_eq!(found["totalResults"], count, "{found}");
    }
    assert_eq!(server.ok("repo_map", json!({}))["totalResults"], 3);
}
