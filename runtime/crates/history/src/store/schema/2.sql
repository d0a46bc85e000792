-- Version 1 had two records, the mutations and a baseline with generations. This makes them one
-- line of entries, in which a state is the present files with the later changes taken back.
--
-- A runtime of version 1 may still have the file open. Each of its writes that could do harm fails
-- as a whole, because it needs a table that is gone or gives too few columns.

-- A mutation with `spans_from` has no changes of its own. It stands for the entries that were
-- recorded while the command with that number ran.
ALTER TABLE operations ADD COLUMN author TEXT;
ALTER TABLE operations ADD COLUMN client TEXT;
ALTER TABLE operations ADD COLUMN task TEXT;
ALTER TABLE operations ADD COLUMN turn TEXT;
ALTER TABLE operations ADD COLUMN is_listed INTEGER NOT NULL DEFAULT 1;
ALTER TABLE operations ADD COLUMN spans_from INTEGER;

ALTER TABLE changes ADD COLUMN cover TEXT NOT NULL DEFAULT 'undoable';

-- The files as the last entry left them. `stamp` vouches that a file is unchanged; NULL means that
-- it must be read again. `git_blob` has the content of a file that has not been copied.
CREATE TABLE present (
    path BLOB PRIMARY KEY,
    node BLOB NOT NULL,
    stamp INTEGER,
    stored INTEGER NOT NULL,
    git_blob TEXT
) STRICT, WITHOUT ROWID;

CREATE INDEX present_unstamped ON present (path) WHERE stamp IS NULL;
-- The nodes whose tag is `?`: what a checkpoint does not cover.
CREATE INDEX present_opaque ON present (path) WHERE node < X'40' AND node > X'3F';

CREATE TABLE present_summary (
    is_complete INTEGER NOT NULL,
    stored INTEGER NOT NULL
) STRICT;

CREATE TRIGGER count_new_content AFTER INSERT ON present WHEN new.stored > 0 BEGIN
    UPDATE present_summary SET stored = stored + new.stored;
END;
CREATE TRIGGER count_changed_content AFTER UPDATE ON present WHEN new.stored != old.stored BEGIN
    UPDATE present_summary SET stored = stored + new.stored - old.stored;
END;
CREATE TRIGGER count_removed_content AFTER DELETE ON present WHEN old.stored > 0 BEGIN
    UPDATE present_summary SET stored = stored - old.stored;
END;

-- A mark names the state after an entry. `mark_states` has the paths for which the later entries
-- do not tell that state, and all paths of a mark that is not of the whole workspace.
CREATE TABLE marks (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    entry INTEGER NOT NULL,
    is_whole INTEGER NOT NULL
) STRICT;

CREATE TABLE mark_states (
    mark INTEGER NOT NULL REFERENCES marks ON DELETE CASCADE,
    path BLOB NOT NULL,
    node BLOB NOT NULL,
    PRIMARY KEY (mark, path)
) STRICT, WITHOUT ROWID;

-- The refs or the index of a repository, as the last entry left them.
CREATE TABLE git_states (
    repository BLOB NOT NULL,
    part TEXT NOT NULL,
    stamp INTEGER,
    items BLOB NOT NULL,
    UNIQUE (repository, part)
) STRICT;

-- An empty `before` or `after` means that the ref or the index's entry is absent.
CREATE TABLE git_changes (
    operation INTEGER NOT NULL REFERENCES operations ON DELETE CASCADE,
    repository BLOB NOT NULL,
    part TEXT NOT NULL,
    name BLOB NOT NULL,
    before BLOB NOT NULL,
    after BLOB NOT NULL,
    PRIMARY KEY (operation, repository, part, name)
) STRICT, WITHOUT ROWID;

-- The entries that each undo took back whole.
CREATE TABLE undos (
    undo INTEGER NOT NULL REFERENCES operations ON DELETE CASCADE,
    entry INTEGER NOT NULL,
    PRIMARY KEY (undo, entry)
) STRICT, WITHOUT ROWID;

CREATE TABLE turns (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    prompt TEXT NOT NULL
) STRICT;

-- Authors. Version 1 did not note whether a command ran in the background, but one that was
-- stopped, was lost or outlasted the longest time limit may have.
UPDATE operations SET author = 'patch' WHERE kind = 'mutation';

UPDATE operations SET author = run.author
FROM (
    SELECT details ->> 'mutationId' AS mutation,
           iif(status IN ('cancelled', 'outcome_unknown') OR ended - started > 600000
               OR details ->> 'reconciledBecause' IS NOT NULL, 'unknown', 'command') AS author
    FROM commands JOIN operations ON number = operation
) AS run
WHERE id = run.mutation;

