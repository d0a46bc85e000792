//! One running server: what it has been told of the disk, and when its answers are final.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_lsp::ErrorCode;
use async_lsp::lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument,
};
use async_lsp::lsp_types::request::Request;
use async_lsp::lsp_types::{FileChangeType, Url};
use serde_json::{Value, json};
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_workspace::tree::{Bookmark, Changes, Listing, Tree};
use workgate_workspace::{Workspace, WorkspacePath};

use super::connection::{Connection, Heard};
use super::launch::Launcher;
use super::table::Server;

/// Past this many changed files, a server that does not follow the disk is started anew.
const MOST_OPENED_AT_ONCE: usize = 50;
const MOST_KEPT_OPEN: usize = 200;
/// Work that a message sets off is announced within this time, and after a start within the next.
const QUIET: Duration = Duration::from_millis(150);
const QUIET_AFTER_START: Duration = Duration::from_millis(400);
const NAP: Duration = Duration::from_millis(5);

pub struct Session {
    pub(super) workspace: Arc<Workspace>,
    pub(super) server: Server,
    pub(super) connection: Connection,
    pub(super) documents: HashMap<WorkspacePath, Document>,
    /// When it was last told of any change.
    pub(super) last_change: Instant,
    pub(super) last_use: Instant,
    has_answered: bool,
    bookmark: Bookmark,
    /// The files that it serves, as it knows them.
    files: HashMap<WorkspacePath, i64>,
}

pub struct Document {
    pub version: i32,
    pub sent: Instant,
    text: String,
    /// Whether the text is not the disk's.
    is_pretended: bool,
}

/// Why there is no final answer.
pub enum Unanswered {
    StillLoading,
    Failed(Error),
}

pub type Answer<T> = Result<T, Unanswered>;

impl Session {
    pub fn start(
        workspace: Arc<Workspace>,
        launcher: &Launcher<'_>,
        server: &Server,
    ) -> Result<Self> {
        let (listing, _, bookmark) = launcher.tree.changes_since(Bookmark::default());
        let (process, options) = launcher.start(server)?;
        let root = Url::from_directory_path(workspace.root()).expect("the root is absolute");
        let greeting = json!({
            // Its own process ids are not ours, and it would take us for gone.
            "processId": null,
            "clientInfo": { "name": "workgate" },
            "rootUri": root,
            "workspaceFolders": [{ "uri": root, "name": workspace.name() }],
            "initializationOptions": if options.is_null() { json!({}) } else { options },
            "capabilities": serde_json::from_str::<Value>(include_str!("capabilities.json"))
                .expect("it is JSON"),
        });
        Ok(Self {
            connection: Connection::open(process, server, greeting),
            files: relevant_files(server, &listing).collect(),
            server: server.clone(),
            documents: HashMap::new(),
            last_change: Instant::now(),
            last_use: Instant::now(),
            has_answered: false,
            bookmark,
            workspace,
        })
    }

    /// Tells it of every change on disk. False if it has to be started anew instead.
    pub fn catch_up(&mut self, tree: &Tree) -> bool {
        let (listing, changes, bookmark) = tree.changes_since(self.bookmark);
        self.bookmark = bookmark;
        let paths: BTreeSet<_> = match changes {
            Changes::Paths(paths) => {
                paths.into_iter().filter(|path| is_relevant(&self.server, path)).collect()
            }
            Changes::Unknown => {
                let mut gone = self.files.clone();
                let differing = relevant_files(&self.server, &listing)
                    .filter(|(path, stamp)| gone.remove(path) != Some(*stamp));
                differing
                    .map(|(path, _)| path)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .chain(gone.into_keys())
                    .collect()
            }
        };

        let mut events = Vec::new();
        for path in paths {
            let entry = listing
                .entries
                .get(&path)
                .filter(|entry| entry.stamp.is_file() && !entry.is_ignored);
            let kind = match entry {
                Some(entry)
                    if self.files.insert(path.clone(), entry.stamp.fingerprint()).is_some() =>
                {
                    FileChangeType::CHANGED
                }
                Some(_) => FileChangeType::CREATED,
                None if self.files.remove(&path).is_some() => FileChangeType::DELETED,
                None => continue,
            };
            events.push((path, kind));
        }
        let is_too_much = events.len() > MOST_OPENED_AT_ONCE
            || events.iter().any(|(_, kind)| *kind == FileChangeType::DELETED);
        let heard = self.connection.heard.lock();
        let needs_restart = heard.has_ended
            || (heard.capabilities.is_none() && !events.is_empty())
            || (is_too_much && !self.server.follows_disk)
            || self.documents.len() > MOST_KEPT_OPEN
            || events.iter().any(|(path, _)| self.server.is_manifest(path));
        drop(heard);
        if !needs_restart {
            self.tell(&events);
        }
        !needs_restart
    }

    /// Makes the server see this text in a file, until it is next used.
    pub fn pretend(&mut self, path: &WorkspacePath, text: &str) {
        self.show(path, text);
        self.documents.entry(path.clone()).and_modify(|document| document.is_pretended = true);
    }

    pub fn show(&mut self, path: &WorkspacePath, text: &str) {
        if let Some(document) = self.documents.get_mut(path) {
            document.is_pretended = false;
            if document.text != text {
                text.clone_into(&mut document.text);
                self.last_change = Instant::now();
                self.resend(path);
            }
            return;
        }
        let language = self.server.language_of(path);
        let opened =
            json!({ "uri": self.uri(path), "languageId": language, "version": 1, "text": text });
        self.last_change = Instant::now();
        self.documents.insert(
            path.clone(),
            Document {
                version: 1,
                sent: self.last_change,
                text: text.to_owned(),
                is_pretended: false,
            },
        );
        self.connection.notify::<DidOpenTextDocument>(json!({ "textDocument": opened }));
    }

