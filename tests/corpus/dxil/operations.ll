; What DXIL has and DXC does not make from HLSL. The constant buffer holds the operands.
target datalayout = "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64"
target triple = "dxil-ms-dx"

%dx.types.Handle = type { i8* }
%dx.types.twoi32 = type { i32, i32 }
%dx.types.i32c = type { i32, i1 }
%struct.RWByteAddressBuffer = type { i32 }
%Constants = type { [8 x i32] }
%Mixed = type { i32, i64, [2 x float] }

@mixed = internal constant [2 x %Mixed] [%Mixed zeroinitializer, %Mixed { i32 1, i64 -2, [2 x float] [float 3.0, float 4.0] }]
@shared = addrspace(3) global [2 x i32] undef, align 4

define void @main() {
entry:
  %u = call %dx.types.Handle @dx.op.createHandle(i32 57, i8 1, i32 0, i32 0, i1 false)
  %c = call %dx.types.Handle @dx.op.createHandle(i32 57, i8 2, i32 0, i32 0, i1 false)
  %x = call i32 @dx.op.cbufferLoad.i32(i32 58, %dx.types.Handle %c, i32 0, i32 4)
  %y = call i32 @dx.op.cbufferLoad.i32(i32 58, %dx.types.Handle %c, i32 4, i32 4)
  %one = call i32 @dx.op.cbufferLoad.i32(i32 58, %dx.types.Handle %c, i32 8, i32 4)
  %at = mul i32 %one, 24
  %d = call double @dx.op.cbufferLoad.f64(i32 58, %dx.types.Handle %c, i32 %at, i32 8)
  %clock = call %dx.types.twoi32 @dx.op.cycleCounterLegacy(i32 109)
  br label %first

; This block comes before the one that defines its operands.
last:
  %chosen = load i32, i32 addrspace(3)* %pointer
  %member = getelementptr inbounds [2 x %Mixed], [2 x %Mixed]* @mixed, i32 0, i32 %one, i32 2, i32 %one
  %four = load float, float* %member
  %fourBits = call i32 @dx.op.bitcastF32toI32(i32 127, float %four)
  %long = load i64, i64* getelementptr inbounds ([2 x %Mixed], [2 x %Mixed]* @mixed, i32 0, i32 1, i32 1)
  %longLow = trunc i64 %long to i32
  call void @dx.op.bufferStore.i32(i32 69, %dx.types.Handle %u, i32 64, i32 undef, i32 %chosen, i32 %fourBits, i32 %longLow, i32 %tests, i8 15)
  ret void

first:
  %imul = call %dx.types.twoi32 @dx.op.binaryWithTwoOuts.i32(i32 41, i32 %x, i32 %y)
  %umul = call %dx.types.twoi32 @dx.op.binaryWithTwoOuts.i32(i32 42, i32 %x, i32 %y)
  %udiv = call %dx.types.twoi32 @dx.op.binaryWithTwoOuts.i32(i32 43, i32 %x, i32 %y)
  %usub = call %dx.types.i32c @dx.op.binaryWithCarryOrBorrow.i32(i32 45, i32 %y, i32 %x)
  %a0 = extractvalue %dx.types.twoi32 %imul, 0
  %a1 = extractvalue %dx.types.twoi32 %imul, 1
  %a2 = extractvalue %dx.types.twoi32 %umul, 0
  %a3 = extractvalue %dx.types.twoi32 %udiv, 0
  call void @dx.op.bufferStore.i32(i32 69, %dx.types.Handle %u, i32 0, i32 undef, i32 %a0, i32 %a1, i32 %a2, i32 %a3, i8 15)
  %b0 = extractvalue %dx.types.twoi32 %udiv, 1
  %borrow = extractvalue %dx.types.i32c %usub, 1
  %b1 = sext i1 %borrow to i32
  %b2 = call i32 @dx.op.tertiary.i32(i32 51, i32 40, i32 %y, i32 %x)
  %b3 = call i32 @dx.op.tertiary.i32(i32 52, i32 31, i32 %y, i32 %x)
  call void @dx.op.bufferStore.i32(i32 69, %dx.types.Handle %u, i32 16, i32 undef, i32 %b0, i32 %b1, i32 %b2, i32 %b3, i8 15)

  %bits = call i64 @dx.op.bitcastF64toI64(i32 129, double %d)
  %negatedBits = xor i64 %bits, -9223372036854775808
  %negated = call double @dx.op.bitcastI64toF64(i32 128, i64 %negatedBits)
  %c0 = call i32 @dx.op.legacyDoubleToSInt32(i32 133, double %negated)
  %c1 = call i32 @dx.op.legacyDoubleToUInt32(i32 134, double %negated)
  %single = call float @dx.op.legacyDoubleToFloat(i32 132, double %d)
  %c2 = bitcast float %single to i32
  %made = call double @dx.op.makeDouble.f64(i32 101, i32 %one, i32 1127219200)
  %less = fsub double %made, 0x4330000000000000
  %c3 = fptoui double %less to i32
  call void @dx.op.bufferStore.i32(i32 69, %dx.types.Handle %u, i32 32, i32 undef, i32 %c0, i32 %c1, i32 %c2, i32 %c3, i8 15)

  %short = trunc i32 %one to i16
  %tiny = call half @dx.op.bitcastI16toF16(i32 124, i16 %short)
  %back = call i16 @dx.op.bitcastF16toI16(i32 125, half %tiny)
  %d0 = zext i16 %back to i32
  %tinyIsNormal = call i1 @dx.op.isSpecialFloat.f16(i32 11, half %tiny)
  %d1 = zext i1 %tinyIsNormal to i32
  %isNormal = call i1 @dx.op.isSpecialFloat.f32(i32 11, float %single)
  %d2 = zext i1 %isNormal to i32
  %d3 = call i32 @dx.op.tertiary.i32(i32 48, i32 %x, i32 %y, i32 %one)
  call void @dx.op.bufferStore.i32(i32 69, %dx.types.Handle %u, i32 48, i32 undef, i32 %d0, i32 %d1, i32 %d2, i32 %d3, i8 15)

  %nanBits = sub i32 0, %one
  %nan = call float @dx.op.bitcastI32toF32(i32 126, i32 %nanBits)
  %ueq = fcmp ueq float %nan, %single
  %one_ = fcmp one float %nan, %single
  %ord = fcmp ord float %single, %single
  %ugt = fcmp ugt float 0.0, %single
  %t0 = select i1 %ueq, i32 1, i32 0
  %t1 = select i1 %one_, i32 2, i32 0
  %t2 = select i1 %ord, i32 4, i32 0
  %t3 = select i1 %ugt, i32 8, i32 0
  %t01 = or i32 %t0, %t1
  %t23 = or i32 %t2, %t3
  %tests = or i32 %t01, %t23

  %p0 = getelementptr inbounds [2 x i32], [2 x i32] addrspace(3)* @shared, i32 0, i32 0
  %p1 = getelementptr inbounds [2 x i32], [2 x i32] addrspace(3)* @shared, i32 0, i32 %one
  store i32 50, i32 addrspace(3)* %p0
  store i32 60, i32 addrspace(3)* %p1
  fence seq_cst
  br i1 %borrow, label %other, label %join

other:
  %picked = select i1 %ord, i32 addrspace(3)* %p1, i32 addrspace(3)* %p0
  %old = atomicrmw sub i32 addrspace(3)* %picked, i32 %one seq_cst
  br label %join

join:
  %pointer = phi i32 addrspace(3)* [ %p0, %first ], [ %picked, %other ]
  br label %last
}

