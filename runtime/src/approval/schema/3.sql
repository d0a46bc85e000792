-- A grant lets one client use one route of the gateway. Its secrets are stored as SHA-256 hashes.
-- `family` is the part that its code and all of its refresh tokens share, and `secret` is the one
-- of those that can be exchanged next, until `expires`. `challenge` is set while that is the code.
-- Times are in milliseconds.
CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    origin TEXT NOT NULL,
    tier TEXT NOT NULL,
    client_id TEXT NOT NULL,
    client TEXT NOT NULL,
    redirect_uri TEXT NOT NULL,
    family BLOB NOT NULL UNIQUE,
    secret BLOB NOT NULL,
    challenge TEXT,
    expires INTEGER NOT NULL,
    created INTEGER NOT NULL,
    refreshed INTEGER NOT NULL
) STRICT;

CREATE TABLE access_tokens (
    number INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    grant_id TEXT NOT NULL REFERENCES grants ON DELETE CASCADE,
    expires INTEGER NOT NULL
) STRICT;
