//! The daemon and its commands, through a real socket. One binary, so that it is linked once.

mod sandbox;
mod served;
mod workload;

// Through the `shaderd` binary.
mod commands;
mod configuration;
mod corpus;
mod direct3d;
mod doctor;
mod guide;
mod library;
mod life;
mod linking;
mod maxwell;
mod packages;
mod playlists;
mod prewarm;
mod readme;
mod reliability;
mod remote;
mod running;

// Through the server, with a translator that tests can steer.
mod blobs;
mod collections;
mod fake;
mod flights;
mod moving;
mod protocol;
mod session;
mod size;
mod storage;
mod upkeep;
mod variants;
mod versions;
