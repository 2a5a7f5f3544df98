//! What a file holds, going by its first bytes.

use policy::{Content, text};

use crate::credentials;

/// How much of a file is looked at.
pub(super) const HEAD_BYTES: usize = 1 << 20;

pub(super) fn content(head: &[u8]) -> Content {
    if as_text(head).is_some_and(|text| credentials::are_in(&text)) {
        Content::Credentials
    } else if is_executable(head) {
        Content::Executable
    } else {
        Content::Other
    }
}

/// Whether this is surely no key or dotenv file. That it is not text would not do: UTF-16 has NULs,
/// and so has the output of `env -0`.
pub(super) fn clears_its_name(head: &[u8]) -> bool {
    // A variable's name can start with `MZ`.
    let is_program = is_executable(head) && (!head.starts_with(b"MZ") || is_pe(head));
    is_program || is_boot_environment(head)
}

fn is_pe(head: &[u8]) -> bool {
    let offset = head.get(0x3c..).and_then(<[u8]>::first_chunk).map(|at| u32::from_le_bytes(*at));
    offset.and_then(|at| head.get(at as usize..)).is_some_and(|rest| rest.starts_with(b"PE\0\0"))
}

/// U-Boot's: a CRC in the board's byte order, a flag if there are two copies, `key=value` pairs that
/// each end in NUL, and padding.
fn is_boot_environment(head: &[u8]) -> bool {
    let Some(&crc) = head.first_chunk() else { return false };
    let is_whole = |data: &[u8]| {
        let first = data.split(|&byte| byte == 0).next().unwrap_or_default();
        first.contains(&b'=')
            && data.windows(2).any(|pair| pair == [0, 0])
            && [u32::from_le_bytes(crc), u32::from_be_bytes(crc)].contains(&crc32fast::hash(data))
    };
    // The dump of a partition can be longer than the environment in it.
    let used = head.iter().rposition(|byte| !matches!(byte, 0 | 0xff)).unwrap_or_default();
    let sizes = (8..=HEAD_BYTES.ilog2()).map(|bits| 1_usize << bits).filter(|&size| size > used);
    let mut readings = sizes.chain([head.len()]).flat_map(|size| [4..size, 5..size]);
    readings.any(|data| head.get(data).is_some_and(is_whole))
}

fn as_text(head: &[u8]) -> Option<String> {
    let text = text::decode(head).unwrap_or_else(|| String::from_utf8_lossy(head).into_owned());
    (!text.contains('\0')).then_some(text)
}

/// A core dump is none: it is a process's memory, with whatever secrets that held.
fn is_executable(head: &[u8]) -> bool {
    const CORE: u8 = 4;
    let byte = |at: usize| head.get(at).copied();
    let is_code = |file_type: Option<u8>| file_type.is_some_and(|file_type| file_type != CORE);
    match head {
        [0x7f, b'E', b'L', b'F', _, order, ..] => is_code(byte(if *order == 2 { 17 } else { 16 })),
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] => is_code(byte(12)),
        [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..] => is_code(byte(15)),
        // A universal Mach-O file, or a Java class.
        [0xca, 0xfe, 0xba, 0xbe | 0xbf, ..] => true,
        // Text can start with these letters too, but has no NUL.
        [b'M', b'Z', ..] | [b'd', b'e', b'x' | b'y', b'\n', ..] => head.contains(&0),
        _ => [&b"\0asm"[..], b"Joy!peff", b"Microsoft C/C++ MSF 7.00\r\n\x1a"]
            .iter()
            .any(|magic| head.starts_with(magic)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_content_clears_its_name_only_if_it_is_no_plain_text() {
        let pairs = b"bootcmd=run a\0\0";
        let seeds = [
            [b"\x7fELF\x02\x01".as_slice(), &[0; 10], &[2, 0]].concat(),
            [b"MZ".as_slice(), &[0; 58], &[64, 0, 0, 0], b"PE\0\0"].concat(),
            [crc32fast::hash(pairs).to_le_bytes().as_slice(), pairs].concat(),
            b"MZ_TOKEN=made0up0made0up0made\n".to_vec(),
        ];
        fuzz::mutations(&seeds, 5000, |head| {
            let is_plain = head.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\n'));
            let is_binary = content(head) == Content::Executable || clears_its_name(head);
            assert!(!is_plain || !is_binary || head.starts_with(b"Joy!peff"));
        });
    }
}