UPDATE operations SET task = tasks.id
FROM tasks
WHERE tasks.is_active AND kind = 'mutation' AND number > tasks.record ->> 'follows';

UPDATE commands SET details = json_set(details, '$.isRecorded', json('true'))
WHERE generation IS NULL;

-- The present files are the baseline's, except that a path's last mutation overrules it. What has
-- happened since then becomes the next entry.
INSERT INTO present_summary VALUES (
    EXISTS (SELECT generation FROM checkpoints WHERE generation IS NOT NULL
            UNION ALL SELECT 1 FROM origins UNION ALL SELECT 1 FROM commands),
    0
);

CREATE INDEX changes_by_path ON changes (path, operation);

INSERT INTO present SELECT path, node, stamp, stored, NULL FROM baseline WHERE until IS NULL;

INSERT INTO present
SELECT path, after, NULL, 0, NULL FROM (SELECT path, after, max(operation) FROM changes GROUP BY path)
WHERE true
ON CONFLICT DO UPDATE SET node = excluded.node, stamp = NULL, stored = 0 WHERE node != excluded.node;

CREATE TABLE unsettled_paths AS
SELECT path FROM changes UNION
SELECT path FROM baseline WHERE until IS NOT NULL OR since > (
    SELECT min(generation) FROM (
        SELECT generation FROM checkpoints UNION ALL
        SELECT generation FROM origins UNION ALL
        SELECT generation FROM commands
    )
);

-- What an unfinished command has done is in no mutation yet, so the files go back to its start.
INSERT INTO present
SELECT path,
       coalesce((SELECT node FROM baseline AS b
                 WHERE b.path = unsettled_paths.path AND since <= run.generation
                   AND (until IS NULL OR until > run.generation)), CAST('-' AS BLOB)),
       NULL, 0, NULL
FROM unsettled_paths,
     (SELECT operation, generation FROM commands WHERE generation IS NOT NULL
      ORDER BY operation LIMIT 1) AS run
WHERE NOT EXISTS (SELECT 1 FROM changes
                  WHERE changes.path = unsettled_paths.path AND changes.operation > run.operation)
ON CONFLICT DO UPDATE SET node = excluded.node, stamp = NULL, stored = 0 WHERE node != excluded.node;

DELETE FROM present WHERE node = CAST('-' AS BLOB);

-- Checkpoints and the starts of tasks become marks.
CREATE TABLE old_marks AS
SELECT number AS mark, follows, generation FROM checkpoints UNION ALL
SELECT (SELECT coalesce(max(number), 0) FROM checkpoints) + 1 + holder, follows, generation
FROM origins;

INSERT INTO marks SELECT mark, follows, generation IS NOT NULL FROM old_marks;
INSERT INTO mark_states SELECT checkpoint, path, node FROM checkpoint_entries;

INSERT INTO mark_states
SELECT mark, path, saved FROM (
    SELECT mark, follows, path,
           coalesce((SELECT node FROM baseline AS b
                     WHERE b.path = unsettled_paths.path AND since <= old_marks.generation
                       AND (until IS NULL OR until > old_marks.generation)),
                    CAST('-' AS BLOB)) AS saved
    FROM old_marks, unsettled_paths
    WHERE old_marks.generation IS NOT NULL
) AS old
WHERE saved != coalesce(
    (SELECT before FROM changes WHERE changes.path = old.path AND operation > old.follows
     ORDER BY operation LIMIT 1),
    (SELECT node FROM present WHERE present.path = old.path),
    CAST('-' AS BLOB)
);

ALTER TABLE origins RENAME COLUMN generation TO mark;
UPDATE origins SET mark = (SELECT coalesce(max(number), 0) FROM checkpoints) + 1 + holder;

ALTER TABLE checkpoints RENAME COLUMN generation TO mark;
UPDATE checkpoints SET mark = number;
ALTER TABLE checkpoints DROP COLUMN follows;

ALTER TABLE commands DROP COLUMN generation;

CREATE TRIGGER release_checkpoints_mark AFTER DELETE ON checkpoints BEGIN
    DELETE FROM marks WHERE number = old.mark;
END;
CREATE TRIGGER release_origins_mark AFTER DELETE ON origins BEGIN
    DELETE FROM marks WHERE number = old.mark;
END;

DROP INDEX changes_by_path;
DROP TABLE unsettled_paths;
DROP TABLE old_marks;
DROP TABLE checkpoint_entries;
DROP TABLE baseline;
DROP TABLE baseline_state;
