//! Syncing through a remote.

mod folder;
mod relay;
mod s3;
mod seaweed;
