//! A worker's sandboxed JVM, with a project that holds one program at a time.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use guard::call::Work;
use guard::error::{CallError, ErrorKind};
use policy::sandbox::Rules;
use policy::text::quoted;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::watch;

use super::indexing::Index;
use crate::config::settings::Settings;
use crate::engine::{Answer, CRASHED, Held, Jvm, Launcher, Request, Scratch, blocking};
use crate::fleet::{Claim, Fleet, Made, Outage, Term, hash};
use crate::project::analysing::analysis_request;
use crate::project::ops;
use crate::project::parcel::Parcel;
use crate::project::reader::Reader;
use crate::project::remote::{NAMELESS, Summary, is_cut_short, pack_index, terms_of};
use crate::project::store::{IfAbsent, Resident};
use crate::project::tables::ProgramInfo;

/// The detail of an error that came from the import itself.
const OF_THE_IMPORT: &str = "of_the_import";

pub struct Product {
    pub made: Made,
    /// None if the analysis or the index is not whole.
    pub terms: Option<Vec<Term>>,
    /// How long the store took.
    pub in_transit: Duration,
}

/// Whether Ghidra has refused the file or its options, as it would on any worker.
pub fn is_refusal(error: &CallError) -> bool {
    matches!(error.kind, ErrorKind::BadArgument | ErrorKind::GhidraError)
        && error.details.contains_key(OF_THE_IMPORT)
        && !error.details.contains_key(CRASHED)
}

pub struct Desk {
    /// Whose files it has seen.
    team: Option<String>,
    settings: Arc<Settings>,
    resident: Arc<Resident>,
    _folder: Held,
}

impl Desk {
    /// Starts the JVM, so that a worker that cannot do so takes no job.
    pub async fn open(settings: &Settings) -> Result<Self, CallError> {
        let folder = Scratch::new()?.new_folder()?;
        let settings = Arc::new(Settings {
            project_location: folder.path().to_owned(),
            query_timeout: settings.analyze_timeout,
            ..settings.clone()
        });
        let (_, rules) = watch::channel(Rules { required: true, ..Rules::default() });
        let launcher = Launcher::new(Arc::clone(&settings), rules);
        let resident = Resident::new(Arc::clone(&settings), launcher);
        resident.session(IfAbsent::Create).await?;
        Ok(Self { team: None, settings, resident, _folder: folder })
    }

    pub fn ghidra(&self) -> String {
        self.resident.launcher.ghidra_version().unwrap_or_default()
    }

    /// With another JVM, and an empty project.
    pub async fn renew(&mut self) -> Result<(), CallError> {
        self.close().await;
        *self = Self::open(&self.settings).await?;
        Ok(())
    }

    /// Stores the packed program and its index.
    pub async fn analyse(
        &mut self,
        fleet: &Fleet,
        claim: &Claim,
        work: &Work,
    ) -> Result<Product, CallError> {
        // A file may have taken over the JVM, which therefore never sees another team's.
        if self.team.as_ref().is_some_and(|team| *team != claim.job.team) {
            self.renew().await?;
        }
        self.team = Some(claim.job.team.clone());
        let (mut files, fetching) = (Vec::new(), Instant::now());
        for (name, sha256) in &claim.job.files {
            let get = || fleet.objects.get(&claim.key, sha256);
            files.push((name.clone(), Outage::OF_A_JOB.sit_out(work, get).await?));
        }
        let fetched_in = fetching.elapsed();
        let session = self.resident.session(IfAbsent::Create).await?;
        let jvm = session.ghidra.jvm().await?;
        let Answer { value: info, warnings, .. } = self.import(&jvm, files, claim, work).await?;
        session.list_again().await?;
        let reader = Reader::for_call(&session, NAMELESS, work, &self.settings);
        let Index { answers, is_whole, has_all_c } = Index::of(&reader).await?;
        let is_whole = is_whole && !is_cut_short(&warnings);

        let parcel = Parcel::empty(&jvm.scratch)?;
        let pack = json!({"program": NAMELESS, "path": parcel.path()});
        jvm.ask::<IgnoredAny>(analysis_request("pack", pack, work, &self.settings)).await?;
        let summary = Summary {
            hashes: session.entry(NAMELESS).map(|entry| entry.hashes).unwrap_or_default(),
            made_by: self.resident.launcher.engine_identity().await?.to_string(),
            info,
            warnings,
            has_all_c,
        };
        jvm.ask::<IgnoredAny>(Request::housekeeping("delete", json!({"program": NAMELESS})))
            .await?;
        session.cache.clear(NAMELESS).await;

        let (objects, terms) = blocking(move || {
            let index =
                pack_index(&answers).map_err(|error| CallError::failed("pack the index", error))?;
            let program = parcel.open()?;
            let terms = is_whole.then(|| terms_of(&answers).ok()).flatten();
            Ok(([(hash(&program)?, program), (hash(&index)?, index)], terms))
        })
        .await?;
        let storing = Instant::now();
        for (sha256, file) in &objects {
            Outage::OF_A_JOB.sit_out(work, || fleet.objects.put(&claim.key, sha256, file)).await?;
        }
        let [program, index] = objects.map(|(sha256, _)| sha256);
        let made = Made { program, index, summary: json!(summary) };
        Ok(Product { made, terms, in_transit: fetched_in + storing.elapsed() })
    }

    async fn import(
        &self,
        jvm: &Jvm,
        files: Vec<(String, File)>,
        claim: &Claim,
        work: &Work,
    ) -> Result<Answer<ProgramInfo>, CallError> {
        let main = files.first().map(|(name, _)| name.clone()).unwrap_or_default();
        let folder = jvm.scratch.new_folder()?;
        let folder = blocking(move || stage(files, &folder).and_then(|()| folder.lend())).await?;
        let own = json!({"path": folder.path().join(main), "name": NAMELESS, "origin": NAMELESS});
        let args = ops::joined([claim.job.options.clone(), own]);
        let request = analysis_request("import", args, work, &self.settings);
        jvm.ask(request).await.map_err(|error| error.with(OF_THE_IMPORT, true))
    }

    pub async fn close(&self) {
        // It may be in the middle of a job, and holds nothing to save.
        if let Some(jvm) = self.resident.jvm() {
            jvm.kill(CallError::cancelled()).await;
        }
        self.resident.shut_down().await;
    }
}

fn stage(files: Vec<(String, File)>, folder: &Held) -> Result<(), CallError> {
    files.into_iter().try_for_each(|(name, mut content)| {
        let plain = Path::new(&name).file_name().ok_or(io::ErrorKind::InvalidFilename.into());
        let file = plain.and_then(|plain| File::create_new(folder.path().join(plain)));
        let copied = file.and_then(|mut file| io::copy(&mut content, &mut file));
        copied
            .map(drop)
            .map_err(|error| CallError::failed(format!("stage {}", quoted(name)), error))
    })
}
