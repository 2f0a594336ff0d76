//! Geometry and tessellation stages, and stream output.

use shaderd_guest::{Answer, Capture, Fact, Question, Setting};
use shaderd_replay::corpus::{Topology, Usage};
use shaderd_replay::vulkan::Targets;

use super::samples::{PHASES, STREAMS};
use super::{COVER, Scene, floats};

/// Point `n` is at the centre of pixel `n` of the first row, with `n + 1` to `n + 4` in `o1`.
const POINTS: &str = "vs_5_0; dcl_input_sgv v0.x, 6; dcl_output_siv o0.xyzw, 1; dcl_output o1.xyzw;
    utof r0.x, v0.x; mad o0.x, r0.x, l(0.5), l(-0.75); mov o0.yzw, l(0,0.75,0.5,1.0); iadd o1.xyzw, v0.xxxx, l(1,2,3,4); ret";

const SHOW: &str = "ps_5_0; dcl_input_ps:1 v1.xyzw; dcl_output o0.xyzw; utof o0.xyzw, v1.xyzw; ret";
const GAP: u32 = u32::MAX;

/// Records into buffers `a` and `b`, each given as its stream and the attribute of each word.
fn recording(buffers: &[(u32, &[u32])]) -> (Scene, Targets<'static>) {
    let mut scene = Scene::new();
    let mut captures = Vec::new();
    for (buffer, &(stream, attributes)) in (0..).zip(buffers) {
        let stride = 4 * attributes.len() as u32;
        let words = (0..).zip(attributes).filter(|&(_, &attribute)| attribute != GAP);
        captures.extend(words.map(|(word, &attribute)| Capture {
            attribute,
            stream,
            buffer,
            offset: 4 * word,
            stride,
        }));
    }
    scene.facts.push(Fact::new(Question::Captures, Answer::Captures(captures)));
    scene.inputs.buffers.extend(["a", "b"].map(|name| (name.into(), vec![0; 256])));
    (scene, Targets { streams: &["a", "b"][..buffers.len()], ..Targets::default() })
}

#[test]
fn a_vertex_shader_streams_out_any_words_in_any_order() {
    let (mut scene, targets) = recording(&[(0, &[7, GAP, 4, 4]), (0, &[0, 5])]);
    scene.draw(&[POINTS, SHOW], Topology::Points, 2, targets);
    scene.expect(&[
        ("a", &[4, 0, 1, 1, 5, 0, 2, 2, 0]),
        ("b", &[(-0.75_f32).to_bits(), 2, (-0.25_f32).to_bits(), 3, 0]),
        ("target", &floats(&[1.0, 2.0, 3.0, 4.0, 2.0, 3.0, 4.0, 5.0, 0.0])),
    ]);
}

#[test]
fn each_stream_is_recorded_and_the_chosen_one_is_rasterised() {
    for (stream, pixel) in [(0, [1.0, 2.0, 3.0, 4.0]), (2, [6.0, 7.0, 8.0, 9.0])] {
        let (mut scene, targets) = recording(&[(0, &[4, 7]), (2, &[8, 5])]);
        scene.facts.push(Fact::new(
            Question::Setting(Setting::RasterisedStream),
            Answer::Words(vec![stream]),
        ));
        scene.draw(&[POINTS, STREAMS, SHOW], Topology::Points, 2, targets);
        scene.expect(&[
            ("a", &[1, 4, 2, 5, 0]),
            ("b", &[0, 5, 100, 7, 1, 5, 101, 7, 0]),
            ("target", &floats(&pixel)),
        ]);
    }
}

#[test]
fn each_instance_stops_at_its_declared_number_of_vertices() {
    let (mut scene, targets) = recording(&[(0, &[0])]);
    let text = "gs_5_0; dcl_input v[1][1].w; dcl_inputprimitive:8; dcl_gsinstances 2; dcl_outputtopology:1; dcl_output o0.x; dcl_maxout 3;
                loop; iadd r0.x, r0.x, l(1); imad o0.x, gsinstanceid, l(10), r0.x; emit; uge r0.y, r0.x, v[0][1].w; breakc_nz r0.y; endloop; ret";
    scene.draw(&[POINTS, text], Topology::Points, 1, targets);
    scene.expect(&[("a", &[1, 2, 3, 11, 12, 13, 0])]);
}

