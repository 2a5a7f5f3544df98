//! Messages on pipes, one on each line.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

pub enum Line {
    Whole(Vec<u8>),
    /// The start of a line that goes on. [`skip_rest`] drops the remainder.
    TooLong(Vec<u8>),
    End,
}

pub async fn read(input: &mut (impl AsyncBufRead + Unpin), most_bytes: u64) -> io::Result<Line> {
    let mut line = Vec::new();
    Ok(match input.take(most_bytes).read_until(b'\n', &mut line).await? as u64 {
        0 => Line::End,
        read if read == most_bytes && !line.ends_with(b"\n") => Line::TooLong(line),
        _ => Line::Whole(line),
    })
}

pub async fn skip_rest(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<()> {
    while let Line::TooLong(_) = read(input, 64 << 10).await? {}
    Ok(())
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
    use super::*;

    #[tokio::test]
    async fn a_line_is_read_only_up_to_the_bound() {
        assert!(
            matches!(read(&mut &b"123\n5"[..], 4).await, Ok(Line::Whole(line)) if line == b"123\n")
        );
        let mut endless = tokio::io::BufReader::new(tokio::io::repeat(b'x'));
        assert!(matches!(read(&mut endless, 4).await, Ok(Line::TooLong(line)) if line == b"xxxx"));
    }
}
