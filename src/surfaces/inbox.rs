//! The queue as one approver has it, whether in a terminal or in the console.

use std::path::PathBuf;

use guard::approval::{Answer, Question, Queue, Via, already_answered};
use guard::error::{CallError, ErrorKind};
use policy::text::quoted;

use crate::config::settings::Settings;
use crate::config::teams::Teams;
use crate::reports::last_word_on;

/// On a request to the console: who sent it. Without one, the routes that need it refuse.
#[derive(Clone, Debug)]
pub struct Approver {
    pub name: String,
    pub teams: Teams,
}

/// To its approver, the questions of other teams do not exist.
pub struct Inbox {
    queue: Queue,
    audit_dir: PathBuf,
    approver: Approver,
}

impl Inbox {
    pub fn new(settings: &Settings, approver: Approver) -> Self {
        let teams = approver.teams.clone();
        let queue = settings.approvers_queue().of_teams(Box::new(move |team| teams.may_see(team)));
        Self { queue, audit_dir: settings.audit_dir(), approver }
    }

    pub fn list(&self) -> Result<Vec<Question>, CallError> {
        self.queue.list()
    }

    /// The error says what has become of a question that is not open.
    pub fn open(&self, id: &str) -> Result<Question, CallError> {
        self.queue.open(id).map_err(|error| self.explained(id, error))
    }

    /// Why this approver cannot give `answer`, if they cannot.
    pub fn obstacle(&self, question: &Question, answer: Answer) -> Option<String> {
        question.may_take(answer, &self.approver.name, Via::Queue).err().map(|error| error.message)
    }

    pub fn answer(&self, id: &str, answer: Answer) -> Result<Question, CallError> {
        let answered = self.queue.answer(id, answer, &self.approver.name, Via::Queue);
        answered.map_err(|error| self.explained(id, error))
    }

    pub fn revoke(&self, id: &str) -> Result<Question, CallError> {
        self.queue.revoke(id, &self.approver.name)
    }

    /// An answer leaves the queue when its call uses it. Then only the log knows of it.
    fn explained(&self, id: &str, error: CallError) -> CallError {
        if error.kind != ErrorKind::NotFound {
            return error;
        }
        let said = last_word_on(&self.audit_dir, id).unwrap_or_default();
        let Some(said) = said.filter(|said| self.approver.teams.may_see(said.team.as_deref()))
        else {
            return error;
        };
        let how = already_answered(&said.approver, &said.answer);
        CallError::not_found(format!("no question {} is open: {how}", quoted(id)))
    }
}
