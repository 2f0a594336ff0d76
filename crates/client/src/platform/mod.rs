//! All that depends on the operating system. A port replaces this module.

mod process;
mod socket;
mod transport;

pub(crate) use process::DaemonProcess;
pub use socket::default_socket_path;
pub(crate) use socket::{connect, private_socket_path};
pub use transport::Transport;
