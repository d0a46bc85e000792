//! From a name to the places, file by file, that have it.

use rustc_hash::FxHashMap;

use super::FileId;

/// A file, and a number that means something in that file's facts.
pub type Posting = (FileId, u32);

/// Each list is sorted.
#[derive(Default)]
pub struct Postings(FxHashMap<Box<str>, Vec<Posting>>);

impl Postings {
    pub fn add(&mut self, name: &str, posting: Posting) {
        match self.0.get_mut(name) {
            Some(list) if list.last() < Some(&posting) => list.push(posting),
            Some(list) => list.insert(list.partition_point(|other| *other < posting), posting),
            None => drop(self.0.insert(name.into(), vec![posting])),
        }
    }

    pub fn remove(&mut self, name: &str, posting: Posting) {
        let Some(list) = self.0.get_mut(name) else { return };
        if let Ok(place) = list.binary_search(&posting) {
            list.remove(place);
        }
        if list.is_empty() {
            self.0.remove(name);
        }
    }

    pub fn all(&self, name: &str) -> &[Posting] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn in_file(&self, name: &str, file: FileId) -> impl Iterator<Item = u32> + use<'_> {
        let all = self.all(name);
        let rest = all[all.partition_point(|posting| posting.0 < file)..].iter();
        rest.take_while(move |posting| posting.0 == file).map(|posting| posting.1)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }
}
