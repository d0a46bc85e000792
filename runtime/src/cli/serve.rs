//! `workgate serve` runs the MCP server. It uses standard input and output, unless `--http` or
//! `--gateway` asks for an HTTP listener.

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use workgate_base::clock::Clock;
use workgate_base::config::{BearerToken, Config, SettingsLayer};
use workgate_base::error::Error;

use super::{CliError, CliResult};
use crate::call::{Endpoint, Runtime, roots};
use crate::clients::McpClient;
use crate::server::http::{GatewayRoute, Listener};
use crate::server::{Lifetime, hook_socket, http, ipc, no_project, stdio};

// The arguments of `workgate serve`.
#[derive(clap::Args, Default)]
pub struct Arguments {
    /// The projects' folders [default: the current one]
    #[arg(value_name = "DIR")]
    pub folders: Vec<PathBuf>,
    /// Serve over HTTP at /mcp, in place of standard input; a port alone means 127.0.0.1
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub http: Option<SocketAddr>,
    /// Ask for no token on --http, for test tools; only on loopback
    #[arg(long, requires = "http")]
    pub no_auth: bool,
    /// Listen here for a tunnel or proxy, with a route /w/WORKSPACE/mcp for each folder
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub gateway: Option<SocketAddr>,
    /// The client that starts this server, whose defaults lie below config.toml. Without a DIR, the
    /// repository around the current folder is then served
    #[arg(long, conflicts_with_all = ["http", "gateway"])]
    pub client: Option<McpClient>,
    /// That client does not ask about calls, so commands need the sandbox and a person who confirms
    #[arg(long, requires = "client")]
    pub pre_approved: bool,
    #[command(flatten)]
    pub settings: SettingsLayer,
}

pub fn run(arguments: Arguments) -> CliResult {
    if arguments.http.is_some() || arguments.gateway.is_some() {
        return serve_http(&arguments, Lifetime::UntilSignal, |_| Ok(true));
    }

    let runtime = match open_for_client(&arguments) {
        Ok(runtime) => runtime,
        Err(CliError::Usage(error)) if is_started_by_a_client(&arguments) => {
            return Ok(no_project::serve(error)?);
        }
        Err(error) => return Err(error),
    };
    hook_socket::listen(&runtime, arguments.client);
    with_started_runtimes(std::slice::from_ref(&runtime), || {
        let result = stdio::serve(&runtime);
        if let Some(client) = arguments.client {
            runtime.note_that_client_has_quit(&client.name());
        }
        result
    })
}

fn open_for_client(arguments: &Arguments) -> Result<Arc<Runtime>, CliError> {
    let home = super::locate_home()?;
    let mut config = Config::load(&home, arguments.settings.clone()).map_err(CliError::Usage)?;
    let mut folders = arguments.folders.clone();

    if let Some(client) = arguments.client {
        config.client_defaults = client.default_settings();
        config.is_pre_approved = arguments.pre_approved;
        if folders.is_empty() {
            folders
                .push(roots::of_project(&home, &config, Path::new(".")).map_err(CliError::Usage)?);
        }
    }
    super::open_runtime_with(home, &config, &folders, Endpoint::Stdio)
}

/// Whether nobody would see an error on standard error. An entry of release 1 does not name its
/// client, and is known by the folder in which that has started it.
fn is_started_by_a_client(arguments: &Arguments) -> bool {
    let serves_current_folder = arguments.folders.is_empty() && !io::stdin().is_terminal();
    let is_in_no_project =
        super::canonical_root(None).is_ok_and(|root| roots::is_no_project(&root));
    arguments.client.is_some() || (serves_current_folder && is_in_no_project)
}

