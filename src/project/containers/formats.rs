//! Reading each kind of container.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use object::read::archive::ArchiveFile;
use object::read::macho::{FatArch, FatArch32, FatArch64, MachOFatFile};
use object::{ReadCache, macho};
use zip::ZipArchive;

use super::allowance::{Allowance, Metered};

pub(super) const MOST_MEMBERS: usize = 200_000;

pub(super) struct Member {
    pub(super) name: String,
    /// As the container states it.
    pub(super) size: u64,
    /// Its offset in the file, or its number in a zip.
    place: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Format {
    Zip,
    Library,
    Universal { is_64_bit: bool },
}

/// Where the members' bytes are.
pub(super) enum Content<'a> {
    Zipped(ZipArchive<Metered<BufReader<&'a File>, Allowance>>),
    Plain(&'a File),
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Zip => "zip file",
            Self::Library => "`ar` archive",
            Self::Universal { .. } => "universal Mach-O file",
        })
    }
}

impl Format {
    pub(super) fn of(file: &File) -> Option<Self> {
        let mut magic = [0; 8];
        file.read_exact_at(&mut magic, 0).ok()?;
        match &magic {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            b"!<arch>\n" | b"!<thin>\n" | b"<bigaf>\n" => Some(Self::Library),
            // A Java class starts alike, but has a version of 45 or more in place of the count.
            [0xca, 0xfe, 0xba, last @ (0xbe | 0xbf), 0, 0, 0, 0..=44] => {
                Some(Self::Universal { is_64_bit: *last == 0xbf })
            }
            _ => None,
        }
    }

    pub(super) fn read(self, file: &File) -> io::Result<(Vec<Member>, Content<'_>)> {
        let allowance = Allowance::new();
        let plain = |members| (members, Content::Plain(file));
        let read = match self {
            Self::Zip => zip(file, &allowance),
            Self::Library => library(file, &allowance).map(plain),
            Self::Universal { is_64_bit: false } => universal::<FatArch32>(file).map(plain),
            Self::Universal { is_64_bit: true } => universal::<FatArch64>(file).map(plain),
        };
        allowance.check()?;
        allowance.lift();
        read
    }
}

impl Content<'_> {
    pub(super) fn of(&mut self, member: &Member) -> io::Result<Box<dyn Read + '_>> {
        match self {
            Self::Zipped(zip) => {
                let index = member.place as usize;
                if zip.by_index_data(index)?.encrypted() {
                    return Err(io::Error::other("it has a password; unpack it first"));
                }
                Ok(Box::new(zip.by_index(index)?))
            }
            Self::Plain(file) => {
                file.seek(SeekFrom::Start(member.place))?;
                Ok(Box::new(file.take(member.size)))
            }
        }
    }
}

fn zip<'a>(file: &'a File, allowance: &Allowance) -> io::Result<(Vec<Member>, Content<'a>)> {
    let zip = ZipArchive::new(Metered(BufReader::new(file), allowance.clone()))?;
    let mut members = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index)?;
        let name = entry.name()?.into_owned();
        if !name.ends_with('/') {
            members.push(Member { name, size: entry.size(), place: index as u64 });
        }
    }
    Ok((members, Content::Zipped(zip)))
}

fn library(file: &File, allowance: &Allowance) -> io::Result<Vec<Member>> {
    let cache = ReadCache::new(file);
    let archive = ArchiveFile::parse(Metered(&cache, allowance)).map_err(io::Error::other)?;
    if archive.is_thin() {
        return Err(io::Error::other("it is thin, and only names files; import those"));
    }
    let members = archive.members().take(MOST_MEMBERS + 1).map(|member| {
        let member = member.map_err(io::Error::other)?;
        let ((place, size), name) = (member.file_range(), String::from_utf8_lossy(member.name()));
        // Any number of members can point at one long name.
        allowance.spend(name.len() as u64)?;
        Ok(Member { name: name.into_owned(), size, place })
    });
    members.collect()
}

fn universal<Slice: FatArch>(file: &File) -> io::Result<Vec<Member>> {
    let cache = ReadCache::new(file);
    let universal = MachOFatFile::<Slice>::parse(&cache).map_err(io::Error::other)?;
    let member = |slice: &Slice| {
        let (place, size) = slice.file_range();
        Member { name: processor(slice), size, place }
    };
    Ok(universal.arches().iter().map(member).collect())
}

/// As Apple's tools name it.
fn processor(slice: &impl FatArch) -> String {
    let name = match (slice.cputype(), slice.cpusubtype().id()) {
        (macho::CPU_TYPE_X86, _) => "i386",
        (macho::CPU_TYPE_X86_64, macho::CPU_SUBTYPE_X86_64_H) => "x86_64h",
        (macho::CPU_TYPE_X86_64, _) => "x86_64",
        (macho::CPU_TYPE_ARM, macho::CPU_SUBTYPE_ARM_V7) => "armv7",
        (macho::CPU_TYPE_ARM, macho::CPU_SUBTYPE_ARM_V7S) => "armv7s",
        (macho::CPU_TYPE_ARM, macho::CPU_SUBTYPE_ARM_V7K) => "armv7k",
        (macho::CPU_TYPE_ARM, _) => "arm",
        (macho::CPU_TYPE_ARM64, macho::CPU_SUBTYPE_ARM64E) => "arm64e",
        (macho::CPU_TYPE_ARM64, _) => "arm64",
        (macho::CPU_TYPE_ARM64_32, _) => "arm64_32",
        (macho::CPU_TYPE_POWERPC, _) => "ppc",
        (macho::CPU_TYPE_POWERPC64, _) => "ppc64",
        (other, _) => return format!("cpu{}", other.0),
    };
    name.to_owned()
}
