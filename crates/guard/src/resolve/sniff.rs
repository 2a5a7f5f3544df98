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
