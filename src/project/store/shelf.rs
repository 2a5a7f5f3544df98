//! One program's answers on disk, in a redb file. They can all be made again, so a file that is
//! damaged, or true to another revision, counts as empty.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use guard::store::private_folder;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use serde::Serialize;

use super::aspect::{Aspect, outlasts};

const VERSION: u32 = 1;
/// By question: a checksum, and the answer as JSON.
const ANSWERS: TableDefinition<&str, (u32, &[u8])> = TableDefinition::new("answers");
/// The question whose answer says what the others are true to.
const LABEL: &str = "label";

type Failure = Box<dyn std::error::Error>;

/// An answer that becomes JSON only if it comes to be written.
#[derive(Clone)]
pub struct Row(Arc<dyn Fn() -> serde_json::Result<Vec<u8>> + Send + Sync>);

impl Row {
    pub fn of(value: impl Serialize + Send + Sync + 'static) -> Self {
        Self(Arc::new(move || serde_json::to_vec(&value)))
    }
}

/// What the file lacks to be true to `revision`.
#[derive(Clone)]
pub struct Backlog {
    /// The revision of the file that this builds on.
    base: String,
    pub revision: String,
    /// By the edits between the two.
    changed: BTreeSet<Aspect>,
    /// None removes an answer.
    pub rows: BTreeMap<String, Option<Row>>,
}

impl Backlog {
    pub fn at(revision: String) -> Self {
        Self { base: revision.clone(), revision, changed: BTreeSet::new(), rows: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.base == self.revision
    }

    pub fn follow_edit(&mut self, revision: String, changed: &BTreeSet<Aspect>) {
        self.revision = revision;
        self.changed.extend(changed);
        self.rows.retain(|question, _| outlasts(question, changed));
    }

    /// The part that bears on the questions that start with `prefix`.
    pub fn about(&self, prefix: &str) -> Self {
        let rows = self.rows.range(prefix.to_owned()..);
        let rows = rows.take_while(|(question, _)| question.starts_with(prefix));
        Self {
            base: self.base.clone(),
            revision: self.revision.clone(),
            changed: self.changed.clone(),
            rows: rows.map(|(question, row)| (question.clone(), row.clone())).collect(),
        }
    }
}

pub struct Shelf {
    pub path: PathBuf,
    /// The Ghidra and the engine whose answers these are.
    pub made_by: Arc<str>,
}

impl Shelf {
    /// The answers to the questions that start with `prefix`, with `backlog` applied.
    pub fn read(&self, prefix: &str, backlog: Backlog) -> BTreeMap<String, Vec<u8>> {
        let mut answers = self.or_discard(|| self.stored(prefix, &backlog.base));
        answers.retain(|question, _| outlasts(question, &backlog.changed));
        for (question, row) in backlog.rows {
            match row.and_then(|Row(json)| json().ok()) {
                Some(json) => answers.insert(question, json),
                None => answers.remove(&question),
            };
        }
        answers
    }

    pub fn is_true_to(&self, revision: &str) -> bool {
        !self.or_discard(|| self.stored(LABEL, revision)).is_empty()
    }

    pub fn write(&self, backlog: &Backlog) {
        if !self.is_true_to(&backlog.base) {
            self.discard();
        }
        self.or_discard(|| self.apply(backlog));
    }

    pub fn discard(&self) {
        let _ = fs::remove_file(&self.path);
        // Earlier releases kept the C alone, in this file.
        let _ = fs::remove_file(self.path.with_extension("json"));
    }

    fn label(&self, revision: &str) -> Vec<u8> {
        format!("{VERSION} {} {revision}", self.made_by).into()
    }

    fn stored(&self, prefix: &str, revision: &str) -> Result<BTreeMap<String, Vec<u8>>, Failure> {
        let mut found = BTreeMap::new();
        if !self.path.exists() {
            return Ok(found);
        }
        // Each page is read once, so redb's cache would only hold memory.
        let database = Database::builder().set_cache_size(0).open_read_only(&self.path)?;
        let answers = database.begin_read()?.open_table(ANSWERS)?;
        if answers.get(LABEL)?.is_none_or(|label| label.value().1 != self.label(revision)) {
            return Ok(found);
        }
        for row in answers.range(prefix..)? {
            let (question, answer) = row?;
            let (question, (sum, json)) = (question.value(), answer.value());
            if !question.starts_with(prefix) {
                break;
            }
            if sum != checksum(question, json) {
                return Err(io::Error::other("an answer does not fit its checksum").into());
            }
            found.insert(question.to_owned(), json.to_owned());
        }
        Ok(found)
    }

