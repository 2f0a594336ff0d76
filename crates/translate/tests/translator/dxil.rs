//! DXIL, as far as it can be judged without a device.

use std::collections::BTreeSet;
use std::fs;

use shaderd_dxil::decode::Operation;
use shaderd_guest::{
    BindPoint, BindingRange, Count, Feature, Guest, HeapView, Host, Request, Source, SubgroupSizes,
};
use shaderd_translate::{inspect, translate};
use strum::VariantArray;
use walkdir::WalkDir;

use crate::support::{corpus, d3d_request, disassemble, spirv_for, validate};

fn request(path: &str) -> Request {
    let features = !shaderd_guest::Features::empty();
    d3d_request(fs::read(corpus().join(path)).unwrap(), Host { features, ..Host::default() })
        .unwrap()
}

fn text(request: &Request) -> String {
    let module = spirv_for(request);
    validate(&module.spirv).unwrap();
    disassemble(&module.spirv)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part} in\n{text}"));
}

fn failure(request: &Request) -> String {
    translate(request, &request.shaders[0]).result.unwrap_err().to_string()
}

fn names(translated: bool) -> BTreeSet<&'static str> {
    let operations = Operation::VARIANTS.iter().filter(|it| it.refusal().is_none() == translated);
    operations.map(|operation| operation.name()).collect()
}

#[test]
fn a_container_is_the_guest_that_its_code_is() {
    let [dxil, dxbc] = ["dxc", "fxc5"]
        .map(|it| request(&format!("guests/{it}/basic_compute/compute.bin")).shaders.remove(0));
    assert_eq!(
        [dxil.guest, dxbc.guest, Guest::Dxil.of_code(&dxbc.code)],
        [Guest::Dxil, Guest::D3d, Guest::D3d]
    );
    assert_eq!(
        [Guest::Dxil.of_code(&[]), Guest::Rdna2.of_code(&dxil.code)],
        [Guest::Dxil, Guest::Rdna2]
    );
}

#[test]
fn the_manual_lists_every_operation_on_its_side() {
    let manual = fs::read_to_string(corpus().join("../../docs/guests/dxil.md")).unwrap();
    for (heading, translated) in [("### Translated", true), ("### Refused", false)] {
        let section = manual.split(heading).nth(1).unwrap().split("\n#").next().unwrap();
        let listed = section.split('`').skip(1).step_by(2).flat_map(str::split_whitespace);
        assert_eq!(BTreeSet::from_iter(listed), names(translated));
    }
}

#[test]
fn every_translated_operation_is_in_a_shader_that_the_tests_use() {
    let mut unused = names(true);
    let files = ["guests/dxc", "dxil"].into_iter().flat_map(|it| WalkDir::new(corpus().join(it)));
    for file in files.map(Result::unwrap).filter(|file| file.file_type().is_file()) {
        if let Ok(listing) = shaderd_dxil::disassemble(&fs::read(file.path()).unwrap()) {
            listing.split_whitespace().for_each(|word| _ = unused.remove(word));
        }
    }
    assert_eq!(unused, BTreeSet::new());
}

#[test]
fn what_is_not_translated_is_refused_by_name() {
    let cases = [
        ("library", "a library"),
        ("mesh", "a mesh shader"),
        ("amplification", "an amplification shader"),
        ("ray_query", "ray tracing (AllocateRayQuery at offset"),
        ("feedback", "sampler feedback"),
    ];
    for (name, cause) in cases {
        let code = fs::read(corpus().join(format!("dxil/refused/{name}.dxil"))).unwrap();
        let message =
            d3d_request(code, Host::default()).map_or_else(|it| it.to_string(), |it| failure(&it));
        assert!(message.starts_with(&format!("unsupported: {cause}")), "{message}");
    }
}

#[test]
fn barycentrics_shading_rates_and_denormal_modes_reach_the_module() {
    let pixel = text(&request("dxil/barycentrics.dxil"));
    assert_has(
        &pixel,
        &["BuiltIn BaryCoordKHR", "BuiltIn BaryCoordNoPerspKHR", "InterpolateAtCentroid"],
    );
    assert_has(
        &pixel,
        &["BuiltIn ShadingRateKHR", "FullyCoveredEXT", "FragStencilRefEXT", "DenormPreserve 32"],
    );
    // All three components of the register, and only what `precise` is made of.
    assert_eq!([" PerVertexKHR", " NoContraction"].map(|it| pixel.matches(it).count()), [3, 1]);

    let mut vertex = request("dxil/rate.dxil");
    assert_has(
        &text(&vertex),
        &["PrimitiveShadingRateKHR", "BuiltIn ViewIndex", "DenormFlushToZero 32"],
    );
    vertex.host.features -= Feature::SubgroupsInAllStages;
    assert_has(&failure(&vertex), &["subgroups_in_all_stages (WaveReadLaneFirst"]);
    assert!(!text(&request("guests/dxc/float_arithmetic/compute.bin")).contains("Denorm"));
}

#[test]
fn a_wave_size_is_asked_of_a_host_that_has_it() {
    let mut request = request("dxil/wave_size.dxil");
    assert_eq!(
        failure(&request),
        "unsupported: waves of 64 lanes, where the host's subgroups have 32 to 32"
    );
    request.host.subgroup_sizes = SubgroupSizes { min: 32, max: 64 };
    assert_eq!(spirv_for(&request).recipe.subgroup_size, Some(64));
    assert_has(&text(&request), &["BuiltIn SubgroupSize", "MaximallyReconvergesKHR"]);
}

#[test]
fn one_operation_emits_and_cuts() {
    assert_has(&text(&request("dxil/emit_then_cut.dxil")), &["OpEmitVertex\nOpEndPrimitive"]);
}

#[test]
fn a_layout_can_put_every_view_of_a_heap_at_one_binding() {
    let mut request = request("guests/dxc/sm6_heap_buffers/compute.bin");
    let heaps = |request: &Request| {
        let bindings = spirv_for(request)
            .recipe
            .bindings
            .into_iter()
            .filter(|it| it.count == Count::Unbounded);
        Vec::from_iter(bindings.map(|binding| (binding.source, binding.at)))
    };
    use HeapView::*;
    let views =
        [UniformBuffer, StorageBuffer, StorageBuffer, UniformTexelBuffer, StorageTexelBuffer];
    assert_eq!(
        heaps(&request),
        views.map(|it| (Source::Slot(it.slot()), BindPoint { set: 1, binding: it as u32 }))
    );

    let (stage, mutable) = (request.shaders[0].stage, BindPoint { set: 3, binding: 7 });
    let range = |first, target| BindingRange { stage, first, count: 1, target };
    let indices = shaderd_guest::Slot::new(shaderd_guest::Class::ConstantBuffer, 2);
    request.layout.ranges = views.map(|view| range(view.slot(), mutable)).into();
    request.layout.ranges.push(range(indices, BindPoint { set: 0, binding: 0 }));
    assert_eq!(Vec::from_iter(heaps(&request).into_iter().map(|(_, at)| at)), [mutable; 5]);
    assert_has(&text(&request), &["NonUniform", "Aliased"]);
}

#[test]
fn a_listing_shows_ranges_globals_and_offsets() {
    insta::assert_snapshot!(
        inspect::disassembly(&request("dxil/operations.dxil").shaders[0]).unwrap()
    );
}

#[test]
fn helpers_are_kept_out_of_waves_unless_the_shader_asks_for_them() {
    let names = ["dxil/helpers.dxil", "dxil/model_6_7.dxil"];
    assert_eq!(
        names.map(|name| text(&request(name)).contains("BuiltIn HelperInvocation")),
        [true, false]
    );
}
