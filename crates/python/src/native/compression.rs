//! Deflate, in the wrapping that zlib's `wbits` selects: raw if negative, gzip from 16, and
//! whichever is there from 32.

use std::io::{self, Read};

use flate2::bufread::{DeflateEncoder, GzEncoder, ZlibEncoder};
use flate2::{Compression, Decompress, FlushDecompress, Status};
use monty_types::{ExcType, MontyObject};

use crate::values::{Outcome, raise};

const MOST_INFLATED_BYTES: usize = 128 << 20;
const STEP_BYTES: usize = 64 << 10;

pub(super) fn deflate(data: &[u8], level: i64, bits: i64) -> Outcome {
    let level = u32::try_from(level.min(9)).map_or(Compression::default(), Compression::new);
    let mut packed = Vec::new();
    let read: io::Result<_> = match bits {
        ..0 => DeflateEncoder::new(data, level).read_to_end(&mut packed),
        16.. => GzEncoder::new(data, level).read_to_end(&mut packed),
        _ => ZlibEncoder::new(data, level).read_to_end(&mut packed),
    };
    read.map(|_| MontyObject::Bytes(packed)).map_err(|error| raise(ExcType::ValueError, error))
}

/// Returns what came out, what follows the stream, and whether the stream has ended.
pub(super) fn inflate(data: &[u8], bits: i64, must_end: bool) -> Outcome {
    let mut stream = match bits {
        ..0 => Decompress::new(false),
        16..32 => Decompress::new_gzip(15),
        32.. if data.starts_with(b"\x1f\x8b") => Decompress::new_gzip(15),
        _ => Decompress::new(true),
    };
    let rest = |stream: &Decompress| data.get(stream.total_in() as usize..).unwrap_or_default();
    let mut plain = Vec::new();
    let has_ended = loop {
        if plain.len() > MOST_INFLATED_BYTES {
            let why = format!("it inflates to over {} MiB", MOST_INFLATED_BYTES >> 20);
            return Err(raise(ExcType::MemoryError, why));
        }
        plain.reserve(STEP_BYTES);
        let status = stream.decompress_vec(rest(&stream), &mut plain, FlushDecompress::None);
        match status.map_err(|error| raise(ExcType::ValueError, error))? {
            Status::StreamEnd => break true,
            _ if plain.len() < plain.capacity() => break false,
            _ => {}
        }
    };
    if must_end && !has_ended {
        return Err(raise(ExcType::ValueError, "incomplete or truncated stream"));
    }
    let [plain, rest] = [plain, rest(&stream).to_vec()].map(MontyObject::Bytes);
    Ok(MontyObject::Tuple(vec![plain, rest, MontyObject::Bool(has_ended)]))
}
