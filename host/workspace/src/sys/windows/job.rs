//! A keeper puts itself in a Job Object that ends with it, so that however it ends, its command's whole tree does too.
#![expect(unsafe_code, reason = "the standard library has neither Job Objects nor a way to open a process by its id")]

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::{Child, Command};
use std::ptr::null;

use windows_sys::Win32::Foundation::{HANDLE, WAIT_OBJECT_0};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, INFINITE, OpenProcess, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess,
    WaitForMultipleObjects,
};

/// What a shell reports for a command that was asked to end.
const ENDED: u8 = 143;

/// # Safety
/// `handle` is null, or is open and has no other owner.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn open(pid: u32, access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the call takes no pointer, and returns a new handle or null.
    unsafe { own(OpenProcess(access, 0, pid)) }
}

fn enter_job() -> io::Result<()> {
    // SAFETY: both arguments may be null, and the call returns a new handle or null.
    let job = unsafe { own(CreateJobObjectW(null(), null())) }?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let (handle, size) = (job.as_raw_handle(), size_of_val(&limits) as u32);
    // SAFETY: `job` is open, and `limits` has the type and the size that this class of information needs.
    let has_entered = unsafe {
        SetInformationJobObject(handle, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size) != 0
            && AssignProcessToJobObject(handle, GetCurrentProcess()) != 0
    };
    if !has_entered {
        return Err(io::Error::last_os_error());
    }
    // Closing it would end this process too. Windows closes it when the process has ended.
    std::mem::forget(job);
    Ok(())
}

/// Runs the process that `spawn` starts until it exits, we are told to end, or `parent` dies.
pub fn keep(parent: Option<u32>, spawn: impl FnOnce(fn(&mut Command)) -> io::Result<Child>) -> io::Result<i32> {
    let parent = open(parent.ok_or(io::ErrorKind::InvalidInput)?, PROCESS_SYNCHRONIZE)?;
    enter_job()?;
    let mut child = spawn(|_| {})?;
    let handles = [child.as_raw_handle(), parent.as_raw_handle()];
    // SAFETY: the array holds two handles, which stay open during the call.
    match unsafe { WaitForMultipleObjects(2, handles.as_ptr(), 0, INFINITE) } {
        WAIT_OBJECT_0 => child.wait().map(super::exit_code),
        _ => Ok(ENDED.into()),
    }
}

pub fn ask_to_end(pid: u32) {
    if let Ok(process) = open(pid, PROCESS_TERMINATE) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(process.as_raw_handle(), ENDED.into()) };
    }
}
