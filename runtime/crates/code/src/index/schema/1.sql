-- All of it can be made again from the workspace.
CREATE TABLE files (
    path BLOB NOT NULL UNIQUE,
    -- Of the file's stamp, if that can vouch for its content.
    fingerprint INTEGER,
    -- The SHA-256 of the file.
    hash BLOB NOT NULL,
    -- Empty for a file that could not be parsed.
    facts BLOB NOT NULL,
    -- Of the facts together with the revision of the code that made them.
    seal INTEGER NOT NULL
) STRICT;
