//! `workgate approvals` lists and answers the requests that wait for a person, manages the lasting
//! rules and the grants, and shows past decisions. Its `watch` subcommand is in [`watch`].

use std::path::{Path, PathBuf};

use workgate_base::clock::Clock;
use workgate_base::config::Home;
use workgate_base::error::{Code, Error, Result};
use workgate_ipc_proto::{
    ApprovalAnswer, ApprovalRequest, Grant, Query, Reply, RuntimeConnection, one_line,
    runtime_sockets,
};

use super::output::{format_local_time, print_json, print_line};
use super::{CliResult, prompt, watch};
use crate::approval::ApprovalStore;
use crate::approval::grants::GrantStore;

// The subcommands of `workgate approvals`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Stay attached as an approver, and ask about each request
    Watch {
        /// Print each request as a line of JSON, to be answered with `allow` or `deny`
        #[arg(long)]
        json: bool,
    },
    /// Allow a waiting request
    Allow {
        id: String,
        /// Also allow commands that begin alike in this workspace from now on
        #[arg(long)]
        always: bool,
    },
    /// Deny a waiting request
    Deny { id: String },
    /// List the waiting requests
    List {
        /// Print each as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// List the lasting rules
    Rules {
        /// Remove this rule instead
        #[arg(long, value_name = "ID")]
        revoke: Option<String>,
        /// Print each as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// List the remote clients that you have let into the gateway
    Grants {
        /// Shut this one out instead
        #[arg(long, value_name = "ID")]
        revoke: Option<String>,
        /// Print each as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the latest decisions
    Audit {
        /// How many to show
        #[arg(short = 'n', long, default_value_t = 50)]
        limit: usize,
        /// Print each as a line of JSON
        #[arg(long)]
        json: bool,
    },
}

/// A request that waits for an answer, with the socket of the runtime that made it.
struct WaitingRequest {
    socket: PathBuf,
    request: ApprovalRequest,
}

pub fn run(command: Command) -> CliResult {
    let home = super::locate_home()?;
    match command {
        Command::Watch { json } => watch::run(&home, json)?,
        Command::Allow { id, always: false } => answer_by_id(&home, &id, ApprovalAnswer::Once)?,
        Command::Allow { id, always: true } => answer_by_id(&home, &id, ApprovalAnswer::Always)?,
        Command::Deny { id } => answer_by_id(&home, &id, ApprovalAnswer::Deny)?,
        Command::List { json } => print_requests(&home, json),
        Command::Rules { revoke: Some(id), .. } => revoke_rule(&home, &id)?,
        Command::Rules { revoke: None, json } => print_rules(&home, json)?,
        Command::Grants { revoke: Some(id), .. } => revoke_grant(&home, &id)?,
        Command::Grants { revoke: None, json } => print_grants(&home, json)?,
        Command::Audit { limit, json } => print_decisions(&home, limit, json)?,
    }
    Ok(())
}

/// Sends the answer to the request `id` to the runtime that listens on `socket`.
pub fn send_answer(socket: &Path, id: &str, answer: ApprovalAnswer) -> Result<()> {
    let query = Query::Answer { id: id.to_owned(), answer };
    match RuntimeConnection::connect(socket).and_then(|mut client| client.ask(&query)) {
        Ok(Reply::Answered) => Ok(()),
        Ok(Reply::Refused { reason }) => {
            Err(Error::new(Code::Io, reason, "Run this in a terminal of your own."))
        }
        _ => Err(not_waiting_error(id)),
    }
}

/// Finds the runtime in which the request `id` waits, and answers the request there.
fn answer_by_id(home: &Home, id: &str, answer: ApprovalAnswer) -> Result<()> {
    let found = waiting_requests(home).into_iter().find(|waiting| waiting.request.id == id);
    let WaitingRequest { socket, request } = found.ok_or_else(|| not_waiting_error(id))?;

    if answer == ApprovalAnswer::Always && request.rule.is_none() {
        let hint = "Leave out --always to allow it once.";
        return Err(Error::invalid("no lasting rule is offered for this request", hint));
    }
    send_answer(&socket, id, answer)
}

fn revoke_rule(home: &Home, id: &str) -> Result<()> {
    let existed = ApprovalStore::new(home).revoke(id)?;
    if !existed {
        let hint = "`workgate approvals rules` lists them.";
        return Err(Error::new(Code::NotFound, format!("there is no rule `{id}`"), hint));
    }
    Ok(())
}

fn revoke_grant(home: &Home, id: &str) -> Result<()> {
    let existed = GrantStore::new(home, Clock::default()).revoke(id)?;
    if !existed {
        let hint = "`workgate approvals grants` lists them.";
        return Err(Error::new(Code::NotFound, format!("there is no grant `{id}`"), hint));
    }
    Ok(())
}

fn print_requests(home: &Home, as_json: bool) {
    let requests: Vec<_> =
        waiting_requests(home).into_iter().map(|waiting| waiting.request).collect();
    print_list(&requests, as_json, "No request is waiting.", prompt::describe_request);
}

fn print_rules(home: &Home, as_json: bool) -> Result<()> {
    let rules = ApprovalStore::new(home).rules()?;
    print_list(&rules, as_json, "There are no lasting rules.", |rule| {
        format!("{}  {}  {}", rule.id, rule.workspace, rule.rule)
    });
    Ok(())
}

fn print_grants(home: &Home, as_json: bool) -> Result<()> {
    let grants = GrantStore::new(home, Clock::default()).list()?;
    print_list(&grants, as_json, "No remote client has a grant.", |grant| {
        let Grant { id, workspace, redirect_host, tier, .. } = grant;
        let client = one_line(&grant.client);
        let refreshed = format_local_time(grant.refreshed);
        format!(
            "{id}  {workspace}\n    {client} at {redirect_host}, {tier}, last token {refreshed}"
        )
    });
    Ok(())
}

fn print_decisions(home: &Home, limit: usize, as_json: bool) -> Result<()> {
    let decisions = ApprovalStore::new(home).decisions(limit, &Clock::default())?;
    print_list(&decisions, as_json, "Nothing has been decided.", |decision| {
        let time = format_local_time(decision.time);
        format!("{time}  {}  {}\n    {}", decision.workspace, decision.subject, decision.verdict)
    });
    Ok(())
}

/// Collects the waiting requests of all runtimes.
///
/// A socket that does not answer is skipped, because it belongs to a runtime that has ended.
fn waiting_requests(home: &Home) -> Vec<WaitingRequest> {
    let mut waiting = Vec::new();
    for socket in runtime_sockets(&home.run_folder()) {
        let poll = Query::Poll { seen: None, wait_ms: 0 };
        let reply = RuntimeConnection::connect(&socket).and_then(|mut client| client.ask(&poll));
        let Ok(Reply::Requests { requests, .. }) = reply else { continue };

        for request in requests {
            waiting.push(WaitingRequest { socket: socket.clone(), request });
        }
    }
    waiting
}

/// Prints each item as a line of JSON, or else as the text that `describe` gives it.
fn print_list<T: serde::Serialize>(
    items: &[T],
    as_json: bool,
    message_if_empty: &str,
    describe: impl Fn(&T) -> String,
) {
    if as_json {
        for item in items {
            print_json(item);
        }
    } else if items.is_empty() {
        print_line(message_if_empty);
    } else {
        for item in items {
            print_line(describe(item));
        }
    }
}

fn not_waiting_error(id: &str) -> Error {
    let hint = "It may have expired or been answered. `workgate approvals list` shows what waits.";
    Error::new(Code::NotFound, format!("no request `{id}` is waiting"), hint)
}
