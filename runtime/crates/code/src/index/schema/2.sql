-- The files that ranked search knows.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    -- Of the file's stamp and of the code that read it, if the stamp can vouch for the content.
    fingerprint INTEGER
) STRICT;

-- Which files have which terms. A row is for one bucket of terms in one group of files, so a query
-- reads few of the rows, and a change to a file writes few.
CREATE TABLE postings (
    bucket INTEGER NOT NULL,
    file_group INTEGER NOT NULL,
    entries BLOB NOT NULL,
    PRIMARY KEY (file_group, bucket)
) STRICT;
