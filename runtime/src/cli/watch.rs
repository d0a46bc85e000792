//! `workgate approvals watch`: an approver that follows every runtime, whoever started it.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use workgate_base::config::{Home, create_private_folder};
use workgate_base::error::{About, Result};
use workgate_ipc_proto::{
    APPROVER, Answer, Client, Presence, Query, Reply, Request, runtime_sockets,
};

use super::approvals::send_answer;
use super::{emit, prompt, say, say_json};

const SEARCH_INTERVAL: Duration = Duration::from_millis(100);
const POLL_MS: u32 = 30_000;

/// What is typed this soon after a request appears was meant for something else.
const READING_TIME: Duration = Duration::from_millis(700);

enum Event {
    Requests(PathBuf, Vec<Request>),
    Gone(PathBuf),
    Typed(String),
}

/// The request on the screen.
struct Shown {
    socket: PathBuf,
    request: Request,
    since: Instant,
}

pub fn run(home: &Home, as_json: bool) -> Result<()> {
    let folder = home.run_folder();
    create_private_folder(&folder)?;
    let _presence = Presence::announce(&folder, &workgate_base::id::new_id(APPROVER))
        .about(folder.display())?;
    eprintln!(
        "Attached: risky actions of every Workgate runtime now wait for you. Ctrl-C detaches."
    );

    let (sender, events) = mpsc::channel();
    if !as_json {
        let sender = sender.clone();
        let lines = || io::stdin().lines().map_while(Result::ok).map(Event::Typed);
        std::thread::spawn(move || lines().try_for_each(|line| sender.send(line)).is_ok());
    }

    let mut runtimes = BTreeMap::<PathBuf, Vec<Request>>::new();
    let mut announced = HashSet::new();
    let mut shown: Option<Shown> = None;
    loop {
        match events.recv_timeout(SEARCH_INTERVAL) {
            Ok(Event::Requests(socket, requests)) => drop(runtimes.insert(socket, requests)),
            Ok(Event::Gone(socket)) => drop(runtimes.remove(&socket)),
            Ok(Event::Typed(line)) => drop(shown.take_if(|shown| shown.take_answer(&line))),
            Err(_) => {}
        }
        for socket in runtime_sockets(&folder) {
            if !runtimes.contains_key(&socket) && follow(&socket, sender.clone()).is_ok() {
                runtimes.insert(socket, Vec::new());
            }
        }

        let waiting = || {
            runtimes.iter().flat_map(|(socket, requests)| {
                requests.iter().map(move |request| (socket, request))
            })
        };
        announced.retain(|id| waiting().any(|(_, request)| request.id == *id));
        if shown.take_if(|shown| !announced.contains(&shown.request.id)).is_some() {
            say("\nIt expired, was withdrawn, or was answered elsewhere.");
        }
        for (socket, request) in waiting() {
            if shown.is_some() || !announced.insert(request.id.clone()) {
                continue;
            }
            if as_json {
                say_json(request);
            } else {
                emit(prompt::describe(request) + &prompt::question(request), &mut io::stdout());
                shown = Some(Shown {
                    socket: socket.clone(),
                    request: request.clone(),
                    since: Instant::now(),
                });
            }
        }
    }
}

impl Shown {
    /// Returns whether the request is settled.
    fn take_answer(&self, line: &str) -> bool {
        let is_too_soon = self.since.elapsed() < READING_TIME;
        let Some(answer) = prompt::interpret(line, &self.request).filter(|_| !is_too_soon) else {
            let diff = if is_too_soon { String::new() } else { prompt::diff(&self.request) };
            emit(diff + &prompt::question(&self.request), &mut io::stdout());
            return false;
        };
        match send_answer(&self.socket, &self.request.id, answer) {
            Ok(()) => say(if answer == Answer::Deny { "Denied." } else { "Allowed." }),
            Err(error) => say(error.message),
        }
        true
    }
}

fn follow(socket: &Path, events: Sender<Event>) -> io::Result<()> {
    let (mut client, socket) = (Client::connect(socket)?, socket.to_owned());
    std::thread::spawn(move || {
        let mut seen = None;
        loop {
            match client.ask(&Query::Poll { seen, wait_ms: POLL_MS }) {
                Ok(Reply::Requests { revision, requests }) => {
                    seen = Some(revision);
                    let _ = events.send(Event::Requests(socket.clone(), requests));
                }
                // It stays on the list, so that it is not tried again.
                Ok(Reply::Refused { reason }) => {
                    return tracing::warn!("{}: {reason}", socket.display());
                }
                Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                    return tracing::warn!("{}: {cause}", socket.display());
                }
                _ => return drop(events.send(Event::Gone(socket))),
            }
        }
    });
    Ok(())
}
