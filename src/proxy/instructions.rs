//! What an upstream tells agents about itself.

use std::time::Duration;

use policy::text::{prefix, quoted, visible_lines};

use super::server::Upstream;

const MAX_CHARS: usize = 16_000;
const TIME_TO_INTRODUCE: Duration = Duration::from_secs(3);

impl Upstream {
    /// A client reads instructions once, so a server that has no pins yet gets a moment to start.
    pub async fn await_instructions(&self) {
        _ = tokio::time::timeout(TIME_TO_INTRODUCE, self.known()).await;
    }

    /// As pinned, and marked as not ours.
    pub fn instructions(&self) -> Option<String> {
        let offer = self.current();
        let whole = Some(offer.instructions.trim()).filter(|text| !text.is_empty())?;
        let mut text = format!("The server {} behind the guard says this", quoted(&offer.server));
        if !self.config.prefix.is_empty() {
            text += &format!(" (here its tools' names start with {})", quoted(&self.config.prefix));
        }
        let shown = prefix(whole, MAX_CHARS);
        let end = if shown.len() < whole.len() { "\n(The rest is left out.)" } else { "" };
        Some(format!("{text}:\n{}{end}", visible_lines(&shown.replace("\r\n", "\n"))))
    }
}
