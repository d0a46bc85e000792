//! Budgets, cursors, formats, loop warnings and the trace.

use std::cell::RefCell;

use proptest::prelude::*;

use super::harness::*;

#[test]
fn any_budget_and_paging_returns_every_item_once() {
    let project = Project::repository(&[]);
    let long =
        format!("short\n{}\n\"quoted\"\t\\\r\n{}end", "é日😀".repeat(700), "line\n".repeat(150));
    project.write("AGENTS.md", &long);
    for number in 0..40 {
        project.write(
            format!("src/m{}/f{number}.txt", number % 7),
            "hit\nmiss\nhit é\n".repeat(number % 4),
        );
    }
    let server = RefCell::new(project.serve(&[]));
    let printer = server.borrow_mut().exec(python("print('héllo\\n' * 400)"))["sessionId"].take();

    let calls = [
        ("read_file", json!({ "path": "AGENTS.md" }), "/text"),
        ("read_file", json!({ "path": "AGENTS.md", "startLine": 2, "endLine": 90 }), "/text"),
        ("workspace_onboarding", json!({}), "/files/0/text"),
        ("list_dir", json!({ "recursive": true }), "/entries"),
        ("search_files", json!({ "patterns": ["*.txt"], "maxResults": 7 }), "/files"),
        ("search_text", json!({ "query": "hit", "contextLines": 1, "maxResults": 9 }), "/matches"),
        ("git_status", json!({}), "/entries"),
        ("git_diff", json!({ "mode": "patch", "paths": ["src/m1", "src/m2"] }), "/diff"),
        ("session_control", json!({ "action": "read", "sessionId": printer }), "/text"),
    ];
    let calls = prop::sample::select(calls.to_vec());
    proptest!(seeded(40), |((tool, arguments, field) in calls, budget in 256..1500_usize)| {
        let gather = |arguments: Value, budget: usize| {
            let mut units = Vec::new();
            let arguments = with(arguments, json!({ "maxTokens": budget }));
            for page in server.borrow_mut().pages(tool, arguments) {
                let data = page.data();
                assert!(page.text().len() <= budget && data.to_string().len() <= budget, "{data}");
                assert_eq!(data["truncated"] == true, page.text().contains("[truncated"), "{data}");
                match data.pointer(field).expect("something fits") {
                    Value::String(text) => units.extend(text.chars().map(|letter| json!(letter))),
                    items => units.extend(items.as_array().unwrap().clone()),
                }
            }
            units
        };
        let mut at_once = arguments.clone();
        at_once.as_object_mut().unwrap().remove("maxResults");
        let expected = gather(at_once, 64_000);
        prop_assert!(expected.len() > 30);
        prop_assert_eq!(gather(arguments, budget), expected);
    });
}

#[test]
fn an_item_that_cannot_fit_says_what_it_needs() {
    let project = Project::new(&[("a", &format!("hit {}\n", "x".repeat(200)).repeat(3))]);
    let mut server = project.serve(&[]);
    let search = json!({ "query": "hit", "contextLines": 2 });

    let blocked = server.ok("search_text", with(search.clone(), json!({ "maxTokens": 256 })));
    assert_eq!(blocked["blockedByBudget"], true);
    let retried = server
        .ok("search_text", with(search, json!({ "maxTokens": blocked["minimumRequiredBytes"] })));
    assert_eq!(column(&retried["matches"], "line"), ["1"]);
}

#[test]
fn a_cursor_fails_for_another_call_and_once_the_results_have_changed() {
    let project = Project::new(&[("a", &"line\n".repeat(200)), ("b", "")]);
    let mut server = project.serve(&["--budget", "300"]);
    let cursor = server.ok("read_file", json!({ "path": "a" }))["nextCursor"].take();

    server.fails("INVALID_ARGUMENTS", "read_file", json!({ "path": "b", "cursor": cursor }));
    project.write("a", "LINE\n".repeat(200));
    server.fails("CONFLICT", "read_file", json!({ "path": "a", "cursor": cursor }));
}

