//! Measures Workgate in a tree the size of Linux.

use std::collections::BTreeSet;
use std::time::Duration;

use workgate_base::context::CALL_DEADLINE;

use crate::client::TimedClient;
use crate::files::{place_of_ripgrep_match, places_in};
use crate::harness::*;
use crate::table::{Pair, Row, timed};
use crate::{start_workgate, unpaged};

const ROUNDS: usize = 5;
const EDITED_FILE: &str = "fs/ext4/inode.c";

pub fn measure() {
    let linux = unpack_linux();
    compare_first_commands(&linux);

    let mut workgate = start_workgate(&linux);
    compare_references(&linux, &mut workgate);
    compare_symbol_searches(&linux, &mut workgate);
    let impact = timed_once("the impact of `kfree`", &mut workgate, "impact_analysis", kfree());
    assert!(impact["totalResults"].as_u64().unwrap() > 10_000);
    compare_maps(&linux, &mut workgate);

    workgate.wait_until_idle();
    print_memory("memory after indexing and those queries", workgate.memory_mib(), 400.0);
    Row { name: "the peak until then", yardstick: "after them", target: None }
        .print(Pair { ours: workgate.peak_memory_mib(), theirs: workgate.memory_mib() }, "MiB");
    measure_second_runtime(&linux);
    drop(workgate);

    compare_second_starts(&linux);
    measure_large_undo(&linux);
}

fn unpack_linux() -> Project {
    let linux = Project::new(&[]);
    let mut tar = linux.command("tar");
    run(tar.args(["--strip-components=1", "--no-same-owner", "-xf"]).arg(fixture("linux.tar.xz")));
    // Debian's rules for its packaging would ignore the whole tree.
    let rules = linux.read(".gitignore");
    linux.write(".gitignore", rules.split("Debian packaging").next().unwrap());
    // The objects go into one pack, as in a clone.
    linux.git("init -q");
    linux.git("-c core.bigFileThreshold=1 -c core.compression=1 add -A");
    linux.git("commit -qm first");
    linux
}

fn kfree() -> Value {
    json!({ "symbol": "kfree", "path": "include/linux/slab.h" })
}

fn ripgrep(linux: &Project, word: &str) -> (Duration, String) {
    timed(|| run(linux.command("rg").args(["-nw", word])))
}

fn print_memory(name: &str, mib: f64, limit: f64) {
    Row { name, yardstick: "limit", target: Some(1.0) }
        .print(Pair { ours: mib, theirs: limit }, "MiB");
}

/// Times one call against the time in which a call must be answered, and returns its result.
fn timed_once(name: &str, workgate: &mut TimedClient, tool: &str, arguments: Value) -> Value {
    let (time, reply) = workgate.call(tool, arguments);
    let seconds = Pair { ours: time.as_secs_f64(), theirs: CALL_DEADLINE.as_secs_f64() };
    Row { name, yardstick: "limit", target: Some(1.0) }.print(seconds, "s");
    reply.data()
}

fn compare_references(linux: &Project, workgate: &mut TimedClient) {
    let name = "references to `kfree`, the first page";
    Row { name, yardstick: "`rg -w`", target: Some(2.0) }.compare_times(ROUNDS, |round| {
        let (our_time, reply) = workgate.call("find_references", unpaged(kfree(), round));
        let (their_time, lines) = ripgrep(linux, "kfree");

        // ripgrep also finds comments, documentation and the bodies of macros.
        let their_places: BTreeSet<_> = lines.lines().map(place_of_ripgrep_match).collect();
        let found = reply.data();
        assert!(places_in(&found["references"]).is_subset(&their_places));
        assert!(found["totalResults"].as_f64().unwrap() > 0.9 * their_places.len() as f64);
        Pair { ours: our_time, theirs: their_time }
    });
}

fn compare_symbol_searches(linux: &Project, workgate: &mut TimedClient) {
    let names = ["tcp_sendmsg", "ext4_readahead", "try_to_wake_up", "vfs_read", "alloc_skb"];
    let name = "`code_search` for a name";
    Row { name, yardstick: "`rg -w`", target: Some(0.1) }.compare_times(3 * ROUNDS, |round| {
        let wanted = names[round % names.len()];
        let (our_time, reply) = workgate.call("code_search", json!({ "query": wanted }));
        let (their_time, lines) = ripgrep(linux, wanted);

        let best = reply.data()["results"][0].take();
        assert_eq!(best["name"], wanted);
        assert_has(lines, best["path"].as_str().unwrap());
        Pair { ours: our_time, theirs: their_time }
    });
}

