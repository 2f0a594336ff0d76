use shaderd_guest::{
    Answer, Dimension, FailureKind, ImageShape, Question, Refusal, Scalar, Setting, Stage,
    TexelFormat,
};
use xxhash_rust::xxh3::xxh3_128;

use crate::code;
use crate::support::{
    Files, Read, case_code, fact, fields, sample_files, setting, translate, words,
};

const BOUND: u32 = u32::MAX;

fn tagged(tag: &str, body: &[u8]) -> Vec<u8> {
    [tag.as_bytes(), &words(&[body.len() as u32]), body].concat()
}

/// One program, in blocks that are not compressed.
#[derive(Clone, Default)]
struct Cache {
    is_old: bool,
    stage_mask: u32,
    /// Code and constants.
    shaders: Vec<(Vec<u8>, Vec<u8>)>,
    state: Vec<u8>,
    /// A key and a descriptor each.
    textures: Vec<[[u32; 3]; 2]>,
}

impl Cache {
    fn compute(code: Vec<u8>) -> Self {
        let state = tagged("COMS", &words(&[8, 4, 2, 96, 512]));
        Self { shaders: vec![(code, Vec::new())], state, ..Self::default() }
    }

    fn graphics(case: &str, stage_mask: u32, stages: &[Stage], state: &[u8]) -> Self {
        let shaders = stages.iter().map(|&stage| (case_code(case, stage), Vec::new())).collect();
        Self { stage_mask, shaders, state: tagged("GFXS", state), ..Self::default() }
    }

    fn files(&self) -> Files {
        let header = |magic: &[u8], version| [magic, &fields(28, &[(0, version)])].concat();
        let (mut toc, mut data) = (header(b"TOCG", 0x1_0001), Vec::new());
        for (code, constants) in &self.shaders {
            let hash = (xxh3_128(constants) as u32).wrapping_mul(23) ^ xxh3_128(code) as u32;
            toc.extend(words(&[
                data.len() as u32,
                code.len() as u32,
                constants.len() as u32,
                hash,
            ]));
            data.extend([constants, &[0][..], code].concat());
        }
        let texture = |[key, image]: &[[u32; 3]; 2]| {
            [tagged("TEXK", &words(key)), tagged("TEXS", &words(image))].concat()
        };
        let program = [
            vec![0],
            words(&[self.stage_mask]),
            words(&Vec::from_iter(0..self.shaders.len() as u32)),
            words(&[16 | 32]),
            vec![u8::from(self.stage_mask == 0)],
            self.state.clone(),
            [&[0b101][..], &words(&[7, 7])].concat(),
            if self.is_old { Vec::new() } else { [vec![1], tagged("PGPS", &[0; 1456])].concat() },
            vec![self.textures.len() as u8, 0],
            self.textures.iter().flat_map(texture).collect(),
            [vec![1, 0], tagged("TEXK", &[0; 12]), words(&[4])].concat(),
            [vec![1, 0], tagged("TEXK", &[1]), words(&[4])].concat(),
        ];
        let shared = [header(b"TOCS", 0x1_0002 - u32::from(self.is_old)), vec![0; 8]].concat();
        let files = [
            ("guest.toc", toc),
            ("guest.data", data),
            ("shared.toc", shared),
            ("shared.data", program.concat()),
        ];
        files.map(|(name, bytes)| (name.to_owned(), bytes)).to_vec()
    }

    fn read(&self) -> Read {
        Read::folder(&self.files())
    }
}

fn changed(sample: &str, name: &str, change: impl FnOnce(&mut Vec<u8>)) -> Read {
    let mut files = sample_files(&format!("ryujinx-cache/{sample}"));
    change(&mut files.iter_mut().find(|file| file.0 == name).unwrap().1);
    Read::folder(&files)
}

#[test]
fn graphics_state_becomes_facts_and_what_an_old_build_left_out_is_guessed() {
    use Stage::*;
    let state = [(0, 1), (15, 1), (24, 1), (28, 2), (37, 0x41), (70, 2), (78, 1), (79, 1)];
    for (is_old, length, newer) in [(false, 96, true), (false, 80, true), (true, 68, false)] {
        let state = &fields(96, &state)[..length];
        let cache =
            Cache::graphics("basic_triangles", 0b10_0011, &[Vertex, Vertex, Fragment], state);
        let shaders = Cache { is_old, ..cache }.read().shaders();
        assert_eq!(Vec::from_iter(shaders.iter().map(|it| it.stage)), [VertexA, Vertex, Fragment]);
        let attribute = fact(&shaders[1], |it| *it == Question::AttributeType(1));
        assert_eq!(attribute, (Answer::Scalar(Scalar::Sint), false));
        let target = Answer::Scalar(if newer { Scalar::Uint } else { Scalar::Float });
        assert_eq!(fact(&shaders[2], |it| *it == Question::TargetType(0)), (target, !newer));
        for (index, name, word, guessed) in [
            (1, Setting::DepthMinusOneToOne, 1, false),
            (1, Setting::FixedPointSize, 1, false),
            (2, Setting::EarlyFragmentTests, 1, false),
            (2, Setting::AlphaTest, 1, false),
            (2, Setting::DualSourceBlend, newer.into(), !newer),
            (2, Setting::LowerLeftOrigin, newer.into(), !newer),
        ] {
            assert_eq!(setting(&shaders[index], name), (vec![word], guessed), "{name}");
        }
        assert_eq!(translate(&shaders), Ok(2));
    }
}

