//! What geometry and tessellation stages, classes and tiled reads become. The conformance tests
//! run them.

use shaderd_guest::{Answer, Fact, Feature, Host, Match, Question, Setting};
use shaderd_translate::translate;

use crate::assembler::assemble;
use crate::interface::{assert_has, listing, request};
use crate::samples::{CLASSES, PHASES, STREAMS, TILED};
use crate::support::{d3d_request, disassemble, spirv_for};

#[test]
fn a_hull_shader_sets_up_the_tessellator_and_waits_only_to_read_its_control_points() {
    let text = listing(assemble(PHASES));
    assert_has(
        &text,
        &["OutputVertices 4", "Triangles", "SpacingEqual", "VertexOrderCw", "Location 29"],
    );
    assert_eq!(text.matches("OpControlBarrier").count(), 1);
    let text = listing(assemble(&PHASES.replace("vocp[r0.x+1][0]", "vicp[r0.x+0][1]")));
    assert!(!text.contains("OpControlBarrier"), "{text}");

    let domain = listing(assemble(
        "ds_5_0; dcl_tessellator_domain:3; dcl_output o0.x; mov o0.x, domainpoint.y; ret",
    ));
    assert!(domain.contains("Quads") && !domain.contains("Spacing"), "{domain}");
}

#[test]
fn streams_that_lead_nowhere_cost_nothing() {
    let text = listing(assemble(STREAMS));
    assert_eq!(text.matches("OpEmitVertex").count(), 1);
    assert!(!text.contains("Stream") && !text.contains("OpBranch"), "{text}");
}

#[test]
fn a_setting_is_a_variant_only_of_the_shaders_that_it_changes() {
    let is_variant = |text: &str, setting, word| {
        let mut request = request(assemble(text));
        let dependencies = translate(&request, &request.shaders[0]).dependencies;
        request.shaders[0]
            .facts
            .push(Fact::new(Question::Setting(setting), Answer::Words(vec![word])));
        request.context(&request.shaders[0]).check(&dependencies) != Match::Holds
    };
    let [one, two] =
        ["ps_5_0; dcl_output o0.xyzw; ret", "ps_5_0; dcl_output o0.xyzw; dcl_output o1.xyzw; ret"];
    assert!(
        is_variant(two, Setting::DualSourceBlend, 1)
            && is_variant(STREAMS, Setting::RasterisedStream, 2)
    );
    assert!(
        !is_variant(two, Setting::DualSourceBlend, 0)
            && !is_variant(one, Setting::DualSourceBlend, 1)
    );
}

#[test]
fn the_members_of_classes_are_arrays_of_every_register() {
    let bindings = spirv_for(&request(assemble(CLASSES))).recipe.bindings;
    let summary: Vec<_> =
        bindings.iter().map(|it| format!("{} {:?}", it.source, it.count)).collect();
    assert_eq!(
        summary,
        ["b16 Fixed(1)", "u0 Fixed(1)", "t0 Fixed(128)", "s0 Fixed(16)", "b0 Fixed(14)"]
    );
}

#[test]
fn a_read_with_a_status_is_one_sparse_read_or_else_always_mapped() {
    let text = listing(assemble(TILED));
    assert_has(&text, &["OpImageSparseFetch", "OpImageSparseGather", "Grad|MinLod"]);
    assert_eq!(text.matches("= OpImage").count(), 6, "each read, and its test: {text}");

    let host = Host { features: Host::default().features - Feature::Residency, ..Host::default() };
    let text = disassemble(&spirv_for(&d3d_request(assemble(TILED), host).unwrap()).spirv);
    assert!(!text.contains("Sparse") && text.contains("%uint_4294967295"), "{text}");
}
