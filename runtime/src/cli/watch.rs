//! `workgate approvals watch` stays attached as an approver for every runtime, whoever started it,
//! and asks the user about each request in turn.
//!
//! One thread polls each runtime, and another reads the keyboard. They all send [`Event`]s to the
//! main thread, which owns the state and the prompt.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use workgate_base::config::{Home, create_private_folder};
use workgate_base::error::{About, Result};
use workgate_ipc_proto::{
    APPROVER_PREFIX, ApprovalAnswer, ApprovalRequest, Presence, Query, Reply, RuntimeConnection,
    runtime_sockets,
};

use super::approvals::send_answer;
use super::output::{print_json, print_line, write_or_exit};
use super::prompt::{self, TypedReply};

/// The longest time between two searches for new runtimes.
const DISCOVERY_INTERVAL: Duration = Duration::from_millis(100);

/// How long a runtime may hold a poll open while its requests do not change.
const POLL_WAIT_MS: u32 = 30_000;

/// A line that is begun this soon after a request appears was meant for something else.
const MIN_READING_TIME: Duration = Duration::from_millis(700);

/// A message from a background thread to the main thread.
enum Event {
    /// A runtime has reported all of its waiting requests.
    Requests { socket: PathBuf, requests: Vec<ApprovalRequest> },
    /// The connection to a runtime has ended.
    Disconnected { socket: PathBuf },
    /// The user has typed a line, whose first byte arrived at `begun_at`.
    LineTyped { line: String, begun_at: Instant },
}

/// The main thread's state: the requests that wait, and which of them the user has seen.
#[derive(Default)]
struct RequestQueue {
    /// The waiting requests of each known runtime, keyed by the runtime's socket.
    requests_by_socket: BTreeMap<PathBuf, Vec<ApprovalRequest>>,
    /// The ids of the waiting requests that have been printed already.
    printed_ids: HashSet<String>,
    open_prompt: Option<OpenPrompt>,
}

/// The request that is on the screen, and to which the next typed line applies.
struct OpenPrompt {
    socket: PathBuf,
    request: ApprovalRequest,
    shown_at: Instant,
}

/// Runs until the process is interrupted. With `as_json` it only prints the requests, and reads no
/// answers.
pub fn run(home: &Home, as_json: bool) -> Result<()> {
    let run_folder = home.run_folder();
    create_private_folder(&run_folder)?;
    // For as long as this value lives, runtimes can see that an approver is attached.
    let _presence = Presence::announce(&run_folder, &workgate_base::id::new_id(APPROVER_PREFIX))
        .about(run_folder.display())?;
    eprintln!(
        "Attached: risky actions of every Workgate runtime now wait for you. Ctrl-C detaches."
    );

    let (sender, events) = mpsc::channel();
    if !as_json {
        spawn_keyboard_reader(sender.clone());
    }

    let mut queue = RequestQueue::default();
    loop {
        if let Ok(event) = events.recv_timeout(DISCOVERY_INTERVAL) {
            queue.handle_event(event);
        }
        queue.connect_to_new_runtimes(&run_folder, &sender);
        queue.forget_settled_requests();
        queue.print_new_requests(as_json);
    }
}

impl RequestQueue {
    fn handle_event(&mut self, event: Event) {
        match event {
            Event::Requests { socket, requests } => {
                self.requests_by_socket.insert(socket, requests);
            }
            Event::Disconnected { socket } => {
                self.requests_by_socket.remove(&socket);
            }
            Event::LineTyped { line, begun_at } => {
                if let Some(open_prompt) = &self.open_prompt
                    && open_prompt.handle_line(&line, begun_at)
                {
                    self.open_prompt = None;
                }
            }
        }
    }

    fn connect_to_new_runtimes(&mut self, run_folder: &Path, events: &Sender<Event>) {
        for socket in runtime_sockets(run_folder) {
            if self.requests_by_socket.contains_key(&socket) {
                continue;
            }
            let Ok(client) = RuntimeConnection::connect(&socket) else { continue };

            self.requests_by_socket.insert(socket.clone(), Vec::new());
            let events = events.clone();
            std::thread::spawn(move || poll_runtime(client, socket, &events));
        }
    }

