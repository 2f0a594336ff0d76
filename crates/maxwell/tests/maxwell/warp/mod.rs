//! A warp has 32 lanes, whatever the host's subgroups have.

mod derivatives;
mod instructions;
mod lowering;

use shaderd_guest::{Host, SubgroupSizes};

use crate::corpus::Case;

const SUBGROUP_SIZES: [u32; 4] = [8, 16, 32, 64];

fn host(subgroup_size: u32) -> Host {
    let subgroup_sizes = SubgroupSizes { min: subgroup_size, max: subgroup_size };
    Host { subgroup_sizes, ..Host::default() }
}

#[test]
fn compiled_warp_code_is_exact_on_any_subgroup() {
    let names = [
        "cuda_vote",
        "cuda_shuffle_warp",
        "cuda_shuffle_narrow",
        "cuda_atomics_global",
        "atomic_buffer",
    ];
    for name in names {
        let case = Case::load(&format!("nvrtc/{name}"));
        for size in SUBGROUP_SIZES {
            assert_eq!(case.check(&host(size), size as usize), Ok(true), "{name} on {size}");
        }
    }
}
