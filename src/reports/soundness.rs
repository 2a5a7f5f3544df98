//! Whether each record, as it is read, follows from the one before.

use guard::audit::chain::{Head, Link};

pub(super) struct Soundness {
    archived: Head,
    /// The record before the next. Its hash is empty where reading starts without it.
    last: Head,
    has_begun: bool,
}

impl Soundness {
    /// For the records after number `after` that are not `archived`.
    pub(super) fn new(archived: Head, after: u64) -> Self {
        let unseen = Head { seq: after, hash: String::new() };
        let last = if after > archived.seq { unseen } else { archived.clone() };
        Self { archived, last, has_begun: false }
    }

    /// Goes on from a faulty record too, so that one fault does not taint all that follow.
    pub(super) fn fault_in(&mut self, link: &Link<'_>, follows_debris: bool) -> Option<String> {
        let (seq, last) = (link.seq, self.last.seq);
        if !self.has_begun && seq <= last {
            if seq == last && self.last.hash.is_empty() {
                self.last = link.head();
            }
            return None;
        }
        let follows = seq == last + 1 && (self.last.hash.is_empty() || link.prev == self.last.hash);
        (self.has_begun, self.last.seq) = (true, seq);
        self.last.hash.replace_range(.., link.hash);
        if !link.is_intact() {
            Some(format!("record {seq} was changed"))
        } else if let Some(loss) = loss(link, &self.archived) {
            Some(loss)
        } else if !follows {
            Some(format!("records are missing, out of order or rewritten before record {seq}"))
        } else {
            follows_debris.then(|| format!("lines before record {seq} are no records"))
        }
    }
}

/// What a `lost` record says, unless what it misses is just what was `archived`.
pub(super) fn loss(link: &Link<'_>, archived: &Head) -> Option<String> {
    // The fields start `,"time":"…","event":"lost","last":"…"`.
    let mut parts = link.fields.split(|&byte| byte == b'"');
    parts.nth(7).filter(|event| *event == b"lost")?;
    let last = parts.nth(3).and_then(|last| str::from_utf8(last).ok()?.parse::<Head>().ok());
    (last.as_ref() != Some(archived)).then(|| {
        format!(
            "record {} says that the log was removed, cut off or replaced under a running guard",
            link.seq
        )
    })
}
