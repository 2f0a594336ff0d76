//! Shader Model 5.1's spaces and ranges.

use shaderd_guest::{BindPoint, BindingRange, Class, Count, Feature, Match, Request, Slot, Stage};
use shaderd_translate::translate;

use crate::assembler::assemble;
use crate::interface::{assert_has, listing, request};
use crate::support::spirv_for;

/// The instructions whose results are `NonUniform`.
fn marked(listing: &str) -> String {
    let is_marked = |id: &str| listing.contains(&format!("OpDecorate {id} NonUniform\n"));
    let results = listing.lines().filter_map(|line| line.split_once(" = Op"));
    let ops =
        results.filter(|(id, _)| is_marked(id)).filter_map(|(_, rest)| rest.split(' ').next());
    ops.collect::<Vec<_>>().join(" ")
}

/// Each row is a declaration, an access whose `~` operands are non-uniform, the kind of array in
/// the capability's name, and what must be marked.
#[rustfmt::skip]
const ACCESSES: [[&str; 4]; 13] = [
    ["dcl_constantbuffer cb0[2][9], 4, 1", "mov r1.x, ~cb0[r0.x+2][3].x", "UniformBuffer", "CopyObject AccessChain"],
    ["dcl_resource_raw t0[2][9], 1", "ld_raw r1.x, r0.x, ~t0[r0.x+2].x", "StorageBuffer", "CopyObject AccessChain"],
    ["dcl_resource_raw t0[2][9], 1", "bufinfo r1.x, ~t0[r0.x+2].x", "StorageBuffer", "CopyObject AccessChain"],
    ["dcl_uav_raw u0[2][9], 1", "store_raw ~u0[r0.x+2].x, r0.x, r0.x", "StorageBuffer", "CopyObject AccessChain"],
    ["dcl_uav_raw u0[2][9], 1", "atomic_or ~u0[r0.x+2], r0.x, r0.x", "StorageBuffer", "CopyObject AccessChain"],
    ["dcl_uav_structured u0[2][9], 4, 1", "imm_atomic_consume r1.x, ~u0[r0.x+2]", "StorageBuffer", "CopyObject AccessChain"],
    ["dcl_resource:1 t0[2][9], 0x4444, 1", "ld r1.x, r0.x, ~t0[r0.x+2].x", "UniformTexelBuffer", "CopyObject AccessChain Load"],
    ["dcl_uav_typed:1 u0[2][9], 0x4444, 1", "ld_uav_typed r1.x, r0.x, ~u0[r0.x+2].x", "StorageTexelBuffer", "CopyObject AccessChain Load"],
    ["dcl_uav_typed:3 u0[2][9], 0x4444, 1", "store_uav_typed ~u0[r0.x+2].xyzw, r0.x, r0.x", "StorageImage", "CopyObject AccessChain Load"],
    ["dcl_uav_typed:3 u0[2][9], 0x4444, 1", "atomic_iadd ~u0[r0.x+2], r0.x, r0.x", "StorageImage", "CopyObject AccessChain ImageTexelPointer"],
    ["dcl_resource:3 t0[2][9], 0x5555, 1", "resinfo r1.x, l(0), ~t0[r0.x+2].x", "SampledImage", "CopyObject AccessChain Load"],
    ["dcl_resource:3 t0[2][9], 0x5555, 1; dcl_sampler s0[0][3], 0", "gather4 r1.x, r0.x, ~t0[r0.x+2].x, s0[r0.x+0].x", "SampledImage", "CopyObject AccessChain Load SampledImage"],
    ["dcl_resource:3 t0[2][9], 0x5555, 1; dcl_sampler s0[0][3], 0", "sample_l r1.x, r0.x, t0[4].x, ~s0[r0.x+0], l(0)", "SampledImage", "CopyObject AccessChain Load SampledImage"],
];

fn compute(declarations: &str, code: &str) -> Vec<u8> {
    assemble(&format!(
        "cs_5_1; {declarations}; dcl_uav_raw u1[0][0], 0; dcl_thread_group 64, 1, 1;
         mov r0.x, threadid.x; {code}; store_raw u1[0].x, r0.x, r1.x; ret"
    ))
}

