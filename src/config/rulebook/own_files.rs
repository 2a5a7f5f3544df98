//! The files that no call may reach, under any policy and mode.

use std::path::{Path, PathBuf};

use guard::resolve::real_path;
use policy::Pattern;
use policy::sandbox::Access;
use policy::syntax::Fault;
use policy::text::quoted;

use crate::config::settings::{IGNORE_ALL, Settings};
use crate::config::tokens;

pub(super) struct OwnFiles<'a> {
    settings: &'a Settings,
    /// All but the project folder.
    files: Vec<PathBuf>,
}

/// Denied patterns, and their exceptions.
type Denial = (Vec<Pattern>, Vec<Pattern>);

impl<'a> OwnFiles<'a> {
    pub(super) fn of<'b>(settings: &'a Settings, policies: impl Iterator<Item = &'b Path>) -> Self {
        let fixed = [&settings.home, &settings.cache, &settings.config_dir, &settings.config_file];
        let console = settings.http.oidc.as_ref().and_then(|oidc| oidc.console.as_ref());
        let chosen = [
            settings.http.tls_key.clone(),
            tokens::key_file(settings),
            console.and_then(|client| client.secret_file.clone()),
            settings.reporting.checkpoint_key.clone(),
            settings.reporting.checkpoint_dir.clone(),
            settings.fleet.as_ref().and_then(|fleet| fleet.folder()).cloned(),
        ];
        let chosen = chosen.into_iter().flatten();
        let files = fixed.into_iter().cloned().chain(chosen).chain(policies.map(Path::to_owned));
        Self { settings, files: files.collect() }
    }

    pub(super) fn patterns(&self) -> Vec<Denial> {
        let settings = self.settings;
        let open = [settings.upload_dir.clone(), settings.outputs_dir()];
        let open = exactly(open.iter().chain(&settings.team_files()));
        let (mut always, mut contents) = (exactly(&self.files), Vec::new());
        let common = settings.team.as_ref().map(|team| &*team.common);
        for (stored, beside) in common.into_iter().chain([settings]).map(project) {
            always.extend(stored);
            contents.extend(beside);
        }
        let fence = settings.fence();
        always.extend(fence.closed_prefixes.iter().copied().map(Pattern::prefixed));
        // The callers without a team may have their uploads in a folder that holds the teams.
        let of_team = if common.is_some() { open.clone() } else { Vec::new() };
        vec![(always, Vec::new()), (contents, open), (exactly(&fence.closed), of_team)]
    }

    /// The only folders in which a team may write or remove a file.
    pub(super) fn writable(&self) -> Option<Vec<Pattern>> {
        Some(exactly([&self.settings.team_files()?, &self.settings.upload_dir]))
    }

    /// A sandbox can only grant whole folders, so none of them may hold the guard's own files.
    pub(super) fn keep_out_of(&self, granted: &Access) -> Result<(), Fault> {
        let (programs, fence) = (self.settings.program_folders(), self.settings.fence());
        let is_teams_own =
            |folder: &Path| fence.own.iter().any(|own| folder.starts_with(&own.files));
        for folder in granted.read.iter().chain(&granted.write).filter(|it| !is_teams_own(it)) {
            let own = self.files.iter().chain(&programs).chain(&fence.closed);
            let mut own = own.map(|file| real_path(file));
            if let Some(own) = own.find(|own| own.starts_with(folder) || folder.starts_with(own)) {
                let (folder, own) =
                    (quoted(folder.to_string_lossy()), quoted(own.to_string_lossy()));
                let fault = Fault::new(format!("the [sandbox] folder {folder} would expose {own}"));
                return Err(fault.help("name a folder that holds none of the guard's own files"));
            }
        }
        Ok(())
    }
}

fn exactly<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<Pattern> {
    paths.into_iter().map(|path| Pattern::exactly(path)).collect()
}

/// The project's own files, and what else in its folder is the guard's.
fn project(settings: &Settings) -> (Vec<Pattern>, Vec<Pattern>) {
    let Settings { project_location: project, project_name: name, .. } = settings;
    let stored = ["gpr", "rep", "lock", "lock~", "history", "code"]
        .map(|suffix| project.join(format!("{name}.{suffix}")));
    let (mut stored, name) = (exactly(&stored), globset::escape(name));
    stored.extend(
        [format!("{name}.*.json"), format!(".{name}.*")].map(|g| Pattern::below(project, &g)),
    );

    // The folder may just as well hold the workspace, or be a `projects` of the user's own.
    let mut workspace = settings.workspace.iter();
    let is_ours = !has_users_own_folder(settings)
        && !workspace.any(|workspace| real_path(workspace).starts_with(real_path(project)));
    let mut beside = vec![Pattern::exactly(&project.join("cache"))];
    let names: &[_] = if is_ours { &["*"] } else { &["*.gpr", "*.rep", "*.history", "*.code"] };
    beside.extend(names.iter().map(|name| Pattern::below(project, name)));
    (stored, beside)
}

/// Whether the project is in a `./projects` that was there before the guard.
fn has_users_own_folder(settings: &Settings) -> bool {
    let folder = &settings.project_location;
    let ignored = || std::fs::read(folder.join(".gitignore")).unwrap_or_default();
    settings.has_default_project_location() && folder.is_dir() && ignored() != IGNORE_ALL
}