/// Serves on the local listener, the gateway or both. The arguments must name at least one.
/// It goes on for as long as the first runtime `is_wanted`.
pub fn serve_http(
    arguments: &Arguments,
    lifetime: Lifetime,
    is_wanted: impl Fn(&Runtime) -> Result<bool, Error>,
) -> CliResult {
    let mut listeners = Vec::new();
    let mut runtimes = Vec::new();

    if let Some(address) = arguments.http {
        let settings = arguments.settings.clone();
        let runtime = super::open_runtime(&arguments.folders, settings, Endpoint::Http)?;
        let token = if !arguments.no_auth {
            Some(validate_token(BearerToken::of_local_listener(&runtime.instance.home))?)
        } else if address.ip().is_loopback() {
            None
        } else {
            let message = format!("--no-auth would open {address} to other machines");
            return Err(usage_error(message, "Listen on 127.0.0.1, or use the token."));
        };
        hook_socket::listen(&runtime, None);
        runtimes.push(Arc::clone(&runtime));
        listeners.push(Listener::Local { address, runtime, token });
    }

    if let Some(address) = arguments.gateway {
        let routes = open_gateway_routes(arguments)?;
        runtimes.extend(routes.iter().map(|route| Arc::clone(&route.runtime)));
        listeners.push(Listener::Gateway { address, routes });
    }

    with_started_runtimes(&runtimes, || {
        http::serve(listeners, lifetime, || is_wanted(&runtimes[0]))
    })
}

/// Parses `PORT`, `:PORT` or `HOST:PORT`. A port alone means 127.0.0.1. If a host name has several
/// addresses, IPv4 is preferred.
pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let addresses = text.to_socket_addrs().ok();
    let preferred = addresses.and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    preferred.ok_or_else(|| "expected a port, or an address such as 127.0.0.1:8787".to_owned())
}

/// Opens each runtime's socket and warms it up, calls `serve`, and then shuts the runtimes down.
fn with_started_runtimes(
    runtimes: &[Arc<Runtime>],
    serve: impl FnOnce() -> Result<(), Error>,
) -> CliResult {
    for runtime in runtimes {
        ipc::listen(runtime);
        runtime.warm_up();
    }
    let result = serve();
    for runtime in runtimes {
        runtime.shut_down();
    }
    Ok(result?)
}

/// Creates a runtime and a token for each folder that the gateway serves.
fn open_gateway_routes(arguments: &Arguments) -> Result<Vec<GatewayRoute>, CliError> {
    let home = super::locate_home()?;
    let config = Config::load(&home, arguments.settings.clone()).map_err(CliError::Usage)?;
    let roots = canonical_roots(&arguments.folders)?;

    let mut routes = Vec::new();
    for (index, root) in roots.iter().enumerate() {
        let mut other_roots = roots.clone();
        other_roots.remove(index);
        check_apart(root, &other_roots)?;

        // Each route hides the folders of the other routes.
        let settings_for =
            |root: &Path| config.settings_for(root).for_gateway(other_roots.iter().cloned());
        let runtime = Runtime::new(
            crate::tools::ALL,
            home.clone(),
            std::slice::from_ref(root),
            settings_for,
            Endpoint::Gateway,
            Clock::default(),
        );
        let runtime = Arc::new(runtime.map_err(CliError::Usage)?);
        let token = validate_token(BearerToken::of_route(&home, root))?;
        routes.push(GatewayRoute { runtime, token });
    }
    Ok(routes)
}

/// Returns the canonical paths of the folders, or that of the current folder if there are none.
fn canonical_roots(folders: &[PathBuf]) -> Result<Vec<PathBuf>, CliError> {
    if folders.is_empty() {
        return Ok(vec![super::canonical_root(None)?]);
    }
    folders.iter().map(|folder| super::canonical_root(Some(folder))).collect()
}

/// Fails if a route's folder lies inside that of another route, or has the same name. The name is
/// what tells the routes' URLs apart.
fn check_apart(root: &Path, other_roots: &[PathBuf]) -> Result<(), CliError> {
    for other in other_roots {
        if root.starts_with(other) || root.file_name() == other.file_name() {
            let message = format!(
                "{} has the name of {}, or lies inside it",
                root.display(),
                other.display()
            );
            let hint = "Routes must be apart. Give one a gateway of its own.";
            return Err(usage_error(message, hint));
        }
    }
    Ok(())
}

/// Reads the token once, creating it if need be, so that a bad token is reported at the start.
fn validate_token(token: BearerToken) -> Result<BearerToken, CliError> {
    token.value().map_err(CliError::Usage)?;
    Ok(token)
}

fn usage_error(message: String, hint: &str) -> CliError {
    CliError::Usage(Error::invalid(message, hint))
}
