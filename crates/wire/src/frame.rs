//! Messages on a byte stream: a little-endian `u32` length, then that much postcard.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// The most that a peer can make us hold for one message.
pub const MAX_FRAME_BYTES: usize = 4 << 20;

pub(crate) const HEADER_BYTES: usize = size_of::<u32>();

/// The bytes that [`write`] sends for `message`.
pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = postcard::to_extend(message, vec![0; HEADER_BYTES]).map_err(invalid)?;
    let length = bounded(frame.len() - HEADER_BYTES)? as u32;
    frame[..HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
    Ok(frame)
}

/// Sends one message. Not cancel-safe.
pub async fn write(to: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    to.write_all(&encode(message)?).await
}

/// Receives one message; the end of the stream is `UnexpectedEof`. Not cancel-safe.
pub async fn read<T: DeserializeOwned>(from: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    read_up_to(from, MAX_FRAME_BYTES).await
}

/// Like [`read`], on a thread that may block.
pub fn read_blocking<T: DeserializeOwned>(mut from: impl io::Read) -> io::Result<T> {
    let mut header = [0; HEADER_BYTES];
    from.read_exact(&mut header)?;
    let mut body = vec![0; bounded(u32::from_le_bytes(header) as usize)?];
    from.read_exact(&mut body)?;
    decode(&body)
}

/// Like [`read`], from a peer that may make us hold only `limit` bytes.
pub async fn read_up_to<T: DeserializeOwned>(
    from: &mut (impl AsyncRead + Unpin),
    limit: usize,
) -> io::Result<T> {
    let length = within(read_length(from).await?, limit)?;
    read_body(from, length).await
}

/// The first half of [`read`], for a caller that counts memory before it is spent.
pub async fn read_length(from: &mut (impl AsyncRead + Unpin)) -> io::Result<usize> {
    bounded(from.read_u32_le().await? as usize)
}

/// The second half of [`read`].
pub async fn read_body<T: DeserializeOwned>(
    from: &mut (impl AsyncRead + Unpin),
    length: usize,
) -> io::Result<T> {
    let mut body = vec![0; bounded(length)?];
    from.read_exact(&mut body).await?;
    decode(&body)
}

pub(crate) fn decode<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    postcard::from_bytes(body).map_err(invalid)
}

pub(crate) fn bounded(length: usize) -> io::Result<usize> {
    within(length, MAX_FRAME_BYTES)
}

fn within(length: usize, limit: usize) -> io::Result<usize> {
    if length > limit {
        return Err(invalid(format_args!(
            "{length} bytes, over the limit of {limit}"
        )));
    }
    Ok(length)
}

fn invalid(cause: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("bad message: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn messages_come_back_in_order_and_then_the_stream_ends() {
        let bytes = [encode(&"one").unwrap(), encode(&"two").unwrap()].concat();
        let mut stream = bytes.as_slice();
        assert_eq!(read::<String>(&mut stream).await.unwrap(), "one");
        assert_eq!(read::<String>(&mut stream).await.unwrap(), "two");
        let end = read::<String>(&mut stream).await.unwrap_err();
        assert_eq!(end.kind(), io::ErrorKind::UnexpectedEof);
    }

    #[tokio::test]
    async fn an_oversized_frame_is_refused_from_its_header() {
        let error = read::<String>(&mut [0xff; 4].as_slice()).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::InvalidData);
        assert!(encode(&"x".repeat(MAX_FRAME_BYTES)).is_err());
    }
}
