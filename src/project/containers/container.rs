//! Opening a container, and taking a member out of it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};

use guard::error::{CallError, ErrorKind};
use policy::text::quoted;

use super::formats::{Content, Format, MOST_MEMBERS, Member};

const MOST_MEMBER_BYTES: u64 = 1 << 30;

pub(super) struct Container<'a> {
    pub(super) format: Format,
    pub(super) members: Vec<Member>,
    content: Content<'a>,
}

impl<'a> Container<'a> {
    /// None if the file is no container.
    pub(super) fn open(file: &'a File) -> Result<Option<Self>, CallError> {
        let Some(format) = Format::of(file) else { return Ok(None) };
        let (mut members, content) =
            format.read(file).map_err(|error| unreadable(&format!("this {format}"), &error))?;
        if members.len() > MOST_MEMBERS {
            let message = format!("this {format} has over {MOST_MEMBERS} members");
            return Err(CallError::new(ErrorKind::TooLarge, message));
        }
        // A library has two `util.o` if its sources had.
        let mut seen = HashMap::<_, usize>::new();
        for member in &mut members {
            let count =
                seen.entry(member.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                member.name += &format!("#{count}");
            }
        }
        Ok(Some(Self { format, members, content }))
    }
}

/// A temporary copy of the member with exactly this name.
pub fn member(file: &File, name: &str) -> Result<Option<File>, CallError> {
    let Some(Container { members, mut content, .. }) = Container::open(file)? else {
        return Ok(None);
    };
    let Some(member) = members.iter().find(|member| member.name == name) else { return Ok(None) };
    let what = format!("the member {}", quoted(name));
    if member.size > MOST_MEMBER_BYTES {
        let message = format!("{what} has over {MOST_MEMBER_BYTES} bytes");
        return Err(CallError::new(ErrorKind::TooLarge, message));
    }
    let mut copy = tempfile::tempfile().map_err(|error| CallError::failed("unpack", error))?;
    // One byte more, so that a zip's reader comes to the end and checks the CRC.
    let copied =
        content.of(member).and_then(|bytes| io::copy(&mut bytes.take(member.size + 1), &mut copy));
    match copied {
        Ok(size) if size == member.size => Ok(Some(copy)),
        Ok(_) => Err(unreadable(&what, &io::Error::other("it is not of the size that it states"))),
        Err(error) => Err(unreadable(&what, &error)),
    }
}

fn unreadable(what: &str, error: &io::Error) -> CallError {
    let kind = match error.kind() {
        io::ErrorKind::FileTooLarge => ErrorKind::TooLarge,
        _ => ErrorKind::BadArgument,
    };
    CallError::new(kind, format!("{what} cannot be read: {error}"))
}
