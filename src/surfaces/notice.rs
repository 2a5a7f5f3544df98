//! A question as others see it: in `approvals list --json`, the console and announcements.

use guard::approval::{Answer, Question};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Notice {
    pub v: u32,
    pub id: String,
    pub who: String,
    pub server: String,
    pub tool: String,
    pub rule: String,
    /// All that an approver needs to read. Safe to print.
    pub text: String,
    pub asked: Timestamp,
    pub expires: Timestamp,
    /// False when only the caller's own client may allow it.
    pub via_queue: bool,
    /// None while it is open.
    pub answer: Option<Answer>,
    pub approver: Option<String>,
}

impl Notice {
    pub const VERSION: u32 = 1;

    pub fn is_grant(&self) -> bool {
        matches!(self.answer, Some(Answer::Once | Answer::Session))
    }
}

impl From<Question> for Notice {
    fn from(question: Question) -> Self {
        let Question { id, scope, rule, text, via_queue, asked, expires, settled, .. } = question;
        let (answer, approver) = settled.map(|settled| (settled.answer, settled.approver)).unzip();
        let (v, who, server, tool) = (Self::VERSION, scope.who, scope.server, scope.tool);
        Self { v, id, who, server, tool, rule, text, asked, expires, via_queue, answer, approver }
    }
}
