//! Reads several things in one call, so that one which fails does not cost the others.

use crate::tools::prelude::*;

const MAX_READS: usize = 50;

/// This says why one of several things could not be read.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct FailedRead {
    /// The path or the symbol, as the caller gave it.
    name: String,
    code: &'static str,
    message: String,
    hint: String,
}

/// Calls `read` for each name. It is an error only if all of them fail.
pub(super) fn read_each<T>(
    call: &Call<'_>,
    names: &[&String],
    mut read: impl FnMut(&str) -> Result<T>,
) -> Result<(Vec<T>, Vec<FailedRead>)> {
    if names.len() > MAX_READS {
        let message =
            format!("one call reads at most {MAX_READS} at once, and not {}", names.len());
        return Err(Error::invalid(message, "Split them over several calls."));
    }

    let (mut found, mut errors) = (Vec::new(), Vec::new());
    for name in names {
        call.context().check()?;
        match read(name) {
            Ok(item) => found.push(item),
            Err(error) => errors.push((name, error)),
        }
    }

    if found.is_empty() {
        let messages: Vec<_> = errors.iter().map(|(_, error)| error.message.clone()).collect();
        let (_, first) = errors.swap_remove(0);
        return Err(Error::new(first.code, messages.join("\n"), first.hint));
    }
    let failed = errors.into_iter().map(|(name, error)| FailedRead {
        name: wording::shorten(name, 200),
        code: error.code.name(),
        message: wording::shorten(&error.message, 1000),
        hint: call.runtime.catalog.with_prefix(&error.hint),
    });
    Ok((found, failed.collect()))
}

impl FailedRead {
    pub(super) fn describe(errors: &[Self]) -> String {
        let lines = errors
            .iter()
            .map(|Self { code, message, hint, .. }| format!("{code}: {message}\nhint: {hint}\n"));
        lines.collect()
    }
}
