//! Patches of several files, and what they keep.

use std::fs;

use crate::harness::*;

#[test]
fn edits_of_one_file_from_two_runtimes_all_land() {
    let lines =
        |word: &str| (0..60).map(|number| format!("<{word}{number}>\n")).collect::<String>();
    let project = Project::new(&[("a", &lines("old"))]);
    let mut servers = [project.serve(&[]), project.serve(&[])];

    let edit = |number| {
        json!({
            "operations": [replace("a", &format!("<old{number}>"), &format!("<new{number}>"))],
        })
    };
    let calls: Vec<_> =
        (0..60).map(|number| servers[number % 2].begin("apply_patch", edit(number))).collect();
    calls
        .into_iter()
        .enumerate()
        .for_each(|(number, call)| drop(servers[number % 2].finish(call).data()));
    assert_eq!(project.read("a"), lines("new"));
}

#[test]
fn a_large_binary_file_is_copied_in_flat_memory_and_can_be_uncopied() {
    let project = Project::new(&[("other", "old")]);
    project.write("big", b"\0\xFF start");
    fs::File::options().append(true).open(project.path("big")).unwrap().set_len(100 << 20).unwrap();
    let mut server = project.serve(&[]);

    server.fails("ALREADY_EXISTS", "copy_file", json!({ "from": "big", "to": "other" }));
    server.fails(
        "CONFLICT",
        "copy_file",
        json!({ "from": "big", "to": "new", "expectedSha256": "00" }),
    );
    let copied = server.ok("copy_file", json!({ "from": "big", "to": "other", "overwrite": true }));
    run(project.command("cmp").args(["big", "other"]));
    server.undo(&copied["mutationId"]).data();
    assert_eq!(project.read("other"), "old");
    assert!(server.peak_memory() < 90);
}
