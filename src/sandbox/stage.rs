//! What the child does between `fork` and `exec`. It may not allocate or lock there, so every step is made ready
//! beforehand and is only system calls. This is the one file with unsafe code.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Arc;

use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::{Errno, FdFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::net::{self, AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};
use rustix::process::{Resource, Rlimit, Signal};
use rustix::thread::UnshareFlags;

use crate::error::{Error, Result};

const NAMESPACES: &str = "ungamed needs Linux 5.12 or later with user namespaces. On Ubuntu, run `sudo sysctl \
    kernel.apparmor_restrict_unprivileged_userns=0`; in a container, allow them, as `--privileged` does";

pub enum Step {
    /// Enters new user, mount and network namespaces.
    Enter,
    Folder(CString),
    File(CString, Vec<u8>),
    Link {
        target: CString,
        at: CString,
    },
    Bind {
        from: CString,
        to: CString,
    },
    /// Mounts a symbolic link itself.
    BindLink {
        from: CString,
        to: CString,
    },
    ReadOnly {
        path: CString,
        all_below: bool,
    },
    Mount {
        kind: &'static CStr,
        to: CString,
        options: CString,
    },
    /// A request to the kernel's routing service.
    Route(Vec<u8>),
    /// Opens a socket, and hands it to the parent.
    Socket(SocketType, Option<Protocol>, SocketAddr),
    LimitTasks(u64),
    /// Lets bubblewrap inherit this.
    Pass(OwnedFd),
}

/// The steps that make the child itself in its new namespaces.
pub fn entering() -> Vec<Step> {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    vec![
        Step::Enter,
        Step::File(c"/proc/self/setgroups".into(), "deny".into()),
        Step::File(c"/proc/self/uid_map".into(), format!("{user} {user} 1").into()),
        Step::File(c"/proc/self/gid_map".into(), format!("{group} {group} 1").into()),
    ]
}

/// Starts `command` after `steps`, and gives the sockets that they opened, in order.
pub fn spawn(mut command: Command, steps: Vec<Step>) -> Result<(Child, Vec<OwnedFd>)> {
    let (ours, theirs) = UnixDatagram::pair().map_err(Error::io("the sandbox could not be started"))?;
    let steps = Arc::new(steps);
    let in_child = Arc::clone(&steps);
    let prepare = move || {
        for (index, step) in in_child.iter().enumerate() {
            if let Err(error) = step.take(&theirs) {
                let _ = theirs.send(&index.to_ne_bytes());
                return Err(error.into());
            }
        }
        Ok(())
    };
    // SAFETY: `prepare` makes system calls on data that is ready, and neither allocates nor locks.
    let child = unsafe { command.pre_exec(prepare) }.spawn();
    let (mut sockets, mut failed) = (Vec::new(), None);
    loop {
        let (mut index, mut space) =
            ([0; size_of::<usize>()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut extra = net::RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        if net::recvmsg(&ours, &mut [IoSliceMut::new(&mut index)], &mut extra, flags).is_err() {
            break;
        }
        match extra.drain().next() {
            Some(net::RecvAncillaryMessage::ScmRights(passed)) => sockets.extend(passed),
            _ => failed = steps.get(usize::from_ne_bytes(index)),
        }
    }
    child.map(|child| (child, sockets)).map_err(|error| failure(failed, &error))
}

fn failure(step: Option<&Step>, error: &io::Error) -> Error {
    let shown = |path: &CStr| path.to_string_lossy().trim_start_matches(super::layout::ROOT).to_owned();
    let (what, cure) = match step {
        Some(Step::Mount { kind, to, .. }) if *kind == c"overlay" => (
            format!("lay an overlay on `{}`", shown(to)),
            "overlays need Linux 5.12 or later, a folder with no other mount inside it, and a TMPDIR on a local disk",
        ),
        Some(Step::Bind { to, .. } | Step::BindLink { to, .. }) => {
            (format!("mount `{}`", shown(to)), "check that it exists and can be read, and run `ungamed doctor`")
        }
        Some(Step::Socket(.., address)) => (format!("listen on {address}"), "name each endpoint once in `--allow`"),
        Some(_) => ("set up its namespaces".into(), NAMESPACES),
        None => ("start bubblewrap".into(), "run `ungamed doctor`"),
    };
    Error::new(format!("the sandbox could not {what}: {error}"), cure)
}

fn checked(result: libc::c_long) -> rustix::io::Result<()> {
    if result < 0 { Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)) } else { Ok(()) }
}

impl Step {
    fn take(&self, parent: &UnixDatagram) -> rustix::io::Result<()> {
        match self {
            Self::Enter => {
                // SAFETY: the descriptor table is not unshared, and descriptors are only marked, not closed.
                unsafe {
                    rustix::thread::unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWNET)?;
                    checked(libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC))?;
                }
                // The terminal's signals come to ungamed alone, which passes them on.
                rustix::process::setsid()?;
                rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
                mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
            }
            Self::Folder(path) => match rustix::fs::mkdir(&**path, Mode::from_raw_mode(0o755)) {
                Err(Errno::EXIST) => Ok(()),
                other => other,
            },
            Self::File(path, bytes) => {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC;
                let file = rustix::fs::open(&**path, flags, Mode::from_raw_mode(0o644))?;
                if rustix::io::write(file, bytes)? == bytes.len() { Ok(()) } else { Err(Errno::NOSPC) }
            }
            Self::Link { target, at } => rustix::fs::symlink(&**target, &**at),
            Self::Bind { from, to } => mount::mount_bind_recursive(&**from, &**to),
            Self::BindLink { from, to } => {
                let flags = OpenTreeFlags::OPEN_TREE_CLONE
                    | OpenTreeFlags::OPEN_TREE_CLOEXEC
                    | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
                let link = mount::open_tree(CWD, &**from, flags)?;
                mount::move_mount(link, c"", CWD, &**to, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)
            }
            Self::ReadOnly { path, all_below } => {
                let attributes: [u64; 4] = [libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0, 0, 0];
                let flags = if *all_below { libc::AT_RECURSIVE } else { 0 };
                // SAFETY: the path ends in NUL, and `attributes` has the layout and size of `struct mount_attr`.
                checked(unsafe {
                    let size = size_of_val(&attributes);
                    libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &attributes, size)
                })
            }
            Self::Mount { kind, to, options } => mount::mount(*kind, &**to, *kind, MountFlags::NOSUID, &**options),
            Self::Route(request) => {
                let socket = net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
                net::send(&socket, request, SendFlags::empty())?;
                let mut answer = [0; 20];
                net::recv(&socket, &mut answer, RecvFlags::empty())?;
                let [.., a, b, c, d] = answer;
                match i32::from_ne_bytes([a, b, c, d]) {
                    0 => Ok(()),
                    error => Err(Errno::from_raw_os_error(-error)),
                }
            }
            Self::Socket(kind, protocol, address) => {
                let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
                let socket = net::socket_with(family, *kind, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, *protocol)?;
                net::bind(&socket, address)?;
                if *kind == SocketType::STREAM {
                    net::listen(&socket, 128)?;
                }
                let (passed, mut space) =
                    ([socket.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
                let mut extra = net::SendAncillaryBuffer::new(&mut space);
                extra.push(net::SendAncillaryMessage::ScmRights(&passed));
                net::sendmsg(parent, &[IoSlice::new(&[0])], &mut extra, SendFlags::DONTWAIT).map(drop)
            }
            Self::LimitTasks(most) => {
                let most = Some(rustix::process::getrlimit(Resource::Nproc).current.unwrap_or(u64::MAX).min(*most));
                rustix::process::setrlimit(Resource::Nproc, Rlimit { current: most, maximum: most })
            }
            Self::Pass(descriptor) => rustix::io::fcntl_setfd(descriptor, FdFlags::empty()),
        }
    }
}
