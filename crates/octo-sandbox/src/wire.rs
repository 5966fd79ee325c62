//! What the caller and the helper say over the socket that is the helper's stdin.
//!
//! The caller sends one byte that carries any descriptors, then a [`Request`] as a line
//! of JSON. Any byte after that means "kill". The helper answers in lines of [`Reply`].

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

use crate::{Confinement, Exit, Level, Network};

pub const HELPER_FLAG: &str = "--be-sandbox-helper";
const DESCRIPTOR_SPACE: usize = rustix::cmsg_space!(ScmRights(2));

#[derive(Serialize, Deserialize)]
pub enum Request {
    Run(Box<Job>),
    /// Like `Run`, but the one descriptor is the command's stdin.
    RunWithInput(Box<Job>),
    /// Enter a new private network, and stay there until the socket closes.
    HoldLoopback,
}

/// Paths travel as `OsString`, since serde refuses a `PathBuf` that is not UTF-8.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub script: String,
    pub cwd: OsString,
    pub env: Vec<(OsString, OsString)>,
    pub bounds: Option<Bounds>,
    pub detached: bool,
    pub open_file_limit: Option<u64>,
    #[serde(skip)]
    pub input: Option<OwnedFd>,
}

impl Job {
    pub fn unconfined(script: String, cwd: PathBuf, env: Vec<(OsString, OsString)>) -> Self {
        Self {
            script,
            cwd: cwd.into(),
            env,
            bounds: None,
            detached: false,
            open_file_limit: crate::open_files::original(),
            input: None,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Bounds {
    pub writable: Vec<OsString>,
    pub protected: Vec<OsString>,
    pub hidden: Vec<OsString>,
    pub revealed: Vec<OsString>,
    pub host_network: bool,
    pub read_only: bool,
    pub namespaces: bool,
    pub landlock_abi: u32,
}

impl Bounds {
    pub fn new(confinement: Confinement, level: Level, landlock_abi: u32) -> Self {
        let raw = |paths: Vec<PathBuf>| paths.into_iter().map(OsString::from).collect();
        Self {
            writable: raw(confinement.writable),
            protected: raw(confinement.protected),
            hidden: raw(confinement.hidden),
            revealed: raw(confinement.revealed),
            host_network: matches!(confinement.network, Network::Host),
            read_only: confinement.read_only,
            namespaces: level == Level::Full,
            landlock_abi,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Started,
    Exited(Exit),
    Failed(String),
}

pub fn line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// Sends one byte, with up to two descriptors.
pub fn send_descriptors(socket: impl AsFd, descriptors: &[OwnedFd]) -> io::Result<()> {
    let descriptors: Vec<BorrowedFd> = descriptors.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut extra = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        extra.push(SendAncillaryMessage::ScmRights(&descriptors));
    }
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut extra, SendFlags::empty())?;
    Ok(())
}

pub fn receive_descriptors(socket: impl AsFd) -> io::Result<Vec<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut extra = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut extra, RecvFlags::empty())?;
    Ok(match extra.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(descriptors)) => descriptors.collect(),
        _ => Vec::new(),
    })
}
