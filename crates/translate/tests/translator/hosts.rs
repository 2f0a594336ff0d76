//! Output respects the host and the layout, and depends on no more of them than it read.

use shaderd_guest::{
    Answer, BindPoint, BindingRange, Class, Descriptor, Fact, FailureKind, Feature, Features, Host,
    Match, PrivateWord, Question, Refusal, Request, RuntimeValue, Slot, Source, Stage, TexelFormat,
};
use shaderd_translate::translate;

use crate::assembler::assemble;
use crate::support::{d3d_request, disassemble, spirv_for, validate_for};

fn request(text: &str, features: Features) -> Request {
    d3d_request(assemble(text), Host { features, ..Host::minimal() }).unwrap()
}

fn refusal(request: &Request) -> Refusal {
    translate(request, &request.shaders[0]).result.unwrap_err()
}

/// The listing, and the features that the recipe asks for.
fn listing(request: &Request) -> (String, Features) {
    let module = spirv_for(request);
    assert_eq!(validate_for("vulkan1.1", &module.spirv), Ok(()));
    (disassemble(&module.spirv), module.recipe.features)
}

const DOUBLES: &str = "cs_5_0; dcl_uav_raw u0; dcl_thread_group 1, 1, 1; utod r0.xy, threadid.xxxx; dmul r0.xy, r0.xyxy, r0.xyxy;";

#[test]
fn a_missing_feature_is_named_unless_only_dead_code_needs_it() {
    let live = format!("{DOUBLES} store_raw u0.xy, l(0), r0.xyxx; ret");
    let Refusal::Failed(failure) = refusal(&request(&live, Features::empty())) else { panic!() };
    assert_eq!(
        (failure.kind, failure.missing_feature),
        (FailureKind::Unsupported, Some(Feature::Float64))
    );
    assert_eq!(listing(&request(&live, Feature::Float64.into())).1, Feature::Float64);

    let (dead, features) = listing(&request(&format!("{DOUBLES} ret"), Features::all()));
    assert_eq!((dead.matches("OpCapability").count(), features), (1, Features::empty()));
}

#[test]
fn float_modes_are_asked_for_the_widths_in_use() {
    let (text, features) = listing(&request(
        &format!("{DOUBLES} store_raw u0.xy, l(0), r0.xyxx; ret"),
        Features::all(),
    ));
    assert_eq!(features, Feature::Float64 | Feature::PreserveNan64 | Feature::PreserveDenormals64);
    assert!(text.contains("DenormPreserve 64") && !text.contains("DenormFlushToZero"), "{text}");
}

#[test]
fn without_demotion_a_discarded_fragment_runs_on_but_stores_nothing() {
    let text = "ps_5_0; dcl_uav_raw u1; dcl_input_ps:2 v0.xy; dcl_output o0.xyzw;
                discard_nz v0.x; deriv_rtx o0.x, v0.y; store_raw u1.x, l(0), l(1); ret";
    let needed = Feature::FragmentStores | Feature::RobustBuffers;
    let (demoting, features) = listing(&request(text, needed | Feature::Demote));
    assert!(demoting.contains("OpDemoteToHelperInvocation") && features.contains(Feature::Demote));

    let (deferred, _) = listing(&request(text, needed));
    let order = ["OpDPdxCoarse", "OpSelectionMerge", "OpAccessChain", "OpKill"];
    let rest = order.iter().try_fold(&deferred[..], |rest, op| Some(rest.split_once(op)?.1));
    assert!(rest.is_some(), "{deferred}");
}

#[test]
fn without_draw_parameters_the_bases_are_private_data() {
    let text = "vs_5_0; dcl_input_sgv v0.x, 8; dcl_output o0.x; mov o0.x, v0.x; ret";
    assert!(
        listing(&request(text, Feature::DrawParameters.into())).0.contains("BuiltIn BaseInstance")
    );

    let mut without = request(text, Features::empty());
    without.layout.private_data_offset = 64;
    assert!(listing(&without).0.contains("Offset 68"));
    assert_eq!(
        spirv_for(&without).recipe.private_data,
        [PrivateWord { offset: 68, value: RuntimeValue::BaseInstance }]
    );
}

