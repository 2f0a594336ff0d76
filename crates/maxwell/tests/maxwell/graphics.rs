//! The graphics stages, judged by their IR, their dependencies and `spirv-val`. Stores of constants
//! fold, so the IR shows what they write. The corpus runs such stages on a device.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use shaderd_guest::{
    Answer, Capture, Comparison, Dependency, Fact, FailureKind, Feature, Guest, Match, Question,
    Recipe, Recorder, Refusal, Request, RuntimeValue, Scalar, Setting, Shader, Stage, Topology,
};
use shaderd_ir::{BuiltIn, Module, Op, PortKind, Sampling, Value, passes, structure};

use crate::harness::{ALWAYS, EXIT, RZ, assemble, setting, validate};

const POSITION: u64 = 0x70;
const GENERIC: u64 = 0x80;
const PATCH: u64 = 1 << 31;
const OF_OUTPUT: u64 = 1 << 32;
const VECTOR: u64 = 3 << 47;
const KIL: u64 = 0xe330_0000_0007_000f;

fn mov(register: u64, value: f32) -> u64 {
    0x0100_0000_0000_f000 | ALWAYS | u64::from(value.to_bits()) << 20 | register
}

fn ald(register: u64, address: u64) -> u64 {
    0xefd8_0000_0000_0000 | ALWAYS | RZ << 39 | address << 20 | RZ << 8 | register
}

fn ast(address: u64, register: u64) -> u64 {
    0xeff0_0000_0000_0000 | ALWAYS | RZ << 39 | address << 20 | RZ << 8 | register
}

/// Takes the address from a register.
fn indexed(access: u64, register: u64) -> u64 {
    access & !(RZ << 8) | register << 8
}

fn ipa(register: u64, address: u64, factor: Option<u64>) -> u64 {
    let factor = factor.map_or(RZ << 20, |factor| 1 << 54 | factor << 20);
    0xe003_ff80_0000_ff00 | ALWAYS | factor | address << 28 | register
}

/// Puts w in `R8`.
fn w() -> [u64; 2] {
    [ipa(8, POSITION + 12, None), 0x5080_0000_0047_0808]
}

fn emit(stream: u64) -> u64 {
    0xf6e0_0080_0000_0000 | ALWAYS | stream << 20 | RZ << 8 | RZ
}

/// A shader under construction, with all fixed function off.
#[derive(Clone)]
struct Source {
    stage: Stage,
    header: [u8; 0x50],
    words: Vec<u64>,
    facts: Vec<Fact>,
}

impl Source {
    fn new(stage: Stage, words: &[u64]) -> Self {
        let source = Self { stage, header: [0; 0x50], words: words.to_vec(), facts: Vec::new() };
        match stage {
            Stage::Geometry => source.bits(120, 1).bits(128, 4),
            Stage::TessControl => source.bits(88, 3),
            Stage::Fragment => source.bits(576, 0xf),
            _ => source,
        }
    }

    fn bits(mut self, first: u64, value: u64) -> Self {
        for bit in (0..64).filter(|bit| value >> bit & 1 != 0) {
            self.header[(first + bit) as usize / 8] |= 1 << ((first + bit) % 8);
        }
        self
    }

    fn reads(self, address: u64, words: u64) -> Self {
        self.bits(160 + address / 4, (1 << words) - 1)
    }

    fn writes(self, address: u64, words: u64) -> Self {
        self.bits(400 + address / 4, (1 << words) - 1)
    }

    /// The first generic attribute, with perspective.
    fn interpolates(self) -> Self {
        self.bits(192, 0xaa)
    }

    fn with(mut self, fact: Fact) -> Self {
        self.facts.push(fact);
        self
    }

    fn shader(&self) -> Shader {
        let code = [&self.header[..], &assemble(&[&self.words[..], &[EXIT]].concat())].concat();
        Shader { facts: self.facts.clone(), ..Shader::new(Guest::Maxwell, self.stage, code) }
    }
}

