-- A turn covers the entries after `follows`, up to `last_entry`, which is NULL while it is under
-- way. `heard` is the time of its latest event.
ALTER TABLE turns ADD COLUMN session TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN follows INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN last_entry INTEGER DEFAULT 0;
ALTER TABLE turns ADD COLUMN heard INTEGER NOT NULL DEFAULT 0;

CREATE INDEX turns_under_way ON turns (heard) WHERE last_entry IS NULL;

-- The calls of clients' tools that their hooks have announced. `follows` is the newest operation
-- at the call's start.
CREATE TABLE tool_uses (
    session TEXT NOT NULL,
    key TEXT NOT NULL,
    turn TEXT NOT NULL,
    client TEXT NOT NULL,
    summary TEXT NOT NULL,
    state TEXT NOT NULL,
    follows INTEGER NOT NULL,
    started INTEGER NOT NULL,
    UNIQUE (session, key)
) STRICT;
