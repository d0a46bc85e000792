//! Converts Workgate's own records to JSON and back. A failure is a fault of the program.

use serde::Serialize;
use serde::de::DeserializeOwned;
use workgate_base::error::{Error, Result};

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::internal)
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(Error::internal)
}
