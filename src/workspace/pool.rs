//! The pool: who has which workspace, and keeping the idle ones ready.
//!
//! A holder keeps its workspace until it releases it. Checks and read-only roles take a [`Lease`].

use std::cmp::Reverse;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{Notify, watch};

use super::traffic::Traffic;
use super::worktree::Keep;
use super::{
    Folders, Holder, LateEdits, Record, Result, Tenant, Workspace, WorkspaceUse, Worktree,
};
use crate::git::{Repo, disk};
use crate::process::{self, Owner, Pulse};
use crate::task::Oid;

const WAITS_FOR_ROOM: &str = "waits for other checks to end (max_checks)";

/// Cheap to clone.
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    /// Seen from the supervisor's own environment, for what no tenant asked for.
    repo: Repo,
    folders: Folders,
    owner: Owner,
    pulse: Pulse,
    /// The one returned last comes first, since it has the freshest dependencies and build.
    slots: Mutex<Vec<Slot>>,
    /// Each urgent waiter holds a receiver, so they are counted even when one is cancelled.
    urgent: watch::Sender<()>,
    /// Held by the rerun that is next for a workspace.
    next_rerun: tokio::sync::Mutex<()>,
    has_room: Notify,
    traffic: Arc<Traffic>,
    late_edits: UnboundedSender<LateEdits>,
}

#[derive(Clone)]
struct Slot {
    record: Record,
    lent: bool,
    /// Held while it is made or reset ahead of need.
    tidying: Arc<tokio::sync::Mutex<()>>,
}

/// Who gets the next workspace for checks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// Goes last, and shows no progress: a baseline.
    Background,
    /// Waits in line with its like, so that what a person waits for has only one of them to race.
    Rerun,
    /// A person is waiting: a landing, or a trial of a brief's checks.
    Immediate,
    /// It has no check to run, so it waits for nobody's.
    NoChecks,
}

/// Whether a spare workspace may be made, or only one that is idle used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Room {
    MayGrow,
    AsItIs,
}

/// A borrowed workspace, returned on drop.
pub struct Lease {
    workspace: Workspace,
    pool: Pool,
}

/// One workspace's share of the disk.
pub struct DiskUse {
    pub record: Record,
    pub bytes: u64,
    pub idle: bool,
}

impl Pool {
    pub fn open(
        repo: Repo,
        folders: Folders,
        owner: Owner,
        pulse: Pulse,
        late_edits: UnboundedSender<LateEdits>,
    ) -> Result<Self> {
        let mut slots = Vec::new();
        for record in Record::load_all(&folders) {
            let worktree = Worktree::open(&repo, record.path(), folders.records_of(record.path()));
            if worktree.follow_move()? || folders.owns(record.path()) && !worktree.exists() {
                slots.push(Slot { record, lent: false, tidying: Arc::default() });
            }
        }
        Ok(Self(Arc::new(Shared {
            repo,
            folders,
            owner,
            pulse,
            slots: Mutex::new(slots),
            urgent: watch::Sender::new(()),
            next_rerun: tokio::sync::Mutex::default(),
            has_room: Notify::new(),
            traffic: Arc::default(),
            late_edits,
        })))
    }

    /// Upgrades the linked worktrees of store format 1. `branch_of` names each holder's branch.
    pub fn upgrade(&self, branch_of: impl Fn(Holder) -> Option<String>) -> Result<()> {
        let slots = self.slots().clone();
        for slot in &slots {
            let branch = slot.record.holder.and_then(&branch_of);
            self.worktree(&self.0.repo, slot).on_branch(branch).upgrade_if_linked()?;
        }
        Ok(())
    }

    pub fn holders(&self) -> Vec<Holder> {
        self.slots().iter().filter_map(|slot| slot.record.holder).collect()
    }

    /// Forgets a holder's workspace, and leaves its folder as it is.
    pub fn abandon(&self, holder: Holder) -> Result<()> {
        let mut slots = self.slots();
        let mut held = slots.extract_if(.., |slot| slot.record.holder == Some(holder));
        held.try_for_each(|slot| Ok(disk::remove(&self.0.folders.records_of(slot.record.path()))?))
    }

    pub fn is_held_by(&self, holder: Holder) -> bool {
        held_by(&self.slots(), holder).is_some()
    }

    /// The files that hold a holder's work, unless they have been deleted.
    pub fn work_of(&self, holder: Holder, repo: &Repo) -> Option<Worktree> {
        let slot = held_by(&self.slots(), holder)?;
        Some(self.worktree(repo, &slot)).filter(Worktree::exists)
    }

    /// The holder's own workspace, taken from the pool if it has none. It may have no files yet.
    pub async fn claim(&self, tenant: Tenant, holder: Holder) -> Result<Workspace> {
        process::probe_sandbox(tenant.repo.env());
        let slot = {
            let mut slots = self.slots();
            match held_by(&slots, holder) {
                Some(slot) => slot,
                None => {
                    self.take(&mut slots, &tenant.repo, WorkspaceUse::Work, Some(holder))?.clone()
                }
            }
        };
        drop(slot.tidying.lock().await);
        Ok(self.workspace(tenant, &slot))
    }

