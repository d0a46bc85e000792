//! Stands in for the higher layers in this crate's tests.

use rusqlite::Connection;
use workgate_base::error::Result;

use crate::OtherRecords;
use crate::record::RunningCommand;
use crate::store::operations::Operation;

/// The records of a workspace in which no command runs and no task is active.
pub(crate) struct NoOtherRecords;

impl OtherRecords for NoOtherRecords {
    fn running_commands(&self, _: &Connection) -> Result<Vec<RunningCommand>> {
        Ok(Vec::new())
    }

    fn active_task(&self, _: &Connection) -> Result<Option<String>> {
        Ok(None)
    }

    fn size_of(&self, _: &Connection, _: &Operation) -> Result<u64> {
        Ok(0)
    }
}
