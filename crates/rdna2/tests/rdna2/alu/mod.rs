//! The scalar and vector ALU, in the IR interpreter.

mod division;
mod dpp;
mod floats;
mod integers;
mod mode;
mod model;
mod numbers;
mod scalars;
mod sweep;

use std::ops::Range;

use shaderd_guest::Failure;
use shaderd_ir::{Module, Op};
use shaderd_rdna2::decode::{Instruction, Opcode};

use crate::llvm;
use crate::machine::Machine;

/// One lane's v0 to v15, which s16 to s31 start as copies of.
type Registers = [u32; 16];
/// The register that stands for VCC, or for SCC.
const FLAG: usize = 12;

/// Rounding to nearest, with `dx10_clamp`.
const USUAL_MODE: u32 = 0x1c0;
const KEEPING_DENORMALS: u32 = 0x1f0;

fn with(first: &[u32]) -> Registers {
    std::array::from_fn(|index| first.get(index).copied().unwrap_or(0))
}

fn machine(mode: u32) -> Machine {
    let mut machine = Machine::compute(1, 32);
    machine.set_mode(mode);
    machine
}

fn lift(mode: u32, source: &str) -> Result<Module, Failure> {
    machine(mode).lower(&llvm::assemble(source, 32))
}

/// The code around what is tested. Each set of registers is a work group of one thread.
struct Rig {
    before: Vec<u8>,
    /// After a vector instruction, a `v_cmpx` and a scalar instruction.
    after: [Vec<u8>; 3],
}

impl Rig {
    /// Only the `shown` registers are written back, which keeps the module small.
    fn new(mode: u32, shown: Range<usize>) -> Self {
        let load = |n| format!("global_load_dword v{n}, v31, s[4:5] offset:{}\n", 4 * n);
        let store = |n| format!("global_store_dword v31, v{n}, s[4:5] offset:{}\n", 4 * n);
        let (loads, stores): (String, String) =
            ((0..=FLAG).map(load).collect(), shown.map(store).collect());
        // The interpreter keeps denormals. After an addition that does too, the lifter flushes them itself.
        let before = format!(
            "s_lshl_b32 s8, s15, 6
            v_mov_b32 v31, s8
            s_load_dwordx16 s[16:31], s[4:5], s8
            {loads}
            v_add_f32 v20, v0, v0
            s_setreg_imm32_b32 hwreg(HW_REG_MODE), {mode}
            v_cmp_ne_u32 vcc_lo, 0, v{FLAG}
            s_mov_b32 s6, exec_lo
            s_cmp_lg_u32 s{}, 0",
            16 + FLAG
        );
        let scalars: String =
            (8..=FLAG).map(|n| format!("v_mov_b32 v{n}, s{}\n", 16 + n)).collect();
        let after = [
            format!("v_cndmask_b32 v{FLAG}, 0, 1, vcc_lo"),
            format!(
                "s_mov_b32 s7, exec_lo\ns_mov_b32 exec_lo, s6\nv_cndmask_b32 v{FLAG}, 0, 1, s7"
            ),
            format!("s_cselect_b32 s{}, 1, 0\n{scalars}", 16 + FLAG),
        ];
        let after =
            after.map(|results| llvm::assemble(&format!("{results}\n{stores}s_endpgm"), 32));
        Self { before: llvm::assemble(&before, 32), after }
    }

    fn lower(&self, code: &[u8]) -> Module {
        let i = Instruction::decode(code, 0).unwrap();
        let after = &self.after[match i.opcode {
            Opcode::Compare(compare) if compare.writes_exec() => 1,
            Opcode::Scalar(_) if i.end() as usize == code.len() => 2,
            _ => 0,
        }];
        let lowered = machine(KEEPING_DENORMALS).lower(&[&self.before, code, after].concat());
        lowered.unwrap_or_else(|failure| panic!("{i}: {failure}"))
    }

    fn run(&self, code: &[u8], inputs: &[Registers]) -> Vec<Registers> {
        let mut machine = machine(KEEPING_DENORMALS);
        machine.memory = inputs.as_flattened().to_vec();
        machine.dispatch(&self.lower(code), inputs.len() as u32);
        machine.memory.as_chunks().0.to_vec()
    }
}

fn run(mode: u32, source: &str, inputs: &[Registers]) -> Vec<Registers> {
    Rig::new(mode, 0..FLAG + 1).run(&llvm::assemble(source, 32), inputs)
}

#[test]
fn the_consoles_v_mac_f32_multiplies_and_accumulates() {
    let source = "v_mov_b32 v19, v0\ns_mov_b32 s33, s17\n.long 0x3e261221\nv_mov_b32 v8, v19";
    let mut registers = with(&[0.5, 3.0].map(f32::to_bits));
    registers[9] = 4_f32.to_bits();
    assert_eq!(run(USUAL_MODE, source, &[registers])[0][8], 12.5_f32.to_bits());
}

#[test]
fn only_legacy_multiplies_make_zero_of_zero_times_infinity() {
    let source =
        "v_mul_legacy_f32 v8, v0, v1\nv_fma_legacy_f32 v9, v1, v0, 2.0\nv_mul_f32 v10, v0, v1";
    let found = run(USUAL_MODE, source, &[with(&[0.0, f32::INFINITY].map(f32::to_bits))])[0];
    assert_eq!(found[8..10], [0, 2_f32.to_bits()]);
    assert!(f32::from_bits(found[10]).is_nan());
}

#[test]
fn a_swap_exchanges_two_registers() {
    assert_eq!(run(USUAL_MODE, "v_swap_b32 v0, v2", &[with(&[1, 2, 3])])[0][..3], [3, 2, 1]);
}

#[test]
fn common_instructions_cost_few_operations() {
    let rig = Rig::new(KEEPING_DENORMALS, 0..FLAG);
    let size = |line: &str| {
        let code = llvm::assemble(&format!("v_mov_b32 v9, v8\n{line}"), 32);
        let function = rig.lower(&code).function;
        function.placed().filter(|&value| function[value].op != Op::Extract).count()
    };
    let baseline = size("");
    for (line, most) in [
        ("v_fmac_f32 v8, v0, v1", 1),
        ("v_mul_f32 v8, -v0, |v1| clamp", 4),
        ("v_lshl_add_u32 v8, v0, 4, v1", 2),
        ("v_bfe_u32 v8, v0, 8, 4", 1),
        ("v_med3_f32 v8, v0, -1.0, 1.0", 2),
        ("v_add_co_u32 v8, s8, v0, v1", 1),
        ("v_ldexp_f32 v8, v0, 3", 1),
        ("v_and_b32_sdwa v8, v0, v1 src0_sel:WORD_1", 2),
        ("v_cvt_i32_f32 v8, v0", 6),
    ] {
        assert!(size(line) <= baseline + most, "{line} costs {}", size(line) - baseline);
    }
}
