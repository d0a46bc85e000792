//! The one thread that moves messages. Calls run on others.

use std::io;

use tokio::signal;
use tokio::sync::watch;
use workgate_base::error::{About, Result};

/// Turns true when the server is ending, which rmcp does not pass on to calls.
pub type Closing = watch::Receiver<bool>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    UntilSignal,
    /// For a server that must not outlive the program that started it.
    UntilInputEnds,
}

/// Serves until the work is done, a signal comes, or the lifetime is over.
pub fn run(lifetime: Lifetime, work: impl AsyncFnOnce(Closing) -> Result<()>) -> Result<()> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let executor = builder.enable_all().build().about("the async runtime")?;
    let outcome = executor.block_on(async {
        #[cfg(unix)]
        let terminate = signal::unix::signal(signal::unix::SignalKind::terminate());
        #[cfg(windows)]
        let terminate = signal::windows::ctrl_close();
        let mut terminate = terminate.about("a signal handler")?;
        let end_of_input = async {
            tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await
        };

        let (closing, is_closing) = watch::channel(false);
        let outcome = tokio::select! {
            outcome = work(is_closing) => outcome,
            _ = end_of_input, if lifetime == Lifetime::UntilInputEnds => Ok(()),
            _ = terminate.recv() => Ok(()),
            _ = signal::ctrl_c() => Ok(()),
        };
        closing.send_replace(true);
        // The calls need one turn to hear of it.
        tokio::task::yield_now().await;
        outcome
    });
    // A blocking read of standard input cannot be interrupted.
    executor.shutdown_background();
    outcome
}

/// For a runtime that serves no client, only its socket, for as long as `check` passes.
pub fn idle(lifetime: Lifetime, check: impl Fn() -> Result<()>) -> Result<()> {
    run(lifetime, async |_| {
        loop {
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
            check()?;
        }
    })
}
