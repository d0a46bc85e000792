//! A session with one running language server. It keeps the server's view of the files in step with
//! the disk, and decides when an answer from the server can be trusted to be final.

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
use workgate_workspace::tree::{ChangeBookmark, FileList, Listing, ListingChanges};
use workgate_workspace::{Workspace, WorkspacePath};

use super::connection::{Connection, ServerNotifications};
use super::launch::{Launcher, Subproject};
use super::table::ServerDefinition;

/// The most changed files that are opened as documents in one go. If more have changed, a server
/// that does not follow the disk is restarted.
const MAX_DOCUMENTS_OPENED_AT_ONCE: usize = 50;

/// A server with more open documents than this is restarted.
const MAX_OPEN_DOCUMENTS: usize = 200;

/// If a message makes a server start some work, the server announces that within this time.
const QUIET_PERIOD: Duration = Duration::from_millis(150);

/// A server that has just started announces its first work within this time.
const QUIET_PERIOD_AFTER_START: Duration = Duration::from_millis(400);

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The errors with which a server drops a request that may succeed if it is sent again.
const RETRYABLE_ERROR_CODES: [ErrorCode; 3] =
    [ErrorCode::CONTENT_MODIFIED, ErrorCode::SERVER_CANCELLED, ErrorCode::REQUEST_CANCELLED];

/// A running language server, with a record of what it has been told about the workspace. Dropping
/// the session stops the server.
pub struct Session {
    pub(super) workspace: Arc<Workspace>,
    pub(super) definition: ServerDefinition,
    pub(super) connection: Connection,
    pub(super) open_documents: HashMap<WorkspacePath, OpenDocument>,
    /// When the server was last told of a change to any file.
    pub(super) last_change: Instant,
    /// When a caller last finished with the session, which decides when it is stopped as idle.
    pub(super) last_use: Instant,
    /// Whether the server has given a final answer since it started.
    has_answered: bool,
    /// The point in the tree's changes up to which the server has been told of them.
    bookmark: ChangeBookmark,
    /// The source files and manifests that the server knows to exist, each with the fingerprint
    /// that its stamp had when the server was last told of it.
    known_files: HashMap<WorkspacePath, i64>,
}

/// A file that is open in the server. The server uses the text that it was sent, not the disk's.
pub(super) struct OpenDocument {
    pub version: i32,
    /// When this version was sent to the server.
    pub(crate) sent_at: Instant,
    text: String,
    /// Whether the text came from [`Session::override_document`], and so is not the file's own.
    is_overridden: bool,
}

/// The reason why a language server gave no final answer.
pub enum LspError {
    /// The call was over before the server was ready or free. Asking again later may succeed.
    StillLoading,
    /// The server is unknown or missing, has stopped, or answered with an error.
    Failed(Error),
}

/// A language server's final answer, or the reason why there is none. This keeps "no answer yet"
/// from being mistaken for an empty answer.
pub type LspResult<T> = Result<T, LspError>;

/// A file that was created, changed or deleted since the server was last told of the disk.
struct FileEvent {
    path: WorkspacePath,
    kind: FileChangeType,
}

impl Session {
    /// Starts a server. It may still be initializing when this returns.
    pub fn start(
        workspace: Arc<Workspace>,
        launcher: &Launcher<'_>,
        definition: &ServerDefinition,
    ) -> Result<Self> {
        let (listing, _, bookmark) = launcher.file_list.changes_since(ChangeBookmark::default());
        let (process, options) = launcher.start(definition)?;
        let subprojects = launcher.subprojects(definition);
        let parameters = initialize_parameters(&workspace, &subprojects, options);

        Ok(Self {
            connection: Connection::open(process, definition, subprojects, parameters),
            known_files: relevant_files(definition, &listing).collect(),
            definition: definition.clone(),
            open_documents: HashMap::new(),
            last_change: Instant::now(),
            last_use: Instant::now(),
            has_answered: false,
            bookmark,
            workspace,
        })
    }

