//! `workgate approvals`

use std::path::{Path, PathBuf};

use workgate_base::config::Home;
use workgate_base::error::{Code, Error, Result};
use workgate_ipc_proto::{Answer, Client, Query, Reply, Request, runtime_sockets};

use super::{Outcome, local_time, prompt, say, say_json, watch};
use crate::approval::Ledger;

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

pub fn run(command: Command) -> Outcome {
    let home = super::home()?;
    match command {
        Command::Watch { json } => watch::run(&home, json)?,
        Command::Allow { id, always: false } => answer_by_id(&home, &id, Answer::Once)?,
        Command::Allow { id, always: true } => answer_by_id(&home, &id, Answer::Always)?,
        Command::Deny { id } => answer_by_id(&home, &id, Answer::Deny)?,
        Command::List { json } => {
            let requests: Vec<_> = waiting(&home).into_iter().map(|(_, request)| request).collect();
            list(&requests, json, "No request is waiting.", prompt::describe);
        }
        Command::Rules { revoke: Some(id), .. } => {
            if !Ledger::new(&home).revoke(&id)? {
                let hint = "`workgate approvals rules` lists them.";
                return Err(
                    Error::new(Code::NotFound, format!("there is no rule `{id}`"), hint).into()
                );
            }
        }
        Command::Rules { revoke: None, json } => {
            list(&Ledger::new(&home).rules()?, json, "There are no lasting rules.", |rule| {
                format!("{}  {}  {}", rule.id, rule.workspace, rule.rule)
            });
        }
        Command::Audit { limit, json } => {
            list(
                &Ledger::new(&home).decisions(limit)?,
                json,
                "Nothing has been decided.",
                |decision| {
                    let time = local_time(decision.time);
                    format!(
                        "{time}  {}  {}\n    {}",
                        decision.workspace, decision.subject, decision.verdict
                    )
                },
            );
        }
    }
    Ok(())
}

pub fn send_answer(socket: &Path, id: &str, answer: Answer) -> Result<()> {
    let query = Query::Answer { id: id.to_owned(), answer };
    match Client::connect(socket).and_then(|mut client| client.ask(&query)) {
        Ok(Reply::Answered) => Ok(()),
        Ok(Reply::Refused { reason }) => {
            Err(Error::new(Code::Io, reason, "Run this in a terminal of your own."))
        }
        _ => Err(not_waiting(id)),
    }
}

fn answer_by_id(home: &Home, id: &str, answer: Answer) -> Result<()> {
    let found = waiting(home).into_iter().find(|(_, request)| request.id == id);
    let (socket, request) = found.ok_or_else(|| not_waiting(id))?;
    if answer == Answer::Always && request.rule.is_none() {
        let hint = "Leave out --always to allow it once.";
        return Err(Error::invalid("no lasting rule is offered for this request", hint));
    }
    send_answer(&socket, id, answer)
}

/// A socket that does not answer belongs to a runtime that is gone.
fn waiting(home: &Home) -> Vec<(PathBuf, Request)> {
    let mut waiting = Vec::new();
    for socket in runtime_sockets(&home.run_folder()) {
        let poll = Query::Poll { seen: None, wait_ms: 0 };
        if let Ok(Reply::Requests { requests, .. }) =
            Client::connect(&socket).and_then(|mut client| client.ask(&poll))
        {
            waiting.extend(requests.into_iter().map(|request| (socket.clone(), request)));
        }
    }
    waiting
}

fn list<T: serde::Serialize>(
    items: &[T],
    as_json: bool,
    when_empty: &str,
    describe: impl Fn(&T) -> String,
) {
    if as_json {
        items.iter().for_each(say_json);
    } else if items.is_empty() {
        say(when_empty);
    } else {
        items.iter().map(describe).for_each(say);
    }
}

fn not_waiting(id: &str) -> Error {
    let hint = "It may have expired or been answered. `workgate approvals list` shows what waits.";
    Error::new(Code::NotFound, format!("no request `{id}` is waiting"), hint)
}
