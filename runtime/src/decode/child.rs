//! This is the process that decodes one file, from its standard input to its standard output.

use std::io::{self, Read, Write};

use serde::Serialize;

use super::{Decoded, Job, docx, pdf, picture};

/// The program's first argument if it is started for this. The second is the job, as JSON.
pub(super) const ARGUMENT: &str = "--decode-for-runtime";

/// If this process was started to decode a file, it does so and returns its exit code.
pub fn serve_if_requested() -> Option<u8> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == ARGUMENT)?;
    let job = serde_json::from_str(arguments.next()?.to_str()?).ok()?;
    Some(u8::from(serve(job).is_err()))
}

fn serve(job: Job) -> io::Result<()> {
    #[cfg(unix)]
    limit_resources();

    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    match job {
        Job::Pdf { pages, enough_bytes } => answer(pdf::text_of(&input, pages, enough_bytes)),
        Job::Docx => answer(docx::text_of(&input)),
        Job::Picture { part } => answer(picture::prepare(input, part)),
    }
}

fn answer<T: Serialize>(outcome: Decoded<T>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    serde_json::to_writer(&mut out, &outcome.as_ref().map(|(facts, _)| facts))?;
    out.write_all(b"\n")?;
    out.write_all(&outcome.map(|(_, body)| body).unwrap_or_default())?;
    out.flush()
}

/// The runtime keeps the time itself. The limit here ends a child whose runtime has been killed.
#[cfg(unix)]
fn limit_resources() {
    use rustix::process::{Resource, Rlimit, setrlimit};

    let limits = [
        (Resource::Data, super::MAX_MEMORY_BYTES),
        (Resource::Cpu, 2 * super::MAX_TIME.as_secs()),
        (Resource::Core, 0),
    ];
    for (resource, limit) in limits {
        // This fails if the limit is lower already, or if the system has no such limit.
        let _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    }
}