    /// Tells the server of every change on disk since the last call, and ends all overrides.
    /// Returns `false` if the server has to be restarted instead.
    pub(crate) fn catch_up(&mut self, file_list: &FileList) -> bool {
        let (listing, changes, bookmark) = file_list.changes_since(self.bookmark);
        self.bookmark = bookmark;

        let changed_paths: BTreeSet<WorkspacePath> = match changes {
            ListingChanges::Paths(paths) => {
                if paths.iter().any(|path| self.definition.is_environment(path)) {
                    return false;
                }
                paths.into_iter().filter(|path| is_relevant(&self.definition, path)).collect()
            }
            ListingChanges::Unknown => self.paths_that_differ_from(&listing),
        };
        let events = self.update_known_files(changed_paths, &listing);
        if self.needs_restart(&events) {
            return false;
        }

        self.send_file_events(&events);
        self.reload_stale_documents(&events);
        true
    }

    /// Makes the server see `text` in a file that has other contents on disk. The override lasts
    /// until the file is synced again, or the next caller gets the session.
    pub fn override_document(&mut self, path: &WorkspacePath, text: &str) {
        self.sync_document(path, text);
        if let Some(document) = self.open_documents.get_mut(path) {
            document.is_overridden = true;
        }
    }

    /// Gives the server a file's current text, and opens the file if need be. Nothing is sent if
    /// the server already has that text.
    pub fn sync_document(&mut self, path: &WorkspacePath, text: &str) {
        let Some(document) = self.open_documents.get_mut(path) else {
            self.open_document(path, text);
            return;
        };

        document.is_overridden = false;
        if document.text != text {
            text.clone_into(&mut document.text);
            self.last_change = Instant::now();
            self.send_new_version(path);
        }
    }

    /// Sends an open document's text under a new version, which makes the server check it again.
    pub(super) fn send_new_version(&mut self, path: &WorkspacePath) {
        let uri = self.uri(path);
        let Some(document) = self.open_documents.get_mut(path) else { return };
        document.version += 1;
        document.sent_at = Instant::now();

        self.connection.notify::<DidChangeTextDocument>(json!({
            "textDocument": { "uri": uri, "version": document.version },
            "contentChanges": [{ "text": document.text }],
            // Without these two fields, clangd does nothing for a text that it has already seen.
            "wantDiagnostics": true,
            "forceRebuild": true,
        }));
    }

    /// Sends a request, and repeats it until the answer is final.
    ///
    /// A server that is at work on something else can give an incomplete answer that looks final.
    /// So an answer counts only if the server was idle before the request, and stayed idle until a
    /// quiet period had passed since the last change.
    ///
    /// Some servers report progress on the request itself, and would never meet that rule. So a
    /// later try need only begin while the server is idle, and end while it is not loading.
    pub(super) fn ask<R: Request>(
        &mut self,
        parameters: &Value,
        context: &CallContext,
    ) -> LspResult<R::Result> {
        if !self.has_answered {
            self.wait_until_idle_for(QUIET_PERIOD_AFTER_START, context)?;
        }

        let mut is_first_try = true;
        loop {
            self.wait_until(context, |notifications| !notifications.is_busy())?;
            let asked_at = Instant::now();
            let response = self.connection.request::<R>(parameters.clone(), context);
            let response = response.ok_or(LspError::StillLoading)?;

            let may_be_incomplete = |notifications: &ServerNotifications| {
                let was_active = notifications.is_busy() || notifications.last_activity > asked_at;
                notifications.is_loading() || (is_first_try && was_active)
            };
            self.wait_until(context, |notifications| {
                may_be_incomplete(notifications) || self.last_change.elapsed() > QUIET_PERIOD
            })?;

            match response {
                Err(async_lsp::Error::Response(error))
                    if RETRYABLE_ERROR_CODES.contains(&error.code) =>
                {
                    std::thread::sleep(POLL_INTERVAL);
                }
                _ if may_be_incomplete(&self.connection.notifications.lock()) => {
                    self.wait_until_idle_for(QUIET_PERIOD, context)?;
                    is_first_try = false;
                }
                Ok(answer) => {
                    self.has_answered = true;
                    return Ok(answer);
                }
                // This wait fails once the process has ended, with the server's error output.
                Err(async_lsp::Error::ServiceStopped) => self.wait_until(context, |_| false)?,
                Err(error) => {
                    let problem = format!("could not answer {}: {error}", R::METHOD);
                    return Err(self.server_error(&problem));
                }
            }
        }
    }

