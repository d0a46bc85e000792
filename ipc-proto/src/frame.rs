//! Sends and receives messages as frames. A frame is a version and a length, each four bytes and
//! big-endian, followed by that many bytes of JSON.

use std::io::{self, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The protocol's version. Raise it only when a message changes in a way that an older peer would
/// misread.
pub const VERSION: u32 = 1;

/// The limit on a frame's JSON body, which both the sender and the receiver enforce.
const MAX_FRAME_BYTES: u32 = 16 << 20;

/// Writes a message as one frame. It does not flush the writer.
pub fn send(out: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    let length = checked_length(u32::try_from(body.len()).unwrap_or(u32::MAX))?;
    let frame = [&VERSION.to_be_bytes()[..], &length.to_be_bytes(), &body].concat();
    out.write_all(&frame)
}

/// Reads one frame and decodes its message. A frame of another version is an error.
pub fn receive<T: DeserializeOwned>(source: &mut impl Read) -> io::Result<T> {
    let version = read_u32(source)?;
    if version != VERSION {
        return Err(malformed(format!(
            "the peer speaks version {version} of the protocol, and this side {VERSION}"
        )));
    }

    let length = checked_length(read_u32(source)?)?;
    let mut body = vec![0; length as usize];
    source.read_exact(&mut body)?;
    Ok(serde_json::from_slice(&body)?)
}

fn read_u32(source: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    source.read_exact(&mut bytes)?;
    Ok(u32::from_be_bytes(bytes))
}

fn checked_length(length: u32) -> io::Result<u32> {
    if length > MAX_FRAME_BYTES {
        return Err(malformed(format!("a frame has at most {MAX_FRAME_BYTES} bytes")));
    }
    Ok(length)
}

fn malformed(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_for_header(version: u32, length: u32) -> String {
        let header = [version.to_be_bytes(), length.to_be_bytes()].concat();
        receive::<String>(&mut &header[..]).unwrap_err().to_string()
    }

    #[test]
    fn a_message_arrives_as_it_was_sent() {
        let mut wire = Vec::new();
        send(&mut wire, &"héllo").unwrap();
        assert_eq!(receive::<String>(&mut &wire[..]).unwrap(), "héllo");
    }

    #[test]
    fn another_version_or_a_huge_frame_is_refused_before_its_body_is_read() {
        assert!(error_for_header(VERSION + 1, 2).contains("version 2"));
        assert!(error_for_header(VERSION, MAX_FRAME_BYTES + 1).contains("at most"));
    }
}