fn usual_answer(question: &Question) -> Answer {
    match question {
        Question::Captures => Answer::Captures(Vec::new()),
        Question::Setting(Setting::AlphaTest) => Answer::Words(vec![Comparison::Always as u32]),
        Question::Setting(Setting::ClipDistances) => Answer::Words(vec![0xff]),
        Question::Setting(setting) => Answer::Words(vec![0; setting.words()]),
        _ => Answer::Scalar(Scalar::Float),
    }
}

struct Translated {
    ir: Module,
    recipe: Recipe,
    spirv: Vec<u8>,
    dependencies: Vec<Dependency>,
    /// With the facts that it took.
    shader: Shader,
}

fn try_translate(source: &Source, others: &[&Source]) -> Result<Translated, Refusal> {
    let mut request = Request::new([source].iter().chain(others).map(|it| it.shader()).collect());
    loop {
        let shader = request.shaders[0].clone();
        let mut recorder = Recorder::new(request.context(&shader));
        let mut ir = match shaderd_maxwell::lift(&shader.code, shader.stage, &mut recorder) {
            Err(Refusal::Needs(questions)) => {
                let facts = questions.iter().map(|it| Fact::new(it.clone(), usual_answer(it)));
                request.shaders[0].facts.extend(facts);
                continue;
            }
            lifted => lifted?,
        };
        shaderd_ir::verify(&ir).unwrap();
        passes::optimise(&mut ir.function)?;
        structure::structurise(&mut ir.function)?;
        let shaderd_guest::Module { spirv, recipe, .. } = shaderd_spirv::write(&ir, &mut recorder)?;
        let dependencies = recorder.into_dependencies();
        return Ok(Translated { ir, recipe, spirv: spirv.into(), dependencies, shader });
    }
}

fn translate(source: &Source, others: &[&Source]) -> Translated {
    let translated = try_translate(source, others).unwrap();
    validate(&translated.spirv);
    translated
}

impl Translated {
    fn all(&self, op: Op) -> Vec<Value> {
        self.ir.function.placed().filter(|&value| self.ir.function[value].op == op).collect()
    }

    /// The words stored to the ports that `wanted` picks: `None` for one that is not constant.
    fn stored(&self, wanted: impl Fn(&PortKind) -> bool) -> Vec<Option<f32>> {
        let f = &self.ir.function;
        let stores = self.all(Op::Output).into_iter();
        let stores = stores.filter(|&store| wanted(&self.ir.ports[f[store].imm as usize].kind));
        let words = stores.map(|store| f.operands(store)[1]).flat_map(|data| match f[data].op {
            Op::Vector => f.operands(data).to_vec(),
            _ => vec![data],
        });
        words.map(|word| f.bits(word).map(|bits| f32::from_bits(bits as u32))).collect()
    }

    fn varyings(&self) -> Vec<Option<f32>> {
        self.stored(|kind| matches!(kind, PortKind::Varying { .. }))
    }

    fn built_in(&self, built_in: BuiltIn) -> Vec<Option<f32>> {
        self.stored(|kind| *kind == PortKind::BuiltIn(built_in))
    }

    fn holds_beside(&self, others: &[&Source]) -> bool {
        let request = Request::new(others.iter().map(|it| it.shader()).collect());
        request.context(&self.shader).check(&self.dependencies) == Match::Holds
    }

    fn asked(&self, setting: Setting) -> bool {
        self.shader.facts.iter().any(|fact| fact.question == Question::Setting(setting))
    }

    fn private_data(&self) -> Vec<RuntimeValue> {
        self.recipe.private_data.iter().map(|word| word.value).collect()
    }
}

fn color_from_generic() -> Source {
    let reads = (0..4).map(|index| ipa(index, GENERIC + 4 * index, Some(8)));
    Source::new(Stage::Fragment, &w().into_iter().chain(reads).collect::<Vec<_>>()).interpolates()
}

