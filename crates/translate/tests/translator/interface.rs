//! The shape of the output: ports, modes, types and control flow.

use shaderd_guest::{Feature, Host, Request, Scalar};

use crate::assembler::{Element, assemble, assemble_with};
use crate::support::{
    before_and_after_passes, corpus, d3d_request, disassemble, spirv_for, validate,
};

pub fn request(code: Vec<u8>) -> Request {
    d3d_request(code, Host::default()).unwrap()
}

pub fn listing(code: Vec<u8>) -> String {
    let spirv = spirv_for(&request(code)).spirv;
    assert_eq!(validate(&spirv), Ok(()));
    disassemble(&spirv)
}

#[track_caller]
pub fn assert_has(listing: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(listing.contains(part), "no {part} in:\n{listing}"));
}

#[test]
fn a_loop_keeps_its_shape_and_loses_its_waste() {
    let text = "cs_5_0; dcl_globalFlags:1; dcl_uav_raw u0; dcl_thread_group 64, 1, 1;
                mov r0.xy, l(0,0,0,0); imul null, r3.x, threadid.x, l(9);
                loop;
                  uge r1.x, r0.x, threadid.x; breakc_nz r1.x;
                  utof r1.x, r0.x; utof r1.y, r0.x; mad r0.y, r1.x, r1.y, r0.y;
                  lt r1.x, l(100.0), r0.y; ine r1.y, r0.x, l(3); and r1.x, r1.x, r1.y;
                  if_nz r1.x; imm_atomic_iadd r2.x, u0, l(4), l(1); break; endif;
                  iadd r3.x, r3.x, l(1); iadd r0.x, r0.x, l(1);
                endloop;
                store_raw u0.x, l(0), r0.y; ret";
    let [_, lowered] = before_and_after_passes(&request(assemble(text)));
    insta::assert_snapshot!(lowered.function);
}

#[test]
fn float_code_needs_no_variables_and_hardly_a_bitcast() {
    for case in ["game_pbr", "game_ray_march"] {
        let text = listing(
            std::fs::read(corpus().join(format!("guests/fxc5/{case}/fragment.bin"))).unwrap(),
        );
        assert!(!text.contains("_ptr_Function") && !text.contains("_ptr_Private"), "{case}");
        assert!(text.matches("OpBitcast").count() * 100 <= text.lines().count(), "{case}:\n{text}");
    }
}

#[test]
fn arithmetic_is_precise_unless_refactoring_is_allowed() {
    let count = |flags: &str, control: &str| {
        let text = format!(
            "ps_5_0; {flags}; dcl_input_ps:2 v0.xy; dcl_output o0.xy; mul:{control} o0.x, v0.x, v0.y; add o0.y, v0.x, v0.y; ret"
        );
        listing(assemble(&text)).matches("NoContraction").count()
    };
    assert_eq!(
        [count("", "0"), count("dcl_globalFlags:1", "100"), count("dcl_globalFlags:1", "0")],
        [2, 1, 0]
    );
}

#[test]
fn a_vertex_shader_names_its_attributes_and_exports_its_whole_signature() {
    let inputs: [Element; 3] =
        [("POSITION", 3, 0, 0xf), ("UNUSED", 3, 1, 0xf), ("BONES", 2, 2, 0x3)];
    let outputs: [Element; 3] =
        [("SV_Position", 3, 0, 0xf), ("SV_ClipDistance", 3, 1, 0x3), ("NEVER_WRITTEN", 3, 5, 0x4)];
    let text = "vs_5_0; dcl_input v0.xyzw; dcl_input v1.xyzw; dcl_input v2.xy; dcl_output_siv o0.xyzw, 1; dcl_output_siv o1.xy, 2;
                dcl_output_siv o1.z, 3; dcl_output_siv o2.x, 4; mov o0.xyzw, v0.xyzw; itof o1.xyz, v2.xyxx; mov o2.x, v2.x; ret";
    let code = assemble_with(text, &inputs, &outputs);
    assert_has(
        &listing(code.clone()),
        &["Invariant", "PointSize", "ClipDistance", "CullDistance", "Layer", "Location 5"],
    );

    let recipe = spirv_for(&request(code)).recipe;
    let attributes: Vec<_> = recipe
        .vertex_inputs
        .iter()
        .map(|input| (&input.semantic.as_ref().unwrap().name[..], input.location, input.scalar))
        .collect();
    assert_eq!(attributes, [("POSITION", 0, Scalar::Float), ("BONES", 2, Scalar::Sint)]);
    assert_eq!(
        recipe.features,
        Feature::ClipDistance | Feature::CullDistance | Feature::LayerFromVertex
    );
    assert!(recipe.y_up);
}

