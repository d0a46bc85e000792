//! Feeds a running command's input, and collects its output.

use std::io::{self, PipeWriter, Read, Write};
use std::sync::mpsc;

use parking_lot::Mutex;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_history::store::Store;

use super::launch::Audience;
use super::output::OutputBuffer;
use super::record::save_output;
use super::{CapturedOutput, Stream};

/// How many writes may be queued for a command that is not reading its input.
const STDIN_BACKLOG: usize = 64;

/// These are the standard streams of a running command.
pub struct CommandStreams {
    /// The number of the command's operation, under which its output is stored.
    operation_number: i64,
    /// The queue of the thread that feeds standard input. It is `None` once the input is closed.
    stdin: Mutex<Option<mpsc::SyncSender<String>>>,
    /// The buffers of stdout and stderr, each with whether it has output that is not stored yet.
    buffers: [Mutex<(OutputBuffer, bool)>; 2],
}

impl CommandStreams {
    /// `secrets` are masked in the output, along with whatever looks like one.
    pub fn new(
        operation_number: i64,
        stdin: Option<PipeWriter>,
        secrets: &[String],
        audience: Audience,
    ) -> Self {
        let buffer = || OutputBuffer::new(secrets, audience);
        Self {
            operation_number,
            stdin: Mutex::new(stdin.map(spawn_stdin_writer)),
            buffers: [(); 2].map(|()| Mutex::new((buffer(), false))),
        }
    }

    pub fn write(&self, data: Option<String>, closes: bool) -> Result<()> {
        let mut stdin = self.stdin.lock();
        if let Some(data) = data {
            let refuse =
                |state, hint| Err(Error::new(Code::Conflict, format!("its input {state}"), hint));
            match stdin.as_ref().map(|sender| sender.try_send(data)) {
                Some(Ok(())) => {}
                Some(Err(mpsc::TrySendError::Full(_))) => {
                    return refuse("is not being read", "Wait, then try again.");
                }
                _ => return refuse("is closed", "Start the command with keepStdinOpen: true."),
            }
        }
        stdin.take_if(|_| closes);
        Ok(())
    }

    /// Stores each stream that has new output.
    pub fn flush(&self, store: &Store) -> Result<()> {
        for (stream, buffer) in self.buffers.iter().enumerate() {
            // The lock is held during the write, so that older output never overwrites newer
            // output.
            let (buffer, has_new_output) = &mut *buffer.lock();
            if *has_new_output {
                store.write(Durability::Deferred, |db| {
                    save_output(db, self.operation_number, stream, &buffer.captured())
                })?;
                *has_new_output = false;
            }
        }
        Ok(())
    }

    pub fn outputs(&self) -> [CapturedOutput; 2] {
        self.buffers.each_ref().map(|buffer| buffer.lock().0.captured())
    }

    /// Like [`Self::outputs`], with much more of them kept if the audience is the gate.
    pub fn long_outputs(&self) -> [CapturedOutput; 2] {
        self.buffers.each_ref().map(|buffer| buffer.lock().0.captured_at_length())
    }

    /// Collects a stream until it ends. If it `is_passed_on`, it also goes to the runtime's own
    /// stream as it is, and ends when that is closed.
    pub fn read(&self, stream: Stream, mut pipe: impl Read, is_passed_on: bool) {
        let mut chunk = vec![0; 64 << 10];
        loop {
            let bytes = match pipe.read(&mut chunk) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(length) => &chunk[..length],
            };
            if is_passed_on && stream.print(bytes).is_err() {
                return;
            }

            let (buffer, has_new_output) = &mut *self.buffers[stream as usize].lock();
            buffer.push(bytes);
            *has_new_output = true;
        }
    }
}

/// Starts a thread that writes to a command's standard input, and returns its queue. Without the
/// thread, a command that does not read would block the caller.
fn spawn_stdin_writer(mut pipe: PipeWriter) -> mpsc::SyncSender<String> {
    let (sender, inputs) = mpsc::sync_channel::<String>(STDIN_BACKLOG);
    std::thread::spawn(move || {
        inputs.iter().try_for_each(|input| pipe.write_all(input.as_bytes()))
    });
    sender
}