fn constant_position(stage: Stage) -> Source {
    let words = [mov(2, -1.0), mov(3, 3.0), ast(POSITION, 0) | VECTOR];
    Source::new(stage, &words).writes(POSITION, 4)
}

#[test]
fn the_product_with_w_cancels() {
    let fmul = 0x5c68_1000_0087_0000;
    let separate = [w()[0], w()[1], ipa(0, GENERIC, None), fmul];
    for source in [color_from_generic(), Source::new(Stage::Fragment, &separate).interpolates()] {
        let translated = translate(&source, &[]);
        assert_eq!([Op::FMul, Op::FDiv].map(|op| translated.all(op).len()), [0, 0]);
    }
    let alone = Source::new(Stage::Fragment, &[ipa(0, GENERIC, None)]).interpolates();
    assert_eq!(translate(&alone, &[]).all(Op::FMul).len(), 1);
}

#[test]
fn an_indexed_read_is_divided_by_w_if_the_code_can_undo_that() {
    let load_index = 0x4c98_0780_0007_0001;
    let read = indexed(ipa(0, 0, None), 1) | 1 << 38;
    let products = |words: &[u64]| {
        translate(&Source::new(Stage::Fragment, words).interpolates(), &[]).all(Op::FMul).len()
    };
    assert_eq!(products(&[load_index, read]), 0);
    assert_eq!(products(&[w()[0], w()[1], load_index, read, 0x5c68_1000_0087_0000]), 4 + 1);
}

#[test]
fn a_centroid_needs_a_feature_only_beside_a_read_at_the_centre() {
    let centroid = ipa(0, GENERIC, None) | 1 << 52;
    let alone = translate(&Source::new(Stage::Fragment, &[centroid]).interpolates(), &[]);
    assert!(!alone.recipe.features.contains(Feature::SampleShading));
    let is_centroid =
        |kind: &_| matches!(kind, PortKind::Varying { sampling: Sampling::Centroid, .. });
    assert!(alone.ir.ports.iter().any(|port| is_centroid(&port.kind)));

    let all = [centroid, ipa(1, GENERIC, None), ipa(2, GENERIC, None) | 2 << 52];
    let mixed = translate(&Source::new(Stage::Fragment, &all).interpolates(), &[]);
    assert_eq!([Op::InputAtCentroid, Op::InputAtOffset].map(|op| mixed.all(op).len()), [1, 1]);
}

#[test]
fn an_input_that_nothing_writes_has_its_default() {
    let vertex = |words| Source::new(Stage::Vertex, &[]).writes(GENERIC, words);
    let partial = translate(&color_from_generic(), &[&vertex(2)]);
    let color = partial.stored(|kind| matches!(kind, PortKind::Color { .. }));
    assert_eq!(color, [None, None, Some(0.0), Some(1.0)]);
    assert!(!partial.holds_beside(&[]) && !partial.holds_beside(&[&vertex(4)]));

    let alone = translate(&color_from_generic(), &[]);
    assert!(alone.holds_beside(&[&vertex(4)]) && alone.holds_beside(&[&vertex(12)]));
    assert!(!alone.holds_beside(&[&vertex(3)]));
    assert!(!alone.holds_beside(&[&vertex(4), &Source::new(Stage::Geometry, &[])]));
    assert_eq!(translate(&vertex(4), &[]).varyings(), [0.0, 0.0, 0.0, 1.0].map(Some));
}