#[test]
fn a_non_uniform_index_marks_the_whole_way_to_its_resource_and_a_uniform_one_nothing() {
    for [declarations, access, kind, expected] in ACCESSES {
        let text = listing(compute(declarations, access));
        assert_eq!(marked(&text), expected, "{access}");
        let capability = format!("OpCapability {kind}ArrayNonUniformIndexing\n");
        assert_has(&text, &[&capability, "OpCapability ShaderNonUniform"]);
        assert_eq!(text.matches("NonUniformIndexing").count(), 1, "{access}");

        let text = listing(compute(declarations, &access.replace('~', "")));
        assert_has(&text, &[&format!("OpCapability {kind}ArrayDynamicIndexing\n")]);
        assert!(!text.contains("NonUniform"), "{access}");
    }
}

#[test]
fn a_range_needs_only_the_features_that_its_use_calls_for() {
    let features = |last: &str, operand: &str| {
        let declaration = format!("dcl_resource_raw t0[2][{last}], 1");
        spirv_for(&request(compute(&declaration, &format!("ld_raw r1.x, r0.x, {operand}.x"))))
            .recipe
            .features
    };
    assert!(features("9", "~t0[5]").is_empty());
    assert_eq!(features("9", "t0[r0.x+2]"), Feature::DynamicIndexing);
    assert_eq!(features("0xffffffff", "t0[5]"), Feature::UnboundedArrays);
    assert_eq!(
        features("9", "~t0[r0.x+2]"),
        Feature::DynamicIndexing | Feature::NonUniformIndexing
    );
}

#[test]
fn a_layout_places_any_register_of_any_space() {
    let default = request(compute(
        "dcl_constantbuffer cb0[500][500], 1, 0; dcl_uav_structured u0[3][0xffffffff], 4, 0xfffffff0",
        "mov r1.y, cb0[500][0].x; imm_atomic_alloc r1.x, u0[r1.y+3]",
    ));
    let places = |request: &Request| -> Vec<_> {
        let bindings = spirv_for(request).recipe.bindings;
        bindings
            .iter()
            .map(|it| (it.source.to_string(), it.at.set, it.at.binding, it.count))
            .collect()
    };
    let expected = |[output, constants, counter]: [(u32, u32); 3]| {
        [
            ("u0".to_owned(), output.0, output.1, Count::ONE),
            ("b500".to_owned(), constants.0, constants.1, Count::ONE),
            (
                "counter of u3 in space 4294967280".to_owned(),
                counter.0,
                counter.1,
                Count::Unbounded,
            ),
        ]
    };
    assert_eq!(places(&default), expected([(0, 192), (0, 1600), (0, 1605)]));

    let mut own = default.clone();
    let slots = [
        (Class::ReadWrite, 0, 0),
        (Class::ConstantBuffer, 0, 500),
        (Class::Counter, 0xffff_fff0, 3),
    ];
    own.layout.ranges.extend((1..).zip(slots).map(|(set, (class, space, index))| BindingRange {
        stage: Stage::Compute,
        first: Slot { class, space, index },
        count: 1,
        target: BindPoint { set, binding: 7 },
    }));
    assert_eq!(places(&own), expected([(1, 7), (2, 7), (3, 7)]));

    // This layout agrees with the default one where that has a fixed place.
    own.layout.ranges[0].target = BindPoint { set: 0, binding: 192 };
    let dependencies = translate(&default, &default.shaders[0]).dependencies;
    assert_eq!(own.context(&own.shaders[0]).check(&dependencies), Match::Differs);
}

#[test]
fn an_array_of_shader_model_5_binds_register_by_register() {
    let code = std::fs::read(
        crate::support::corpus().join("guests/fxc5/hlsl_resource_arrays/fragment.bin"),
    );
    let bindings = spirv_for(&request(code.unwrap())).recipe.bindings;
    assert!(bindings.len() > 4 && bindings.iter().all(|binding| binding.count == Count::ONE));
}
