use shaderd_guest::{
    Answer, Capture, Dimension, ImageShape, Question, Refusal, Scalar, Setting, Stage,
};

use crate::code;
use crate::support::{Read, case_code, fact, fields, sample, setting, translate, words};

#[derive(Clone, Default)]
struct Environment {
    /// In yuzu's numbering.
    stage: u32,
    code: Vec<u8>,
    types: Vec<[u32; 2]>,
    /// Citron's table.
    components: Option<Vec<(u32, u8)>>,
    formats: Vec<[u32; 2]>,
    /// Offset, slot and value.
    constants: Vec<[u32; 3]>,
    replacements: Vec<[u32; 3]>,
}

impl Environment {
    fn new(stage: u32, code: Vec<u8>) -> Self {
        Self { stage, code, ..Self::default() }
    }

    fn bytes(&self) -> Vec<u8> {
        let counts = [self.code.len(), self.types.len()].into_iter();
        let counts = counts.chain(self.components.as_ref().map(Vec::len));
        let counts = counts.chain([self.formats.len(), self.constants.len()]);
        let counts = counts.chain([self.replacements.len()]);
        let component = |&(handle, kind): &(u32, u8)| [words(&[handle]), vec![kind]].concat();
        [
            counts.flat_map(|count| (count as u64).to_le_bytes()).collect(),
            words(&[96, 2, 0x1030, 0x1030, 0x1028 + self.code.len() as u32, 1, self.stage]),
            self.code.clone(),
            words(self.types.as_flattened()),
            self.components.iter().flatten().flat_map(component).collect(),
            words(self.formats.as_flattened()),
            words(self.constants.as_flattened()),
            words(self.replacements.as_flattened()),
            match self.stage {
                5 => words(&[8, 4, 2, 512]),
                3 => vec![0; 112],
                _ => vec![0; 80],
            },
        ]
        .concat()
    }
}

fn record(environments: &[Environment], mut key: Vec<u8>) -> Vec<u8> {
    (0..environments.len()).for_each(|index| key[8 * index] = 1);
    let bodies = environments.iter().flat_map(Environment::bytes);
    words(&[environments.len() as u32]).into_iter().chain(bodies).chain(key).collect()
}

fn cache(version: u32, records: &[Vec<u8>]) -> Vec<u8> {
    [&b"yuzucach"[..], &words(&[version]), &records.concat()].concat()
}

fn compute(environment: Environment) -> Read {
    Read::file("vulkan.bin", &cache(11, &[record(&[environment], vec![0; 24])]))
}

fn triangles() -> [Environment; 2] {
    let stage = |number, stage| Environment::new(number, case_code("basic_triangles", stage));
    [stage(0, Stage::Vertex), stage(4, Stage::Fragment)]
}

#[test]
fn every_version_and_key_is_read_whatever_the_file_is_called() {
    let layouts = [
        (10..=13, 1032, "yuzu-vulkan-key"),
        (12..=17, 1048, "eden-vulkan-key-12"),
        (18..=18, 1056, "eden-vulkan-key-18"),
        (10..=15, 624, "yuzu-opengl-key"),
    ];
    for (versions, key_bytes, format) in layouts {
        for (version, name) in versions.flat_map(|it| [(it, "vulkan.bin"), (it, "opengl.bin")]) {
            let record = record(&triangles(), vec![0; key_bytes]);
            for count in [1, 3] {
                let read = Read::file(name, &cache(version, &vec![record.clone(); count]));
                assert_eq!(read.counts(), [count, 0], "{version} {format} as {name}");
                let attachment = read.programs[0].attachment.as_ref().unwrap();
                assert_eq!((&attachment.format[..], attachment.bytes.len()), (format, key_bytes));
            }
        }
    }
    let oldest = cache(9, &[record(&triangles(), vec![0; 624])]);
    assert_eq!(Read::file("opengl.bin", &oldest).counts(), [1, 0]);
    Read::file("vulkan.bin", &oldest).assert_refuses("version 9,");
    Read::file("vulkan.bin", &cache(19, &[])).assert_refuses("version 19,");
}