#[test]
fn an_index_reaches_the_position_and_every_generic() {
    let address = |address: u32| mov(4, f32::from_bits(address));
    let everything = |source: Source| {
        (0..33).fold(source, |it, n| it.reads(POSITION + 16 * n, 4).writes(POSITION + 16 * n, 4))
    };
    let store = indexed(ast(0, 0), 4);
    let words = [mov(0, 5.0), address(0x74), store, address(0x278), store];
    let constant = translate(&everything(Source::new(Stage::Vertex, &words)), &[]);
    assert_eq!(constant.built_in(BuiltIn::Position), [0.0, 5.0, 0.0, 1.0].map(Some));
    assert_eq!(constant.varyings()[124..], [0.0, 0.0, 5.0, 1.0].map(Some));

    let words = [ald(4, 0x2fc), indexed(ald(0, 0), 4), store];
    let dynamic = translate(&everything(Source::new(Stage::Vertex, &words)), &[]);
    assert_eq!(dynamic.recipe.vertex_inputs.len(), 32);
    assert_eq!(dynamic.built_in(BuiltIn::Position), [None; 4]);
    assert_eq!(dynamic.varyings(), [None; 128]);
}

#[test]
fn only_the_last_stage_applies_fixed_function() {
    let source = constant_position(Stage::Vertex).writes(0x2c0, 2);
    let geometry = Source::new(Stage::Geometry, &[]);
    assert!(translate(&source, &[]).holds_beside(&[&geometry]));

    let mut source = source
        .with(setting(Setting::DepthMinusOneToOne, &[1]))
        .with(setting(Setting::FixedPointSize, &[1]))
        .with(setting(Setting::ClipDistances, &[0b10]));
    source.words.push(ast(0x2c0, 2) | 1 << 47);
    let last = translate(&source, &[&color_from_generic()]);
    assert_eq!(last.built_in(BuiltIn::Position)[2], Some(1.0));
    assert_eq!(last.built_in(BuiltIn::ClipDistance), [Some(0.0), Some(3.0)]);
    assert_eq!(last.private_data(), [RuntimeValue::PointSize]);
    assert!(!last.holds_beside(&[&geometry]));

    let first = translate(&source, &[&geometry]);
    assert_eq!(first.built_in(BuiltIn::Position)[2], Some(-1.0));
    assert_eq!(first.built_in(BuiltIn::ClipDistance), [Some(-1.0), Some(3.0)]);
    assert_eq!(first.private_data(), []);
}

#[test]
fn fragment_outputs_follow_the_header_and_the_facts() {
    let words: Vec<_> = (0..10).map(|register| mov(register, register as f32)).collect();
    let source = Source::new(Stage::Fragment, &words).bits(580, 0b0110).bits(608, 0b11);
    let integer = Fact::new(Question::TargetType(1), Answer::Scalar(Scalar::Sint));
    let plain = translate(&source.clone().with(integer), &[]);
    let second = [0.0, 5.0, 6.0, 0.0].map(Some);
    assert_eq!(plain.stored(|kind| *kind == PortKind::Color { location: 1 }), second);
    assert_eq!(plain.recipe.color_outputs[1].scalar, Scalar::Sint);
    assert_eq!(plain.built_in(BuiltIn::SampleMask), [Some(8.0)]);
    assert_eq!(plain.built_in(BuiltIn::FragDepth), [Some(9.0)]);

    let dual = translate(&source.with(setting(Setting::DualSourceBlend, &[1])), &[]);
    assert_eq!(dual.stored(|kind| *kind == PortKind::SecondColor), second);
    assert_eq!(dual.recipe.color_outputs.len(), 1);
}

#[test]
fn fragment_state_is_asked_for_only_where_it_matters() {
    use Setting::*;
    let constant = translate(&Source::new(Stage::Fragment, &[]), &[]);
    let settings = [EarlyFragmentTests, PerSampleShading, DualSourceBlend, LowerLeftOrigin];
    assert!(!settings.into_iter().any(|setting| constant.asked(setting)));
    assert_eq!(constant.private_data(), []);

    let source = Source::new(Stage::Fragment, &[ipa(3, POSITION + 4, None)])
        .with(setting(AlphaTest, &[Comparison::Greater as u32]))
        .with(setting(EarlyFragmentTests, &[1]))
        .with(setting(PerSampleShading, &[1]))
        .with(setting(LowerLeftOrigin, &[1]));
    let tested = translate(&source, &[]);
    assert!(tested.ir.modes.early_fragment_tests && tested.ir.modes.per_sample);
    assert_eq!(tested.all(Op::Discard).len(), 1);
    use RuntimeValue::*;
    assert_eq!(tested.private_data(), [AlphaReference, RenderScale, WindowHeight]);
}

