-- A decision about which somebody was asked has a row here, and both are updated as the request
-- goes on. `lapses` is when a state that is not final runs out, in milliseconds.
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    decision INTEGER NOT NULL UNIQUE REFERENCES decisions ON DELETE CASCADE,
    state TEXT NOT NULL,
    lapses INTEGER
) STRICT;