#[test]
fn constant_buffer_1_gives_a_jump_table() {
    let mut cache = Cache::compute(code::jump_table());
    assert!(matches!(translate(&cache.read().shaders()), Err(Refusal::Needs(_))));
    cache.shaders[0].1 = words(&[&[0; 4], &code::TARGETS[..]].concat());
    let shaders = cache.read().shaders();
    assert_eq!(translate(&shaders), Ok(1));
    assert_eq!(setting(&shaders[0], Setting::LocalMemorySize), (vec![96], false));
    assert_eq!(setting(&shaders[0], Setting::SharedMemorySize), (vec![512], false));
}

#[test]
fn a_separate_sampler_is_told_from_others_with_the_same_first_word() {
    let separate = |sampler_word: u32| [0, 2 | sampler_word << 14 | 1 << 28, 3 | 5 << 16];
    let mut cache = Cache::compute(code::separate_sampler());
    cache.textures = vec![
        [separate(4), [0, 0x4921d, 7 << 8]],
        [separate(5), [0, 0x7ff81, 2 << 8 | 1 << 16]],
        [[0, 2, 3], [0, 0x7ff81, 2 << 8 | 1 << 16]],
    ];
    let shaders = cache.read().shaders();
    let (dimension, scalar) = (Dimension::D2, Scalar::Uint);
    let shape = ImageShape { dimension, arrayed: false, multisampled: false, scalar };
    assert_eq!(
        fact(&shaders[0], |it| matches!(it, Question::Image(_))),
        (Answer::Image(shape), false)
    );
    let normalized = fact(&shaders[0], |it| matches!(it, Question::Normalized(_)));
    assert_eq!(normalized, (Answer::Flag(false), false));
}

#[test]
fn nvidias_driver_is_known_by_its_offsets_and_a_multisampled_image_by_its_instruction() {
    let mut cache = Cache::compute(code::multisampled_fetch());
    cache.textures = vec![[[0, 8, BOUND], [0, 0x36d8f, 1 << 8]]];
    let shaders = cache.read().shaders();
    assert_eq!(setting(&shaders[0], Setting::TextureBufferSlot), (vec![2], true));
    let (dimension, scalar) = (Dimension::D2, Scalar::Sint);
    let shape = ImageShape { dimension, arrayed: false, multisampled: true, scalar };
    assert_eq!(
        fact(&shaders[0], |it| matches!(it, Question::Image(_))),
        (Answer::Image(shape), true)
    );
}

#[test]
fn a_storage_image_has_its_format() {
    let mut cache = Cache::compute(case_code("image_store", Stage::Compute));
    for (word, format) in [
        (0x24908, TexelFormat::Rgba8),
        (0x36d83, TexelFormat::Rgba16i),
        (0x49209, TexelFormat::Rgb10A2ui),
    ] {
        cache.textures = vec![[[0, 75, BOUND], [0, word, 1 << 8]]];
        let answer = fact(&cache.read().shaders()[0], |it| matches!(it, Question::Format(_)));
        assert_eq!(answer, (Answer::Format(format), false));
    }
}

#[test]
fn a_torn_or_damaged_file_costs_the_records_in_that_place() {
    for sample in ["brotli", "deflate"] {
        for (name, missing) in
            [("shared.toc", 3), ("shared.data", 60), ("guest.data", 60), ("guest.toc", 5)]
        {
            let read = changed(sample, name, |bytes| bytes.truncate(bytes.len() - missing));
            assert_eq!(read.counts(), [12, 1], "{sample}/{name}");
        }
        for name in ["guest.data", "shared.data"] {
            let read = changed(sample, name, |bytes| bytes[4..14].fill(0x55));
            assert_eq!((read.counts(), read.damaged[0].0), ([12, 1], Some(1)), "{sample}/{name}");
        }
    }
    let mut files = Cache::compute(code::jump_table()).files();
    files[1].1[9] ^= 1;
    assert!(Read::folder(&files).damaged[0].1.message.contains("checksum"));
}

#[test]
fn only_the_formats_version_matters_and_an_unknown_one_is_named() {
    assert_eq!(changed("brotli", "shared.toc", |bytes| bytes[8] ^= 0xff).counts(), [13, 0]);
    changed("brotli", "shared.toc", |bytes| bytes[4] = 3).assert_refuses("version 1.3");
    changed("brotli", "guest.toc", |bytes| bytes[6] = 2).assert_refuses("version 2.1");
    changed("brotli", "shared.toc", |bytes| bytes[0] = 0).assert_refuses("header is damaged");
}

#[test]
fn a_missing_file_is_named_and_shaders_without_programs_are_still_read() {
    let files = sample_files("ryujinx-cache/deflate");
    let without =
        |start: &str| Vec::from_iter(files.iter().filter(|it| !it.0.starts_with(start)).cloned());
    Read::folder(&without("guest.data")).assert_refuses("guest.data is not beside it");
    let lone = Read::folder(&without("shared")).programs;
    let compute = lone.iter().filter(|program| program.shaders[0].stage == Stage::Compute);
    assert_eq!((lone.len(), compute.count()), (18, 5));

    let shouted = Vec::from_iter(files.iter().map(|(name, bytes)| (name.to_uppercase(), bytes)));
    assert_eq!(Read::folder(&shouted).counts(), [13, 0]);
}

#[test]
fn a_small_cache_cannot_ask_for_endless_work() {
    // Each program has all of one long shader read, which then turns out to be cut short.
    let mut files = Cache::compute(vec![0; 64 << 10]).files();
    files[1].1.pop();
    files[2].1.extend([0; 8 * 9999]);
    let read = Read::folder(&files);
    assert!(read.damaged.len() < 5000 && read.damaged[0].1.kind == FailureKind::Limit);
}
