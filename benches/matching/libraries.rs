//! The C libraries, fetched as crates and built as programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Library {
    pub name: &'static str,
    /// The crate that holds its source.
    package: &'static str,
    /// For two releases in a row: the crate's version, and the folder in it.
    releases: [(&'static str, &'static str); 2],
    /// Parts of the names of files that others include, or that are programs.
    left_out: &'static [&'static str],
    flags: &'static [&'static str],
    /// Of both releases, and then any other for the newer one.
    levels: &'static [&'static str],
}

/// The matcher's weights were fitted on the first two.
pub const LIBRARIES: [Library; 6] = [
    Library {
        name: "zlib",
        package: "libz-sys",
        releases: [("1.1.14", "src/zlib"), ("1.1.15", "src/zlib")],
        left_out: &[],
        flags: &["-DHAVE_UNISTD_H"],
        levels: &["-O2", "-Os"],
    },
    Library {
        name: "lua",
        package: "lua-src",
        releases: [("546.0.2", "lua-5.4.6"), ("547.0.0", "lua-5.4.7")],
        left_out: &[],
        flags: &[],
        levels: &["-O2", "-Os"],
    },
    Library {
        name: "lz4",
        package: "lz4-sys",
        releases: [("1.9.4", "liblz4/lib"), ("1.11.1", "liblz4/lib")],
        left_out: &[],
        flags: &[],
        levels: &["-O2", "-Os"],
    },
    Library {
        name: "libdeflate",
        package: "libdeflate-sys",
        releases: [("1.19.0", "libdeflate/lib"), ("1.20.0", "libdeflate/lib")],
        left_out: &[],
        flags: &["x86/cpu_features.c"],
        levels: &["-O2", "-Os"],
    },
    Library {
        name: "oniguruma",
        package: "onig_sys",
        releases: [("69.7.1", "oniguruma/src"), ("69.8.0", "oniguruma/src")],
        left_out: &["_data", "mktable", "regpos"],
        flags: &["-DSIZEOF_INT=4", "-DSIZEOF_LONG=8", "-DSIZEOF_VOIDP=8", "-DHAVE_STDINT_H"],
        levels: &["-O2", "-Os"],
    },
    Library {
        name: "sqlite",
        package: "libsqlite3-sys",
        releases: [("0.27.0", "sqlite3"), ("0.28.0", "sqlite3")],
        left_out: &["wasm"],
        flags: &["-DSQLITE_ENABLE_FTS4", "-DSQLITE_ENABLE_FTS5", "-DSQLITE_ENABLE_RTREE"],
        levels: &["-O1"],
    },
];

/// A stripped program. The same with symbols lies beside it.
pub struct Build {
    pub name: String,
    pub stripped: PathBuf,
    pub with_symbols: PathBuf,
}

impl Library {
    /// The newer release, and the builds to match with it, each with what sets it apart.
    pub fn builds(&self, folder: &Path) -> (Build, Vec<(&'static str, Build)>) {
        let ([older, newer], (usual, others)) = (self.releases, self.levels.split_first().unwrap());
        let mut builds = vec![("release", self.build(folder, older, &[usual]))];
        builds.extend(others.iter().map(|level| (*level, self.build(folder, newer, &[level]))));
        (self.build(folder, newer, &[usual]), builds)
    }

    /// The newer release as a shared library, and linked into a program together with libc.
    pub fn shared_and_static(&self, folder: &Path) -> [Build; 2] {
        let build = |flags: &[&str]| self.build(folder, self.releases[1], flags);
        [build(&["-O2", "-g", "-fPIC", "-shared"]), build(&["-O2", "-static-pie"])]
    }

    fn build(&self, folder: &Path, (version, within): (&str, &str), flags: &[&str]) -> Build {
        let name = format!("{}-{version}{}", self.name, flags.concat());
        let (stripped, with_symbols) = (folder.join(&name), folder.join(format!("{name}.symbols")));
        if !stripped.exists() {
            let source = self.fetch(folder, version).join(within);
            let files = fs::read_dir(&source).unwrap().map(|it| it.unwrap().file_name());
            let mut files = Vec::from_iter(files.map(|name| name.into_string().unwrap()));
            files.retain(|it| it.ends_with(".c") && !self.left_out.iter().any(|x| it.contains(x)));
            files.sort();
            fs::write(folder.join("main.c"), "int main(void) { return 0; }\n").unwrap();
            fs::write(folder.join("config.h"), "").unwrap();
            let mut gcc = Command::new("gcc");
            gcc.current_dir(source).args(["-w", "-fPIE", "-pie"]).args(flags).arg("-I").arg(folder);
            gcc.arg(folder.join("main.c")).args(files).args(self.flags);
            output(gcc.args(["-lm", "-o"]).arg(&with_symbols));
            output(Command::new("strip").arg("-o").arg(&stripped).arg(&with_symbols));
        }
        Build { name, stripped, with_symbols }
    }

    /// Where cargo has unpacked the crate.
    fn fetch(&self, folder: &Path, version: &str) -> PathBuf {
        let manifest = format!(
            "package = {{ name = 'fetch', edition = '2024' }}\nlib.path = 'none.rs'\n[workspace]\n\
             [dependencies]\n{} = {{ version = '={version}', default-features = false }}\n",
            self.package
        );
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        let metadata = output(cargo.args(["metadata", "--format-version=1"]).current_dir(folder));
        let metadata: Value = serde_json::from_str(&metadata).unwrap();
        let mut packages = metadata["packages"].as_array().unwrap().iter();
        let package = packages.find(|package| package["name"] == self.package).unwrap();
        Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap().to_owned()
    }
}

pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
