//! A web server of the test's own, which stands for a registry or any other host.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// Serves the files of a folder over plain HTTP, until the test's process ends. A folder's page is
/// its `index.html`, with the server's address in place of `{origin}`.
pub struct WebServer {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
}

impl WebServer {
    /// Listens on a loopback address other than that of "localhost", so that programs take it for
    /// another host.
    pub fn of(folder: PathBuf) -> Self {
        Self::at("127.0.0.2", folder)
    }

    pub fn at(loopback_address: &str, folder: PathBuf) -> Self {
        let listener = TcpListener::bind((loopback_address, 0)).unwrap();
        let server = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };

        let requests = Arc::clone(&server.requests);
        let origin = format!("http://{}", server.address);
        std::thread::spawn(move || {
            for mut connection in listener.incoming().flatten() {
                let lines = BufReader::new(&connection).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                    continue;
                };
                // Go writes a capital letter as `!` and the small one.
                let target = target.replace("%21", "!");
                let file = folder.join(target.split('?').next().unwrap().trim_start_matches('/'));
                requests.lock().unwrap().push(head.join("\n"));

                let is_page = file.is_dir();
                let content = if is_page {
                    let page = std::fs::read_to_string(file.join("index.html"));
                    page.map(|page| page.replace("{origin}", &origin).into_bytes())
                } else {
                    std::fs::read(file)
                };
                let status = if content.is_ok() { "200 OK" } else { "404 Not Found" };
                let kind = if is_page { "text/html" } else { "application/octet-stream" };
                let content = content.unwrap_or_default();
                let head = format!(
                    "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\
                     Connection: close\r\n\r\n",
                    content.len()
                );
                let _ = connection.write_all(&[head.into_bytes(), content].concat());
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.address)
    }

    /// The head of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// Returns the whole response for the root of an `http://` URL, or `None` if nothing listens there.
pub fn http_get(url: &str) -> Option<String> {
    let mut connection = TcpStream::connect(url.strip_prefix("http://").unwrap()).ok()?;
    connection.write_all(b"GET / HTTP/1.0\r\n\r\n").ok()?;
    let mut response = String::new();
    connection.read_to_string(&mut response).ok().map(|_| response)
}
