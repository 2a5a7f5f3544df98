//! A question as others see it: in `approvals list --json`, the console and announcements.

use guard::approval::{Answer, Question, Scope};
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
    #[serde(default)]
    pub team: Option<String>,
    /// Who has said yes so far, and how many more have to.
    #[serde(default)]
    pub allowed_by: Vec<String>,
    #[serde(default)]
    pub needs: usize,
    /// What a grant lets pass. Safe to print.
    #[serde(default)]
    pub covers: Option<String>,
}

impl Notice {
    pub const VERSION: u32 = 1;

    pub fn is_grant(&self) -> bool {
        matches!(self.answer, Some(Answer::Once | Answer::Session))
    }
}

impl From<Question> for Notice {
    fn from(question: Question) -> Self {
        let allowed_by = question.allowed_by().map(str::to_owned).collect();
        let (needs, covers) = (question.needs(), question.covers().map(str::to_owned));
        let Question { id, scope, rule, text, via_queue, asked, expires, settled, .. } = question;
        let (answer, approver) = settled.map(|settled| (settled.answer, settled.approver)).unzip();
        let Scope { who, team, server, tool, .. } = scope;
        Self {
            v: Self::VERSION,
            id,
            who,
            server,
            tool,
            rule,
            text,
            asked,
            expires,
            via_queue,
            answer,
            approver,
            team,
            allowed_by,
            needs,
            covers,
        }
    }
}
