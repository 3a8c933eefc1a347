//! The system calls that reach past namespaces, as a seccomp filter that refuses them.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// On x86-64 each call has a second number, with this bit set.
const X32: i64 = 0x4000_0000;
const X32_IOCTL: i64 = X32 | 514;

pub fn filter() -> Result<Vec<u8>, BackendError> {
    let with = |argument: u8, value: u64| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value)?])
    };
    let typing = vec![with(1, libc::TIOCSTI as _)?, with(1, libc::TIOCLINUX as _)?];
    let mut refused = BTreeMap::from([
        // The user's key rings, which are inherited.
        (libc::SYS_add_key, vec![]),
        (libc::SYS_keyctl, vec![]),
        (libc::SYS_request_key, vec![]),
        // Sockets to a virtual machine's host, and the other way to open one.
        (libc::SYS_socket, vec![with(0, libc::AF_VSOCK as _)?]),
        (libc::SYS_io_uring_setup, vec![]),
        // Typing into a terminal.
        (libc::SYS_ioctl, typing.clone()),
    ]);
    if cfg!(target_arch = "x86_64") {
        refused
            .extend(refused.clone().into_iter().map(|(call, rules)| (call | X32, rules)).chain([(X32_IOCTL, typing)]));
    }
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let program: BpfProgram =
        SeccompFilter::new(refused, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()?;
    Ok(program
        .iter()
        .flat_map(|op| [&op.code.to_ne_bytes()[..], &[op.jt, op.jf], &op.k.to_ne_bytes()].concat())
        .collect())
}