#[test]
fn a_pixel_shader_states_its_modes() {
    let text = "ps_5_0; dcl_globalFlags:5; dcl_input_ps:5 v0.x; dcl_input_ps:6 v1.x; dcl_output o3.x; dcl_output depthgreaterequal;
                dcl_output stencilref; dcl_output outputcoverage;
                mov depthgreaterequal, v0.x; mov stencilref, l(1); mov outputcoverage, inputcoverage.x; mov o3.x, innercoverage; ret";
    let code = assemble_with(text, &[], &[("SV_Target", 1, 3, 0x1)]);
    let modes = [
        "EarlyFragmentTests",
        "DepthReplacing",
        "DepthGreater",
        "StencilRefReplacingEXT",
        "FullyCoveredEXT",
    ];
    assert_has(&listing(code.clone()), &modes);
    // The unread input still makes it run once a sample.
    assert_has(&listing(code.clone()), &["NoPerspective", "Centroid", "BuiltIn SampleId"]);
    let outputs = spirv_for(&request(code)).recipe.color_outputs;
    assert_eq!(
        outputs.iter().map(|output| (output.location, output.scalar)).collect::<Vec<_>>(),
        [(3, Scalar::Uint)]
    );
}

#[test]
fn an_ordered_view_is_unlocked_once_whichever_way_the_shader_returns() {
    let text = "ps_5_0; dcl_uav_raw:40 u0; dcl_input_ps:1 v0.x;
                loop; ld_raw r0.x, l(0), u0.x; retc_z r0.x; breakc_z v0.x; endloop; store_raw u0.x, l(0), v0.x; ret";
    let text = listing(assemble(text));
    assert_has(
        &text,
        &["PixelInterlockOrderedEXT", "Coherent", "OpEndInvocationInterlockEXT\nOpReturn"],
    );
    assert_eq!(text.matches("OpReturn").count(), 1);
}

