//! Everything survives the wire, and what makes no sense is refused by name.

use bytes::Bytes;
use prost::Message;
use shaderd_guest::*;
use shaderd_proto::v1::lookup_response::Body;
use shaderd_proto::v1::shader::Content;
use shaderd_proto::*;
use strum::VariantArray;

fn through_the_wire<M: Message + Default>(message: M) -> M {
    M::decode(message.encode_to_vec().as_slice()).unwrap()
}

fn expression() -> Expression {
    let mut nodes = vec![
        Node::Constant(u64::MAX),
        Node::UserRegister(3),
        Node::CodeAddress,
        Node::ConstantWord { slot: 2, offset: 1 },
        Node::Load { address: 3 },
    ];
    let binary = |&operator| Node::Binary { operator, left: 4, right: 0 };
    nodes.extend(Operator::VARIANTS.iter().map(binary));
    Expression::new(nodes, vec![5, 0]).unwrap()
}

fn shape(dimension: Dimension) -> ImageShape {
    ImageShape { dimension, arrayed: true, multisampled: false, scalar: Scalar::Sint }
}

fn facts() -> Vec<Fact> {
    let slot = |index| Source::Slot(Slot { class: Class::ReadWrite, space: 1, index });
    let table = Question::ConstantWords { slot: 1, offset: 64, count: 2 };
    let buffer = Answer::Buffer(BufferShape { stride: 16, mode: 0x31fac });
    let capture = Capture { attribute: 32, stream: 1, buffer: 2, offset: 4, stride: 16 };
    let mut facts = vec![
        Fact::new(table, Answer::Words(vec![0, u32::MAX])),
        Fact::new(Question::AttributeType(0), Answer::Scalar(Scalar::Sint)),
        Fact::new(Question::TargetType(7), Answer::Scalar(Scalar::Uint)),
        Fact::new(Question::Captures, Answer::Captures(vec![capture])),
        Fact::new(Question::BufferFormat(Source::Memory(expression())), Answer::Words(vec![77])),
        Fact::new(Question::Swizzle(Source::Words(expression())), Answer::Words(vec![0xfac])),
        Fact::new(Question::Interpolator(3), Answer::Words(vec![0x401])),
        Fact {
            guessed: true,
            ..Fact::new(Question::Buffer(Source::Expression(expression())), buffer)
        },
    ];
    for (index, &dimension) in (0..).zip(Dimension::VARIANTS) {
        facts.push(Fact::new(Question::Image(slot(index)), Answer::Image(shape(dimension))));
    }
    for (index, &format) in (0..).zip(&TexelFormat::VARIANTS[..TexelFormat::R64ui as usize]) {
        facts.push(Fact::new(Question::Format(slot(index)), Answer::Format(format)));
    }
    facts
}

fn lookup() -> Lookup {
    let vertex = Shader { facts: facts(), ..Shader::new(Guest::Rdna2, Stage::Vertex, "code") };
    let range = |&class| BindingRange {
        stage: Stage::Fragment,
        first: Slot::new(class, 2),
        count: 8,
        target: BindPoint { set: 1, binding: 40 },
    };
    let request = Request {
        shaders: vec![vertex, Shader::new(Guest::Rdna2, Stage::Fragment, "")],
        host: Host {
            spirv_version: SpirvVersion::VULKAN_1_2,
            features: Features::all(),
            subgroup_sizes: SubgroupSizes { min: 8, max: 64 },
        },
        layout: Layout {
            ranges: Class::VARIANTS.iter().map(range).collect(),
            private_data_offset: 96,
        },
    };
    Lookup::prewarm(request).cache_only().by_digest(Stage::Fragment, Digest::of(b"other"))
}

fn module() -> Module {
    let descriptors = [
        Descriptor::UniformBuffer { size: 256 },
        Descriptor::StorageBuffer,
        Descriptor::SampledImage { shape: shape(Dimension::Cube) },
        Descriptor::StorageImage { shape: shape(Dimension::D2), format: None },
        Descriptor::StorageImage { shape: shape(Dimension::D3), format: Some(TexelFormat::R32i) },
        Descriptor::Sampler,
    ];
    let binding = |(binding, descriptor)| Binding {
        at: BindPoint { set: 0, binding },
        source: Source::Expression(expression()),
        descriptor,
        count: if binding == 0 { Count::Unbounded } else { Count::Fixed(binding) },
        read: true,
        written: false,
    };
    let semantic = Some(Semantic { name: "TEXCOORD".into(), index: 2 });
    let word = |&value: &RuntimeValue| PrivateWord { offset: value.offset(), value };
    let recipe = Recipe {
        bindings: (0..).zip(descriptors).map(binding).collect(),
        vertex_inputs: vec![VertexInput { location: 3, scalar: Scalar::Float, semantic }],
        color_outputs: vec![ColorOutput { location: 1, scalar: Scalar::Uint }],
        private_data: RuntimeValue::VARIANTS.iter().map(word).collect(),
        features: Feature::Float64 | Feature::Demote,
        subgroup_size: Some(32),
        workgroup_size: Some([8, 4, 2]),
        y_up: true,
        inexact: true,
    };
    Module { stage: Stage::Compute, spirv: Bytes::from_static(b"\x03\x02\x23\x07"), recipe }
}

fn done(modules: &[Module], dependencies: &[Dependency]) -> v1::Reply {
    let identity = Identity { digest: Digest::of(b"code"), extent: 4 };
    v1::Reply::done(vec![v1::StageOutput {
        modules: encode_modules(modules),
        dependencies: encode_dependencies(dependencies),
        ..v1::StageOutput::new(Stage::Compute, identity, true)
    }])
}

