//! What needs small files or many writers. The commands are tested in `tests/suite/audit`.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use guard::audit::chain::segments;
use guard::audit::{Event, Head, Log, chain, head};
use proptest::prelude::*;

use super::*;

fn write(log: &Log, records: usize) {
    let event =
        Event::LoginFailed { peer: "127.0.0.1".into(), team: None, reason: "made up".into() };
    (0..records).for_each(|_| log.record_durably(&event).unwrap());
}

fn rotating(folder: &Path) -> Arc<Log> {
    Log::rotating_at(folder.to_owned(), 1000)
}

fn fault(folder: &Path, kept: &Head) -> Option<String> {
    verify_between(folder, &Head::default(), std::slice::from_ref(kept)).unwrap().fault
}

fn read(reader: &mut Reader) -> Vec<u64> {
    let mut numbers = Vec::new();
    let read = reader.each(|line| {
        numbers.push(line.seq);
        Ok(())
    });
    read.map(|()| numbers).unwrap()
}

#[test]
fn writers_share_one_chain_across_files_while_it_is_read_and_verified() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let (mut follower, mut followed) = (Reader::new(folder), Vec::new());
    std::thread::scope(|scope| {
        let writers = [(); 4].map(|()| scope.spawn(|| write(&rotating(folder), 25)));
        while !writers.iter().all(|writer| writer.is_finished()) {
            followed.extend(read(&mut follower));
            assert_eq!(fault(folder, &Head::default()), None);
        }
    });
    followed.extend(read(&mut follower));
    assert_eq!(followed, Vec::from_iter(1..=100));
    assert_eq!(segments(folder).unwrap().len(), 25);
    assert_eq!(fault(folder, &head(folder).unwrap()), None);
}

#[test]
fn a_missing_file_shows_unless_it_is_known_to_be_archived() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, log) = (folder.path(), rotating(folder.path()));
    write(&log, 4);
    let archived = head(folder).unwrap();
    write(&log, 12);
    let files = segments(folder).unwrap();

    fs::remove_file(&files[0]).unwrap();
    let said = fault(folder, &Head::default()).unwrap();
    assert!(said.contains("record 1 was removed") && said.ends_with(&archived.to_string()));
    assert_eq!(verify_between(folder, &archived, &[]).unwrap().fault, None);

    fs::remove_file(&files[2]).unwrap();
    let said = verify_between(folder, &archived, &[]).unwrap().fault.unwrap();
    assert!(said.contains("record 9 was removed") && !said.contains("archived"), "{said}");
}

#[test]
fn a_running_writer_goes_on_from_its_own_last_record_so_that_a_cut_shows() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, log) = (folder.path(), Log::new(folder.path().to_owned()));
    write(&log, 2);
    let file = segments(folder).unwrap().remove(0);
    let before = fs::read(&file).unwrap();
    write(&log, 2);
    fs::write(&file, before).unwrap();
    write(&log, 1);
    assert!(fault(folder, &Head::default()).unwrap().contains("record 3 was removed"));
}

fn soundness(folder: &Path, archived: &Head, after: u64) -> Result<(), String> {
    let mut reader = Reader::after(folder, after).checking(archived.clone());
    read(&mut reader);
    reader.finish().map_err(|error| error.to_string())
}

#[test]
fn a_log_that_is_lost_under_a_writer_shows_whoever_writes_next() {
    let losses: [fn(&Path); 4] = [
        |folder| fs::remove_dir_all(folder).unwrap(),
        |folder| fs::rename(folder, folder.with_extension("old")).unwrap(),
        |folder| fs::remove_file(folder.join(chain::segment_name(1))).unwrap(),
        |folder| fs::write(folder.join(chain::segment_name(1)), "").unwrap(),
    ];
    for (lose, by_a_newcomer) in losses.iter().flat_map(|lose| [0, 1, 5].map(|n| (lose, n))) {
        let home = tempfile::tempdir().unwrap();
        let folder = &home.path().join("audit");
        let log = Log::new(folder.clone());
        write(&log, 3);
        lose(folder);
        write(&Log::new(folder.clone()), by_a_newcomer);
        write(&log, 2);
        let said = fault(folder, &Head::default()).unwrap();
        assert!(said.contains("under a running guard"), "{said}");
        assert!(soundness(folder, &Head::default(), 0).is_err());

        let advised = said.rsplit(' ').next().unwrap().parse().unwrap();
        assert_eq!(verify_between(folder, &advised, &[]).unwrap().fault, None);
        assert_eq!(soundness(folder, &advised, 0), Ok(()));
    }
}

