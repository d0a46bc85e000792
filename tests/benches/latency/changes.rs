//! Measures edits, commands and checkpoints. Workgate does the extra work of making these undoable,
//! which its yardsticks do not.

use std::time::Duration;

use crate::client::TimedClient;
use crate::harness::*;
use crate::table::{DEFAULT_ROUNDS, Pair, Row, timed};
use crate::{start_server_filesystem, start_workgate, unpack_django};

pub const EDITED_FILE: &str = "django/core/handlers/base.py";

/// Workgate tidies up after a command has been answered, which must not slow the yardstick.
pub const PAUSE: Duration = Duration::from_millis(10);

pub fn measure() {
    let django = committed_django();
    let mut workgate = start_workgate(&django);
    let mut filesystem = start_server_filesystem(&django);

    let name = "a one-line edit, ours synced";
    let row = Row { name, yardstick: "server-filesystem", target: Some(1.0) };
    compare_edits(&django, &mut workgate, &mut filesystem, &row);
    compare_commands(&django, &mut workgate);
    compare_checkpoints(&django, &mut workgate);
}

/// Returns Django as a repository, with a comment as the first line of the edited file.
pub fn committed_django() -> Project {
    let django = unpack_django();
    django.write(EDITED_FILE, format!("# round 0\n{}", django.read(EDITED_FILE)));

    // After so large a commit git packs its objects, which must not go on beside a measurement.
    django.git("init -q -b main");
    django.git("config gc.autoDetach false");
    django.git("config maintenance.autoDetach false");
    django.commit_all_in(".");
    django
}

/// Has the two servers take turns at raising the number in the edited file's first line.
pub fn compare_edits(
    django: &Project,
    workgate: &mut TimedClient,
    filesystem: &mut TimedClient,
    row: &Row<'_>,
) {
    row.compare_times(201, |round| {
        let before = format!("# round {}", 2 * round);
        let after_ours = format!("# round {}", 2 * round + 1);
        let after_theirs = format!("# round {}", 2 * round + 2);

        let operations = [replace(EDITED_FILE, &before, &after_ours)];
        let (our_time, _) = workgate.call("apply_patch", json!({ "operations": operations }));

        let edits = [json!({ "oldText": after_ours, "newText": after_theirs })];
        let arguments = json!({ "path": django.path(EDITED_FILE), "edits": edits });
        let (their_time, _) = filesystem.call("edit_file", arguments);

        assert_eq!(django.read(EDITED_FILE).lines().next(), Some(after_theirs.as_str()));
        Pair { ours: our_time, theirs: their_time }
    });
}

fn compare_commands(django: &Project, workgate: &mut TimedClient) {
    let mut bwrap = django.command("bwrap");
    bwrap.args("--unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp".split(' '));
    bwrap.arg("--bind").args([&django.root, &django.root]).arg("true");

    let row =
        Row { name: "a shell line that does nothing", yardstick: "`bwrap`", target: Some(1.5) };
    row.compare_times(101, |_| {
        std::thread::sleep(PAUSE);
        let (our_time, our_reply) = workgate.call("exec_command", shell("true"));
        assert_eq!(our_reply.data()["status"], "succeeded");

        std::thread::sleep(PAUSE);
        let (their_time, _) = timed(|| run(&mut bwrap));
        Pair { ours: our_time, theirs: their_time }
    });
}

fn compare_checkpoints(django: &Project, workgate: &mut TimedClient) {
    let (_, found) =
        workgate.call("search_files", json!({ "patterns": "models.py", "maxResults": 9 }));
    let mut ten_paths = column(&found.data()["files"], "path");
    ten_paths.push(EDITED_FILE.to_owned());

    let row = Row {
        name: "a whole checkpoint, ten files changed",
        yardstick: "`git status`",
        target: None,
    };
    row.compare_times(DEFAULT_ROUNDS, |round| {
        for path in &ten_paths {
            django.write(path, format!("{}# {round}\n", django.read(path)));
        }

        let (our_time, our_reply) =
            workgate.call("checkpoint_write", json!({ "action": "create" }));
        assert!(our_reply.data()["checkpointId"].is_string());

        let (their_time, their_output) = timed(|| django.git("status --short"));
        assert_eq!(their_output.lines().count(), 10);
        Pair { ours: our_time, theirs: their_time }
    });
}