#[test]
fn formats_are_asked_for_together_and_only_if_the_host_needs_them() {
    let text = "cs_5_0; dcl_uav_typed:3 u0, 0x5555; dcl_uav_typed:3 u1, 0x4444; dcl_uav_typed:3 u2, 0x3333; dcl_thread_group 1, 1, 1;
                ld_uav_typed r0.xyzw, threadid.xyyy, u0.xyzw; store_uav_typed u1.xyzw, threadid.xyyy, r0.xyzw;
                atomic_imin u2, threadid.xyyy, r0.x; ret";
    let formats = |request: &Request| -> Vec<_> {
        let format = |descriptor| {
            if let Descriptor::StorageImage { format, .. } = descriptor { format } else { panic!() }
        };
        listing(request);
        spirv_for(request)
            .recipe
            .bindings
            .iter()
            .map(|binding| format(binding.descriptor))
            .collect()
    };
    assert_eq!(formats(&request(text, Features::all())), [None, None, Some(TexelFormat::R32i)]);

    let mut limited = request(text, Feature::ExtendedFormats.into());
    let questions =
        [0, 1].map(|index| Question::Format(Source::Slot(Slot::new(Class::ReadWrite, index))));
    assert_eq!(refusal(&limited), Refusal::Needs(questions.to_vec()));
    let answers = [TexelFormat::Rg16f, TexelFormat::Rgba8ui];
    limited.shaders[0].facts = questions
        .into_iter()
        .zip(answers)
        .map(|(question, format)| Fact::new(question, Answer::Format(format)))
        .collect();
    assert_eq!(formats(&limited), [Some(answers[0]), Some(answers[1]), Some(TexelFormat::R32i)]);
}

const COPY: &str = "cs_5_0; dcl_resource_raw t3; dcl_resource_raw t4; dcl_uav_raw u0; dcl_thread_group 1, 1, 1;
                    ld_raw r0.x, l(0), t3.x; ld_raw r0.y, l(0), t4.x; store_raw u0.x, l(0), r0.x; ret";

fn range(class: Class, count: u32, set: u32, binding: u32) -> BindingRange {
    BindingRange {
        stage: Stage::Compute,
        first: Slot::new(class, 0),
        count,
        target: BindPoint { set, binding },
    }
}

#[test]
fn a_layout_places_the_resources_that_are_used() {
    let mut request = request(COPY, Features::all());
    request.layout.ranges =
        vec![range(Class::ReadOnly, 4, 2, 10), range(Class::ReadWrite, 1, 1, 0)];
    let bindings = spirv_for(&request).recipe.bindings;
    let summary: Vec<_> = bindings
        .iter()
        .map(|b| (b.source.to_string(), b.at.set, b.at.binding, b.written))
        .collect();
    assert_eq!(summary, [("u0".into(), 1, 0, true), ("t3".into(), 2, 13, false)]);

    request.layout.ranges[1].target = BindPoint { set: 2, binding: 13 };
    assert_eq!(
        refusal(&request).to_string(),
        "unsupported: the layout gives t3 and u0 the same binding"
    );
    request.layout.ranges.pop();
    assert_eq!(refusal(&request).to_string(), "over a limit: the layout has no binding for u0");
}

#[test]
fn hosts_that_agree_on_what_was_read_share_a_translation() {
    let translate_for = |features| {
        let request = request(COPY, features);
        (translate(&request, &request.shaders[0]), request)
    };
    let (original, _) = translate_for(Features::all());
    for feature in Features::all() {
        let (other, request) = translate_for(!feature);
        let holds =
            request.context(&request.shaders[0]).check(&original.dependencies) == Match::Holds;
        assert_eq!(holds, feature != Feature::RobustBuffers, "{feature}");
        assert_eq!(holds, other.result == original.result, "{feature}");
    }
}
