//! Edits by symbol, renames, and the syntax errors that a patch reports.

use crate::harness::*;

fn without_language_servers(project: &Project) -> Server {
    let missing = ["python", "typescript", "rust", "go", "c"].map(|name| format!("{name}=missing"));
    project.serve(&missing.iter().flat_map(|each| ["--language-server", each]).collect::<Vec<_>>())
}

#[test]
fn uncertain_places_refuse_a_rename_until_the_caller_chooses() {
    let source = "class Query:\n    def clear(self): pass\ndef f(qs):\n    qs.query.clear()\n";
    let project = Project::new(&[("a.py", source)]);
    let mut server = project.serve_with_language_servers(&[]);
    let rename = rename_symbol("a.py", "Query.clear", "reset");
    assert_has(server.patch_fails("AMBIGUOUS", std::slice::from_ref(&rename)), "a.py:4:14");

    let skipping = with(rename.clone(), json!({ "possible": "skip" }));
    let skipped = server.call("apply_patch", json!({ "operations": [skipping] }));
    assert_has(skipped.text(), "a.py:4:14 qs.query.clear()");
    assert_eq!(project.read("a.py"), source.replacen("clear", "reset", 1));

    server.undo(&skipped.data()["mutationId"]).data();
    server.patch(&[with(rename, json!({ "possible": "include" }))]);
    assert_eq!(project.read("a.py"), source.replace("clear", "reset"));
}

#[test]
fn a_language_server_settles_the_places_that_the_index_cannot() {
    let source = "class A:\n    def §(self): pass\nclass B:\n    def save(self): pass\n\
                  def f(x):\n  match x:\n    case A(): x.§()\n    case B(): x.save()\n";
    let project = Project::new(&[("a.py", &source.replace('§', "save"))]);
    let rename = [rename_symbol("a.py", "A.save", "store")];

    without_language_servers(&project).patch_fails("AMBIGUOUS", &rename);
    project.serve_with_language_servers(&[]).patch(&rename);
    assert_eq!(project.read("a.py"), source.replace('§', "store"));
}

#[test]
fn a_method_of_django_is_renamed_in_one_call_and_its_tests_pass() {
    let project = Project::unpacked(&fixture("django-5.2.7.tar.gz"));
    let mut server = without_language_servers(&project);
    let rename =
        rename_symbol("django/db/models/sql/query.py", "Query.clear_limits", "reset_limits");
    server.patch(&[with(rename, json!({ "possible": "include" }))]);
    assert_eq!(server.ok("search_text", json!({ "query": ".clear_limits(" }))["totalResults"], 0);

    let search_path = format!(".:{}", fixture("python").display());
    let tests = line("python3 tests/runtests.py prefetch_related --parallel 1");
    server.succeeds(with(tests, json!({ "env": { "PYTHONPATH": search_path } })));
}
