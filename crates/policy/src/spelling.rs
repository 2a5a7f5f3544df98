//! The ways in which some file system would read a path as another.

use unicode_normalization::UnicodeNormalization;

use crate::text::is_hidden;

/// `text` in one case and one Unicode form, without the characters that macOS ignores in names.
pub(super) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Lower case alone would keep `ß` and `ς` apart from `ss` and `σ`.
    let cased = text.nfkd().filter(|&c| !is_hidden(c)).flat_map(char::to_lowercase);
    cased.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfkc().collect()
}

/// An absolute path without `.`, `..` and repeated or trailing slashes, going by its text alone.
pub fn normalize(path: &str) -> String {
    join(path.split('/'))
}

fn join<'a>(components: impl Iterator<Item = &'a str>) -> String {
    let mut kept = Vec::new();
    for component in components {
        match component {
            "" | "." => {}
            ".." => _ = kept.pop(),
            name => kept.push(name),
        }
    }
    format!("/{}", kept.join("/"))
}

/// The spellings of absolute `paths`: each as Unix reads it and as Windows does, folded.
pub fn spellings<'a>(paths: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut all = Vec::new();
    for path in paths {
        let folded = fold(path);
        let windows = join(folded.split(['/', '\\']).map(without_ntfs_suffix));
        for spelling in [fold(&normalize(path)), windows] {
            if !all.contains(&spelling) {
                all.push(spelling);
            }
        }
    }
    all
}

/// NTFS opens `.env` for `.env.`, `.env ` and `.env::$DATA`.
fn without_ntfs_suffix(component: &str) -> &str {
    if matches!(component, "." | "..") {
        return component;
    }
    let file = component.split_once(':').map_or(component, |(file, _stream)| file);
    file.trim_end_matches(['.', ' '])
}
