//! MCP on standard input and output, until the client closes the input or a signal comes.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use rmcp::ServiceExt;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::oneshot;
use workgate_base::error::{Code, Error, Result};

use super::executor::{self, Closing, Lifetime};
use super::mcp::Handler;
use crate::call::Runtime;

/// How long calls in flight get to answer once the input has ended, for those who pipe them in.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

/// Tells when the input ends.
struct Watched<R> {
    input: R,
    ended: Option<oneshot::Sender<()>>,
}

pub fn serve(runtime: &Arc<Runtime>) -> Result<()> {
    executor::run(Lifetime::UntilSignal, async |closing| {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        serve_streams(Arc::clone(runtime), input, output, closing).await
    })
}

/// Serves one client on a pair of streams, until the input ends.
pub async fn serve_streams(
    runtime: Arc<Runtime>,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    is_closing: Closing,
) -> Result<()> {
    let (ended, end_of_input) = oneshot::channel();
    let transport = (Watched { input, ended: Some(ended) }, output);

    let session = async {
        match (Handler { runtime, is_closing }).serve(transport).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Error::internal),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => {
                let hint = "An MCP client begins with `initialize` or `server/discover`.";
                Err(Error::new(Code::Io, cause.to_string(), hint))
            }
        }
    };
    let given_up = async {
        let _ = end_of_input.await;
        tokio::time::sleep(LAST_ANSWERS).await;
    };
    tokio::select! {
        outcome = session => outcome,
        () = given_up => Ok(()),
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Watched<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let outcome = std::task::ready!(Pin::new(&mut self.input).poll_read(context, buffer));
        if buffer.filled().len() == before && buffer.remaining() > 0 {
            self.ended = None;
        }
        Poll::Ready(outcome)
    }
}
