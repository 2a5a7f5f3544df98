//! Telling a caller what a container holds.

use std::fs::File;

use guard::error::{CallError, ErrorKind};
use guard::resolve::INTO_MEMBER;
use policy::text::quoted;
use serde_json::{Value, json};

use super::container::Container;
use super::formats::Member;

const MOST_SHOWN: usize = 40;
/// The endings that likely hold code, in the order in which they are listed.
const CODE: [&str; 12] =
    [".dex", ".exe", ".dll", ".so", ".dylib", ".sys", ".elf", ".bin", ".jar", ".a", ".o", ".class"];

pub struct Listing {
    message: String,
    members: Vec<Value>,
    total: usize,
}

impl Listing {
    /// The members with `part` in their names, or all if none has it. `file` is the container that
    /// the names in `within` have led to. None if it is no container.
    pub fn of(file: &File, within: &[String], part: &str) -> Result<Option<Self>, CallError> {
        let Some(Container { format, mut members, .. }) = Container::open(file)? else {
            return Ok(None);
        };
        let mut message = format!("this {format} has {} members", members.len());
        let lower = part.to_lowercase();
        let has_part = |member: &Member| member.name.to_lowercase().contains(&lower);
        if !part.is_empty() {
            message += &format!(", none named {}", quoted(part));
            if members.iter().any(has_part) {
                members.retain(has_part);
                message += &format!(" but {} with that in the name", members.len());
            }
        }
        let rank = |name: &str| CODE.iter().position(|end| name.ends_with(end));
        members.sort_by_key(|member| rank(&member.name).unwrap_or(CODE.len()));

        let total = members.len();
        members.truncate(MOST_SHOWN);
        for member in &mut members {
            member.name = [within, std::slice::from_ref(&member.name)].concat().join(INTO_MEMBER);
        }
        let shown = members.iter().map(|it| format!("{} ({} bytes)", quoted(&it.name), it.size));
        if total > 0 {
            message += "; import one with `analyze_binary` and `member`: ";
            message += &Vec::from_iter(shown).join(", ");
        }
        if total > MOST_SHOWN {
            message += &format!(
                " and {} more. A part of a name as `member` lists those that have it",
                total - MOST_SHOWN
            );
        }
        let members = members.iter().map(|it| json!({"name": it.name, "size": it.size})).collect();
        Ok(Some(Self { message, members, total }))
    }

    pub fn into_error(self, kind: ErrorKind) -> CallError {
        let mut error = CallError::new(kind, self.message);
        error.details.insert("members".into(), self.members.into());
        error.details.insert("total".into(), self.total.into());
        error
    }

    /// For a container that Ghidra has loaded by itself.
    pub fn into_warning(self) -> String {
        format!("Ghidra has loaded one member at most, or else the raw bytes: {}", self.message)
    }
}
