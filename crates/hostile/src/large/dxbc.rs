//! A pixel shader of model 5, with its result in `r0.x`.

use shaderd_guest::{Guest, Shader, Stage};

use super::{REGISTERS, Writer, container};

const IF_NOT_ZERO: u32 = 1 << 18;
const UAV: [u32; 2] = [0x0011_e012, 0];
const UAV_X: [u32; 2] = [0x0011_e006, 0];
const CONDITION: u32 = REGISTERS + 1;

pub struct Dxbc(Vec<u32>);

fn to(register: u32) -> [u32; 2] {
    [0x0010_0012, register]
}

fn from(register: u32) -> [u32; 2] {
    [0x0010_000a, register]
}

fn literal(word: u32) -> [u32; 2] {
    [0x4001, word]
}

fn label(number: u32) -> [u32; 2] {
    [0x0010_a000, number]
}

impl Dxbc {
    pub fn new() -> Self {
        const DECLARE_RAW_UAV: [u32; 3] = [0x0300_009d, 0x0011_e000, 0];
        const DECLARE_POSITION: [u32; 4] = [0x0400_2064, 0x0010_1012, 0, 1];
        let mut this = Self([&[0x50, 0][..], &DECLARE_RAW_UAV, &DECLARE_POSITION].concat());
        this.put(0x1c, &[to(0), [0x0010_100a, 0]]); // ftou
        this
    }

    fn put(&mut self, opcode: u32, operands: &[[u32; 2]]) {
        self.0.push(opcode | (1 + 2 * operands.len() as u32) << 24);
        self.0.extend(operands.as_flattened());
    }

    fn test(&mut self, opcode: u32) {
        self.put(0x4f, &[to(CONDITION), from(0), literal(1 << 31)]); // ult
        self.put(opcode | IF_NOT_ZERO, &[from(CONDITION)]);
    }
}

impl Writer for Dxbc {
    fn step(&mut self, register: u32) {
        self.put(0x23, &[to(register), from(register), literal(65), from(0)]); // imad
        self.put(0x1e, &[to(0), from(0), from(register)]); // iadd
    }

    fn access_memory(&mut self) {
        self.put(0xa6, &[UAV, from(1), from(0)]); // store_raw
        self.put(0xa5, &[to(0), from(0), UAV_X]); // ld_raw
    }

    fn read_other_lane(&mut self) {
        self.put(0x0b, &[to(0), from(0)]); // deriv_rtx
    }

    fn begin_if(&mut self) {
        self.test(0x1f);
    }

    fn end_if(&mut self) {
        self.put(0x15, &[]);
    }

    fn begin_loop(&mut self) {
        self.put(0x30, &[]);
    }

    fn break_if(&mut self) {
        self.test(0x03);
    }

    fn end_loop(&mut self) {
        self.put(0x16, &[]);
    }

    fn end_main(&mut self) {
        self.put(0xa6, &[UAV, literal(0), from(0)]); // store_raw
        self.end_subroutine(0);
    }

    fn call(&mut self, subroutine: u32) {
        self.put(0x04, &[label(subroutine)]);
    }

    fn begin_subroutine(&mut self, subroutine: u32) {
        self.put(0x2c, &[label(subroutine)]);
    }

    fn end_subroutine(&mut self, _: u32) {
        self.put(0x3e, &[]);
    }

    fn finish(mut self) -> Shader {
        self.0[1] = self.0.len() as u32;
        Shader::new(Guest::D3d, Stage::Fragment, container(b"SHEX", &self.0))
    }
}
