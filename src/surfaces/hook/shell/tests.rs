//! Commands that no one would write. The usual ones are in `tests/suite/guard/hook_commands.rs`.

use std::path::Path;

use guard::error::ErrorKind;
use policy::Places;

use super::word::{escape, is_glob, unescape};
use super::{Disk, read};

fn places(folder: &Path) -> Places {
    Places {
        home: Some(folder.to_owned()),
        working_dir: folder.to_owned(),
        workspace: None,
        upload_folders: Vec::new(),
        fence: Default::default(),
        resolve: Path::to_path_buf,
    }
}

#[test]
fn a_command_that_stands_for_far_more_than_its_length_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (places, long) = (places(folder.path()), "a".repeat(4000));
    for command in [
        format!("cat {}a{}*", "{".repeat(300), "}".repeat(300)),
        format!("cd {long}; cat {}", "a ".repeat(20_000)),
        format!("env -C {long} cat {}", "a ".repeat(20_000)),
        format!("cd {long}; cat {}", format!("{} ", "{a,a}".repeat(10)).repeat(20)),
    ] {
        let refusal = read(&command, &Disk::new(&places)).err().map(|error| error.kind);
        assert_eq!(refusal, Some(ErrorKind::TooLarge), "{command:.20}");
    }
}

#[test]
fn a_fuzzed_shell_command_is_read_or_too_large() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("dir/e.g")).unwrap();
    let places = places(folder.path());
    let seeds = [
        r#"a=x; cd ~ && git -C c commit -m "d $(cat $a)" | tee dir/{e,f}*.g 2>&1 # h"#,
        "cat <<EOF | sh\nrm -rf `echo a`\nEOF\nfor b in c 'd'; do sudo grep -e $b --include=e; done",
        r#"find . -exec sh -c 'eval mv a\ b $"c"' \; ; echo d | xargs rm -r <<< $'e' > f"#,
    ];
    fuzz::texts(&seeds, 2000, |command| {
        assert!(unescape(&escape(command)) == command && !is_glob(&escape(command)));
        // A glob that leaves the folder would search the machine.
        let may_leave = command.replace("dir/", "").contains('/') || command.contains("..");
        if may_leave && command.contains(['*', '?', '[', '{']) {
            return;
        }
        match read(command, &Disk::new(&places)) {
            Ok(reading) => {
                // Text is only ever left out, with a space in its place.
                let rest = reading.without_text.unwrap_or_default();
                let mut kept = rest.iter().take(1).flat_map(|it| it.chars()).filter(|&c| c != ' ');
                let mut written = command.chars();
                assert!(kept.all(|c| written.any(|it| it == c)), "{rest:?}");
            }
            Err(error) => assert_eq!(error.kind, ErrorKind::TooLarge),
        }
    });
}