    /// Sends an open document again under a new version, which makes the server check it again.
    pub(super) fn resend(&mut self, path: &WorkspacePath) {
        let uri = self.uri(path);
        let Some(document) = self.documents.get_mut(path) else { return };
        (document.version, document.sent) = (document.version + 1, Instant::now());
        self.connection.notify::<DidChangeTextDocument>(json!({
            "textDocument": { "uri": uri, "version": document.version },
            "contentChanges": [{ "text": document.text }],
            // Without these, clangd does nothing for a text that it has seen.
            "wantDiagnostics": true,
            "forceRebuild": true,
        }));
    }

    /// An answer counts only if the server was idle before it, and stayed so for a moment after.
    /// Some report progress on the question itself, so a second try need only begin when it is
    /// idle.
    pub(super) fn ask<R: Request>(
        &mut self,
        parameters: &Value,
        context: &CallContext,
    ) -> Answer<R::Result> {
        let is_calm = |heard: &Heard, time| !heard.is_busy() && heard.last_stir.elapsed() > time;
        if !self.has_answered {
            self.wait_until(context, |heard| is_calm(heard, QUIET_AFTER_START))?;
        }
        let mut is_first_try = true;
        loop {
            self.wait_until(context, |heard| !heard.is_busy())?;
            let asked = Instant::now();
            let outcome = self.connection.request::<R>(parameters.clone(), context);
            let outcome = outcome.ok_or(Unanswered::StillLoading)?;
            let is_overtaken = |heard: &Heard| {
                heard.is_loading || (is_first_try && (heard.is_busy() || heard.last_stir > asked))
            };
            self.wait_until(context, |heard| {
                is_overtaken(heard) || self.last_change.elapsed() > QUIET
            })?;

            match outcome {
                Err(async_lsp::Error::Response(error))
                    if [
                        ErrorCode::CONTENT_MODIFIED,
                        ErrorCode::SERVER_CANCELLED,
                        ErrorCode::REQUEST_CANCELLED,
                    ]
                    .contains(&error.code) =>
                {
                    std::thread::sleep(NAP);
                }
                _ if is_overtaken(&self.connection.heard.lock()) => {
                    self.wait_until(context, |heard| is_calm(heard, QUIET))?;
                    is_first_try = false;
                }
                Ok(answer) => {
                    self.has_answered = true;
                    return Ok(answer);
                }
                Err(async_lsp::Error::ServiceStopped) => self.wait_until(context, |_| false)?,
                Err(error) => {
                    return Err(self.failure(&format!("could not answer {}: {error}", R::METHOD)));
                }
            }
        }
    }

    pub(super) fn wait_until(
        &self,
        context: &CallContext,
        holds: impl Fn(&Heard) -> bool,
    ) -> Answer<()> {
        loop {
            let heard = self.connection.heard.lock();
            if heard.has_ended {
                return Err(self.failure(&format!("stopped. {}", heard.last_words.trim())));
            } else if holds(&heard) {
                return Ok(());
            } else if context.is_over() {
                return Err(Unanswered::StillLoading);
            }
            drop(heard);
            std::thread::sleep(NAP);
        }
    }

    pub(super) fn uri(&self, path: &WorkspacePath) -> Url {
        Url::from_file_path(self.workspace.absolute(path)).expect("the path is absolute")
    }

    pub(super) fn failure(&self, what: &str) -> Unanswered {
        Unanswered::Failed(Error::new(
            Code::LspUnavailable,
            format!("the language server for {} {what}", self.server.languages),
            "One that stopped is started anew by the next call. find_references and read_symbol \
             need none.",
        ))
    }

    /// Servers read the disk in their own time, so a changed file is also handed over as a
    /// document.
    fn tell(&mut self, events: &[(WorkspacePath, FileChangeType)]) {
        if !events.is_empty() {
            let changes: Vec<_> = events
                .iter()
                .map(|(path, kind)| json!({ "uri": self.uri(path), "type": kind }))
                .collect();
            self.connection.notify::<DidChangeWatchedFiles>(json!({ "changes": changes }));
            self.last_change = Instant::now();
        }
        let changed = events.iter().enumerate().filter(|(place, (path, _))| {
            *place < MOST_OPENED_AT_ONCE || self.documents.contains_key(path)
        });
        let pretended = self.documents.iter().filter(|(_, document)| document.is_pretended);
        let stale: Vec<_> = changed
            .map(|(_, (path, _))| path)
            .chain(pretended.map(|(path, _)| path))
            .cloned()
            .collect();

        for path in stale {
            match self.workspace.read_text(&path) {
                Some(text) => self.show(&path, &text),
                None if self.documents.remove(&path).is_some() => {
                    self.connection.notify::<DidCloseTextDocument>(
                        json!({ "textDocument": { "uri": self.uri(&path) } }),
                    );
                }
                None => {}
            }
        }
    }
}

fn is_relevant(server: &Server, path: &WorkspacePath) -> bool {
    server.language_of(path).is_some() || server.is_manifest(path)
}

fn relevant_files(
    server: &Server,
    listing: &Listing,
) -> impl Iterator<Item = (WorkspacePath, i64)> {
    let files = listing.entries.iter().filter(|(path, entry)| {
        entry.stamp.is_file() && !entry.is_ignored && is_relevant(server, path)
    });
    files.map(|(path, entry)| (path.clone(), entry.stamp.fingerprint()))
}

impl From<Error> for Unanswered {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
