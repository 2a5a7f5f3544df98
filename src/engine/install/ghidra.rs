//! A copy of Ghidra on this machine.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use zip::ZipArchive;

use super::probe::{below, numbers, property};

const OLDEST_SUPPORTED: Version = Version::new(10, 3, 0);
const PROPERTIES: &str = "Ghidra/application.properties";
const DECOMPILER: &str = "Ghidra/Features/Decompiler";
/// Where the jar keeps what is not a class.
const JAR_ROOT: &str = "_Root";

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Ghidra {
    pub path: PathBuf,
    pub layout: Layout,
    pub version: Version,
    /// The major versions of Java that it runs on.
    pub(super) java: RangeInclusive<u32>,
    native_decompiler: bool,
    /// What its folder of settings is called, such as `ghidra_12.1.3_PUBLIC`.
    pub full_name: String,
    /// The folder of the extensions that the user has installed from Ghidra's window.
    pub extensions: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Layout {
    /// All of Ghidra in one file.
    Jar,
    /// An unpacked release.
    Folder,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    fn parse(text: &str) -> Option<Self> {
        let mut parts = numbers(text);
        Some(Self::new(parts.next()?, parts.next()?, parts.next().unwrap_or(0)))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { major, minor, patch: 0 } => write!(f, "{major}.{minor}"),
            Self { major, minor, patch } => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}

impl Ghidra {
    /// Reads a release's folder or a jar. The error says why `path` is neither, calling it "it".
    pub(super) fn open(path: &Path) -> Result<Self, String> {
        let path = path.canonicalize().map_err(|error| format!("it cannot be read: {error}"))?;
        if path.is_dir() { Self::open_folder(path) } else { Self::open_jar(path) }
    }

    fn open_folder(path: PathBuf) -> Result<Self, String> {
        let properties = fs::read(path.join(PROPERTIES))
            .map_err(|error| format!("its `{PROPERTIES}` cannot be read: {error}"))?;
        if below(&path, "Ghidra/Framework/Utility/lib/*").is_empty() {
            return Err("it holds no built jars, as if it were Ghidra's source code".into());
        }
        let native = decompiler_files().any(|file| path.join(file).is_file());
        Self::described_by(&properties, path, Layout::Folder, native)
    }

    fn open_jar(path: PathBuf) -> Result<Self, String> {
        let not_ghidra = || "it is neither an unpacked release nor Ghidra as one jar".to_owned();
        // Opening a FIFO would wait for ever.
        if !path.is_file() {
            return Err(not_ghidra());
        }
        let mut jar = Jar::open(&path).map_err(|_| not_ghidra())?;
        let properties = jar.read(&format!("{JAR_ROOT}/{PROPERTIES}")).map_err(|_| not_ghidra())?;
        let native = decompiler_files().any(|file| jar.has(&format!("{JAR_ROOT}/{file}")));
        Self::described_by(&properties, path, Layout::Jar, native)
    }

    fn described_by(
        properties: &[u8],
        path: PathBuf,
        layout: Layout,
        native_decompiler: bool,
    ) -> Result<Self, String> {
        let properties = String::from_utf8_lossy(properties);
        let number = |key| property(&properties, key).and_then(|value| numbers(value).next());
        let version = property(&properties, "application.version").and_then(Version::parse);
        let version = version.ok_or(format!("its `{PROPERTIES}` states no version"))?;
        if version < OLDEST_SUPPORTED {
            return Err(format!(
                "it is Ghidra {version}, and {OLDEST_SUPPORTED} or newer is needed"
            ));
        }
        let oldest = number("application.java.min").unwrap_or(17);
        let java = oldest..=number("application.java.max").unwrap_or(u32::MAX);
        let [stated, release] = ["application.version", "application.release.name"]
            .map(|key| property(&properties, key).unwrap_or_default());
        let full_name = format!("ghidra_{stated}_{}", release.to_uppercase());
        Ok(Self { path, layout, version, java, native_decompiler, full_name, extensions: None })
    }

    /// Everything that a JVM needs on its class path to run this Ghidra.
    pub fn class_path(&self) -> Vec<PathBuf> {
        if self.layout == Layout::Jar {
            return vec![self.path.clone()];
        }
        // Patches come first, as they do under Ghidra's own launcher.
        // Then the one jar that an earlier jar's manifest names: a JVM would list it twice, and so
        // find that the class archive is for another class path.
        let files = [
            "Ghidra/patch/*",
            "Ghidra/Framework/Graph/lib/jung-api-*",
            "Ghidra/Framework/*/lib/*",
            "Ghidra/*/*/lib/*",
        ];
        let mut jars = Vec::new();
        let own = files.iter().flat_map(|pattern| below(&self.path, pattern));
        for file in own.chain(self.in_extensions("lib/*")) {
            if file.extension().is_some_and(|end| end == "jar") && !jars.contains(&file) {
                jars.push(file);
            }
        }
        jars
    }

    /// What `pattern` finds in each of the user's extensions. One that was removed has no manifest.
    pub(super) fn in_extensions(&self, pattern: &str) -> Vec<PathBuf> {
        let manifests = self.extensions.iter().flat_map(|all| below(all, "*/Module.manifest"));
        manifests.flat_map(|manifest| below(&manifest.with_file_name(""), pattern)).collect()
    }

    /// Whether it has the decompiler's program for this system.
    pub fn has_native_decompiler(&self) -> bool {
        self.native_decompiler
    }

    /// Before Ghidra 12, scripts load on Java 21 but not on 25; those between are not relied on.
    pub fn runs_scripts_on(&self, java: u32) -> bool {
        self.version.major >= 12 || java <= 21
    }

    /// The source of the script with this file name among Ghidra's own.
    pub fn bundled_script(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        if Path::new(name).file_name().is_none_or(|bare| bare != name) {
            return Ok(None);
        }
        match self.layout {
            Layout::Folder => {
                let mut folders = below(&self.path, "Ghidra/*/*/ghidra_scripts");
                folders.extend(self.in_extensions("ghidra_scripts"));
                let mut scripts = folders.iter().map(|folder| folder.join(name));
                scripts.find(|script| script.is_file()).map(fs::read).transpose()
            }
            Layout::Jar => {
                let mut jar = Jar::open(&self.path)?;
                let entry = jar.name_ending(&format!("/ghidra_scripts/{name}"));
                entry.map(|entry| jar.read(&entry)).transpose()
            }
        }
    }
}

/// Where Ghidra looks for the decompiler on this system, as shipped or as built by the user.
fn decompiler_files() -> impl Iterator<Item = String> {
    let platforms: &[&str] = match (env::consts::OS, env::consts::ARCH) {
        ("linux", "x86_64") => &["linux_x86_64"],
        ("linux", "aarch64") => &["linux_arm_64"],
        ("macos", "x86_64") => &["mac_x86_64"],
        ("macos", "aarch64") => &["mac_arm_64", "mac_x86_64"],
        ("freebsd", "x86_64") => &["freebsd_x86_64"],
        ("freebsd", "aarch64") => &["freebsd_arm_64"],
        _ => &[],
    };
    platforms.iter().flat_map(|platform| {
        ["os", "build/os"].map(|folder| format!("{DECOMPILER}/{folder}/{platform}/decompile"))
    })
}

struct Jar(ZipArchive<BufReader<File>>);

impl Jar {
    /// No text file of Ghidra's comes near it.
    const MOST_ENTRY_BYTES: u64 = 16 << 20;

    fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(ZipArchive::new(BufReader::new(File::open(path)?))?))
    }

    fn has(&self, name: &str) -> bool {
        self.0.index_for_name(name).is_some()
    }

    fn name_ending(&self, end: &str) -> Option<String> {
        self.0.file_names().flatten().find(|name| name.ends_with(end)).map(String::from)
    }

    fn read(&mut self, name: &str) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.0.by_name(name)?.take(Self::MOST_ENTRY_BYTES).read_to_end(&mut content)?;
        Ok(content)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_with(files: &[&str]) -> (tempfile::TempDir, Ghidra) {
        let folder = tempfile::tempdir().unwrap();
        for file in [PROPERTIES, "Ghidra/Framework/Utility/lib/Utility.jar"].iter().chain(files) {
            let path = folder.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "application.version=12.1.3\r\n").unwrap();
        }
        let ghidra = Ghidra::open(folder.path()).unwrap();
        (folder, ghidra)
    }

    #[test]
    fn versions_are_read_and_ordered_as_numbers() {
        assert_eq!(Version::parse("12.1-BETA"), Some(Version::new(12, 1, 0)));
        assert!(Version::parse("10.10") > Version::parse("10.3.3"));
        assert_eq!(Version::parse("next"), None);
    }

    #[test]
    fn the_class_path_has_each_jar_once_and_patches_first() {
        let (_folder, ghidra) = folder_with(&[
            "Ghidra/Features/Base/lib/Base.jar",
            "Ghidra/Features/Base/lib/Base-src.zip",
            "Ghidra/patch/fix.jar",
        ]);
        let jars = ghidra.class_path();
        let names: Vec<_> = jars.iter().map(|jar| jar.file_name().unwrap()).collect();
        assert_eq!(names, ["fix.jar", "Utility.jar", "Base.jar"]);
    }

    #[test]
    fn only_a_bare_name_finds_a_bundled_script() {
        let (_folder, ghidra) = folder_with(&["Ghidra/Features/Base/ghidra_scripts/Hello.java"]);
        assert!(ghidra.bundled_script("Hello.java").unwrap().is_some());
        let absolute = ghidra.path.join(PROPERTIES);
        for name in ["../../../application.properties", absolute.to_str().unwrap(), "..", "H*", ""]
        {
            assert_eq!(ghidra.bundled_script(name).unwrap(), None, "{name}");
        }
    }
}
