//! Runs a server on a single-threaded async executor, and decides when it ends. That thread only
//! moves messages. Tool calls block, so they run on other threads.

use std::io;
use std::time::Duration;

use tokio::signal;
use tokio::sync::watch;
use workgate_base::error::{About, Result};

const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// A flag that turns `true` when the server shuts down. Running calls watch it to cancel
/// themselves, because rmcp does not tell them of a shutdown.
pub type ShutdownReceiver = watch::Receiver<bool>;

/// The condition on which a server stops, if its work has not ended by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// The server stops on Ctrl-C or a request to terminate.
    UntilSignal,
    /// The server also stops when standard input closes, so that it cannot outlive the program that
    /// started it.
    UntilInputEnds,
}

/// Runs `serve` until it returns or the lifetime is over.
pub fn run(
    lifetime: Lifetime,
    serve: impl AsyncFnOnce(ShutdownReceiver) -> Result<()>,
) -> Result<()> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let executor = builder.enable_all().build().about("the async runtime")?;

    let result = executor.block_on(async {
        #[cfg(unix)]
        let terminate = signal::unix::signal(signal::unix::SignalKind::terminate());
        #[cfg(windows)]
        let terminate = signal::windows::ctrl_close();
        let mut terminate = terminate.about("a signal handler")?;

        // The `async` block keeps standard input untouched unless this future is polled.
        let end_of_input = async {
            tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await
        };

        let (shutdown_sender, shutdown_receiver) = watch::channel(false);
        let result = tokio::select! {
            result = serve(shutdown_receiver) => result,
            _ = end_of_input, if lifetime == Lifetime::UntilInputEnds => Ok(()),
            _ = terminate.recv() => Ok(()),
            _ = signal::ctrl_c() => Ok(()),
        };

        shutdown_sender.send_replace(true);
        // The running calls need one turn of the executor to see the flag.
        tokio::task::yield_now().await;
        result
    });

    // A blocking read of standard input cannot be interrupted, so its thread is not waited for.
    executor.shutdown_background();
    result
}

/// Waits for as long as the condition holds, and fails if that cannot be told.
pub async fn wait_while(condition: impl Fn() -> Result<bool>) -> Result<()> {
    while condition()? {
        tokio::time::sleep(CHECK_INTERVAL).await;
    }
    Ok(())
}