#[test]
fn archiving_a_lost_lock_and_a_faithful_copy_are_no_loss() {
    let home = tempfile::tempdir().unwrap();
    let folder = &home.path().join("audit");
    let (idle, busy) = (rotating(folder), rotating(folder));
    write(&idle, 4);
    let archived = head(folder).unwrap();
    write(&busy, 2);
    fs::remove_file(folder.join(chain::segment_name(1))).unwrap();
    write(&idle, 1);

    let (newest, copy) = (segments(folder).unwrap().remove(0), home.path().join("copy"));
    fs::copy(&newest, &copy).and_then(|_| fs::rename(&copy, &newest)).unwrap();
    fs::remove_file(folder.join(".lock")).unwrap();
    write(&idle, 1);
    assert_eq!(head(folder).unwrap().seq, 8);
    assert_eq!(soundness(folder, &archived, 0), Ok(()));
    assert_eq!(soundness(folder, &Head::default(), 4), Ok(()));
    assert!(soundness(folder, &Head::default(), 3).is_err());
}

#[test]
fn a_follower_knows_when_another_log_has_taken_the_place_of_its_own() {
    let home = tempfile::tempdir().unwrap();
    let folder = &home.path().join("audit");
    short_log(folder);
    let mut follower = Reader::new(folder);
    read(&mut follower);
    assert!(!follower.is_left_behind().unwrap());
    fs::remove_dir_all(folder).unwrap();
    short_log(folder);
    assert!(follower.is_left_behind().unwrap());
}

#[test]
fn a_reader_starts_after_any_record_of_a_large_file() {
    let folder = tempfile::tempdir().unwrap();
    let (mut last, mut lines) = (Head::default(), Vec::new());
    (0..5000).for_each(|_| last.extend(r#"{"event":"later"}"#, &mut lines));
    fs::write(folder.path().join(chain::segment_name(1)), lines).unwrap();
    for after in [0, 1, 777, 2500, 4999, 5000] {
        let numbers = read(&mut Reader::after(folder.path(), after));
        assert_eq!(numbers, Vec::from_iter(after + 1..=5000));
    }
}

/// Three records, as a file's path and content.
fn short_log(folder: &Path) -> (std::path::PathBuf, Vec<u8>) {
    write(&Log::new(folder.to_owned()), 3);
    let file = segments(folder).unwrap().remove(0);
    (file.clone(), fs::read(file).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn no_changed_byte_goes_unnoticed(at: prop::sample::Index, flip in 1..=255_u8) {
        let folder = tempfile::tempdir().unwrap();
        let (file, mut bytes) = short_log(folder.path());
        let kept = head(folder.path()).unwrap();
        *at.get_mut(&mut bytes) ^= flip;
        fs::write(file, bytes).unwrap();
        prop_assert!(fault(folder.path(), &kept).is_some());
    }

    #[test]
    fn the_chain_goes_on_after_a_crash_at_any_byte(at: prop::sample::Index) {
        let folder = tempfile::tempdir().unwrap();
        let (file, mut bytes) = short_log(folder.path());
        bytes.truncate(at.index(bytes.len()));
        fs::write(&file, &bytes).unwrap();
        write(&Log::new(folder.path().to_owned()), 1);
        prop_assert_eq!(fault(folder.path(), &Head::default()), None);
        prop_assert_eq!(soundness(folder.path(), &Head::default(), 0), Ok(()));
        prop_assert!(fs::read(file).unwrap().starts_with(&bytes));
    }
}

#[test]
fn a_fuzzed_log_is_read_to_its_end_and_never_passes_for_the_original() {
    let folder = tempfile::tempdir().unwrap();
    let (file, sound) = short_log(folder.path());
    let kept = head(folder.path()).unwrap();
    fuzz::mutations(&[&sound], 3000, |bytes| {
        fs::write(&file, bytes).unwrap();
        let _ = Reader::new(folder.path()).each(|line| {
            let _ = line.record().map(|record| Summary::of(&record.event));
            Ok(())
        });
        let passes = verify_between(folder.path(), &Head::default(), std::slice::from_ref(&kept))
            .is_ok_and(|found| found.fault.is_none());
        // More bytes at the end are what a crash leaves, and are reported as that.
        assert!(!passes || bytes.starts_with(sound.trim_ascii_end()));
    });
}
