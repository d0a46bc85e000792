//! Damaged input to the parsers that a tool call reaches. The targets of the other parsers are
//! beside their code, and all have `fuzzed` in their names.

use std::cell::RefCell;

use workgate_ipc_proto::{Query, VERSION, receive, send};

use super::harness::*;

/// Makes calls that may fail, but neither by a panic nor without a hint.
fn calls_in(project: &Project) -> impl Fn(&str, Value) -> Reply {
    let server = RefCell::new(project.serve(&[]));
    move |tool, arguments| {
        let reply = server.borrow_mut().call(tool, arguments);
        let text = reply.text();
        assert!(
            !reply.is_error() || (!text.starts_with("INTERNAL") && text.contains("\nhint: ")),
            "{text}"
        );
        reply
    }
}

fn dry_run(operation: Value) -> Value {
    json!({ "operations": [operation], "dryRun": true })
}

#[test]
fn fuzzed_cursors_give_a_page_or_an_error() {
    let text = "def é(): pass\n".repeat(200);
    let project = Project::repository(&[("a.py", &text), ("b.py", &text)]);
    let call = calls_in(&project);
    let calls = [
        ("read_file", json!({ "path": "a.py" })),
        ("read_file", json!({ "paths": ["a.py", "b.py"] })),
        ("search_text", json!({ "query": "é" })),
        ("code_search", json!({ "query": "é" })),
        ("git_history", json!({ "action": "show" })),
    ]
    .map(|(tool, arguments)| (tool, with(arguments, json!({ "maxTokens": 900 }))));

    let cursor_of = |(tool, arguments): &(&str, Value)| {
        call(tool, arguments.clone()).data()["nextCursor"].take()
    };
    let seeds: Vec<_> =
        calls.iter().filter_map(|each| Some(cursor_of(each).as_str()?.to_owned())).collect();
    assert!(seeds.len() >= 4);

    // Only the call that a cursor came from gets past its digests.
    fuzz(&seeds, |cursor| {
        for (tool, arguments) in &calls {
            call(tool, with(arguments.clone(), json!({ "cursor": cursor })));
        }
    });
}

#[test]
fn fuzzed_frames_are_decoded_or_refused() {
    let recorded =
        std::fs::read_to_string(repository_file("tests/releases/1/messages.jsonl")).unwrap();
    let seeds: Vec<_> = recorded
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["query"].to_string())
        .collect();

    fuzz(&seeds, |text| {
        assert!(receive::<Query>(&mut text.as_bytes()).is_err());

        let frame =
            [&VERSION.to_be_bytes()[..], &(text.len() as u32).to_be_bytes(), text.as_bytes()]
                .concat();
        assert!(receive::<Query>(&mut &frame[..frame.len() - 1]).is_err());
        if let Ok(query) = receive::<Query>(&mut &frame[..]) {
            let mut again = Vec::new();
            send(&mut again, &query).unwrap();
            assert_eq!(
                format!("{:?}", receive::<Query>(&mut &again[..]).unwrap()),
                format!("{query:?}")
            );
        }
    });
}

#[test]
fn fuzzed_notebooks_are_read_and_edited_or_refused() {
    let seed = r#"{"cells": [{"cell_type": "code", "source": ["a = 1\n", "é"], "outputs": [
        {"data": {"text/plain": "1"}}]}, {"cell_type": "raw", "source": ""}], "nbformat_minor": 5}"#;
    let project = Project::new(&[]);
    let call = calls_in(&project);

    fuzz(&[seed], |text| {
        project.write("a.ipynb", text);
        call("read_file", json!({ "path": "a.ipynb" }));
        for operation in [
            json!({ "op": "insert_cell", "path": "a.ipynb", "content": "\"" }),
            json!({ "op": "delete", "path": "a.ipynb", "cell": 1 }),
            with(replace("a.ipynb", "1", "\""), json!({ "cell": 1 })),
        ] {
            assert!(!call("apply_patch", dry_run(operation)).text().contains("new syntax error"));
        }
    });
}

#[test]
fn fuzzed_code_is_edited_by_symbol_and_has_its_imports_mended() {
    let seeds = [
        "import p.m, os\nfrom p import (\n    m as n,  # é\n    b,\n)\nfrom .m import *\n\
         class A:\n    f = p.m.f(\"\"\"\n\"\"\"); patch('p.m.f')\n",
        "import a from './m?raw'\nconst f = require(`./m`), g = import('./' + a) /* é\n*/\n\
         class A { f() {} }\nenum E { f, g }\n",
        "<script>import './m'; let f = 1</script>\n<img src=\"./m.ts\">\n",
    ];
    let project = Project::new(&[("p/__init__.py", ""), ("p/m.py", ""), ("p/m.ts", "")]);
    let call = calls_in(&project);

    fuzz(&seeds, |text| {
        let extension = match text {
            _ if text.contains("script") => "vue",
            _ if text.contains("const") => "ts",
            _ => "py",
        };
        let path = format!("p/a.{extension}");
        project.write(&path, text);

        let module = if extension == "py" { "p/m.py" } else { "p/m.ts" };
        for (from, to) in
            [(module, module.replace("p/m", "q/n")), (&path, path.replace("p/", "p/q/"))]
        {
            call("apply_patch", dry_run(with(rename(from, &to), json!({ "updateImports": true }))));
        }
        for op in ["replace_symbol", "insert_before_symbol", "insert_after_symbol"] {
            let content = text.lines().take(4).collect::<Vec<_>>().join("\n");
            call(
                "apply_patch",
                dry_run(json!({ "op": op, "path": path, "symbol": "f", "content": content })),
            );
        }
    });
}
