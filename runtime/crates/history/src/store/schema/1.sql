-- File contents, named by their SHA-256 and compressed in pieces so that none is held whole.
CREATE TABLE blobs (
    hash BLOB NOT NULL,
    piece INTEGER NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (hash, piece)
) STRICT;

-- Mutations, commands and validations, in the order in which they began. Times are in milliseconds.
CREATE TABLE operations (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    summary TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER
) STRICT;

CREATE INDEX unfinished_operations ON operations (status) WHERE ended IS NULL;

-- A node is the state of one path. Its encoding begins with a tag; a file's hash follows.
CREATE TABLE changes (
    operation INTEGER NOT NULL REFERENCES operations ON DELETE CASCADE,
    path BLOB NOT NULL,
    before BLOB NOT NULL,
    after BLOB NOT NULL,
    PRIMARY KEY (operation, path)
) STRICT, WITHOUT ROWID;

-- The steps of a commit that may have left temp files. `source` is the step whose old file moves
-- to this path; `folder` holds the step's temp files.
CREATE TABLE journal (
    operation INTEGER NOT NULL REFERENCES operations ON DELETE CASCADE,
    step INTEGER NOT NULL,
    path BLOB NOT NULL,
    folder BLOB NOT NULL,
    source INTEGER,
    PRIMARY KEY (operation, step)
) STRICT, WITHOUT ROWID;

-- The workspace's history by generation: a row holds from `since` up to, not including, `until`.
-- `stamp` vouches that the file is unchanged; NULL means that it must be read again.
CREATE TABLE baseline (
    path BLOB NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER,
    node BLOB NOT NULL,
    stamp INTEGER,
    stored INTEGER NOT NULL,
    PRIMARY KEY (path, since)
) STRICT, WITHOUT ROWID;

CREATE INDEX baseline_since ON baseline (since);
-- The present nodes whose tag is `?`: what a checkpoint does not cover.
CREATE INDEX baseline_opaque ON baseline (path)
WHERE until IS NULL AND node < X'40' AND node > X'3F';
CREATE INDEX baseline_until ON baseline (until) WHERE until IS NOT NULL;

CREATE TABLE baseline_state (
    generation INTEGER NOT NULL,
    stored INTEGER NOT NULL
) STRICT;

INSERT INTO baseline_state VALUES (0, 0);

-- A checkpoint of the whole workspace is a generation of the baseline. One of some paths has a
-- `scope` (NUL-separated) and entries of its own. `follows` is the last operation before it.
CREATE TABLE checkpoints (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    label TEXT NOT NULL,
    created INTEGER NOT NULL,
    follows INTEGER NOT NULL,
    generation INTEGER,
    scope BLOB
) STRICT;

CREATE TABLE checkpoint_entries (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    path BLOB NOT NULL,
    node BLOB NOT NULL,
    PRIMARY KEY (checkpoint, path)
) STRICT, WITHOUT ROWID;

-- `key` identifies the command line; `generation` is the baseline before the run, kept until its
-- changes are recorded; `details` is JSON.
CREATE TABLE commands (
    operation INTEGER PRIMARY KEY REFERENCES operations ON DELETE CASCADE,
    runtime TEXT NOT NULL,
    key TEXT NOT NULL,
    generation INTEGER,
    details TEXT NOT NULL
) STRICT;

CREATE INDEX commands_by_key ON commands (key);

CREATE TABLE outputs (
    operation INTEGER NOT NULL REFERENCES operations ON DELETE CASCADE,
    stream INTEGER NOT NULL,
    head TEXT NOT NULL,
    dropped INTEGER NOT NULL,
    tail TEXT NOT NULL,
    UNIQUE (operation, stream)
) STRICT;

-- `record` is JSON, here and in `validations`.
CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    is_active INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;

CREATE UNIQUE INDEX one_active_task ON tasks (is_active) WHERE is_active;

-- The generations of the baseline from which changes are counted. `ignored` is a list in JSON.
CREATE TABLE origins (
    holder INTEGER PRIMARY KEY,
    generation INTEGER NOT NULL,
    follows INTEGER NOT NULL,
    ignored TEXT NOT NULL
) STRICT;

CREATE TABLE validations (
    operation INTEGER PRIMARY KEY REFERENCES operations ON DELETE CASCADE,
    task TEXT,
    is_of_criteria INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;

-- The project's history. `hash` is of the session and the text.
CREATE TABLE notes (
    number INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    created INTEGER NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    text TEXT NOT NULL
) STRICT;

CREATE VIRTUAL TABLE note_words USING fts5 (
    text, content = notes, content_rowid = number, tokenize = trigram
);

CREATE TRIGGER index_note AFTER INSERT ON notes BEGIN
    INSERT INTO note_words (rowid, text) VALUES (new.number, new.text);
END;
