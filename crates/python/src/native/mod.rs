//! What the prelude leaves to Rust. It calls each as `_native_NAME`.

mod compression;
mod matching;
mod syntax;

use monty_types::MontyObject::{Bool, Bytes, Float, Int, List, String as Text};
use monty_types::{ExcType, MontyObject};
use sha2::Digest;

use self::matching::Patterns;
use crate::values::{Outcome, raise};

pub(crate) const PREFIX: &str = "_native_";

#[derive(Default)]
pub(crate) struct Native {
    patterns: Patterns,
}

impl Native {
    pub(crate) fn call(&mut self, function: &str, arguments: &[MontyObject]) -> Outcome {
        Ok(match (function, arguments) {
            ("bytes", [List(items)]) => Bytes(items.iter().map(byte).collect::<Outcome<_>>()?),
            ("latin1", [Bytes(data)]) => Text(data.iter().copied().map(char::from).collect()),
            ("pack_float", [Float(number), Int(4)]) => Bytes((*number as f32).to_be_bytes().into()),
            ("pack_float", [Float(number), Int(8)]) => Bytes(number.to_be_bytes().into()),
            ("unpack_float", [Bytes(data)]) => Float(float(data)?),
            ("digest", [Text(name), Bytes(data)]) => Bytes(digest(name, data)?),
            ("crc32", [Bytes(data), Int(start)]) => {
                let mut hasher = crc32fast::Hasher::new_with_initial(*start as u32);
                hasher.update(data);
                Int(hasher.finalize().into())
            }
            ("deflate", [Bytes(data), Int(level), Int(bits)]) => {
                compression::deflate(data, *level, *bits)?
            }
            ("inflate", [Bytes(data), Int(bits), Bool(must_end)]) => {
                compression::inflate(data, *bits, *must_end)?
            }
            ("compile", [pattern, Int(flags)]) => self.patterns.compile(pattern, *flags)?,
            ("match", [Int(id), subject, Int(start), Text(anchor), Int(most)]) => {
                self.patterns.find(*id, subject, *start, anchor, *most)?
            }
            _ => {
                let types: Vec<_> = arguments.iter().map(MontyObject::type_name).collect();
                let why = format!("{function} cannot take ({})", types.join(", "));
                return Err(raise(ExcType::TypeError, why));
            }
        })
    }
}

fn byte(item: &MontyObject) -> Outcome<u8> {
    let beyond = || raise(ExcType::ValueError, "bytes must be in range(0, 256)");
    match item {
        Int(number) => u8::try_from(*number).map_err(|_| beyond()),
        Bool(truth) => Ok((*truth).into()),
        MontyObject::BigInt(_) => Err(beyond()),
        other => Err(raise(
            ExcType::TypeError,
            format!("'{}' object cannot be interpreted as an integer", other.type_name()),
        )),
    }
}

fn float(data: &[u8]) -> Outcome<f64> {
    let single = data.try_into().map(|data| f32::from_be_bytes(data).into());
    let either = single.or_else(|_| data.try_into().map(f64::from_be_bytes));
    either.map_err(|_| raise(ExcType::ValueError, "a float has 4 or 8 bytes"))
}

fn digest(name: &str, data: &[u8]) -> Outcome<Vec<u8>> {
    Ok(match name {
        "md5" => md5::Md5::digest(data).to_vec(),
        "sha1" => sha1::Sha1::digest(data).to_vec(),
        "sha224" => sha2::Sha224::digest(data).to_vec(),
        "sha256" => sha2::Sha256::digest(data).to_vec(),
        "sha384" => sha2::Sha384::digest(data).to_vec(),
        "sha512" => sha2::Sha512::digest(data).to_vec(),
        _ => return Err(raise(ExcType::ValueError, format!("unsupported hash type {name}"))),
    })
}
