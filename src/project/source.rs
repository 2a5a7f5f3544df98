//! A file that is to be imported.

use std::fs::File;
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
            let (input, copy) = (self.open(&cx)?.0, tempfile::tempfile());
            let mut copy = copy.map_err(|error| CallError::failed("list the members", error))?;
            input.copy_to(&mut copy)?;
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

    /// Copies the file and its debug files into `folder`.
    pub(super) fn stage(self, cx: &Context, folder: Held) -> Result<Staged, CallError> {
        let copy = |input: &Input, name: &Path| {
            let file = File::create_new(folder.path().join(name));
            let mut file = file.map_err(|error| CallError::failed("stage the file", error))?;
            input.copy_to(&mut file).map(|()| file)
        };
        let (input, path) = self.open(cx)?;
        let path = input.member.last().map_or(path, Path::new);
        let mut name = naming::program_name(path, cx.settings().chat_uploads_dir.as_deref())
            .replace(|c: char| !c.is_ascii(), "_");
        if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gzf")) {
            name += ".gzf";
        }
        let listing = Listing::of(&copy(input, name.as_ref())?, &input.member, "").transpose();
        for neighbour in &input.neighbours {
            if let Some(own_name) = neighbour.path.file_name().filter(|own| **own != *name) {
                copy(neighbour, own_name.as_ref())?;
            }
        }
        let folder = folder.lend()?;
        Ok(Staged { path: folder.path().join(name), listing, _folder: folder })
    }
}

/// A copy that a JVM can read.
pub(super) struct Staged {
    pub(super) path: PathBuf,
    /// Of a container.
    listing: Option<Result<Listing, CallError>>,
    _folder: Lent,
}

impl Staged {
    /// Some versions of Ghidra load some containers. Either way the caller learns of the members.
    pub(super) fn with_members<T>(
        self,
        import: Result<Answer<T>, CallError>,
    ) -> Result<Answer<T>, CallError> {
        match (import, self.listing) {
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