    /// Forgets the requests that no longer wait, and closes the prompt if it shows one of them.
    fn forget_settled_requests(&mut self) {
        self.printed_ids.retain(|id| {
            self.requests_by_socket.values().flatten().any(|request| request.id == *id)
        });

        if let Some(open_prompt) = &self.open_prompt
            && !self.printed_ids.contains(&open_prompt.request.id)
        {
            self.open_prompt = None;
            print_line("\nIt expired, was withdrawn, or was answered elsewhere.");
        }
    }

    /// Prints all new requests as JSON, or else prompts for the first one unless a prompt is open.
    fn print_new_requests(&mut self, as_json: bool) {
        for (socket, requests) in &self.requests_by_socket {
            for request in requests {
                if self.open_prompt.is_some() {
                    return;
                }
                let is_new = self.printed_ids.insert(request.id.clone());
                if !is_new {
                    continue;
                }

                if as_json {
                    print_json(request);
                } else {
                    self.open_prompt = Some(OpenPrompt::show(socket, request));
                }
            }
        }
    }
}

impl OpenPrompt {
    fn show(socket: &Path, request: &ApprovalRequest) -> Self {
        // A terminal holds a line back until it is complete, however early it was begun.
        workgate_base::platform::discard_typed_input();
        let text = prompt::describe_request(request) + &prompt::question(request);
        write_or_exit(text, &mut io::stdout());
        Self { socket: socket.to_owned(), request: request.clone(), shown_at: Instant::now() }
    }

    /// Acts on a typed line. Returns `true` if the line was an answer, and `false` if the question
    /// has been asked again.
    fn handle_line(&self, line: &str, begun_at: Instant) -> bool {
        if begun_at < self.shown_at + MIN_READING_TIME {
            write_or_exit(prompt::question(&self.request), &mut io::stdout());
            return false;
        }

        let answer = match prompt::parse_reply(line, &self.request) {
            TypedReply::Decided(answer) => answer,
            TypedReply::ShowDiff => {
                let text = prompt::printable_diff(&self.request) + &prompt::question(&self.request);
                write_or_exit(text, &mut io::stdout());
                return false;
            }
        };
        match send_answer(&self.socket, &self.request.id, answer) {
            Ok(()) if answer == ApprovalAnswer::Deny => print_line("Denied."),
            Ok(()) => print_line("Allowed."),
            Err(error) => print_line(error.message),
        }
        true
    }
}

fn spawn_keyboard_reader(events: Sender<Event>) {
    std::thread::spawn(move || {
        let mut keyboard = io::stdin().lock();
        while keyboard.fill_buf().is_ok_and(|bytes| !bytes.is_empty()) {
            let begun_at = Instant::now();
            let mut line = String::new();
            if keyboard.read_line(&mut line).is_err()
                || events.send(Event::LineTyped { line, begun_at }).is_err()
            {
                return;
            }
        }
    });
}

/// Reports one runtime's requests whenever they change, until the connection ends.
///
/// If the runtime refuses this approver, or its messages cannot be read, no `Disconnected` event is
/// sent. The runtime then stays known to the main thread, which does not connect to it again.
fn poll_runtime(mut client: RuntimeConnection, socket: PathBuf, events: &Sender<Event>) {
    let mut seen_revision = None;
    loop {
        match client.ask(&Query::Poll { seen: seen_revision, wait_ms: POLL_WAIT_MS }) {
            Ok(Reply::Requests { revision, requests }) => {
                seen_revision = Some(revision);
                let _ = events.send(Event::Requests { socket: socket.clone(), requests });
            }
            Ok(Reply::Refused { reason }) => {
                tracing::warn!("{}: {reason}", socket.display());
                return;
            }
            Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                tracing::warn!("{}: {cause}", socket.display());
                return;
            }
            _ => {
                let _ = events.send(Event::Disconnected { socket });
                return;
            }
        }
    }
}
