//! All that depends on the operating system. A port replaces this module.

pub mod directories;
mod process;
mod socket;
mod transport;

pub(crate) use process::DaemonProcess;
pub use process::installed_daemon;
pub use socket::default_socket_path;
pub(crate) use socket::{connect, private_socket_path};
pub use transport::Transport;