    /// Polls until `condition` holds. Fails if the server ends, or the call is over, before that.
    pub(super) fn wait_until(
        &self,
        context: &CallContext,
        condition: impl Fn(&ServerNotifications) -> bool,
    ) -> LspResult<()> {
        loop {
            let notifications = self.connection.notifications.lock();
            if notifications.has_ended {
                let problem = format!("stopped. {}", self.connection.last_words.text());
                return Err(self.server_error(&problem));
            }
            if condition(&notifications) {
                return Ok(());
            }
            if context.is_over() {
                return Err(LspError::StillLoading);
            }

            drop(notifications);
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    pub(super) fn uri(&self, path: &WorkspacePath) -> Url {
        Url::from_file_path(self.workspace.absolute(path)).expect("the path is absolute")
    }

    /// Makes an error in which `problem` completes the sentence "the language server for X …".
    pub(super) fn server_error(&self, problem: &str) -> LspError {
        LspError::Failed(Error::new(
            Code::LspUnavailable,
            format!("the language server for {} {problem}", self.definition.languages),
            "One that stopped is started anew by the next call. find_references and read_symbol \
             need none.",
        ))
    }

    fn wait_until_idle_for(&self, duration: Duration, context: &CallContext) -> LspResult<()> {
        self.wait_until(context, |notifications| notifications.has_been_idle_for(duration))
    }

    /// Finds the changed paths by comparing fingerprints, for when the tree cannot name them.
    fn paths_that_differ_from(&self, listing: &Listing) -> BTreeSet<WorkspacePath> {
        let mut differing = BTreeSet::new();
        let mut unlisted = self.known_files.clone();
        for (path, fingerprint) in relevant_files(&self.definition, listing) {
            if unlisted.remove(&path) != Some(fingerprint) {
                differing.insert(path);
            }
        }
        differing.extend(unlisted.into_keys());
        differing
    }

    /// Brings `known_files` up to date for these paths, and returns what happened to each file.
    fn update_known_files(
        &mut self,
        changed_paths: BTreeSet<WorkspacePath>,
        listing: &Listing,
    ) -> Vec<FileEvent> {
        let mut events = Vec::new();
        for path in changed_paths {
            let file = listing
                .entries
                .get(&path)
                .filter(|entry| entry.stamp.is_file() && !entry.is_ignored);

            if let Some(file) = file {
                let previous = self.known_files.insert(path.clone(), file.stamp.fingerprint());
                let kind = match previous {
                    Some(_) => FileChangeType::CHANGED,
                    None => FileChangeType::CREATED,
                };
                events.push(FileEvent { path, kind });
            } else if self.known_files.remove(&path).is_some() {
                events.push(FileEvent { path, kind: FileChangeType::DELETED });
            }
        }
        events
    }

    fn needs_restart(&self, events: &[FileEvent]) -> bool {
        // Opening documents cannot convey a deletion, or very many changes. For those the server
        // must be one that follows the disk.
        let relies_on_file_events = events.len() > MAX_DOCUMENTS_OPENED_AT_ONCE
            || events.iter().any(|event| event.kind == FileChangeType::DELETED);

        let notifications = self.connection.notifications.lock();
        notifications.has_ended
            || (!notifications.is_initialized() && !events.is_empty())
            || (relies_on_file_events && !self.definition.follows_disk)
            || self.open_documents.len() > MAX_OPEN_DOCUMENTS
            || events.iter().any(|event| self.definition.is_manifest(&event.path))
    }

    fn send_file_events(&mut self, events: &[FileEvent]) {
        if events.is_empty() {
            return;
        }
        let changes: Vec<Value> = events
            .iter()
            .map(|event| json!({ "uri": self.uri(&event.path), "type": event.kind }))
            .collect();
        self.connection.notify::<DidChangeWatchedFiles>(json!({ "changes": changes }));
        self.last_change = Instant::now();
    }

    /// Sends the text on disk of the changed files, and of the documents that were overridden.
    ///
    /// A file event is not enough for a changed file, because servers read the disk in their own
    /// time.
    fn reload_stale_documents(&mut self, events: &[FileEvent]) {
        let mut stale_paths = Vec::new();
        for (index, event) in events.iter().enumerate() {
            let is_open = self.open_documents.contains_key(&event.path);
            if is_open || index < MAX_DOCUMENTS_OPENED_AT_ONCE {
                stale_paths.push(event.path.clone());
            }
        }
        for (path, document) in &self.open_documents {
            if document.is_overridden {
                stale_paths.push(path.clone());
            }
        }

        for path in stale_paths {
            match self.workspace.read_text(&path) {
                Some(text) => self.sync_document(&path, &text),
                None => self.close_document(&path),
            }
        }
    }

    fn open_document(&mut self, path: &WorkspacePath, text: &str) {
        let language = self.definition.language_of(path);
        let item =
            json!({ "uri": self.uri(path), "languageId": language, "version": 1, "text": text });

        self.last_change = Instant::now();
        let document = OpenDocument {
            version: 1,
            sent_at: self.last_change,
            text: text.to_owned(),
            is_overridden: false,
        };
        self.open_documents.insert(path.clone(), document);
        self.connection.notify::<DidOpenTextDocument>(json!({ "textDocument": item }));
    }

    fn close_document(&mut self, path: &WorkspacePath) {
        if self.open_documents.remove(path).is_some() {
            let parameters = json!({ "textDocument": { "uri": self.uri(path) } });
            self.connection.notify::<DidCloseTextDocument>(parameters);
        }
    }
}

impl From<Error> for LspError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn initialize_parameters(
    workspace: &Workspace,
    subprojects: &[Subproject],
    options: Value,
) -> Value {
    let root = Url::from_directory_path(workspace.root()).expect("the root is absolute");
    let options = if options.is_null() { json!({}) } else { options };
    let capabilities: Value =
        serde_json::from_str(include_str!("capabilities.json")).expect("it is JSON");

    let inner = subprojects.iter().map(|subproject| subproject.folder.as_path());
    let folders =
        [workspace.root()].into_iter().chain(inner.filter(|folder| *folder != workspace.root()));
    let folders = folders.map(|folder| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        json!({ "uri": Url::from_directory_path(folder).ok(), "name": name })
    });

    json!({
        // A server exits when this process is gone. In its own PID namespace it could not see the
        // runtime's id, and would take the runtime for gone.
        "processId": null,
        "clientInfo": { "name": "workgate" },
        "rootUri": root,
        "workspaceFolders": Value::from_iter(folders),
        "initializationOptions": options,
        "capabilities": capabilities,
    })
}

/// Returns whether a path is one of the server's source files or manifests.
fn is_relevant(definition: &ServerDefinition, path: &WorkspacePath) -> bool {
    definition.language_of(path).is_some() || definition.is_manifest(path)
}

/// Returns the relevant files that are not ignored, each with the fingerprint of its stamp.
fn relevant_files(
    definition: &ServerDefinition,
    listing: &Listing,
) -> impl Iterator<Item = (WorkspacePath, i64)> {
    let files = listing.entries.iter().filter(|(path, entry)| {
        entry.stamp.is_file() && !entry.is_ignored && is_relevant(definition, path)
    });
    files.map(|(path, entry)| (path.clone(), entry.stamp.fingerprint()))
}
