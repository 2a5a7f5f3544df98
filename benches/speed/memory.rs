//! What a server's processes hold in memory, from Linux's `/proc`.

use std::fs;
use std::path::Path;

use crate::support::process::status;

/// The resident megabytes of every process that has `root` in its environment, and of their
/// descendants. That also finds an owner that has left its parent.
pub fn resident_megabytes(root: &Path) -> f64 {
    let is_marked = |id: u32| {
        let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        String::from_utf8_lossy(&environment).contains(root.to_str().unwrap())
    };
    let parent = |&id: &u32| status(id, "PPid").map(|parent| parent as u32);
    let is_ours = |&id: &u32| std::iter::successors(Some(id), parent).any(is_marked);
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter(is_ours).filter_map(|id| status(id, "VmRSS")).sum::<u64>() as f64 / 1024.0
}
