DROP TABLE files;

-- A row is for one version of a source file. Queries read its parts as they need them, so a row
-- that has been replaced stays for a while.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL,
    -- Of the code that made the parts.
    revision INTEGER NOT NULL,
    -- Of the file's stamp, if that can vouch for its content.
    fingerprint INTEGER,
    -- The SHA-256 of the file.
    hash BLOB NOT NULL,
    -- These are NULL for a file that could not be parsed, which has no parts.
    symbol_count INTEGER,
    reference_count INTEGER,
    -- In milliseconds since 1970.
    replaced INTEGER
) STRICT;

CREATE UNIQUE INDEX current_files ON files (path, revision) WHERE replaced IS NULL;
CREATE INDEX replaced_files ON files (replaced) WHERE replaced IS NOT NULL;

-- Each kind of part has its own table, so that reading one kind for all files reads nothing else.
CREATE TABLE facts (
    file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    checksum INTEGER NOT NULL,
    bytes BLOB NOT NULL
) STRICT;

CREATE TABLE defined_names (
    file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    checksum INTEGER NOT NULL,
    bytes BLOB NOT NULL
) STRICT;

CREATE TABLE used_names (
    file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    checksum INTEGER NOT NULL,
    bytes BLOB NOT NULL
) STRICT;

CREATE TABLE spellings (
    file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    checksum INTEGER NOT NULL,
    bytes BLOB NOT NULL
) STRICT;
