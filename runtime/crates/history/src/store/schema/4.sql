-- What the person has said or done in a review, for the agent. `work` and `content` are JSON.
CREATE TABLE feedback (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    work TEXT,
    created INTEGER NOT NULL,
    content TEXT NOT NULL,
    is_delivered INTEGER NOT NULL
) STRICT;

-- A file counts as viewed for as long as its change has this version.
CREATE TABLE viewed_files (
    work TEXT NOT NULL,
    path TEXT NOT NULL,
    version TEXT NOT NULL,
    created INTEGER NOT NULL,
    PRIMARY KEY (work, path)
) STRICT, WITHOUT ROWID;
