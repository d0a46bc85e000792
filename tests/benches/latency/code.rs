//! Measures the code index: building it, querying it, keeping it fresh, and how those costs grow
//! with the size of the project.

use std::time::Duration;

use crate::client::TimedClient;
use crate::harness::*;
use crate::table::{Pair, Row, timed};
use crate::{peer_command, start_workgate, unpack_django, unpaged};

/// A function or method whose name Django defines only once, so that a query has one right answer.
struct SampleSymbol {
    name: &'static str,
    defined_in: &'static str,
    /// One of the files that call the symbol.
    called_in: &'static str,
}

static SAMPLE_SYMBOLS: [SampleSymbol; 5] = [
    SampleSymbol {
        name: "clear_limits",
        defined_in: "django/db/models/sql/query.py",
        called_in: "django/db/models/sql/query.py",
    },
    SampleSymbol {
        name: "get_object_or_404",
        defined_in: "django/shortcuts.py",
        called_in: "django/contrib/flatpages/views.py",
    },
    SampleSymbol {
        name: "constant_time_compare",
        defined_in: "django/utils/crypto.py",
        called_in: "django/core/signing.py",
    },
    SampleSymbol {
        name: "patch_vary_headers",
        defined_in: "django/utils/cache.py",
        called_in: "django/middleware/csrf.py",
    },
    SampleSymbol {
        name: "construct_instance",
        defined_in: "django/forms/models.py",
        called_in: "django/forms/models.py",
    },
];

/// Compares building the index from nothing with a run of ctags.
pub fn measure_cold_index() {
    let django = unpack_django();
    let row =
        Row { name: "a cold index, with references", yardstick: "`ctags -R`", target: Some(3.0) };
    row.compare_times(9, |round| {
        let mut ctags = django.command("ctags");
        ctags.arg("-Rf").arg(django.folder.path().join(format!("tags{round}")));

        let our_time = time_cold_index(&django, round);
        let (their_time, _) = timed(|| run(&mut ctags));
        Pair { ours: our_time, theirs: their_time }
    });
}

/// Compares a question with one search by ripgrep, for the most telling of its words.
pub fn measure_questions() {
    const QUESTIONS: [(&str, &str, &str); 3] = [
        ("where are passwords hashed", "password", "django/contrib/auth/hashers.py"),
        ("rotate csrf token", "csrf", "django/middleware/csrf.py"),
        ("delete dependent rows when the parent object is deleted", "delete", "deletion.py"),
    ];
    let django = unpack_django();
    let mut workgate = start_workgate(&django);

    let row = Row { name: "a question in plain words", yardstick: "`rg`", target: Some(0.5) };
    row.compare_times(51, |round| {
        let (question, word, answer) = QUESTIONS[round % QUESTIONS.len()];
        let (our_time, reply) =
            workgate.call("code_search", unpaged(json!({ "query": question }), round));
        let (their_time, files) = timed(|| run(django.command("rg").args(["-l", word, "."])));

        assert_eq!(reply.data()["modeUsed"], "ranked");
        assert_has(reply.text(), answer);
        assert_has(files, answer);
        Pair { ours: our_time, theirs: their_time }
    });
}

/// Compares queries about symbols, and the memory that they take, with codegraph.
pub fn measure_symbol_queries() {
    let copies = Pair { ours: unpack_django(), theirs: unpack_django() };
    let mut codegraph = start_codegraph(&copies.theirs);
    let mut workgate = start_workgate(&copies.ours);

    compare_reading_symbols(&mut workgate, &mut codegraph);
    compare_finding_references(&mut workgate, &mut codegraph);
    compare_noticing_edits(&copies, &mut workgate, &mut codegraph);

    run_mixed_queries(&mut workgate);
    let name = "memory after indexing and queries";
    let row = Row { name, yardstick: "limit", target: Some(1.0) };
    row.print(Pair { ours: workgate.memory_mib(), theirs: 120.0 }, "MiB");
    let row = Row { name, yardstick: "codegraph", target: None };
    row.print(Pair { ours: workgate.memory_mib(), theirs: codegraph.memory_mib() }, "MiB");
}

/// Compares Workgate on ten copies of Django with Workgate on one copy.
pub fn measure_scaling() {
    let single = unpack_django();
    let tenfold = unpack_django();
    for copy in 1..10 {
        run(single.command("cp").args(["-r", "."]).arg(tenfold.path(format!("copy{copy}"))));
    }

    let row = Row { name: "ten Djangos: a cold index", yardstick: "one", target: Some(12.0) };
    row.compare_times(3, |round| Pair {
        ours: time_cold_index(&tenfold, round),
        theirs: time_cold_index(&single, round),
    });

    let mut tenfold_server = start_workgate(&tenfold);
    let mut single_server = start_workgate(&single);
    let row =
        Row { name: "ten Djangos: a symbol by name and file", yardstick: "one", target: Some(2.0) };
    row.compare_times(201, |round| Pair {
        ours: time_reading_symbol_in_file(&mut tenfold_server, round),
        theirs: time_reading_symbol_in_file(&mut single_server, round),
    });

    run_mixed_queries(&mut tenfold_server);
    run_mixed_queries(&mut single_server);
    let row = Row { name: "ten Djangos: memory", yardstick: "one", target: Some(12.0) };
    row.print(
        Pair { ours: tenfold_server.memory_mib(), theirs: single_server.memory_mib() },
        "MiB",
    );
}