    /// Borrows a workspace for checks, once fewer than `max_checks` are in use.
    pub async fn lend_for_checks(&self, mut tenant: Tenant, priority: Priority) -> Result<Lease> {
        let _place_in_line = match priority {
            Priority::Rerun => Some(self.0.next_rerun.lock().await),
            Priority::Background | Priority::Immediate | Priority::NoChecks => None,
        };
        let urgent = (priority != Priority::Background).then(|| UrgentWait::new(self));
        if urgent.is_none() {
            tenant.progress = Arc::new(drop);
        }
        let mut has_waited = false;
        let slot = loop {
            let woken = self.0.has_room.notified();
            if let Some(slot) = self.lend_if_room(&tenant, priority)? {
                break slot;
            }
            if !std::mem::replace(&mut has_waited, true) {
                tenant.announce(WAITS_FOR_ROOM);
            }
            woken.await;
        };
        drop(urgent);
        tenant.announce("preparing the checks");
        Ok(self.lease(tenant, &slot).await)
    }

    /// Borrows a workspace for a role whose changes are thrown away.
    pub async fn lend_disposable(&self, tenant: Tenant) -> Result<Lease> {
        let slot = self.take(&mut self.slots(), &tenant.repo, WorkspaceUse::Work, None)?.lend();
        Ok(self.lease(tenant, &slot).await)
    }

    /// The work, if any is needed, that has a workspace ready at `tip` for the next claim.
    pub fn spare(
        &self,
        repo: &Repo,
        tip: Oid,
        room: Room,
    ) -> Result<Option<impl Future<Output = Result<()>> + use<>>> {
        let mut slots = self.slots();
        if room == Room::AsItIs && idle_count(&slots) == 0 {
            return Ok(None);
        }
        let slot = self.take(&mut slots, repo, WorkspaceUse::Work, None)?;
        let worktree = self.worktree(repo, slot);
        let tidying = slot.tidying.clone().try_lock_owned().ok();
        Ok(tidying.filter(|_| !worktree.was_reset_to(&tip)).map(|tidying| async move {
            let _tidying = tidying;
            Ok(worktree.reset_ahead(&tip, Keep::all_ignored()).await?)
        }))
    }

    /// Takes back a holder's workspace, whose work must be in a snapshot. It moves on to `next`,
    /// or is removed if `max_idle` others are idle.
    pub async fn release(&self, holder: Holder, next: Oid, max_idle: Option<u32>) -> Result<()> {
        let Some(slot) = held_by(&self.slots(), holder) else { return Ok(()) };
        let _tidying = slot.tidying.lock().await;
        let worktree = self.worktree(&self.0.repo, &slot);
        let is_surplus = {
            let mut slots = self.slots();
            let is_full = max_idle.is_some_and(|max| idle_count(&slots) >= max as usize);
            let Some(own) = find(&mut slots, slot.record.path()) else { return Ok(()) };
            own.set_holder(None, &self.0.folders)?;
            own.lent = is_full || !worktree.exists();
            own.lent
        };
        if is_surplus {
            return self.discard(&slot).await;
        }
        // Whoever takes it next decides which ignored files are worth keeping.
        worktree.reset_ahead(&next, Keep::all_ignored()).await?;
        Ok(worktree.watch_for(holder)?)
    }

    /// Measures every workspace and, unless this is a dry run, removes the idle ones.
    pub async fn clean(&self, dry_run: bool) -> Result<Vec<DiskUse>> {
        let slots = self.slots().clone();
        let mut uses = Vec::new();
        for slot in slots {
            let _tidying = slot.tidying.lock().await;
            let bytes = disk::size(slot.record.path()).await?;
            let Some(found) = find(&mut self.slots(), slot.record.path()).map(|now| {
                let idle = now.is_idle();
                now.lent |= idle && !dry_run;
                DiskUse { record: now.record.clone(), bytes, idle }
            }) else {
                continue;
            };
            if found.idle && !dry_run {
                self.discard(&slot).await?;
            }
            uses.push(found);
        }
        Ok(uses)
    }

    /// Removes a workspace that the caller has marked as lent, and that holds nobody's work.
    async fn discard(&self, slot: &Slot) -> Result<()> {
        let removed = self.worktree(&self.0.repo, slot).remove().await;
        if removed.is_ok() {
            self.slots().retain(|other| other.record.path != slot.record.path);
        }
        self.take_back(slot.record.path());
        Ok(removed?)
    }

