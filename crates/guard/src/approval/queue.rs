//! Questions and grants, a file each, so that any process of the same user can answer.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use policy::text::quoted;

use super::{Answer, Question, Scope, Settled, Via, already_answered};
use crate::audit::{ApprovalEvent, Event, Log};
use crate::error::{CallError, ErrorKind};
use crate::store::{Stored, private_folder};

/// For each caller, so that no one can bury an approver in questions.
const MAX_OPEN_QUESTIONS: usize = 10;

/// Told of each new question that the queue may answer. It must not block.
pub type Announce = Box<dyn Fn(&Question) + Send + Sync>;

/// Whether a team's questions are in sight.
pub type Sees = Box<dyn Fn(Option<&str>) -> bool + Send + Sync>;

pub struct Queue {
    folder: PathBuf,
    log: Arc<Log>,
    announce: Option<Announce>,
    sees: Sees,
    command: String,
}

/// What earlier answers say about a call.
#[derive(Debug)]
pub(crate) enum Claim {
    Granted(Box<Question>),
    Refused(Settled),
    Unanswered,
}

fn broken(error: io::Error) -> CallError {
    CallError::failed("use the approval queue", error)
}

impl Queue {
    pub const USUAL_COMMAND: &str = "ghidra-guard";

    pub fn new(folder: PathBuf, log: Arc<Log>) -> Self {
        let command = Self::USUAL_COMMAND.to_owned();
        Self { folder, log, announce: None, sees: Box::new(|_| true), command }
    }

    /// `command` is what a user has to type before `approvals` to reach this queue.
    pub fn reached_by(self, command: String) -> Self {
        Self { command, ..self }
    }

    pub(super) fn command(&self) -> &str {
        &self.command
    }

    pub fn announcing(self, announce: Announce) -> Self {
        Self { announce: Some(announce), ..self }
    }

    /// Makes it behave as if the questions of other teams were not there.
    pub fn of_teams(self, sees: Sees) -> Self {
        Self { sees, ..self }
    }

    /// Uses up a `once` or a no for this call, or finds a `session` that covers it.
    pub(crate) fn claim(&self, scope: &Scope) -> Result<Claim, CallError> {
        let _locked = self.lock()?;
        let mut all = self.list()?;
        // A no comes before a yes, and the narrower yes before the wider.
        all.sort_by_key(|q| (q.answer() != Some(Answer::Deny), q.answer() != Some(Answer::Once)));
        for question in all {
            let Some(settled) = &question.settled else { continue };
            match settled.answer {
                Answer::Session if question.scope.is_same_session(scope) => {}
                Answer::Once if question.scope.is_same_call(scope) => self.unlink(&question.id)?,
                Answer::Deny if question.scope.is_same_call(scope) => {
                    return self.unlink(&question.id).map(|()| Claim::Refused(settled.clone()));
                }
                _ => continue,
            }
            return Ok(Claim::Granted(question.into()));
        }
        Ok(Claim::Unanswered)
    }

    /// Puts back a `once` that was claimed for a call that then did not run.
    pub(crate) fn give_back(&self, claimed: &Question) -> Result<(), CallError> {
        if claimed.answer() != Some(Answer::Once) {
            return Ok(());
        }
        let _locked = self.lock()?;
        claimed.save(&self.file(&claimed.id)).map_err(broken)
    }

    /// Queues `new`, unless the same question is still open.
    pub(crate) fn ask(&self, new: Question) -> Result<Question, CallError> {
        let locked = self.lock()?;
        let mut open = self.list()?;
        open.retain(|question| {
            question.settled.is_none() && question.scope.is_same_caller(&new.scope)
        });
        let question = match open.iter().find(|question| question.scope == new.scope) {
            Some(same) => same.clone().asked_again_by(new.call),
            None if open.len() < MAX_OPEN_QUESTIONS => new,
            None => {
                let message = format!(
                    "{MAX_OPEN_QUESTIONS} of your questions are still unanswered; ask the user to \
                     look at `ghidra-guard approvals list`"
                );
                return Err(CallError::new(ErrorKind::RateLimited, message));
            }
        };
        question.save(&self.file(&question.id)).map_err(broken)?;
        drop(locked);
        if question.earlier_calls.is_empty() && question.via_queue {
            self.announce.iter().for_each(|announce| announce(&question));
        }
        Ok(question)
    }

    /// The question `id`, if it still waits for an answer.
    pub fn open(&self, id: &str) -> Result<Question, CallError> {
        let question = self.get(id)?.ok_or_else(|| {
            CallError::not_found(format!(
                "no question {} is open; it may have expired, or its policy been edited",
                quoted(id)
            ))
        })?;
        match &question.settled {
            Some(Settled { answer, approver, .. }) => {
                Err(CallError::bad_argument(already_answered(approver, &answer.to_string())))
            }
            None => Ok(question),
        }
    }

