//! `workgate serve`

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;

use workgate_base::clock::Clock;
use workgate_base::config::{Config, Layer, Token};
use workgate_base::error::Error;

use super::{Failure, Outcome};
use crate::call::{Endpoint, Runtime};
use crate::server::http::Listener;
use crate::server::{Lifetime, http, ipc, stdio};

#[derive(clap::Args, Default)]
pub struct Arguments {
    /// The projects' folders [default: the current one]
    #[arg(value_name = "DIR")]
    pub folders: Vec<PathBuf>,
    /// Serve over HTTP at /mcp, in place of standard input; a port alone means 127.0.0.1
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub http: Option<SocketAddr>,
    /// Ask for no token on --http, for test tools; only on loopback
    #[arg(long, requires = "http")]
    pub no_auth: bool,
    /// Listen here for a tunnel or proxy, with a route /w/WORKSPACE/mcp for each folder
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub gateway: Option<SocketAddr>,
    #[command(flatten)]
    pub settings: Layer,
}

pub fn run(arguments: Arguments) -> Outcome {
    if arguments.http.is_some() || arguments.gateway.is_some() {
        return listen(&arguments, Lifetime::UntilSignal);
    }
    let runtime = super::open(&arguments.folders, arguments.settings, Endpoint::Stdio)?;
    while_running(std::slice::from_ref(&runtime), || stdio::serve(&runtime))
}

pub fn listen(arguments: &Arguments, lifetime: Lifetime) -> Outcome {
    let (mut listeners, mut runtimes) = (Vec::new(), Vec::new());
    if let Some(address) = arguments.http {
        let runtime = super::open(&arguments.folders, arguments.settings.clone(), Endpoint::Http)?;
        let token = match arguments.no_auth {
            false => Some(usable(Token::of_local_listener(&runtime.instance.home))?),
            true if address.ip().is_loopback() => None,
            true => {
                let message = format!("--no-auth would open {address} to other machines");
                return Err(usage(message, "Listen on 127.0.0.1, or use the token."));
            }
        };
        runtimes.push(Arc::clone(&runtime));
        listeners.push(Listener::Local { address, runtime, token });
    }
    if let Some(address) = arguments.gateway {
        let routes = routes(arguments)?;
        runtimes.extend(routes.iter().map(|(runtime, _)| Arc::clone(runtime)));
        listeners.push(Listener::Gateway { address, routes });
    }
    while_running(&runtimes, || http::serve(listeners, lifetime))
}

pub fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "expected a port, or an address such as 127.0.0.1:8787".to_owned())
}

fn while_running(runtimes: &[Arc<Runtime>], serve: impl FnOnce() -> Result<(), Error>) -> Outcome {
    for runtime in runtimes {
        ipc::listen(runtime);
        runtime.warm_up();
    }
    let outcome = serve();
    runtimes.iter().for_each(|runtime| runtime.shut_down());
    Ok(outcome?)
}

fn routes(arguments: &Arguments) -> Result<Vec<(Arc<Runtime>, Token)>, Failure> {
    let home = super::home()?;
    let config = Config::load(&home, arguments.settings.clone()).map_err(Failure::Usage)?;
    let roots = match arguments.folders.as_slice() {
        [] => vec![super::root_of(None)?],
        named => {
            named.iter().map(|folder| super::root_of(Some(folder))).collect::<Result<_, _>>()?
        }
    };

    let mut routes = Vec::new();
    for (number, root) in roots.iter().enumerate() {
        let others = || roots[..number].iter().chain(&roots[number + 1..]).cloned();
        let clashes =
            |other: &PathBuf| root.starts_with(other) || root.file_name() == other.file_name();
        if let Some(other) = others().find(clashes) {
            let (root, other) = (root.display(), other.display());
            let message = format!("{root} has the name of {other}, or lies inside it");
            return Err(usage(message, "Routes must be apart. Give one a gateway of its own."));
        }
        let settings = |root: &_| config.settings_for(root).for_gateway(others());
        let folders = std::slice::from_ref(root);
        let runtime = Runtime::new(
            crate::tools::ALL,
            home.clone(),
            folders,
            settings,
            Endpoint::Gateway,
            Clock::default(),
        );
        routes.push((
            Arc::new(runtime.map_err(Failure::Usage)?),
            usable(Token::of_route(&home, root))?,
        ));
    }
    Ok(routes)
}

fn usable(token: Token) -> Result<Token, Failure> {
    token.value().map(|_| token).map_err(Failure::Usage)
}

fn usage(message: String, hint: &str) -> Failure {
    Failure::Usage(Error::invalid(message, hint))
}
