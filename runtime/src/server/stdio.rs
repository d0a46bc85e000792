//! Serves MCP on standard input and output, until the client closes the input or a signal arrives.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use rmcp::{ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::oneshot;
use workgate_base::error::{Code, Error, Result};

use super::executor::{self, Lifetime};
use super::mcp::McpHandler;
use crate::call::Runtime;

/// How long running calls may still answer after the input has ended. A script that pipes its
/// requests in closes the input before it has read the answers.
const END_OF_INPUT_GRACE_PERIOD: Duration = Duration::from_secs(1);

pub fn serve(runtime: &Arc<Runtime>) -> Result<()> {
    executor::run(Lifetime::UntilSignal, async |shutdown| {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        serve_streams(McpHandler { runtime: Arc::clone(runtime), shutdown }, input, output).await
    })
}

/// Serves one client on a pair of streams, until the input ends.
pub async fn serve_streams(
    handler: impl ServerHandler,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> Result<()> {
    let (end_sender, end_of_input) = oneshot::channel();
    let input = EndSignallingReader { input, end_sender: Some(end_sender) };

    let session = async {
        match handler.serve((input, output)).await {
            Ok(service) => {
                service.waiting().await.map_err(Error::internal)?;
                Ok(())
            }
            // A client may leave before the handshake, which is not an error.
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => {
                let hint = "An MCP client begins with `initialize` or `server/discover`.";
                Err(Error::new(Code::Io, cause.to_string(), hint))
            }
        }
    };
    let end_of_grace_period = async {
        let _ = end_of_input.await;
        tokio::time::sleep(END_OF_INPUT_GRACE_PERIOD).await;
    };
    tokio::select! {
        result = session => result,
        () = end_of_grace_period => Ok(()),
    }
}

/// A reader that signals when its input has ended.
struct EndSignallingReader<R> {
    input: R,
    /// Nothing is ever sent on this channel. Dropping the sender is what wakes the receiver.
    end_sender: Option<oneshot::Sender<()>>,
}

impl<R: AsyncRead + Unpin> AsyncRead for EndSignallingReader<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let filled_before = buffer.filled().len();
        let result = std::task::ready!(Pin::new(&mut self.input).poll_read(context, buffer));

        // A read that had room and yet brought nothing means that the input has ended or failed.
        if buffer.filled().len() == filled_before && buffer.remaining() > 0 {
            self.end_sender = None;
        }
        Poll::Ready(result)
    }
}