/// Every image instruction on every shape: it is valid, or refused because Direct3D forbids it.
#[test]
fn image_instructions_fit_every_shape_or_refuse_it() {
    let shapes = [
        "buffer",
        "1d",
        "2d",
        "2dms",
        "3d",
        "cube",
        "1darray",
        "2darray",
        "2dmsarray",
        "cubearray",
    ];
    let instructions = [
        "ld o0.xyzw, v0.xyzw, t0.xyzw",
        "ldms o0.xyzw, v0.xyzw, t0.xyzw, v0.w",
        "sample o0.xyzw, v0.xyzw, t0.xyzw, s0",
        "sample_b o0.xyzw, v0.xyzw, t0.xyzw, s0, v0.w",
        "sample_l o0.xyzw, v0.xyzw, t0.xyzw, s0, v0.w",
        "sample_d o0.xyzw, v0.xyzw, t0.xyzw, s0, v0.wzyx, v0.yxwz",
        "sample_c o0.xyzw, v0.xyzw, t0.xxxx, s0, v0.w",
        "sample_c_lz o0.xyzw, v0.xyzw, t0.xxxx, s0, v0.w",
        "gather4 o0.xyzw, v0.xyzw, t0.xyzw, s0.z",
        "gather4_c o0.xyzw, v0.xyzw, t0.xyzw, s0.x, v0.w",
        "gather4_po o0.xyzw, v0.xyzw, v0.zwzz, t0.xyzw, s0.y",
        "gather4_po_c o0.xyzw, v0.xyzw, l(-20,3,0,0), t0.xyzw, s0.x, v0.w",
        "lod o0.xyzw, v0.xyzw, t0.xyzw, s0",
        "resinfo:1 o0.xyzw, v0.x, t0.xyzw",
        "bufinfo o0.x, t0.xyzw",
        "samplepos o0.xyzw, t0.xyzw, v0.x",
        "resinfo:2 o0.xyzw, v0.x, u0.xyzw",
        "ld_uav_typed o0.xyzw, v0.xyzw, u0.xyzw; store_uav_typed u0.xyzw, v0.wzyx, v0.xyzw",
        "ld_s o0.xyz, o0.w, v0.xyzw, t0.xyzw",
        "ldms_s o0.xyz, o0.w, v0.xyzw, t0.xyzw, v0.w",
        "ld_uav_typed_s o0.xyz, o0.w, v0.xyzw, u0.xyzw",
        "sample_c_cl_s o0.xyz, o0.w, v0.xyzw, t0.xxxx, s0, v0.w, v0.z",
        "imm_atomic_cmp_exch o0.x, u0, v0.xyzw, v0.x, v0.y",
    ];
    let unchecked = Host {
        features: Host::default().features - Feature::RobustBuffers - Feature::RobustImages,
        ..Host::default()
    };
    let mut table = String::new();
    for instruction in instructions {
        let declaration =
            if instruction.contains("u0") { "dcl_uav_typed:@ u0" } else { "dcl_resource:@ t0" };
        let accepts = |&(dimension, _): &(u32, &str)| {
            let modules = [("0x5555", Host::default()), ("0x3333", unchecked)].map(|(texel, host)| {
                let declaration = declaration.replace('@', &format!("{dimension:x}"));
                let text = format!("ps_5_0; {declaration}, {texel}; dcl_sampler s0; dcl_input_ps:1 v0.xyzw; dcl_output o0.xyzw; {instruction}; ret");
                let request = d3d_request(assemble(&text), host).unwrap();
                let modules = shaderd_translate::translate(&request, &request.shaders[0]).result.ok()?;
                assert_eq!(validate(&modules[0].spirv), Ok(()), "{text}");
                Some(modules)
            });
            modules.iter().any(Option::is_some)
        };
        let accepted: Vec<_> = (1..).zip(shapes).filter(accepts).map(|(_, name)| name).collect();
        table += &format!("{}: {}\n", instruction.split(' ').next().unwrap(), accepted.join(" "));
    }
    insta::assert_snapshot!(table);
}

#[test]
fn storage_buffers_share_no_type() {
    let code = std::fs::read(corpus().join("guests/fxc5/buffer_access/compute.bin")).unwrap();
    let text = disassemble(&spirv_for(&d3d_request(code, Host::default()).unwrap()).spirv);
    let variables = text.lines().filter_map(|line| line.split_once("= OpVariable "));
    let types = Vec::from_iter(variables.filter_map(|(_, it)| it.strip_suffix(" StorageBuffer")));
    assert!(matches!(types[..], [read, written] if read != written), "{types:?}");
}

#[test]
fn a_float_equality_has_its_constant_on_the_right() {
    let text = listing(assemble(
        "cs_5_0; dcl_uav_raw u0; dcl_thread_group 64, 1, 1; mov r0.y, l(0); utof r0.x, threadid.x;
         eq r0.x, r0.y, r0.x; store_raw u0.x, l(0), r0.x; ret",
    ));
    let comparison = text.lines().find(|line| line.contains("OpFOrdEqual")).unwrap();
    assert!(comparison.ends_with("%float_0"), "{text}");
}
