-- `rule` is JSON. Times are in milliseconds.
CREATE TABLE rules (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    rule TEXT NOT NULL,
    created INTEGER NOT NULL,
    UNIQUE (workspace, rule)
) STRICT;

CREATE TABLE decisions (
    number INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    client TEXT NOT NULL,
    tool TEXT NOT NULL,
    subject TEXT NOT NULL,
    verdict TEXT NOT NULL
) STRICT;
