//! Messages on pipes, one on each line.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio_util::bytes::{Bytes, BytesMut};
use tokio_util::codec::{AnyDelimiterCodec, Decoder, FramedRead};

const BUFFER_BYTES: usize = 64 << 10;

pub enum Line {
    Whole(Bytes),
    /// Its start. The rest is dropped.
    TooLong(Bytes),
}

/// The lines of `input`, which need not be UTF-8. The line feed counts towards `most_bytes`.
pub fn read<R: AsyncRead>(input: R, most_bytes: usize) -> FramedRead<R, Bounded> {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), most_bytes - 1);
    FramedRead::with_capacity(input, Bounded(codec), BUFFER_BYTES)
}

/// Makes an item of the codec's only error, a long line, which would otherwise end the stream.
pub struct Bounded(AnyDelimiterCodec);

impl Decoder for Bounded {
    type Item = Line;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        // A buffer that grew for one long line is not to be held for good.
        if buffer.is_empty() && buffer.try_reclaim(2 * BUFFER_BYTES) {
            *buffer = BytesMut::with_capacity(BUFFER_BYTES);
        }
        let kept = BUFFER_BYTES.min(self.0.max_length() + 1);
        Ok(match self.0.decode(buffer) {
            Ok(line) => line.map(Line::Whole),
            Err(_) => Some(Line::TooLong(buffer.iter().take(kept).copied().collect())),
        })
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        let line = self.decode(buffer)?;
        Ok(line.or_else(|| self.0.decode_eof(buffer).ok()?.map(Line::Whole)))
    }
}

/// Writes each message whole, whatever becomes of the task that sent it.
pub async fn write_all(
    mut output: impl AsyncWrite + Unpin,
    mut messages: mpsc::Receiver<Vec<u8>>,
) -> io::Result<()> {
    while let Some(mut line) = messages.recv().await {
        line.push(b'\n');
        output.write_all(&line).await?;
        output.flush().await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;

    use super::*;

    #[tokio::test]
    async fn a_line_is_read_only_up_to_the_bound() {
        let mut endless = read(tokio::io::repeat(b'x'), 4);
        assert!(matches!(endless.next().await, Some(Ok(Line::TooLong(line))) if line == "xxxx"));
        let lines =
            read(&b"123\n1234\n123456789\n\xff\n5"[..], 4).map(|line| match line.unwrap() {
                Line::Whole(line) => line.escape_ascii().to_string(),
                Line::TooLong(start) => format!("{}…", start.escape_ascii()),
            });
        assert_eq!(lines.collect::<Vec<_>>().await, ["123", "1234…", "1234…", r"\xff", "5"]);
    }

    #[test]
    fn a_fuzzed_message_is_split_as_a_plain_reader_would_split_it() {
        fuzz::mutations(&["{}\n123456789\n\n1234567\nend"], 5000, |bytes| {
            let lines = futures::executor::block_on_stream(read(bytes, 8));
            let whole = lines.filter_map(|line| match line.unwrap() {
                Line::Whole(line) => Some(line.to_vec()),
                Line::TooLong(_) => None,
            });
            let mut plain = Vec::from_iter(bytes.split(|&byte| byte == b'\n'));
            plain.pop_if(|last| last.is_empty());
            plain.retain(|line| line.len() < 8);
            assert_eq!(Vec::from_iter(whole), plain);
        });
    }
}
