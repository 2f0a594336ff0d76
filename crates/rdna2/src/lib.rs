//! The front end for RDNA2, the PlayStation 5's GPU.

pub mod decode;
