//! The fuzzers' checks, on input that is the same at every run. They need `spirv-val`.

use std::path::Path;
use std::{fs, panic};

use shaderd_guest::{Request, SubgroupSizes};
use shaderd_hostile::large::{self, Language, Shape};
use shaderd_hostile::{State, Target, mutants, settle, validate};
use strum::VariantArray;

/// Gives the percentage of mutants that translate: too few would leave the later passes untried.
fn mutate(target: Target, count: usize) -> usize {
    let seeds = target.seeds();
    let is_translated = |input: &Vec<u8>| {
        panic::catch_unwind(|| target.check_and_validate(input)).unwrap_or_else(|_| {
            panic!("to keep the input, run: shaderd-hostile mutate {target} {count} DIR")
        })
    };
    100 * mutants(&seeds, count as u64).take(count).filter(is_translated).count() / count
}

#[test]
fn mutated_dxbc_is_refused_or_valid() {
    assert!(mutate(Target::Dxbc, 600) > 15);
}

#[test]
fn mutated_direct3d_9_is_refused_or_valid() {
    assert!(mutate(Target::D3d9, 600) > 5);
}

#[test]
fn mutated_dxil_is_refused_or_valid() {
    assert!(mutate(Target::Dxil, 1500) > 5);
}

#[test]
fn mutated_maxwell_is_refused_or_valid() {
    assert!(mutate(Target::Maxwell, 300) > 15);
}

#[test]
fn mutated_rdna2_is_refused_or_valid() {
    assert!(mutate(Target::Rdna2, 300) > 15);
}

#[test]
fn mutated_requests_are_refused_or_valid() {
    assert!(mutate(Target::Request, 300) > 5);
}

#[test]
fn mutated_dumps_give_only_valid_requests() {
    mutate(Target::Dumps, 200);
}

#[test]
fn a_pack_keeps_its_sound_records_among_any_others() {
    mutate(Target::Pack, 2000);
}

/// `findings/TARGET/` has each input that once failed, named after the fault.
#[test]
fn past_findings_stay_fixed() {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("findings")).unwrap();
    for folder in folders.map(Result::unwrap) {
        let target: Target = folder.file_name().to_str().unwrap().parse().unwrap();
        for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
            println!("{target}: {:?}", file.file_name());
            target.check_and_validate(&fs::read(file.path()).unwrap());
        }
    }
}

/// Each step adds at least one instruction of five words.
#[test]
fn every_shape_keeps_its_size_and_is_valid() {
    for (&language, &shape) in Language::VARIANTS
        .iter()
        .flat_map(|it| Shape::VARIANTS.iter().map(move |shape| (it, shape)))
    {
        let bytes = [2, 6].map(|size| {
            let mut request = Request::new(vec![large::shader(language, shape, size)]);
            request.host.subgroup_sizes = SubgroupSizes { min: 8, max: 8 };
            let spirv = settle(&mut request, &mut State::new(0)).unwrap().remove(0).spirv;
            validate(&spirv);
            spirv.len()
        });
        assert!(bytes[1] >= bytes[0] + 2 * 20, "{language}, {shape}: {bytes:?}");
    }
}
