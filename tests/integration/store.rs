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

#[test]
fn where_the_baseline_outgrows_its_limit_what_git_cannot_give_back_is_kept() {
    let project = Project::new(&[]);
    // Bytes that do not compress, and differ from file to file.
    let mut noise = vec![0; 15 << 20];
    std::io::Read::read_exact(&mut fs::File::open("/dev/urandom").unwrap(), &mut noise).unwrap();
    (0..18).for_each(|number| project.write(format!("committed{number:02}"), &noise[number..]));
    project.git("init -q");
    project.git("-c core.compression=0 add -A");
    project.git("commit -qm assets");
    project.write("untracked", [&noise[..], b"and the largest"].concat());

    let checkpoint = project.serve(&[]).ok("checkpoint_write", json!({ "action": "create" }));
    assert_eq!(checkpoint["notCovered"], json!(["committed00", "committed01"]));
    assert!(project.stored_bytes() <= 256 << 20);
}
