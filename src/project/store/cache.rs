//! Answers that are asked for again: in memory within a bound, and on their way to each program's
//! [`Shelf`].

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use guard::error::CallError;
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::value::RawValue;

use super::aspect::{Aspect, outlasts};
use super::shelf::{Backlog, Row, Shelf};
use super::{ProjectFolder, Turn, Turns};
use crate::engine::{Answer, blocking};

/// Counted in bytes of the JSON that the answers arrived as.
const CAPACITY: usize = 192 << 20;
const BYTES_PER_ENTRY: usize = 256;
/// Beyond this, the backlogs are written without waiting for a pause.
const MOST_UNWRITTEN_BYTES: usize = 64 << 20;

/// A question about one state of one program. Make it before asking Ghidra: if the program changes
/// in between, the answer is not kept.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Key {
    place: Place,
    generation: u64,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
struct Place {
    program: String,
    question: String,
}

pub struct Cache {
    capacity: usize,
    contents: Mutex<Contents>,
    askers: Turns<Key>,
    folder: ProjectFolder,
    made_by: Arc<str>,
    /// Whoever opens a program's shelf takes its turn here first.
    shelves: Turns<String>,
}

struct Contents {
    answers: LruCache<Place, Kept>,
    programs: HashMap<String, Standing>,
    bytes: usize,
    unwritten_bytes: usize,
}

#[derive(Default)]
struct Standing {
    generation: u64,
    is_frozen: bool,
    /// None until the program's revision is known.
    backlog: Option<Backlog>,
}

impl Standing {
    fn is_as_at(&self, key: &Key) -> bool {
        self.generation == key.generation && !self.is_frozen
    }
}

struct Kept {
    answer: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

/// What is kept about one program, which cannot change while this is held.
pub struct Keeping<'a> {
    contents: &'a mut Contents,
    program: &'a str,
    capacity: usize,
}

impl Keeping<'_> {
    fn place(&self, question: &str) -> Place {
        Place { program: self.program.to_owned(), question: question.to_owned() }
    }

    /// The newest answer is kept whatever its size, since its caller holds it in memory anyway.
    pub fn put<T: Send + Sync + 'static>(&mut self, question: &str, answer: Arc<Answer<T>>) {
        let (place, bytes) =
            (self.place(question), answer.bytes + question.len() + BYTES_PER_ENTRY);
        let contents = &mut *self.contents;
        contents.bytes -= contents.answers.pop(&place).map_or(0, |replaced| replaced.bytes);
        while contents.bytes + bytes > self.capacity
            && let Some((_, oldest)) = contents.answers.pop_lru()
        {
            contents.bytes -= oldest.bytes;
        }
        contents.bytes += bytes;
        contents.answers.put(place, Kept { answer, bytes });
    }

    /// A kept answer that the caller is about to add so many bytes to.
    pub fn grow<T: Send + Sync + 'static>(
        &mut self,
        question: &str,
        bytes: usize,
    ) -> Option<Arc<Answer<T>>> {
        let kept = self.contents.answers.get_mut(&self.place(question))?;
        kept.bytes += bytes;
        self.contents.bytes += bytes;
        Arc::clone(&kept.answer).downcast().ok()
    }

    /// Has an answer of about this size stored, or with None removed.
    pub fn shelve(&mut self, question: &str, row: Option<Row>, bytes: usize) {
        if let Some(backlog) = &mut self.contents.standing(self.program).backlog {
            backlog.rows.insert(question.to_owned(), row);
            self.contents.unwritten_bytes += bytes;
        }
    }
}

impl Contents {
    fn standing(&mut self, program: &str) -> &mut Standing {
        self.programs.entry(program.to_owned()).or_default()
    }

    fn retain(&mut self, program: &str, is_true: impl Fn(&str) -> bool) {
        self.answers.retain(|place, _| place.program != program || is_true(&place.question));
        self.bytes = self.answers.iter().map(|(_, kept)| kept.bytes).sum();
    }
}

impl Cache {
    pub fn new(folder: ProjectFolder, made_by: Arc<str>) -> Self {
        let (answers, programs) = (LruCache::unbounded(), HashMap::new());
        let contents = Mutex::new(Contents { answers, programs, bytes: 0, unwritten_bytes: 0 });
        let (askers, shelves) = Default::default();
        Self { capacity: CAPACITY, contents, askers, folder, made_by, shelves }
    }

    pub fn key(&self, program: &str, question: impl Into<String>) -> Key {
        let generation = self.contents.lock().programs.get(program).map_or(0, |it| it.generation);
        Key { place: Place { program: program.to_owned(), question: question.into() }, generation }
    }

