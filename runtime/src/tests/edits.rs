//! Patches of several files, and what they keep.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::harness::*;

#[test]
fn later_operations_see_earlier_ones() {
    let project = Project::new(&[("old/a", "one"), ("x", "X"), ("y", "Y"), ("file", "f")]);
    let mutation = project.serve(&[]).ok(
        "apply_patch",
        json!({ "operations": [
            write("old/deep/b", "two"),
            rename("old", "new"),
            replace("new/a", "one", "1"),
            rename("x", "t"), rename("y", "x"), rename("t", "y"),
            delete("file"), write("file/inner", "i"),
            { "op": "mkdir", "path": "empty/folder" },
        ]}),
    );

    let contents = ["new/a", "new/deep/b", "x", "y", "file/inner"].map(|path| project.read(path));
    assert_eq!(contents, ["1", "two", "Y", "X", "i"]);
    assert!(project.has("empty/folder") && !project.has("old") && !project.has("t"));
    assert_has(mutation["changeSummary"]["paths"].to_string(), "empty/folder");
}

#[test]
fn a_failing_operation_is_named_and_nothing_changes() {
    let project = Project::repository(&[("a", "one"), ("b", "two"), ("d/e", "")]);
    let (before, mut server) = (project.snapshot(), project.serve(&[]));
    let good = replace("a", "one", "1");

    for (code, bad) in [
        ("ALREADY_EXISTS", json!({ "op": "write", "path": "b", "content": "" })),
        ("ALREADY_EXISTS", write("b/c", "")),
        ("ALREADY_EXISTS", rename("a", "d")),
        ("INVALID_ARGUMENTS", json!({ "op": "delete", "path": "d" })),
        ("INVALID_ARGUMENTS", rename("d", "d/inside")),
        ("NOT_FOUND", delete("gone")),
        ("PROTECTED_PATH", write(".git/hooks/pre-commit", "")),
        ("PROTECTED_PATH", rename("b", "d/.GIT/config")),
        ("PROTECTED_PATH", delete(".")),
    ] {
        assert_has(server.patch_fails(code, &[good.clone(), bad]), "operation 2: ");
    }
    let dry_run = server.ok("apply_patch", json!({ "operations": [good], "dryRun": true }));
    assert!(
        dry_run["diff"].as_str().unwrap().contains("+1") && dry_run.get("mutationId").is_none()
    );
    assert_eq!(project.snapshot(), before);
}

#[test]
fn the_expected_hash_is_about_content_not_time() {
    let project = Project::new(&[("a", "one two three")]);
    let mut server = project.serve(&[]);
    let guard =
        json!({ "expectedSha256": server.ok("read_file", json!({ "path": "a" }))["sha256"] });
    run(project.command("touch").arg("a"));

    let edits =
        [replace("a", "one", "1"), replace("a", "two", "2")].map(|edit| with(edit, guard.clone()));
    let mutation = server.ok("apply_patch", json!({ "operations": edits }));
    assert_eq!(
        mutation["files"][0]["sha256"],
        server.ok("stat_file", json!({ "path": "a" }))["sha256"]
    );
    server.patch_fails("CONFLICT", &[with(replace("a", "three", "3"), guard)]);
    assert_eq!(project.read("a"), "1 2 three");
}

#[test]
fn mode_owner_and_extended_attributes_are_kept() {
    let project = Project::new(&[("a", "one")]);
    let owner = match rustix::process::geteuid().as_raw() {
        0 => 4321,
        only_choice => only_choice,
    };
    std::os::unix::fs::chown(project.path("a"), Some(owner), None).unwrap();
    project.chmod("a", 0o750);
    xattr::set(project.path("a"), "user.mark", b"kept").unwrap();

    project.serve(&[]).patch(&[replace("a", "one", "1"), rename("a", "b")]);
    let metadata = project.path("b").metadata().unwrap();
    assert_eq!((metadata.mode() & 0o7777, metadata.uid()), (0o750, owner));
    assert_eq!(xattr::get(project.path("b"), "user.mark").unwrap().unwrap(), b"kept");
}

#[test]
fn an_edit_goes_through_a_link_but_splits_a_hard_link() {
    let project = Project::new(&[("docs/guide.md", "one"), ("../store", "shared")]);
    project.link("GUIDE.md", "docs/guide.md");
    fs::hard_link(project.path("../store"), project.path("package")).unwrap();
    let mut server = project.serve(&[]);

    let reply = server.call(
        "apply_patch",
        json!({ "operations": [replace("GUIDE.md", "one", "1"), write("package", "own")] }),
    );
    assert!(project.path("GUIDE.md").is_symlink());
    assert_eq!(
        ["docs/guide.md", "package", "../store"].map(|path| project.read(path)),
        ["1", "own", "shared"]
    );
    assert_has(reply.text(), "package: the hard link was split");

    server.patch(&[delete("GUIDE.md")]);
    assert!(project.has("docs/guide.md") && !project.has("GUIDE.md"));
}

