//! Tests downloads. The only connections here are to a server that the test itself runs on
//! loopback.

use std::io::{BufRead, BufReader, Seek};
use std::net::TcpListener;

use rustls::pki_types::PrivateKeyDer;

use super::*;

const HOST: &str = "files.test";

/// A test site is an HTTPS server on loopback, with a downloader that may reach only that server.
struct TestSite {
    downloader: Downloader,
    folder: tempfile::TempDir,
}

impl TestSite {
    /// Starts the server, whose certificate is for `files.test`. Every name resolves to it, and
    /// `inside.test` also resolves to an address that the downloader must refuse.
    fn start() -> Self {
        let identity = rcgen::generate_simple_self_signed([HOST.to_owned()]).unwrap();
        let key = PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(provider);
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config =
            Arc::new(config.with_single_cert(vec![identity.cert.der().clone()], key).unwrap());

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server_address = listener.local_addr().unwrap();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let connection = rustls::ServerConnection::new(Arc::clone(&config)).unwrap();
                let _ = serve_request(rustls::StreamOwned::new(connection, socket));
            }
        });

        let mut ca_file = tempfile::NamedTempFile::new().unwrap();
        ca_file.write_all(identity.cert.pem().as_bytes()).unwrap();
        let forbidden = SocketAddr::from(([127, 0, 0, 2], server_address.port()));
        let downloader = Downloader {
            lookup: Arc::new(move |host| {
                Ok(if host == "inside.test" {
                    vec![server_address, forbidden]
                } else {
                    vec![server_address]
                })
            }),
            is_address_allowed: |address| address == IpAddr::from([127, 0, 0, 1]),
            tls: tls_config(ca_file.path()).unwrap(),
        };
        Self { downloader, folder: tempfile::tempdir().unwrap() }
    }

    fn fetch(&self, url: &str) -> Result<Download> {
        self.downloader.fetch(&check_url(url)?, 1000, self.folder.path(), &CallContext::default())
    }

    /// Fetches a path that must fail, and returns the text of the error.
    fn error_for(&self, path: &str) -> String {
        self.fetch(&format!("https://{HOST}{path}")).err().expect("it is refused").to_string()
    }
}

/// Reads one request, and sends the response that its path asks for.
fn serve_request(mut stream: impl Read + Write) -> io::Result<()> {
    let lines = BufReader::new(&mut stream).lines();
    let head: Vec<String> =
        lines.map_while(|line| line.ok().filter(|line| !line.is_empty())).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();

    let redirect = |to: &str| format!("302 Found\r\nlocation: {to}\r\ncontent-length: 0\r\n\r\n");
    let response = match path.split_once('?').unwrap_or((path, "")) {
        ("/hops", "0") => "200 OK\r\ncontent-length: 5\r\n\r\nhe\0lo".to_owned(),
        ("/hops", hops_left) => {
            redirect(&format!("/hops?{}", hops_left.parse::<u32>().unwrap() - 1))
        }
        ("/to", target) => redirect(target),
        ("/announced", _) => "200 OK\r\ncontent-length: 5000\r\n\r\n".to_owned(),
        ("/endless", _) => format!("200 OK\r\n\r\n{}", "x".repeat(5000)),
        ("/short", _) => "200 OK\r\ncontent-length: 50\r\n\r\nhalf".to_owned(),
        _ => "404 Not Found\r\ncontent-length: 0\r\n\r\n".to_owned(),
    };
    write!(stream, "HTTP/1.1 {response}")?;
    stream.flush()
}

#[test]
fn a_file_arrives_whole_through_five_redirects_but_not_six() {
    let site = TestSite::start();
    let mut download = site.fetch("https://files.test/hops?5").unwrap();
    download.file.rewind().unwrap();
    assert!(download.verify(Some(&Hash::of("he\0lo").to_string())).is_ok());
    assert_eq!(download.verify(Some("00")).unwrap_err().code, Code::Conflict);

    assert_eq!(io::read_to_string(download.file).unwrap(), "he\0lo");
    assert_eq!((download.hash, download.size), (Hash::of("he\0lo"), 5));
    assert!(site.error_for("/hops?6").contains("more than 5 redirects"));
}

#[test]
fn each_redirect_is_checked_like_the_first_url() {
    let site = TestSite::start();
    assert!(site.error_for("/to?http://files.test/hops").contains("not HTTPS"));
    assert!(site.error_for("/to?https://files.test:8443/").contains("another port"));
    assert!(site.error_for("/to?https://inside.test/").contains("not public"));
}

#[test]
fn a_download_that_is_too_large_cut_short_or_missing_is_refused() {
    let site = TestSite::start();
    assert!(site.error_for("/announced").starts_with("TOO_LARGE"));
    assert!(site.error_for("/endless").starts_with("TOO_LARGE"));
    assert!(site.error_for("/short").starts_with("IO"));

    let missing = site.error_for("/gone?signature=abc");
    assert!(missing.contains("404") && !missing.contains("signature"));
}

#[test]
fn a_document_is_bounded_and_comes_from_its_own_url_or_not_at_all() {
    let site = TestSite::start();
    let fetch = |url| site.downloader.fetch_document(&check_url(url).unwrap(), 1000);
    assert_eq!(fetch("https://files.test/hops?0").unwrap(), b"he\0lo");

    assert!(fetch("https://files.test/hops?1").unwrap_err().message.contains("302"));
    assert!(fetch("https://files.test/endless").unwrap_err().message.contains("1000"));
    assert!(fetch("https://inside.test/").unwrap_err().message.contains("not public"));
}

#[test]
fn a_certificate_needs_the_right_name_and_a_trusted_authority() {
    let mut site = TestSite::start();
    assert!(site.fetch("https://other.test/hops?0").is_err());

    site.downloader.tls = tls_config(Path::new("")).unwrap();
    assert!(site.error_for("/hops?0").contains("certificate"));
}

#[test]
fn only_plain_https_urls_of_public_hosts_pass() {
    assert!(check_url("https://files.test:443/a?b=c").is_ok());
    for url in [
        "http://files.test/",
        "file:///etc/hosts",
        "https://me:pw@files.test/",
        "https://files.test:444/",
        "https://127.1/",
        "https://0x7f000001/",
        "https://[::1]/",
        "files.test",
    ] {
        assert!(check_url(url).is_err(), "{url}");
    }
}