fn compare_maps(linux: &Project, workgate: &mut TimedClient) {
    let map = timed_once("`repo_map`", workgate, "repo_map", json!({}));
    assert_has(map["notes"][0].as_str().unwrap(), "Partial");
    assert_has(map["files"][0]["path"].as_str().unwrap(), "include/");

    let name = "`repo_map` again, after one edit";
    let original = linux.read(EDITED_FILE);
    Row { name, yardstick: "`rg -w`", target: Some(1.0) }.compare_times(ROUNDS, |round| {
        linux.write(EDITED_FILE, format!("{original}static void added_{round}(void) {{}}\n"));
        let (our_time, reply) = workgate.call("repo_map", json!({ "maxTokens": 16_000 - round }));
        assert_eq!(reply.data()["totalResults"], map["totalResults"]);
        Pair { ours: our_time, theirs: ripgrep(linux, "kfree").0 }
    });
    linux.write(EDITED_FILE, original);
}

fn measure_second_runtime(linux: &Project) {
    let mut second = start_workgate(linux);
    for (name, tool, arguments) in [
        ("those references, as a runtime's first query", "find_references", kfree()),
        ("its first `code_search`", "code_search", json!({ "query": "tcp_sendmsg" })),
    ] {
        let (our_time, reply) = second.call(tool, arguments);
        assert!(!reply.is_error(), "{}", reply.text());
        let [ours, theirs] = [our_time, ripgrep(linux, "kfree").0].map(|it| it.as_secs_f64() * 1e3);
        Row { name, yardstick: "`rg -w`", target: None }.print(Pair { ours, theirs }, "ms");
    }

    second.wait_until_idle();
    let name = "a second runtime's own memory, after references and a search";
    print_memory(name, second.private_memory_mib(), 150.0);
}

fn compare_second_starts(linux: &Project) {
    let name = "a second start, to the first symbol";
    Row { name, yardstick: "`git status`", target: Some(2.0) }.compare_times(ROUNDS, |_| {
        let (their_time, _) = timed(|| linux.git("status --short"));
        let (our_time, (reply, _workgate)) = timed(|| {
            let mut workgate = TimedClient::start(linux.command(PROGRAM).arg("serve"));
            (workgate.call("read_symbol", json!({ "symbol": "tcp_sendmsg" })).1, workgate)
        });
        assert_eq!(reply.data()["path"], "net/ipv4/tcp.c");
        Pair { ours: our_time, theirs: their_time }
    });
}

/// The undo is made by a runtime of its own, so that the peak is that of the undo.
fn measure_large_undo(linux: &Project) {
    run(linux.command(PROGRAM).args(["run", "--", "rm", "-r", "drivers"]));
    let id = linux.log("")[0]["id"].take();

    let mut workgate = start_workgate(linux);
    let (_, reply) =
        workgate.call("checkpoint_write", json!({ "action": "undo", "mutationId": id }));
    assert!(!reply.is_error(), "{}", reply.text());
    print_memory("the peak of undoing 31,000 deletions", workgate.peak_memory_mib(), 500.0);

    // One header is past the limit for a copied file.
    assert_has(reply.data()["notes"].to_string(), "dcn_3_2_0_sh_mask.h");
    assert_eq!(linux.git("status --short").lines().count(), 1);
}

fn compare_first_commands(linux: &Project) {
    for (name, pause) in [
        ("the first command, at once after the first start", Duration::ZERO),
        ("the first command, 5 s after it", Duration::from_secs(5)),
    ] {
        Row { name, yardstick: "`git status`", target: Some(3.0) }.compare_times(5, |_| {
            let (their_time, _) = timed(|| linux.git("status --short"));

            let home = tempfile::tempdir().unwrap();
            let mut serve = linux.command(PROGRAM);
            serve.arg("serve").env("WORKGATE_HOME", home.path());
            let mut workgate = TimedClient::start(&mut serve);
            std::thread::sleep(pause);
            let (our_time, reply) = workgate.call("exec_command", line("true"));
            assert_eq!(reply.data()["status"], "succeeded");
            Pair { ours: our_time, theirs: their_time }
        });
    }
}
