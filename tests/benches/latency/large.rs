//! Measures how long commands wait for the history in a tree the size of Linux.

use std::time::Duration;

use crate::client::TimedClient;
use crate::harness::*;
use crate::table::{Pair, Row, timed};

pub fn measure() {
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

    for (name, pause) in [
        ("Linux: the first command, at once after the first start", Duration::ZERO),
        ("Linux: the first command, 5 s after it", Duration::from_secs(5)),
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