    /// Whoever holds this asks Ghidra, and the others then find the answer here.
    pub async fn turn_to_ask(&self, key: &Key) -> Turn {
        self.askers.take(key.clone()).await
    }

    pub fn get<T: Send + Sync + 'static>(&self, key: &Key) -> Option<Arc<Answer<T>>> {
        Arc::clone(&self.contents.lock().answers.get(&key.place)?.answer).downcast().ok()
    }

    pub fn put<T: Send + Sync + 'static>(&self, key: Key, answer: Answer<T>) -> Arc<Answer<T>> {
        let answer = Arc::new(answer);
        self.if_current(&key, |mut kept| kept.put(&key.place.question, Arc::clone(&answer)));
        answer
    }

    /// Runs `keep` unless the program may have changed since `key` was made.
    pub fn if_current(&self, key: &Key, keep: impl FnOnce(Keeping)) {
        let (contents, program) = (&mut *self.contents.lock(), &key.place.program);
        if contents.standing(program).is_as_at(key) {
            keep(Keeping { contents, program, capacity: self.capacity });
        }
    }

    /// Whether the program is sure to be as it was when `key` was made.
    pub fn is_current(&self, key: &Key) -> bool {
        self.contents.lock().standing(&key.place.program).is_as_at(key)
    }

    pub fn count(&self) -> usize {
        self.contents.lock().answers.len()
    }

    /// To be called before `program` is changed. No new answer is kept until it is thawed.
    pub fn freeze(&self, program: &str) {
        self.contents.lock().standing(program).is_frozen = true;
    }

    pub fn thaw(&self, program: &str) {
        let mut contents = self.contents.lock();
        let standing = contents.standing(program);
        standing.generation += u64::from(std::mem::take(&mut standing.is_frozen));
    }

    /// To be called after `program` may have changed, and before anyone is told so.
    pub fn forget(&self, program: &str) {
        let mut contents = self.contents.lock();
        let standing = contents.standing(program);
        (standing.generation, standing.backlog) = (standing.generation + 1, None);
        contents.retain(program, |_| false);
    }

    /// Drops what does not outlast an edit from one revision to another, and lets `mend` add to the
    /// rest. The program has to be frozen. None if what is kept is not known to be from `before`.
    pub fn follow_edit(
        &self,
        program: &str,
        [before, after]: [&str; 2],
        changed: &BTreeSet<Aspect>,
        mend: impl FnOnce(Keeping),
    ) -> Option<()> {
        let contents = &mut *self.contents.lock();
        let backlog = contents.standing(program).backlog.as_mut();
        backlog
            .filter(|backlog| backlog.revision == before)?
            .follow_edit(after.to_owned(), changed);
        contents.retain(program, |question| outlasts(question, changed));
        mend(Keeping { contents, program, capacity: self.capacity });
        Some(())
    }

    /// The one that the kept answers are true to, if that is known.
    pub fn revision(&self, program: &str) -> Option<String> {
        Some(self.contents.lock().standing(program).backlog.as_ref()?.revision.clone())
    }

    /// Without its revision, nothing is read from a program's shelf or written there.
    pub fn learn_revision(&self, key: &Key, revision: String) {
        self.if_current(key, |Keeping { contents, program, .. }| {
            contents.standing(program).backlog.get_or_insert_with(|| Backlog::at(revision));
        });
    }

    /// What `parse` makes of the stored answers to the questions that start with `prefix`.
    pub async fn shelved<T: Send + 'static>(
        &self,
        program: &str,
        prefix: String,
        parse: impl FnOnce(BTreeMap<String, Vec<u8>>) -> T + Send + 'static,
    ) -> Result<T, CallError> {
        let (turn, shelf) = self.shelf(program).await;
        let backlog =
            self.contents.lock().standing(program).backlog.as_ref().map(|it| it.about(&prefix));
        blocking(move || {
            let answers = backlog.map(|backlog| shelf.read(&prefix, backlog));
            drop(turn);
            Ok(parse(answers.unwrap_or_default()))
        })
        .await
    }

    pub fn is_made_by(&self, engine: &str) -> bool {
        *self.made_by == *engine
    }

    pub async fn is_stocked(&self, program: &str, revision: &str) -> bool {
        let ((turn, shelf), revision) = (self.shelf(program).await, revision.to_owned());
        let look = move || (shelf.is_true_to(&revision), drop(turn)).0;
        tokio::task::spawn_blocking(look).await.unwrap_or(false)
    }

    /// Stores answers that were made elsewhere. A failure only makes a later read slower.
    pub async fn stock(
        &self,
        program: &str,
        revision: String,
        answers: BTreeMap<String, Box<RawValue>>,
    ) {
        let ((turn, shelf), mut backlog) = (self.shelf(program).await, Backlog::at(revision));
        backlog.rows.extend(answers.into_iter().map(|(it, json)| (it, Some(Row::of(json)))));
        let write = move || {
            shelf.write(&backlog);
            drop(turn);
        };
        let _ = tokio::task::spawn_blocking(write).await;
    }

    pub fn has_much_to_write(&self) -> bool {
        self.contents.lock().unwritten_bytes > MOST_UNWRITTEN_BYTES
    }

    /// Brings every shelf up to date. A failure only makes a later read slower.
    pub async fn write_backlogs(&self) {
        let behind: Vec<_> = {
            let contents = &mut *self.contents.lock();
            contents.unwritten_bytes = 0;
            let is_behind = |it: &Standing| it.backlog.as_ref().is_some_and(|it| !it.is_empty());
            let programs = contents.programs.iter().filter(|(_, standing)| is_behind(standing));
            programs.map(|(program, _)| program.clone()).collect()
        };
        for program in behind {
            let (turn, shelf) = self.shelf(&program).await;
            let take = |it: &mut Backlog| std::mem::replace(it, Backlog::at(it.revision.clone()));
            let backlog = self.contents.lock().standing(&program).backlog.as_mut().map(take);
            let write = move || {
                backlog.inspect(|backlog| shelf.write(backlog));
                drop(turn);
            };
            let _ = tokio::task::spawn_blocking(write).await;
        }
    }

    /// Drops all that is kept about `program`, on disk too.
    pub async fn clear(&self, program: &str) {
        let (_turn, shelf) = self.shelf(program).await;
        shelf.discard();
        self.forget(program);
    }

    async fn shelf(&self, program: &str) -> (Turn, Shelf) {
        let path = self.folder.place_for(program, "code").with_extension("redb");
        let shelf = Shelf { path, made_by: Arc::clone(&self.made_by) };
        (self.shelves.take(program.to_owned()).await, shelf)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(bytes: usize) -> Answer<()> {
        Answer { value: (), warnings: Vec::new(), bytes }
    }

    fn cache() -> Cache {
        let root = tempfile::tempdir().unwrap();
        let settings = crate::config::settings::Settings::inside(root.path(), "");
        Cache::new(ProjectFolder::new(&settings), "us".into())
    }

    #[test]
    fn an_answer_that_may_be_from_either_side_of_an_edit_is_not_kept() {
        let cache = cache();
        let key = || cache.key("p", "strings {}");
        let before = key();
        cache.freeze("p");
        let during = key();
        cache.put(during.clone(), answer(1));
        cache.thaw("p");
        [before, during].into_iter().for_each(|key| drop(cache.put(key, answer(1))));
        assert!(cache.get::<()>(&key()).is_none());
        cache.put(key(), answer(1));
        assert!(cache.get::<()>(&key()).is_some());
    }

    #[test]
    fn drops_the_least_recently_used_answer_first() {
        let cache = Cache { capacity: 25_000, ..cache() };
        let [a, b, c] = ["a", "b", "c"].map(|question| cache.key("p", question));
        cache.put(a.clone(), answer(10_000));
        cache.put(b.clone(), answer(10_000));
        cache.get::<()>(&a).unwrap();
        cache.put(c.clone(), answer(10_000));
        assert_eq!([a, b, c].map(|key| cache.get::<()>(&key).is_some()), [true, false, true]);
    }

    #[test]
    fn an_answer_asked_for_before_a_change_is_not_kept() {
        let cache = cache();
        let (early, other) = (cache.key("p", "q"), cache.key("other", "q"));
        cache.put(other.clone(), answer(1));
        cache.forget("p");
        cache.put(early.clone(), answer(1));
        assert!(cache.get::<()>(&early).is_none());
        assert!(cache.get::<()>(&cache.key("p", "q")).is_none());
        assert!(cache.get::<()>(&other).is_some());
    }

    #[test]
    fn holds_up_to_192_mebibytes() {
        let keeps_both = |bytes: usize| {
            let cache = cache();
            let [a, b] = ["a", "b"].map(|question| cache.key("p", question));
            cache.put(a.clone(), answer(0));
            cache.put(b, answer(bytes - 2 * ("a".len() + BYTES_PER_ENTRY)));
            cache.get::<()>(&a).is_some()
        };
        assert_eq!([192 << 20, (192 << 20) + 1].map(keeps_both), [true, false]);
    }
}