#[test]
fn pixel_state_and_system_attributes_are_valid() {
    let pixld = |register: u64, mode: u64| 0xefe8_e000_0007_ff00 | mode << 31 | register;
    let thread_kill = 0xf0c8_0000_0137_0003;
    let words = [pixld(0, 0), pixld(1, 1), pixld(2, 5), KIL, thread_kill];
    assert_eq!(
        translate(&Source::new(Stage::Fragment, &words), &[]).private_data(),
        [RuntimeValue::SampleCount]
    );

    let addresses = [0x60, 0x64, 0x68, 0x2c4, 0x2e0, 0x2e4, 0x2e8, 0x3fc];
    let words: Vec<_> =
        (0..).zip(addresses).map(|(register, at)| ipa(register, at, None)).collect();
    let system = translate(&Source::new(Stage::Fragment, &words).bits(580, 0xf).bits(474, 1), &[]);
    assert_eq!(system.stored(|_| true), [None; 8]);
}

#[test]
fn a_passthrough_stage_hands_on_what_reaches_it() {
    let vertex = constant_position(Stage::Vertex).writes(GENERIC, 4).writes(0x2c0, 2);
    let source = Source::new(Stage::Geometry, &[mov(0, 2.0), ast(0x64, 0), ast(GENERIC, 0)])
        .bits(24, 1)
        .writes(0x64, 1)
        .writes(GENERIC, 1)
        .with(setting(Setting::InputTopology, &[Topology::TrianglesAdjacency as u32]));
    let linked = translate(&source, &[&vertex]);
    assert_eq!(linked.all(Op::EmitVertex).len(), 3);
    assert_eq!(linked.built_in(BuiltIn::Layer), [Some(2.0); 3]);
    assert_eq!(linked.built_in(BuiltIn::Position), [None; 12]);
    assert_eq!(linked.varyings(), [Some(2.0), None, None, None].repeat(3));
    assert!(translate(&color_from_generic(), &[]).holds_beside(&[&vertex, &source]));
    assert_eq!(translate(&source, &[]).varyings(), [Some(2.0); 3]);
}

#[test]
fn transform_feedback_records_any_word_of_any_stream() {
    let capture = |attribute, stream, offset| Capture {
        attribute,
        stream,
        buffer: stream,
        offset,
        stride: 16,
    };
    let captures = vec![capture(32, 0, 0), capture(32, 0, 4), capture(31, 0, 8), capture(32, 2, 0)];
    let mut source = constant_position(Stage::Geometry).writes(GENERIC, 1);
    source.words.extend([ast(GENERIC, 2), emit(0), emit(1), emit(2)]);
    assert_eq!(translate(&source, &[]).all(Op::EmitVertex).len(), 1);

    let recorded =
        translate(&source.with(Fact::new(Question::Captures, Answer::Captures(captures))), &[]);
    assert_eq!(recorded.all(Op::EmitVertex).len(), 2);
    assert_eq!(recorded.varyings(), [-1.0, -1.0, 3.0, -1.0].map(Some));
    assert!(
        recorded.recipe.features.is_superset(Feature::TransformFeedback | Feature::GeometryStreams)
    );
}