#[test]
fn a_change_or_an_error_that_outgrows_the_budget_still_says_what_matters() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--budget", "256", "--commands", "listed"]);
    let operations: Vec<_> =
        (0..100).map(|number| write(&format!("file{number}"), "text\n")).collect();

    let mutation = server.ok("apply_patch", json!({ "operations": operations }));
    assert!(mutation.to_string().len() <= 256 && mutation["mutationId"].is_string());
    assert_eq!(
        (&mutation["truncated"], &mutation["changeSummary"]["additions"]),
        (&json!(true), &json!(100))
    );
    assert!(
        server.fails("COMMAND_NOT_ALLOWED", "exec_command", line(&"x".repeat(999))).len() <= 256
    );
}

#[test]
fn one_view_is_written_as_text_table_or_json() {
    let project = Project::new(&[("a.py", "one\nx = a | b\nthree\n")]);
    let search = |flags: &[&str]| {
        project.serve(flags).call("search_text", json!({ "query": "A |", "contextLines": 1 }))
    };

    assert_eq!(search(&[]).text(), "1 matching line\na.py\n1-one\n2:5:x = a | b\n3-three\n");
    assert_has(
        search(&["--format", "table"]).text(),
        "|---|\n| a.py | 2 | 5 | one<br>x = a \\| b<br>three |\n",
    );
    let as_json = search(&["--format", "json"]);
    assert_eq!(serde_json::from_str::<Value>(as_json.text()).unwrap(), as_json.data());

    let patch = |flags: &[&str], name| {
        project.serve(flags).call("apply_patch", json!({ "operations": [write(name, "")] }))
    };
    assert!(!patch(&[], "b").text().contains("next:"));
    assert_has(patch(&["--verbosity", "full"], "c").text(), "next: checkpoint_write");
}

#[test]
fn structured_off_sends_text_alone() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--structured", "off"]);
    assert!(!server.tools().to_string().contains("outputSchema"));
    assert!(server.call("list_dir", json!({})).0.get("structuredContent").is_none());
}

#[test]
fn going_round_in_circles_earns_a_warning_and_blocks_nothing() {
    let project = Project::new(&[("a", "1"), ("b", "2"), ("c", "3"), ("d", "4")]);
    let mut server = project.serve(&[]);
    let mut patterns = |paths: &str| -> Vec<Value> {
        paths
            .split(' ')
            .map(|path| {
                server.ok("read_file", json!({ "path": path }))["loopWarning"]["pattern"].take()
            })
            .collect()
    };
    assert_eq!(json!(patterns("a a a")), json!([null, null, "repeated_call"]));
    assert_eq!(json!(patterns("b c b c")), json!([null, null, null, "alternating"]));
    project.write("a", "changed");
    assert_eq!(json!(patterns("d a")), json!([null, null]));

    let failures: Vec<_> =
        (0..3).map(|_| server.patch_fails("NO_MATCH", &[replace("d", "x", "y")])).collect();
    assert!(!failures[1].contains("loopWarning"));
    assert_has(&failures[2], "loopWarning: repeated_failure, 3 attempts");
}

#[test]
fn secrets_are_redacted_in_errors_and_the_trace_but_not_in_source() {
    let source = "password = \"hunter2222\"\n";
    let project = Project::new(&[("a.py", source)]);
    let mut server = project.serve(&["--trace", "detailed"]);

    assert_eq!(server.ok("read_file", json!({ "path": "a.py" }))["text"], source);
    assert!(
        !server
            .patch_fails("NO_MATCH", &[replace("a.py", "passwort = \"hunter2222", "")])
            .contains("password = \"hunter")
    );
    server.exec(with(
        line("python3 -c 0 --password hunter2222"),
        json!({ "env": { "MY_TOKEN": "hunter2222" } }),
    ));

    let trace = std::fs::read_to_string(project.home.join("trace.ndjson")).unwrap();
    assert!(!trace.contains("hunter") && trace.contains("a.py"), "{trace}");
}
