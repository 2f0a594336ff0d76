mod decode;
mod llvm;
