//! What a server's processes hold in memory, from Linux's `/proc`.

use std::fs;
use std::path::Path;

/// The resident megabytes of every process that has `root` in its environment, and of their
/// descendants. That also finds an owner that has left its parent.
pub fn resident_megabytes(root: &Path) -> f64 {
    let field = |id: u32, name: &str| -> Option<u32> {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        status
            .lines()
            .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
    };
    let is_marked = |id: u32| {
        let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        String::from_utf8_lossy(&environment).contains(root.to_str().unwrap())
    };
    let is_ours =
        |&id: &u32| std::iter::successors(Some(id), |&id| field(id, "PPid:")).any(is_marked);
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    f64::from(ids.filter(is_ours).filter_map(|id| field(id, "VmRSS:")).sum::<u32>()) / 1024.0
}
