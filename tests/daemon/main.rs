//! The daemon and its commands, through a real socket. One binary, so that it is linked once.

mod sandbox;

// Through the `shaderd` binary.
mod commands;
mod configuration;
mod direct3d;
mod doctor;
mod life;
mod linking;
mod maxwell;
mod running;

// Through the server, with a translator that tests can steer.
mod fake;
mod flights;
mod protocol;
mod storage;
mod variants;
