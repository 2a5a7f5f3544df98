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
        ];
        let chosen = chosen.into_iter().flatten();
        let files = fixed.into_iter().cloned().chain(chosen).chain(policies.map(Path::to_owned));
        Self { settings, files: files.collect() }
    }

    /// Lists of denied patterns, each with its exceptions.
    pub(super) fn patterns(&self) -> Vec<(Vec<Pattern>, Vec<Pattern>)> {
        let Settings { project_location: project, project_name: name, .. } = self.settings;
        let stored = ["gpr", "rep", "lock", "lock~", "history", "code"]
            .map(|suffix| project.join(format!("{name}.{suffix}")));
        let mut always: Vec<_> =
            self.files.iter().chain(&stored).map(|f| Pattern::exactly(f)).collect();
        let name = globset::escape(name);
        always.extend(
            [format!("{name}.*.json"), format!(".{name}.*")].map(|g| Pattern::below(project, &g)),
        );

        // The folder may just as well hold the workspace, or be a `projects` of the user's own.
        let mut workspace = self.settings.workspace.iter();
        let is_ours = !self.has_users_own_folder()
            && !workspace.any(|workspace| real_path(workspace).starts_with(real_path(project)));
        let mut contents = vec![Pattern::exactly(&project.join("cache"))];
        let names: &[_] = if is_ours { &["*"] } else { &["*.gpr", "*.rep", "*.history", "*.code"] };
        contents.extend(names.iter().map(|name| Pattern::below(project, name)));
        let shared =
            [&self.settings.upload_dir, &project.join("outputs")].map(|f| Pattern::exactly(f));
        vec![(always, Vec::new()), (contents, shared.into())]
    }

    /// Whether the project is in a `./projects` that was there before the guard.
    fn has_users_own_folder(&self) -> bool {
        let folder = &self.settings.project_location;
        let ignored = || std::fs::read(folder.join(".gitignore")).unwrap_or_default();
        self.settings.has_default_project_location() && folder.is_dir() && ignored() != IGNORE_ALL
    }

    /// A sandbox can only grant whole folders, so none of them may hold the guard's own files.
    pub(super) fn keep_out_of(&self, granted: &Access) -> Result<(), Fault> {
        let Settings { project_location, project_name, .. } = self.settings;
        let programs = ["rep", "history", "code"]
            .map(|suffix| project_location.join(format!("{project_name}.{suffix}")));
        for folder in granted.read.iter().chain(&granted.write) {
            let mut own = self.files.iter().chain(&programs).map(|file| real_path(file));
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
