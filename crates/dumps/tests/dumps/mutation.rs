//! Samples with bytes changed at random. Whatever is read from them must be a valid request.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use shaderd_guest::Request;

use crate::archives::zip;
use crate::support::{Files, Read, sample, sample_files};

static SAMPLES: LazyLock<Vec<Files>> = LazyLock::new(|| {
    let alone = |name: &str| vec![(name.to_owned(), sample(name))];
    vec![
        sample_files("ryujinx-cache/deflate"),
        sample_files("ryujinx-cache/brotli")[..4].to_vec(),
        alone("yuzu-cache/eden/vulkan.bin"),
        alone("yuzu-cache/yuzu/opengl.bin"),
        alone("dksh/array_constant_comp.dksh"),
        alone("dksh/tess_triangles_tese.dksh"),
        alone("ryujinx-dump/Dumps01/Full/Shader0011.bin"),
        vec![("a.zip".to_owned(), zip(&sample_files("ryujinx-cache/deflate")))],
    ]
});

#[derive(Clone, Debug)]
enum Change {
    Flip(u8),
    Word(u32),
    Truncate,
    Remove(usize),
}

fn change() -> impl Strategy<Value = Change> {
    let extremes = prop::sample::select(vec![0, 1, 6, 0xffff, 1 << 24, 1 << 31, u32::MAX]);
    prop_oneof![
        4 => (0..8u8).prop_map(Change::Flip),
        4 => extremes.prop_map(Change::Word),
        1 => Just(Change::Truncate),
        1 => (1..200usize).prop_map(Change::Remove),
    ]
}

fn apply(bytes: &mut Vec<u8>, offset: usize, change: &Change) {
    match *change {
        Change::Flip(bit) => bytes[offset] ^= 1 << bit,
        Change::Word(word) => bytes[offset & !3..]
            .iter_mut()
            .zip(word.to_le_bytes())
            .for_each(|(old, new)| *old = new),
        Change::Truncate => bytes.truncate(offset + 1),
        Change::Remove(count) => drop(bytes.drain(offset + 1..bytes.len().min(offset + 1 + count))),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_change_panics_or_makes_more_programs(
        sample: Index,
        changes in prop::collection::vec((any::<[Index; 2]>(), any::<bool>(), change()), 1..12),
    ) {
        let mut files = sample.get(&SAMPLES).clone();
        for ([file, place], is_in_header, change) in &changes {
            let bytes = &mut file.get_mut(&mut files).1;
            let reach = if *is_in_header { bytes.len().min(128) } else { bytes.len() };
            apply(bytes, place.index(reach), change);
        }
        let programs = Read::folder(&files).programs;
        prop_assert!(programs.len() <= 18);
        for program in programs {
            prop_assert_eq!(Request::new(program.shaders_with_facts()).validate(), Ok(()));
        }
    }
}