    /// Takes an answer to an open question. It is in the log before it has any effect.
    pub fn answer(
        &self,
        id: &str,
        answer: Answer,
        approver: &str,
        via: Via,
    ) -> Result<Question, CallError> {
        let _locked = self.lock()?;
        let mut question = self.open(id)?;
        question.may_take(answer, approver, via)?;
        question.take(Settled { answer, approver: approver.to_owned(), via });
        self.record(&question, &answer.to_string(), approver, via)?;
        question.save(&self.file(id)).map_err(broken)?;
        Ok(question)
    }

    /// Takes back a yes. That holds even if it then cannot be logged.
    pub fn revoke(&self, id: &str, approver: &str) -> Result<Question, CallError> {
        let _locked = self.lock()?;
        let grant = self.get(id)?.filter(|q| q.answer().is_some_and(|said| said != Answer::Deny));
        let grant = grant.ok_or_else(|| {
            CallError::not_found(format!(
                "no grant {} is in force; see `approvals list`",
                quoted(id)
            ))
        })?;
        self.unlink(id)?;
        self.record(&grant, ApprovalEvent::REVOKED, approver, Via::Queue).map(|()| grant)
    }

    fn record(
        &self,
        to: &Question,
        answer: &str,
        approver: &str,
        via: Via,
    ) -> Result<(), CallError> {
        let is_yes = [Answer::Once, Answer::Session].iter().any(|yes| yes.to_string() == answer);
        let others = to.allowed_by().filter(|name| is_yes && *name != approver);
        self.log.record_durably(&Event::Approval(ApprovalEvent {
            call: to.call.clone(),
            who: to.scope.who.clone(),
            team: to.scope.team.clone(),
            tool: to.scope.tool.clone(),
            answer: answer.to_owned(),
            approver: approver.to_owned(),
            via: via.to_string(),
            grant: to.id.clone(),
            earlier_calls: to.earlier_calls.clone(),
            needs: to.needs(),
            also_by: Vec::from_iter(others.map(str::to_owned)),
        }))
    }

    /// Withdraws a question or a grant without a record.
    pub fn remove(&self, id: &str) -> Result<(), CallError> {
        let _locked = self.lock()?;
        self.get(id)?.map_or(Ok(()), |question| self.unlink(&question.id))
    }

    /// Ends the `session` grants of a connection that has closed.
    pub fn end_session(&self, connection: &str) -> Result<(), CallError> {
        let is_over = |question: &Question| {
            question.answer() == Some(Answer::Session)
                && question.scope.connection.as_deref() == Some(connection)
        };
        self.list()?.into_iter().filter(is_over).try_for_each(|grant| self.remove(&grant.id))
    }

    /// Removes what is over. A queue that cannot be read is reported by the call that needs it.
    pub(crate) fn sweep(&self) {
        let _ = self.list();
    }

    /// None for a question that is over, too.
    pub fn get(&self, id: &str) -> Result<Option<Question>, CallError> {
        if id.len() > 64 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let file = self.file(id);
        let unreadable = |error| {
            CallError::failed(
                format!("read the question {}", quoted(file.to_string_lossy())),
                error,
            )
        };
        match Question::load(&file).map_err(unreadable)? {
            // A copy of a used `once` under another name could never be used up.
            Some(question) if question.id != id => Ok(None),
            Some(question) if question.is_over() => self.unlink(id).map(|()| None),
            question => Ok(question.filter(|it| (self.sees)(it.scope.team.as_deref()))),
        }
    }

    /// Open questions and live answers, oldest first.
    pub fn list(&self) -> Result<Vec<Question>, CallError> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(broken)?,
        };
        let mut questions = Vec::new();
        for entry in entries {
            let name = entry.map_err(broken)?.file_name();
            if let Some(id) = name.to_str().and_then(|name| name.strip_suffix(".json")) {
                questions.extend(self.get(id)?);
            }
        }
        questions.sort_by_key(|question| question.asked);
        Ok(questions)
    }

    fn file(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    /// Synced, so that a crash cannot bring a used `once` back.
    fn unlink(&self, id: &str) -> Result<(), CallError> {
        match fs::remove_file(self.file(id)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| File::open(&self.folder)?.sync_all()).map_err(broken),
        }
    }

    fn lock(&self) -> Result<File, CallError> {
        let folder = private_folder(&self.folder).and_then(|()| File::open(&self.folder));
        folder.and_then(|folder| folder.lock().map(|()| folder)).map_err(broken)
    }
}
