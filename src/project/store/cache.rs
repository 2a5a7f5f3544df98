//! Answers that are asked for again, within a bound on memory.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use super::{Turn, Turns};
use crate::engine::Answer;

/// Counted in bytes of the JSON that the answers arrived as.
const CAPACITY: usize = 192 << 20;
const BYTES_PER_ENTRY: usize = 256;

/// A question about one state of one program. Make it before asking Ghidra: if the program changes
/// in between, the answer is not kept.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Key {
    program: String,
    generation: u64,
    question: String,
}

pub struct Cache {
    capacity: usize,
    contents: Mutex<Contents>,
    askers: Turns<Key>,
}

struct Contents {
    answers: LruCache<Key, Kept>,
    generations: HashMap<String, u64>,
    bytes: usize,
}

struct Kept {
    answer: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

impl Contents {
    fn generation(&self, program: &str) -> u64 {
        self.generations.get(program).copied().unwrap_or(0)
    }
}

impl Default for Cache {
    fn default() -> Self {
        Self::with_capacity(CAPACITY)
    }
}

impl Cache {
    fn with_capacity(capacity: usize) -> Self {
        let contents =
            Contents { answers: LruCache::unbounded(), generations: HashMap::new(), bytes: 0 };
        Self { capacity, contents: Mutex::new(contents), askers: Turns::default() }
    }

    pub fn key(&self, program: &str, question: impl Into<String>) -> Key {
        let generation = self.contents.lock().generation(program);
        Key { program: program.to_owned(), generation, question: question.into() }
    }

    /// Whoever holds this asks Ghidra, and the others then find the answer here.
    pub async fn turn_to_ask(&self, key: &Key) -> Turn {
        self.askers.take(key.clone()).await
    }

    pub fn get<T: Send + Sync + 'static>(&self, key: &Key) -> Option<Arc<Answer<T>>> {
        Arc::clone(&self.contents.lock().answers.get(key)?.answer).downcast().ok()
    }

    /// The newest answer is kept whatever its size, since its caller holds it in memory anyway.
    pub fn put<T: Send + Sync + 'static>(&self, key: Key, answer: Answer<T>) -> Arc<Answer<T>> {
        let bytes = answer.bytes + key.question.len() + BYTES_PER_ENTRY;
        let answer = Arc::new(answer);
        let mut contents = self.contents.lock();
        if key.generation == contents.generation(&key.program) {
            contents.bytes -= contents.answers.pop(&key).map_or(0, |replaced| replaced.bytes);
            while contents.bytes + bytes > self.capacity
                && let Some((_, oldest)) = contents.answers.pop_lru()
            {
                contents.bytes -= oldest.bytes;
            }
            contents.bytes += bytes;
            contents.answers.put(key, Kept { answer: answer.clone(), bytes });
        }
        answer
    }

    pub fn count(&self) -> usize {
        self.contents.lock().answers.len()
    }

    /// To be called after `program` may have changed, and before anyone is told so.
    pub fn forget(&self, program: &str) {
        let mut contents = self.contents.lock();
        *contents.generations.entry(program.to_owned()).or_default() += 1;
        contents.answers.retain(|key, _| key.program != program);
        contents.bytes = contents.answers.iter().map(|(_, kept)| kept.bytes).sum();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(bytes: usize) -> Answer<()> {
        Answer { value: (), warnings: Vec::new(), bytes }
    }

    #[test]
    fn drops_the_least_recently_used_answer_first() {
        let cache = Cache::with_capacity(25_000);
        let [a, b, c] = ["a", "b", "c"].map(|question| cache.key("p", question));
        cache.put(a.clone(), answer(10_000));
        cache.put(b.clone(), answer(10_000));
        cache.get::<()>(&a).unwrap();
        cache.put(c.clone(), answer(10_000));
        assert_eq!([a, b, c].map(|key| cache.get::<()>(&key).is_some()), [true, false, true]);
    }

    #[test]
    fn an_answer_asked_for_before_a_change_is_not_kept() {
        let cache = Cache::default();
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
            let cache = Cache::default();
            let [a, b] = ["a", "b"].map(|question| cache.key("p", question));
            cache.put(a.clone(), answer(0));
            cache.put(b, answer(bytes - 2 * ("a".len() + BYTES_PER_ENTRY)));
            cache.get::<()>(&a).is_some()
        };
        assert_eq!([192 << 20, (192 << 20) + 1].map(keeps_both), [true, false]);
    }
}
