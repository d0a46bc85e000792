//! A place for results that queries work out and share, until a change makes them stale.

use std::ops::Deref;

use parking_lot::Mutex;

/// A memo holds nothing that cannot be made again, so a copy of one starts out empty.
#[derive(Default)]
pub(super) struct Memo<T>(Mutex<T>);

impl<T: Default> Memo<T> {
    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }
}

impl<T: Default> Clone for Memo<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> Deref for Memo<T> {
    type Target = Mutex<T>;

    fn deref(&self) -> &Mutex<T> {
        &self.0
    }
}