#[test]
fn a_diff_from_git_applies_with_its_renames_modes_links_and_odd_names() {
    let body: String = (0..20).map(|number| format!("line {number}\n")).collect();
    let files = [
        ("moved", body.as_str()),
        ("run.sh", "x\n"),
        ("gone/only", "bye\n"),
        ("sp ace/é\t\"q", "a"),
        ("kind", "file\n"),
        ("bom", "\u{feff}a\r\nb\r\n"),
    ];
    let (source, target) = (Project::repository(&files), Project::new(&files));
    source.git("mv moved renamed");
    source.git("rm -q gone/only kind");
    source.write("renamed", body.replace("line 3", "three"));
    source.write("sp ace/é\t\"q", "b\n");
    source.write("new empty", "");
    source.write("bom", "\u{feff}A\r\nb\r\n");
    source.chmod("run.sh", 0o755);
    source.link("kind", "run.sh");
    source.git("add -A");
    let patch = source.git("diff --cached -M");
    fs::remove_dir_all(source.path(".git")).unwrap();

    target.serve(&[]).ok("apply_patch", json!({ "patch": patch }));
    assert_eq!(target.snapshot(), source.snapshot());
}

#[test]
fn an_envelope_adds_deletes_updates_and_moves() {
    let project = Project::new(&[("a", "one\ntwo\n"), ("b", "")]);
    let patch = "*** Begin Patch\n*** Add File: new/c\n+hello\n+\n*** Delete File: b\n*** Update \
        File: a\n*** Move to: z\n@@ one\n-two\n+2\n*** End of File\n*** End Patch";
    project.serve(&[]).ok("apply_patch", json!({ "patch": patch }));
    assert_eq!([project.read("new/c"), project.read("z")], ["hello\n\n", "one\n2\n"]);
    assert!(!project.has("a") && !project.has("b"));
}

#[test]
fn an_import_is_checked_and_permitted_before_anything_is_fetched() {
    let project = Project::new(&[("taken", "")]);
    let import = |url: &str, to: &str| {
        json!({
            "sourceFile": { "download_url": url, "file_id": "f1" },
            "to": to,
        })
    };
    let url = "https://files.invalid/a.png";
    project.serve(&["--network", "off"]).fails(
        "NETWORK_DISABLED",
        "import_file",
        import(url, "new"),
    );

    let mut server = project.serve_for_approvers(&[]);
    server.fails("INVALID_ARGUMENTS", "import_file", import("http://files.invalid/a", "new"));
    server.fails("ALREADY_EXISTS", "import_file", import(url, "taken"));
    server.fails("PROTECTED_PATH", "import_file", import(url, ".git/x"));

    let (request, reply) = Approver::attach(&project).decide(
        "deny",
        &mut server,
        "import_file",
        import(url, ".envrc"),
    );
    assert_has(request["consequences"].as_str().unwrap(), url);
    assert_eq!(request["categories"], json!(["network_access", "code_execution"]));
    reply.error("APPROVAL_DENIED");
}

#[test]
fn slips_in_a_diff_are_mended_or_refused_and_never_half_followed() {
    let project = Project::new(&[("f.py", "if a:\n\tb\n\tc\n")]);
    let mut server = project.serve(&[]);

    let unsigned = "--- a/f.py\n+++ b/f.py\n@@ -1,1 +1,3 @@\n if a:\n+\tx\ny\n";
    assert_has(
        server.fails("INVALID_ARGUMENTS", "apply_patch", json!({ "patch": unsigned })),
        "sign",
    );

    let spaced = "--- f.py\n+++ f.py.new\n@@\n if a:\n     b\n+    if d:\n+        e\n     c\n";
    server.ok("apply_patch", json!({ "patch": spaced }));
    assert_eq!(project.read("f.py"), "if a:\n\tb\n\tif d:\n\t\te\n\tc\n");
}

#[test]
fn a_file_in_an_unknown_encoding_is_not_damaged() {
    let project = Project::new(&[]);
    // In Shift JIS, this character ends with the byte of a backslash.
    project.write("f", b"\x95\x5c\n");
    let mut server = project.serve(&[]);
    for operation in [replace("f", "\\", "/"), write("f", "\u{fffd}\\\n")] {
        assert_has(server.patch_fails("INVALID_ARGUMENTS", &[operation]), "`encoding`");
    }
    server.fails("INVALID_ARGUMENTS", "copy_file", json!({ "from": "f", "to": "folder/" }));
}
