//! What is kept in the Workgate home, and what never is in the workspace.

use std::fs;

use crate::harness::*;

#[test]
fn only_the_user_can_read_the_home() {
    let project = Project::new(&[("a", "")]);
    let mut server = project.serve(&["--trace", "basic", "--confirm", "none"]);
    server.patch(&[write(".envrc", "")]);

    let mode = std::os::unix::fs::MetadataExt::mode(&project.home.metadata().unwrap());
    assert_eq!(mode & 0o777, 0o700);
    for (path, (mode, _)) in snapshot_of(&project.home) {
        assert!(
            mode & 0o077 == 0 || path.extension().is_some_and(|kind| kind == "alive"),
            "{path:?}"
        );
    }
}

#[test]
fn a_second_checkpoint_of_django_stores_only_what_changed() {
    let project = Project::unpacked(&fixture("django-5.2.7.tar.gz"));
    let mut server = project.serve(&[]);
    server.ok("checkpoint_write", json!({ "action": "create" }));
    let first = project.stored_bytes();

    let found = server.ok("search_files", json!({ "patterns": "models.py", "maxResults": 10 }));
    let mut changed = 0;
    for path in column(&found["files"], "path") {
        project.write(&path, project.read(&path) + "# changed\n");
        changed += project.read(&path).len() as u64;
    }
    server.ok("checkpoint_write", json!({ "action": "create" }));
    assert!(first > 5 << 20 && (1..changed).contains(&(project.stored_bytes() - first)));
}

/// A repository with 270 MiB of committed files, which is more than the store takes.
fn large_repository() -> (Project, Vec<u8>) {
    let project = Project::new(&[]);
    // Bytes that do not compress, and differ from file to file.
    let mut noise = vec![0; 15 << 20];
    std::io::Read::read_exact(&mut fs::File::open("/dev/urandom").unwrap(), &mut noise).unwrap();
    (0..18).for_each(|number| project.write(format!("committed{number:02}"), &noise[number..]));
    project.git("init -q");
    project.git("-c core.compression=0 add -A");
    project.git("commit -qm assets");
    (project, noise)
}

#[test]
fn a_tree_that_outgrows_the_store_is_covered_whole_with_gits_help() {
    let (project, noise) = large_repository();
    project.write("untracked", [&noise[..], b"and the largest"].concat());
    // Git's blobs of these are not their bytes, though one has the same length.
    project.write(".gitattributes", "crlf text\nfiltered filter=swap\n");
    project
        .write(".git/config", project.read(".git/config") + "[filter \"swap\"]\nclean = tr a b\n");
    let small = [("crlf", "one\r\n"), ("filtered", "aaa"), ("edited", "old"), ("hidden", "old")];
    small.iter().for_each(|(path, content)| project.write(path, content));
    project.git("add crlf filtered edited hidden");
    project.git("update-index --assume-unchanged hidden");
    project.write("edited", "new");
    project.write("hidden", "new");
    let paths = ["crlf", "filtered", "edited", "hidden", "untracked", "committed00", "committed17"];
    let contents = || paths.map(|path| fs::read(project.path(path)).unwrap());
    let before = contents();

    // One call has no time for copies in the background.
    let remove = python(&format!("import os\nfor path in {paths:?}: os.remove(path)")).to_string();
    run(project.command(PROGRAM).args(["call", "exec_command", &remove]));
    assert!(project.stored_bytes() < 50 << 20);
    run(project.command(PROGRAM).arg("undo"));
    assert!(contents() == before, "the files are not as they were");

    let mut server = project.serve(&[]);
    let checkpoint = server.ok("checkpoint_write", json!({ "action": "create" }));
    assert_eq!(checkpoint["notCovered"], json!([]));
    wait_until(|| project.stored_bytes() > 192 << 20);

    // Now only what has been copied can come back.
    fs::remove_dir_all(project.path(".git")).unwrap();
    let run = server.exec(python("import os; os.remove('committed01'); os.remove('committed16')"));
    assert_eq!(
        (&run["changedFiles"], &run["notCovered"]),
        (&json!(["committed01"]), &json!(["committed16"]))
    );
    assert!(project.stored_bytes() <= 256 << 20);
}
