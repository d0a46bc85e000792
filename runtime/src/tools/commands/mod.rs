//! The tools that run commands, follow them, and read the record of past operations.

mod check_exec_environment;
mod command_report;
mod exec_command;
mod operation_read;
mod operation_recovery;
mod session_control;

pub use self::check_exec_environment::CheckExecEnvironment;
pub use self::exec_command::ExecCommand;
pub use self::operation_read::OperationRead;
pub use self::operation_recovery::OperationRecovery;
pub use self::session_control::SessionControl;
