//! Turns a plan into a profile for `sandbox-exec`, the front end of macOS's Seatbelt sandbox.
//!
//! Of a profile's rules for one operation, the last that matches wins. But a rule that names the
//! operation, such as `file-read-data`, wins over any with a wildcard, such as `file-read*`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

use super::{Access, SandboxPlan};

const BASE_RULES: &str = include_str!("seatbelt/base.sbpl");
const NETWORK_RULES: &str = include_str!("seatbelt/network.sbpl");

/// Builds the arguments of `sandbox-exec`. Paths are passed as parameters, outside the profile, so
/// that no part of a path can be read as a rule.
fn sandbox_exec_arguments(plan: &SandboxPlan) -> Vec<OsString> {
    let mut profile = String::from(BASE_RULES);
    if plan.network {
        profile.push_str(NETWORK_RULES);
    }

    let mut arguments = Vec::new();
    let mut add_rules = |actions: &[&str], filter: &str, path: &Path| {
        let name = format!("P{}", arguments.len());
        for action in actions {
            let _ = writeln!(profile, r#"({action} ({filter} (param "{name}")))"#);
        }
        let mut parameter = OsString::from(format!("-D{name}="));
        parameter.push(path);
        arguments.push(parameter);
    };

    for (path, access) in plan.rules().chain([(plan.temp_folder(), Access::Writable)]) {
        let actions: &[&str] = match access {
            Access::Hidden => &["deny file-read-data file-write* network-outbound"],
            Access::ReadOnly => &["allow file-read-data network-outbound", "deny file-write*"],
            Access::Writable => &["allow file-read-data file-write* network-bind network-outbound"],
        };
        add_rules(actions, "subpath", path);
    }
    for folder in folders_to_keep_in_place(plan) {
        add_rules(&["deny file-write-unlink"], "literal", folder);
    }

    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

/// Returns the writable folders that hold a protected path. Unlike a mount, a rule does not follow
/// a folder that is renamed, so renaming one of these would take the protection off.
fn folders_to_keep_in_place(plan: &SandboxPlan) -> BTreeSet<&Path> {
    let protected = plan.rules().filter(|(_, access)| *access != Access::Writable);
    let folders = protected.flat_map(|(path, _)| path.ancestors());
    folders.filter(|folder| plan.access(folder) == Access::Writable).collect()
}

/// Returns a command that runs `inner` through `sandbox-exec`, with the same variables and folder.
#[cfg(target_os = "macos")]
pub(crate) fn wrap(inner: &std::process::Command, plan: &SandboxPlan) -> std::process::Command {
    let mut command = std::process::Command::new("/usr/bin/sandbox-exec");
    command
        .args(sandbox_exec_arguments(plan))
        .arg("--")
        .arg(inner.get_program())
        .args(inner.get_args());
    command.env_clear().envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.current_dir(inner.get_current_dir().expect("a launch names its folder"));
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(network: bool) -> String {
        let mut plan = SandboxPlan::new("/Users/a/.workgate/run/r.tmp".into(), network);
        plan.add_real("/Users/a/my \"app\"/lib/.git".into(), Access::ReadOnly);
        plan.add_real("/Users/a/my \"app\"".into(), Access::Writable);
        plan.add_real("/Users/a/.workgate".into(), Access::Hidden);
        sandbox_exec_arguments(&plan).join("\n".as_ref()).into_string().unwrap()
    }

    #[test]
    fn deeper_rules_come_later_no_rename_lifts_them_and_paths_stay_out_of_the_profile() {
        insta::assert_snapshot!(profile(false).replace(BASE_RULES, ""), @r#"
        -DP0=/Users/a/.workgate
        -DP1=/Users/a/my "app"
        -DP2=/Users/a/my "app"/lib/.git
        -DP3=/Users/a/.workgate/run/r.tmp
        -DP4=/Users/a/my "app"
        -DP5=/Users/a/my "app"/lib
        -p
        (deny file-read-data file-write* network-outbound (subpath (param "P0")))
        (allow file-read-data file-write* network-bind network-outbound (subpath (param "P1")))
        (allow file-read-data network-outbound (subpath (param "P2")))
        (deny file-write* (subpath (param "P2")))
        (allow file-read-data file-write* network-bind network-outbound (subpath (param "P3")))
        (deny file-write-unlink (literal (param "P4")))
        (deny file-write-unlink (literal (param "P5")))
        "#);
    }

    #[test]
    fn the_network_is_added_only_when_the_plan_has_it() {
        assert_eq!(profile(true).replace(NETWORK_RULES, ""), profile(false));
        assert!(profile(true).contains("(remote ip)"));
    }
}