    fn apply(&self, backlog: &Backlog) -> Result<(), Failure> {
        private_folder(self.path.parent().unwrap_or(&self.path))?;
        let database = Database::builder().set_cache_size(1 << 20).create(&self.path)?;
        let transaction = database.begin_write()?;
        let mut answers = transaction.open_table(ANSWERS)?;
        if !backlog.changed.is_empty() {
            answers.retain(|question, _| outlasts(question, &backlog.changed))?;
        }
        let mut set = |question: &str, json: Option<Vec<u8>>| match json {
            Some(json) => answers.insert(question, (checksum(question, &json), &*json)).map(drop),
            None => answers.remove(question).map(drop),
        };
        for (question, row) in &backlog.rows {
            set(question, row.as_ref().map(|Row(json)| json()).transpose()?)?;
        }
        set(LABEL, Some(self.label(&backlog.revision)))?;
        drop(answers);
        Ok(transaction.commit()?)
    }

    /// redb trusts the pages of a file that was closed in good order, and can panic on a bad one.
    fn or_discard<T: Default>(&self, work: impl FnOnce() -> Result<T, Failure>) -> T {
        let result = catch_unwind(AssertUnwindSafe(work));
        result.unwrap_or_else(|_| Err("it is damaged".into())).unwrap_or_else(|error| {
            tracing::warn!("the index {} will be made again: {error}", self.path.display());
            self.discard();
            T::default()
        })
    }
}

fn checksum(question: &str, json: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(question.as_bytes());
    hasher.update(json);
    hasher.finalize()
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUESTIONS: [&str; 4] = ["c 1", "c 2", "comments {}", "types {}"];

    fn filled(folder: &tempfile::TempDir) -> Shelf {
        let shelf = Shelf { path: folder.path().join("p.redb"), made_by: "us".into() };
        let mut backlog = Backlog::at("one".into());
        backlog.rows.extend(QUESTIONS.map(|it| (it.to_owned(), Some(Row::of(it.repeat(999))))));
        shelf.write(&backlog);
        shelf
    }

    fn questions(shelf: &Shelf, backlog: Backlog) -> Vec<String> {
        shelf.read("", backlog).into_keys().filter(|question| question != LABEL).collect()
    }

    #[test]
    fn answers_are_true_to_one_revision_and_one_engine() {
        let folder = tempfile::tempdir().unwrap();
        let shelf = filled(&folder);
        assert_eq!(questions(&shelf, Backlog::at("one".into())), QUESTIONS);
        assert!(questions(&shelf, Backlog::at("two".into())).is_empty());
        let other = Shelf { path: shelf.path.clone(), made_by: "them".into() };
        assert!(questions(&other, Backlog::at("one".into())).is_empty());
        shelf.write(&Backlog::at("two".into()));
        assert!(questions(&shelf, Backlog::at("two".into())).is_empty());
    }

    #[test]
    fn an_edit_shows_the_same_before_and_after_it_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let (shelf, mut backlog) = (filled(&folder), Backlog::at("one".into()));
        backlog.follow_edit("two".into(), &[Aspect::Signatures, Aspect::Other].into());
        backlog.rows.insert("c 1".into(), None);
        assert_eq!(questions(&shelf, backlog.clone()), ["c 2", "comments {}"]);
        shelf.write(&backlog);
        assert_eq!(questions(&shelf, Backlog::at("two".into())), ["c 2", "comments {}"]);
    }

    #[test]
    fn a_damaged_file_gives_no_wrong_answer_and_is_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let (shelf, at) = (filled(&folder), || Backlog::at("one".into()));
        let (sound, truth) = (fs::read(&shelf.path).unwrap(), shelf.read("", at()));
        let in_use = (0..sound.len()).filter(|at| sound[*at] != 0 && sound[*at] != 0xff);
        let places = in_use.filter(|at| at % 4096 < 64 || at % 97 == 0);
        let mut discarded = 0;
        for place in places {
            let mut damaged = sound.clone();
            damaged[place] ^= 0x11;
            fs::write(&shelf.path, damaged).unwrap();
            assert!(shelf.read("", at()).iter().all(|(it, json)| truth.get(it) == Some(json)));
            discarded += usize::from(!shelf.path.exists());
        }
        assert!(discarded > 100, "{discarded}");
        fs::write(&shelf.path, &sound[..sound.len() / 2]).unwrap();
        assert_eq!(filled(&folder).read("", at()), truth);
    }
}
