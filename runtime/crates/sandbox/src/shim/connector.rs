//! Joins the standard streams to a host, through the proxy. ssh and git's own protocol read no
//! proxy variables, but can run such a program.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::AsFd;
use std::process::Command;

use super::CONNECTOR;

/// This variable is set to the connector wherever a program is behind the proxy.
const GIT_VARIABLE: &str = "GIT_PROXY_COMMAND";

/// Sends ssh through the proxy, if this process is behind it.
pub(super) fn lead_to_proxy(ssh: &mut Command) {
    if std::env::var_os(GIT_VARIABLE).is_some_and(|name| name == CONNECTOR) {
        // ssh gives the command to the user's shell, which may be any program.
        ssh.arg(format!("-oProxyCommand={CONNECTOR} %h %p")).env("SHELL", "/bin/sh");
    }
}

/// Takes a host and a port, and copies in both directions until the server closes.
pub(super) fn run(args: &[OsString]) -> io::Result<()> {
    let [host, port] = args else { return Err(io::Error::other("expected HOST PORT")) };
    let (host, port) = (host.to_string_lossy(), port.to_string_lossy());
    let host = if host.contains(':') { format!("[{host}]").into() } else { host };

    let proxy = std::env::var("HTTPS_PROXY").map_err(io::Error::other)?;
    let mut to_server = TcpStream::connect(proxy.trim_start_matches("http://"))?;
    to_server.set_nodelay(true)?;
    let mut from_server = BufReader::new(to_server.try_clone()?);
    to_server.write_all(format!("CONNECT {host}:{port} HTTP/1.1\r\n\r\n").as_bytes())?;

    let mut lines = (&mut from_server).lines().map_while(Result::ok);
    let head: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
    if !head.first().is_some_and(|status| status.starts_with("HTTP/1.1 200")) {
        return Err(io::Error::other(lines.next().unwrap_or_default()));
    }

    std::thread::spawn(move || {
        let _ = copy(&mut io::stdin(), &mut to_server);
        to_server.shutdown(Shutdown::Write)
    });
    // `Stdout` would hold back whatever does not end a line.
    let mut stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    copy(&mut from_server, &mut stdout)
}

/// Given the real types, `io::copy` would splice. That keeps a pipe locked while it waits for data,
/// and so stops the program at the pipe's other end.
fn copy(from: &mut dyn Read, to: &mut dyn Write) -> io::Result<()> {
    io::copy(from, to).map(drop)
}