#[test]
fn a_lookup_survives_the_wire() {
    let message = through_the_wire(v1::LookupRequest::from(&lookup()));
    assert_eq!(Lookup::try_from(message), Ok(lookup()));
}

#[test]
fn an_output_survives_the_wire() {
    let slot = Slot::new(Class::Sampler, 1);
    let dependencies = [
        Dependency::Fact(facts().remove(1)),
        Dependency::Assumed(facts().remove(1)),
        Dependency::DefaultLayout,
        Dependency::Features { present: Feature::Float64.into(), absent: Feature::Demote.into() },
        Dependency::SubgroupSizes(SubgroupSizes { min: 8, max: 16 }),
        Dependency::Binding { slot, at: Some(BindPoint { set: 0, binding: 0 }) },
        Dependency::Binding { slot, at: None },
        Dependency::PrivateDataOffset(0),
        Dependency::Inputs { read: Attributes::ALL, written: Attributes([5; 12]) },
        Dependency::FeedsRasteriser(false),
        Dependency::FragmentStage(Some(Identity { digest: Digest::of(b"f"), extent: 8 })),
        Dependency::VertexA(None),
        Dependency::VertexA(Some(Identity { digest: Digest::of(b"a"), extent: 96 })),
    ];
    let reply = through_the_wire(done(&[module()], &dependencies)).try_into();
    let Ok(Reply::Done(stages)) = reply else { panic!("{reply:?}") };
    assert_eq!(stages[0].identity, Identity { digest: Digest::of(b"code"), extent: 4 });
    assert_eq!((stages[0].stage, stages[0].hit), (Stage::Compute, true));
    assert_eq!(stages[0].modules, [module()]);
    assert_eq!(stages[0].dependencies, dependencies);
}

#[test]
fn the_other_outcomes_survive_the_wire() {
    let back = |reply| Reply::try_from(through_the_wire(reply)).unwrap();
    let questions =
        vec![Question::Code { length: 0 }, Question::Image(Source::Expression(expression()))];
    let needs = vec![StageQuestions { stage: Stage::VertexA, questions }];
    assert_eq!(back(v1::Reply::needs(&needs)), Reply::Needs(needs));
    assert_eq!(back(v1::Reply::miss(Stage::VARIANTS)), Reply::Miss(Stage::VARIANTS.to_vec()));
    for &kind in FailureKind::VARIANTS {
        let failure = Failure { kind, ..Failure::missing(Feature::Float64) };
        let failure = failure.at(0).in_instruction("dadd");
        let reply = back(v1::Reply::failed(Stage::Geometry, &failure));
        assert_eq!(reply, Reply::Failed(StageFailure { stage: Stage::Geometry, failure }));
    }
}

#[test]
fn an_absent_host_and_layout_are_the_defaults() {
    let message = v1::LookupRequest { host: None, layout: None, ..(&lookup()).into() };
    let request = Lookup::try_from(message).unwrap().request;
    assert_eq!((request.host, request.layout), (Host::default(), Layout::default()));
}

#[test]
fn unknown_features_of_a_host_are_ignored() {
    let features = vec![9999, v1::Feature::Demote.into(), 0, -1];
    let host = Host::try_from(v1::Host { features, ..v1::Host::default() });
    assert_eq!(host, Ok(Host { features: Feature::Demote.into(), ..Host::default() }));
}

#[test]
fn an_error_names_the_field() {
    let error = |spoil: fn(&mut v1::LookupRequest)| {
        let mut message = v1::LookupRequest::from(&lookup());
        spoil(&mut message);
        Lookup::try_from(message).unwrap_err().to_string()
    };
    assert_eq!(error(|m| m.shaders[1].stage = 0), "shaders[1].stage: not set");
    assert_eq!(error(|m| m.shaders[0].content = None), "shaders[0]: has neither code nor digest");
    assert_eq!(
        error(|m| m.shaders[0].content = Some(Content::Digest("short".into()))),
        "shaders[0].digest: 5 bytes, not 32"
    );
    assert_eq!(
        error(|m| m.shaders[0].facts[2].answer = None),
        "shaders[0].facts[2].answer: missing, or of a kind that this build does not know"
    );
    assert_eq!(
        error(|m| m.layout.as_mut().unwrap().ranges[3].first.as_mut().unwrap().slot_class = 77),
        "layout.ranges[3].first.slot_class: 77 is not a value that this build knows"
    );
    assert_eq!(error(|m| m.shaders.clear()), "the program has no stage");
}

#[test]
fn only_a_large_reply_is_chunked() {
    let small = done(&[module()], &[]);
    let whole = v1::LookupResponse { id: 7, body: Some(Body::Reply(small.clone())) };
    assert_eq!(responses(7, small).collect::<Vec<_>>(), [whole]);

    let large = done(&[Module { spirv: vec![1; 2 * CHUNK_BYTES].into(), ..module() }], &[]);
    let (mut joined, mut lasts) = (Vec::new(), Vec::new());
    for response in responses(7, large.clone()) {
        let Some(Body::Chunk(chunk)) = response.body else { panic!("not a chunk") };
        assert!(chunk.data.len() <= CHUNK_BYTES);
        joined.extend(chunk.data);
        lasts.push(chunk.last);
    }
    assert_eq!(lasts, [false, false, true]);
    assert!(v1::Reply::decode(joined.as_slice()) == Ok(large));
}
