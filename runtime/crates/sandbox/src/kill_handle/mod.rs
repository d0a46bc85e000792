//! Ties a command's life to the runtime. When its [`KillHandle`] is used, or the runtime is gone,
//! the command ends along with everything that it started.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use self::unix::*;
#[cfg(windows)]
pub(crate) use self::windows::*;
