//! RDNA2 code from ACO, for waves of 32 and of 64 lanes, and from LLVM's assembler.

mod in_process;
mod primitive_shaders;

use serde_json::Value;

use crate::changed::Changed;
use crate::checks::{check_fallbacks, check_results};
use crate::rig::{Rig, cases};

#[test]
fn wave32_cases_give_their_expected_results() {
    check_results(&cases("aco"), 137);
}

#[test]
fn wave64_cases_give_their_expected_results() {
    check_results(&cases("aco64"), 137);
}

#[test]
fn assembled_cases_give_their_expected_results() {
    check_results(&cases("llvm"), 37);
}

#[test]
fn assembled_cases_give_the_same_results_on_subgroups_of_16() {
    let names = cases("llvm");
    let run = Rig::new().with_variable("LP_NATIVE_VECTOR_WIDTH", "512").replay(&names, &[]);
    run.assert_no_failure();
    assert_eq!(run.passed, names);
    run.assert_valid("vulkan1.3");
}

#[test]
fn rdna2_cases_give_the_same_results_through_the_fallbacks() {
    let mut names = [cases("aco"), cases("llvm")].concat();
    let kinds = ["/rdna_", "/atomic_", "/buffer_", "/double_convert", "/frag_d"];
    names.retain(|name| kinds.iter().any(|kind| name.contains(kind)));
    check_fallbacks(names);
}

/// The case follows pointers from table to table, moves a V#, and has data in its code.
#[test]
fn the_same_code_at_other_addresses_is_a_hit_and_with_other_range_checks_is_not() {
    let rig = Rig::new();
    let case = || Changed::new("llvm/rdna_descriptor_chain");
    let counts_after = |case: Changed| {
        case.assert_passes(&rig);
        let stats = rig.shaderd(&["stats"]);
        ["entries", "translations"].map(|key| stats[key].as_u64().unwrap())
    };
    let first = counts_after(case());
    assert_eq!(first[0], 1);
    assert_eq!(counts_after(case().case(move_everything)), first);

    let unchecked = case().case(|json| {
        let word = &mut json["stages"][0]["state"]["user_sgprs"][7];
        *word = (word.as_u64().unwrap() & !(1 << 28)).into();
    });
    assert_eq!(counts_after(unchecked)[0], 2);
}

/// Moves the code and all memory, and with them each pair of words that points into memory.
fn move_everything(case: &mut Value) {
    const DISTANCE: u64 = 0x31_9000_0100;
    let number = |json: &Value| json.as_u64().unwrap();
    let regions = case["memory"].as_array().unwrap().iter();
    let ranges: Vec<_> = regions
        .map(|region| {
            number(&region["address"])..number(&region["address"]) + number(&region["size"])
        })
        .collect();
    let moved = |pair: u64| {
        if ranges.iter().any(|range| range.contains(&pair)) { pair + DISTANCE } else { pair }
    };

    for region in case["memory"].as_array_mut().unwrap() {
        region["address"] = moved(number(&region["address"])).into();
        if let Some(Value::String(text)) = region.get_mut("hex") {
            let mut bytes = hex::decode(&text).unwrap();
            for pair in bytes.as_chunks_mut().0 {
                *pair = moved(u64::from_le_bytes(*pair)).to_le_bytes();
            }
            *text = hex::encode(bytes);
        }
    }
    let state = &mut case["stages"][0]["state"];
    state["address"] = (number(&state["address"]) + DISTANCE).into();
    for [low, high] in state["user_sgprs"].as_array_mut().unwrap().as_chunks_mut().0 {
        let pair = moved(number(high) << 32 | number(low));
        (*low, *high) = ((pair as u32).into(), (pair >> 32).into());
    }
}
