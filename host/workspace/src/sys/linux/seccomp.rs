//! Has the kernel stop a command at each call that names an address, until we have said whether it may go on.

use std::io;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::LazyLock;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter};
use rustix::io::Errno;

/// `AUDIT_ARCH_*` of this program, whose calls are the ones that the filter knows by number.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(target_arch = "aarch64") {
    Some(0xc000_00b7)
} else {
    None
};

fn load(offset: usize) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset as u32 }
}

fn end(action: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: action }
}

/// Runs `then`, which has to end the filter, if the loaded word is `value`.
fn when(value: u32, then: &[sock_filter]) -> Vec<sock_filter> {
    [&[sock_filter { code: (BPF_JMP | BPF_JEQ | BPF_K) as u16, jt: 0, jf: then.len() as u8, k: value }], then].concat()
}

/// With `is_only_wall`, nothing else keeps the command off the network, so every other way to it is watched or shut.
fn filter(architecture: u32, is_only_wall: bool) -> Vec<sock_filter> {
    let (allow, ask) = (end(libc::SECCOMP_RET_ALLOW), end(libc::SECCOMP_RET_USER_NOTIF));
    let refuse = |code: i32| end(libc::SECCOMP_RET_ERRNO | code.cast_unsigned());
    let argument = |number: usize, half: usize| load(offset_of!(seccomp_data, args) + 8 * number + 4 * half);
    let call = |number: libc::c_long, then: &[sock_filter]| when(number as u32, then);

    let mut own = vec![load(offset_of!(seccomp_data, nr))];
    own.extend(call(libc::SYS_connect, &[ask]));
    // Most sends name no address, and so have no length for one.
    own.extend(call(libc::SYS_sendto, &[&[argument(5, 0)], &when(0, &[allow])[..], &[ask]].concat()));
    // A socket to a virtual machine's host belongs to no namespace.
    let to_host = when(libc::AF_VSOCK.cast_unsigned(), &[refuse(libc::EAFNOSUPPORT)]);
    own.extend(call(libc::SYS_socket, &[&[argument(0, 0)], &to_host[..], &[allow]].concat()));
    if is_only_wall {
        own.extend([libc::SYS_sendmsg, libc::SYS_sendmmsg].into_iter().flat_map(|number| call(number, &[ask])));
        own.extend(call(libc::SYS_io_uring_setup, &[refuse(libc::ENOSYS)]));
    }
    own.push(allow);
    let foreign = if is_only_wall { refuse(libc::ENOSYS) } else { allow };
    [&[load(offset_of!(seccomp_data, arch))], &when(architecture, &own)[..], &[foreign]].concat()
}

/// Whether a filter can be installed. One that an outer program has installed leaves no room for another.
pub fn can_watch() -> bool {
    static CAN: LazyLock<bool> = LazyLock::new(|| {
        let try_it = || rustix::thread::set_no_new_privs(true).is_ok() && Calls::intercept(false).is_ok();
        std::thread::spawn(try_it).join().unwrap_or(false)
    });
    *CAN
}

/// One that is waiting.
pub struct Call {
    id: u64,
    pub thread: u32,
    pub number: libc::c_long,
    pub arguments: [u64; 6],
}

pub struct Calls(OwnedFd);

#[allow(unsafe_code)]
impl Calls {
    /// Those of the calling thread, and of all that it starts.
    pub fn intercept(is_only_wall: bool) -> io::Result<Self> {
        let mut filter = filter(ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?, is_only_wall);
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // The first keeps a signal from failing a call that we have begun to look at, and needs Linux 5.19.
        for flags in [libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0] {
            let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
            // SAFETY: the kernel copies the program, which outlives the call.
            let listener =
                unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) };
            if listener >= 0 {
                // SAFETY: the descriptor is new, and nothing else has it.
                return Ok(Self(unsafe { OwnedFd::from_raw_fd(listener as i32) }));
            }
        }
        Err(io::Error::last_os_error())
    }

    /// An error means that the caller was interrupted or has ended.
    pub fn next(&self) -> io::Result<Call> {
        let data = seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut told = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: this request writes one `seccomp_notif`, and is given one.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut told) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Call { id: told.id, thread: told.pid, number: told.data.nr.into(), arguments: told.data.args })
    }

    pub fn answer(&self, call: &Call, refusal: Option<Errno>) {
        let (error, flags) = refusal.map_or((0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE), |it| (-it.raw_os_error(), 0));
        let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags: flags as u32 };
        // SAFETY: this request reads one `seccomp_notif_resp`, and is given one.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) };
    }
}
