//! Guest binaries through the daemon, the client and the Vulkan device, by the real commands.

mod changed;
mod checks;
mod direct3d;
mod direct3d9;
mod direct3d_scenes;
mod dxil;
mod imports;
mod maxwell;
mod maxwell_state;
mod rdna2;
mod rig;
mod runner;
