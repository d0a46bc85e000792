//! Stores the notes that agents leave for later sessions. They are kept in the Workgate home until
//! the user deletes the workspace's folder there.
//!
//! This module owns the table `notes` and its full-text index, `note_words`.

use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::database::{Durability, now_millis, timestamp};
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_history::store::Store;

const MAX_NOTE_BYTES: usize = 64 << 10;
const MAX_KEY_BYTES: usize = 200;
/// The index holds trigrams, so it needs no spaces between words, but it cannot find a word of
/// fewer than three characters.
const MIN_INDEXED_CHARACTERS: usize = 3;

/// A `NoteStore` reads and writes one workspace's notes. They are grouped into sessions, each of
/// which is named by a key.
pub struct NoteStore<'a>(pub &'a Store);

/// A `NoteMatch` is a note that a search found.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NoteMatch {
    pub session_key: String,
    pub time: String,
    /// The note's first line that has a word of the query, or else its first line, shortened.
    pub text: String,
}

impl NoteStore<'_> {
    /// Begins a session, with its title as its first note. Returns whether the session had already
    /// begun.
    pub fn open_session(&self, session: &str, title: &str) -> Result<bool> {
        self.0.write(Durability::Synced, |db| {
            if has_session(db, session)? {
                Ok(true)
            } else {
                insert_note(db, session, &format!("# {title}"))
            }
        })
    }

    /// Adds a note to a session. Returns whether the session already had the same note, in which
    /// case nothing is stored.
    pub fn add(&self, session: &str, text: &str) -> Result<bool> {
        self.0.write(Durability::Synced, |db| insert_note(db, session, text))
    }

    /// Returns the key of the session that has the newest note.
    pub fn latest_session(&self) -> Result<Option<String>> {
        let sql = "SELECT session FROM notes ORDER BY number DESC";
        self.0.read(|db| Ok(db.query_row(sql, [], |row| row.get(0)).optional()?))
    }

    /// Returns a session's notes as one text, oldest first, each under its time.
    pub fn read(&self, session: &str) -> Result<String> {
        let notes = self.0.read(|db| {
            let mut select =
                db.prepare("SELECT created, text FROM notes WHERE session = ? ORDER BY number")?;
            let notes = select.query_map([session], |row| {
                Ok(format!("[{:.0}]\n{}\n", timestamp(row.get(0)?), row.get::<_, String>(1)?))
            })?;
            Ok(notes.collect::<Result<Vec<_>, _>>()?)
        })?;
        if notes.is_empty() {
            let hint = "action=search without a query lists the latest notes.";
            return Err(Error::new(
                Code::NotFound,
                format!("there is no session `{session}`"),
                hint,
            ));
        }
        Ok(notes.join("\n"))
    }

    /// Returns the notes that contain every word of the query, best match first. If the query has
    /// no word that the index can find, the newest note comes first.
    pub fn search(&self, query: &str, session: Option<&str>) -> Result<Vec<NoteMatch>> {
        let (long, short): (Vec<_>, Vec<_>) = query
            .split_whitespace()
            .partition(|word| word.chars().count() >= MIN_INDEXED_CHARACTERS);
        let phrases: Vec<_> =
            long.iter().map(|word| format!("\"{}\"", word.replace('"', "\"\""))).collect();
        // Both statements take the phrases as their one parameter, which is empty for the first.
        let sql = if phrases.is_empty() {
            "SELECT session, created, text FROM notes WHERE ? = '' ORDER BY number DESC"
        } else {
            "SELECT session, created, notes.text FROM note_words(?)
                      JOIN notes ON number = note_words.rowid ORDER BY rank, number DESC"
        };
        let mut notes: Vec<(String, i64, String)> = self.0.read(|db| {
            let mut select = db.prepare(sql)?;
            let rows =
                select.query_map([phrases.join(" ").replace('\0', "")], |row| row.try_into())?;
            Ok(rows.collect::<Result<_, _>>()?)
        })?;

        let has = |text: &str, word: &str| text.to_lowercase().contains(&word.to_lowercase());
        notes.retain(|(key, _, text)| {
            session.is_none_or(|session| session == key) && short.iter().all(|word| has(text, word))
        });
        let matches = notes.into_iter().map(|(session_key, created, text)| {
            let line =
                text.lines().find(|line| query.split_whitespace().any(|word| has(line, word)));
            let text = wording::shorten(line.or(text.lines().next()).unwrap_or_default(), 300);
            NoteMatch { session_key, time: format!("{:.0}", timestamp(created)), text }
        });
        Ok(matches.collect())
    }

    /// Checks each note against its hash, and the index against the notes. Returns the issues that
    /// were found, and the number of notes that were checked.
    pub fn verify(&self) -> Result<(Vec<String>, usize)> {
        self.0.write(Durability::Deferred, |db| {
            let mut select =
                db.prepare("SELECT session, created, hash, text FROM notes ORDER BY number")?;
            let notes: Vec<(String, i64, String, String)> =
                select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
            let altered =
                notes.iter().filter(|(session, _, hash, text)| *hash != hash_of(session, text));
            let mut issues: Vec<_> = altered
                .map(|(session, created, ..)| {
                    format!(
                        "the note of {:.0} in `{session}` is not as it was written",
                        timestamp(*created)
                    )
                })
                .collect();

            let check = "INSERT INTO note_words (note_words, rank) VALUES ('integrity-check', 1)";
            if db.execute(check, []).is_err() {
                issues.push("the search index does not match the notes".to_owned());
            }
            Ok((issues, notes.len()))
        })
    }
}

fn has_session(db: &Connection, session: &str) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM notes WHERE session = ?")?.exists([session])?)
}

/// Redacts and stores a note. Returns whether it was a duplicate.
fn insert_note(db: &Connection, session: &str, text: &str) -> Result<bool> {
    if text.len() > MAX_NOTE_BYTES || session.len() > MAX_KEY_BYTES {
        let message = format!("a note takes 64 KiB, and a session's key {MAX_KEY_BYTES} bytes");
        return Err(Error::new(Code::TooLarge, message, "Keep to what a later session needs."));
    }
    let text = redact(text);
    let sql = "INSERT OR IGNORE INTO notes (session, created, hash, text) VALUES (?, ?, ?, ?)";
    Ok(db.execute(sql, (session, now_millis(), hash_of(session, &text), &*text))? == 0)
}

fn hash_of(session: &str, text: &str) -> String {
    Hash::of(format!("{session}\0{text}")).to_string()
}
