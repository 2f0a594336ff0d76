//! The shaderd daemon and its commands.
