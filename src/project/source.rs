//! A file that is to be imported.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use guard::call::Warning;
use guard::error::{CallError, ErrorKind};
use guard::resolve::{INTO_MEMBER, Input};
use policy::text::quoted;

use super::containers::Listing;
use super::context::Context;
use super::naming;
use crate::engine::{Answer, Held, Lent, blocking};

/// One of the permit's files.
#[derive(Clone, Copy)]
pub enum Source {
    Input(usize),
    Upload,
}

impl Source {
    /// The open file, and the path that it goes by.
    pub fn open(self, cx: &Context) -> Result<(&Input, &Path), CallError> {
        let reach = cx.permit.reach();
        let found = match self {
            Self::Input(index) => reach.inputs.get(index).map(|input| (input, &input.path)),
            Self::Upload => reach
                .upload
                .as_ref()
                .and_then(|upload| Some((upload.content.as_ref()?, &upload.destination))),
        };
        let (input, path) = found.ok_or_else(|| CallError::not_found("binary not found"))?;
        Ok((input, path))
    }

    /// Fails unless the file is the `member` that the call names, and says which there are.
    pub async fn expect_member(self, cx: &Context, member: &str) -> Result<(), CallError> {
        let depth = self.open(cx)?.0.member.len();
        let Some(missing) = member.split(INTO_MEMBER).nth(depth) else { return Ok(()) };
        let (cx, missing) = (cx.clone(), missing.to_owned());
        blocking(move || {
            let input = self.open(&cx)?.0;
            let copy = copy_into(tempfile::tempfile(), input)?;
            Err(match Listing::of(&copy, &input.member, &missing)? {
                Some(listing) => listing.into_error(ErrorKind::NotFound),
                None => CallError::bad_argument(format!(
                    "there is no member {}: only a zip file (such as a jar or an APK), an `ar` \
                     archive or a universal Mach-O file has members",
                    quoted(missing)
                )),
            })
        })
        .await
    }

    /// The file and then its debug files, each with the name that Ghidra is to find it under. `stem`
    /// is in place of the file's own.
    pub(super) fn files<'a>(
        self,
        cx: &'a Context,
        stem: Option<&str>,
    ) -> Result<Vec<(String, &'a Input)>, CallError> {
        let (input, path) = self.open(cx)?;
        let path = input.member.last().map_or(path, Path::new);
        let own = naming::program_name(path, cx.settings().chat_uploads_dir.as_deref());
        let mut name = stem.unwrap_or(&own).replace(|c: char| !c.is_ascii(), "_");
        if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gzf")) {
            name += ".gzf";
        }
        let named = |it: &'a Input| Some((it.path.file_name()?.to_string_lossy().into_owned(), it));
        let beside = input.neighbours.iter().filter_map(named).filter(|(own, _)| *own != name);
        Ok([(name.clone(), input)].into_iter().chain(beside).collect())
    }

    /// Copies them into `folder`.
    pub(super) fn stage(self, cx: &Context, folder: Held) -> Result<Staged, CallError> {
        let copy = |(name, input): &(String, &Input)| {
            copy_into(File::create_new(folder.path().join(name)), input)
        };
        let (files, member) = (self.files(cx, None)?, &self.open(cx)?.0.member);
        let copies = files.iter().map(copy).collect::<Result<Vec<_>, _>>()?;
        let members = copies.first().and_then(|main| Listing::of(main, member, "").transpose());
        let folder = folder.lend()?;
        let path = files.first().map(|(name, _)| folder.path().join(name)).unwrap_or_default();
        Ok(Staged { path, members: Members(members), _folder: folder })
    }

    /// Temporary copies, in the order of [`Self::files`].
    pub(super) fn copies(self, cx: &Context, stem: &str) -> Result<Vec<File>, CallError> {
        let files = self.files(cx, Some(stem))?.into_iter();
        files.map(|(_, input)| copy_into(tempfile::tempfile(), input)).collect()
    }

    pub(super) fn members(self, cx: &Context) -> Result<Members, CallError> {
        let input = self.open(cx)?.0;
        let copy = copy_into(tempfile::tempfile(), input)?;
        Ok(Members(Listing::of(&copy, &input.member, "").transpose()))
    }
}

fn copy_into(file: io::Result<File>, input: &Input) -> Result<File, CallError> {
    let folder = std::env::temp_dir();
    let mut file =
        file.map_err(|error| CallError::failed_on("write to `TMPDIR`", &folder, error))?;
    input.copy_to(&mut file).map(|()| file).map_err(|mut error| {
        if error.kind == ErrorKind::Error {
            error.message +=
                &format!("; the copy goes to `TMPDIR` {}", quoted(folder.to_string_lossy()));
        }
        error
    })
}

/// A copy that a JVM can read.
pub(super) struct Staged {
    pub(super) path: PathBuf,
    pub(super) members: Members,
    _folder: Lent,
}

/// Of a file that is a container.
pub(super) struct Members(Option<Result<Listing, CallError>>);

impl Members {
    /// Some versions of Ghidra load some containers. Either way the caller learns of the members.
    pub(super) fn added_to<T>(
        self,
        import: Result<Answer<T>, CallError>,
    ) -> Result<Answer<T>, CallError> {
        match (import, self.0) {
            (Ok(mut answer), Some(Ok(listing))) => {
                answer.warnings.push(Warning::new("container", listing.into_warning()));
                Ok(answer)
            }
            (Err(error), Some(listing)) if is_about_the_file(&error) => {
                Err(listing?.into_error(ErrorKind::BadArgument))
            }
            (import, _) => import,
        }
    }
}

/// Any other failure is about an argument, or is Ghidra's own.
fn is_about_the_file(error: &CallError) -> bool {
    matches!(error.kind, ErrorKind::BadArgument | ErrorKind::GhidraError)
        && ["loader", "nothing to load"].iter().any(|words| error.message.contains(words))
}
