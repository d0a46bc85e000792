//! The file list agrees with git, and with the disk.

use crate::harness::*;

#[test]
fn without_a_watcher_sizes_and_times_keep_answers_and_undo_right() {
    let project = Project::repository(&[("a", "old")]);
    let mut server = Server::start(project.workgate_without(&["inotify_init1"]).arg("serve"));
    assert!(server.ok("server_info", json!({ "detail": "full" })).get("watchedFolders").is_none());

    project.write("d/b", "");
    assert_eq!(server.listed_files(), ["a", "d/b"]);
    // The same size and, as far as a program can set it, the same time.
    let disguised = "import os; s = os.stat('a'); open('a', 'w').write('new'); \
                     os.utime('a', ns=(s.st_atime_ns, s.st_mtime_ns))";
    let run = server.exec(python(disguised));
    server.undo(&run["mutationId"]).data();
    assert_eq!(project.read("a"), "old");
}

#[test]
fn nothing_under_an_ignored_folder_is_watched() {
    let project = Project::repository(&[(".gitignore", "node_modules\n"), ("src/a", "")]);
    (0..30_000).for_each(|number| {
        std::fs::create_dir_all(project.path(format!("node_modules/{}/{number}", number % 100)))
            .unwrap()
    });
    assert_eq!(
        project.serve(&[]).ok("server_info", json!({ "detail": "full" }))["watchedFolders"],
        2
    );
}