#[test]
fn a_vulkan_key_becomes_facts() {
    for (version, key_bytes, shift) in [(11, 1032, 0), (14, 1048, 0), (18, 1056, 8)] {
        for dynamic_input in [0, 1 << 5] {
            let mut state =
                vec![(48, dynamic_input | 1 << 6 | 1 << 7), (52, 3 << 1 | 1 << 4 | 1 << 11)];
            state.extend([(56, 0xe3), (shift + 120, 1 << 30 | 13 << 15)]);
            state.push(match dynamic_input {
                0 => (shift + 156, 1 | 4 << 20),
                _ => (shift + 104, 3 << 2),
            });
            // Buffer 1 records two words, with a gap between them.
            state.extend([(shift + 488, 3), (shift + 492, 32), (shift + 648, 0x21_ff20)]);
            let file = cache(version, &[record(&triangles(), fields(key_bytes, &state))]);
            let shaders = Read::file("vulkan.bin", &file).shaders();

            let answer = |index: usize, question| fact(&shaders[index], |it| *it == question);
            assert_eq!(
                answer(0, Question::AttributeType(0)),
                (Answer::Scalar(Scalar::Float), false)
            );
            assert_eq!(
                answer(0, Question::AttributeType(1)),
                (Answer::Scalar(Scalar::Uint), false)
            );
            assert_eq!(answer(1, Question::TargetType(0)), (Answer::Scalar(Scalar::Sint), false));
            let capture =
                |attribute, offset| Capture { attribute, stream: 0, buffer: 1, offset, stride: 32 };
            let captures = Answer::Captures(vec![capture(0x20, 0), capture(0x21, 8)]);
            assert_eq!(answer(0, Question::Captures), (captures, false));
            for (index, name, expected) in [
                (0, Setting::DepthMinusOneToOne, (1, false)),
                (0, Setting::FixedPointSize, (1, true)),
                (1, Setting::AlphaTest, (3, false)),
                (1, Setting::EarlyFragmentTests, (1, false)),
                (1, Setting::LowerLeftOrigin, (1, false)),
                (1, Setting::DualSourceBlend, (1, false)),
                (1, Setting::TextureBufferSlot, (2, false)),
            ] {
                assert_eq!(
                    setting(&shaders[index], name),
                    (vec![expected.0], expected.1),
                    "{name}"
                );
            }
            assert_eq!(translate(&shaders), Ok(2));
        }
    }
}

#[test]
fn an_opengl_key_gives_the_primitives_and_leaves_the_rest_to_guesses() {
    let stages = [(0, Stage::Vertex), (1, Stage::TessControl), (2, Stage::TessEval)];
    let mut stages =
        stages.map(|(it, stage)| Environment::new(it, case_code("tess_quads", stage))).to_vec();
    stages.push(Environment::new(3, case_code("geometry_amplify", Stage::Geometry)));
    for (mode, tessellation, topology) in [(0b1_01_10, [2, 1, 2], 3), (0b0_10_00, [0, 2, 1], 1)] {
        let key = fields(624, &[(48, 14 << 2 | mode << 6)]);
        let shaders = Read::file("opengl.bin", &cache(10, &[record(&stages, key)])).shaders();
        assert_eq!(setting(&shaders[2], Setting::Tessellation).0, tessellation);
        assert_eq!(setting(&shaders[3], Setting::InputTopology).0, [topology]);
        assert_eq!(setting(&shaders[3], Setting::DepthMinusOneToOne), (vec![0], true));
    }
}

