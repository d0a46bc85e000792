//! This is the entry point of the program when it runs as a shim.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use workgate_base::hash::Hash;
use workgate_ipc_proto::{printable, with_short_path};

use super::{CHANNEL_VARIABLE, CONNECTOR, ShimCall, ShimReply, connector, is_shim_folder};
use crate::{Environment, channel};

/// The exit codes by which a shell says that a program may not run, and that it was not found.
const REFUSED: u8 = 126;
const NOT_FOUND: u8 = 127;

/// This variable holds a hash of the last call that a shim ran in place, and how many programs of
/// that name it passed over.
const ATTEMPT_VARIABLE: &str = "WORKGATE_SHIM_ATTEMPT";

/// Returns the name under which this process was started, unless that is Workgate's own.
pub fn requested_name() -> Option<String> {
    let started_as = PathBuf::from(std::env::args_os().next()?);
    let name = started_as.file_name()?.to_str()?;
    (name == CONNECTOR || !name.starts_with("workgate")).then(|| name.to_owned())
}

/// Stands in for the program of this name, and returns the exit code.
pub fn main(name: &str) -> u8 {
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let outcome = match name {
        CONNECTOR => connector::run(&args).map(|()| 0),
        "ssh" => Err(run_ssh(&args)),
        _ => stand_in(name, &args),
    };
    outcome.unwrap_or_else(|cause| {
        eprintln!("{name}: {cause}");
        if cause.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { REFUSED }
    })
}

fn stand_in(name: &str, args: &[OsString]) -> io::Result<u8> {
    let channel = std::env::var_os(CHANNEL_VARIABLE).and_then(|socket| {
        with_short_path(Path::new(&socket), |path| UnixStream::connect(path)).ok()
    });
    let (Some(channel), Ok(cwd)) = (channel, std::env::current_dir()) else {
        return Err(run_in_place(name, args));
    };

    let call = ShimCall {
        name: name.to_owned(),
        args: args.to_vec(),
        cwd: cwd.into(),
        environment: Environment::unfiltered(),
    };
    channel::send(
        &channel,
        &call,
        &[io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()],
    )?;
    match workgate_ipc_proto::receive(&mut &channel)? {
        ShimReply::RunInPlace => Err(run_in_place(name, args)),
        ShimReply::Exited(exit) => Ok(exit.shell_code()),
        ShimReply::Refused(reason) => {
            eprintln!("workgate: {}", printable(&reason));
            Ok(REFUSED)
        }
    }
}

/// Becomes the real program. It returns only if that fails.
fn run_in_place(name: &str, args: &[OsString]) -> io::Error {
    real_program(name, args).map_or_else(|cause| cause, |mut command| command.args(args).exec())
}

/// Like [`run_in_place`]. ssh needs no more rights, but has to be led to the proxy.
fn run_ssh(args: &[OsString]) -> io::Error {
    let run = |mut command: Command| {
        connector::lead_to_proxy(&mut command);
        command.args(args).exec()
    };
    real_program("ssh", args).map_or_else(|cause| cause, run)
}

/// Returns the next program of this name on the `PATH`.
///
/// That program may be a version manager's shim, which looks on the `PATH` itself and so comes back
/// here. The same call then goes to the program after it.
fn real_program(name: &str, args: &[OsString]) -> io::Result<Command> {
    let call = Hash::of(format!("{name} {args:?} {:?}", std::env::current_dir().ok())).short();
    let attempt = std::env::var(ATTEMPT_VARIABLE).unwrap_or_default();
    let passed_before = attempt.strip_prefix(&format!("{call} ")).map(str::parse::<usize>);
    let passed_over = passed_before.and_then(Result::ok).map_or(0, |count| count + 1);

    let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let folders = std::env::split_paths(&path).filter(|folder| !is_shim_folder(folder));
    let programs =
        folders.filter_map(|folder| which::which(Path::new(".").join(folder).join(name)).ok());
    let not_found = || io::Error::new(io::ErrorKind::NotFound, "command not found");
    let mut command = Command::new(programs.take(passed_over + 1).last().ok_or_else(not_found)?);
    command.env(ATTEMPT_VARIABLE, format!("{call} {passed_over}"));
    Ok(command)
}