    fn lend_if_room(&self, tenant: &Tenant, priority: Priority) -> Result<Option<Slot>> {
        let mut slots = self.slots();
        let running =
            slots.iter().filter(|slot| slot.record.purpose == WorkspaceUse::Checks && slot.lent);
        let must_yield = priority == Priority::Background && self.0.urgent.receiver_count() > 0;
        let is_full = running.count() >= tenant.settings.max_checks as usize;
        if must_yield || is_full && priority != Priority::NoChecks {
            return Ok(None);
        }
        Ok(Some(self.take(&mut slots, &tenant.repo, WorkspaceUse::Checks, None)?.lend()))
    }

    /// An idle slot, or else a new one, which is on record before its folder exists.
    fn take<'a>(
        &self,
        slots: &'a mut Vec<Slot>,
        repo: &Repo,
        purpose: WorkspaceUse,
        holder: Option<Holder>,
    ) -> Result<&'a mut Slot> {
        let parent = self.0.folders.create_parent(repo.env())?;
        let idle = slots.iter().enumerate().filter(|(_, slot)| slot.is_idle_for(purpose));
        // The one made ready last is the likeliest to be at the target's tip.
        let readiest = idle.min_by_key(|(_, slot)| {
            (slot.tidying.try_lock().is_err(), Reverse(self.worktree(repo, slot).readied_at()))
        });
        if let Some((index, _)) = readiest {
            slots[index].set_holder(holder, &self.0.folders)?;
            return Ok(&mut slots[index]);
        }
        let record = Record { path: unused_name(&parent, purpose).into(), purpose, holder };
        record.save(&self.0.folders)?;
        Ok(slots.push_mut(Slot { record, lent: false, tidying: Arc::default() }))
    }

    fn take_back(&self, path: &Path) {
        let mut slots = self.slots();
        if let Some(index) = slots.iter().position(|slot| slot.record.path() == path) {
            slots[index].lent = false;
            slots[..=index].rotate_right(1);
        }
        self.0.has_room.notify_waiters();
    }

    async fn lease(&self, tenant: Tenant, slot: &Slot) -> Lease {
        let lease = Lease { workspace: self.workspace(tenant, slot), pool: self.clone() };
        drop(slot.tidying.lock().await);
        lease
    }

    fn workspace(&self, tenant: Tenant, slot: &Slot) -> Workspace {
        Workspace {
            purpose: slot.record.purpose,
            worktree: self.worktree(&tenant.repo, slot).on_branch(tenant.branch.clone()),
            records: self.0.folders.records_of(slot.record.path()),
            owner: self.0.owner,
            pulse: self.0.pulse.clone(),
            traffic: self.0.traffic.clone(),
            series: Arc::default(),
            tenant,
        }
    }

    fn worktree(&self, repo: &Repo, slot: &Slot) -> Worktree {
        Worktree::open(repo, slot.record.path(), self.0.folders.records_of(slot.record.path()))
            .telling(self.0.late_edits.clone())
    }

    fn slots(&self) -> MutexGuard<'_, Vec<Slot>> {
        self.0.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slot {
    fn is_idle(&self) -> bool {
        !self.lent && self.record.holder.is_none()
    }

    fn is_idle_for(&self, purpose: WorkspaceUse) -> bool {
        self.is_idle() && self.record.purpose == purpose
    }

    fn lend(&mut self) -> Self {
        self.lent = true;
        self.clone()
    }

    fn set_holder(&mut self, holder: Option<Holder>, folders: &Folders) -> Result<()> {
        if holder != self.record.holder {
            Record { holder, ..self.record.clone() }.save(folders)?;
            self.record.holder = holder;
        }
        Ok(())
    }
}

fn held_by(slots: &[Slot], holder: Holder) -> Option<Slot> {
    slots.iter().find(|slot| slot.record.holder == Some(holder)).cloned()
}

fn find<'a>(slots: &'a mut [Slot], path: &Path) -> Option<&'a mut Slot> {
    slots.iter_mut().find(|slot| slot.record.path() == path)
}

fn idle_count(slots: &[Slot]) -> usize {
    slots.iter().filter(|slot| slot.is_idle_for(WorkspaceUse::Work)).count()
}

fn unused_name(parent: &Path, purpose: WorkspaceUse) -> PathBuf {
    let unique = uuid::Uuid::new_v4().simple().to_string().split_off(26);
    parent.join(match purpose {
        WorkspaceUse::Work => format!("work-{unique}"),
        WorkspaceUse::Checks => format!("check-{unique}"),
    })
}

impl Deref for Lease {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.take_back(self.workspace.root());
    }
}

/// Keeps background waiters back until it is dropped, which a cancelled wait does too.
struct UrgentWait<'a> {
    pool: &'a Pool,
    counted: Option<watch::Receiver<()>>,
}

impl<'a> UrgentWait<'a> {
    fn new(pool: &'a Pool) -> Self {
        Self { pool, counted: Some(pool.0.urgent.subscribe()) }
    }
}

impl Drop for UrgentWait<'_> {
    fn drop(&mut self) {
        self.counted = None;
        self.pool.0.has_room.notify_waiters();
    }
}
