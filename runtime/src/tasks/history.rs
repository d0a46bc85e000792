//! Notes that an agent leaves for later sessions. They are kept in the home until the user
//! deletes the workspace's folder there.

use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::database::{Durability, now_millis, timestamp};
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_history::store::Store;

const LONGEST_NOTE: usize = 64 << 10;
const LONGEST_KEY: usize = 200;
/// The index is of trigrams, which need no spaces between words, and cannot find less.
const SHORTEST_INDEXED: usize = 3;

pub struct History<'a>(pub &'a Store);

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Match {
    pub session_key: String,
    pub time: String,
    pub text: String,
}

impl History<'_> {
    /// Returns whether the session had begun already. Its title is its first note.
    pub fn open(&self, session: &str, title: &str) -> Result<bool> {
        self.0.write(Durability::Synced, |db| match has_session(db, session)? {
            true => Ok(true),
            false => add(db, session, &format!("# {title}")),
        })
    }

    /// Returns whether the session had this very note already.
    pub fn add(&self, session: &str, text: &str) -> Result<bool> {
        self.0.write(Durability::Synced, |db| add(db, session, text))
    }

    pub fn latest_session(&self) -> Result<Option<String>> {
        let sql = "SELECT session FROM notes ORDER BY number DESC";
        self.0.read(|db| Ok(db.query_row(sql, [], |row| row.get(0)).optional()?))
    }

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

    /// The notes that have every word, best first; with no words, the newest first.
    pub fn search(&self, query: &str, session: Option<&str>) -> Result<Vec<Match>> {
        let (long, short): (Vec<_>, Vec<_>) =
            query.split_whitespace().partition(|word| word.chars().count() >= SHORTEST_INDEXED);
        let phrases: Vec<_> =
            long.iter().map(|word| format!("\"{}\"", word.replace('"', "\"\""))).collect();
        let sql = match phrases.is_empty() {
            true => "SELECT session, created, text FROM notes WHERE ? = '' ORDER BY number DESC",
            false => {
                "SELECT session, created, notes.text FROM note_words(?)
                      JOIN notes ON number = note_words.rowid ORDER BY rank, number DESC"
            }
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
            Match { session_key, time: format!("{:.0}", timestamp(created)), text }
        });
        Ok(matches.collect())
    }

    /// What is wrong with the stored notes, and how many were looked at.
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

fn add(db: &Connection, session: &str, text: &str) -> Result<bool> {
    if text.len() > LONGEST_NOTE || session.len() > LONGEST_KEY {
        let message = format!("a note takes 64 KiB, and a session's key {LONGEST_KEY} bytes");
        return Err(Error::new(Code::TooLarge, message, "Keep to what a later session needs."));
    }
    let text = redact(text);
    let sql = "INSERT OR IGNORE INTO notes (session, created, hash, text) VALUES (?, ?, ?, ?)";
    Ok(db.execute(sql, (session, now_millis(), hash_of(session, &text), &*text))? == 0)
}

fn hash_of(session: &str, text: &str) -> String {
    Hash::of(format!("{session}\0{text}")).to_string()
}