#[test]
fn barriers_go_where_the_whole_patch_passes() {
    let outline = |words: &[u64]| {
        // P0 = (invocation == 0)
        let words = [&[0xf0c8_0000_0117_0004, 0x5b64_0380_0ff7_0407], words].concat();
        let source = Source::new(Stage::TessControl, &words).bits(56, 6).writes(GENERIC, 1);
        let translated = translate(&source, &[]);
        let f = &translated.ir.function;
        let letters = f.blocks.iter().flat_map(|block| {
            let letters = block.insts.iter().filter_map(|&value| match f[value].op {
                Op::Output => Some('w'),
                Op::ReadOutput => Some('r'),
                Op::Barrier => Some('|'),
                _ => None,
            });
            letters.chain(block.construct.map(|_| '?'))
        });
        letters.collect::<String>()
    };
    let (write, read, level) = (ast(GENERIC, 4), ald(0, GENERIC) | OF_OUTPUT, ast(0, 0) | PATCH);
    assert_eq!(outline(&[write, level]), "www");
    assert_eq!(outline(&[write, read, level, write]), "ww|rw|w");
    assert_eq!(outline(&[write, read & !ALWAYS, level & !ALWAYS]), "ww|?rw");
    assert_eq!(outline(&[write, EXIT & !ALWAYS, read, level]).replace('?', ""), "ww|rw");
}

#[test]
fn per_vertex_arrays_and_indexed_patches_are_valid() {
    let words = [
        ald(4, 0x60),
        ald(0, 0x2c4),
        ald(1, 0x6c),
        indexed(ald(2, 0x20), 4) | PATCH,
        ast(0x2c0, 0) | VECTOR,
    ];
    let evaluation = Source::new(Stage::TessEval, &words).writes(0x2c0, 4);
    let mut control =
        Source { stage: Stage::TessControl, ..evaluation.clone() }.bits(88, 4).bits(56, 16);
    control.words.push(indexed(ast(0x20, 0), 4) | PATCH);
    translate(&control, &[]);
    let distances = translate(&evaluation, &[&control]).built_in(BuiltIn::ClipDistance);
    assert_eq!(distances, [None, Some(1.0), None, Some(0.0)]);
}

#[test]
fn vertex_a_runs_first_and_is_a_dependency() {
    let mut first = constant_position(Stage::VertexA).writes(GENERIC, 1);
    first.words.push(ast(GENERIC, 3));
    let words = [ald(0, GENERIC), ast(GENERIC + 16, 0)];
    let second = Source::new(Stage::Vertex, &words).writes(GENERIC + 16, 1);

    let merged = translate(&second, &[&first]);
    assert_eq!(merged.built_in(BuiltIn::Position), [0.0, 0.0, -1.0, 3.0].map(Some));
    assert_eq!(merged.varyings(), [Some(3.0); 2]);
    assert!(merged.holds_beside(&[&first]) && !merged.holds_beside(&[]));
    assert!(!merged.holds_beside(&[&constant_position(Stage::VertexA)]));
    assert!(!translate(&second, &[]).holds_beside(&[&first]));
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_header_and_word_give_valid_ir_or_a_typed_failure(
        stage in prop::sample::select(&[Stage::Vertex, Stage::TessControl, Stage::TessEval, Stage::Geometry, Stage::Fragment][..]),
        opcode in prop::sample::select(&[0xefd8_u64, 0xeff0, 0xefa0, 0xe000, 0xe050, 0xefd0, 0xfbe0, 0xe330, 0xefe8][..]),
        [operands, map] in any::<[u64; 2]>(),
        first in 0..576_u64,
        is_direct in any::<bool>(),
    ) {
        let word = opcode << 48 | operands >> 15 | ALWAYS | if is_direct { RZ << 8 } else { 0 };
        let word = if opcode >> 8 == 0xe0 { word | 7 << 47 } else { word };
        if let Err(Refusal::Failed(failure)) = try_translate(&Source::new(stage, &[word]).bits(first, map), &[]) {
            prop_assert_ne!(failure.kind, FailureKind::Internal);
        }
    }
}
