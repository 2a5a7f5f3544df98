//! The owner's side of its connections.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use guard::call::{Encoded, Reply, Work};
use guard::error::CallError;
use guard::resolve::Inventory;
use guard::{Backend, Guard};
use parking_lot::Mutex;
use policy::sandbox::Rules;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::net::{UnixListener, UnixStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::owner::TICK;
use super::protocol::{ClientStatus, Greeting, Hello, Request, Response, Told, Version};
use super::wire::{Receiver, Sender};
use super::{Ask, Claim, Client, Owner, wire};
use crate::config::settings::Settings;
use crate::project::context::Terms;
use crate::project::store::Seats;
use crate::project::task::Task;
use crate::project::toolbox::Toolset;

struct Guest {
    owner: Arc<Owner>,
    number: u64,
    /// None for a visitor, which can only look and stop.
    settings: Option<Arc<Settings>>,
    sender: Sender,
    running: Mutex<HashMap<u64, CancellationToken>>,
}

impl Owner {
    pub fn start(
        Claim { listener, lock }: Claim,
        settings: Arc<Settings>,
        tools: &'static Toolset,
        guard: Option<Arc<Guard>>,
    ) -> io::Result<Arc<Self>> {
        listener.set_nonblocking(true)?;
        let listener = UnixListener::from_std(listener)?;
        let owner = Arc::new(Self::new(lock, settings, tools, guard));
        tokio::spawn(
            owner.leaving.clone().run_until_cancelled_owned(Arc::clone(&owner).accept(listener)),
        );
        if let Some(seats) = Seats::of(&owner.settings) {
            let (project, idle) = (Arc::clone(&owner.project), owner.settings.teams.idle);
            tokio::spawn(async move { project.retire_when_idle(seats, idle).await });
        }
        Ok(owner)
    }

    async fn accept(self: Arc<Self>, listener: UnixListener) {
        for number in 1.. {
            match listener.accept().await {
                Ok((stream, _)) => {
                    _ = self.connections.spawn(serve(Arc::clone(&self), stream, number))
                }
                Err(_) => tokio::time::sleep(TICK).await,
            }
        }
    }
}

async fn serve(owner: Arc<Owner>, stream: UnixStream, number: u64) -> io::Result<()> {
    let (sender, mut receiver, pid) = wire::split(stream)?;
    let Some(hello) = owner.leaving.run_until_cancelled(receiver.next()).await else {
        return Ok(());
    };
    let (greeting, client) = greet(&owner, hello?, number, pid)?;
    let stays = !greeting.is_leaving;
    sender.send(&greeting, Vec::new())?;
    let settings = client.map(|client| Arc::new(client.settings.laid_over(&owner.settings)));
    let guest = Arc::new(Guest { owner, number, settings, sender, running: Mutex::default() });
    if stays {
        guest.serve(receiver).await;
    }
    Ok(())
}

fn greet(
    owner: &Owner,
    hello: Hello,
    number: u64,
    pid: Option<i32>,
) -> io::Result<(Greeting, Option<Client>)> {
    let (is_client, agrees) = (!hello.client.is_null(), hello.version == Version::ours());
    let client: Option<Client> = if agrees { serde_json::from_value(hello.client)? } else { None };
    let running = owner.project.resident.launcher.ghidra().map(|ghidra| ghidra.path.as_path());
    let differs =
        client.as_ref().is_some_and(|client| !client.settings.agree_with(&owner.settings, running));
    if hello.would_own {
        owner.leave_if_resting();
    } else if differs || (is_client && !agrees) {
        // So an upgrade or a new setting takes effect by itself, when that disturbs nobody.
        owner.leave_if_unused();
    }
    let mut guests = owner.guests.lock();
    let is_leaving = owner.leaving.is_cancelled();
    if let Some(Client { who, client, harness, workspace, policy, .. }) =
        client.clone().filter(|_| !is_leaving)
    {
        let since = jiff::Timestamp::now();
        guests.clients.insert(
            number,
            ClientStatus { number, pid, who, client, harness, workspace, policy, since },
        );
    }
    let (version, pid, has_policy) = (Version::ours(), std::process::id(), owner.guard.is_some());
    Ok((Greeting { version, pid, is_leaving, has_policy, differs }, client))
}

impl Guest {
    async fn serve(self: Arc<Self>, mut receiver: Receiver) {
        let (owner, tasks, hang_up) =
            (&self.owner, TaskTracker::new(), self.owner.leaving.child_token());
        let mut farewell = None;
        while let Some(Ok(Request { id, ask, sandbox, files })) =
            hang_up.run_until_cancelled(receiver.next()).await
        {
            match ask {
                Ask::Cancel => {
                    self.running.lock().get(&id).into_iter().for_each(CancellationToken::cancel)
                }
                Ask::Leave => {
                    farewell = Some(id);
                    break;
                }
                ask => {
                    let (guest, files, cancel) =
                        (Arc::clone(&self), receiver.files(files), hang_up.child_token());
                    self.running.lock().insert(id, cancel.clone());
                    tasks.spawn(async move {
                        let result =
                            guest.answer(ask, sandbox, files, guest.work(id, cancel)).await;
                        guest.running.lock().remove(&id);
                        guest.tell(id, result.map_or_else(Told::Failed, Told::Done));
                    });
                }
            }
        }
        hang_up.cancel();
        tasks.close();
        tasks.wait().await;
        if owner.guests.lock().clients.remove(&self.number).is_some() {
            owner.tidy().await;
        }
        // Whoever waits for this connection's end then knows that the project is free.
        if owner.leaving.is_cancelled() {
            owner.project.shut_down().await;
        }
        if let Some(id) = farewell {
            self.tell(id, reply(()).map_or_else(Told::Failed, Told::Done));
        }
    }

    fn tell(&self, id: u64, told: Told<Box<RawValue>>) {
        if let Err(error) = self.sender.send(&Response { id, told }, Vec::new()) {
            self.tell(id, Told::Failed(CallError::failed("send the result", error)));
        }
    }

    /// Spares the client this question before each call. Without it, the client just asks again.
    fn lease_programs(&self) {
        if let Some((programs, witness)) = self.owner.project.lease_programs() {
            let told = Told::<()>::Leased(programs);
            let _ = self.sender.send(&Response { id: 0, told }, vec![witness.0]);
        }
    }

    fn work(&self, id: u64, cancel: CancellationToken) -> Work {
        let sender = self.sender.clone();
        let report = move |progress| {
            _ = sender.send(&Response { id, told: Told::<()>::Progress(progress) }, Vec::new())
        };
        Work { cancel, on_progress: Some(Arc::new(report)) }
    }

    async fn answer(
        &self,
        ask: Ask,
        sandbox: Option<Rules>,
        files: Vec<OwnedFd>,
        work: Work,
    ) -> Result<Encoded, CallError> {
        let (owner, project) = (&self.owner, &self.owner.project);
        let toolbox = || match self.settings.clone().zip(sandbox) {
            Some((settings, sandbox)) => {
                owner.toolbox(Terms { settings, sandbox, attached: Some(self.number) })
            }
            None => {
                Err(CallError::denied("only a client that has said who it is can use the project"))
            }
        };
        match ask {
            Ask::Run(forwarded) => {
                let backend: &Arc<dyn Backend> = &(Arc::new(toolbox()?) as _);
                let to = guard::Owner {
                    backend,
                    tools: &owner.tools.declared,
                    guard: owner.guard.as_deref(),
                };
                forwarded.deliver(files, to, work).await
            }
            Ask::Programs => {
                let toolbox = toolbox()?;
                self.lease_programs();
                let programs = work.cancel.run_until_cancelled(toolbox.programs()).await;
                reply(programs.ok_or_else(CallError::cancelled)??)
            }
            Ask::BundledScript(name) => reply(toolbox()?.bundled_script(&name).await?),
            Ask::ReplacesTypes(rehearsal) => {
                let toolbox = toolbox()?;
                reply(
                    work.cancel
                        .run_until_cancelled(toolbox.replaces_types(&rehearsal))
                        .await
                        .ok_or_else(CallError::cancelled)??,
                )
            }
            Ask::Introduce { client, harness } => {
                if let Some(known) = owner.guests.lock().clients.get_mut(&self.number) {
                    (known.client, known.harness) = (client, harness);
                }
                reply(())
            }
            Ask::Status => reply(owner.status().await),
            Ask::StopJob(id) => {
                let is_meant = |task: &Task| task.id == id;
                reply(match project.analyses.cancel(is_meant) {
                    0 => project.activity.cancel(is_meant),
                    ended => ended,
                })
            }
            Ask::StopClient(name) => reply(
                project
                    .activity
                    .cancel(|task| task.who == name || task.client.as_ref() == Some(&name)),
            ),
            Ask::Release => reply(owner.release().await?),
            Ask::Retire => reply(owner.retire().await?),
            Ask::Remains(name) => reply(project.remains(&name, &toolbox()?.terms.settings).await?),
            Ask::Purge(remains) => reply(project.purge(remains, &toolbox()?.terms.settings).await?),
            Ask::Cancel | Ask::Leave => reply(()),
        }
    }
}

fn reply(value: impl Serialize) -> Result<Encoded, CallError> {
    Reply { value, warnings: Vec::new() }.encode()
}
