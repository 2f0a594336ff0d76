//! The formats that have a file for each shader.

use shaderd_dumps::PassedOver;
use shaderd_guest::{Guest, Question, Refusal, Setting, Stage};

use crate::code;
use crate::support::{Read, case_code, fields, sample, sample_files, setting, translate, words};

#[test]
fn each_name_of_an_ash_file_gives_its_stage() {
    let (hash, title) = ("ca5f15a7fa1ae438", "0100f2c0115b6000");
    for (name, stage, title) in [
        (format!("VA{hash}.ash"), Stage::VertexA, None),
        (format!("{hash}_GS_{hash}.ASH"), Stage::Geometry, None),
        (format!("{title}_{hash}_te (1).ash"), Stage::TessEval, Some(title)),
        (format!("{title}_{hash}_cs.ash"), Stage::Compute, Some(title)),
    ] {
        let program = Read::file(&name, &code::jump_table()).programs.remove(0);
        assert_eq!((program.shaders[0].stage, program.title.as_deref()), (stage, title));
        assert_eq!(program.incomplete.is_some(), stage != Stage::Compute);
    }
    assert_eq!(Read::file("shader.ash", &code::jump_table()).counts(), [0, 1]);
}

#[test]
fn an_ash_file_that_was_cut_short_lacks_code() {
    let file = [&code::jump_table()[..24], &[0; 40]].concat();
    let refusal = translate(&Read::file("CS00.ash", &file).shaders());
    assert_eq!(refusal, Err(Refusal::Needs(vec![Question::Code { length: 32 }])));
}

#[test]
fn ryujinxs_full_files_need_neither_their_copies_nor_their_names() {
    let mut files = sample_files("ryujinx-dump");
    let stages = |read: Read| Vec::from_iter(read.programs.iter().map(|it| it.shaders[0].stage));
    let expected = stages(Read::folder(&files));
    files.retain(|(name, _)| name.contains("Full"));
    assert_eq!(stages(Read::folder(&files)), expected);

    let code = case_code("basic_texture", Stage::Fragment);
    let shaders = Read::file("renamed", &code).shaders();
    assert_eq!(setting(&shaders[0], Setting::TextureBufferSlot), (vec![0], true));
    assert_eq!(
        Read::file("other", &[&code[..4], &[0xff; 200]].concat()).passed_over,
        [PassedOver::Unknown]
    );
}

#[test]
fn a_dksh_file_may_have_several_programs_a_vertex_a_stage_and_a_jump_table() {
    let vertex = case_code("basic_triangles", Stage::Vertex);
    let table = words(&[&[0; 4], &code::TARGETS[..]].concat());
    let mut file = fields(256, &[(4, 24), (8, 256), (12, 0x400), (16, 24), (20, 2)]);
    file[..4].copy_from_slice(b"DKSH");
    file[24..88].copy_from_slice(&fields(64, &[(4, 0x100), (24, 0), (28, 4)]));
    let compute = [(0, 5), (4, 0x200), (12, 0x300), (16, 24), (24, 8), (28, 1), (32, 1), (40, 48)];
    file[88..152].copy_from_slice(&fields(64, &compute));
    for mut part in [vertex.clone(), vertex, code::jump_table(), table] {
        part.resize(0x100, 0);
        file.extend(part);
    }
    let programs = Read::file("any name", &file).programs;
    let [graphics, compute] = [0, 1].map(|index| programs[index].shaders_with_facts());
    assert_eq!((graphics.len(), translate(&graphics), translate(&compute)), (2, Ok(1), Ok(1)));
    assert_eq!(setting(&compute[0], Setting::LocalMemorySize), (vec![48], false));
    assert_eq!(Read::file("torn.dksh", &file[..0x380]).counts(), [1, 1]);
}

#[test]
fn a_dksh_file_gives_its_stages_state() {
    let mut file = sample("dksh/frag_discard_frag.dksh");
    (file[24 + 25], file[24 + 27]) = (1, 1);
    let shaders = Read::file("a.dksh", &file).shaders();
    for name in [Setting::EarlyFragmentTests, Setting::PerSampleShading] {
        assert_eq!(setting(&shaders[0], name), (vec![1], false));
    }
    let shaders = Read::file("a.dksh", &sample("dksh/tess_triangles_tese.dksh")).shaders();
    assert_eq!(setting(&shaders[0], Setting::Tessellation), (vec![1, 0, 2], false));
}

#[test]
fn kytys_names_decide_over_what_the_code_looks_like() {
    let read = Read::folder(&[
        ("12345_new_shader_PS_000000001cd7cf01.bin", &[0, 3, 0xff, 0xff][..]),
        ("12345_new_shader_ps_000000001cd7cf01.rdna2", b"s_endpgm"),
        ("12346_new_shader_vs_000000001cd7cf01.bin", b"odd"),
    ]);
    let shader = &read.programs[0].shaders[0];
    assert_eq!(
        (read.counts(), shader.guest, shader.stage),
        ([1, 1], Guest::Rdna2, Stage::Fragment)
    );
}
