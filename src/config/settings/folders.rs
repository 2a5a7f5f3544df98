//! Where each thing is kept, and which of those places a caller may reach.

use std::path::PathBuf;
use std::sync::Arc;

use guard::approval::Queue;
use guard::audit::Log;
use guard::resolve::{Site, real_path};
use policy::{Fence, Places, TeamFolders};

use super::{Settings, TEAM_FILES, Team, temporary};

impl Settings {
    /// Where a team's relative paths start, and its exports go.
    pub fn team_files(&self) -> Option<PathBuf> {
        self.team.as_ref().map(|_| self.project_location.join(TEAM_FILES))
    }

    /// The folders in which Ghidra's database, the histories and the stored indexes are.
    pub fn program_folders(&self) -> [PathBuf; 3] {
        ["rep", "history", "code"]
            .map(|end| self.project_location.join(format!("{}.{end}", self.project_name)))
    }

    pub fn fence(&self) -> Fence {
        let own_scripts = self.scripts_dir.as_deref().map(real_path);
        let scripts = self.teams.listed.iter().map(|team| real_path(&team.scripts));
        let mut closed: Vec<_> = scripts.collect();
        closed.retain(|folder| !own_scripts.as_ref().is_some_and(|own| own.starts_with(folder)));
        closed.push(self.teams_dir());
        let mut closed_prefixes = vec![temporary::SCRATCH];
        if let Some(Team { common, .. }) = &self.team {
            // Only to teams, since a guard that is another's upstream is sent to these.
            closed_prefixes.extend([temporary::COPIES, temporary::UPSTREAM]);
            closed.extend([common.home.clone(), common.upload_dir.clone(), common.outputs_dir()]);
            closed.extend(
                common.program_folders().into_iter().chain(common.chat_uploads_dir.clone()),
            );
        }
        let own = self.team_files().map(|files| TeamFolders {
            top: real_path(&self.project_location),
            files: real_path(&files),
        });
        Fence {
            closed: closed.iter().map(|folder| real_path(folder)).collect(),
            closed_prefixes,
            own,
        }
    }

    pub fn audit_dir(&self) -> PathBuf {
        self.home.join("audit")
    }

    pub fn checkpoint_key(&self) -> PathBuf {
        self.reporting.checkpoint_key.clone().unwrap_or_else(|| self.home.join("checkpoint.key"))
    }

    pub fn checkpoint_dir(&self) -> PathBuf {
        let usual = || self.audit_dir().join("checkpoints");
        self.reporting.checkpoint_dir.clone().unwrap_or_else(usual)
    }

    pub fn pins_dir(&self) -> PathBuf {
        self.home.join("pins")
    }

    pub fn sockets_dir(&self) -> PathBuf {
        self.home.join("sockets")
    }

    pub fn queue(&self, log: Arc<Log>) -> Queue {
        Queue::new(self.home.join("approvals"), log)
    }

    /// For a process that answers questions, and is no guard.
    pub fn approvers_queue(&self) -> Queue {
        self.queue(Log::new(self.audit_dir()))
    }

    /// `./projects` appears unasked in the user's repository, so it keeps itself out of git.
    pub fn has_default_project_location(&self) -> bool {
        self.project_location == self.working_dir.join("projects")
    }

    pub fn outputs_dir(&self) -> PathBuf {
        self.project_location.join("outputs")
    }

    pub fn memory_dir(&self) -> PathBuf {
        self.home.join("memory")
    }

    pub fn limits_dir(&self) -> PathBuf {
        self.home.join("limits")
    }

    pub fn site(&self) -> Site {
        // A team has records of its own, or it could learn which files another has written.
        let (origins, team) = (self.home.join("origins"), self.team_name());
        let teams_origins = team.as_ref().map(|_| self.project_location.join("origins"));
        let upload_folders = [&self.upload_dir].into_iter().chain(&self.chat_uploads_dir);
        Site {
            places: Places {
                home: self.user_home.clone(),
                working_dir: self.working_dir.clone(),
                workspace: self.workspace.clone(),
                upload_folders: upload_folders.cloned().collect(),
                fence: self.fence(),
                resolve: real_path,
            },
            scripts_dir: self.scripts_dir.clone(),
            upload_dir: self.upload_dir.clone(),
            chat_uploads_dir: self.chat_uploads_dir.clone(),
            max_upload_bytes: self.max_upload_bytes,
            outputs_dir: self.outputs_dir(),
            common_products_dir: team.as_ref().map(|_| origins.clone()),
            products_dir: teams_origins.unwrap_or(origins),
            team,
        }
    }
}
