//! The docs, the help and the man pages say what is true.

mod walks;

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::{World, stderr, stdout};

fn pages() -> Vec<(PathBuf, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(top.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.filter(|page| page.extension().unwrap() == "md").chain([top.join("README.md")]);
    pages.map(|page| (page.clone(), fs::read_to_string(page).unwrap())).collect()
}

/// An example is a policy, unless its first line is a comment that says what else it is.
#[test]
fn every_toml_example_loads() {
    let examples = Regex::new("(?s)```toml\n(.*?)```").unwrap();
    let mut loaded = 0;
    for (page, text) in pages() {
        for example in examples.captures_iter(&text).map(|found| found[1].to_owned()) {
            let world = World::without_ghidra();
            world.write("ws/reports/made-by-a-recipe", "");
            let check: &[&str] = match example.lines().next().unwrap() {
                "# config" => &["policy", "check", "--config", "example.toml"],
                "# profile" => &["proxy", "--profile", "example.toml", "--", "true"],
                "# cases" => &["policy", "test", "example.toml"],
                another_programs if another_programs.starts_with("# ~/") => continue,
                _ => &["policy", "check", "example.toml"],
            };
            let head = if example.contains("version = 1") {
                ""
            } else {
                "version = 1\nextends = 'default'\n"
            };
            world.write("ws/example.toml", format!("{head}{example}").replace("/srv/samples", "."));
            world.write("ws/team.toml", crate::guard::extending_default(""));
            let output = world.run(check);
            let said = stdout(&output) + &stderr(&output);
            let is_sound = output.status.success()
                && (example.starts_with("# profile") || !said.contains("warning:"));
            assert!(is_sound, "{}:\n{example}\n{said}", page.display());
            loaded += 1;
        }
    }
    assert!(loaded > 10);
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let links = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (page, text) in pages() {
        for link in links.captures_iter(&text) {
            let target =
                if link[1].is_empty() { page.clone() } else { page.with_file_name(&link[1]) };
            assert!(target.exists(), "{}: {}", page.display(), &link[0]);
            let Some(wanted) = link.get(2) else { continue };
            let target = fs::read_to_string(target).unwrap();
            let mut headings = target.lines().filter(|line| line.starts_with('#'));
            assert!(
                headings.any(|line| anchor(line) == wanted.as_str()),
                "{}: {}",
                page.display(),
                &link[0]
            );
        }
    }
}

#[test]
fn the_contents_list_every_page() {
    let contents = include_str!("../../../docs/README.md");
    for (page, _) in pages() {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(name == "README.md" || contents.contains(&format!("]({name})")), "{name}");
    }
}

#[test]
fn every_command_has_examples_completions_and_a_man_page() {
    let world = World::without_ghidra();
    let help = stdout(&world.run(&["--help"]));
    assert!(!help.contains('\u{1b}'), "colour in a pipe");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"proxy"), "{help}");

    let completions = stdout(&world.run(&["completions", "fish"]));
    assert!(world.run(&["man", "pages"]).status.success());
    for command in commands.into_iter().filter(|command| *command != "help") {
        assert!(stdout(&world.run(&[command, "--help"])).contains("Example"), "{command}");
        assert!(completions.contains(&format!("-a \"{command}\"")), "{command}");
        assert!(world.workspace.join(format!("pages/ghidra-guard-{command}.1")).is_file());
    }
    assert!(stdout(&world.run(&["man"])).contains(".TH ghidra-guard 1"));
}