declare %dx.types.Handle @dx.op.createHandle(i32, i8, i32, i32, i1)
declare i32 @dx.op.cbufferLoad.i32(i32, %dx.types.Handle, i32, i32)
declare double @dx.op.cbufferLoad.f64(i32, %dx.types.Handle, i32, i32)
declare void @dx.op.bufferStore.i32(i32, %dx.types.Handle, i32, i32, i32, i32, i32, i32, i8)
declare %dx.types.twoi32 @dx.op.cycleCounterLegacy(i32)
declare %dx.types.twoi32 @dx.op.binaryWithTwoOuts.i32(i32, i32, i32)
declare %dx.types.i32c @dx.op.binaryWithCarryOrBorrow.i32(i32, i32, i32)
declare i32 @dx.op.tertiary.i32(i32, i32, i32, i32)
declare half @dx.op.bitcastI16toF16(i32, i16)
declare i16 @dx.op.bitcastF16toI16(i32, half)
declare float @dx.op.bitcastI32toF32(i32, i32)
declare i32 @dx.op.bitcastF32toI32(i32, float)
declare double @dx.op.bitcastI64toF64(i32, i64)
declare i64 @dx.op.bitcastF64toI64(i32, double)
declare float @dx.op.legacyDoubleToFloat(i32, double)
declare i32 @dx.op.legacyDoubleToSInt32(i32, double)
declare i32 @dx.op.legacyDoubleToUInt32(i32, double)
declare double @dx.op.makeDouble.f64(i32, i32, i32)
declare i1 @dx.op.isSpecialFloat.f16(i32, half)
declare i1 @dx.op.isSpecialFloat.f32(i32, float)

!dx.version = !{!0}
!dx.valver = !{!1}
!dx.shaderModel = !{!2}
!dx.resources = !{!3}
!dx.entryPoints = !{!8}

!0 = !{i32 1, i32 2}
!1 = !{i32 1, i32 7}
!2 = !{!"cs", i32 6, i32 2}
!3 = !{null, !4, !6, null}
!4 = !{!5}
!5 = !{i32 0, %struct.RWByteAddressBuffer* undef, !"", i32 0, i32 0, i32 1, i32 11, i1 false, i1 false, i1 false, null}
!6 = !{!7}
!7 = !{i32 0, %Constants* undef, !"", i32 0, i32 0, i32 1, i32 32, null}
!8 = !{void ()* @main, !"main", null, !3, !9}
!9 = !{i32 0, i64 8388656, i32 4, !10}
!10 = !{i32 1, i32 1, i32 1}
