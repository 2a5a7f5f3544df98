//! Handing tests to libFuzzer. All tests of a target start at once, and each input goes to all of
//! them, so that a test can stay beside its parser however private that is.

#![allow(unsafe_code, reason = "libFuzzer is a C++ library")]

use std::collections::HashSet;
use std::ffi::{CString, c_char, c_int};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::FileExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use std::{env, mem, process, ptr, slice, thread};

/// An input that takes this long, or up to twice as long, is a finding.
const PATIENCE: Duration = Duration::from_secs(10);
/// Tells libFuzzer to keep an input out of the corpus.
const REJECT: c_int = -1;

type Test<'a> = &'a mut (dyn FnMut(&[u8]) + Send);

static TESTS: Mutex<Vec<Test<'static>>> = Mutex::new(Vec::new());
/// The input at hand. When the stack is full, libFuzzer has no room to save it.
static INPUT: LazyLock<File> = LazyLock::new(|| File::create(input_file()).unwrap());
static ROUNDS: AtomicU64 = AtomicU64::new(0);

#[link(name = "fuzzer", kind = "static")]
#[link(name = "stdc++")]
unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *mut *mut c_char,
        callback: extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

/// The last of `FUZZ_TESTS` tests to arrive runs them all, and then ends the process.
pub fn join(folder: &Path, seeds: &[impl AsRef<[u8]>], test: Test<'_>) -> ! {
    for seed in seeds.iter().map(AsRef::as_ref) {
        fs::write(folder.join("corpus").join(name("seed", seed)), seed).unwrap();
    }
    let mut tests = TESTS.lock().unwrap();
    // SAFETY: this function never returns, and a panic in it leaves no one to run the tests.
    tests.push(unsafe { mem::transmute::<Test<'_>, Test<'static>>(test) });
    let is_last = env::var("FUZZ_TESTS").unwrap() == tests.len().to_string();
    drop(tests);
    if is_last {
        keep_panics(folder.join("findings"));
        thread::spawn(abort_when_stuck);
        process::exit(drive(folder));
    }
    loop {
        thread::park();
    }
}

fn drive(folder: &Path) -> c_int {
    // The script has put the target's own words there.
    let mut words = fs::read_to_string(folder.join("words")).unwrap();
    for piece in super::PIECES {
        let escaped: String = piece.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
        words += &format!("\"{escaped}\"\n");
    }
    fs::write(folder.join("words"), words).unwrap();

    let flags = env::var("FUZZ_FLAGS").unwrap();
    let flags = ["fuzz"].into_iter().chain(flags.lines());
    let mut flags: Vec<_> = flags.map(|flag| CString::new(flag).unwrap().into_raw()).collect();
    let mut count = flags.len() as c_int;
    flags.push(ptr::null_mut());
    // SAFETY: these are the arguments of a C `main`, and they outlive the call.
    unsafe { LLVMFuzzerRunDriver(&mut count, &mut flags.as_mut_ptr(), try_input) }
}

extern "C" fn try_input(start: *const u8, length: usize) -> c_int {
    // SAFETY: libFuzzer lends an allocation of that length, even for an empty input.
    let input = unsafe { slice::from_raw_parts(start, length) };
    INPUT.write_all_at(input, 0).and_then(|()| INPUT.set_len(length as u64)).unwrap();
    ROUNDS.fetch_add(1, Ordering::Relaxed);
    let mut outcome = 0;
    for test in TESTS.lock().unwrap().iter_mut() {
        if panic::catch_unwind(AssertUnwindSafe(|| test(input))).is_err() {
            outcome = REJECT;
        }
    }
    outcome
}

/// Keeps the first input for each place that panics, so that one shallow fault hides no other.
fn keep_panics(findings: PathBuf) {
    let (report, places) = (panic::take_hook(), Mutex::new(HashSet::new()));
    panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(ToString::to_string);
        if places.lock().unwrap().insert(place.clone()) {
            let file = findings.join(name("panic", place));
            let input = fs::read(input_file()).unwrap();
            fs::write(&file, &input).unwrap();
            report(panic);
            eprintln!("the input, now in {}, was: b\"{}\"", file.display(), input.escape_ascii());
        }
    }));
}

/// libFuzzer's own timer works only on a main thread. It keeps the input on an abort.
fn abort_when_stuck() {
    loop {
        let before = ROUNDS.load(Ordering::Relaxed);
        thread::sleep(PATIENCE);
        if ROUNDS.load(Ordering::Relaxed) == before {
            eprintln!("an input has taken over {PATIENCE:?}");
            process::abort();
        }
    }
}

fn input_file() -> PathBuf {
    env::temp_dir().join("input")
}

fn name(kind: &str, content: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("{kind}-{:016x}", hasher.finish())
}
