//! The JDKs of this machine.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

use super::probe::{anywhere, numbers, property};

/// Where package and version managers put JDKs.
const PLACES: [&str; 19] = [
    "/usr/lib/jvm/*",
    "/usr/lib64/jvm/*",
    "/usr/java/*",
    "/opt/java/*",
    "/Library/Java/JavaVirtualMachines/*/Contents/Home",
    "~/Library/Java/JavaVirtualMachines/*/Contents/Home",
    "/opt/homebrew/opt/openjdk*",
    "/usr/local/opt/openjdk*",
    "/home/linuxbrew/.linuxbrew/opt/openjdk*",
    "~/.linuxbrew/opt/openjdk*",
    "~/.sdkman/candidates/java/*",
    "~/.jdks/*",
    "~/.asdf/installs/java/*",
    "~/.local/share/mise/installs/java/*",
    // Flatpak's, from inside a flatpak and from outside.
    "/usr/lib/sdk/openjdk*/jvm/*",
    "~/.local/share/flatpak/app/org.ghidra_sre.Ghidra/current/active/files/jdk",
    "/var/lib/flatpak/app/org.ghidra_sre.Ghidra/current/active/files/jdk",
    "~/.local/share/flatpak/runtime/org.freedesktop.Sdk.Extension.openjdk*/*/*/active/files/jvm/*",
    "/var/lib/flatpak/runtime/org.freedesktop.Sdk.Extension.openjdk*/*/*/active/files/jvm/*",
];

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Jdk {
    pub home: PathBuf,
    pub major: u32,
}

impl Jdk {
    /// The JDK in `folder`, or the one that its `bin/javac` links to. A JRE is not enough: the
    /// engine and scripts are compiled here.
    pub(super) fn open(folder: &Path) -> Option<Self> {
        Self::with_compiler(&folder.join("bin/javac"))
    }

    fn with_compiler(javac: &Path) -> Option<Self> {
        let home = javac.canonicalize().ok()?.ancestors().nth(2)?.to_owned();
        let release = fs::read_to_string(home.join("release")).ok()?;
        // Java 8 calls itself 1.8.
        let major = numbers(property(&release, "JAVA_VERSION")?).find(|&number| number != 1)?;
        Some(Self { home, major }).filter(|jdk| jdk.java().is_file())
    }

    /// Those on `PATH`, then those in the usual places.
    pub(super) fn installed(user_home: Option<&Path>) -> Vec<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        // A relative entry would let the working directory supply the JVM.
        let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
        let on_path = folders.filter_map(|folder| Self::with_compiler(&folder.join("javac")));
        let places = PLACES.iter().flat_map(|pattern| anywhere(pattern, user_home));
        on_path.chain(places.filter_map(|folder| Self::open(&folder))).collect()
    }

    pub fn java(&self) -> PathBuf {
        self.home.join("bin/java")
    }

    pub fn javac(&self) -> PathBuf {
        self.home.join("bin/javac")
    }

    /// What a sandbox must let it read: its home, the libraries that came with it, and the files
    /// and folders that its links lead to. Distributions keep a JDK's configuration in `/etc`.
    pub fn folders(&self) -> Vec<PathBuf> {
        let entries = ["conf", "lib"]
            .into_iter()
            .flat_map(|part| WalkDir::new(self.home.join(part)).follow_links(true).max_depth(5));
        let targets: BTreeSet<_> =
            entries.flatten().filter_map(|entry| entry.path().canonicalize().ok()).collect();
        let mut readable = vec![self.home.clone()];
        for target in self.libraries().into_iter().chain(targets) {
            if !readable.iter().any(|folder| target.starts_with(folder)) {
                readable.push(target);
            }
        }
        readable
    }

    /// Conda, Homebrew, Nix and Guix link a JDK against their own libraries, not the system's.
    fn libraries(&self) -> Option<PathBuf> {
        self.home.ancestors().find_map(|folder| {
            let is_store = ["Cellar", "nix/store", "gnu/store"].map(|end| folder.ends_with(end));
            let conda = folder.join("conda-meta").is_dir().then(|| folder.join("lib"));
            is_store.contains(&true).then(|| folder.to_owned()).or(conda)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_sandbox_is_told_of_link_targets_but_not_of_their_neighbours() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in ["jdk/lib/modules", "etc/java/net.properties", "etc/jvm.cfg", "etc/other"] {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), "").unwrap();
        }
        symlink(root.join("etc/java"), root.join("jdk/conf")).unwrap();
        symlink(root.join("etc/jvm.cfg"), root.join("jdk/lib/jvm.cfg")).unwrap();
        symlink(root.join("gone"), root.join("jdk/lib/src.zip")).unwrap();

        let jdk = Jdk { home: root.join("jdk"), major: 21 };
        assert_eq!(jdk.folders(), ["jdk", "etc/java", "etc/jvm.cfg"].map(|path| root.join(path)));
    }

    #[test]
    fn a_sandbox_is_told_of_the_libraries_of_a_conda_environment() {
        let folder = tempfile::tempdir().unwrap();
        let jdk = Jdk { home: folder.path().join("lib/jvm"), major: 21 };
        assert_eq!(jdk.libraries(), None);
        fs::create_dir(folder.path().join("conda-meta")).unwrap();
        assert!(jdk.folders().contains(&folder.path().join("lib")));
    }
}
