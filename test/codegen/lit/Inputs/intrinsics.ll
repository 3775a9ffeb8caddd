; The maths that front ends write as instructions and intrinsics, and the host takes from libraries.
define void @intrinsics(ptr %out, <2 x float> %pair, half %small, double %x, i32 %n, i128 %wide) "tgt-kernel" {
  %sines = call <2 x float> @llvm.sin.v2f32(<2 x float> %pair)
  store volatile <2 x float> %sines, ptr %out
  %exp = call half @llvm.exp.f16(half %small)
  store volatile half %exp, ptr %out
  %power = call double @llvm.powi.f64.i32(double %x, i32 %n)
  %rest = frem double %power, %x
  store volatile double %rest, ptr %out
  %both = call { double, double } @llvm.sincos.f64(double %x)
  store volatile { double, double } %both, ptr %out
  %square = mul i128 %wide, %wide
  %quotient = sdiv i128 %square, 12345
  store volatile i128 %quotient, ptr %out
  ret void
}
