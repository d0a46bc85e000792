//! Serves MCP on standard input and output, until the client closes the input or a signal arrives.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::{AsyncRwTransport, DEFAULT_MAX_LINE_LENGTH};
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::mpsc;
use workgate_base::error::{Code, Error, Result};

use super::executor::{self, Lifetime};
use super::mcp::McpHandler;
use super::request_limits::IncomingMessage;
use crate::call::Runtime;

/// How long running calls may still answer after the input has ended. A script that pipes its
/// requests in closes the input before it has read the answers.
const END_OF_INPUT_GRACE_PERIOD: Duration = Duration::from_secs(1);
const BUFFER_BYTES: usize = 64 << 10;

/// This is rmcp's transport, which also sends the refusals of the messages that never reach it.
struct LimitedTransport<W: AsyncWrite> {
    inner: AsyncRwTransport<RoleServer, DuplexStream, W>,
    refusals: mpsc::Receiver<ServerJsonRpcMessage>,
}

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
    let (accepted, to_transport) = tokio::io::duplex(BUFFER_BYTES);
    let (refusal_sender, refusals) = mpsc::channel(1);
    let transport = LimitedTransport { inner: AsyncRwTransport::new(accepted, output), refusals };

    let session = async {
        match handler.serve(transport).await {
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
        let _ = pass_on_lines(input, to_transport, refusal_sender).await;
        tokio::time::sleep(END_OF_INPUT_GRACE_PERIOD).await;
    };
    tokio::select! {
        result = session => result,
        () = end_of_grace_period => Ok(()),
    }
}

/// Passes on each line that is within the limits, until the input ends or fails.
async fn pass_on_lines(
    input: impl AsyncRead + Unpin,
    mut accepted: DuplexStream,
    refusals: mpsc::Sender<ServerJsonRpcMessage>,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let mut has_ended = false;
    while !has_ended {
        let mut message = IncomingMessage::new(DEFAULT_MAX_LINE_LENGTH);
        loop {
            let available = input.fill_buf().await?;
            let line_end = memchr::memchr(b'\n', available).map(|newline| newline + 1);
            let length = line_end.unwrap_or(available.len());
            message.push(&available[..length]);
            input.consume(length);

            has_ended = length == 0;
            if has_ended || line_end.is_some() {
                break;
            }
        }

        match message.finish() {
            Ok(line) => accepted.write_all(&line).await?,
            Err(refusal) => refusals.send(*refusal).await.map_err(io::Error::other)?,
        }
    }
    Ok(())
}

impl<W: AsyncWrite + Send + Unpin + 'static> Transport<RoleServer> for LimitedTransport<W> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let refusal = tokio::select! {
                biased;
                Some(refusal) = self.refusals.recv() => refusal,
                message = self.inner.receive() => return message,
            };
            // This future may be dropped at any time, which must not lose the refusal.
            let _ = tokio::spawn(self.inner.send(refusal)).await;
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}