#[test]
fn vertex_a_joins_the_vertex_stage() {
    let [vertex, fragment] = triangles();
    let first_half = Environment { stage: 6, replacements: vec![[0, 0, 1]], ..vertex.clone() };
    let file = cache(11, &[record(&[first_half, vertex, fragment], vec![0; 1032])]);
    let shaders = Read::file("vulkan.bin", &file).shaders();
    assert!(shaders[0].stage == Stage::VertexA && shaders[0].facts.is_empty());
    assert_eq!(translate(&shaders), Ok(2));
}

#[test]
fn constant_words_give_a_jump_table() {
    let mut environment = Environment::new(5, code::jump_table());
    environment.constants = vec![[0x14, 1, code::TARGETS[1]]];
    assert!(matches!(translate(&compute(environment.clone()).shaders()), Err(Refusal::Needs(_))));
    environment.constants.push([0x10, 1, code::TARGETS[0]]);
    let shaders = compute(environment).shaders();
    assert_eq!(translate(&shaders), Ok(1));
    assert_eq!(setting(&shaders[0], Setting::WorkgroupSize), (vec![8, 4, 2], false));
    assert_eq!(setting(&shaders[0], Setting::SharedMemorySize), (vec![512], false));
    assert_eq!(setting(&shaders[0], Setting::LocalMemorySize), (vec![96], true));
}

#[test]
fn an_image_is_found_by_its_handle_or_else_guessed_from_the_instruction() {
    let image = |environment| {
        let shaders = compute(environment).shaders();
        assert_eq!(translate(&shaders), Ok(1));
        fact(&shaders[0], |question| matches!(question, Question::Image(_)))
    };
    let shape = |dimension, arrayed, scalar| {
        Answer::Image(ImageShape { dimension, arrayed, multisampled: false, scalar })
    };
    let mut environment = Environment::new(5, code::separate_sampler());
    assert_eq!(image(environment.clone()), (shape(Dimension::D3, false, Scalar::Float), true));

    environment.constants = vec![[8, 3, 7], [0x10, 4, 5 << 20]];
    environment.types = vec![[9, 0], [5 << 20 | 7, 3]];
    let with_format = Environment { formats: vec![[5 << 20 | 7, 44]], ..environment.clone() };
    assert_eq!(image(with_format), (shape(Dimension::D2, true, Scalar::Sint), false));
    let citrons = Environment { components: Some(vec![(9, 0), (5 << 20 | 7, 2)]), ..environment };
    assert_eq!(image(citrons), (shape(Dimension::D2, true, Scalar::Uint), false));
}

#[test]
fn citrons_two_layouts_may_share_a_file() {
    let longer = triangles().map(|it| Environment { components: Some(vec![(1, 0)]), ..it });
    let records =
        [triangles(), longer.clone(), longer, triangles()].map(|it| record(&it, vec![0; 1032]));
    assert_eq!(Read::file("vulkan.bin", &cache(11, &records)).counts(), [4, 0]);
}

#[test]
fn a_torn_tail_costs_the_last_record() {
    let (file, last) = (sample("yuzu-cache/eden/vulkan.bin"), 1800);
    for missing in (1..last).step_by(37) {
        let read = Read::file("vulkan.bin", &file[..file.len() - missing]);
        assert_eq!((read.counts(), read.damaged[0].0), ([12, 1], Some(13)), "{missing}");
    }
}

#[test]
fn a_damaged_record_costs_only_itself() {
    let whole = record(&triangles(), vec![0; 1048]);
    let second_environment = 4 + triangles()[0].bytes().len();
    // The count of stages, of code bytes and of a table, the second stage, and the hashes.
    for offset in [0, 4, 12, 20, second_environment, whole.len() - 1048 + 32] {
        for position in 0..3 {
            let mut records = vec![whole.clone(); 3];
            records[position][offset] ^= 0x41;
            let read = Read::file("vulkan.bin", &cache(12, &records));
            assert_eq!(read.counts(), [2, 1], "byte {offset} of record {position}");
            assert_eq!(read.damaged[0].0, Some(position as u64 + 1));
        }
    }
}
