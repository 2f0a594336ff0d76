//! Small compute shaders, built in the IR and run in its interpreter.

use shaderd_guest::{Class, Descriptor, Guest, Recorder, Request, Shader, Slot, Stage};
use shaderd_ir::interpreter::Interpreter;
use shaderd_ir::passes::optimise;
use shaderd_ir::structure::structurise;
use shaderd_ir::{
    Block, Builder, BuiltIn, Module, Op, Port, Resource, Terminator, Type, Value, Variable, verify,
};

pub const LANES: u32 = 8;
pub const OUTPUT: Slot = Slot::new(Class::ReadWrite, 0);

/// A compute shader under construction. Each lane has three registers and one word of output.
pub struct Kernel<'f> {
    pub b: Builder<'f>,
    pub lane: Value,
    pub output: Value,
    pub shared: Value,
    pub registers: [Variable; 3],
}

pub fn kernel(build: impl FnOnce(&mut Kernel)) -> Module {
    let mut module = Module::new(Stage::Compute);
    module.modes.workgroup_size = Some([LANES, 1, 1]);
    let output = module.resources.push(Resource::at_slot(OUTPUT, Descriptor::StorageBuffer));
    let shared = module.resources.push(Resource::Shared { words: LANES });
    let port = module.ports.push(Port::built_in(BuiltIn::LocalInvocationIndex, false));
    let mut b = Builder::new(&mut module.function);
    let lane = b.inst(Op::Input, Type::B32, port.raw().into(), &[Value::ABSENT]);
    let registers = [(); 3].map(|()| b.variable(Type::B32));
    b.write(registers[0], lane);
    build(&mut Kernel { output: b.handle(output), shared: b.handle(shared), b, lane, registers });
    module
}

impl Kernel<'_> {
    pub fn blocks(&mut self, count: usize) -> Vec<Block> {
        (0..count).map(|_| self.b.function.add_block()).collect()
    }

    /// Mixes `value` into the lane's output, so that the result depends on all values and their order.
    pub fn trace(&mut self, value: Value) -> Value {
        let old = self.b.op(Op::Load, &[self.output, self.lane]);
        let scaled = self.b.op_word(Op::IMul, old, 0x0100_0193);
        let new = self.b.op(Op::IAdd, &[scaled, value]);
        self.b.op(Op::Store, &[self.output, self.lane, new]);
        self.b.op_word(Op::UShr, new, 7)
    }

    pub fn trace_word(&mut self, word: usize) -> Value {
        let word = self.b.word(word as u32);
        self.trace(word)
    }

    pub fn lane_is(&mut self, op: Op, bound: usize) -> Value {
        self.b.op_word(op, self.lane, bound as u32)
    }

    pub fn finish(&mut self, block: Block) {
        self.b.switch_to(block);
        for register in self.registers {
            let value = self.b.read(register);
            self.trace(value);
        }
        self.b.terminate(Terminator::Return);
    }
}

pub fn run(module: &Module, subgroup_size: usize) -> Vec<u32> {
    verify(module).unwrap();
    let mut interpreter = Interpreter::new(subgroup_size);
    interpreter.buffers.insert(OUTPUT, vec![0; LANES as usize]);
    interpreter.dispatch(module, [1; 3]).unwrap();
    interpreter.buffers[&OUTPUT].clone()
}

pub fn write_spirv(module: &Module) -> bytes::Bytes {
    let request = Request::new(vec![Shader::new(Guest::D3d, Stage::Compute, "")]);
    shaderd_spirv::write(module, &mut Recorder::new(request.context(&request.shaders[0])))
        .unwrap()
        .spirv
}

pub fn structured(mut module: Module) -> Module {
    optimise(&mut module.function).unwrap();
    structurise(&mut module.function).unwrap();
    module
}

/// Returns the structured module.
pub fn check_meaning(mut module: Module) -> Module {
    let expected = run(&module, 1);
    optimise(&mut module.function).unwrap();
    assert_eq!(run(&module, 4), expected, "after optimising:\n{module}");
    structurise(&mut module.function).unwrap();
    assert_eq!(run(&module, 4), expected, "after structurising:\n{module}");
    module
}