/// Has codegraph index the project, and starts its MCP server.
fn start_codegraph(project: &Project) -> TimedClient {
    // The program is run directly, because npm's launcher would stay as one more process.
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let program = format!("@colbymchenry/codegraph-linux-{processor}/bin/codegraph");
    run(peer_command(project, &program).args(["init", "."]));

    let mut command = peer_command(project, &program);
    command.env("CODEGRAPH_NO_DAEMON", "1").env("CODEGRAPH_MCP_TOOLS", "node,callers,search");
    TimedClient::start(command.args(["serve", "--mcp"]))
}

fn compare_reading_symbols(workgate: &mut TimedClient, codegraph: &mut TimedClient) {
    let row = Row { name: "a symbol's source", yardstick: "codegraph", target: Some(1.0) };
    row.compare_times(201, |round| {
        let symbol = symbol_for_round(round);
        let (our_time, our_reply) =
            workgate.call("read_symbol", unpaged(json!({ "symbol": symbol.name }), round));
        let (their_time, their_reply) =
            codegraph.call("codegraph_node", json!({ "symbol": symbol.name, "includeCode": true }));

        let definition = format!("def {}(", symbol.name);
        for expected in [symbol.defined_in, definition.as_str()] {
            assert_has(our_reply.text(), expected);
            assert_has(their_reply.text(), expected);
        }
        Pair { ours: our_time, theirs: their_time }
    });
}

fn compare_finding_references(workgate: &mut TimedClient, codegraph: &mut TimedClient) {
    let row = Row { name: "its references", yardstick: "codegraph", target: Some(1.0) };
    row.compare_times(201, |round| {
        let symbol = symbol_for_round(round);
        let query = json!({ "symbol": symbol.name });
        let (our_time, our_reply) = workgate.call("find_references", unpaged(query.clone(), round));
        let (their_time, their_reply) = codegraph.call("codegraph_callers", query);

        assert_has(our_reply.text(), symbol.called_in);
        assert_has(their_reply.text(), symbol.called_in);
        Pair { ours: our_time, theirs: their_time }
    });
}

/// Adds a function on disk, and times how long each server takes to return it. Workgate's first
/// answer must be right, while codegraph is asked again until it has noticed the edit.
fn compare_noticing_edits(
    copies: &Pair<Project>,
    workgate: &mut TimedClient,
    codegraph: &mut TimedClient,
) {
    let row = Row {
        name: "an outside edit, then a right answer",
        yardstick: "codegraph",
        target: Some(0.05),
    };
    row.compare_times(9, |round| {
        let path = "django/shortcuts.py";
        let symbol = format!("added_in_round_{round}");
        let definition = format!("def {symbol}():");
        let add_function = |project: &Project| {
            project.write(path, format!("{}\n{definition}\n    pass\n", project.read(path)));
        };

        add_function(&copies.ours);
        let (our_time, our_reply) = workgate.call("read_symbol", json!({ "symbol": symbol }));
        assert_has(our_reply.text(), &definition);

        add_function(&copies.theirs);
        let query = json!({ "symbol": symbol, "includeCode": true });
        let has_noticed_edit = || {
            let (_, reply) = codegraph.call("codegraph_node", query.clone());
            reply.text().contains(&definition)
        };
        let (their_time, ()) = timed(|| wait_until(has_noticed_edit));
        Pair { ours: our_time, theirs: their_time }
    });
}

/// Times `workgate index` with a new home, which holds no cached index.
fn time_cold_index(project: &Project, round: usize) -> Duration {
    let home = project.folder.path().join(format!("home{round}"));
    let (time, _) = timed(|| run(project.command(PROGRAM).arg("index").env("WORKGATE_HOME", home)));
    time
}

fn time_reading_symbol_in_file(workgate: &mut TimedClient, round: usize) -> Duration {
    let symbol = symbol_for_round(round);
    let query = unpaged(json!({ "symbol": symbol.name, "path": symbol.defined_in }), round);
    let (time, reply) = workgate.call("read_symbol", query);
    assert_eq!(reply.data()["path"], symbol.defined_in);
    time
}

fn symbol_for_round(round: usize) -> &'static SampleSymbol {
    &SAMPLE_SYMBOLS[round % SAMPLE_SYMBOLS.len()]
}

/// Calls several tools, so that the memory that they keep is in use when it is measured.
fn run_mixed_queries(workgate: &mut TimedClient) {
    let query = json!({ "symbol": "Query.clear_limits", "path": "django/db/models/sql/query.py" });
    for (tool, arguments) in [
        ("repo_map", json!({})),
        ("search_text", json!({ "query": "get_queryset" })),
        ("code_search", json!({ "query": "get_queryset" })),
        ("code_search", json!({ "query": "where are passwords hashed" })),
        ("find_references", query.clone()),
        ("impact_analysis", query),
    ] {
        let (_, reply) = workgate.call(tool, arguments);
        // Reading the data asserts that the call succeeded.
        reply.data();
    }
}