#[test]
fn a_geometry_shader_chooses_the_layer_and_the_primitive_id() {
    let mut scene = Scene::new();
    scene.image("target", "R32G32_FLOAT", Usage::Color, |image| image.layers = 3);
    let vertex = |n| {
        format!(
            "mov o0.xyzw, v[{n}][0].xyzw; imad o1.xy, gsinstanceid, l(2,5,0,0), l(0,40,0,0); emit;"
        )
    };
    let geometry = format!(
        "gs_5_0; dcl_input_siv v[3][0].xyzw, 1; dcl_inputprimitive:3; dcl_gsinstances 2; dcl_outputtopology:5; dcl_maxout 3;
         dcl_output_siv o0.xyzw, 1; dcl_output_siv o1.x, 4; dcl_output_sgv o1.y, 7; {} ret",
        [0, 1, 2].map(vertex).concat()
    );
    let pixel = "ps_5_0; dcl_input_ps_siv:1 v1.x, 4; dcl_input_ps_sgv:1 v1.y, 7; dcl_output o0.xy; utof o0.xy, v1.xyxx; ret";
    scene.draw(&[COVER, &geometry, pixel], Topology::Triangles, 3, Targets::default());
    let layers = [[0.0, 40.0], [0.0, 0.0], [2.0, 45.0]].map(|pixel| floats(&pixel).repeat(16));
    scene.expect(&[("target", &layers.concat())]);
}

#[test]
fn each_phase_of_a_hull_shader_sees_those_before() {
    let (mut scene, targets) = recording(&[(0, &[0, 1, 2, 3, 4, 5])]);
    let domain = "ds_5_0; dcl_input_control_point_count:4; dcl_tessellator_domain:2; dcl_input vicp[4][0].x;
                  dcl_input vpc0.xy; dcl_input vpc1.y; dcl_input vpc2.y; dcl_input vpc3.y; dcl_output o0.xyzw; dcl_output o1.xy;
                  mov o0.x, vpc0.y; mov o0.y, vpc1.y; mov o0.z, vpc2.y; mov o0.w, vpc3.y; mov o1.x, vicp[0][0].x; mov o1.y, vpc0.x; ret";
    scene.draw(&[POINTS, PHASES, domain], Topology::Patches, 6, targets);
    // The patches' first inputs are 1 and 4, and each is one triangle.
    let patches = [1, 4].map(|first| {
        [10, 20 + first, 30 + first, 60 + 2 * first, first, 1_f32.to_bits()].repeat(3)
    });
    scene.expect(&[("a", &[patches.concat(), vec![0]].concat())]);
}

#[test]
fn a_geometry_shader_indexes_the_neighbours_of_its_triangle() {
    let (mut scene, targets) = recording(&[(0, &[0])]);
    let text = "gs_5_0; dcl_input v[6][1].x; dcl_inputprimitive:7; dcl_outputtopology:1; dcl_output o0.x; dcl_maxout 3;
                loop; mov o0.x, v[r0.x+1][1].x; emit; iadd r0.x, r0.x, l(2); uge r0.y, r0.x, l(6); breakc_nz r0.y; endloop; ret";
    scene.draw(&[POINTS, text], Topology::TrianglesAdjacency, 12, targets);
    scene.expect(&[("a", &[2, 4, 6, 8, 10, 12, 0])]);
}

#[test]
fn a_negative_cull_distance_drops_its_point() {
    let mut scene = Scene::new();
    let culled = POINTS
        .replace("dcl_output o1.xyzw;", "dcl_output o1.xyzw; dcl_output_siv o2.x, 3;")
        .replace("ret", "add o2.x, r0.x, l(-0.5); ret");
    scene.draw(&[&culled, SHOW], Topology::Points, 2, Targets::default());
    scene.expect(&[("target", &floats(&[0.0, 0.0, 0.0, 0.0, 2.0, 3.0, 4.0, 5.0]))]);
}
