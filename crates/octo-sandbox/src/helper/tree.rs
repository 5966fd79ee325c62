//! The processes that one command started.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process, kill_process_group, wait,
};

use super::reply;
use crate::wire::Reply;
use crate::{Exit, platform};

/// How long to bear with processes that can't be signalled, such as those started by `sudo`.
const PATIENCE: Duration = Duration::from_millis(500);

/// A row of the system's process table.
#[derive(Clone, Copy)]
pub struct Entry {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
}

pub struct Tree {
    root: Pid,
    /// False when the root is a namespace's init, which reports on the shell itself.
    root_is_shell: bool,
    status: Option<WaitStatus>,
}

impl Tree {
    /// Tells the caller that the shell runs.
    pub fn of_shell(root: Pid) -> Self {
        reply(&Reply::Started);
        Self { root, root_is_shell: true, status: None }
    }

    #[cfg(target_os = "linux")]
    pub fn of_init(root: Pid) -> Self {
        Self { root, root_is_shell: false, status: None }
    }

    pub fn root_is_alive(&self) -> bool {
        self.status.is_none()
    }

    /// Collects the children that have ended. False when there is none left.
    pub fn reap(&mut self) -> bool {
        loop {
            match self.reap_one(WaitOptions::NOHANG) {
                Ok(true) => {}
                Ok(false) => return true,
                Err(_) => return false,
            }
        }
    }

    /// Whether a child was collected. Fails when there is no child.
    pub fn reap_one(&mut self, options: WaitOptions) -> Result<bool, Errno> {
        let ended = rustix::io::retry_on_intr(|| wait(options))?;
        if let Some((pid, status)) = ended
            && pid == self.root
        {
            self.status.get_or_insert(status);
        }
        Ok(ended.is_some())
    }

    /// Kills until nothing is left.
    pub fn end(&mut self) -> io::Result<()> {
        let mut last_progress = Instant::now();
        let mut pause = Duration::from_micros(250);
        // Where orphans come to the helper, no child means no descendant, and no search.
        while self.reap() || (!platform::ADOPTS_ORPHANS && !self.members().is_empty()) {
            let members = self.members();
            let mut progress = self.root_is_alive() && kill(self.root.as_raw_pid(), kill_process);
            for member in &members {
                // The group catches children forked since the table was read. An init is still
                // in the helper's own.
                if member.group != getpid().as_raw_pid() {
                    kill(member.group, kill_process_group);
                }
                progress |= kill(member.pid, kill_process);
            }
            if progress {
                last_progress = Instant::now();
            } else if last_progress.elapsed() > PATIENCE {
                let pids: Vec<i32> = members.iter().map(|member| member.pid).collect();
                return Err(io::Error::other(format!(
                    "the command left processes that this user may not end: {pids:?}"
                )));
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(20));
        }
        Ok(())
    }

    /// Tells the caller how the shell ended.
    pub fn report(&self) {
        let Some(status) = self.status.filter(|_| self.root_is_shell) else { return };
        let code = status.exit_status().map(Exit::Code);
        if let Some(exit) = code.or(status.terminating_signal().map(Exit::Signal)) {
            reply(&Reply::Exited(exit));
        }
    }

    fn members(&self) -> Vec<Entry> {
        let (helper, root) = (getpid().as_raw_pid(), self.root.as_raw_pid());
        // Without adoption, the shell's session is all that marks an orphan as ours.
        let is_ours = |entry: &Entry| {
            entry.parent == helper || (!platform::ADOPTS_ORPHANS && entry.session == root)
        };
        let (mut members, others): (Vec<_>, Vec<_>) =
            platform::processes().into_iter().partition(is_ours);
        let mut children: HashMap<i32, Vec<Entry>> = HashMap::new();
        for entry in others {
            children.entry(entry.parent).or_default().push(entry);
        }
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            members.extend(children.remove(&member.pid).unwrap_or_default());
            next += 1;
        }
        members
    }
}

/// False only if the target is there and out of reach.
fn kill(id: i32, send: fn(Pid, Signal) -> Result<(), Errno>) -> bool {
    // To the kernel, group 1 means every process, and 0 the sender's group.
    let target = (id > 1).then(|| Pid::from_raw(id)).flatten();
    target.is_some_and(|target| send(target, Signal::KILL) != Err(Errno::PERM))
}
