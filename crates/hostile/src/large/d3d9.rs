//! A `ps_3_0`, with its result in `r0.x`.

use shaderd_guest::{Guest, Shader, Stage};

use super::{Writer, bytes};

/// A register's type, in the two places where a token has it.
const TEMP: u32 = 0;
const INPUT: u32 = 1 << 28;
const CONSTANT: u32 = 2 << 28;
const INTEGER: u32 = 7 << 28;
const COLOR: u32 = 1 << 11;
const SAMPLER: u32 = 2 << 28 | 1 << 11;
const LABEL: u32 = 2 << 28 | 2 << 11;

const GREATER: u32 = 1 << 16;

pub struct D3d9(Vec<u32>);

fn to_x(register: u32) -> u32 {
    1 << 31 | 1 << 16 | register
}

fn to_all(register: u32) -> u32 {
    1 << 31 | 0xf << 16 | register
}

fn x(register: u32) -> u32 {
    1 << 31 | register
}

fn all(register: u32) -> u32 {
    1 << 31 | 0xe4 << 16 | register
}

impl D3d9 {
    pub fn new() -> Self {
        let mut this = Self(vec![0xffff_0300]);
        this.put(31, &[0x8000_0005, to_all(INPUT)]); // dcl_texcoord
        this.put(31, &[0x9000_0000, to_all(SAMPLER)]); // dcl_2d
        this.put(1, &[to_all(TEMP), all(INPUT)]); // mov
        this
    }

    fn put(&mut self, opcode: u32, operands: &[u32]) {
        self.0.push(opcode | (operands.len() as u32) << 24);
        self.0.extend(operands);
    }
}

impl Writer for D3d9 {
    fn step(&mut self, register: u32) {
        self.put(2, &[to_x(register), x(register), x(TEMP)]); // add
        self.put(2, &[to_x(TEMP), x(TEMP), x(register)]);
    }

    fn access_memory(&mut self) {
        self.put(95, &[to_all(TEMP), all(TEMP), all(SAMPLER)]); // texldl
    }

    fn read_other_lane(&mut self) {
        self.put(91, &[to_x(TEMP), x(TEMP)]); // dsx
    }

    fn begin_if(&mut self) {
        self.put(41 | GREATER, &[x(TEMP), x(CONSTANT)]);
    }

    fn end_if(&mut self) {
        self.put(43, &[]);
    }

    fn begin_loop(&mut self) {
        self.put(38, &[all(INTEGER)]);
    }

    fn break_if(&mut self) {
        self.put(45 | GREATER, &[x(TEMP), x(CONSTANT)]);
    }

    fn end_loop(&mut self) {
        self.put(39, &[]);
    }

    fn end_main(&mut self) {
        self.put(1, &[to_all(COLOR), x(TEMP)]);
        self.end_subroutine(0);
    }

    fn call(&mut self, subroutine: u32) {
        self.put(25, &[all(LABEL | subroutine)]);
    }

    fn begin_subroutine(&mut self, subroutine: u32) {
        self.put(30, &[all(LABEL | subroutine)]);
    }

    fn end_subroutine(&mut self, _: u32) {
        self.put(28, &[]);
    }

    fn finish(mut self) -> Shader {
        self.0.push(0xffff);
        Shader::new(Guest::D3d, Stage::Fragment, bytes(&self.0))
    }
}
