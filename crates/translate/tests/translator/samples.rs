//! Shaders with what no case of the corpus has, for several tests to share.

/// Each point goes to stream 0 as it is, and twice to stream 2, the second time with other values.
pub const STREAMS: &str = "gs_5_0; dcl_input_siv v[1][0].xyzw, 1; dcl_input v[1][1].xyzw; dcl_inputprimitive:1;
    dcl_stream m0; dcl_outputtopology:1; dcl_output_siv o0.xyzw, 1; dcl_output o1.xyzw;
    dcl_stream m2; dcl_outputtopology:1; dcl_output_siv o0.xyzw, 1; dcl_output o1.xyzw; dcl_output o2.x; dcl_maxout 3;
    mov o0.xyzw, v[0][0].xyzw; mov o1.xyzw, v[0][1].xyzw; emit_stream m0;
    mov o0.xyzw, v[0][0].xyzw; mov o1.xyzw, l(5,5,5,5); mov o2.x, primitiveid; emit_then_cut_stream m2;
    mov o0.xyzw, v[0][0].xyzw; mov o1.xyzw, l(6,7,8,9); iadd o2.x, primitiveid, l(100); emit_stream m2; cut_stream m2; ret";

/// Three control points become four, of 10 times their number plus the first input, except that
/// point 1 returns before adding it. Constants 0 to 2 have the next control point in y, and the
/// join phase sums them into constant 3.
pub const PHASES: &str = "hs_5_0; hs_decls; dcl_input_control_point_count:3; dcl_output_control_point_count:4;
    dcl_tessellator_domain:2; dcl_tessellator_partitioning:1; dcl_tessellator_output_primitive:3;
    hs_control_point_phase; dcl_input v[3][1].x; dcl_output o0.x;
      imul null, r0.x, outputcontrolpointid, l(10); mov o0.x, r0.x;
      ieq r0.y, outputcontrolpointid, l(1); retc_nz r0.y; call label0; mov o0.x, r0.x; ret;
    hs_fork_phase; dcl_hs_fork_phase_instance_count 3; dcl_input vocp[4][0].x; dcl_indexrange o0.xy, 3;
      dcl_output_siv o0.x, 17; dcl_output_siv o1.x, 18; dcl_output_siv o2.x, 19; dcl_output o0.y; dcl_output o1.y; dcl_output o2.y;
      mov r0.x, forkinstanceid; mov o[r0.x+0].x, l(1.0); mov o[r0.x+0].y, vocp[r0.x+1][0].x; ret;
    hs_join_phase; dcl_input vpc0.y; dcl_input vpc1.y; dcl_input vpc2.y; dcl_output_siv o3.x, 20; dcl_output o3.y;
      mov o3.x, l(1.0); iadd r0.x, vpc0.y, vpc1.y; iadd o3.y, r0.x, vpc2.y; ret;
    label label0; iadd r0.x, r0.x, v[0][1].x; ret";

/// Each thread calls two interfaces in turn. Tables 0 and 2 add a member that is a constant, and
/// table 1 multiplies by a texel of a member that is a texture. No member's register is declared.
pub const CLASSES: &str = "cs_5_0; dcl_uav_raw u0; dcl_function_body 0; dcl_function_body 1;
    dcl_function_table 0, 1, 0; dcl_function_table 1, 1, 1; dcl_function_table 2, 1, 0;
    dcl_interface:1 0, 1, 0x20003, 0, 1, 2; dcl_thread_group 1, 1, 1;
    mov r0.xy, l(3.0,0,0,0);
    loop; fcall 0, fp0[r0.y+0]; iadd r0.y, r0.y, l(1); uge r1.x, r0.y, l(2); breakc_nz r1.x; endloop;
    store_raw u0.x, l(0), r0.x; ret;
    label fb0; mov r1.xy, this[r0.y+0].xyxx; add r0.x, r0.x, cb[r1.x+0][r1.y+1].z; ret;
    label fb1; mov r1.xy, this[r0.y+0].zwzz; sample_l@35 r1.x, l(0.5,0.5,0,0), t[r1.x+0].xyzw, s[r1.y+0], l(0);
      mul r0.x, r0.x, r1.x; ret";

/// Reads t0 in three ways, the last clamped to level 1. Stores each texel, then whether it is mapped.
pub const TILED: &str = "cs_5_0; dcl_resource:3 t0, 0x5555; dcl_sampler s0; dcl_uav_raw u0; dcl_thread_group 1, 1, 1;
    ld_s r0.x, r1.x, l(0,0,0,0), t0.xyzw;
    gather4_s r0.y, r1.y, l(0.5,0.5,0,0), t0.xyzw, s0.x;
    sample_d_cl_s r0.z, r1.z, l(0.5,0.5,0,0), t0.xxxx, s0, l(0,0,0,0), l(0,0,0,0), l(1.0);
    check_access_fully_mapped r2.x, r1.x; check_access_fully_mapped r2.y, r1.y; check_access_fully_mapped r2.z, r1.z;
    store_raw u0.xyz, l(0), r0.xyzx; store_raw u0.xyz, l(12), r2.xyzx; ret";
