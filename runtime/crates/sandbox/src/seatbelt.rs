//! Turns a plan into a profile for `sandbox-exec`, the front end of macOS's Seatbelt sandbox. In a
//! profile, the last matching rule wins.

use std::ffi::OsString;
use std::fmt::Write;

use super::{Access, SandboxPlan};

/// The start of every profile. It denies all but running programs, reading files, writing to a few
/// devices and using the loopback.
const BASE_RULES: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty sysctl-read ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read*)
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|ptmx|ttys[0-9]+|fd/[0-9]+)$"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// The rules for a command that may use the network, which include name lookup and certificate
/// checks.
const NETWORK_RULES: &str = r#"(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))
"#;

/// Builds the arguments of `sandbox-exec`. Paths are passed as parameters, outside the profile, so
/// that no part of a path can be read as a rule.
fn sandbox_exec_arguments(plan: &SandboxPlan) -> Vec<OsString> {
    let mut profile = String::from(BASE_RULES);
    if plan.network {
        profile.push_str(NETWORK_RULES);
    }

    let mut arguments = Vec::new();
    let rules = plan.rules().chain([(plan.temp_folder(), Access::Writable)]);
    for (number, (path, access)) in rules.enumerate() {
        let actions: &[&str] = match access {
            Access::Hidden => &["deny file-read-data file-write* network-outbound"],
            Access::ReadOnly => &["allow file-read* network-outbound", "deny file-write*"],
            Access::Writable => &["allow file-read* file-write* network-bind network-outbound"],
        };
        for action in actions {
            let _ = writeln!(profile, r#"({action} (subpath (param "P{number}")))"#);
        }
        let mut parameter = OsString::from(format!("-DP{number}="));
        parameter.push(path);
        arguments.push(parameter);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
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
        plan.add_real("/Users/a/my \"app\"/.git".into(), Access::ReadOnly);
        plan.add_real("/Users/a/my \"app\"".into(), Access::Writable);
        plan.add_real("/Users/a/.workgate".into(), Access::Hidden);
        sandbox_exec_arguments(&plan).join("\n".as_ref()).into_string().unwrap()
    }

    #[test]
    fn deeper_rules_come_later_and_paths_stay_out_of_the_profile() {
        insta::assert_snapshot!(profile(false).replace(BASE_RULES, ""), @r#"
        -DP0=/Users/a/.workgate
        -DP1=/Users/a/my "app"
        -DP2=/Users/a/my "app"/.git
        -DP3=/Users/a/.workgate/run/r.tmp
        -p
        (deny file-read-data file-write* network-outbound (subpath (param "P0")))
        (allow file-read* file-write* network-bind network-outbound (subpath (param "P1")))
        (allow file-read* network-outbound (subpath (param "P2")))
        (deny file-write* (subpath (param "P2")))
        (allow file-read* file-write* network-bind network-outbound (subpath (param "P3")))
        "#);
    }

    #[test]
    fn the_network_is_added_only_when_the_plan_has_it() {
        assert_eq!(profile(true).replace(NETWORK_RULES, ""), profile(false));
        assert!(profile(true).contains("(remote ip)"));
    }
}
