mod alu;
mod decode;
mod images;
mod llvm;
mod machine;
mod memory;
mod opcodes;
mod stages;
